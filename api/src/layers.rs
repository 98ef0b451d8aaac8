//! Middleware for all requests: compression, CORS, access checks, timeouts, caching headers and logging.

use std::{
    hash::{DefaultHasher, Hasher},
    time::Instant,
};

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tower_http::{
    compression::{CompressionLayer, CompressionLevel},
    cors::{Any, CorsLayer},
};

use crate::{Service, pages, problem::Problem, server::RESPONSE_TIMEOUT};

pub fn compression() -> CompressionLayer {
    CompressionLayer::new().quality(CompressionLevel::Precise(3))
}

/// Allows cross-origin reads from any site, without the browser's credentials.
pub fn cors() -> CorsLayer {
    let reads = CorsLayer::new().allow_origin(Any).allow_methods([Method::GET, Method::HEAD]);
    reads.allow_headers([header::AUTHORIZATION, header::IF_NONE_MATCH]).expose_headers([header::ETAG])
}

pub async fn handle_request(State(service): State<Service>, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let (uri, headers) = (request.uri().clone(), request.headers());
    let is_read = [Method::GET, Method::HEAD].contains(request.method());
    let (if_none_match, is_browser) =
        (headers.get(header::IF_NONE_MATCH).cloned(), pages::accepts(headers, "text/html"));
    let answer = async {
        // PostgreSQL text cannot contain a null character, so no id or name has one.
        if uri.path_and_query().is_some_and(|address| address.as_str().contains("%00")) {
            return Err(Problem::bad_request("the address has a null character"));
        }
        service.check_read_access(uri.path(), request.headers()).await?;
        let reply = next.run(request).await;
        if is_read && reply.status() == StatusCode::OK {
            with_etag(reply, if_none_match).await
        } else {
            Ok(reply)
        }
    };
    let timed_out = |_| {
        Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "timed_out",
            format!("there was no answer within {RESPONSE_TIMEOUT:?}"),
        )
    };
    let mut reply = tokio::time::timeout(RESPONSE_TIMEOUT, answer).await.map_err(timed_out).into_response();
    if is_browser && !uri.path().starts_with("/v1/") {
        reply = pages::with_error_page(reply, uri.path());
    }
    // Caches must revalidate, or they could serve an outdated forecast.
    reply.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    reply.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    service.request_metrics.record(reply.status(), started.elapsed());
    // The path of an email link contains a secret token, so it is not logged.
    let path = if uri.path().starts_with("/email/") { "/email/" } else { uri.path() };
    tracing::debug!(%method, path, status = reply.status().as_u16(), seconds = started.elapsed().as_secs_f64(), "request");
    reply
}

/// Adds an `ETag` header, and answers 304 if it matches `If-None-Match`. The tag is weak, because compression
/// changes the bytes.
async fn with_etag(reply: Response, if_none_match: Option<HeaderValue>) -> Result<Response, Problem> {
    let (mut head, body) = reply.into_parts();
    let (bytes, mut hasher) =
        (axum::body::to_bytes(body, usize::MAX).await.map_err(Problem::internal)?, DefaultHasher::new());
    hasher.write(&bytes);
    let tag = format!("\"{:016x}\"", hasher.finish());
    head.headers.insert(header::ETAG, format!("W/{tag}").parse().map_err(Problem::internal)?);
    if if_none_match.is_some_and(|tags| tags.to_str().is_ok_and(|tags| tags == "*" || tags.contains(&tag))) {
        head.headers.remove(header::CONTENT_LENGTH);
        return Ok((StatusCode::NOT_MODIFIED, head.headers).into_response());
    }
    Ok(Response::from_parts(head, Body::from(bytes)))
}
