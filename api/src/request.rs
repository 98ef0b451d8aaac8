//! Reading a request's path and query, and writing the link to its next page.

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, request::Parts},
};
use chrono::NaiveDate;
use gauges::{Gauge, Period};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Service, problem::Problem, server::READ_TIMEOUT};

/// Extracts the query parameters. A parameter with an empty value is treated as absent.
pub struct Params<T>(pub T, pub Link);

/// The request's path and query, from which related links are built.
pub struct Link {
    path: String,
    pairs: Vec<(String, String)>,
}

impl Link {
    /// The request's parameters with `changes` applied. An empty value removes a parameter.
    pub fn pairs<'a>(&'a self, changes: &'a [(&str, &str)]) -> impl Iterator<Item = (&'a str, &'a str)> {
        let current = self.pairs.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept = current.filter(|(name, _)| changes.iter().all(|change| change.0 != *name));
        kept.chain(changes.iter().copied().filter(|change| !change.1.is_empty()))
    }

    /// Formats [`Link::pairs`] as a query string, which links to the same path.
    pub fn query(&self, changes: &[(&str, &str)]) -> String {
        format!(
            "?{}",
            serde_urlencoded::to_string(self.pairs(changes).collect::<Vec<_>>()).unwrap_or_default()
        )
    }

    pub fn address(&self, changes: &[(&str, &str)]) -> String {
        self.path.clone() + &self.query(changes)
    }

    pub fn with(&self, name: &str, value: &str) -> String {
        self.address(&[(name, value)])
    }
}

impl<T: DeserializeOwned> FromRequestParts<Service> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let bad_query =
            |rejection: axum::extract::rejection::QueryRejection| Problem::bad_request(rejection.body_text());
        let Query::<Vec<(String, String)>>(mut pairs) = Query::try_from_uri(&parts.uri).map_err(bad_query)?;
        pairs.retain(|(_, value)| !value.is_empty());
        let non_empty_uri = format!("/?{}", serde_urlencoded::to_string(&pairs).unwrap_or_default()).parse();
        let non_empty_uri = non_empty_uri.map_err(|_| Problem::bad_request("the query is too long"))?;
        let Query(params) = Query::try_from_uri(&non_empty_uri).map_err(bad_query)?;
        Ok(Self(params, Link { path: format!("{}{}", service.prefix(), parts.uri.path()), pairs }))
    }
}

pub const MAX_BODY_BYTES: usize = 1_000_000;

/// Extracts a body as JSON, or as TOML if it does not start like JSON. The content type is ignored.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Service> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Service) -> Result<Self, Problem> {
        let timed_out = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "body_timed_out",
                format!("the body must arrive within {READ_TIMEOUT:?}"),
            )
        };
        let text = tokio::time::timeout(READ_TIMEOUT, String::from_request(request, service))
            .await
            .map_err(timed_out)?
            .map_err(|rejection| {
                Problem::new(
                    rejection.status(),
                    "unreadable_body",
                    format!("the body must be UTF-8, of up to {MAX_BODY_BYTES} bytes"),
                )
            })?;
        if ["\0", r"\u0000", r"\U00000000", r"\x00"].iter().any(|null| text.contains(null)) {
            return Err(Problem::bad_request("the body has a null character"));
        }
        formats::parse_json_or_toml(&text).map(Self).map_err(|error| Problem::bad_request(error.to_string()))
    }
}

/// The `{id}` of the path.
pub struct Id(pub String);

impl FromRequestParts<Service> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, service).await;
        path.map(|Path(id)| Self(id)).map_err(|rejection| Problem::bad_request(rejection.body_text()))
    }
}

impl Service {
    pub async fn alert(&self, id: &str) -> Result<alerts::Alert, Problem> {
        self.store
            .alert(id)
            .await?
            .ok_or_else(|| Problem::not_found("no_alert", format!("there is no alert {id:?}")))
    }

    pub async fn gauge(&self, id: &str) -> Result<Gauge, Problem> {
        self.store.gauge(id).await?.ok_or_else(|| Problem::no_gauge(id))
    }
}

/// The maximum number of items on one page.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub struct Limit(pub usize);

impl Limit {
    pub const MAX: usize = 10_000;

    /// Truncates `items` to one page, and returns its last item if more follow. The caller fetches one extra item.
    pub fn truncate_page<T>(self, items: &mut Vec<T>) -> Option<&T> {
        let has_more = items.len() > self.0;
        items.truncate(self.0);
        items.last().filter(|_| has_more)
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(1000)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected 1 to {}", Limit::MAX)]
pub struct LimitError;

impl TryFrom<usize> for Limit {
    type Error = LimitError;

    fn try_from(limit: usize) -> Result<Self, LimitError> {
        if (1..=Self::MAX).contains(&limit) { Ok(Self(limit)) } else { Err(LimitError) }
    }
}

/// A missing `from` or `to` leaves that end of the period unbounded.
pub fn period(from: Option<NaiveDate>, to: Option<NaiveDate>) -> Result<Period, Problem> {
    let period = Period { from: from.unwrap_or(NaiveDate::MIN), to: to.unwrap_or(NaiveDate::MAX) };
    (period.from <= period.to).then_some(period).ok_or_else(|| Problem::bad_request("from is after to"))
}
