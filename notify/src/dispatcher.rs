//! Delivers the outbox. A lane is the queue of one webhook subscription or one email address. Each lane is
//! delivered in order, and different lanes concurrently.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use alerts::Channel;
use chrono::{DateTime, TimeDelta, Utc};
use gauges::Clock;
use store::{Attempt, Lock, Notification, Store};
use tokio::{sync::Semaphore, task::JoinSet};

use crate::{DeliveryConfig, SendError, email, webhook};

/// The delay after each failure, as Standard Webhooks suggests. The last attempt is three days after the first.
const RETRY_DELAYS_SECONDS: [i64; 9] = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
/// After this many failures, a webhook notification is still tried first, but no longer blocks later ones.
const MAX_BLOCKING_ATTEMPTS: usize = 3;
/// The limit is per host, so that a slow receiver cannot use up the permits of other receivers.
const IN_FLIGHT_PER_RECEIVER: usize = 32;
const IN_FLIGHT_TO_MAIL_SERVER: usize = 4;
const IN_FLIGHT: usize = 768;
const MAX_BATCH_SIZE: usize = 5000;
/// A lane's batch ends after this time, so that its results are stored and newly overtaken notifications are
/// noticed.
const BATCH_TIME_LIMIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// Stop when nothing is due in the next few seconds. This leaves time for the first retry of each failure.
    Done,
    Forever,
}

pub struct Dispatcher {
    store: Store,
    config: Arc<DeliveryConfig>,
    http: reqwest::Client,
    /// The setup error is kept here, so that bad email settings do not stop webhooks.
    smtp: Result<email::Transport, email::EmailSetupError>,
    in_flight: Semaphore,
    now: Box<dyn Fn() -> DateTime<Utc> + Send + Sync>,
}

impl Dispatcher {
    pub fn new(
        store: Store,
        config: Arc<DeliveryConfig>,
        clock: Clock,
    ) -> Result<Arc<Self>, crate::SetupError> {
        let smtp = config
            .email
            .as_ref()
            .ok_or(email::EmailSetupError::NoSettings)
            .and_then(email::EmailOptions::transport);
        let http = webhook::client(&config)?;
        Ok(Arc::new(Self {
            store,
            config,
            http,
            smtp,
            in_flight: Semaphore::new(IN_FLIGHT),
            now: Box::new(clock.running()),
        }))
    }

    /// Returns the number of notifications sent.
    pub async fn run(self: &Arc<Self>, lock: Lock, until: Until) -> store::Result<usize> {
        let (mut batches, mut busy_lanes, mut sent) = (JoinSet::new(), HashSet::new(), 0);
        let lock = Arc::new(lock);
        let mut receivers: HashMap<String, Arc<Semaphore>> = HashMap::new();
        let mut polled_at = None::<Instant>;
        loop {
            if batches.is_empty() || polled_at.is_none_or(|at| at.elapsed() >= POLL_INTERVAL) {
                let (lanes, now) = (self.store.lanes().await?, (self.now)().timestamp());
                if until == Until::Done
                    && batches.is_empty()
                    && lanes.iter().all(|(_, due_at, _)| *due_at > now + 2 * RETRY_DELAYS_SECONDS[0])
                {
                    return Ok(sent);
                }
                receivers.retain(|_, permits| Arc::strong_count(permits) > 1);
                for (lane, _, channel) in lanes
                    .into_iter()
                    .filter(|(lane, due_at, _)| *due_at <= now && busy_lanes.insert(lane.clone()))
                {
                    let (receiver, permits) = match &channel {
                        Channel::Webhook(url) => {
                            (url.split('/').nth(2).unwrap_or_default(), IN_FLIGHT_PER_RECEIVER)
                        }
                        Channel::Email(_) => ("", IN_FLIGHT_TO_MAIL_SERVER),
                    };
                    let (dispatcher, permits) = (
                        self.clone(),
                        receivers
                            .entry(receiver.to_owned())
                            .or_insert_with(|| Semaphore::new(permits).into())
                            .clone(),
                    );
                    let lock = lock.clone();
                    batches.spawn(async move {
                        (dispatcher.lock_and_deliver(&lock, &permits, &lane).await, lane)
                    });
                }
                polled_at = Some(Instant::now());
            }
            let first = if batches.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
                None
            } else {
                tokio::time::timeout(POLL_INTERVAL, batches.join_next()).await.ok().flatten()
            };
            let (mut attempts, mut locked_lanes, mut failure) = (Vec::new(), Vec::new(), None);
            for finished in first.into_iter().chain(std::iter::from_fn(|| batches.try_join_next())) {
                let (batch_attempts, lane) =
                    finished.map_err(|error| store::Error::Database(error.to_string()))?;
                busy_lanes.remove(&lane);
                match batch_attempts {
                    Ok(Some(batch_attempts)) => {
                        attempts.extend(batch_attempts);
                        locked_lanes.push(lane);
                    }
                    Ok(None) => {}
                    // The other lanes' attempts are recorded first, or they would be sent again.
                    Err(error) => failure = Some(error),
                }
            }
            if !attempts.is_empty() {
                self.store.record_attempts(&attempts, (self.now)()).await?;
                sent += attempts.iter().filter(|(_, attempt)| matches!(attempt, Attempt::Sent)).count();
            }
            for lane in locked_lanes {
                lock.unlock_lane(&lane).await?;
            }
            failure.map_or(Ok(()), Err)?;
        }
    }

    /// Locks the lane and delivers one batch. Returns `None` if another process holds the lane's lock.
    async fn lock_and_deliver(
        &self,
        lock: &Lock,
        permits: &Semaphore,
        lane: &str,
    ) -> store::Result<Option<Vec<(String, Attempt)>>> {
        let acquired = (permits.acquire().await, self.in_flight.acquire().await);
        if lock.try_lock_lane(lane).await? {
            return self.deliver_batch(lane).await.map(Some);
        }
        drop(acquired);
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(None)
    }

    /// Delivers one batch of the lane. Returns each attempt with its notification's id.
    async fn deliver_batch(&self, lane: &str) -> store::Result<Vec<(String, Attempt)>> {
        let (mut pending, subscriptions) = self.store.pending(lane, MAX_BATCH_SIZE).await?;
        // Another process may just have tried this lane and scheduled a retry.
        if pending.first().is_some_and(|first| first.due_at > (self.now)()) {
            return Ok(Vec::new());
        }
        for each in &mut pending {
            each.overtaken |= each.news.has_expired_by((self.now)().date_naive());
        }
        let subscription_by_id = |id: &str| subscriptions.iter().find(|stored| stored.subscription.id == id);
        let (all, started, mut attempts): (Vec<_>, _, _) = (
            pending
                .iter()
                .filter_map(|each| Some((each, subscription_by_id(&each.subscription_id)?)))
                .collect(),
            Instant::now(),
            Vec::new(),
        );
        if all.first().is_some_and(|(_, stored)| matches!(stored.subscription.channel, Channel::Email(_))) {
            let outcome = email::send(&self.smtp, &self.config, &all).await;
            return Ok(all
                .iter()
                .map(|(notification, _)| {
                    (notification.id.clone(), self.attempt(notification, outcome.as_ref().err()))
                })
                .collect());
        }
        let mut has_skipped = false;
        for (notification, stored) in all {
            let outcome =
                webhook::send(&self.http, &self.config, &stored.subscription, &stored.secret, notification)
                    .await;
            attempts.push((notification.id.clone(), self.attempt(notification, outcome.as_ref().err())));
            let is_gone = matches!(attempts.last(), Some((_, Attempt::Gone)));
            if is_gone || outcome.is_err() && notification.attempts + 1 < MAX_BLOCKING_ATTEMPTS {
                break;
            }
            // After skipping a failed notification, ignore the time limit: the next batch would have to wait for
            // its retry.
            has_skipped |= outcome.is_err();
            if started.elapsed() > BATCH_TIME_LIMIT && !has_skipped {
                break;
            }
        }
        Ok(attempts)
    }

    fn attempt(&self, notification: &Notification, send_error: Option<&SendError>) -> Attempt {
        match send_error {
            None => Attempt::Sent,
            Some(SendError::Gone) => Attempt::Gone,
            Some(SendError::Temporary { error, wait_seconds }) => {
                // Add up to 25 % of jitter, so that notifications that failed together are not retried together.
                let jittered = |wait: &i64| wait + wait * (notification.number % 26) / 100;
                let wait = RETRY_DELAYS_SECONDS
                    .get(notification.attempts)
                    .map(jittered)
                    .map(|wait| wait.max(wait_seconds.unwrap_or(0).min(86_400)));
                Attempt::Failed {
                    error: error.clone(),
                    retry_at: wait.map(|seconds| (self.now)() + TimeDelta::seconds(seconds)),
                }
            }
        }
    }
}
