//! A run that several machines make. It is issued once it is whole, or when its deadline has passed. Its shards
//! are kept until a later day's run, so that one which comes late or again takes effect at once.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use gauges::{Cause, Date, GaugeForecast, Run, Shard};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Issued, Result, Store,
    encoding::parse,
    runs::{self, decode_forecast, packed_days},
};

pub enum Gathered {
    Issued(Box<Issued>),
    Waiting {
        /// Their numbers.
        awaited: Vec<usize>,
        /// Shards of that date with other options wait too, and can never join these.
        has_rival: bool,
    },
}

impl Store {
    /// `batch` is the same for all shards of one run. A shard that comes again replaces itself.
    pub async fn put_shard(
        &self,
        batch: &str,
        shard: Shard,
        run: &Run,
        forecasts: &[GaugeForecast],
        due_at: DateTime<Utc>,
    ) -> Result<Gathered> {
        let (mut transaction, index) = (self.begin_write().await?, shard.index as i64);
        let issued = query("SELECT 1 FROM run_shards WHERE batch = $1 AND due_at IS NULL").bind(batch);
        let is_late = issued.fetch_optional(&mut *transaction).await?.is_some();
        let replace = query("DELETE FROM run_shards WHERE batch = $1 AND shard = $2").bind(batch).bind(index);
        replace.execute(&mut *transaction).await?;
        let put = query("INSERT INTO run_shards VALUES ($1, $2, $3, $4, $5, $6)").bind(batch).bind(index);
        let put = put.bind(run.kind.name()).bind(run.issue_date.to_string()).bind(due_at.timestamp());
        put.bind(serde_json::to_string(run)?).execute(&mut *transaction).await?;
        for forecast in forecasts {
            let put =
                query("INSERT INTO shard_forecasts VALUES ($1, $2, $3, $4, $5)").bind(batch).bind(index);
            let put = put
                .bind(&forecast.gauge_id)
                .bind(serde_json::to_string(forecast)?)
                .bind(packed_days(forecast));
            put.execute(&mut *transaction).await?;
        }
        let done = query_scalar("SELECT shard FROM run_shards WHERE batch = $1 ORDER BY shard").bind(batch);
        let done: Vec<i64> = done.fetch_all(&mut *transaction).await?;
        let awaited: Vec<usize> =
            (0..shard.count).filter(|&index| done.binary_search(&(index as i64)).is_err()).collect();
        if awaited.is_empty() && !is_late {
            // Or an attempt that was given up would be issued over this run at its deadline.
            let rivals = query("DELETE FROM run_shards WHERE kind = $1 AND issue_date = $2 AND batch <> $3");
            rivals
                .bind(run.kind.name())
                .bind(run.issue_date.to_string())
                .bind(batch)
                .execute(&mut *transaction)
                .await?;
        }
        let gathered = if awaited.is_empty() || is_late {
            gather(&mut transaction, batch, run.issued_at).await?.map(Box::new)
        } else {
            None
        };
        let rival = query(
            "SELECT 1 FROM run_shards WHERE kind = $1 AND issue_date = $2 AND batch <> $3 AND due_at IS NOT NULL",
        );
        let rival = rival.bind(run.kind.name()).bind(run.issue_date.to_string()).bind(batch);
        let has_rival = rival.fetch_optional(&mut *transaction).await?.is_some();
        transaction.commit().await?;
        Ok(gathered.map_or(Gathered::Waiting { awaited, has_rival }, Gathered::Issued))
    }

    /// The issue dates of the runs that wait for shards.
    pub async fn awaited_runs(&self) -> Result<Vec<String>> {
        let dates = query_scalar(
            "SELECT DISTINCT issue_date FROM run_shards WHERE due_at IS NOT NULL ORDER BY issue_date",
        );
        Ok(dates.fetch_all(&self.pool).await?)
    }

    /// Issues each run whose deadline is no later than `due_by`, with the shards that it has.
    pub async fn issue_overdue(&self, due_by: DateTime<Utc>, now: DateTime<Utc>) -> Result<Vec<Issued>> {
        let overdue = || {
            let batches = "SELECT batch FROM run_shards WHERE due_at <= $1 GROUP BY batch ORDER BY MIN(issue_date), MIN(due_at)";
            query_scalar::<_, String>(batches).bind(due_by.timestamp())
        };
        let mut issued = Vec::new();
        if overdue().fetch_optional(&self.pool).await?.is_some() {
            let mut transaction = self.begin_write().await?;
            for batch in overdue().fetch_all(&mut *transaction).await? {
                issued.extend(gather(&mut transaction, &batch, now).await?);
            }
            transaction.commit().await?;
        }
        Ok(issued)
    }
}

/// A gauge that no shard has keeps what an earlier run of that date and model said of it, or else is `unknown`.
async fn gather(connection: &mut AnyConnection, batch: &str, now: DateTime<Utc>) -> Result<Option<Issued>> {
    let runs = query_scalar::<_, String>("SELECT body FROM run_shards WHERE batch = $1").bind(batch);
    let runs: Vec<Run> =
        runs.fetch_all(&mut *connection).await?.iter().map(|body| parse(body)).collect::<Result<_>>()?;
    let Some(run) = runs.into_iter().max_by_key(|run| run.weather_model.is_some()) else { return Ok(None) };
    let rows = query_as("SELECT gauge_id, body, days FROM shard_forecasts WHERE batch = $1").bind(batch);
    let rows: Vec<(String, String, Vec<u8>)> = rows.fetch_all(&mut *connection).await?;
    let mut made: HashMap<_, _> = rows.into_iter().map(|(id, body, days)| (id, (body, days))).collect();
    let earlier = runs::in_force(connection, run.kind, Some(run.issue_date))
        .await?
        .filter(|earlier| earlier.run.model == run.model);

    let (mut forecasts, mut weather_model) = (Vec::new(), run.weather_model.clone());
    for id in query_scalar::<_, String>("SELECT id FROM gauges").fetch_all(&mut *connection).await? {
        let forecast = match (made.remove(&id), &earlier) {
            (Some((body, days)), _) => Some(decode_forecast(&body, &days)?),
            (None, Some(earlier)) => {
                weather_model = weather_model.or(earlier.run.weather_model.clone());
                runs::forecast(connection, earlier.id, &id).await?.map(carried_over)
            }
            (None, None) => None,
        };
        forecasts.push(forecast.unwrap_or_else(|| GaugeForecast::unknown(&id, Cause::ShardMissing)));
    }
    query("UPDATE run_shards SET due_at = NULL WHERE batch = $1")
        .bind(batch)
        .execute(&mut *connection)
        .await?;
    forget(connection, &run, run.issue_date).await?;
    runs::issue(connection, Run { issued_at: now, weather_model, ..run }, forecasts).await.map(Some)
}

fn carried_over(mut forecast: GaugeForecast) -> GaugeForecast {
    let cause = Cause::FromEarlierRun;
    if !forecast.days.is_empty() && !forecast.degraded.contains(&cause) {
        forecast.degraded.push(cause);
    }
    forecast
}

/// The shards of this kind from before a date, but for those of other days that still wait.
pub(crate) async fn forget(connection: &mut AnyConnection, run: &Run, before: Date) -> Result<()> {
    let needless = query(
        "DELETE FROM run_shards WHERE kind = $1 AND issue_date < $2 AND (due_at IS NULL OR issue_date = $3)",
    );
    needless
        .bind(run.kind.name())
        .bind(before.to_string())
        .bind(run.issue_date.to_string())
        .execute(connection)
        .await?;
    Ok(())
}
