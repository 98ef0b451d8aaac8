//! The forecaster's desk.

use alerts::desk::LogEntry;
use axum::{Json, extract::State};
use engine::{
    desk::{self, DeskRequest, Queue},
    review::Effect,
    schedule::request_forecast,
    selected_run::{GaugeStatus, RunInfo},
};
use gauges::{ReviewFields, Severity, screening::Suspect};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wording::Describe;

use crate::{
    Service,
    access::Forecaster,
    pages,
    problem::{KeyProblems, Problems, Reply},
    request::{Body, Limit, Params},
};

const LISTED: usize = 200;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeskQuery {
    /// The id of a gauge to show in `chosen`, whether or not it has an alert.
    gauge: Option<String>,
    /// The number of gauges in each list.
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 200)]
    limit: Option<Limit>,
}

/// Each list has the worst first.
#[derive(Serialize, ToSchema)]
pub struct Desk {
    run: Option<RunInfo>,
    /// Whether new and higher alerts wait for a review.
    review: bool,
    hold_minutes: u16,
    decision_days: u8,
    chosen: Option<DeskGauge>,
    held: Vec<DeskGauge>,
    held_count: usize,
    /// The other open alerts.
    alerts: Vec<DeskGauge>,
    alert_count: usize,
    /// The other gauges with suspect values.
    suspects: Vec<DeskGauge>,
    unknown_gauges: usize,
}

#[derive(Serialize, ToSchema)]
struct DeskGauge {
    gauge_id: String,
    name: String,
    severity: Severity,
    /// The severity of the open alert. It differs from `severity` at an `unknown` gauge.
    alert_severity: Option<Severity>,
    #[serde(flatten)]
    review: ReviewFields,
    /// The forecast in a few sentences.
    summary: String,
    suspects: Vec<DeskSuspect>,
}

#[derive(Serialize, ToSchema)]
struct DeskSuspect {
    #[serde(flatten)]
    suspect: Suspect,
    description: String,
}

/// Get the held alerts, the other open alerts and the suspect values.
#[utoipa::path(get, path = "/v1/desk", tag = "Desk", params(DeskQuery), security(("key" = [])), responses((status = 200, description = "The desk.", body = Desk), Problems, KeyProblems))]
pub async fn get_desk(
    State(service): State<Service>,
    _: Forecaster,
    Params(query, _): Params<DeskQuery>,
) -> Reply<Desk> {
    let Queue { selected, held, held_count, alerts, alert_count, suspects } =
        desk::queue(&service.project, query.limit.map_or(LISTED, |limit| limit.0)).await?;
    let issue_date = selected.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
    let describe = |status: GaugeStatus| DeskGauge {
        summary: pages::summary(&status, issue_date, issue_date < service.clock.today()),
        suspects: desk::open_suspects(&status)
            .into_iter()
            .map(|suspect| DeskSuspect { description: suspect.describe(), suspect })
            .collect(),
        severity: status.forecast.severity,
        alert_severity: status.open_alert.map(|alert| alert.1),
        review: status.forecast.review_fields(),
        gauge_id: status.gauge.id,
        name: status.gauge.name,
    };
    let chosen = if let Some(id) = &query.gauge {
        Some(describe(service.gauge_status(&selected, id).await?))
    } else {
        None
    };
    let [held, alerts, suspects] =
        [held, alerts, suspects].map(|list| list.into_iter().map(describe).collect());
    let settings = service.project.settings.desk;
    Ok(Json(Desk {
        unknown_gauges: service.store.count_unknown(selected.view(None), None).await?,
        run: selected.run,
        review: settings.review,
        hold_minutes: settings.hold_minutes,
        decision_days: settings.decision_days,
        chosen,
        held,
        held_count,
        alerts,
        alert_count,
        suspects,
    }))
}

#[derive(Serialize, ToSchema)]
pub struct Acted {
    /// One for each gauge.
    actions: Vec<LogEntry>,
    /// True if the server now repeats today's forecast, because a value that it used has changed.
    forecast_again: bool,
}

/// Approve, hold, annotate, raise, lower or cancel alerts, or accept or reject a suspect value.
#[utoipa::path(post, path = "/v1/desk/actions", tag = "Desk", request_body = DeskRequest, security(("key" = [])), responses((status = 200, description = "The entries of the log.", body = Acted), Problems, KeyProblems))]
pub async fn act(
    State(service): State<Service>,
    Forecaster(name): Forecaster,
    Body(request): Body<DeskRequest>,
) -> Reply<Acted> {
    let report = desk::act(&service.project, &name, &request).await?;
    let forecast_again = report.effect == Effect::ForecastAgain;
    if forecast_again {
        request_forecast(&service.project).await?;
    }
    Ok(Json(Acted { actions: report.entries, forecast_again }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// A gauge's id.
    gauge: Option<String>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
    /// The pagination cursor. Take it from the `next` link.
    before: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct LogPage {
    actions: Vec<LogEntry>,
    next: Option<String>,
}

/// List the desk's actions with who took them, when and why. The newest comes first.
#[utoipa::path(get, path = "/v1/desk/actions", tag = "Desk", params(LogQuery), security(("key" = [])), responses((status = 200, description = "A page of the log.", body = LogPage), Problems, KeyProblems))]
pub async fn list_actions(
    State(service): State<Service>,
    _: Forecaster,
    Params(query, link): Params<LogQuery>,
) -> Reply<LogPage> {
    let limit = query.limit.unwrap_or_default();
    let mut actions = desk::log(&service.project, query.gauge.as_deref(), query.before, limit.0 + 1).await?;
    let next =
        limit.truncate_page(&mut actions).map(|last| link.with("before", &last.action.number.to_string()));
    Ok(Json(LogPage { actions, next }))
}
