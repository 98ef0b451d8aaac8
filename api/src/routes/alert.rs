//! Alerts.

use alerts::{Alert, Status};
use axum::{Json, extract::State};
use gauges::{BoundingBox, RunKind, Severity, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::AlertFilter;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Params},
    standing::{RunInfo, RunQuery, Standing},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AlertQuery {
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    bbox: Option<BoundingBox>,
    min_severity: Option<Severity>,
    /// A gauge's id.
    gauge: Option<String>,
    /// By default `open`.
    status: Option<Status>,
    /// By default `live`, or `replay` if there is no live run.
    kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
    /// Set by the `next` link.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct AlertPage {
    alerts: Vec<GaugeAlert>,
    /// The latest run; null if there is none, and then an empty list says nothing of the rivers.
    run: Option<RunInfo>,
    /// How many of the gauges asked about are `unknown`. Those may be in flood without an alert.
    unknown_gauges: usize,
    /// The address of the next page, if there is one.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct GaugeAlert {
    #[serde(flatten)]
    alert: Alert,
    gauge_name: String,
    confidence: Confidence,
    /// The gauge's latest forecast had to fall back on worse inputs.
    degraded: bool,
    /// It is open, but the gauge is `unknown`: the latest forecast is out of date, or could not judge it.
    stale: bool,
}

async fn described(
    service: &Service,
    standing: &Standing,
    alert: Alert,
    gauge_name: String,
) -> Result<GaugeAlert, Problem> {
    let forecast = service.forecast(standing, &alert.gauge_id).await?;
    let (confidence, is_open) = (service.confidence(standing, &forecast).await?, alert.ended_on.is_none());
    let (degraded, stale) =
        (is_open && !forecast.degraded.is_empty(), is_open && forecast.severity == Severity::Unknown);
    Ok(GaugeAlert { alert, gauge_name, confidence, degraded, stale })
}

/// Alerts, worst first.
#[utoipa::path(get, path = "/v1/alerts", params(AlertQuery), responses((status = 200, description = "A page of alerts.", body = AlertPage), Problems))]
pub async fn list_alerts(
    State(service): State<Service>,
    Params(query, link): Params<AlertQuery>,
) -> Reply<AlertPage> {
    // A mistyped id must not read as a river without alerts.
    if let Some(id) = &query.gauge {
        service.gauge(id).await?;
    }
    let standing = service.standing(RunQuery { issued: None, kind: query.kind }).await?;
    let limit = query.limit.unwrap_or_default();
    let after = query.after.as_deref().map(|after| {
        let cursor = after.split_once(':').and_then(|(severity, id)| Some((severity.parse().ok()?, id)));
        cursor.ok_or_else(|| Problem::bad_request("after: take it from a next link"))
    });
    let filter = AlertFilter {
        kind: standing.alert_kind.or(query.kind).unwrap_or(RunKind::Live),
        status: query.status.unwrap_or(Status::Open),
        bbox: query.bbox.unwrap_or(BoundingBox::WORLD),
        min_severity: query.min_severity.unwrap_or_default(),
        gauge_id: query.gauge.as_deref(),
        after: after.transpose()?,
        ended_since: None,
        limit: limit.0 + 1,
    };
    let mut found = service.store.find_alerts(&filter).await?;
    let next = limit
        .cut(&mut found)
        .map(|(last, _)| link.with("after", &format!("{}:{}", last.severity.name(), last.id)));
    let mut alerts = Vec::new();
    for (alert, gauge_name) in found {
        alerts.push(described(&service, &standing, alert, gauge_name).await?);
    }
    let unknown_gauges = service.count_unknown(&standing, filter.bbox, filter.gauge_id).await?;
    Ok(Json(AlertPage { alerts, run: standing.run, unknown_gauges, next }))
}

/// One alert, open or ended.
#[utoipa::path(get, path = "/v1/alerts/{id}", params(("id" = String, Path)), responses((status = 200, description = "The alert.", body = GaugeAlert), Problems))]
pub async fn get_alert(State(service): State<Service>, Id(id): Id) -> Reply<GaugeAlert> {
    let alert = service.alert(&id).await?;
    let standing = service.standing(RunQuery { issued: None, kind: Some(alert.kind) }).await?;
    let gauge = service.gauge(&alert.gauge_id).await?;
    Ok(Json(described(&service, &standing, alert, gauge.name).await?))
}
