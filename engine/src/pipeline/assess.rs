//! Step "assess": gathers the evidence from which `alerts::assess` decides each gauge's severity.

use std::collections::BTreeMap;

use alerts::{Earlier, Evidence, Probabilities};
use gauges::{ALERT_WINDOW_DAYS, Cause, Date, Gauge, GaugeForecast, InputSummary, RunKind, add_days};
use store::StoredRun;

use super::{Pipeline, assemble::Unassessed};
use crate::{Result, inbox_folder::RefusedFile};

impl Pipeline<'_> {
    /// A replay is assessed from its own inputs alone, so that it can be repeated. A live run also looks at the
    /// gauge's earlier forecasts, so that a lost input cannot end an alert.
    pub(super) async fn assess(
        &self,
        gauges: &[Gauge],
        unassessed: Vec<Unassessed>,
        issue_date: Date,
        kind: RunKind,
    ) -> Result<Vec<GaugeForecast>> {
        let is_live = kind == RunKind::Live;
        let probabilities =
            Probabilities { alert: self.settings.alert_probability, watch: self.settings.watch_probability };
        let alerts = if is_live { self.store.live_alerts(issue_date).await? } else { Vec::new() };
        let alert_starts: BTreeMap<&String, _> =
            alerts.iter().map(|alert| (&alert.gauge_id, alert.first_run())).collect();
        let mut forecasts = Vec::new();
        for (gauge, Unassessed { mut forecast, readings, .. }) in gauges.iter().zip(unassessed) {
            let (alert_start, mut earlier) = (alert_starts.get(&gauge.id).copied(), Vec::new());
            if is_live {
                forecast.degraded.extend(refused_file(&self.refused_files, &forecast, issue_date));
                if alert_start.is_some() || alerts::is_near_alert(&forecast, probabilities.alert) {
                    earlier = self.earlier_forecasts(&gauge.id, issue_date, alert_start).await?;
                }
            }
            let evidence = Evidence {
                forecast: &forecast,
                inputs: &InputSummary::of(&forecast, issue_date, &self.model.hash),
                readings: &readings,
                earlier: &earlier,
                station: &gauge.station,
                probabilities,
            };
            forecasts.push(alerts::assess(&evidence).applied_to(forecast));
        }
        Ok(forecasts)
    }

    /// The gauge's live forecasts of the last week, and of the alert that began with the run `alert_start`.
    async fn earlier_forecasts(
        &self,
        gauge_id: &str,
        today: Date,
        alert_start: Option<(Date, i64)>,
    ) -> Result<Vec<Earlier>> {
        let week_start = (add_days(today, 1 - ALERT_WINDOW_DAYS as i64), 0);
        let start = alert_start.map_or(week_start, |start| start.min(week_start));
        let earlier = |(StoredRun { id, run }, forecast): (StoredRun, GaugeForecast)| Earlier {
            severity: forecast.severity,
            inputs: InputSummary::of(&forecast, run.issue_date, &run.model),
            is_in_alert: alert_start.is_some_and(|start| (run.issue_date, id) >= start),
        };
        Ok(self
            .store
            .forecasts_since(gauge_id, RunKind::Live, start, Some(today))
            .await?
            .into_iter()
            .map(earlier)
            .collect())
    }
}

/// If the forecast lacks yesterday's reading: the newest refused file that may hold it.
fn refused_file(files: &[RefusedFile], forecast: &GaugeForecast, issue_date: Date) -> Option<Cause> {
    forecast.inputs.reading_age_days(issue_date).filter(|&days| days > 1)?;
    let may_have_it = |file: &&RefusedFile| file.gauge_id.as_ref().is_none_or(|id| *id == forecast.gauge_id);
    files.iter().rfind(may_have_it).map(|file| Cause::RefusedFile(file.name.clone()))
}
