//! Authentication with API keys, and rate limiting.

use std::{collections::HashMap, sync::Mutex, time::Instant};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION, request::Parts},
};
use base64::Engine;
use store::Role;

use crate::{Service, problem::Problem};

/// A token bucket for each key name: the requests that remain, and the time of the last refill.
#[derive(Default)]
pub struct RateLimiter(Mutex<HashMap<String, (f64, Instant)>>);

impl RateLimiter {
    /// Takes one token. If the bucket is empty, returns the seconds to wait.
    fn take(&self, name: &str, per_minute: f64) -> Result<(), u64> {
        let mut buckets = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let (tokens, refilled_at) = buckets.entry(name.to_owned()).or_insert((per_minute, Instant::now()));
        (*tokens, *refilled_at) = (
            (*tokens + refilled_at.elapsed().as_secs_f64() / 60.0 * per_minute).min(per_minute),
            Instant::now(),
        );
        if *tokens < 1.0 {
            return Err(((1.0 - *tokens) * 60.0 / per_minute).ceil() as u64);
        }
        *tokens -= 1.0;
        Ok(())
    }
}

fn credentials(headers: &HeaderMap, scheme: &str) -> Option<String> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim().to_owned())
}

fn bearer_token(headers: &HeaderMap) -> Option<String> {
    credentials(headers, "bearer")
}

/// Reads the key from the password of HTTP Basic authentication, for browsers and GIS programs. It is accepted only
/// for reads, because a browser also sends it with cross-site form posts (CSRF).
fn password(headers: &HeaderMap) -> Option<String> {
    let pair = base64::engine::general_purpose::STANDARD.decode(credentials(headers, "basic")?).ok()?;
    Some(String::from_utf8(pair).ok()?.split_once(':')?.1.to_owned())
}

impl Service {
    async fn key_holder(&self, key: Option<String>) -> Result<(String, Role), Problem> {
        let unauthorized = |cause| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "invalid_key",
                format!("{cause}; the operator makes one with `floodcast key create`"),
            )
        };
        let key = key.ok_or_else(|| unauthorized("this needs a key, as `Authorization: Bearer KEY`"))?;
        self.store.key_holder(&key).await?.ok_or_else(|| unauthorized("the key is wrong or has been revoked"))
    }
}

/// The name of the request's key.
pub struct Key(pub String);

/// The same, for a key that may use the forecaster's desk.
pub struct Forecaster(pub String);

/// The same, for a key that may add rivers.
pub struct Operator(pub String);

impl FromRequestParts<Service> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        service.authorise(&parts.headers, Role::Operator).await.map(Self)
    }
}

impl FromRequestParts<Service> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        service.authorise(&parts.headers, Role::Subscriber).await.map(Self)
    }
}

impl FromRequestParts<Service> for Forecaster {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        service.authorise(&parts.headers, Role::Forecaster).await.map(Self)
    }
}

impl Service {
    /// Returns the key's name.
    async fn authorise(&self, headers: &HeaderMap, needed: Role) -> Result<String, Problem> {
        let ((name, role), per_minute) =
            (self.key_holder(bearer_token(headers)).await?, self.project.settings.api.requests_per_minute);
        self.rate_limiter.take(&name, per_minute.into()).map_err(|seconds| {
            let detail = format!("a key may make {per_minute} requests a minute");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests", detail).retry_after(seconds)
        })?;
        if role < needed {
            let detail = format!("this needs a key with the role {}", needed.into_str());
            return Err(Problem::new(StatusCode::FORBIDDEN, "wrong_role", detail));
        }
        Ok(name)
    }

    /// Unless `public_reads` is set, requires a key on all paths except the health checks and email links.
    pub async fn check_read_access(&self, path: &str, headers: &HeaderMap) -> Result<(), Problem> {
        if !(self.project.settings.api.public_reads
            || ["/healthz", "/readyz"].contains(&path)
            || path.starts_with("/email/"))
        {
            self.key_holder(bearer_token(headers).or_else(|| password(headers)))
                .await
                .map_err(Problem::with_basic_challenge)?;
        }
        Ok(())
    }
}
