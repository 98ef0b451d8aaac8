//! Backtests.

use alerts::{backtest::Backtest, trigger::Trigger};
use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use engine::backtest::{BacktestRequest, backtest_stored, write_years};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::export::{CSV, attachment};
use crate::{
    Service,
    access::Key,
    problem::{KeyProblems, Problem, Problems},
    request::{Body, Id, Params},
};

#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its description is used")]
enum BacktestBody {
    WithOptions(BacktestRequest),
    Alone(Trigger),
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BacktestFormat {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BacktestQuery {
    /// `csv` gives only the results of each year. Defaults to `json`.
    format: Option<BacktestFormat>,
}

/// Backtest a trigger on the stored reforecasts.
#[utoipa::path(post, path = "/v1/backtests", tag = "Triggers and subscriptions", params(BacktestQuery), request_body = BacktestBody, security(("key" = [])), responses((status = 200, description = "The trigger's activations and the floods.", content((Backtest = "application/json"), (str = "text/csv"))), Problems, KeyProblems))]
pub async fn backtest(
    State(service): State<Service>,
    _: Key,
    Params(query, _): Params<BacktestQuery>,
    Body(body): Body<Value>,
) -> Result<Response, Problem> {
    let body = if body.get("trigger").is_some() { body } else { json!({"trigger": body}) };
    let request: BacktestRequest =
        serde_json::from_value(body).map_err(|error| Problem::bad_request(error.to_string()))?;
    run_backtest(service, request, query).await
}

/// Backtest a subscription's trigger, with the threshold flows that were fixed when it was created.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/backtest", tag = "Triggers and subscriptions", params(("id" = String, Path), BacktestQuery), security(("key" = [])), responses((status = 200, description = "The trigger's activations and the floods.", content((Backtest = "application/json"), (str = "text/csv"))), Problems, KeyProblems))]
pub async fn backtest_subscription(
    State(service): State<Service>,
    key: Key,
    Id(id): Id,
    Params(query, _): Params<BacktestQuery>,
) -> Result<Response, Problem> {
    let request = BacktestRequest::of_subscription(service.find_subscription(&key, &id).await?.subscription)?;
    run_backtest(service, request, query).await
}

async fn run_backtest(
    service: Service,
    request: BacktestRequest,
    query: BacktestQuery,
) -> Result<Response, Problem> {
    let project = service.project.clone();
    let report = service
        .run_apart(crate::Lane::Scores, async move || backtest_stored(&project, &request).await)
        .await?;
    let Some(BacktestFormat::Csv) = query.format else { return Ok(Json(report).into_response()) };
    let mut bytes = Vec::new();
    write_years(&mut bytes, &report)?;
    Ok(attachment("years.csv", CSV, bytes))
}
