//! The HTTP API and the pages. It reads the store, and never runs a model.

mod access;
mod description;
mod email_links;
mod layers;
mod pages;
mod problem;
mod request;
mod routes;
mod server;
mod standing;

use std::sync::Arc;

use axum::{Json, Router, extract::DefaultBodyLimit, http::StatusCode, middleware, routing::get};
use gauges::Clock;
use store::Store;
use tokio::net::TcpListener;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::problem::Problem;
pub use crate::{access::Access, pages::MapOptions};

/// What the settings say of the server.
pub struct Setup {
    pub access: Access,
    pub map: MapOptions,
    pub cap: alerts::cap::Sender,
    pub post: Arc<notify::Post>,
    /// If not, links that must be absolute start with the host that the client named.
    pub has_public_url: bool,
}

impl Setup {
    /// The path that a reverse proxy takes off, or nothing.
    fn prefix(&self) -> &str {
        let url = &self.post.public_url;
        url.match_indices('/').nth(2).map_or("", |(start, _)| &url[start..])
    }
}

#[derive(Clone)]
struct Service {
    setup: Arc<Setup>,
    allowances: Arc<access::Allowances>,
    /// Held while one is worked out.
    backtests: Arc<tokio::sync::Mutex<()>>,
    traffic: Arc<routes::metrics::Traffic>,
    store: Store,
    clock: Clock,
}

fn router(service: Service) -> Router {
    let (router, outline) =
        OpenApiRouter::with_openapi(description::Outline::openapi()).merge(routes::all()).split_for_parts();
    let description = description::finished(&outline, service.setup.prefix());
    router
        .merge(pages::all())
        .route("/email/{token}/{action}", get(email_links::follow).post(email_links::follow))
        .route("/openapi.json", get(async || Json(description)))
        .fallback(async || {
            Problem::not_found("there is nothing at this path; /openapi.json lists what there is")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method")
        })
        .layer(DefaultBodyLimit::max(request::MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(service.clone(), layers::around))
        .layer(layers::compression())
        .layer(layers::cors())
        .with_state(service)
}

/// Serves until `stop` resolves and the requests in flight have been answered.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    clock: Clock,
    setup: Setup,
    stop: impl Future<Output = ()>,
) {
    let service = Service {
        store,
        clock,
        setup: setup.into(),
        allowances: Arc::default(),
        backtests: Arc::default(),
        traffic: Arc::default(),
    };
    server::run(listener, router(service), stop).await;
}
