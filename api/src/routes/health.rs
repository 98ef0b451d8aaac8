//! What a supervisor asks.

use std::time::Duration;

use axum::{extract::State, http::StatusCode};

use crate::{Service, problem::Problem};

/// Whether the server is alive. Restarting it would not mend its store, so that is not asked.
#[utoipa::path(get, path = "/healthz", tag = "Operations", responses((status = 200, description = "It is.", body = str)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Whether the server can read its store. An old forecast does not count against it, since it says so itself.
#[utoipa::path(get, path = "/readyz", tag = "Operations", responses((status = 200, description = "It can.", body = str), (status = 503, description = "It cannot.", body = Problem, content_type = "application/problem+json")))]
pub async fn readiness(State(service): State<Service>) -> Result<&'static str, Problem> {
    let read = tokio::time::timeout(Duration::from_secs(2), service.store.revision()).await;
    read.map_err(|_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the store does not answer"))??;
    Ok("ready\n")
}
