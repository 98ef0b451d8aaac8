//! Releases held alerts when their time is up, so that an empty desk never hides a flood.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use gauges::ActionKind;
use learn::Progress;
use store::{Task, Transaction};
use wording::counted;

use super::{DeskRequest, record};
use crate::{Project, Result, deliveries};

const POLL: Duration = Duration::from_secs(1);
/// No setting allows so long a hold. It was made while the clock was ahead.
const IMPOSSIBLE_HOLD: TimeDelta = TimeDelta::days(1);

/// The held gauges of the latest run, each with the end of its hold. The earliest comes first.
pub(super) async fn latest_holds(transaction: &mut Transaction) -> Result<Vec<(String, DateTime<Utc>)>> {
    let run_id = transaction.latest_run().await?.map_or(0, |stored| stored.id);
    Ok(transaction.holds(run_id).await?)
}

/// The gauges whose holds are over, and the ends of the other holds.
async fn holds(
    transaction: &mut Transaction,
    now: DateTime<Utc>,
) -> Result<(Vec<String>, Vec<DateTime<Utc>>)> {
    let (due, waiting): (Vec<_>, Vec<_>) = latest_holds(transaction)
        .await?
        .into_iter()
        .partition(|&(_, end)| end <= now || end > now + IMPOSSIBLE_HOLD);
    Ok((due.into_iter().map(|hold| hold.0).collect(), waiting.into_iter().map(|hold| hold.1).collect()))
}

/// Returns the ends of the holds that go on, the earliest first.
pub async fn release_due(project: &Project, now: DateTime<Utc>) -> Result<Vec<DateTime<Utc>>> {
    let store = project.store().await?;
    // A server asks every second, so the write lock is taken only if there is work.
    let (due, waiting) = holds(&mut store.snapshot().await?, now).await?;
    if due.is_empty() {
        return Ok(waiting);
    }
    let mut transaction = store.begin().await?;
    let (due, waiting) = holds(&mut transaction, now).await?;
    if let Some(run) = transaction.latest_run().await? {
        record(&mut transaction, project, run, None, &DeskRequest::new(ActionKind::Release, due), now)
            .await?;
    }
    transaction.commit().await?;
    Ok(waiting)
}

/// For a server. It returns only if the store fails, or if another process does this work.
pub async fn keep_releasing(project: &Project, now: impl Fn() -> DateTime<Utc>) -> Result<()> {
    let Some(_lock) = project.store().await?.try_lock(Task::Release).await? else { return Ok(()) };
    loop {
        release_due(project, now()).await?;
        tokio::time::sleep(POLL).await;
    }
}

/// Without a server, nothing else would send a held alert before the next run. So this waits until no alert is held,
/// and delivers each one that times out.
pub async fn wait_for_holds(project: &Project, progress: &Progress) -> Result<()> {
    let (store, now) = (project.store().await?, project.clock.running());
    let mut waiting: Vec<_> =
        latest_holds(&mut store.snapshot().await?).await?.into_iter().map(|hold| hold.1).collect();
    let Some(&last) = waiting.last().filter(|_| project.settings.deliver) else { return Ok(()) };
    let Some(_lock) = store.try_lock(Task::Release).await? else { return Ok(()) };
    progress.note(format_args!(
        "no server is running, so this command waits until {} for the review of {}",
        last.format("%F %R UTC"),
        counted(waiting.len(), "alert")
    ));
    while !waiting.is_empty() {
        tokio::time::sleep(POLL).await;
        progress.check()?;
        let before = std::mem::replace(&mut waiting, release_due(project, now()).await?);
        if waiting != before {
            deliveries::send_due(project, now(), progress).await?;
        }
    }
    Ok(())
}
