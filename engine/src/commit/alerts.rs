//! Step "update alerts". Alerts are derived from the stored runs, so a run that arrives among older runs is handled
//! like any other.

use std::collections::BTreeMap;

use alerts::{GaugeResult, REOPEN_DAYS, cap, episodes};
use gauges::{Date, GaugeForecast, RunKind, add_days};
use store::{StoredRun, Transaction};

use crate::Result;

/// Derives again each alert that a run can affect: the alerts of the gauges at which it alerts, the alerts that are
/// open or could reopen on its date, and all later alerts. `this_run` is the run's issue date and id. With `only`,
/// the other gauges are left as they are.
pub async fn update(
    transaction: &mut Transaction,
    kind: RunKind,
    this_run: (Date, i64),
    forecasts: &[GaugeForecast],
    only: Option<&str>,
) -> Result<()> {
    let alerting = forecasts.iter().filter(|forecast| forecast.issued_severity().is_alert());
    let mut first_runs: BTreeMap<String, (Date, i64)> =
        alerting.map(|forecast| (forecast.gauge_id.clone(), this_run)).collect();
    for alert in transaction.take_alerts_since(kind, add_days(this_run.0, -REOPEN_DAYS), only).await? {
        let first = first_runs.entry(alert.gauge_id).or_insert(this_run);
        *first = alert.changes.iter().map(|change| (change.issue_date, change.run_id)).fold(*first, Ord::min);
    }
    for (gauge_id, first_run) in first_runs {
        let forecasts = transaction.forecasts_since(&gauge_id, kind, first_run).await?;
        let (mut runs, mut history) = (Vec::new(), Vec::new());
        for (StoredRun { id, run }, forecast) in &forecasts {
            history.extend(GaugeResult::all_of(*id, run.issue_date, forecast));
            runs.resize(history.len(), run);
        }
        for alert in episodes(&gauge_id, kind, &history) {
            let during = runs.iter().copied().zip(history.iter().copied()).filter(|(_, result)| {
                (result.issue_date, result.run_id) >= alert.first_run()
                    && alert.ended_on.is_none_or(|end| result.issue_date <= end)
            });
            let last_message = cap::messages(during).pop().map(|message| message.id);
            transaction.put_alert(&alert, last_message).await?;
        }
    }
    Ok(())
}
