//! Stores the state of the forecaster's desk: when a run is issued, and after each action.

use std::collections::HashMap;

use alerts::desk::{self, DeskSettings, LogEntry, Request};
use gauges::{GaugeForecast, Review};
use store::{StoredRun, Transaction};

use crate::{About, Result, desk::DeskError, selected_run::NotFound};

/// Carries the decisions of the previous live run over to a new one, and holds the alerts that need a review.
pub async fn carry_over(
    transaction: &mut Transaction,
    previous_id: Option<i64>,
    StoredRun { id, run }: &StoredRun,
    forecasts: &mut [GaugeForecast],
    settings: DeskSettings,
) -> Result<()> {
    let reviewed =
        if let Some(id) = previous_id { transaction.reviewed_forecasts(id).await? } else { Vec::new() };
    let before: HashMap<&String, &Review> =
        reviewed.iter().filter_map(|forecast| Some((&forecast.gauge_id, forecast.review()?))).collect();
    let open = transaction.open_live_severities().await?;
    for forecast in forecasts {
        let (before, open_alert) =
            (before.get(&forecast.gauge_id).copied(), open.get(&forecast.gauge_id).copied());
        if let Some(review) = desk::at_issue(forecast, before, open_alert, run.issued_at, settings) {
            forecast.reviews.push(review);
            transaction.put_reviews(*id, forecast).await?;
        }
    }
    Ok(())
}

/// Applies an action to one gauge of a run, and updates its alert. Returns the entry for the log, without its author.
pub async fn apply(
    transaction: &mut Transaction,
    StoredRun { id, run }: &StoredRun,
    gauge_id: &str,
    request: &Request<'_>,
    settings: DeskSettings,
) -> Result<LogEntry> {
    let gauge = transaction.gauge(gauge_id).await?.ok_or_else(|| NotFound::NoGauge(gauge_id.to_owned()))?;
    let mut forecast =
        transaction.forecast(*id, gauge_id).await?.ok_or(DeskError::NotInRun).about(gauge_id)?;
    let alert = transaction.alert_on(gauge_id, run.kind, run.issue_date).await?;
    let open_alert = alert.filter(|alert| alert.ended_on.is_none()).map(|alert| alert.severity);
    forecast.reviews.push(desk::act(&forecast, open_alert, request, settings).about(gauge_id)?);
    transaction.put_reviews(*id, &forecast).await?;
    let forecasts = std::slice::from_ref(&forecast);
    super::alerts::update(transaction, run.kind, (run.issue_date, *id), forecasts, Some(gauge_id)).await?;
    Ok(LogEntry {
        alert_id: transaction.alert_on(gauge_id, run.kind, run.issue_date).await?.map(|alert| alert.id),
        run_id: Some(*id),
        model_severity: Some(forecast.severity),
        severity: Some(forecast.issued_severity()),
        ..LogEntry::new(request.action, &gauge, request.reason)
    })
}
