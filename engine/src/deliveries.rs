//! Sends the notifications in the outbox.

use std::{convert::Infallible, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use gauges::Clock;
use learn::Progress;
use notify::{DeliveryConfig, Dispatcher, Until};
use store::{DeliveryState, Notification, Task};
use wording::counted;

use crate::{Project, Result, commit::news, desk};

/// How often a server checks whether forecasts have stopped.
const STALENESS_POLL: Duration = Duration::from_mins(10);
/// How often a server that is not delivering tries to take the work over.
const LOCK_POLL: Duration = Duration::from_secs(2);
const CANCEL_POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeliveryReport {
    NothingPending,
    /// The setting `deliver` is false.
    Disabled,
    /// Another process is delivering, and will send these notifications too.
    LeftToOtherProcess,
    Sent(usize),
}

/// Releases the held alerts whose time is up, and sends what is due. Each failure gets its first retry before this
/// returns.
pub async fn deliver(project: &Project, progress: &Progress) -> Result<DeliveryReport> {
    progress.check()?;
    let now = project.clock.now();
    if let holds @ [first, ..] = &desk::release_due(project, now).await?[..] {
        progress.note(format_args!(
            "the desk holds {} for review; the first hold ends at {}",
            counted(holds.len(), "alert"),
            first.format("%F %R UTC")
        ));
    }
    send_due(project, now, progress).await
}

pub(crate) async fn send_due(
    project: &Project,
    now: DateTime<Utc>,
    progress: &Progress,
) -> Result<DeliveryReport> {
    let store = project.store().await?;
    news::write_if_stale(store, now).await?;
    if store.count_notifications(DeliveryState::Pending).await? == 0 {
        return Ok(DeliveryReport::NothingPending);
    }
    if !project.settings.deliver {
        return Ok(DeliveryReport::Disabled);
    }
    let Some(lock) = store.try_lock(Task::Delivery).await? else {
        return Ok(DeliveryReport::LeftToOtherProcess);
    };
    let clock = if matches!(project.clock, Clock::System) { Clock::System } else { Clock::Fixed(now) };
    let dispatcher = Dispatcher::new(store.clone(), project.delivery_config(progress), clock)?;
    let sent = tokio::select! {
        sent = dispatcher.run(lock, Until::Done) => sent?,
        Err(cancelled) = wait_for_cancel(progress) => return Err(cancelled),
    };
    let pending = store.notifications(None, Some(DeliveryState::Pending), None, 1000).await?;
    if let Some(error) = pending.into_iter().rev().find_map(|notification| notification.error) {
        let waiting = counted(store.count_notifications(DeliveryState::Pending).await?, "notification");
        progress.warn(format_args!(
            "{waiting} will be tried again by `serve`, `run` or `deliveries send`: {error}"
        ));
    }
    Ok(DeliveryReport::Sent(sent))
}

pub(crate) async fn wait_for_cancel(progress: &Progress) -> Result<Infallible> {
    loop {
        progress.check()?;
        tokio::time::sleep(CANCEL_POLL).await;
    }
}

/// For a server: delivers until the future is dropped. It waits while another process delivers, and it survives
/// failures of the store.
pub async fn keep_delivering(
    project: &Project,
    config: Arc<DeliveryConfig>,
    progress: &Progress,
) -> Result<Infallible> {
    let (store, now) = (project.store().await?, project.clock.running());
    let dispatcher = Dispatcher::new(store.clone(), config, project.clock)?;
    let watch_staleness = async || -> Result<usize> {
        loop {
            tokio::time::sleep(STALENESS_POLL).await;
            news::write_if_stale(store, now()).await?;
        }
    };
    let deliver = async || {
        let Some(lock) = store.try_lock(Task::Delivery).await? else { return Ok(0) };
        news::write_if_stale(store, now()).await?;
        tokio::select! {
            sent = dispatcher.run(lock, Until::Forever) => Ok(sent?),
            failure = watch_staleness() => failure,
        }
    };
    loop {
        if let Err(error) = deliver().await {
            progress.warn(format_args!("delivery has paused: {error}"));
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
}

/// The newest first.
pub async fn list(
    project: &Project,
    subscription_id: Option<&str>,
    state: Option<DeliveryState>,
    limit: usize,
) -> Result<Vec<Notification>> {
    Ok(project.store().await?.notifications(subscription_id, state, None, limit).await?)
}

/// Makes the failed and the waiting notifications due now, and returns their number.
pub async fn retry(project: &Project, subscription_id: Option<&str>) -> Result<usize> {
    Ok(project.store().await?.retry_notifications(subscription_id, project.clock.now()).await?)
}
