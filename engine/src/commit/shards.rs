//! Commits a run that several machines make. The run is issued when all shards are in, or when its deadline has
//! passed. The shards are kept until a later day's run, so that a late or repeated shard takes effect at once.

use alerts::desk::DeskSettings;
use chrono::{DateTime, Utc};
use gauges::{Cause, GaugeForecast, Run, Shard};
use store::Transaction;

use super::{IssuedRun, issue};
use crate::{Project, Result};

#[derive(Debug)]
pub enum ShardOutcome {
    Issued(Box<IssuedRun>),
    Waiting {
        /// The indices of the shards that are not in yet.
        awaited: Vec<usize>,
        /// Shards of the same date with other options are waiting too. They can never join this run.
        has_other_batch: bool,
    },
}

/// `batch` is the same for all shards of one run.
pub async fn commit_shard(
    project: &Project,
    batch: &str,
    shard: Shard,
    run: &Run,
    forecasts: &[GaugeForecast],
    due_at: DateTime<Utc>,
) -> Result<ShardOutcome> {
    let mut transaction = project.store().await?.begin().await?;
    let is_late = transaction.is_batch_issued(batch).await?;
    let stored = transaction.put_shard(batch, shard.index, run, forecasts, due_at).await?;
    let awaited: Vec<usize> = (0..shard.count).filter(|index| stored.binary_search(index).is_err()).collect();
    if awaited.is_empty() && !is_late {
        // Otherwise an abandoned attempt would replace this run at its deadline.
        transaction.delete_other_batches(batch, run).await?;
    }
    let issued = if awaited.is_empty() || is_late {
        issue_batch(&mut transaction, batch, run.issued_at, project.settings.desk).await?
    } else {
        None
    };
    let outcome = match issued {
        Some(issued) => ShardOutcome::Issued(Box::new(issued)),
        None => {
            ShardOutcome::Waiting { awaited, has_other_batch: transaction.has_other_batch(batch, run).await? }
        }
    };
    transaction.commit().await?;
    Ok(outcome)
}

/// Issues each run whose deadline is no later than `due_by`, with the shards that it has.
pub async fn commit_overdue_shards(
    project: &Project,
    due_by: DateTime<Utc>,
    now: DateTime<Utc>,
) -> Result<Vec<IssuedRun>> {
    let (store, mut issued) = (project.store().await?, Vec::new());
    // A server asks every second, so the write lock is taken only if there is work.
    if store.has_overdue_batches(due_by).await? {
        let mut transaction = store.begin().await?;
        for batch in transaction.overdue_batches(due_by).await? {
            issued.extend(issue_batch(&mut transaction, &batch, now, project.settings.desk).await?);
        }
        transaction.commit().await?;
    }
    Ok(issued)
}

/// A gauge that is in no shard keeps its forecast from an earlier run of that date and model, or else is `unknown`.
async fn issue_batch(
    transaction: &mut Transaction,
    batch: &str,
    now: DateTime<Utc>,
    desk: DeskSettings,
) -> Result<Option<IssuedRun>> {
    let (runs, mut from_shards) = transaction.shards(batch).await?;
    let Some(run) = runs.into_iter().max_by_key(|run| run.weather_model.is_some()) else { return Ok(None) };
    let earlier = transaction
        .run(run.kind, Some(run.issue_date))
        .await?
        .filter(|earlier| earlier.run.model == run.model);

    let (mut forecasts, mut weather_model) = (Vec::new(), run.weather_model.clone());
    for id in transaction.gauge_ids().await? {
        let forecast = match (from_shards.remove(&id), &earlier) {
            (None, Some(earlier)) => {
                weather_model = weather_model.or(earlier.run.weather_model.clone());
                transaction.forecast(earlier.id, &id).await?.map(carried_over)
            }
            (forecast, _) => forecast,
        };
        forecasts.push(forecast.unwrap_or_else(|| GaugeForecast::unknown(&id, Cause::ShardMissing)));
    }
    transaction.mark_batch_issued(batch).await?;
    transaction.delete_shards_before(&run, run.issue_date).await?;
    issue(transaction, Run { issued_at: now, weather_model, ..run }, forecasts, desk).await.map(Some)
}

fn carried_over(mut forecast: GaugeForecast) -> GaugeForecast {
    if !forecast.days.is_empty() && !forecast.degraded.contains(&Cause::FromEarlierRun) {
        forecast.degraded.push(Cause::FromEarlierRun);
    }
    GaugeForecast { reviews: Vec::new(), ..forecast }
}
