//! Liveness and readiness checks.

use std::time::Duration;

use axum::{extract::State, http::StatusCode};

use crate::{Service, problem::Problem};

/// Check that the server is running. The store is not checked, because restarting the server would not repair it.
#[utoipa::path(get, path = "/healthz", tag = "Operations", responses((status = 200, description = "The server is running.", body = str)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Check that the server can read its store. A stale forecast does not fail the check, because responses mark it as
/// stale.
#[utoipa::path(get, path = "/readyz", tag = "Operations", responses((status = 200, description = "The store can be read.", body = str), (status = 503, description = "The store cannot be read.", body = Problem, content_type = "application/problem+json")))]
pub async fn readiness(State(service): State<Service>) -> Result<&'static str, Problem> {
    let read = tokio::time::timeout(Duration::from_secs(2), service.store.revision()).await;
    read.map_err(|_| {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", "the store does not answer")
    })??;
    Ok("ready\n")
}
