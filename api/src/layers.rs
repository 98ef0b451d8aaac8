//! What every request and reply goes through.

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

use crate::{Service, pages, problem::Problem, server::ANSWER_TIMEOUT};

pub fn compression() -> CompressionLayer {
    CompressionLayer::new().quality(CompressionLevel::Precise(3))
}

/// Any site's scripts may read. They get none of the browser's credentials.
pub fn cors() -> CorsLayer {
    let reads = CorsLayer::new().allow_origin(Any).allow_methods([Method::GET, Method::HEAD]);
    reads.allow_headers([header::AUTHORIZATION, header::IF_NONE_MATCH]).expose_headers([header::ETAG])
}

pub async fn around(State(service): State<Service>, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let (uri, headers) = (request.uri().clone(), request.headers());
    let is_read = [Method::GET, Method::HEAD].contains(request.method());
    let (held_tags, is_browser) =
        (headers.get(header::IF_NONE_MATCH).cloned(), pages::accepts(headers, "text/html"));
    let answer = async {
        // PostgreSQL cannot hold it, so no id or name has it.
        if uri.path_and_query().is_some_and(|address| address.as_str().contains("%00")) {
            return Err(Problem::bad_request("the address has a null character"));
        }
        service.admit(uri.path(), request.headers()).await?;
        let reply = next.run(request).await;
        if is_read && reply.status() == StatusCode::OK { tagged(reply, held_tags).await } else { Ok(reply) }
    };
    let too_slow = |_| {
        Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("there was no answer within {ANSWER_TIMEOUT:?}"),
        )
    };
    let mut reply = tokio::time::timeout(ANSWER_TIMEOUT, answer).await.map_err(too_slow).into_response();
    if is_browser && !uri.path().starts_with("/v1/") {
        reply = pages::explained(reply, uri.path());
    }
    // A cache that did not ask first would show yesterday's river.
    reply.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    reply.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    service.traffic.note(reply.status(), started.elapsed());
    // The path of an email's link is a secret.
    let path = if uri.path().starts_with("/email/") { "/email/" } else { uri.path() };
    tracing::debug!(%method, path, status = reply.status().as_u16(), seconds = started.elapsed().as_secs_f64(), "request");
    reply
}

/// The tag is weak, since compression changes the bytes.
async fn tagged(reply: Response, held_tags: Option<HeaderValue>) -> Result<Response, Problem> {
    let (mut head, body) = reply.into_parts();
    let (bytes, mut hasher) =
        (axum::body::to_bytes(body, usize::MAX).await.map_err(Problem::internal)?, DefaultHasher::new());
    hasher.write(&bytes);
    let tag = format!("\"{:016x}\"", hasher.finish());
    head.headers.insert(header::ETAG, format!("W/{tag}").parse().map_err(Problem::internal)?);
    if held_tags.is_some_and(|held| held.to_str().is_ok_and(|held| held == "*" || held.contains(&tag))) {
        head.headers.remove(header::CONTENT_LENGTH);
        return Ok((StatusCode::NOT_MODIFIED, head.headers).into_response());
    }
    Ok(Response::from_parts(head, Body::from(bytes)))
}
