//! Keeping alerts in step with runs, and finding them.

use std::collections::BTreeMap;

use alerts::{Alert, Judgement, REOPEN_DAYS, Status, episodes, peak};
use gauges::{Date, GaugeForecast, Run, RunKind, Severity, add_days};
use sqlx::{AnyConnection, Row, query, query_as, query_scalar};

use crate::{
    Result, Store,
    encoding::{parse, parse_date},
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

/// Works out anew each alert that the run can bear on: those that are open or could reopen on its
/// date, and, for a replay that lands among older runs, all later ones.
pub(crate) async fn follow_run(
    connection: &mut AnyConnection,
    run_id: i64,
    run: &Run,
    forecasts: &[GaugeForecast],
) -> Result<()> {
    let alerting = forecasts.iter().filter(|forecast| forecast.severity.is_alert());
    let this_run = (run.issue_date, run_id);
    let mut since: BTreeMap<String, (Date, i64)> =
        alerting.map(|forecast| (forecast.gauge_id.clone(), this_run)).collect();

    let taken = query_scalar(
        "DELETE FROM alerts WHERE kind = $1 AND (ended_on IS NULL OR ended_on >= $2) RETURNING body",
    );
    let taken: Vec<String> = taken
        .bind(run.kind.name())
        .bind(add_days(run.issue_date, -REOPEN_DAYS).to_string())
        .fetch_all(&mut *connection)
        .await?;
    for body in taken {
        let alert: Alert = parse(&body)?;
        let start = since.entry(alert.gauge_id).or_insert(this_run);
        *start = alert.changes.iter().map(|change| (change.issue_date, change.run_id)).fold(*start, Ord::min);
    }

    for (gauge_id, start) in since {
        let history = history(connection, &gauge_id, run.kind, start, None).await?;
        for alert in
            episodes(&gauge_id, run.kind, &history.into_iter().map(|(_, said)| said).collect::<Vec<_>>())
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

async fn history(
    connection: &mut AnyConnection,
    gauge_id: &str,
    kind: RunKind,
    start: (Date, i64),
    end: Option<Date>,
) -> Result<Vec<(Run, Judgement)>> {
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
    let judgement = |(run_id, run, body, days): (i64, String, String, Vec<u8>)| {
        let run: Run = parse(&run)?;
        let issue_date = run.issue_date;
        let forecast = decode_forecast(&body, &days)?;
        Ok((
            run,
            Judgement {
                run_id,
                issue_date,
                severity: forecast.severity,
                peak: peak(&forecast, issue_date),
                high_reading: forecast.high_reading,
            },
        ))
    };
    rows.fetch_all(connection).await?.into_iter().map(judgement).collect()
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

    /// By gauge id, for each open live alert: the forecasts that alerted since this date, with their issue dates.
    pub async fn alerting_since(&self, date: Date) -> Result<BTreeMap<String, Vec<(GaugeForecast, Date)>>> {
        let rows = query_as(
            "SELECT a.gauge_id, r.issue_date, f.body FROM alerts a JOIN runs r ON r.kind = a.kind AND r.issue_date >= a.opened_on
             JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = a.gauge_id
             WHERE a.kind = $1 AND a.ended_on IS NULL AND f.severity >= $2 AND r.issue_date >= $3 ORDER BY r.issue_date, r.id",
        );
        let rows: Vec<(String, String, String)> = rows
            .bind(RunKind::Live.name())
            .bind(Severity::Warning as i64)
            .bind(date.to_string())
            .fetch_all(&self.pool)
            .await?;
        let mut alerting: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (id, date, body) in rows {
            alerting.entry(id).or_default().push((parse(&body)?, parse_date(&date)?));
        }
        Ok(alerting)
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
