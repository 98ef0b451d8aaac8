//! Alerts.

use alerts::{Alert, Status};
use axum::{Json, extract::State};
use engine::selected_run::{GaugeStatus, RunInfo};
use gauges::{BoundingBox, Cause, Period, ReviewFields, RunKind, Severity, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::AlertFilter;
use utoipa::{IntoParams, ToSchema};
use wording::Describe;

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Link, Params},
    run_query::RunQuery,
};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AlertQuery {
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    pub bbox: Option<BoundingBox>,
    pub min_severity: Option<Severity>,
    /// A gauge's id.
    pub gauge: Option<String>,
    /// Defaults to `open`.
    pub status: Option<Status>,
    /// The kind of run. Defaults to `live`, or to `replay` if there is no live run.
    pub kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    pub limit: Option<Limit>,
    /// The pagination cursor. Take it from the `next` link.
    pub after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct AlertPage {
    pub alerts: Vec<GaugeAlert>,
    /// The latest run, or null if there is none. Without a run, an empty list does not mean that there are no
    /// floods.
    pub run: Option<RunInfo>,
    /// The number of requested gauges whose severity is `unknown`. These gauges may be in flood without an alert.
    pub unknown_gauges: usize,
    /// The URL of the next page, or null on the last page.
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
    /// True if the alert is open and the gauge's latest forecast used worse inputs than normal.
    pub degraded: bool,
    /// True if the alert is open but the gauge's severity is `unknown`, because the latest forecast is out of date
    /// or could not assess the gauge.
    pub stale: bool,
    /// Why the alert is stale.
    pub reason: Option<String>,
    /// A stable identifier of `reason`. Match on this, because the wording of `reason` may change.
    pub reason_code: Option<&'static str>,
    /// These fields are null once the alert has ended.
    #[serde(flatten)]
    pub review: ReviewFields,
}

impl GaugeAlert {
    fn new(alert: Alert, GaugeStatus { gauge, forecast, confidence, .. }: GaugeStatus) -> Self {
        let is_open = alert.ended_on.is_none();
        let (degraded, stale) =
            (is_open && !forecast.degraded.is_empty(), is_open && forecast.severity == Severity::Unknown);
        let cause = forecast.reason.as_ref().filter(|_| stale);
        Self {
            alert,
            review: if is_open { forecast.review_fields() } else { ReviewFields::default() },
            reason: cause.map(Cause::describe),
            reason_code: cause.map(Cause::code),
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
    /// With `during`, returns only alerts that were open on at least one day of that period.
    pub(super) async fn alert_page(
        &self,
        query: AlertQuery,
        during: Option<Period>,
        link: &Link,
    ) -> Result<AlertPage, Problem> {
        // Answer 404 for an unknown gauge, because an empty list would suggest that there is no flood.
        if let Some(id) = &query.gauge {
            self.gauge(id).await?;
        }
        let selected = self.select_run(RunQuery { issued: None, kind: query.kind }).await?;
        let (view, limit) = (selected.view(query.bbox), query.limit.unwrap_or_default());
        let after = query.after.as_deref().map(|after| {
            let mut parts = after.splitn(3, ':');
            let cursor =
                (|| Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?)))();
            cursor.ok_or_else(|| Problem::bad_request("after: take it from a next link"))
        });
        let filter = AlertFilter {
            kind: selected.kind().or(query.kind).unwrap_or(RunKind::Live),
            status: query.status.unwrap_or(Status::Open),
            min_severity: query.min_severity.unwrap_or_default(),
            gauge_id: query.gauge.as_deref(),
            after: after.transpose()?,
            ended_since: during.map(|period| period.from),
            opened_by: during.map(|period| period.to),
            limit: limit.0 + 1,
        };
        let mut found = self.store.find_alerts(view, &filter).await?;
        let next = limit.truncate_page(&mut found).map(|(last, _)| {
            link.with("after", &format!("{}:{}:{}", last.severity.into_str(), last.rarity, last.id))
        });
        let alerts =
            found.into_iter().map(|(alert, gauge)| GaugeAlert::new(alert, selected.status(gauge))).collect();
        let unknown_gauges = self.store.count_unknown(view, filter.gauge_id).await?;
        Ok(AlertPage { alerts, run: selected.run, unknown_gauges, next })
    }

    pub(super) async fn gauge_alert(&self, id: &str) -> Result<GaugeAlert, Problem> {
        let alert = self.alert(id).await?;
        let selected = self.select_run(RunQuery { issued: None, kind: Some(alert.kind) }).await?;
        let status = self.gauge_status(&selected, &alert.gauge_id).await?;
        Ok(GaugeAlert::new(alert, status))
    }
}

/// List alerts, the worst first: by severity, and then by how rare and how likely the flood is.
#[utoipa::path(get, path = "/v1/alerts", tag = "Alerts", params(AlertQuery), responses((status = 200, description = "A page of alerts.", body = AlertPage), Problems))]
pub async fn list_alerts(
    State(service): State<Service>,
    Params(query, link): Params<AlertQuery>,
) -> Reply<AlertPage> {
    service.alert_page(query, None, &link).await.map(Json)
}

/// Get one alert, whether it is open or has ended.
#[utoipa::path(get, path = "/v1/alerts/{id}", tag = "Alerts", params(("id" = String, Path)), responses((status = 200, description = "The alert.", body = GaugeAlert), Problems))]
pub async fn get_alert(State(service): State<Service>, Id(id): Id) -> Reply<GaugeAlert> {
    service.gauge_alert(&id).await.map(Json)
}
