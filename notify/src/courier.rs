//! Emptying the outbox: each lane in order, and all lanes side by side.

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

use crate::{Post, email, webhook};

/// After each failure, as Standard Webhooks suggests. The last attempt is three days after the first.
const WAITS_SECONDS: [i64; 9] = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
/// A webhook that has failed this often is still tried first, but no longer holds later news back.
const HOLDING_ATTEMPTS: usize = 3;
/// A slow receiver can fill its own places, and no other's.
const IN_FLIGHT_PER_RECEIVER: usize = 32;
const IN_FLIGHT_TO_MAIL_SERVER: usize = 4;
const IN_FLIGHT: usize = 768;
const MAX_NEWS_PER_TURN: usize = 5000;
/// A lane's turn ends after this, so that what was sent is noted, and what has been overtaken is seen.
const TURN: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(1);
const STALENESS_POLL: Duration = Duration::from_mins(10);

pub(crate) enum Refusal {
    Passing { error: String, wait_seconds: Option<i64> },
    Gone,
}

impl Refusal {
    pub fn of(error: impl std::fmt::Display) -> Self {
        Self::Passing { error: error.to_string(), wait_seconds: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// Nothing is due in the next seconds, which allows each failure its first retry.
    Done,
    Forever,
}

pub struct Courier {
    store: Store,
    post: Arc<Post>,
    http: reqwest::Client,
    /// Email that cannot be set up holds up no webhook.
    smtp: Result<email::Transport, String>,
    in_flight: Semaphore,
    now: Box<dyn Fn() -> DateTime<Utc> + Send + Sync>,
}

impl Courier {
    pub fn new(store: Store, post: Arc<Post>, clock: Clock) -> reqwest::Result<Arc<Self>> {
        let smtp = post
            .email
            .as_ref()
            .ok_or_else(|| "there is no [email] in the settings".into())
            .and_then(email::EmailOptions::transport);
        let (http, smtp) = (webhook::client(&post)?, smtp.map_err(|error| error.to_string()));
        Ok(Arc::new(Self {
            store,
            post,
            http,
            smtp,
            in_flight: Semaphore::new(IN_FLIGHT),
            now: Box::new(clock.running()),
        }))
    }

    /// Gives how many notifications were sent.
    pub async fn run(self: &Arc<Self>, lock: Lock, until: Until) -> store::Result<usize> {
        let (mut turns, mut busy, mut sent) = (JoinSet::new(), HashSet::new(), 0);
        let lock = Arc::new(lock);
        let mut receivers: HashMap<String, Arc<Semaphore>> = HashMap::new();
        let (mut polled_at, mut checked_at) = (None::<Instant>, None::<Instant>);
        loop {
            if checked_at.is_none_or(|at| at.elapsed() > STALENESS_POLL) {
                self.store.tell_if_stale((self.now)()).await?;
                checked_at = Some(Instant::now());
            }
            if turns.is_empty() || polled_at.is_none_or(|at| at.elapsed() >= POLL) {
                let (lanes, now) = (self.store.lanes().await?, (self.now)().timestamp());
                if until == Until::Done
                    && turns.is_empty()
                    && lanes.iter().all(|(_, due_at, _)| *due_at > now + 2 * WAITS_SECONDS[0])
                {
                    return Ok(sent);
                }
                receivers.retain(|_, places| Arc::strong_count(places) > 1);
                for (lane, _, channel) in
                    lanes.into_iter().filter(|(lane, due_at, _)| *due_at <= now && busy.insert(lane.clone()))
                {
                    let (receiver, places) = match &channel {
                        Channel::Webhook(url) => {
                            (url.split('/').nth(2).unwrap_or_default(), IN_FLIGHT_PER_RECEIVER)
                        }
                        Channel::Email(_) => ("", IN_FLIGHT_TO_MAIL_SERVER),
                    };
                    let (courier, places) = (
                        self.clone(),
                        receivers
                            .entry(receiver.to_owned())
                            .or_insert_with(|| Semaphore::new(places).into())
                            .clone(),
                    );
                    let lock = lock.clone();
                    turns.spawn(async move { (courier.claimed_turn(&lock, &places, &lane).await, lane) });
                }
                polled_at = Some(Instant::now());
            }
            let first = if turns.is_empty() {
                tokio::time::sleep(POLL).await;
                None
            } else {
                tokio::time::timeout(POLL, turns.join_next()).await.ok().flatten()
            };
            let (mut attempts, mut claimed) = (Vec::new(), Vec::new());
            for finished in first.into_iter().chain(std::iter::from_fn(|| turns.try_join_next())) {
                let (made, lane) = finished.map_err(|error| store::Error::Database(error.to_string()))?;
                busy.remove(&lane);
                if let Some(made) = made? {
                    attempts.extend(made);
                    claimed.push(lane);
                }
            }
            if !attempts.is_empty() {
                self.store.note_attempts(&attempts, (self.now)()).await?;
                sent += attempts.iter().filter(|(_, attempt)| matches!(attempt, Attempt::Sent)).count();
            }
            for lane in claimed {
                lock.release(&lane).await?;
            }
        }
    }

    /// `None` if another process has the lane.
    async fn claimed_turn(
        &self,
        lock: &Lock,
        places: &Semaphore,
        lane: &str,
    ) -> store::Result<Option<Vec<(String, Attempt)>>> {
        let held = (places.acquire().await, self.in_flight.acquire().await);
        if lock.claim(lane).await? {
            return self.turn(lane).await.map(Some);
        }
        drop(held);
        tokio::time::sleep(POLL).await;
        Ok(None)
    }

    /// Each attempt that it made, with its notification's id.
    async fn turn(&self, lane: &str) -> store::Result<Vec<(String, Attempt)>> {
        let (mut pending, subscriptions) = self.store.pending(lane, MAX_NEWS_PER_TURN).await?;
        // Another process may just have tried it.
        if pending.first().is_some_and(|first| first.due_at > (self.now)()) {
            return Ok(Vec::new());
        }
        for each in &mut pending {
            each.overtaken |= each.news.has_expired_by((self.now)().date_naive());
        }
        let whose = |id: &str| subscriptions.iter().find(|stored| stored.subscription.id == id);
        let (all, started, mut attempts): (Vec<_>, _, _) = (
            pending.iter().filter_map(|each| Some((each, whose(&each.subscription_id)?))).collect(),
            Instant::now(),
            Vec::new(),
        );
        if all.first().is_some_and(|(_, stored)| matches!(stored.subscription.channel, Channel::Email(_))) {
            let outcome = email::send(&self.smtp, &self.post, &all).await;
            return Ok(all
                .iter()
                .map(|(notification, _)| {
                    (notification.id.clone(), self.attempt(notification, outcome.as_ref().err()))
                })
                .collect());
        }
        let mut has_passed_over = false;
        for (notification, stored) in all {
            let outcome =
                webhook::send(&self.http, &self.post, &stored.subscription, &stored.secret, notification)
                    .await;
            attempts.push((notification.id.clone(), self.attempt(notification, outcome.as_ref().err())));
            if outcome.is_err() && notification.attempts + 1 < HOLDING_ATTEMPTS {
                break;
            }
            // The lane's next turn would have to wait for the one that was passed over.
            has_passed_over |= outcome.is_err();
            if started.elapsed() > TURN && !has_passed_over {
                break;
            }
        }
        Ok(attempts)
    }

    fn attempt(&self, notification: &Notification, refusal: Option<&Refusal>) -> Attempt {
        match refusal {
            None => Attempt::Sent,
            Some(Refusal::Gone) => Attempt::Gone,
            Some(Refusal::Passing { error, wait_seconds }) => {
                // Up to a quarter more, so that many who failed together do not come back together.
                let jittered = |wait: &i64| wait + wait * (notification.number % 26) / 100;
                let wait = WAITS_SECONDS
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
