//! `floodcast deliveries`.

use std::sync::Arc;

use anyhow::Result;
use clap::Subcommand;
use notify::{Courier, Post, Until};
use store::{DeliveryState, Notification, Task};
use tracing::warn;

use crate::{
    output::{counted, say, table},
    project::Project,
};

#[derive(Subcommand)]
pub enum Deliveries {
    /// Notifications and how their delivery went, the newest first
    List {
        #[arg(long, value_name = "ID")]
        subscription: Option<String>,
        /// pending, sent, failed or dropped
        #[arg(long)]
        state: Option<DeliveryState>,
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: u32,
    },
    /// Send what is due
    Send,
    /// Send again now what has failed or is waiting
    Retry {
        #[arg(long, value_name = "ID")]
        subscription: Option<String>,
    },
}

impl Deliveries {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store().await?;
        match self {
            Self::List { subscription, state, limit } => {
                let row =
                    |Notification {
                         id, subscription_id, state, attempts, created_at, error, news, ..
                     }| {
                        let about = news
                            .trigger
                            .or(news.gauges.first().map(|gauge| gauge.gauge_id.clone()))
                            .unwrap_or_default();
                        let error = error.unwrap_or_default().escape_debug().to_string();
                        [
                            id,
                            subscription_id,
                            created_at.format("%F %R").to_string(),
                            news.kind.name().into(),
                            about,
                            state.name().into(),
                            attempts.to_string(),
                            error,
                        ]
                    };
                let all = store.notifications(subscription.as_deref(), state, None, limit as usize).await?;
                table(
                    ["id", "subscription", "made", "type", "about", "state", "attempts", "error"],
                    all.into_iter().map(row),
                );
                return Ok(());
            }
            Self::Retry { subscription } => say!(
                "{} due again",
                counted(
                    store.retry_notifications(subscription.as_deref(), project.clock.now()).await?,
                    "notification"
                )
            ),
            Self::Send => {}
        }
        deliver(project).await
    }
}

/// Sends what is due, unless another process is doing so.
pub async fn deliver(project: &Project) -> Result<()> {
    let store = project.store().await?;
    store.tell_if_stale(project.clock.now()).await?;
    if store.count_notifications(DeliveryState::Pending).await? == 0 {
        return Ok(());
    }
    if !project.settings.deliver {
        say!("The notifications are left to another process, since `deliver` is false");
        return Ok(());
    }
    let Some(turn) = store.try_lock(Task::Delivery).await? else {
        say!(
            "Another floodcast delivers the notifications, with the settings that it was started with. `floodcast deliveries list` shows how they went"
        );
        return Ok(());
    };
    let sent = Courier::new(store.clone(), project.post(), project.clock)?.run(turn, Until::Done).await?;
    say!("{} sent", counted(sent, "notification"));
    if let Some(Notification { error, .. }) = store
        .notifications(None, Some(DeliveryState::Pending), None, 1000)
        .await?
        .into_iter()
        .rfind(|each| each.error.is_some())
    {
        let waiting = counted(store.count_notifications(DeliveryState::Pending).await?, "notification");
        warn!(
            "{waiting} will be tried again by `serve`, `run` or `deliveries send`: {}",
            error.unwrap_or_default()
        );
    }
    Ok(())
}

/// For a server. It waits its turn, and outlasts a failure of the store.
pub async fn keep_delivering(project: &Project, post: Arc<Post>) -> Result<()> {
    let store = project.store().await?;
    let courier = Courier::new(store.clone(), post, project.clock)?;
    let deliver = async || match store.try_lock(Task::Delivery).await? {
        Some(turn) => courier.run(turn, Until::Forever).await,
        None => Ok(0),
    };
    loop {
        if let Err(error) = deliver().await {
            warn!("delivery has paused: {error}");
        }
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}
