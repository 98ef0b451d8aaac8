//! Keeping alerts in step with runs, and finding them.

use std::collections::BTreeMap;

use alerts::{Alert, Earlier, Judgement, REOPEN_DAYS, Status, episodes, peak};
use gauges::{Date, GaugeForecast, InputSummary, LEAD_DAYS, Run, RunKind, Severity, add_days};
use sqlx::{AnyConnection, Row, query, query_as, query_scalar};

use crate::{
    Result, Store,
    encoding::parse,
    overview::{FoundGauge, View, found, sql},
    runs::decode_forecast,
};

const AFTER_ALL_DATES: &str = "9999-12-31";

pub struct AlertFilter<'a> {
    pub kind: RunKind,
    pub status: Status,
    pub min_severity: Severity,
    pub gauge_id: Option<&'a str>,
    /// Only alerts that sort after this severity and id.
    pub after: Option<(Severity, &'a str)>,
    /// Of those that have ended, only the ones that did so on this day or later.
    pub ended_since: Option<Date>,
    /// Only those that had opened by this day.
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

/// Works out anew each alert that a run can bear on: those of the gauges at which it alerts, those that are open or
/// could reopen on its date, and, for a replay that lands among older runs, all later ones.
pub(crate) async fn derive_again(
    connection: &mut AnyConnection,
    kind: RunKind,
    this_run @ (issue_date, _): (Date, i64),
    alerting: impl IntoIterator<Item = String>,
) -> Result<()> {
    let mut since: BTreeMap<String, (Date, i64)> = alerting.into_iter().map(|id| (id, this_run)).collect();

    let taken = query_scalar(
        "DELETE FROM alerts WHERE kind = $1 AND (ended_on IS NULL OR ended_on >= $2) RETURNING body",
    );
    let taken: Vec<String> = taken
        .bind(kind.name())
        .bind(add_days(issue_date, -REOPEN_DAYS).to_string())
        .fetch_all(&mut *connection)
        .await?;
    for body in taken {
        let alert: Alert = parse(&body)?;
        let start = since.entry(alert.gauge_id).or_insert(this_run);
        *start = alert.changes.iter().map(|change| (change.issue_date, change.run_id)).fold(*start, Ord::min);
    }

    for (gauge_id, start) in since {
        let history = history(connection, &gauge_id, kind, start, None).await?;
        for alert in episodes(&gauge_id, kind, &history.into_iter().map(|(_, said)| said).collect::<Vec<_>>())
        {
            query("INSERT INTO alerts VALUES ($1, $2, $3, $4, $5, $6, $7)")
                .bind(&alert.id)
                .bind(&alert.gauge_id)
                .bind(alert.kind.name())
                .bind(alert.severity as i64)
                .bind(alert.opened_on.to_string())
                .bind(alert.ended_on.map(|date| date.to_string()))
                .bind(serde_json::to_string(&alert)?)
                .execute(&mut *connection)
                .await?;
        }
    }
    Ok(())
}

/// With their runs' ids, in order of issue date and then of run.
async fn forecasts_since(
    connection: &mut AnyConnection,
    gauge_id: &str,
    kind: RunKind,
    start: (Date, i64),
    end: Option<Date>,
) -> Result<Vec<(i64, Run, GaugeForecast)>> {
    let rows = query_as(
        "SELECT r.id, r.body, f.body, f.days FROM runs r JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = $1
         WHERE r.kind = $2 AND (r.issue_date, r.id) >= ($3, $4) AND r.issue_date <= $5 ORDER BY r.issue_date, r.id",
    );
    let rows = rows
        .bind(gauge_id)
        .bind(kind.name())
        .bind(start.0.to_string())
        .bind(start.1)
        .bind(end.map_or(AFTER_ALL_DATES.into(), |date| date.to_string()));
    let decode = |(id, run, body, days): (i64, String, String, Vec<u8>)| {
        Ok((id, parse(&run)?, decode_forecast(&body, &days)?))
    };
    rows.fetch_all(connection).await?.into_iter().map(decode).collect()
}

async fn history(
    connection: &mut AnyConnection,
    gauge_id: &str,
    kind: RunKind,
    start: (Date, i64),
    end: Option<Date>,
) -> Result<Vec<(Run, Judgement)>> {
    let judged = |(run_id, run, forecast): (i64, Run, GaugeForecast)| {
        let GaugeForecast { severity, high_reading, withdraws_alert, .. } = forecast;
        let (issue_date, peak) = (run.issue_date, peak(&forecast, run.issue_date));
        (run, Judgement { run_id, issue_date, severity, peak, high_reading, withdraws_alert })
    };
    Ok(forecasts_since(connection, gauge_id, kind, start, end).await?.into_iter().map(judged).collect())
}

impl Store {
    pub async fn alert(&self, id: &str) -> Result<Option<Alert>> {
        let body = query_scalar::<_, String>("SELECT body FROM alerts WHERE id = $1").bind(id);
        body.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    /// What each run said of its gauge while it lasted.
    pub async fn alert_history(&self, alert: &Alert) -> Result<Vec<(Run, Judgement)>> {
        let start =
            alert.changes.first().map_or((alert.opened_on, 0), |change| (change.issue_date, change.run_id));
        history(&mut *self.pool.acquire().await?, &alert.gauge_id, alert.kind, start, alert.ended_on).await
    }

    /// By gauge id, the first run of each live alert that is open, or that a run of this day has ended.
    pub async fn alert_starts(&self, today: Date) -> Result<BTreeMap<String, (Date, i64)>> {
        let bodies = query_scalar::<_, String>(
            "SELECT body FROM alerts WHERE kind = 'live' AND (ended_on IS NULL OR ended_on = $1) ORDER BY COALESCE(ended_on, '9')",
        );
        let start = |body: &String| {
            let Alert { gauge_id, opened_on, changes, .. } = parse(body)?;
            Ok((gauge_id, (opened_on, changes.first().map_or(0, |change| change.run_id))))
        };
        bodies.bind(today.to_string()).fetch_all(&self.pool).await?.iter().map(start).collect()
    }

    /// The gauge's live forecasts of the week up to `today`, and of the alert that began with that run.
    pub async fn earlier_forecasts(
        &self,
        gauge_id: &str,
        today: Date,
        alert_start: Option<(Date, i64)>,
    ) -> Result<Vec<Earlier>> {
        let week = (add_days(today, 1 - LEAD_DAYS as i64), 0);
        let (mut connection, start) =
            (self.pool.acquire().await?, alert_start.map_or(week, |start| start.min(week)));
        let earlier = |(id, run, forecast): (i64, Run, GaugeForecast)| Earlier {
            severity: forecast.severity,
            inputs: InputSummary::of(&forecast, run.issue_date, &run.model),
            is_in_alert: alert_start.is_some_and(|start| (run.issue_date, id) >= start),
        };
        Ok(forecasts_since(&mut connection, gauge_id, RunKind::Live, start, Some(today))
            .await?
            .into_iter()
            .map(earlier)
            .collect())
    }

    /// Worst first.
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
             AND (a.severity < $15 OR (a.severity = $15 AND a.id > $16))
             ORDER BY a.severity DESC, a.id LIMIT $17) ORDER BY a.severity DESC, a.id"
        ));
        let (after_severity, after_id) = filter.after.unwrap_or((Severity::Extreme, ""));
        let ended_since = filter.ended_since.map_or("0".into(), |date| date.to_string());
        let rows = rows
            .bind(filter.kind.name())
            .bind(i64::from(filter.status != Status::Ended))
            .bind((filter.status != Status::Open).then_some(ended_since))
            .bind(filter.opened_by.map_or(AFTER_ALL_DATES.into(), |date| date.to_string()))
            .bind(filter.min_severity as i64)
            .bind(filter.gauge_id)
            .bind(after_severity as i64)
            .bind(after_id)
            .bind(filter.limit as i64);
        let rows = rows.fetch_all(&self.pool).await?;
        rows.iter().map(|row| Ok((parse(&row.try_get::<String, _>("alert")?)?, found(row)?))).collect()
    }
}
