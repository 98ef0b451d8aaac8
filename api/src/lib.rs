//! The HTTP API. It reads the store, and never runs a model.

mod problem;
mod request;
mod routes;
mod standing;

use axum::{Json, http::StatusCode, routing::get};
use gauges::Clock;
use store::Store;
use tokio::net::TcpListener;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "floodcast",
        description = "Seven-day river forecasts and return-period flood alerts. Flows are daily means in m³/s, \
            and probabilities are per day. A severity of `unknown` does not mean \"no flood\".",
        license(name = "Apache-2.0", identifier = "Apache-2.0")
    ),
    components(schemas(alerts::Status, Problem))
)]
struct Description;

#[derive(Clone)]
struct Service {
    store: Store,
    clock: Clock,
}

/// Serves until `stop` resolves and the requests in flight have been answered.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    clock: Clock,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let (router, description) =
        OpenApiRouter::with_openapi(Description::openapi()).merge(routes::all()).split_for_parts();
    let router = router
        .route("/openapi.json", get(async || Json(description)))
        .fallback(async || {
            Problem::not_found("there is nothing at this path; /openapi.json lists what there is")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes GET only")
        })
        .with_state(Service { store, clock });
    axum::serve(listener, router).with_graceful_shutdown(stop).await
}
