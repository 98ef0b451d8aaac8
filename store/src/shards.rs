//! The shards of a run that several machines make. All shards of one run have the same `batch`.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use gauges::{Date, GaugeForecast, Run};
use sqlx::{Any, AnyConnection, any::AnyArguments, query, query::Query, query_as, query_scalar};

use crate::{Result, Store, Transaction, encoding::parse, forecast_rows};

/// Binds the run's kind to `$1` and its issue date to `$2`.
fn query_for_run(sql: &'static str, run: &Run) -> Query<'static, Any, AnyArguments> {
    query(sql).bind(run.kind.into_str()).bind(run.issue_date.to_string())
}

async fn overdue(connection: &mut AnyConnection, due_by: DateTime<Utc>) -> Result<Vec<String>> {
    let batches = "SELECT batch FROM run_shards WHERE due_at <= $1 GROUP BY batch ORDER BY MIN(issue_date), MIN(due_at)";
    Ok(query_scalar(batches).bind(due_by.timestamp()).fetch_all(connection).await?)
}

impl Store {
    /// The issue dates of the runs that wait for shards.
    pub async fn awaited_runs(&self) -> Result<Vec<String>> {
        let dates = query_scalar(
            "SELECT DISTINCT issue_date FROM run_shards WHERE due_at IS NOT NULL ORDER BY issue_date",
        );
        Ok(dates.fetch_all(&self.pool).await?)
    }

    pub async fn has_overdue_batches(&self, due_by: DateTime<Utc>) -> Result<bool> {
        Ok(!overdue(&mut *self.pool.acquire().await?, due_by).await?.is_empty())
    }
}

impl Transaction {
    /// The waiting batches whose deadline is no later than `due_by`, the oldest first.
    pub async fn overdue_batches(&mut self, due_by: DateTime<Utc>) -> Result<Vec<String>> {
        overdue(self.connection(), due_by).await
    }

    pub async fn is_batch_issued(&mut self, batch: &str) -> Result<bool> {
        let issued = query("SELECT 1 FROM run_shards WHERE batch = $1 AND due_at IS NULL").bind(batch);
        Ok(issued.fetch_optional(self.connection()).await?.is_some())
    }

    pub async fn mark_batch_issued(&mut self, batch: &str) -> Result<()> {
        query("UPDATE run_shards SET due_at = NULL WHERE batch = $1")
            .bind(batch)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// Replaces any earlier shard with this index. Returns the indices of all shards of the batch, in order.
    pub async fn put_shard(
        &mut self,
        batch: &str,
        index: usize,
        run: &Run,
        forecasts: &[GaugeForecast],
        due_at: DateTime<Utc>,
    ) -> Result<Vec<usize>> {
        let (connection, index) = (self.connection(), index as i64);
        let replace = query("DELETE FROM run_shards WHERE batch = $1 AND shard = $2").bind(batch).bind(index);
        replace.execute(&mut *connection).await?;
        let put = query_for_run("INSERT INTO run_shards VALUES ($3, $4, $1, $2, $5, $6)", run)
            .bind(batch)
            .bind(index);
        put.bind(due_at.timestamp()).bind(serde_json::to_string(run)?).execute(&mut *connection).await?;
        for forecast in forecasts {
            let (body, days) = forecast_rows::encode(forecast)?;
            let put =
                query("INSERT INTO shard_forecasts VALUES ($1, $2, $3, $4, $5)").bind(batch).bind(index);
            put.bind(&forecast.gauge_id).bind(body).bind(days).execute(&mut *connection).await?;
        }
        let stored = query_scalar::<_, i64>("SELECT shard FROM run_shards WHERE batch = $1 ORDER BY shard")
            .bind(batch);
        Ok(stored.fetch_all(connection).await?.into_iter().map(|index| index as usize).collect())
    }

    /// The run as each shard stored it, and the forecasts of all shards by gauge id.
    pub async fn shards(&mut self, batch: &str) -> Result<(Vec<Run>, HashMap<String, GaugeForecast>)> {
        let runs = query_scalar::<_, String>("SELECT body FROM run_shards WHERE batch = $1").bind(batch);
        let runs =
            runs.fetch_all(self.connection()).await?.iter().map(|body| parse(body)).collect::<Result<_>>()?;
        let rows = query_as("SELECT gauge_id, body, days FROM shard_forecasts WHERE batch = $1").bind(batch);
        let rows: Vec<(String, String, Vec<u8>)> = rows.fetch_all(self.connection()).await?;
        let forecasts =
            rows.into_iter().map(|(id, body, days)| Ok((id, forecast_rows::decode(&body, &days)?)));
        Ok((runs, forecasts.collect::<Result<_>>()?))
    }

    /// Whether another batch with the run's kind and date is waiting.
    pub async fn has_other_batch(&mut self, batch: &str, run: &Run) -> Result<bool> {
        let other = "SELECT 1 FROM run_shards WHERE kind = $1 AND issue_date = $2 AND batch <> $3 AND due_at IS NOT NULL";
        Ok(query_for_run(other, run).bind(batch).fetch_optional(self.connection()).await?.is_some())
    }

    pub async fn delete_other_batches(&mut self, batch: &str, run: &Run) -> Result<()> {
        let others = "DELETE FROM run_shards WHERE kind = $1 AND issue_date = $2 AND batch <> $3";
        query_for_run(others, run).bind(batch).execute(self.connection()).await?;
        Ok(())
    }

    /// Deletes the shards of the run's kind from before a date. Waiting shards with another issue date than the
    /// run's are kept.
    pub async fn delete_shards_before(&mut self, run: &Run, date: Date) -> Result<()> {
        let old = "DELETE FROM run_shards WHERE kind = $1 AND issue_date < $3 AND (due_at IS NULL OR issue_date = $2)";
        query_for_run(old, run).bind(date.to_string()).execute(self.connection()).await?;
        Ok(())
    }
}
