//! Step "update alerts". Alerts are derived from the stored runs, so a run that arrives among older runs is handled
//! like any other.

use std::collections::BTreeMap;

use alerts::{GaugeResult, REOPEN_DAYS, episodes};
use gauges::{Date, GaugeForecast, RunKind, add_days};
use store::Transaction;

use crate::Result;

/// Derives again each alert that a run can affect: the alerts of the gauges at which it alerts, the alerts that are
/// open or could reopen on its date, and all later alerts. `this_run` is the run's issue date and id.
pub async fn update(
    transaction: &mut Transaction,
    kind: RunKind,
    this_run: (Date, i64),
    forecasts: &[GaugeForecast],
) -> Result<()> {
    let alerting = forecasts.iter().filter(|forecast| forecast.severity.is_alert());
    let mut first_runs: BTreeMap<String, (Date, i64)> =
        alerting.map(|forecast| (forecast.gauge_id.clone(), this_run)).collect();
    for alert in transaction.take_alerts_since(kind, add_days(this_run.0, -REOPEN_DAYS)).await? {
        let first = first_runs.entry(alert.gauge_id).or_insert(this_run);
        *first = alert.changes.iter().map(|change| (change.issue_date, change.run_id)).fold(*first, Ord::min);
    }
    for (gauge_id, first_run) in first_runs {
        let forecasts = transaction.forecasts_since(&gauge_id, kind, first_run).await?;
        let history: Vec<GaugeResult> = forecasts
            .iter()
            .map(|(stored, forecast)| GaugeResult::of(stored.id, stored.run.issue_date, forecast))
            .collect();
        for alert in episodes(&gauge_id, kind, &history) {
            transaction.put_alert(&alert).await?;
        }
    }
    Ok(())
}
