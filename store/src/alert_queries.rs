//! Storing and finding alerts, and the forecasts that they are derived from.

use alerts::{Alert, Status, cap::MessageId};
use futures_util::{StreamExt, TryStreamExt};
use gauges::{Date, GaugeForecast, RunKind, Severity};
use sqlx::{AnyConnection, Row, any::AnyRow, query, query_as, query_scalar};

use crate::{
    Result, Store, StoredRun, Transaction,
    encoding::{parse, parse_date},
    forecast_rows,
    overview::{FoundGauge, View, found_gauge, sql},
};

const AFTER_ALL_DATES: &str = "9999-12-31";

pub struct AlertFilter<'a> {
    pub kind: RunKind,
    pub status: Status,
    pub min_severity: Severity,
    pub gauge_id: Option<&'a str>,
    /// Only alerts that sort after this severity, rarity and id.
    pub after: Option<(Severity, i64, &'a str)>,
    /// Leaves out alerts that ended before this day.
    pub ended_since: Option<Date>,
    /// Leaves out alerts that opened after this day.
    pub opened_by: Option<Date>,
    pub limit: usize,
}

impl AlertFilter<'_> {
    pub fn all(kind: RunKind, status: Status) -> Self {
        Self {
            kind,
            status,
            min_severity: Severity::Unknown,
            gauge_id: None,
            after: None,
            ended_since: None,
            opened_by: None,
            limit: i64::MAX as usize,
        }
    }
}

/// An alert with the forecast behind its latest CAP message.
pub struct SentAlert {
    pub alert: Alert,
    pub run_id: i64,
    pub action: Option<i64>,
    pub gauge: FoundGauge,
}

impl Transaction {
    /// Deletes and returns the alerts that are open, or that ended on `date` or later.
    pub async fn take_alerts_since(
        &mut self,
        kind: RunKind,
        date: Date,
        gauge_id: Option<&str>,
    ) -> Result<Vec<Alert>> {
        let taken = query_scalar::<_, String>(if gauge_id.is_some() {
            "DELETE FROM alerts WHERE kind = $1 AND (ended_on IS NULL OR ended_on >= $2) AND gauge_id = $3 RETURNING body"
        } else {
            "DELETE FROM alerts WHERE kind = $1 AND (ended_on IS NULL OR ended_on >= $2) AND $3 IS NULL RETURNING body"
        });
        let taken = taken.bind(kind.into_str()).bind(date.to_string()).bind(gauge_id);
        let taken = taken.fetch_all(self.connection()).await?;
        taken.iter().map(|body| parse(body)).collect()
    }

    pub async fn put_alert(&mut self, alert: &Alert, last_message: Option<MessageId>) -> Result<()> {
        query("INSERT INTO alerts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)")
            .bind(&alert.id)
            .bind(&alert.gauge_id)
            .bind(alert.kind.into_str())
            .bind(alert.severity as i64)
            .bind(alert.opened_on.to_string())
            .bind(alert.ended_on.map(|date| date.to_string()))
            .bind(serde_json::to_string(alert)?)
            .bind(last_message.map(|id| id.run_id))
            .bind(last_message.and_then(|id| id.action))
            .bind(alert.rarity)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// The gauge's alert that is open on a date, or that ends on it.
    pub async fn alert_on(&mut self, gauge_id: &str, kind: RunKind, date: Date) -> Result<Option<Alert>> {
        let alert = query_scalar::<_, String>(
            "SELECT body FROM alerts WHERE kind = $1 AND gauge_id = $2 AND opened_on <= $3 AND (ended_on IS NULL OR ended_on >= $3)
             ORDER BY COALESCE(ended_on, '9') DESC LIMIT 1",
        );
        let alert = alert.bind(kind.into_str()).bind(gauge_id).bind(date.to_string());
        alert.fetch_optional(self.connection()).await?.as_deref().map(parse).transpose()
    }

    /// Like [`Store::forecasts_since`], with no end date.
    pub async fn forecasts_since(
        &mut self,
        gauge_id: &str,
        kind: RunKind,
        start: (Date, i64),
    ) -> Result<Vec<(StoredRun, GaugeForecast)>> {
        forecasts_since(self.connection(), gauge_id, kind, start, None).await
    }
}

async fn forecasts_since(
    connection: &mut AnyConnection,
    gauge_id: &str,
    kind: RunKind,
    start: (Date, i64),
    end: Option<Date>,
) -> Result<Vec<(StoredRun, GaugeForecast)>> {
    let rows = query_as(
        "SELECT r.id, r.body, f.body, f.days FROM runs r JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = $1
         WHERE r.kind = $2 AND (r.issue_date, r.id) >= ($3, $4) AND r.issue_date <= $5 ORDER BY r.issue_date, r.id",
    );
    let rows = rows
        .bind(gauge_id)
        .bind(kind.into_str())
        .bind(start.0.to_string())
        .bind(start.1)
        .bind(end.map_or(AFTER_ALL_DATES.into(), |date| date.to_string()));
    let decode = |(id, run, body, days): (i64, String, String, Vec<u8>)| {
        Ok((StoredRun { id, run: parse(&run)? }, forecast_rows::decode(&body, &days)?))
    };
    rows.fetch_all(connection).await?.into_iter().map(decode).collect()
}

impl Store {
    pub async fn alert(&self, id: &str) -> Result<Option<Alert>> {
        let body = query_scalar::<_, String>("SELECT body FROM alerts WHERE id = $1").bind(id);
        body.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    /// A gauge's forecasts in order of issue date and then of run id, from the run `start` up to the date `end`.
    pub async fn forecasts_since(
        &self,
        gauge_id: &str,
        kind: RunKind,
        start: (Date, i64),
        end: Option<Date>,
    ) -> Result<Vec<(StoredRun, GaugeForecast)>> {
        forecasts_since(&mut *self.pool.acquire().await?, gauge_id, kind, start, end).await
    }

    /// The issue date and the id of the last run before a date in which the gauge alerted.
    pub async fn last_alerting_run(&self, alert: &Alert, before: Date) -> Result<Option<(Date, i64)>> {
        let run = query_as(
            "SELECT r.issue_date, r.id FROM runs r JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = $1
             WHERE r.kind = $2 AND r.issue_date >= $3 AND r.issue_date < $4 AND f.severity > 1
             ORDER BY r.issue_date DESC, r.id DESC LIMIT 1",
        );
        let run = run.bind(&alert.gauge_id).bind(alert.kind.into_str()).bind(alert.opened_on.to_string());
        let run: Option<(String, i64)> = run.bind(before.to_string()).fetch_optional(&self.pool).await?;
        run.map(|(date, id)| Ok((parse_date(&date)?, id))).transpose()
    }

    /// The alerts with a CAP message that are open, or that ended on `ended_since` or later.
    pub async fn sent_alerts(&self, view: View<'_>, ended_since: Date) -> Result<Vec<SentAlert>> {
        let rows = view.query(concat!(
            "SELECT g.id, g.name, g.lat, g.lon, g.area_km2, g.station, f.body, f.days,
             (SELECT track_record FROM confidences WHERE gauge_id = g.id AND model = $6), a.id, a.severity,
             a.body, a.message_run_id, a.message_action
             FROM alerts a CROSS JOIN gauges g CROSS JOIN forecasts f
             WHERE g.id = a.gauge_id AND f.run_id = a.message_run_id AND f.gauge_id = a.gauge_id AND",
            sql!(in_box),
            "AND a.kind = $7 AND (a.ended_on IS NULL OR a.ended_on >= $9)"
        ));
        let sent = |row: &AnyRow| {
            let alert = parse(&row.try_get::<String, _>(11)?)?;
            Ok(SentAlert {
                alert,
                run_id: row.try_get(12)?,
                action: row.try_get(13)?,
                gauge: found_gauge(row)?,
            })
        };
        let rows = rows.bind(ended_since.to_string()).fetch(&self.pool);
        rows.map(|row| sent(&row?)).try_collect().await
    }

    /// The live alerts that ended on `today`, followed by the open ones.
    pub async fn live_alerts(&self, today: Date) -> Result<Vec<Alert>> {
        let bodies = query_scalar::<_, String>(
            "SELECT body FROM alerts WHERE kind = 'live' AND (ended_on IS NULL OR ended_on = $1) ORDER BY COALESCE(ended_on, '9')",
        );
        bodies.bind(today.to_string()).fetch_all(&self.pool).await?.iter().map(|body| parse(body)).collect()
    }

    /// The matching alerts with their gauges, the worst first.
    pub async fn find_alerts(
        &self,
        view: View<'_>,
        filter: &AlertFilter<'_>,
    ) -> Result<Vec<(Alert, FoundGauge)>> {
        let rows = view.query(concat!(
            "SELECT", sql!(found_columns), ", a.body AS alert FROM alerts a JOIN gauges g ON g.id = a.gauge_id WHERE a.id IN (
             SELECT a.id FROM alerts a JOIN gauges g ON g.id = a.gauge_id WHERE", sql!(in_box),
            "AND a.kind = $9 AND (($10 = 1 AND a.ended_on IS NULL) OR a.ended_on >= $11) AND a.opened_on <= $12
             AND a.severity >= $13 AND ($14 IS NULL OR a.gauge_id = $14)
             AND (-a.severity, -a.rarity, a.id) > ($15, $18, $16)
             ORDER BY a.severity DESC, a.rarity DESC, a.id LIMIT $17) ORDER BY a.severity DESC, a.rarity DESC, a.id"
        ));
        let (after_severity, after_rarity, after_id) =
            filter.after.unwrap_or((Severity::Extreme, i64::MAX, ""));
        let ended_since = filter.ended_since.map_or("0".into(), |date| date.to_string());
        let rows = rows
            .bind(filter.kind.into_str())
            .bind(i64::from(filter.status != Status::Ended))
            .bind((filter.status != Status::Open).then_some(ended_since))
            .bind(filter.opened_by.map_or(AFTER_ALL_DATES.into(), |date| date.to_string()))
            .bind(filter.min_severity as i64)
            .bind(filter.gauge_id)
            .bind(-(after_severity as i64))
            .bind(after_id)
            .bind(filter.limit as i64)
            .bind(after_rarity.saturating_neg());
        let rows = rows.fetch_all(&self.pool).await?;
        rows.iter().map(|row| Ok((parse(&row.try_get::<String, _>("alert")?)?, found_gauge(row)?))).collect()
    }
}
