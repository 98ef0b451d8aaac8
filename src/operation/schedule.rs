//! What a server does by the clock: the cycle at the times in the settings, and the deadlines of sharded runs.

use std::{process::Stdio, time::Duration};

use anyhow::{Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use croner::Cron;
use serde::{Deserialize, Serialize};
use store::{Store, Task};
use tokio::process::Command;
use tracing::{info, warn};

use super::fetch::is_incomplete;
use crate::{
    logs::{FORMAT_VARIABLE, LogFormat},
    project::Project,
};

const MEMO: &str = "scheduled cycle";
/// The clock is read again and again, since a sleep does not count the time that a machine is suspended.
const TICK: Duration = Duration::from_secs(1);
/// It doubles each time, until the next scheduled cycle.
const FIRST_RETRY_MINUTES: i64 = 15;
const MAX_CYCLE: Duration = Duration::from_hours(6);

/// It is in the store, so that all servers go by the same one.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct LastCycle {
    began_at: DateTime<Utc>,
    /// Set unless it ended well.
    retry_at: Option<DateTime<Utc>>,
    failures: u32,
}

/// If a cycle is due, how many have failed since the last scheduled time. After downtime one is due at once,
/// and only one: only today's forecast can still warn anyone.
async fn due(store: &Store, schedule: &Cron, now: DateTime<Utc>) -> Result<Option<u32>> {
    let Some(LastCycle { began_at, retry_at, failures }) = store.memo(MEMO).await? else {
        return Ok(Some(0));
    };
    let is_time = began_at > now + TimeDelta::hours(1)
        || schedule.find_next_occurrence(&began_at, false).is_ok_and(|next| next <= now);
    Ok(if is_time { Some(0) } else { retry_at.filter(|&at| at <= now).map(|_| failures) })
}

/// It outlasts any failure of the store.
pub async fn keep_time(project: &Project) -> Result<()> {
    let store = project.store().await?;
    tokio::join!(
        repeat("the deadlines", async || {
            for issued in store.issue_overdue(project.clock.now(), project.clock.now()).await? {
                warn!(
                    "the forecast of {} was issued at its deadline, without all its shards",
                    issued.run.issue_date
                );
                project.apply_retention(&issued.run).await?;
            }
            Ok(())
        }),
        repeat("the schedule", async || match &project.settings.schedule {
            Some(schedule) => cycle_if_due(project, schedule).await,
            None => Ok(()),
        })
    );
    Ok(())
}

async fn repeat(what: &str, work: impl AsyncFn() -> Result<()>) {
    loop {
        if let Err(error) = work().await {
            warn!("{what} cannot be kept for now: {error:#}");
            tokio::time::sleep(10 * TICK).await;
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn cycle_if_due(project: &Project, schedule: &Cron) -> Result<()> {
    let (store, now) = (project.store().await?, project.clock.now());
    if due(store, schedule, now).await?.is_none() {
        return Ok(());
    }
    // Another server may have run it between the look and the lock.
    let (Some(_turn), Some(failures)) =
        (store.try_lock(Task::Schedule).await?, due(store, schedule, now).await?)
    else {
        return Ok(());
    };
    // If this server dies, the next to get the lock starts again.
    let last = LastCycle { began_at: now, retry_at: Some(now), failures: failures + 1 };
    store.put_memo(MEMO, &last).await?;
    info!("{now}: running the cycle");
    let retry_at = cycle(project).await.err().map(|error| {
        let minutes = FIRST_RETRY_MINUTES << failures.min(6);
        warn!("the cycle is run again in {minutes} minutes: {error:#}");
        project.clock.now() + TimeDelta::minutes(minutes)
    });
    Ok(store.put_memo(MEMO, &LastCycle { retry_at, ..last }).await?)
}

/// In a process of its own, so that the server outlives whatever befalls it.
async fn cycle(project: &Project) -> Result<()> {
    let mut command = Command::new(std::env::args_os().next().unwrap_or_default());
    command.arg("-C").arg(&project.folder).arg("run").stdout(Stdio::piped()).kill_on_drop(true);
    command.env(FORMAT_VARIABLE, if project.log_format == LogFormat::Json { "json" } else { "text" });
    command.args(["--device", if learn::device().is_cuda() { "cuda" } else { "cpu" }]);
    let ended = tokio::time::timeout(MAX_CYCLE, command.spawn()?.wait_with_output()).await??;
    for line in String::from_utf8_lossy(&ended.stdout).lines() {
        info!("{line}");
    }
    ensure!(ended.status.success(), "{}", ended.status);
    ensure!(!is_incomplete(project.store().await?).await?, "not everything could be fetched");
    Ok(())
}
