//! `floodcast deliveries`.

use anyhow::Result;
use clap::Subcommand;
use engine::deliveries::{self, DeliveryReport};
use store::{DeliveryState, Notification};
use wording::counted;

use super::Context;
use crate::output::{say, table};

#[derive(Subcommand)]
pub enum Deliveries {
    /// List notifications and how their delivery went, the newest first
    List {
        /// Only the notifications of this subscription
        #[arg(long, value_name = "ID")]
        subscription: Option<String>,
        /// Only the notifications in this state: pending, sent, failed or dropped
        #[arg(long, value_parser = gauges::parse_name::<DeliveryState>)]
        state: Option<DeliveryState>,
        /// List at most this many
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: u32,
    },
    /// Send the notifications that are due
    Send,
    /// Send the failed and the waiting notifications now
    Retry {
        /// Only the notifications of this subscription
        #[arg(long, value_name = "ID")]
        subscription: Option<String>,
    },
}

impl Deliveries {
    pub async fn run(self, context @ Context { project, .. }: &Context) -> Result<()> {
        match self {
            Self::List { subscription, state, limit } => {
                let all = deliveries::list(project, subscription.as_deref(), state, limit as usize).await?;
                table(
                    ["id", "subscription", "made", "type", "about", "state", "attempts", "error"],
                    all.into_iter().map(row),
                );
                return Ok(());
            }
            Self::Retry { subscription } => {
                say!(
                    "{} due again",
                    counted(deliveries::retry(project, subscription.as_deref()).await?, "notification")
                );
            }
            Self::Send => {}
        }
        deliver(context).await.map(drop)
    }
}

fn row(
    Notification { id, subscription_id, state, attempts, created_at, error, news, .. }: Notification,
) -> [String; 8] {
    let about = news.trigger.or(news.gauges.first().map(|gauge| gauge.gauge_id.clone()));
    [
        id,
        subscription_id,
        created_at.format("%F %R").to_string(),
        format!("{}{}", if news.exercise { "exercise." } else { "" }, news.kind.into_str()),
        about.unwrap_or_default(),
        state.into_str().into(),
        attempts.to_string(),
        error.unwrap_or_default().escape_debug().to_string(),
    ]
}

pub async fn deliver(Context { project, progress, .. }: &Context) -> Result<DeliveryReport> {
    let report = deliveries::deliver(project, progress).await?;
    print_delivery(report);
    Ok(report)
}

/// After a live forecast, which may have held some alerts.
pub async fn deliver_all(context @ Context { project, progress, .. }: &Context) -> Result<()> {
    let delivery = deliver(context).await.map(drop);
    engine::desk::wait_for_holds(project, progress).await?;
    delivery
}

pub fn print_delivery(report: DeliveryReport) {
    match report {
        DeliveryReport::NothingPending => {}
        DeliveryReport::Disabled => {
            say!("The notifications are left to another process, since `deliver` is false");
        }
        DeliveryReport::LeftToOtherProcess => say!(
            "Another floodcast process delivers the notifications, with the settings that it was started \
             with. `floodcast deliveries list` shows the results"
        ),
        DeliveryReport::Sent(count) => say!("{} sent", counted(count, "notification")),
    }
}
