//! Reforecasts the added gauges with archived weather forecasts.

use std::time::Instant;

use chrono::Datelike;
use feeds::open_meteo::PREVIOUS_RUNS_FIRST_DAY;
use gauges::{ALERT_WINDOW_DAYS, Date, Feed, Gauge, Period, add_days, skill::ARCHIVED_WEATHER};
use learn::Progress;

use super::{GAUGES_PER_PART, evaluation, merge};
use crate::{
    PipelineOptions, Project, Result,
    evaluate_river::{DEFAULT_MEMBERS, OtherModels, score},
    models::calibration_key,
    pipeline::{Pipeline, Scope},
};

/// The valid dates that are reforecast. They end with last month, so all gauges share them, and each gauge is
/// reforecast once a month.
pub(crate) fn archived_period(today: Date) -> Option<Period> {
    Period { from: PREVIOUS_RUNS_FIRST_DAY, to: add_days(today, -i64::from(today.day())) }
        .overlap(Period::ALL)
}

/// It changes when more history has arrived, or when the model or the alert probability changes.
fn describe_inputs(pipeline: &Pipeline, feed: &Feed) -> String {
    let first_days: Vec<String> = feed
        .fetched
        .iter()
        .filter(|(source, _)| *source == ARCHIVED_WEATHER || !gauges::is_fetched_forecast(source))
        .filter_map(|(_, periods)| Some(periods.first()?.from.year().to_string()))
        .collect();
    let lacks_history = feed.attempts.get("history").is_some_and(|attempt| attempt.error.is_some());
    let last_day = feed.fetched.get(ARCHIVED_WEATHER).and_then(|periods| Some(periods.last()?.to));
    format!(
        "{} {} {first_days:?} {last_day:?} {lacks_history}",
        pipeline.model.hash, pipeline.settings.alert_probability
    )
}

pub(super) async fn update(
    project: &Project,
    gauges: &[Gauge],
    deadline: Option<Instant>,
    progress: &Progress,
) -> Result<()> {
    let store = project.store().await?;
    let has_archive = store.forecast_sources().await?.iter().any(|source| source.name == ARCHIVED_WEATHER);
    let is_wanted = has_archive && project.settings.feeds.archived_forecasts;
    let Some(period) = archived_period(project.clock.today()).filter(|_| is_wanted) else { return Ok(()) };
    let options = PipelineOptions {
        weather: Some(ARCHIVED_WEATHER.into()),
        horizon_days: Some(ALERT_WINDOW_DAYS),
        ..PipelineOptions::default()
    };
    let (pipeline, mut feeds) =
        (options.with_one_source(project, DEFAULT_MEMBERS, progress).await?, store.feeds().await?);
    let is_outdated = |feed: &Feed| {
        feed.fetched.contains_key(ARCHIVED_WEATHER)
            && feed.reforecast != Some((period, describe_inputs(&pipeline, feed)))
    };
    let mut due: Vec<Gauge> =
        gauges.iter().filter(|gauge| feeds.get(&gauge.id).is_some_and(is_outdated)).cloned().collect();
    // A gauge without any scores comes first.
    due.sort_by_key(|gauge| feeds[&gauge.id].reforecast.as_ref().map(|(period, _)| period.to));

    let evaluation = evaluation(project, &pipeline, "archived weather forecasts", ARCHIVED_WEATHER, period);
    let leads: Vec<usize> = (0..=ALERT_WINDOW_DAYS).collect();
    for gauges in due.chunks(GAUGES_PER_PART) {
        let (scope, part) =
            (Scope { gauges, period, leads: &leads }, store.begin_evaluation(&evaluation.name).await?);
        let others = OtherModels::default().with_stored(store, &scope).await?;
        let scored = score(&pipeline, &scope, part, &others.flows, |_| Ok(())).await?;
        merge(&pipeline, part, &evaluation, &scored, &others).await?;
        for (id, mut feed) in gauges.iter().filter_map(|gauge| feeds.remove_entry(&gauge.id)) {
            let before = feed.reforecast.replace((period, describe_inputs(&pipeline, &feed)));
            if let Some((before, _)) = before.filter(|(before, _)| *before != period) {
                store.delete_calibration(&id, &calibration_key(&pipeline.model.hash, Some(before))).await?;
            }
            store.put_feeds(&[(&id, &feed)]).await?;
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            break;
        }
    }
    Ok(())
}
