//! The links in an email. Opening one only shows a button, since mail scanners open every link.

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
    let (store, post) = (&service.store, &service.setup.post);
    let subscription = store
        .subscription_by_token(&token)
        .await?
        .ok_or_else(|| Problem::not_found("that subscription no longer exists"))?;
    let (phrase, is_done) = match (action.as_str(), method == Method::POST) {
        _ if subscription.status == SubscriptionStatus::Stopped => ("page_unsubscribed", true),
        ("confirm", false) => ("page_confirm", false),
        ("unsubscribe", false) => ("page_unsubscribe", false),
        ("confirm", true) => ("page_confirmed", store.confirm(&token, service.clock.now()).await?.is_some()),
        ("unsubscribe", true) => ("page_unsubscribed", store.unsubscribe(&token).await?),
        _ => return Err(Problem::not_found("that link is incomplete")),
    };
    let words = post.phrases.speaker(&subscription.language, &post.public_url).say(phrase, &[]);
    Ok(Html(Page { language: &subscription.language, words, is_done }.render().map_err(Problem::internal)?))
}
