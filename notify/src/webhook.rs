//! One attempt at one webhook, as Standard Webhooks has it.

use std::{sync::Arc, time::Duration};

use alerts::Subscription;
use chrono::{DateTime, Utc};
use reqwest::{Client, redirect::Policy};
use serde_json::json;
use standardwebhooks::Webhook;
use store::Notification;

use crate::{
    Post,
    address::{GuardedResolver, checked_url},
    courier::Refusal,
};

const TIMEOUT: Duration = Duration::from_secs(15);

/// With no proxy, since the address that is checked must be the one that is connected to.
pub fn client(post: &Post) -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("floodcast/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(Policy::none())
        .dns_resolver(Arc::new(GuardedResolver(post.webhooks.allow.clone())))
        .timeout(TIMEOUT)
        .pool_idle_timeout(Duration::from_secs(2))
        .build()
}

fn body(
    post: &Post,
    subscription: &Subscription,
    Notification { news, overtaken, created_at, .. }: &Notification,
) -> String {
    let speaker = post.phrases.speaker(&subscription.language, &post.public_url);
    let data = json!({
        "subscription_id": subscription.id,
        "exercise": news.exercise,
        "overtaken": overtaken,
        "issue_date": news.issue_date,
        "trigger": news.trigger,
        "stage": news.stage,
        "gauges": news.gauges,
        "headline": speaker.headline(news.kind.name(), news, *overtaken),
        "text": speaker.text(news),
        "link": speaker.link(news),
    });
    // A receiver that looks at nothing but the type must not act on an exercise, or on old news.
    let prefix = if news.exercise {
        "exercise."
    } else if *overtaken {
        "overtaken."
    } else {
        ""
    };
    json!({"type": format!("{prefix}{}", news.kind.name()), "timestamp": created_at, "data": data})
        .to_string()
}

pub async fn send(
    client: &Client,
    post: &Post,
    subscription: &Subscription,
    secret: &str,
    notification: &Notification,
) -> Result<(), Refusal> {
    let url = checked_url(subscription.channel.address(), &post.webhooks.allow).map_err(Refusal::of)?;
    // Receivers hold the time against their own clock, so it is always the real one.
    let (body, now) = (body(post, subscription, notification), Utc::now().timestamp());
    let signature = Webhook::new(secret)
        .and_then(|signer| signer.sign(&notification.id, now, body.as_bytes()))
        .map_err(Refusal::of)?;
    let request = client
        .post(url)
        .header("content-type", "application/json")
        .header("webhook-id", &notification.id)
        .header("webhook-timestamp", now)
        .header("webhook-signature", signature);
    let reply = request.body(body).send().await.map_err(|error| {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Refusal::of(format!("the receiver did not answer: {}", causes.last().unwrap_or(&error)))
    })?;
    let wait_seconds =
        reply.headers().get("retry-after").and_then(|value| value.to_str().ok()).and_then(|text| {
            text.parse().ok().or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.timestamp() - now))
        });
    match reply.status().as_u16() {
        200..300 => Ok(()),
        410 => Err(Refusal::Gone),
        _ => {
            Err(Refusal::Passing { error: format!("the receiver answered {}", reply.status()), wait_seconds })
        }
    }
}
