//! Running the cycle at the times in the settings.

use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use croner::Cron;
use tokio::process::Command;

use crate::project::Project;

const LAST_CYCLE: &str = "last scheduled cycle";
/// The clock is read again and again, since a sleep does not count the time that a machine is suspended.
const TICK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_mins(15);

/// Runs a cycle whenever a scheduled time has passed since the last good one began. After downtime
/// that is at once, and once: only today's forecast can still warn anyone.
pub async fn keep(project: &Project, schedule: &Cron) -> Result<()> {
    let store = project.store().await?;
    let (mut last, mut failed_at): (Option<DateTime<Utc>>, Option<Instant>) =
        (store.memo(LAST_CYCLE).await?, None);
    loop {
        let now = project.clock.now();
        let is_due = last.is_none_or(|last| {
            last > now || schedule.find_next_occurrence(&last, false).is_ok_and(|next| next <= now)
        });
        if is_due && failed_at.is_none_or(|at| at.elapsed() > RETRY) {
            eprintln!("{now}: running the cycle");
            match cycle(project).await {
                Ok(()) => {
                    (last, failed_at) = (Some(now), None);
                    if let Err(error) = store.put_memo(LAST_CYCLE, &now).await {
                        eprintln!("warning: {error}");
                    }
                }
                Err(error) => {
                    eprintln!(
                        "warning: the cycle failed ({error:#}), and is tried again in {} minutes",
                        RETRY.as_secs() / 60
                    );
                    failed_at = Some(Instant::now());
                }
            }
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
        .status()
        .await?;
    anyhow::ensure!(status.success(), "{status}");
    Ok(())
}
