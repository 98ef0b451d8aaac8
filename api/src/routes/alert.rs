//! Alerts.

use alerts::{Alert, Status};
use axum::{Json, extract::State};
use gauges::{BoundingBox, Period, RunKind, Severity, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::AlertFilter;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Link, Params},
    standing::{RunInfo, RunQuery, Shown},
};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AlertQuery {
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    pub bbox: Option<BoundingBox>,
    pub min_severity: Option<Severity>,
    /// A gauge's id.
    pub gauge: Option<String>,
    /// By default `open`.
    pub status: Option<Status>,
    /// By default `live`, or `replay` if there is no live run.
    pub kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    pub limit: Option<Limit>,
    /// Set by the `next` link.
    pub after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct AlertPage {
    pub alerts: Vec<GaugeAlert>,
    /// The latest run; null if there is none, and then an empty list says nothing of the rivers.
    pub run: Option<RunInfo>,
    /// How many of the gauges asked about are `unknown`. Those may be in flood without an alert.
    pub unknown_gauges: usize,
    /// The address of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct GaugeAlert {
    #[serde(flatten)]
    pub alert: Alert,
    pub gauge_name: String,
    pub lon: f64,
    pub lat: f64,
    pub confidence: Confidence,
    /// The gauge's latest forecast had to fall back on worse inputs.
    pub degraded: bool,
    /// It is open, but the gauge is `unknown`: the latest forecast is out of date, or could not judge it.
    pub stale: bool,
    /// Why it is stale.
    pub reason: Option<String>,
}

impl GaugeAlert {
    fn new(alert: Alert, Shown { gauge, forecast, confidence, .. }: Shown) -> Self {
        let is_open = alert.ended_on.is_none();
        let (degraded, stale) =
            (is_open && !forecast.degraded.is_empty(), is_open && forecast.severity == Severity::Unknown);
        let reason = forecast.reason_text().filter(|_| stale);
        Self {
            alert,
            reason,
            gauge_name: gauge.name,
            lon: gauge.lon,
            lat: gauge.lat,
            confidence,
            degraded,
            stale,
        }
    }
}

impl Service {
    /// With a period, only alerts that were open on some day of it.
    pub(super) async fn alert_page(
        &self,
        query: AlertQuery,
        during: Option<Period>,
        link: &Link,
    ) -> Result<AlertPage, Problem> {
        // A mistyped id must not read as a river without alerts.
        if let Some(id) = &query.gauge {
            self.gauge(id).await?;
        }
        let standing = self.standing(RunQuery { issued: None, kind: query.kind }).await?;
        let (view, limit) = (standing.view(query.bbox), query.limit.unwrap_or_default());
        let after = query.after.as_deref().map(|after| {
            let cursor = after.split_once(':').and_then(|(severity, id)| Some((severity.parse().ok()?, id)));
            cursor.ok_or_else(|| Problem::bad_request("after: take it from a next link"))
        });
        let filter = AlertFilter {
            kind: standing.alert_kind.or(query.kind).unwrap_or(RunKind::Live),
            status: query.status.unwrap_or(Status::Open),
            min_severity: query.min_severity.unwrap_or_default(),
            gauge_id: query.gauge.as_deref(),
            after: after.transpose()?,
            ended_since: during.map(|period| period.from),
            opened_by: during.map(|period| period.to),
            limit: limit.0 + 1,
        };
        let mut found = self.store.find_alerts(view, &filter).await?;
        let next = limit
            .cut(&mut found)
            .map(|(last, _)| link.with("after", &format!("{}:{}", last.severity.name(), last.id)));
        let alerts =
            found.into_iter().map(|(alert, gauge)| GaugeAlert::new(alert, standing.shown(gauge))).collect();
        let unknown_gauges = self.store.count_unknown(view, filter.gauge_id).await?;
        Ok(AlertPage { alerts, run: standing.run, unknown_gauges, next })
    }

    pub(super) async fn gauge_alert(&self, id: &str) -> Result<GaugeAlert, Problem> {
        let alert = self.alert(id).await?;
        let standing = self.standing(RunQuery { issued: None, kind: Some(alert.kind) }).await?;
        let shown = self.shown(&standing, &alert.gauge_id).await?;
        Ok(GaugeAlert::new(alert, shown))
    }
}

/// Alerts, worst first.
#[utoipa::path(get, path = "/v1/alerts", tag = "Alerts", params(AlertQuery), responses((status = 200, description = "A page of alerts.", body = AlertPage), Problems))]
pub async fn list_alerts(
    State(service): State<Service>,
    Params(query, link): Params<AlertQuery>,
) -> Reply<AlertPage> {
    service.alert_page(query, None, &link).await.map(Json)
}

/// One alert, open or ended.
#[utoipa::path(get, path = "/v1/alerts/{id}", tag = "Alerts", params(("id" = String, Path)), responses((status = 200, description = "The alert.", body = GaugeAlert), Problems))]
pub async fn get_alert(State(service): State<Service>, Id(id): Id) -> Reply<GaugeAlert> {
    service.gauge_alert(&id).await.map(Json)
}
