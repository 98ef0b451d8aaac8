//! Chooses among the stored evaluations, and reads their scores for all gauges.

use std::{cmp::Reverse, fs, io::Write};

use formats::export::ScoreWriter;
use gauges::{
    ALERT_WINDOW_DAYS,
    skill::{Evaluation, LiveSetup, Measure, Score, ScoreTable, WarningCounts, WarningSummary},
};
use store::{EvaluationId, Store};
use tokio::sync::Mutex;

use crate::{Project, Result, models::ModelKind, selected_run::NotFound, triggers::model_in_use};

/// An evaluation with its leads, or with one gauge's scores.
pub type Stored<T> = (EvaluationId, Evaluation, Vec<T>);

pub async fn live_setup(project: &Project) -> Result<LiveSetup> {
    let store = project.store().await?;
    let run = store.run(None, None).await?.map(|stored| stored.run);
    // Climatology in one run is usually a fallback, and not what the project means to use.
    let of_run =
        run.as_ref().and_then(|run| run.weather.split(',').next()).filter(|name| *name != "climatology");
    let files = [ModelKind::Weather, ModelKind::Seeds].map(|kind| fs::read(project.model_path(kind)));
    Ok(LiveSetup {
        model: model_in_use(store).await?,
        weather: project.settings.weather.first().cloned().or(of_run.map(String::from)),
        weather_models: files.iter().flatten().map(|bytes| learn::file_hash(bytes)).collect(),
        ignores_readings: run.is_some_and(|run| !run.assimilation),
    })
}

fn in_alert_window(leads: impl Iterator<Item = usize>) -> usize {
    leads.filter(|lead| (1..=ALERT_WINDOW_DAYS).contains(lead)).count()
}

/// All evaluations, starting with the one that is most like live operation.
pub async fn evaluations(store: &Store, live: &LiveSetup) -> Result<Vec<Stored<usize>>> {
    let mut ranked = Vec::new();
    for stored in store.evaluations().await? {
        let gauges = store.count_scores(stored.0, stored.2.first().copied().unwrap_or(0)).await?;
        ranked.push((live.similarity(&stored.1, gauges * in_alert_window(stored.2.iter().copied())), stored));
    }
    ranked.sort_by(|a, b| b.0.cmp(&a.0));
    Ok(ranked.into_iter().map(|(_, stored)| stored).collect())
}

/// The evaluations that scored a gauge, in the same order.
pub async fn of_gauge(store: &Store, live: &LiveSetup, gauge_id: &str) -> Result<Vec<Stored<Score>>> {
    let mut all = store.scores(gauge_id).await?;
    all.sort_by_key(|(_, evaluation, scores)| {
        Reverse(live.similarity(evaluation, in_alert_window(scores.iter().map(|score| score.lead_days))))
    });
    Ok(all)
}

/// The evaluation with this name, or else the first.
pub fn named<'a, T>(all: &'a [Stored<T>], name: Option<&str>) -> Result<Option<&'a Stored<T>>> {
    match (all.iter().find(|stored| name.is_none_or(|name| name == stored.1.name)), name) {
        (None, Some(name)) => Err(NotFound::NoEvaluation(name.to_owned()).into()),
        (chosen, _) => Ok(chosen),
    }
}

/// The scored lead that is nearest to the one asked for, which is by default 1. Lead 0 is no forecast, so it stands
/// in for another lead only if there is no other.
pub fn nearest_lead(leads: impl Iterator<Item = usize>, asked: Option<usize>) -> usize {
    let asked = asked.unwrap_or(1);
    leads.min_by_key(|&lead| (lead == 0 && asked > 0, lead.abs_diff(asked))).unwrap_or(asked)
}

/// These measures of all gauges at one lead.
pub async fn table(
    store: &Store,
    id: EvaluationId,
    measures: &[Measure],
    lead_days: usize,
) -> Result<ScoreTable> {
    static DERIVING: Mutex<()> = Mutex::const_new(());
    if let Some(table) = store.score_table(id, measures, lead_days).await? {
        return Ok(table);
    }
    // One caller at a time, so that the others do not use up the writers' connections. The work goes on if the caller
    // stops waiting, so that the next call finds the table.
    let (own_store, turn) = (store.clone(), DERIVING.lock().await);
    tokio::spawn(async move {
        let _turn = turn;
        own_store.derive_score_table(id).await
    })
    .await
    .map_err(std::io::Error::other)??;
    Ok(store.score_table(id, measures, lead_days).await?.unwrap_or_default())
}

/// Derives the tables that are missing, so that no page has to wait for one.
pub(crate) async fn derive_tables(store: &Store) -> Result<()> {
    for (id, ..) in store.evaluations().await? {
        store.derive_score_table(id).await?;
    }
    Ok(())
}

/// Writes every gauge's scores at one lead as CSV.
pub async fn export(
    project: &Project,
    name: Option<&str>,
    lead: Option<usize>,
    out: impl Write,
) -> Result<()> {
    let store = project.store().await?;
    let all = evaluations(store, &live_setup(project).await?).await?;
    let (id, evaluation, leads) = named(&all, name)?.ok_or(NotFound::NothingScored)?;
    let nearest = nearest_lead(leads.iter().copied(), lead);
    if let Some(asked) = lead.filter(|&asked| asked != nearest) {
        return Err(NotFound::LeadNotScored(asked).into());
    }
    let (mut writer, mut after) = (ScoreWriter::new(out, evaluation, &[]), String::new());
    while let Some(gauges) = store.scored_gauges(*id, Some(nearest), &mut after).await? {
        for gauge in gauges {
            let warnings = WarningSummary::of(WarningCounts::of(&gauge.scores));
            for score in gauge.scores.iter().filter(|score| score.lead_days == nearest) {
                writer.row([&gauge.id, &gauge.name], score, warnings.as_ref(), &[])?;
            }
        }
    }
    Ok(writer.finish()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_nearest_forecast_stands_in_for_a_lead_that_was_not_scored() {
        let nearest = |asked| super::nearest_lead([0, 3, 7].into_iter(), asked);
        assert_eq!([None, Some(0), Some(1), Some(6), Some(15)].map(nearest), [3, 0, 3, 7, 7]);
    }
}
