//! Forecasts every gauge for one issue date, and commits the run.

use chrono::{DateTime, TimeDelta, Utc};
use gauges::{Date, Gauge, GaugeForecast, Run, RunKind, Shard, add_days};
use learn::Progress;
use store::Store;
use wording::Advice;

pub use crate::commit::ShardOutcome;
use crate::{
    IssuedRun, PipelineOptions, Project, Result,
    commit::{self, ClockFault, news},
    ensure,
    pipeline::{Pipeline, WeatherSource},
};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ForecastError {
    #[error("cannot issue a forecast on {issue_date}: today is {today} (UTC)")]
    IssueDateInFuture { issue_date: Date, today: Date },
    #[error("the project has no gauges; add them with `floodcast add` or `floodcast import`")]
    NoGauges,
    /// It holds the forecast of the first gauge, for its reason.
    #[error("no gauge can be forecast on {issue_date}. {}: {}", first.gauge_id, first.reason.as_ref().map(Advice::describe_with_advice).unwrap_or_default())]
    NoGaugeForecast { issue_date: Date, first: Box<GaugeForecast> },
}

#[derive(Clone, Debug, Default)]
pub struct ForecastOptions {
    /// By default today. A past date is replayed from the observations before it.
    pub issue_date: Option<Date>,
    pub pipeline: PipelineOptions,
}

/// A live run writes its subscribers' news into the outbox, and [`crate::deliveries::deliver`] sends that.
pub async fn forecast(
    project: &Project,
    options: &ForecastOptions,
    progress: &Progress,
) -> Result<IssuedRun> {
    let (pipeline, run, forecasts) = make_run(project, options, None, progress).await?;
    if let Err(error) = check_not_empty(run.issue_date, &forecasts) {
        // In live operation even an empty run is stored. Otherwise yesterday's `normal` would still be shown.
        if run.kind == RunKind::Live && pipeline.store.run(Some(RunKind::Live), None).await?.is_some() {
            commit::commit_run(project, run, forecasts).await?;
        }
        return Err(error);
    }
    let issued = commit::commit_run(project, run, forecasts).await?;
    delete_old_forecasts(project, &issued.run, progress).await?;
    Ok(issued)
}

/// Forecasts one part of the gauges. If the other shards take longer than `deadline`, the run can be issued without
/// them. The run is issued even if it is empty, which [`IssuedRun::check_not_empty`] shows.
pub async fn forecast_shard(
    project: &Project,
    options: &ForecastOptions,
    shard: Shard,
    deadline: TimeDelta,
    progress: &Progress,
) -> Result<ShardOutcome> {
    let (pipeline, run, forecasts) = make_run(project, options, Some(shard), progress).await?;
    let probabilities = [run.alert_probability, project.settings.watch_probability];
    let shared = (run.kind, run.issue_date, shard.count, probabilities, pipeline.fingerprint());
    let (batch, due_at) = (learn::file_hash(&serde_json::to_vec(&shared)?), project.clock.now() + deadline);
    let outcome = commit::commit_shard(project, &batch, shard, &run, &forecasts, due_at).await?;
    if let ShardOutcome::Issued(issued) = &outcome {
        delete_old_forecasts(project, &issued.run, progress).await?;
    }
    Ok(outcome)
}

/// Issues each run that waits for shards and whose deadline is no later than `due_by`.
pub async fn issue_waiting_runs(
    project: &Project,
    due_by: DateTime<Utc>,
    progress: &Progress,
) -> Result<Vec<IssuedRun>> {
    let all = commit::commit_overdue_shards(project, due_by, project.clock.now()).await?;
    for issued in &all {
        delete_old_forecasts(project, &issued.run, progress).await?;
    }
    Ok(all)
}

/// Writes the news of a stored replay into the outbox, marked as an exercise.
pub async fn notify_of_replay(project: &Project, issue_date: Date) -> Result<()> {
    news::write_for_replay(project.store().await?, issue_date, project.clock.now()).await
}

async fn make_run<'a>(
    project: &'a Project,
    options: &ForecastOptions,
    shard: Option<Shard>,
    progress: &'a Progress,
) -> Result<(Pipeline<'a>, Run, Vec<GaugeForecast>)> {
    let (store, issue_date) = (project.store().await?, options.issue_date.unwrap_or(project.clock.today()));
    let pipeline = options.pipeline.for_run(project, issue_date, progress).await?;
    let today = project.clock.today();
    ensure!(issue_date <= today, ForecastError::IssueDateInFuture { issue_date, today });
    let gauges = gauges_of(store, shard).await?;
    let kind = if issue_date == today { RunKind::Live } else { RunKind::Replay };
    if kind == RunKind::Live {
        check_clock(store, project.clock.now(), progress).await?;
    }
    let forecasts = pipeline.forecast(&gauges, issue_date, kind).await?;
    progress.check()?;

    let is_used = |source: &&WeatherSource| {
        let name = Some(source.name());
        forecasts.iter().any(|forecast| forecast.inputs.future_weather.source == name)
    };
    let (best, mut used) = (pipeline.best_source(), pipeline.weather_sources.iter().filter(is_used));
    let run = Run {
        kind,
        issue_date,
        issued_at: project.clock.now(),
        model: pipeline.model.hash.clone(),
        weather: best.name(),
        weather_model: used.find_map(WeatherSource::model).map(|(hash, _)| hash.clone()),
        members: best.members,
        seed: best.seed,
        assimilation: pipeline.assimilation,
        alert_probability: project.settings.alert_probability,
        // The commit fills these in, once it has the forecasts of all shards.
        complete: false,
        degraded_gauges: 0,
    };
    Ok((pipeline, run, forecasts))
}

async fn gauges_of(store: &Store, shard: Option<Shard>) -> Result<Vec<Gauge>> {
    let mut gauges = store.gauges().await?;
    ensure!(!gauges.is_empty(), ForecastError::NoGauges);
    gauges.retain(|gauge| shard.is_none_or(|shard| shard.has(&gauge.id)));
    Ok(gauges)
}

async fn check_clock(store: &Store, now: DateTime<Utc>, progress: &Progress) -> Result<()> {
    match commit::set_aside_misdated_runs(store, now).await? {
        Some(ClockFault::WasAhead(date)) => {
            progress.warn(format_args!("runs dated up to {date} were made while the clock was ahead, and have been set aside"));
        }
        Some(ClockFault::IsBehind(date)) => progress.warn(format_args!(
            "forecasts have been issued up to {date}, so this clock seems to be behind; this run changes no current alert"
        )),
        None => {}
    }
    Ok(())
}

/// Applies the setting `keep_forecast_days`.
async fn delete_old_forecasts(project: &Project, run: &Run, progress: &Progress) -> Result<()> {
    let is_real = run.kind == RunKind::Live && run.members > 0;
    let Some(days) = project.settings.keep_forecast_days.filter(|_| is_real) else { return Ok(()) };
    // The days are counted from the run before, so that one run under a wrong clock deletes nothing.
    let store = project.store().await?;
    let [Some(previous), _] = store.dates_around(RunKind::Live, run.issue_date).await? else { return Ok(()) };
    let first_kept = add_days(previous, 1 - i64::from(days));
    let count = store.delete_forecasts_before(first_kept).await?;
    progress.note(format_args!("deleted the forecasts from before {first_kept} ({count} in total)"));
    Ok(())
}

impl IssuedRun {
    /// Fails if no gauge has a forecast or an alert.
    pub fn check_not_empty(&self) -> Result<()> {
        check_not_empty(self.run.issue_date, &self.forecasts)
    }
}

fn check_not_empty(issue_date: Date, forecasts: &[GaugeForecast]) -> Result<()> {
    let is_empty = forecasts.iter().all(|forecast| forecast.days.is_empty() && !forecast.severity.is_alert());
    match forecasts.first().filter(|_| is_empty) {
        Some(first) => Err(ForecastError::NoGaugeForecast { issue_date, first: first.clone().into() }.into()),
        None => Ok(()),
    }
}
