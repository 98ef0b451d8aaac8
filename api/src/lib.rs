//! The HTTP API. It reads the store, and never runs a model.

mod access;
mod email_links;
mod problem;
mod request;
mod routes;
mod standing;

use std::sync::Arc;

use axum::{Json, extract::DefaultBodyLimit, http::StatusCode, middleware, routing::get};
use gauges::Clock;
use store::Store;
use tokio::net::TcpListener;
use utoipa::{
    OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::router::OpenApiRouter;

pub use crate::access::Access;
use crate::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "floodcast",
        description = "Seven-day river forecasts and return-period flood alerts. Flows are daily means in m³/s, \
            and probabilities are per day. A severity of `unknown` does not mean \"no flood\".",
        license(name = "Apache-2.0", identifier = "Apache-2.0")
    ),
    components(schemas(alerts::Status, store::DeliveryState, Problem))
)]
struct Description;

/// What the settings say of the server.
pub struct Setup {
    pub access: Access,
    pub cap: alerts::cap::Sender,
    pub post: Arc<notify::Post>,
}

#[derive(Clone)]
struct Service {
    setup: Arc<Setup>,
    allowances: Arc<access::Allowances>,
    /// Held while one is worked out.
    backtests: Arc<tokio::sync::Mutex<()>>,
    store: Store,
    clock: Clock,
}

/// Serves until `stop` resolves and the requests in flight have been answered.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    clock: Clock,
    setup: Setup,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let service =
        Service { store, clock, setup: setup.into(), allowances: Arc::default(), backtests: Arc::default() };
    let (router, mut description) =
        OpenApiRouter::with_openapi(Description::openapi()).merge(routes::all()).split_for_parts();
    description
        .components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let router = router
        .route("/email/{token}/{action}", get(email_links::follow).post(email_links::follow))
        .route("/openapi.json", get(async || Json(description)))
        .fallback(async || {
            Problem::not_found("there is nothing at this path; /openapi.json lists what there is")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method")
        })
        .layer(DefaultBodyLimit::max(request::MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(service.clone(), access::require_key))
        .with_state(service);
    axum::serve(listener, router).with_graceful_shutdown(stop).await
}
