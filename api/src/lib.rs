//! The HTTP API and the pages. They present what the store holds, and call the engine for everything else.

mod access;
mod description;
mod email_links;
mod layers;
mod pages;
mod problem;
mod request;
mod routes;
mod run_query;
mod server;

use std::sync::Arc;

use axum::{Json, Router, extract::DefaultBodyLimit, http::StatusCode, middleware, routing::get};
use engine::Project;
use gauges::Clock;
use notify::DeliveryConfig;
use store::Store;
use tokio::net::TcpListener;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::problem::Problem;

impl Service {
    /// The path prefix that a reverse proxy strips, or an empty string.
    fn prefix(&self) -> &str {
        let url = &self.delivery.public_url;
        url.match_indices('/').nth(2).map_or("", |(start, _)| &url[start..])
    }

    /// Long work runs one at a time in each lane, on a thread of its own, so that it does not delay other requests.
    async fn run_apart<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl AsyncFnOnce() -> engine::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let guard = self.work_locks[lane as usize].clone().lock_owned().await;
        let blocking = move || {
            let _guard = guard;
            tokio::runtime::Handle::current().block_on(work())
        };
        Ok(tokio::task::spawn_blocking(blocking).await.map_err(Problem::internal)??)
    }
}

/// A flood map must not wait behind a backtest.
#[derive(Clone, Copy)]
enum Lane {
    Scores,
    Maps,
}

#[derive(Clone)]
struct Service {
    project: Arc<Project>,
    /// Links must use this configuration's `public_url`.
    delivery: Arc<DeliveryConfig>,
    rate_limiter: Arc<access::RateLimiter>,
    /// One for each lane, which is held during its long work.
    work_locks: [Arc<tokio::sync::Mutex<()>>; 2],
    request_metrics: Arc<routes::metrics::RequestMetrics>,
    store: Store,
    clock: Clock,
}

fn router(service: Service) -> Router {
    let (router, openapi) =
        OpenApiRouter::with_openapi(description::ApiDoc::openapi()).merge(routes::all()).split_for_parts();
    let description = description::finish(&openapi, service.prefix());
    router
        .merge(pages::all())
        .route("/email/{token}/{action}", get(email_links::follow).post(email_links::follow))
        .route("/openapi.json", get(async || Json(description)))
        .fallback(async || {
            Problem::not_found("no_path", "there is nothing at this path; /openapi.json lists what there is")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "this path does not take that method",
            )
        })
        .layer(DefaultBodyLimit::max(request::MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(service.clone(), layers::handle_request))
        .layer(layers::compression())
        .layer(layers::cors())
        .with_state(service)
}

/// Serves until `stop` resolves and the requests in flight have been answered.
pub async fn serve(
    listener: TcpListener,
    project: Arc<Project>,
    delivery: Arc<DeliveryConfig>,
    stop: impl Future<Output = ()>,
) -> engine::Result<()> {
    let service = Service {
        store: project.store().await?.clone(),
        clock: project.clock,
        project,
        delivery,
        rate_limiter: Arc::default(),
        work_locks: [Arc::default(), Arc::default()],
        request_metrics: Arc::default(),
    };
    server::run(listener, router(service), stop).await;
    Ok(())
}
