//! Backtests.

use alerts::{backtest::Backtest, trigger::Trigger};
use axum::{Json, extract::State};
use serde_json::{Value, json};
use store::BacktestRequest;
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

/// Replay a trigger over the stored reforecasts.
#[utoipa::path(post, path = "/v1/backtests", tag = "Triggers and subscriptions", request_body = BacktestBody, security(("key" = [])), responses((status = 200, description = "Its activations, and the floods.", body = Backtest), Problems, KeyProblems))]
pub async fn backtest(State(service): State<Service>, _: Key, Body(body): Body<Value>) -> Reply<Backtest> {
    let body = if body.get("trigger").is_some() { body } else { json!({"trigger": body}) };
    let request: BacktestRequest =
        serde_json::from_value(body).map_err(|error| Problem::bad_request(error.to_string()))?;
    work_out(service, request).await
}

/// Replay a subscription's trigger, with the flows that it was pinned to.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/backtest", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "Its activations, and the floods.", body = Backtest), Problems, KeyProblems))]
pub async fn backtest_subscription(State(service): State<Service>, key: Key, Id(id): Id) -> Reply<Backtest> {
    let request = BacktestRequest::of_subscription(service.owned(&key, &id).await?.subscription)?;
    work_out(service, request).await
}

async fn work_out(service: Service, request: BacktestRequest) -> Reply<Backtest> {
    // One at a time and off the server's own threads, so that reads go on.
    let turn = service.backtests.clone().lock_owned().await;
    let work = move || {
        let _turn = turn;
        tokio::runtime::Handle::current().block_on(service.store.backtest(&request))
    };
    Ok(Json(tokio::task::spawn_blocking(work).await.map_err(Problem::internal)??))
}
