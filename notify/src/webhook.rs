//! Makes one delivery attempt to a webhook, following the Standard Webhooks specification.

use std::{sync::Arc, time::Duration};

use alerts::Subscription;
use chrono::{DateTime, Utc};
use reqwest::{Client, redirect::Policy};
use serde_json::json;
use standardwebhooks::Webhook;
use store::Notification;

use crate::{
    DeliveryConfig, SendError,
    address::{GuardedResolver, checked_url},
};

const TIMEOUT: Duration = Duration::from_secs(15);

/// The client uses no proxy, because it must connect to exactly the address that was checked.
pub fn client(config: &DeliveryConfig) -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("floodcast/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(Policy::none())
        .dns_resolver(Arc::new(GuardedResolver(config.webhooks.allow.clone())))
        .timeout(TIMEOUT)
        .pool_idle_timeout(Duration::from_secs(2))
        .build()
}

fn body(
    config: &DeliveryConfig,
    subscription: &Subscription,
    Notification { news, overtaken, created_at, .. }: &Notification,
) -> String {
    let formatter = config.phrases.formatter(&subscription.language, &config.public_url);
    let data = json!({
        "subscription_id": subscription.id,
        "exercise": news.exercise,
        "perfect_foresight": news.perfect_foresight,
        "overtaken": overtaken,
        "issue_date": news.issue_date,
        "trigger": news.trigger,
        "stage": news.stage,
        "gauges": news.gauges,
        "bulletin": news.bulletin,
        "headline": formatter.headline(news.kind.into_str(), news, *overtaken),
        "text": formatter.text(news),
        "link": formatter.link(news),
    });
    // The prefix stops a receiver that checks only `type` from acting on an exercise or an overtaken notification.
    let prefix = if news.exercise {
        "exercise."
    } else if *overtaken {
        "overtaken."
    } else {
        ""
    };
    json!({"type": format!("{prefix}{}", news.kind.into_str()), "timestamp": created_at, "data": data})
        .to_string()
}

pub(crate) async fn send(
    client: &Client,
    config: &DeliveryConfig,
    subscription: &Subscription,
    secret: &str,
    notification: &Notification,
) -> Result<(), SendError> {
    let url =
        checked_url(subscription.channel.address(), &config.webhooks.allow).map_err(SendError::temporary)?;
    // Receivers compare the timestamp with their own clock, so always use the system time.
    let (body, now) = (body(config, subscription, notification), Utc::now().timestamp());
    let signature = Webhook::new(secret)
        .and_then(|signer| signer.sign(&notification.id, now, body.as_bytes()))
        .map_err(SendError::temporary)?;
    let request = client
        .post(url)
        .header("content-type", "application/json")
        .header("webhook-id", &notification.id)
        .header("webhook-timestamp", now)
        .header("webhook-signature", signature);
    let reply = request.body(body).send().await.map_err(|error| {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        SendError::temporary(format!("the receiver did not answer: {}", causes.last().unwrap_or(&error)))
    })?;
    let wait_seconds =
        reply.headers().get("retry-after").and_then(|value| value.to_str().ok()).and_then(|text| {
            text.parse().ok().or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.timestamp() - now))
        });
    match reply.status().as_u16() {
        200..300 => Ok(()),
        410 => Err(SendError::Gone),
        _ => Err(SendError::Temporary {
            error: format!("the receiver answered {}", reply.status()),
            wait_seconds,
        }),
    }
}
