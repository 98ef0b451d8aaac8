//! Backtests.

use alerts::{backtest::Backtest, trigger::Trigger};
use axum::{Json, extract::State};
use engine::backtest::{BacktestRequest, backtest_stored};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    Service,
    access::Key,
    problem::{KeyProblems, Problem, Problems, Reply},
    request::{Body, Id},
};

#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its description is used")]
enum BacktestBody {
    WithOptions(BacktestRequest),
    Alone(Trigger),
}

/// Backtest a trigger on the stored reforecasts.
#[utoipa::path(post, path = "/v1/backtests", tag = "Triggers and subscriptions", request_body = BacktestBody, security(("key" = [])), responses((status = 200, description = "The trigger's activations and the floods.", body = Backtest), Problems, KeyProblems))]
pub async fn backtest(State(service): State<Service>, _: Key, Body(body): Body<Value>) -> Reply<Backtest> {
    let body = if body.get("trigger").is_some() { body } else { json!({"trigger": body}) };
    let request: BacktestRequest =
        serde_json::from_value(body).map_err(|error| Problem::bad_request(error.to_string()))?;
    run_backtest(service, request).await
}

/// Backtest a subscription's trigger, with the threshold flows that were fixed when it was created.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/backtest", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "The trigger's activations and the floods.", body = Backtest), Problems, KeyProblems))]
pub async fn backtest_subscription(State(service): State<Service>, key: Key, Id(id): Id) -> Reply<Backtest> {
    let request = BacktestRequest::of_subscription(service.find_subscription(&key, &id).await?.subscription)?;
    run_backtest(service, request).await
}

async fn run_backtest(service: Service, request: BacktestRequest) -> Reply<Backtest> {
    // Backtests run one at a time on a blocking thread, so that they do not delay other requests.
    let guard = service.backtest_lock.clone().lock_owned().await;
    let work = move || {
        let _guard = guard;
        tokio::runtime::Handle::current().block_on(backtest_stored(&service.project, &request))
    };
    Ok(Json(tokio::task::spawn_blocking(work).await.map_err(Problem::internal)??))
}
