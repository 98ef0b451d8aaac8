//! The last steps of a run. One transaction stores the run, updates the alerts and writes the subscribers' news,
//! so that no forecast is ever visible without its alerts and notifications.

mod alerts;
mod misdated;
pub mod news;
pub mod reviews;
mod shards;
#[cfg(test)]
pub mod tests;

use std::collections::HashSet;

use ::alerts::desk::DeskSettings;
use gauges::{GaugeForecast, Run, RunKind, add_days};
use store::{Saved, Transaction};

pub use self::{
    misdated::{ClockFault, set_aside_misdated_runs},
    shards::{ShardOutcome, commit_overdue_shards, commit_shard},
};
use crate::{Project, Result};

#[derive(Debug)]
pub struct IssuedRun {
    pub run: Run,
    pub saved: Saved,
    /// In order of gauge id.
    pub forecasts: Vec<GaugeForecast>,
}

/// Commits a run of all gauges. It replaces any shards of its date.
pub async fn commit_run(project: &Project, run: Run, forecasts: Vec<GaugeForecast>) -> Result<IssuedRun> {
    let mut transaction = project.store().await?.begin().await?;
    let issued = issue(&mut transaction, run, forecasts, project.settings.desk).await?;
    transaction.delete_shards_before(&issued.run, add_days(issued.run.issue_date, 1)).await?;
    transaction.commit().await?;
    Ok(issued)
}

async fn issue(
    transaction: &mut Transaction,
    run: Run,
    mut forecasts: Vec<GaugeForecast>,
    desk: DeskSettings,
) -> Result<IssuedRun> {
    // A gauge may have been removed while the run was being made.
    let ids: HashSet<String> = transaction.gauge_ids().await?.into_iter().collect();
    forecasts.retain(|forecast| ids.contains(&forecast.gauge_id));
    forecasts.sort_by(|a, b| a.gauge_id.cmp(&b.gauge_id));
    let run = run.with_summary(&forecasts);

    let previous = transaction.run(RunKind::Live, None).await?;
    let saved = transaction.put_run(&run, &forecasts).await?;
    let (Saved::New { id, .. } | Saved::Unchanged { id }) = saved;
    // The desk and the subscribers follow only the latest live run, and not an earlier day's run that arrives late.
    let latest = transaction.run(RunKind::Live, None).await?.filter(|latest| latest.id == id);
    if let Saved::New { .. } = saved {
        if let Some(latest) = &latest {
            reviews::carry_over(
                transaction,
                previous.as_ref().map(|own| own.id),
                latest,
                &mut forecasts,
                desk,
            )
            .await?;
        }
        alerts::update(transaction, run.kind, (run.issue_date, id), &forecasts, None).await?;
    }
    // An unchanged run can bring news too, because a trigger may use another model's forecast that has arrived since.
    if let Some(latest) = latest {
        news::write_for_all(transaction, latest, previous.map(|own| own.run.model), run.issued_at).await?;
    }
    Ok(IssuedRun { run, saved, forecasts })
}
