//! Keeps two evaluations up to date without being asked: reforecasts from archived weather forecasts, and the live
//! forecasts as they were issued.

mod archived;
mod live;

use std::time::{Duration, Instant};

use gauges::{
    Gauge, Period,
    skill::{ARCHIVED_WEATHER, Evaluation, Score},
};
use learn::Progress;
use store::EvaluationId;

pub(crate) use self::archived::archived_period;
use crate::{
    ErrorKind, Project, Result,
    evaluate_river::{OtherModels, Scored},
    pipeline::Pipeline,
};

/// After this time, a daily run or a fetch starts no further part of an evaluation.
pub(crate) const DAILY_BUDGET: Duration = Duration::from_mins(10);
const GAUGES_PER_PART: usize = 64;

/// Scores the wanted gauges whose scores are out of date. It always scores one part, and further parts while there is
/// time left in the `budget`. A failure is a warning, because the forecasts do not depend on it.
pub(crate) async fn update(
    project: &Project,
    is_wanted: impl Fn(&str) -> bool,
    budget: Option<Duration>,
    progress: &Progress,
) -> Result<()> {
    let deadline = budget.map(|budget| Instant::now() + budget);
    let mut gauges = project.store().await?.gauges().await?;
    gauges.retain(|gauge| is_wanted(&gauge.id));
    let outcomes = [
        live::update(project, &gauges, progress).await,
        archived::update(project, &gauges, deadline, progress).await,
    ];
    for error in outcomes.into_iter().filter_map(Result::err) {
        if error.kind() == ErrorKind::Cancelled {
            return Err(error);
        }
        progress.warn(format_args!("the track records could not be updated: {error}"));
    }
    Ok(())
}

/// The gauge's scores by lead on archived weather forecasts, if it has any.
pub async fn archived_scores(project: &Project, gauge: &Gauge) -> Result<Option<(Evaluation, Vec<Score>)>> {
    let all = project.store().await?.scores(&gauge.id).await?.into_iter();
    let archived = all.filter(|(_, evaluation, _)| evaluation.weather == ARCHIVED_WEATHER);
    Ok(archived
        .max_by_key(|(_, evaluation, _)| evaluation.evaluated_at)
        .map(|(_, evaluation, scores)| (evaluation, scores)))
}

/// Each river model has evaluations of its own.
fn evaluation(
    project: &Project,
    pipeline: &Pipeline,
    title: &str,
    weather: &str,
    period: Period,
) -> Evaluation {
    Evaluation {
        name: format!("{title}, model {}", pipeline.model.hash),
        period,
        weather: weather.into(),
        members: 1,
        assimilation: true,
        model: pipeline.model.hash.clone(),
        weather_model: None,
        evaluated_at: project.clock.now(),
    }
}

/// Adds the gauges of one part to the evaluation, and to those of the other models beside it.
async fn merge(
    pipeline: &Pipeline<'_>,
    part: EvaluationId,
    evaluation: &Evaluation,
    scored: &Scored,
    others: &OtherModels,
) -> Result<()> {
    let store = pipeline.store;
    store.merge_evaluation(part, evaluation, &scored.scores).await?;
    // An evaluation of another model belongs to ours only while their periods and times agree.
    let beside = store.evaluations().await?.into_iter().map(|(_, other, _)| other);
    let beside = beside.filter(|other| other.name == evaluation.of_other_model(&other.model).name);
    let names: std::collections::BTreeSet<String> =
        beside.map(|other| other.model).chain(others.names.clone()).collect();
    for name in names {
        let other = evaluation.of_other_model(&name);
        let scores =
            others.names.iter().position(|own| *own == name).map(|index| scored.of_other_model(index));
        store
            .merge_evaluation(store.begin_evaluation(&other.name).await?, &other, &scores.unwrap_or_default())
            .await?;
    }
    Ok(())
}
