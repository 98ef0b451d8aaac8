//! What every request and reply goes through.

use std::hash::{DefaultHasher, Hasher};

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

use crate::{Service, pages, problem::Problem};

pub fn compression() -> CompressionLayer {
    CompressionLayer::new().quality(CompressionLevel::Precise(3))
}

/// Any site's scripts may read. They get none of the browser's credentials.
pub fn cors() -> CorsLayer {
    let reads = CorsLayer::new().allow_origin(Any).allow_methods([Method::GET, Method::HEAD]);
    reads.allow_headers([header::AUTHORIZATION, header::IF_NONE_MATCH]).expose_headers([header::ETAG])
}

pub async fn around(State(service): State<Service>, request: Request, next: Next) -> Response {
    let (uri, headers) = (request.uri().clone(), request.headers());
    let is_read = [Method::GET, Method::HEAD].contains(request.method());
    let (held_tags, is_browser) =
        (headers.get(header::IF_NONE_MATCH).cloned(), pages::accepts(headers, "text/html"));
    let answer = async {
        service.admit(uri.path(), request.headers()).await?;
        let reply = next.run(request).await;
        if is_read && reply.status() == StatusCode::OK { tagged(reply, held_tags).await } else { Ok(reply) }
    };
    let mut reply = answer.await.into_response();
    if is_browser && !uri.path().starts_with("/v1/") {
        reply = pages::explained(reply, uri.path());
    }
    // A cache that did not ask first would show yesterday's river.
    reply.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    reply.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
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
