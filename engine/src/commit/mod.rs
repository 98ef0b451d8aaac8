//! The last steps of a run. One transaction stores the run, updates the alerts and writes the subscribers' news,
//! so that no forecast is ever visible without its alerts and notifications.

mod alerts;
mod misdated;
pub mod news;
mod shards;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use gauges::{GaugeForecast, Run, RunKind, add_days};
use store::{Saved, Store, Transaction};

pub use self::{
    misdated::{ClockFault, set_aside_misdated_runs},
    shards::{ShardOutcome, commit_overdue_shards, commit_shard},
};
use crate::Result;

#[derive(Debug)]
pub struct IssuedRun {
    pub run: Run,
    pub saved: Saved,
    /// In order of gauge id.
    pub forecasts: Vec<GaugeForecast>,
}

/// Commits a run of all gauges. It replaces any shards of its date.
pub async fn commit_run(store: &Store, run: Run, forecasts: Vec<GaugeForecast>) -> Result<IssuedRun> {
    let mut transaction = store.begin().await?;
    let issued = issue(&mut transaction, run, forecasts).await?;
    transaction.delete_shards_before(&issued.run, add_days(issued.run.issue_date, 1)).await?;
    transaction.commit().await?;
    Ok(issued)
}

async fn issue(
    transaction: &mut Transaction,
    run: Run,
    mut forecasts: Vec<GaugeForecast>,
) -> Result<IssuedRun> {
    // A gauge may have been removed while the run was being made.
    let ids: HashSet<String> = transaction.gauge_ids().await?.into_iter().collect();
    forecasts.retain(|forecast| ids.contains(&forecast.gauge_id));
    forecasts.sort_by(|a, b| a.gauge_id.cmp(&b.gauge_id));
    let run = run.with_summary(&forecasts);

    let previous_model = transaction.run(RunKind::Live, None).await?.map(|previous| previous.run.model);
    let saved = transaction.put_run(&run, &forecasts).await?;
    if let Saved::New { id, .. } = saved {
        alerts::update(transaction, run.kind, (run.issue_date, id), &forecasts).await?;
    }
    // Subscribers are told only of the latest live run, and not of an earlier day's run that arrives late. An unchanged
    // run can bring news too, because a trigger may use another model's forecast that has arrived since.
    let (Saved::New { id, .. } | Saved::Unchanged { id }) = saved;
    if let Some(latest) = transaction.run(RunKind::Live, None).await?.filter(|latest| latest.id == id) {
        news::write_for_all(transaction, latest, previous_model, run.issued_at).await?;
    }
    Ok(IssuedRun { run, saved, forecasts })
}
