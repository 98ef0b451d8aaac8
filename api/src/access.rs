//! Who may do what, and how often.

use std::{collections::HashMap, sync::Mutex, time::Instant};

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION, request::Parts},
    middleware::Next,
    response::Response,
};
use base64::Engine;
use serde::Deserialize;

use crate::{Service, problem::Problem};

/// The `[api]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    pub public_reads: bool,
    /// For each key, on the paths that need one.
    pub requests_per_minute: u32,
}

impl Default for Access {
    fn default() -> Self {
        Self { public_reads: true, requests_per_minute: 60 }
    }
}

/// By the key's name: the requests that it has left, and as of when.
#[derive(Default)]
pub struct Allowances(Mutex<HashMap<String, (f64, Instant)>>);

impl Allowances {
    /// Gives the seconds to wait if there is none left.
    fn take(&self, name: &str, per_minute: f64) -> Result<(), u64> {
        let mut all = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let (left, at) = all.entry(name.to_owned()).or_insert((per_minute, Instant::now()));
        (*left, *at) =
            ((*left + at.elapsed().as_secs_f64() / 60.0 * per_minute).min(per_minute), Instant::now());
        if *left < 1.0 {
            return Err(((1.0 - *left) * 60.0 / per_minute).ceil() as u64);
        }
        *left -= 1.0;
        Ok(())
    }
}

/// As a bearer token or, for browsers and GIS programs, as the password of basic authentication.
fn key_in(headers: &HeaderMap) -> Option<String> {
    let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.trim().to_owned());
    }
    let pair =
        String::from_utf8(base64::engine::general_purpose::STANDARD.decode(credentials.trim()).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}

impl Service {
    async fn key_name(&self, headers: &HeaderMap) -> Result<String, Problem> {
        let refusal = |cause| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                format!("{cause}; the operator makes one with `floodcast key create`"),
            )
        };
        let key =
            key_in(headers).ok_or_else(|| refusal("this needs a key, as `Authorization: Bearer KEY`"))?;
        self.store.key_name(&key).await?.ok_or_else(|| refusal("the key is wrong or has been revoked"))
    }
}

/// The name of the request's key.
pub struct Key(pub String);

impl FromRequestParts<Service> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let (name, per_minute) =
            (service.key_name(&parts.headers).await?, service.setup.access.requests_per_minute);
        service.allowances.take(&name, per_minute.into()).map_err(|seconds| {
            Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("a key may make {per_minute} requests a minute"),
            )
            .retry_after(seconds)
        })?;
        Ok(Self(name))
    }
}

/// For a server whose reads are not public.
pub async fn require_key(
    State(service): State<Service>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let path = request.uri().path();
    if !(service.setup.access.public_reads
        || ["/healthz", "/readyz"].contains(&path)
        || path.starts_with("/email/"))
    {
        service.key_name(request.headers()).await.map_err(Problem::asking_for_password)?;
    }
    Ok(next.run(request).await)
}
