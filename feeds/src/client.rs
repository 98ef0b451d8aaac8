//! Sends one request at a time within the quota, and retries failures with backoff.

use std::{collections::BTreeMap, time::Duration};

use chrono::DateTime;
use gauges::Clock;
use reqwest::{StatusCode, Url, header::HeaderMap, redirect::Policy};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::info;

use crate::{
    Error, Ledger, Options, Result, Service,
    quota::{Cost, DAY, HOUR, MINUTE},
};

const ATTEMPTS: i32 = 4;
const MAX_REPLY_MB: usize = 100;
/// A command waits at most this long. Otherwise the request is left to a later command.
const MAX_WAIT_SECONDS: i64 = 2 * MINUTE;
/// After this many requests in a row have failed all their attempts, the client skips that address.
const FAILURES_WHEN_DOWN: usize = 3;
const MAX_PAGES: usize = 200;

pub struct Client {
    http: reqwest::Client,
    pub(crate) options: Options,
    pub ledger: Ledger,
    now: Box<dyn Fn() -> DateTime<chrono::Utc> + Send + Sync>,
    /// The number of consecutive failed requests, keyed by the start of the URL.
    failures: BTreeMap<String, usize>,
}

enum Failure {
    /// Worth a retry. It holds the seconds to wait, if the service gives them.
    Transient(String, Option<f64>),
    Permanent(String),
    QuotaUntil(i64),
}

impl Client {
    pub fn new(options: Options, mut ledger: Ledger, clock: Clock) -> Result<Self> {
        ledger.forget_future(clock.now().timestamp());
        // Redirects to another host are not followed, because they would leak the API key.
        let redirects = Policy::custom(|attempt| {
            let is_allowed =
                attempt.previous().len() < 5 && attempt.url().origin() == attempt.previous()[0].origin();
            if is_allowed { attempt.follow() } else { attempt.stop() }
        });
        let timeout = Duration::from_secs_f64(options.timeout_seconds);
        let http = reqwest::Client::builder()
            .user_agent(concat!("floodcast/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(timeout.min(Duration::from_secs(15)))
            .timeout(timeout)
            .redirect(redirects)
            .build()
            .map_err(Error::Setup)?;
        Ok(Self { http, options, ledger, now: Box::new(clock.running()), failures: BTreeMap::new() })
    }

    fn now(&self) -> i64 {
        (self.now)().timestamp()
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &mut self,
        service: Service,
        url: &Url,
        cost: Cost,
    ) -> Result<T> {
        let failed = |cause: String| {
            let cause = service.key().map_or(cause.clone(), |key| cause.replace(&key, "[key]"));
            Error::Failed { service, cause: cause.chars().filter(|c| !c.is_control()).take(300).collect() }
        };
        let address: String = url.as_str().split(['/', '?']).take(5).collect();
        if self.failures.get(&address) >= Some(&FAILURES_WHEN_DOWN) {
            return Err(failed("has failed again and again, and is let be until the next fetch".into()));
        }
        let mut attempt = 0;
        let body = loop {
            self.wait_for_quota(service, cost).await?;
            self.ledger.spend(service, self.now(), cost.calls);
            attempt += 1;
            match self.attempt(service, url).await {
                Ok(body) => break body,
                Err(Failure::Permanent(cause)) => return Err(failed(cause)),
                Err(Failure::QuotaUntil(until)) => {
                    self.ledger.refuse(service, until);
                    return Err(quota_error(service, until));
                }
                Err(Failure::Transient(cause, _)) if attempt == ATTEMPTS => {
                    *self.failures.entry(address).or_default() += 1;
                    return Err(failed(format!("{cause}, on the last of {ATTEMPTS} attempts")));
                }
                Err(Failure::Transient(_, wait)) => {
                    let backoff = self.options.retry_seconds * 2_f64.powi(attempt - 1);
                    tokio::time::sleep(Duration::from_secs_f64(wait.unwrap_or(0.0).max(backoff))).await;
                }
            }
        };
        self.failures.remove(&address);
        serde_json::from_slice(&body)
            .map_err(|error| failed(format!("sent a reply that cannot be read: {error}")))
    }

    async fn wait_for_quota(&self, service: Service, cost: Cost) -> Result<()> {
        let free_at = self.ledger.free_at(service, service.limits(), cost);
        match free_at - self.now() {
            ..=0 => Ok(()),
            seconds @ ..=MAX_WAIT_SECONDS => {
                info!("waiting {seconds} s for the quota of {}", service.into_str());
                tokio::time::sleep(Duration::from_secs(seconds as u64)).await;
                Ok(())
            }
            _ => Err(quota_error(service, free_at)),
        }
    }

    async fn attempt(&mut self, service: Service, url: &Url) -> std::result::Result<Vec<u8>, Failure> {
        let mut url = url.clone();
        let request = match (service, service.key()) {
            (Service::OpenMeteo, Some(key)) => {
                url.query_pairs_mut().append_pair("apikey", &key);
                self.http.get(url)
            }
            (_, Some(key)) => self.http.get(url).header("X-Api-Key", key),
            (_, None) => self.http.get(url),
        };
        let no_answer = |error: reqwest::Error| {
            let error = error.without_url();
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            Failure::Transient(format!("did not answer ({})", causes.last().unwrap_or(&error)), None)
        };
        let (mut reply, mut body) = (request.send().await.map_err(no_answer)?, Vec::new());
        let announced = reply.content_length().unwrap_or(0) as usize;
        loop {
            if announced.max(body.len()) > MAX_REPLY_MB * 1_000_000 {
                return Err(Failure::Permanent(format!(
                    "sent a reply larger than the limit of {MAX_REPLY_MB} MB"
                )));
            }
            let Some(chunk) = reply.chunk().await.map_err(no_answer)? else { break };
            body.extend_from_slice(&chunk);
        }
        if !reply.status().is_success() {
            return Err(self.failure(reply.status(), reply.headers(), &body));
        }
        if reply.headers().get("x-ratelimit-remaining").is_some_and(|left| left == "0") {
            self.ledger.refuse(service, self.now() + HOUR);
        }
        Ok(body)
    }

    fn failure(&self, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Failure {
        let reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let reason = ["/reason", "/description", "/error/message", "/message"]
            .iter()
            .find_map(|at| reply.pointer(at)?.as_str());
        let cause =
            format!("answered {status}{}", reason.map_or(String::new(), |reason| format!(": {reason}")));
        let (now, mentions) = (self.now(), |word| reason.is_some_and(|reason| reason.contains(word)));
        let retry_after = headers.get("retry-after").and_then(|value| value.to_str().ok()).and_then(|text| {
            text.parse().ok().or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.timestamp() - now))
        });
        match (status.as_u16(), retry_after) {
            (429 | 503, Some(seconds)) if seconds > MAX_WAIT_SECONDS => {
                Failure::QuotaUntil(now + seconds.min(DAY))
            }
            (429, _) if mentions("Daily") => Failure::QuotaUntil(now - now.rem_euclid(DAY) + DAY),
            (429, _) if mentions("Hourly") => Failure::QuotaUntil(now - now.rem_euclid(HOUR) + HOUR),
            (429, None) if mentions("Minutely") => {
                Failure::Transient(cause, Some(30.0 * self.options.retry_seconds))
            }
            (408 | 429 | 500.., _) => Failure::Transient(cause, retry_after.map(|seconds| seconds as f64)),
            _ => Failure::Permanent(cause),
        }
    }

    /// Fetches every page of a list. `next` returns the link to the next page. Only the link's query is used,
    /// with the address of the first page.
    pub(crate) async fn pages<T: DeserializeOwned>(
        &mut self,
        service: Service,
        mut url: Url,
        mut next: impl FnMut(&T) -> Option<String>,
    ) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        while pages.len() < MAX_PAGES {
            let page = self.get(service, &url, Cost::ONE).await?;
            let link = next(&page);
            pages.push(page);
            let Some(link) = link else { return Ok(pages) };
            url.set_query(link.split_once('?').map(|(_, query)| query));
        }
        Err(Error::Failed { service, cause: format!("sent more than the limit of {MAX_PAGES} pages") })
    }
}

fn quota_error(service: Service, until: i64) -> Error {
    Error::Quota { service, until: DateTime::from_timestamp(until, 0).unwrap_or_default() }
}
