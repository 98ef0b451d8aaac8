//! Runs and their forecasts.

use chrono::DateTime;
use gauges::{Date, GaugeForecast, Run, RunKind, Severity};
use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Result, Store, Transaction,
    connection::analyze_forecasts,
    encoding::{parse, parse_date},
    forecast_rows,
};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredRun {
    pub id: i64,
    pub run: Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    New {
        id: i64,
        supersedes: Option<i64>,
    },
    /// The current run for that kind and date had the same inputs.
    Unchanged {
        id: i64,
    },
}

impl Transaction {
    /// Stores a run and its forecasts, unless the current run for its kind and date has the same content.
    pub async fn put_run(&mut self, run: &Run, forecasts: &[GaugeForecast]) -> Result<Saved> {
        let (connection, mut hash) = (self.connection(), Sha256::new());
        let undated = Run { issued_at: DateTime::UNIX_EPOCH, ..run.clone() };
        serde_json::to_writer(&mut hash, &(env!("CARGO_PKG_VERSION"), undated))?;
        for forecast in forecasts {
            hash.update(forecast_rows::encode(forecast)?.0);
        }
        let (kind, date, hash) =
            (run.kind.into_str(), run.issue_date.to_string(), format!("{:x}", hash.finalize()));
        let current_run = query_as(
            "SELECT id, inputs_hash FROM runs WHERE kind = $1 AND issue_date = $2 ORDER BY id DESC LIMIT 1",
        );
        let current_run: Option<(i64, String)> =
            current_run.bind(kind).bind(&date).fetch_optional(&mut *connection).await?;
        if let Some(&(id, _)) = current_run.as_ref().filter(|(_, stored)| *stored == hash) {
            return Ok(Saved::Unchanged { id });
        }
        let id: i64 =
            query_scalar("SELECT COALESCE(MAX(id), 0) + 1 FROM runs").fetch_one(&mut *connection).await?;
        let put = query("INSERT INTO runs VALUES ($1, $2, $3, $4, $5)").bind(id).bind(kind).bind(&date);
        put.bind(hash).bind(serde_json::to_string(run)?).execute(&mut *connection).await?;
        for forecast in forecasts {
            put_forecast(connection, id, forecast).await?;
        }
        analyze_forecasts(connection).await?;
        Ok(Saved::New { id, supersedes: current_run.map(|(id, _)| id) })
    }

    /// Stores the desk's reviews of a forecast that is already in the run.
    pub async fn put_reviews(&mut self, run_id: i64, forecast: &GaugeForecast) -> Result<()> {
        let delete = query("DELETE FROM forecasts WHERE run_id = $1 AND gauge_id = $2").bind(run_id);
        delete.bind(&forecast.gauge_id).execute(self.connection()).await?;
        put_forecast(self.connection(), run_id, forecast).await
    }

    /// The latest live run, or else the latest replay.
    pub async fn latest_run(&mut self) -> Result<Option<StoredRun>> {
        current_run(self.connection(), None, None).await
    }

    /// The current (not superseded) run for an issue date, by default the latest date.
    pub async fn run(&mut self, kind: RunKind, issue_date: Option<Date>) -> Result<Option<StoredRun>> {
        current_run(self.connection(), Some(kind), issue_date).await
    }

    pub async fn forecast(&mut self, run_id: i64, gauge_id: &str) -> Result<Option<GaugeForecast>> {
        forecast(self.connection(), run_id, gauge_id).await
    }

    /// The id, longitude and latitude of each gauge of a run, leaving out gauges with the severity `except`.
    pub async fn gauges_of_run(
        &mut self,
        run_id: i64,
        except: Option<Severity>,
    ) -> Result<Vec<(String, f64, f64)>> {
        let rows = query_as(
            "SELECT g.id, g.lon, g.lat FROM forecasts f JOIN gauges g ON g.id = f.gauge_id WHERE f.run_id = $1 AND f.severity <> $2",
        );
        Ok(rows
            .bind(run_id)
            .bind(except.map_or(-1, |severity| severity as i64))
            .fetch_all(self.connection())
            .await?)
    }

    /// The id, longitude and latitude of each gauge that has a watch in a run.
    pub async fn gauges_with_watch(&mut self, run_id: i64) -> Result<Vec<(String, f64, f64)>> {
        let rows = query_as(
            "SELECT g.id, g.lon, g.lat FROM forecasts f JOIN gauges g ON g.id = f.gauge_id WHERE f.run_id = $1 AND f.has_watch = 1",
        );
        Ok(rows.bind(run_id).fetch_all(self.connection()).await?)
    }

    /// The live runs whose issue date is after `date`, in order of that date.
    pub async fn live_runs_after(&mut self, date: Date) -> Result<Vec<StoredRun>> {
        let rows =
            query_as("SELECT id, body FROM runs WHERE kind = 'live' AND issue_date > $1 ORDER BY issue_date");
        let rows: Vec<(i64, String)> = rows.bind(date.to_string()).fetch_all(self.connection()).await?;
        rows.iter().map(|(id, body)| Ok(StoredRun { id: *id, run: parse(body)? })).collect()
    }

    /// The run stays in the table with the kind `misdated`, which no query reads.
    pub async fn mark_misdated(&mut self, run_id: i64) -> Result<()> {
        query("UPDATE runs SET kind = 'misdated' WHERE id = $1")
            .bind(run_id)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// After this, a run with the same content is stored as a new run.
    pub async fn clear_run_hash(&mut self, run_id: i64) -> Result<()> {
        query("UPDATE runs SET inputs_hash = '' WHERE id = $1")
            .bind(run_id)
            .execute(self.connection())
            .await?;
        Ok(())
    }
}

impl Store {
    /// Deletes the live forecasts and the weather members that were issued before a date, and returns the number of
    /// deleted forecasts. Forecasts that belong to an alert are kept.
    pub async fn delete_forecasts_before(&self, date: Date) -> Result<u64> {
        let runs = query_as(
            "SELECT id, issue_date FROM runs WHERE kind = 'live' AND issue_date < $1
             AND EXISTS (SELECT 1 FROM forecasts WHERE run_id = runs.id)",
        )
        .bind(date.to_string());
        let (runs, mut count): (Vec<(i64, String)>, _) = (runs.fetch_all(&self.pool).await?, 0);
        for (id, issue_date) in runs {
            let mut transaction = self.begin_write().await?;
            let delete = query(
                "DELETE FROM forecasts WHERE run_id = $1 AND NOT EXISTS (SELECT 1 FROM alerts a WHERE a.gauge_id = forecasts.gauge_id
                 AND a.kind = 'live' AND a.opened_on <= $2 AND COALESCE(a.ended_on, $2) >= $2)",
            );
            count += delete.bind(id).bind(issue_date).execute(&mut *transaction).await?.rows_affected();
            transaction.commit().await?;
        }
        query("DELETE FROM weather_ensembles WHERE issue_date < $1")
            .bind(date.to_string())
            .execute(&self.writers)
            .await?;
        Ok(count)
    }

    /// The current (not superseded) run for an issue date, by default the latest date. Without a kind, a live run
    /// is preferred to a replay.
    pub async fn run(&self, kind: Option<RunKind>, issue_date: Option<Date>) -> Result<Option<StoredRun>> {
        current_run(&mut *self.pool.acquire().await?, kind, issue_date).await
    }

    /// The nearest issue dates of a kind before and after this one.
    pub async fn dates_around(&self, kind: RunKind, date: Date) -> Result<[Option<Date>; 2]> {
        let dates = query_as(
            "SELECT (SELECT MAX(issue_date) FROM runs WHERE kind = $1 AND issue_date < $2),
                    (SELECT MIN(issue_date) FROM runs WHERE kind = $1 AND issue_date > $2)",
        );
        let (before, after): (Option<String>, Option<String>) =
            dates.bind(kind.into_str()).bind(date.to_string()).fetch_one(&self.pool).await?;
        Ok([before.as_deref().map(parse_date).transpose()?, after.as_deref().map(parse_date).transpose()?])
    }

    pub async fn run_by_id(&self, id: i64) -> Result<Option<Run>> {
        let body = query_scalar::<_, String>("SELECT body FROM runs WHERE id = $1").bind(id);
        body.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    pub async fn forecast(&self, run_id: i64, gauge_id: &str) -> Result<Option<GaugeForecast>> {
        forecast(&mut *self.pool.acquire().await?, run_id, gauge_id).await
    }
}

async fn put_forecast(connection: &mut AnyConnection, run_id: i64, forecast: &GaugeForecast) -> Result<()> {
    let ((body, days), severity) = (forecast_rows::encode(forecast)?, forecast.issued_severity());
    let has_watch = forecast.watch.is_some() && !severity.is_alert();
    query("INSERT INTO forecasts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
        .bind(run_id)
        .bind(&forecast.gauge_id)
        .bind(severity as i64)
        .bind(body)
        .bind(days)
        .bind(i64::from(has_watch))
        .bind(i64::from(forecast.review().is_some()))
        .bind(forecast.review().and_then(|review| Some(review.held_until?.timestamp())))
        .bind(i64::from(!forecast.inputs.suspects.is_empty()))
        .bind(if has_watch || severity.is_alert() { forecast.rarity() } else { 0 })
        .bind(i64::from(!forecast.degraded.is_empty()))
        .execute(connection)
        .await?;
    Ok(())
}

async fn current_run(
    connection: &mut AnyConnection,
    kind: Option<RunKind>,
    issue_date: Option<Date>,
) -> Result<Option<StoredRun>> {
    let latest = query_as(
        "SELECT id, body FROM runs WHERE id = COALESCE(
            (SELECT id FROM runs WHERE kind = $1 AND ($3 IS NULL OR issue_date = $3) ORDER BY issue_date DESC, id DESC LIMIT 1),
            (SELECT id FROM runs WHERE kind = $2 AND ($3 IS NULL OR issue_date = $3) ORDER BY issue_date DESC, id DESC LIMIT 1))",
    );
    let [first, second] = [RunKind::Live, RunKind::Replay].map(|each| kind.unwrap_or(each).into_str());
    let latest: Option<(i64, String)> = latest
        .bind(first)
        .bind(second)
        .bind(issue_date.map(|date| date.to_string()))
        .fetch_optional(connection)
        .await?;
    latest.map(|(id, body)| Ok(StoredRun { id, run: parse(&body)? })).transpose()
}

async fn forecast(
    connection: &mut AnyConnection,
    run_id: i64,
    gauge_id: &str,
) -> Result<Option<GaugeForecast>> {
    let row = query_as("SELECT body, days FROM forecasts WHERE run_id = $1 AND gauge_id = $2");
    let row: Option<(String, Vec<u8>)> = row.bind(run_id).bind(gauge_id).fetch_optional(connection).await?;
    row.map(|(body, days)| forecast_rows::decode(&body, &days)).transpose()
}
