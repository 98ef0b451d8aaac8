//! The log of the forecaster's desk, and the forecasts that it has reviewed or holds.

use std::collections::HashMap;

use alerts::desk::LogEntry;
use chrono::{DateTime, Utc};
use gauges::{GaugeForecast, Severity};
use sqlx::{query, query_as, query_scalar};

use crate::{Result, Store, Transaction, encoding::parse, forecast_rows};

impl Transaction {
    pub async fn next_log_number(&mut self) -> Result<i64> {
        Ok(query_scalar("SELECT COALESCE(MAX(number), 0) + 1 FROM desk_log")
            .fetch_one(self.connection())
            .await?)
    }

    pub async fn put_log_entry(&mut self, entry: &LogEntry) -> Result<()> {
        let put =
            query("INSERT INTO desk_log VALUES ($1, $2, $3)").bind(entry.action.number).bind(&entry.gauge_id);
        put.bind(serde_json::to_string(entry)?).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn reviewed_forecasts(&mut self, run_id: i64) -> Result<Vec<GaugeForecast>> {
        let rows =
            query_as("SELECT body, days FROM forecasts WHERE run_id = $1 AND has_review = 1").bind(run_id);
        let rows: Vec<(String, Vec<u8>)> = rows.fetch_all(self.connection()).await?;
        rows.iter().map(|(body, days)| forecast_rows::decode(body, days)).collect()
    }

    /// By gauge id.
    pub async fn open_live_severities(&mut self) -> Result<HashMap<String, Severity>> {
        let rows = query_as("SELECT gauge_id, severity FROM alerts WHERE kind = 'live' AND ended_on IS NULL");
        let rows: Vec<(String, i64)> = rows.fetch_all(self.connection()).await?;
        Ok(rows.into_iter().map(|(id, severity)| (id, Severity::ALL[severity as usize])).collect())
    }

    /// The gauges of a run whose alerts are held, with the end of each hold. The earliest comes first.
    pub async fn holds(&mut self, run_id: i64) -> Result<Vec<(String, DateTime<Utc>)>> {
        let rows = query_as(
            "SELECT gauge_id, held_until FROM forecasts WHERE run_id = $1 AND has_review = 1 AND held_until IS NOT NULL
             ORDER BY held_until",
        );
        let rows: Vec<(String, i64)> = rows.bind(run_id).fetch_all(self.connection()).await?;
        Ok(rows
            .into_iter()
            .map(|(id, seconds)| (id, DateTime::from_timestamp(seconds, 0).unwrap_or_default()))
            .collect())
    }
}

impl Store {
    /// The entries with a number below `before`, the newest first.
    pub async fn desk_log(
        &self,
        gauge_id: Option<&str>,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<LogEntry>> {
        let bodies = query_scalar::<_, String>(
            "SELECT body FROM desk_log WHERE ($1 IS NULL OR gauge_id = $1) AND number < $2 ORDER BY number DESC LIMIT $3",
        );
        let bodies = bodies.bind(gauge_id).bind(before.unwrap_or(i64::MAX)).bind(limit as i64);
        bodies.fetch_all(&self.pool).await?.iter().map(|body| parse(body)).collect()
    }
}
