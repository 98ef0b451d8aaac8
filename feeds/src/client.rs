//! Sends requests within the quota, and retries failures with backoff.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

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
/// A command waits at most this long. Otherwise the request is left to a later command.
const MAX_WAIT_SECONDS: i64 = 2 * MINUTE;
/// After this many requests in a row have failed all their attempts, the client skips that address.
const FAILURES_WHEN_DOWN: usize = 3;
const MAX_PAGES: usize = 200;

pub struct Client {
    http: reqwest::Client,
    pub(crate) options: Options,
    now: Box<dyn Fn() -> DateTime<chrono::Utc> + Send + Sync>,
    state: Mutex<State>,
}

struct State {
    ledger: Ledger,
    /// The number of consecutive failed requests, keyed by the start of the URL.
    failures: BTreeMap<String, usize>,
}

/// The first and the last byte to ask for. Without a last byte, the rest of the file is sent.
pub(crate) type ByteRange = (u64, Option<u64>);

pub(crate) enum Failure {
    /// Worth a retry. It holds the seconds to wait, if the service gives them.
    Transient(String, Option<f64>),
    Permanent(String),
    NotFound(String),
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
        let http = builder(timeout).timeout(timeout).redirect(redirects).build().map_err(Error::Setup)?;
        let state = Mutex::new(State { ledger, failures: BTreeMap::new() });
        Ok(Self { http, options, now: Box::new(clock.running()), state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The calls so far, to be given to the next client.
    pub fn ledger(&self) -> Ledger {
        self.state().ledger.clone()
    }

    pub(crate) fn now(&self) -> i64 {
        (self.now)().timestamp()
    }

    /// Fetches JSON. Open-Meteo can break off a reply with an error in plain text, so broken JSON is retried.
    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        service: Service,
        url: &Url,
        cost: Cost,
    ) -> Result<T> {
        let parse = |body: Vec<u8>| {
            serde_json::from_slice(&body).map_err(|error| {
                let cause = format!("sent a reply that cannot be read: {error}");
                if error.is_data() { Failure::Permanent(cause) } else { Failure::Transient(cause, None) }
            })
        };
        self.request(service, url, cost, None, parse).await
    }

    /// Fetches a file or a part of one. It must start with one of the `signatures`, because some servers send an error
    /// page with the status 200.
    pub(crate) async fn download(
        &self,
        service: Service,
        url: &Url,
        range: Option<ByteRange>,
        signatures: &[&[u8]],
    ) -> Result<Vec<u8>> {
        let check = |body: Vec<u8>| {
            if signatures.iter().any(|signature| body.starts_with(signature)) {
                Ok(body)
            } else {
                let name = url.path().rsplit('/').next().unwrap_or_default();
                Err(Failure::Transient(format!("sent something else in place of {name}"), None))
            }
        };
        self.request(service, url, Cost::ONE, range, check).await
    }

    async fn request<T>(
        &self,
        service: Service,
        url: &Url,
        cost: Cost,
        range: Option<ByteRange>,
        read: impl Fn(Vec<u8>) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        let shown = |cause: String| -> String {
            let cause = service.key().map_or(cause.clone(), |key| cause.replace(&key, "[key]"));
            cause.chars().filter(|c| !c.is_control()).take(300).collect()
        };
        let failed = |cause: String| Error::Failed { service, cause: shown(cause) };
        // One weather model can be down while the others at the same address work.
        let model = url.query_pairs().find(|(name, _)| name == "models").unwrap_or_default().1;
        let path: String = url.path().split('/').take(3).collect();
        let address = format!("{} {path} {model}", url.authority());
        if self.state().failures.get(&address) >= Some(&FAILURES_WHEN_DOWN) {
            return Err(failed("has failed several times, so it is skipped until the next fetch".into()));
        }
        let mut attempt = 0;
        let reply = loop {
            self.wait_for_quota(service, cost).await?;
            self.state().ledger.spend(service, self.now(), cost.calls);
            attempt += 1;
            match self.attempt(service, url, range).await.and_then(&read) {
                Ok(reply) => break reply,
                Err(Failure::Permanent(cause)) => return Err(failed(cause)),
                Err(Failure::NotFound(cause)) => {
                    return Err(Error::NotFound { service, cause: shown(cause) });
                }
                Err(Failure::QuotaUntil(until)) => {
                    self.state().ledger.refuse(service, until);
                    return Err(quota_error(service, until));
                }
                Err(Failure::Transient(cause, _)) if attempt == ATTEMPTS => {
                    *self.state().failures.entry(address).or_default() += 1;
                    return Err(failed(format!("{cause}, on the last of {ATTEMPTS} attempts")));
                }
                Err(Failure::Transient(_, wait)) => {
                    let backoff = self.options.retry_seconds * 2_f64.powi(attempt - 1);
                    tokio::time::sleep(Duration::from_secs_f64(wait.unwrap_or(0.0).max(backoff))).await;
                }
            }
        };
        self.state().failures.remove(&address);
        Ok(reply)
    }

    async fn wait_for_quota(&self, service: Service, cost: Cost) -> Result<()> {
        let free_at = self.state().ledger.free_at(service, service.limits(), cost);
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

    async fn attempt(
        &self,
        service: Service,
        url: &Url,
        range: Option<ByteRange>,
    ) -> std::result::Result<Vec<u8>, Failure> {
        let mut url = url.clone();
        let mut request = match (service, service.key()) {
            (Service::OpenMeteo, Some(key)) => {
                url.query_pairs_mut().append_pair("apikey", &key);
                self.http.get(url)
            }
            (_, Some(key)) => self.http.get(url).header("X-Api-Key", key),
            (_, None) => self.http.get(url),
        };
        if let Some((first, last)) = range {
            let last = last.map(|last| last.to_string()).unwrap_or_default();
            request = request.header("range", format!("bytes={first}-{last}"));
        }
        // A whole year of CPC's grids is far larger than any other reply.
        let is_large = service == Service::Cpc && range.is_none();
        let max_mb = if is_large { 300 } else { 100 };
        if is_large {
            request = request.timeout(Duration::from_secs_f64(10.0 * self.options.timeout_seconds));
        }
        let no_answer = |error| Failure::Transient(no_answer(error), None);
        let (mut reply, mut body) = (request.send().await.map_err(no_answer)?, Vec::new());
        if range.is_some() && reply.status() == StatusCode::OK {
            return Err(Failure::Permanent("does not serve parts of files".into()));
        }
        let announced = reply.content_length().unwrap_or(0) as usize;
        loop {
            if announced.max(body.len()) > max_mb * 1_000_000 {
                return Err(Failure::Permanent(format!("sent a reply larger than the limit of {max_mb} MB")));
            }
            let Some(chunk) = reply.chunk().await.map_err(no_answer)? else { break };
            body.extend_from_slice(&chunk);
        }
        if !reply.status().is_success() {
            return Err(self.failure(reply.status(), reply.headers(), &body));
        }
        if reply.headers().get("x-ratelimit-remaining").is_some_and(|left| left == "0") {
            self.state().ledger.refuse(service, self.now() + HOUR);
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
            (429, _) if mentions("Daily") || mentions("Monthly") => {
                Failure::QuotaUntil(now - now.rem_euclid(DAY) + DAY)
            }
            (429, _) if mentions("Hourly") => Failure::QuotaUntil(now - now.rem_euclid(HOUR) + HOUR),
            (429, None) if mentions("Minutely") => {
                Failure::Transient(cause, Some(30.0 * self.options.retry_seconds))
            }
            (408 | 429 | 500.., _) => Failure::Transient(cause, retry_after.map(|seconds| seconds as f64)),
            (404, _) => Failure::NotFound(cause),
            _ => Failure::Permanent(cause),
        }
    }

    /// Fetches every page of a list. `next` returns the link to the next page. Only the link's query is used,
    /// with the address of the first page.
    pub(crate) async fn pages<T: DeserializeOwned>(
        &self,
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

pub(crate) fn builder(timeout: Duration) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("floodcast/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(timeout.min(Duration::from_secs(15)))
}

pub(crate) fn no_answer(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    format!("did not answer ({})", causes.last().unwrap_or(&error))
}

fn quota_error(service: Service, until: i64) -> Error {
    Error::Quota { service, until: DateTime::from_timestamp(until, 0).unwrap_or_default() }
}
