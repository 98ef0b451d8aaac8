//! Who may do what, and how often.

use std::{collections::HashMap, sync::Mutex, time::Instant};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION, request::Parts},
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

fn credentials(headers: &HeaderMap, scheme: &str) -> Option<String> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim().to_owned())
}

fn bearer_token(headers: &HeaderMap) -> Option<String> {
    credentials(headers, "bearer")
}

/// For browsers and GIS programs. It opens reads alone, since a browser sends it with other sites' forms too.
fn password(headers: &HeaderMap) -> Option<String> {
    let pair = base64::engine::general_purpose::STANDARD.decode(credentials(headers, "basic")?).ok()?;
    Some(String::from_utf8(pair).ok()?.split_once(':')?.1.to_owned())
}

impl Service {
    async fn key_name(&self, key: Option<String>) -> Result<String, Problem> {
        let refusal = |cause| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                format!("{cause}; the operator makes one with `floodcast key create`"),
            )
        };
        let key = key.ok_or_else(|| refusal("this needs a key, as `Authorization: Bearer KEY`"))?;
        self.store.key_name(&key).await?.ok_or_else(|| refusal("the key is wrong or has been revoked"))
    }
}

/// The name of the request's key.
pub struct Key(pub String);

impl FromRequestParts<Service> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let (name, per_minute) =
            (service.key_name(bearer_token(&parts.headers)).await?, service.setup.access.requests_per_minute);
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

impl Service {
    /// Where reads are not public, all but a few paths need a key.
    pub async fn admit(&self, path: &str, headers: &HeaderMap) -> Result<(), Problem> {
        if !(self.setup.access.public_reads
            || ["/healthz", "/readyz"].contains(&path)
            || path.starts_with("/email/"))
        {
            self.key_name(bearer_token(headers).or_else(|| password(headers)))
                .await
                .map_err(Problem::asking_for_password)?;
        }
        Ok(())
    }
}
