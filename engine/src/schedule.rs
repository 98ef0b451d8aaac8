//! What a server does by the clock: it makes the daily run at the times in the settings, issues sharded runs at their
//! deadlines, releases held alerts, repeats a forecast that the desk has asked for, and does the background jobs.

use std::{convert::Infallible, fmt::Display, sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use croner::Cron;
use learn::Progress;
use serde::{Deserialize, Serialize};
use store::{Store, Task};

use crate::{
    Project, Result, desk, fetch,
    forecast::issue_waiting_runs,
    jobs::{self, Queue},
};

const MEMO: &str = "scheduled cycle";
const FORECAST_WANTED: &str = "forecast wanted";
/// The clock is read this often, because a long sleep does not count the time that a machine is suspended.
const TICK: Duration = Duration::from_secs(1);
/// The wait doubles after each failure, until the next scheduled time.
const FIRST_RETRY_MINUTES: i64 = 15;

/// It is kept in the store, so that all servers follow the same one.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct LastRun {
    began_at: DateTime<Utc>,
    /// `None` if the run ended well.
    retry_at: Option<DateTime<Utc>>,
    failures: u32,
}

/// The work that a server gives to another process.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    DailyRun,
    Forecast,
}

/// Asks a server to repeat today's forecast.
pub async fn request_forecast(project: &Project) -> Result<()> {
    Ok(project.store().await?.put_memo(FORECAST_WANTED, &true).await?)
}

/// Runs until the future is dropped, and survives failures of the store.
pub async fn keep_schedule<E: Display>(
    project: &Arc<Project>,
    run: impl AsyncFn(Work) -> Result<(), E>,
    progress: &Progress,
) -> Infallible {
    let deadlines = repeat(project, "the deadlines", progress, async || {
        for issued in issue_waiting_runs(project, project.clock.now(), progress).await? {
            let date = issued.run.issue_date;
            progress.warn(format_args!(
                "the forecast of {date} was issued at its deadline, although some shards had not finished"
            ));
        }
        Ok(())
    });
    let runs = repeat(project, "the schedule", progress, async || match &project.settings.schedule {
        Some(schedule) => run_if_due(project, schedule, &run, progress).await,
        None => Ok(()),
    });
    let now = project.clock.running();
    let holds =
        repeat(project, "the held alerts", progress, async || desk::keep_releasing(project, now).await);
    let repeats = repeat(project, "the desk's forecast", progress, async || {
        forecast_if_wanted(project, &run, progress).await
    });
    let basins = repeat(project, "a basin's job", progress, async || {
        jobs::work_on_next(project, Queue::Basins, &run).await
    });
    let gauges = repeat(project, "a gauge's job", progress, async || {
        jobs::work_on_next(project, Queue::Gauges, &run).await
    });
    tokio::join!(deadlines, runs, holds, repeats, basins, gauges).0
}

async fn forecast_if_wanted<E: Display>(
    project: &Project,
    run: impl AsyncFn(Work) -> Result<(), E>,
    progress: &Progress,
) -> Result<()> {
    let store = project.store().await?;
    if store.memo(FORECAST_WANTED).await? == Some(true)
        && let Some(_lock) = store.try_lock(Task::Schedule).await?
    {
        // A request that comes during the forecast gets another one.
        store.put_memo(FORECAST_WANTED, &false).await?;
        if let Err(error) = run(Work::Forecast).await {
            progress.warn(format_args!(
                "the forecast could not be repeated after a decision on a suspect value: {error}"
            ));
        }
    }
    Ok(())
}

async fn repeat(
    project: &Project,
    what: &str,
    progress: &Progress,
    work: impl AsyncFn() -> Result<()>,
) -> Infallible {
    loop {
        let job_queued = project.job_queued.notified();
        if let Err(error) = work().await {
            progress.warn(format_args!(
                "floodcast had an error while handling {what}, and will try again: {error}"
            ));
            tokio::time::sleep(10 * TICK).await;
        }
        tokio::time::timeout(TICK, job_queued).await.ok();
    }
}

/// If a run is due, returns how many runs have failed since the last scheduled time. After downtime only one run is
/// due, because only today's forecast can still warn anyone.
async fn failures_if_due(store: &Store, schedule: &Cron, now: DateTime<Utc>) -> Result<Option<u32>> {
    let Some(LastRun { began_at, retry_at, failures }) = store.memo(MEMO).await? else { return Ok(Some(0)) };
    let is_time = began_at > now + TimeDelta::hours(1)
        || schedule.find_next_occurrence(&began_at, false).is_ok_and(|next| next <= now);
    Ok(if is_time { Some(0) } else { retry_at.filter(|&at| at <= now).map(|_| failures) })
}

async fn run_if_due<E: Display>(
    project: &Project,
    schedule: &Cron,
    run: impl AsyncFn(Work) -> Result<(), E>,
    progress: &Progress,
) -> Result<()> {
    let (store, now) = (project.store().await?, project.clock.now());
    if failures_if_due(store, schedule, now).await?.is_none() {
        return Ok(());
    }
    // Another server may have made the run between the first check and the lock.
    let (Some(_lock), Some(failures)) =
        (store.try_lock(Task::Schedule).await?, failures_if_due(store, schedule, now).await?)
    else {
        return Ok(());
    };
    // If this server dies, the next server that gets the lock starts the run again.
    let last = LastRun { began_at: now, retry_at: Some(now), failures: failures + 1 };
    store.put_memo(MEMO, &last).await?;
    progress.note(format_args!("{now}: running the cycle"));
    let failure = match run(Work::DailyRun).await {
        Err(error) => Some(error.to_string()),
        Ok(()) => fetch::is_incomplete(project).await?.then(|| "not everything could be fetched".into()),
    };
    let retry_at = failure.map(|failure| {
        let minutes = FIRST_RETRY_MINUTES << failures.min(6);
        progress.warn(format_args!("the cycle is run again in {minutes} minutes: {failure}"));
        project.clock.now() + TimeDelta::minutes(minutes)
    });
    Ok(store.put_memo(MEMO, &LastRun { retry_at, ..last }).await?)
}
