//! Runs and their forecasts.

use std::collections::HashSet;

use chrono::DateTime;
use gauges::{
    Date, ForecastDay, GaugeForecast, LEAD_DAYS, Period, Record, Run, RunKind, add_days, valid_date,
};
use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    FoundGauge, Result, Store, alert_queries,
    encoding::{flow_from, flow_values, pack, parse, parse_date, unpack},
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
    /// The run in force for that kind and date had the same inputs.
    Unchanged {
        id: i64,
    },
}

pub struct Issued {
    pub run: Run,
    pub saved: Saved,
    /// In order of gauge id.
    pub forecasts: Vec<GaugeForecast>,
}

pub(crate) fn decode_forecast(body: &str, days: &[u8]) -> Result<GaugeForecast> {
    let day = |(flow, lead_days)| ForecastDay { lead_days, flow: flow_from(flow) };
    Ok(GaugeForecast { days: unpack(days).as_chunks().0.iter().zip(1..).map(day).collect(), ..parse(body)? })
}

pub(crate) fn packed_days(forecast: &GaugeForecast) -> Vec<u8> {
    pack(forecast.days.iter().flat_map(|day| flow_values(&day.flow)))
}

/// Stores a run, its forecasts, what they do to the alerts, and a live run's news.
pub(crate) async fn issue(
    connection: &mut AnyConnection,
    run: Run,
    mut forecasts: Vec<GaugeForecast>,
) -> Result<Issued> {
    // A gauge may have been removed while the run was made.
    let ids = query_scalar::<_, String>("SELECT id FROM gauges").fetch_all(&mut *connection).await?;
    let ids: HashSet<String> = ids.into_iter().collect();
    forecasts.retain(|forecast| ids.contains(&forecast.gauge_id));
    forecasts.sort_by(|a, b| a.gauge_id.cmp(&b.gauge_id));
    let (run, mut hash) = (run.summing_up(&forecasts), Sha256::new());
    serde_json::to_writer(
        &mut hash,
        &(env!("CARGO_PKG_VERSION"), Run { issued_at: DateTime::UNIX_EPOCH, ..run.clone() }, &forecasts),
    )?;
    let (kind, date, hash) = (run.kind.name(), run.issue_date.to_string(), format!("{:x}", hash.finalize()));
    let in_force = query_as(
        "SELECT id, inputs_hash FROM runs WHERE kind = $1 AND issue_date = $2 ORDER BY id DESC LIMIT 1",
    );
    let in_force: Option<(i64, String)> =
        in_force.bind(kind).bind(&date).fetch_optional(&mut *connection).await?;
    if let Some((id, _)) = in_force.as_ref().filter(|(_, held)| *held == hash) {
        return Ok(Issued { run, saved: Saved::Unchanged { id: *id }, forecasts });
    }
    let id: i64 =
        query_scalar("SELECT COALESCE(MAX(id), 0) + 1 FROM runs").fetch_one(&mut *connection).await?;
    let put = query("INSERT INTO runs VALUES ($1, $2, $3, $4, $5)").bind(id).bind(kind).bind(&date);
    put.bind(hash).bind(serde_json::to_string(&run)?).execute(&mut *connection).await?;
    for forecast in &forecasts {
        let put =
            query("INSERT INTO forecasts VALUES ($1, $2, $3, $4, $5)").bind(id).bind(&forecast.gauge_id);
        let put = put
            .bind(forecast.severity as i64)
            .bind(serde_json::to_string(forecast)?)
            .bind(packed_days(forecast));
        put.execute(&mut *connection).await?;
    }
    crate::connection::note_new_run(connection).await?;
    let alerting = forecasts.iter().filter(|forecast| forecast.severity.is_alert());
    let alerting: Vec<String> = alerting.map(|forecast| forecast.gauge_id.clone()).collect();
    alert_queries::derive_again(connection, run.kind, (run.issue_date, id), alerting).await?;
    // An earlier day's run that comes late is no news.
    if self::in_force(connection, RunKind::Live, None).await?.is_some_and(|latest| latest.id == id) {
        crate::telling::tell_all(connection, StoredRun { id, run: run.clone() }, run.issued_at).await?;
    }
    Ok(Issued { run, saved: Saved::New { id, supersedes: in_force.map(|(id, _)| id) }, forecasts })
}

impl Store {
    /// In one transaction.
    pub async fn put_run(&self, run: Run, forecasts: Vec<GaugeForecast>) -> Result<Issued> {
        let mut transaction = self.begin_write().await?;
        let issued = issue(&mut transaction, run, forecasts).await?;
        crate::shards::forget(&mut transaction, &issued.run, add_days(issued.run.issue_date, 1)).await?;
        transaction.commit().await?;
        Ok(issued)
    }

    /// Deletes the live forecasts and the weather members that were issued before a date, and gives the number
    /// of forecasts. Those that an alert rests on stay.
    pub async fn forget_forecasts_before(&self, date: Date) -> Result<u64> {
        let runs = query_as(
            "SELECT id, issue_date FROM runs WHERE kind = 'live' AND issue_date < $1
             AND EXISTS (SELECT 1 FROM forecasts WHERE run_id = runs.id)",
        )
        .bind(date.to_string());
        let (runs, mut count): (Vec<(i64, String)>, _) = (runs.fetch_all(&self.pool).await?, 0);
        for (id, issue_date) in runs {
            let mut transaction = self.begin_write().await?;
            let forget = query(
                "DELETE FROM forecasts WHERE run_id = $1 AND NOT EXISTS (SELECT 1 FROM alerts a WHERE a.gauge_id = forecasts.gauge_id
                 AND a.kind = 'live' AND a.opened_on <= $2 AND COALESCE(a.ended_on, $2) >= $2)",
            );
            count += forget.bind(id).bind(issue_date).execute(&mut *transaction).await?.rows_affected();
            transaction.commit().await?;
        }
        query("DELETE FROM weather_ensembles WHERE issue_date < $1")
            .bind(date.to_string())
            .execute(&self.writers)
            .await?;
        Ok(count)
    }

    /// The run in force for a date, by default the latest. Without a kind, live runs come first.
    pub async fn run(&self, kind: Option<RunKind>, issue_date: Option<Date>) -> Result<Option<StoredRun>> {
        in_force_of(&mut *self.pool.acquire().await?, kind, issue_date).await
    }

    /// The nearest issue dates of a kind before and after this one.
    pub async fn dates_around(&self, kind: RunKind, date: Date) -> Result<[Option<Date>; 2]> {
        let dates = query_as(
            "SELECT (SELECT MAX(issue_date) FROM runs WHERE kind = $1 AND issue_date < $2),
                    (SELECT MIN(issue_date) FROM runs WHERE kind = $1 AND issue_date > $2)",
        );
        let (before, after): (Option<String>, Option<String>) =
            dates.bind(kind.name()).bind(date.to_string()).fetch_one(&self.pool).await?;
        Ok([before.as_deref().map(parse_date).transpose()?, after.as_deref().map(parse_date).transpose()?])
    }

    /// What is shown of each gauge, with its trusted flows of the forecast's week.
    pub async fn with_records(
        &self,
        run: &Run,
        stale_on: Option<Date>,
        found: Vec<FoundGauge>,
    ) -> Result<Vec<(GaugeForecast, Record)>> {
        let (week, mut all) =
            (Period { from: run.issue_date, to: valid_date(run.issue_date, LEAD_DAYS) }, Vec::new());
        for FoundGauge { gauge, forecast, .. } in found {
            let mut record = self.readings(&gauge, week).await?;
            if !record.sources.is_empty() {
                record.mask(&self.suspects(&gauge).await?);
            }
            all.push((alerts::as_shown(forecast, &gauge.id, run, stale_on), record));
        }
        Ok(all)
    }

    pub async fn forecast(&self, run_id: i64, gauge_id: &str) -> Result<Option<GaugeForecast>> {
        forecast(&mut *self.pool.acquire().await?, run_id, gauge_id).await
    }
}

pub(crate) async fn in_force(
    connection: &mut AnyConnection,
    kind: RunKind,
    issue_date: Option<Date>,
) -> Result<Option<StoredRun>> {
    in_force_of(connection, Some(kind), issue_date).await
}

async fn in_force_of(
    connection: &mut AnyConnection,
    kind: Option<RunKind>,
    issue_date: Option<Date>,
) -> Result<Option<StoredRun>> {
    let latest = query_as(
        "SELECT id, body FROM runs WHERE id = COALESCE(
            (SELECT id FROM runs WHERE kind = $1 AND ($3 IS NULL OR issue_date = $3) ORDER BY issue_date DESC, id DESC LIMIT 1),
            (SELECT id FROM runs WHERE kind = $2 AND ($3 IS NULL OR issue_date = $3) ORDER BY issue_date DESC, id DESC LIMIT 1))",
    );
    let [first, second] = [RunKind::Live, RunKind::Replay].map(|each| kind.unwrap_or(each).name());
    let latest: Option<(i64, String)> = latest
        .bind(first)
        .bind(second)
        .bind(issue_date.map(|date| date.to_string()))
        .fetch_optional(connection)
        .await?;
    latest.map(|(id, body)| Ok(StoredRun { id, run: parse(&body)? })).transpose()
}

pub(crate) async fn forecast(
    connection: &mut AnyConnection,
    run_id: i64,
    gauge_id: &str,
) -> Result<Option<GaugeForecast>> {
    let row = query_as("SELECT body, days FROM forecasts WHERE run_id = $1 AND gauge_id = $2");
    let row: Option<(String, Vec<u8>)> = row.bind(run_id).bind(gauge_id).fetch_optional(connection).await?;
    row.map(|(body, days)| decode_forecast(&body, &days)).transpose()
}
