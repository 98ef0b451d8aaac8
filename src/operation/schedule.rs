//! Running the cycle at the times in the settings.

use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use croner::Cron;
use tokio::process::Command;

use super::fetch::is_incomplete;
use crate::project::Project;

const LAST_CYCLE: &str = "last scheduled cycle";
/// The clock is read again and again, since a sleep does not count the time that a machine is suspended.
const TICK: Duration = Duration::from_secs(1);
/// It doubles each time, until the next scheduled cycle.
const FIRST_RETRY: Duration = Duration::from_mins(15);
const MAX_CYCLE: Duration = Duration::from_hours(6);

/// Runs a cycle whenever a scheduled time has passed since the last whole one began. After downtime
/// that is at once, and once: only today's forecast can still warn anyone.
pub async fn keep(project: &Project, schedule: &Cron) -> Result<()> {
    let store = project.store().await?;
    let mut last: Option<DateTime<Utc>> = store.memo(LAST_CYCLE).await?;
    let mut retry: Option<(Instant, Duration)> = None;
    loop {
        let now = project.clock.now();
        let is_due = last.is_none_or(|last| {
            last > now || schedule.find_next_occurrence(&last, false).is_ok_and(|next| next <= now)
        });
        if is_due || retry.is_some_and(|(failed_at, wait)| failed_at.elapsed() > wait) {
            eprintln!("{now}: running the cycle");
            let outcome = async {
                cycle(project).await?;
                anyhow::ensure!(!is_incomplete(store).await?, "not everything could be fetched");
                anyhow::Ok(store.put_memo(LAST_CYCLE, &now).await?)
            };
            let wait = retry.filter(|_| !is_due).map_or(FIRST_RETRY, |(_, wait)| 2 * wait);
            retry = outcome.await.err().map(|error| {
                eprintln!("warning: the cycle is run again in {} minutes: {error:#}", wait.as_secs() / 60);
                (Instant::now(), wait)
            });
            last = Some(now);
        }
        tokio::time::sleep(TICK).await;
    }
}

/// In a process of its own, so that the server outlives whatever befalls it.
async fn cycle(project: &Project) -> Result<()> {
    let mut command = Command::new(std::env::args_os().next().unwrap_or_default());
    let status = command
        .arg("-C")
        .arg(&project.folder)
        .arg("run")
        .stdout(std::io::stderr())
        .kill_on_drop(true)
        .status();
    let status = tokio::time::timeout(MAX_CYCLE, status).await??;
    anyhow::ensure!(status.success(), "{status}");
    Ok(())
}
