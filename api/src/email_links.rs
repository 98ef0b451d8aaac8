//! The confirm and unsubscribe links in an email. A GET request only shows a button, because mail scanners open
//! every link.

use alerts::SubscriptionStatus;
use askama::Template;
use axum::{
    extract::{Path, State},
    http::Method,
    response::Html,
};

use crate::{Service, problem::Problem};

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<!doctype html><html lang="{{ language }}"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="referrer" content="no-referrer"><title>{{ words }}</title><main>
{% if is_done %}<h1>{{ words }}</h1>{% else %}<form method="post"><button>{{ words }}</button></form>{% endif %}</main></html>"#
)]
struct Page<'a> {
    language: &'a str,
    words: String,
    is_done: bool,
}

pub async fn follow(
    State(service): State<Service>,
    method: Method,
    Path((token, action)): Path<(String, String)>,
) -> Result<Html<String>, Problem> {
    let (store, delivery) = (&service.store, &service.delivery);
    let subscription = store
        .subscription_by_token(&token)
        .await?
        .ok_or_else(|| Problem::not_found("no_subscription", "that subscription no longer exists"))?;
    let (phrase, is_done) = match (action.as_str(), method == Method::POST) {
        _ if subscription.status == SubscriptionStatus::Stopped => ("page_unsubscribed", true),
        ("confirm", false) => ("page_confirm", false),
        ("unsubscribe", false) => ("page_unsubscribe", false),
        ("confirm", true) => {
            ("page_confirmed", engine::subscriptions::confirm(&service.project, &token).await.map(|_| true)?)
        }
        ("unsubscribe", true) => ("page_unsubscribed", store.unsubscribe(&token).await?),
        _ => return Err(Problem::not_found("unknown_link", "that link is incomplete")),
    };
    let words = delivery.phrases.formatter(&subscription.language, &delivery.public_url).phrase(phrase, &[]);
    Ok(Html(Page { language: &subscription.language, words, is_done }.render().map_err(Problem::internal)?))
}
