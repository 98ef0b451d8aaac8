//! Live runs that were made while the clock was ahead. As the latest by date, they would silence all later ones.

use chrono::{DateTime, TimeDelta, Utc};
use gauges::{Date, Run, RunKind};
use sqlx::{query, query_as};

use crate::{Result, Store, alert_queries, encoding::parse, runs};

/// A clock that is ahead finds no observed weather, and a run can guess only a few days. If more later dates than
/// this had forecasts, they were real, and the clock is behind now.
const MAX_MISDATED_FORECAST_DAYS: usize = 3;
/// Machines that share a store may differ by this much.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockFault {
    /// The runs up to this date have been set aside. They stay in the table `runs`, with the kind `misdated`.
    WasAhead(Date),
    /// Real runs go up to this date, and are left as they are.
    IsBehind(Date),
}

impl Store {
    /// Takes live runs that are dated after `now` out of the alerts' history.
    pub async fn set_aside_misdated_runs(&self, now: DateTime<Utc>) -> Result<Option<ClockFault>> {
        let today = now.date_naive();
        if self.run(Some(RunKind::Live), None).await?.is_none_or(|latest| latest.run.issue_date <= today) {
            return Ok(None);
        }
        let mut transaction = self.begin_write().await?;
        let rows =
            query_as("SELECT id, body FROM runs WHERE kind = 'live' AND issue_date > $1 ORDER BY issue_date");
        let rows: Vec<(i64, String)> = rows.bind(today.to_string()).fetch_all(&mut *transaction).await?;
        let mut later: Vec<(i64, Run)> =
            rows.iter().map(|(id, body)| Ok((*id, parse(body)?))).collect::<Result<_>>()?;
        later.retain(|(_, run)| run.issued_at > now + CLOCK_TOLERANCE);
        let Some(last) = later.last().map(|(_, run)| run.issue_date) else { return Ok(None) };
        let mut forecast_days: Vec<Date> =
            later.iter().filter(|(_, run)| run.members > 0).map(|(_, run)| run.issue_date).collect();
        forecast_days.dedup();
        if forecast_days.len() > MAX_MISDATED_FORECAST_DAYS {
            return Ok(Some(ClockFault::IsBehind(last)));
        }
        for (id, _) in later {
            query("UPDATE runs SET kind = 'misdated' WHERE id = $1")
                .bind(id)
                .execute(&mut *transaction)
                .await?;
        }
        alert_queries::derive_again(&mut transaction, RunKind::Live, (today, 0), []).await?;
        // Subscribers have heard of the misdated runs, so today's is news even if it has not changed.
        if let Some(stored) = runs::in_force(&mut transaction, RunKind::Live, Some(today)).await? {
            query("UPDATE runs SET inputs_hash = '' WHERE id = $1")
                .bind(stored.id)
                .execute(&mut *transaction)
                .await?;
        }
        let due = query("UPDATE notifications SET due_at = $1 WHERE state = 'pending' AND due_at > $1");
        due.bind(now.timestamp()).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(Some(ClockFault::WasAhead(last)))
    }
}
