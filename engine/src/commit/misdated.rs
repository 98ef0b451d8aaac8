//! Live runs that were made while the clock was ahead. They are the latest by date, so they would hide all real runs.

use chrono::{DateTime, TimeDelta, Utc};
use gauges::{Date, RunKind};
use store::Store;

use super::alerts;
use crate::Result;

/// A run under a clock that is ahead finds no observed weather, and can guess only a few days of it. If more future
/// dates than this have forecasts, those runs were real, and the clock is behind now.
const MAX_MISDATED_FORECAST_DAYS: usize = 3;
/// The clocks of machines that share a store may differ by this much.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockFault {
    /// The runs up to this date have been set aside.
    WasAhead(Date),
    /// Real runs go up to this date, and have been left as they are.
    IsBehind(Date),
}

/// Takes the live runs that are dated after `now` out of the alerts' history.
pub async fn set_aside_misdated_runs(store: &Store, now: DateTime<Utc>) -> Result<Option<ClockFault>> {
    let today = now.date_naive();
    if store.run(Some(RunKind::Live), None).await?.is_none_or(|latest| latest.run.issue_date <= today) {
        return Ok(None);
    }
    let mut transaction = store.begin().await?;
    let mut future = transaction.live_runs_after(today).await?;
    future.retain(|stored| stored.run.issued_at > now + CLOCK_TOLERANCE);
    let Some(last_date) = future.last().map(|stored| stored.run.issue_date) else { return Ok(None) };
    let mut forecast_dates: Vec<Date> =
        future.iter().filter(|stored| stored.run.members > 0).map(|stored| stored.run.issue_date).collect();
    forecast_dates.dedup();
    if forecast_dates.len() > MAX_MISDATED_FORECAST_DAYS {
        return Ok(Some(ClockFault::IsBehind(last_date)));
    }
    for stored in future {
        transaction.mark_misdated(stored.id).await?;
    }
    alerts::update(&mut transaction, RunKind::Live, (today, 0), &[], None).await?;
    // Subscribers were told of the misdated runs, so today's run is news even if it has not changed.
    if let Some(stored) = transaction.run(RunKind::Live, Some(today)).await? {
        transaction.clear_run_hash(stored.id).await?;
    }
    transaction.make_pending_due(now).await?;
    transaction.commit().await?;
    Ok(Some(ClockFault::WasAhead(last_date)))
}
