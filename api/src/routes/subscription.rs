//! A key's subscriptions, and their deliveries.

use alerts::{Subscription, trigger::Verdict};
use axum::{Json, extract::State, http::StatusCode};
use notify::Wish;
use serde::{Deserialize, Serialize};
use store::{DeliveryState, Notification, StoredSubscription};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    access::Key,
    problem::{KeyProblems, Problem, Problems, Reply},
    request::{Body, Id, Limit, Params},
};

#[derive(Serialize, ToSchema)]
pub struct Subscribed {
    #[serde(flatten)]
    subscription: Subscription,
    /// What a webhook's signatures are made with. It is shown only when the subscription is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    /// How each stage of a trigger stood when it was last judged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    verdicts: Vec<Verdict>,
}

impl From<StoredSubscription> for Subscribed {
    fn from(stored: StoredSubscription) -> Self {
        Self { subscription: stored.subscription, secret: None, verdicts: stored.heard.verdicts() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Subscriptions {
    subscriptions: Vec<Subscribed>,
}

impl Service {
    /// Another key's is as good as none.
    pub(super) async fn owned(&self, Key(owner): &Key, id: &str) -> Result<StoredSubscription, Problem> {
        let found = self.store.subscriptions(Some(owner), Some(id)).await?.pop();
        found.ok_or_else(|| Problem::not_found(format!("this key has no subscription {id:?}")))
    }
}

/// Subscribe to gauges, an area or a trigger.
#[utoipa::path(post, path = "/v1/subscriptions", tag = "Triggers and subscriptions", request_body = Wish, security(("key" = [])), responses((status = 201, description = "The subscription.", body = Subscribed), Problems, KeyProblems))]
pub async fn subscribe(
    State(service): State<Service>,
    key: Key,
    Body(wish): Body<Wish>,
) -> Result<(StatusCode, Json<Subscribed>), Problem> {
    let (subscription, secret) =
        wish.grant(&service.store, &service.setup.post, Some(key.0.clone()), service.clock.now()).await?;
    Ok((
        StatusCode::CREATED,
        Json(Subscribed { secret, ..service.owned(&key, &subscription.id).await?.into() }),
    ))
}

/// This key's subscriptions.
#[utoipa::path(get, path = "/v1/subscriptions", tag = "Triggers and subscriptions", security(("key" = [])), responses((status = 200, description = "All of them.", body = Subscriptions), KeyProblems))]
pub async fn list_subscriptions(State(service): State<Service>, Key(owner): Key) -> Reply<Subscriptions> {
    let all = service.store.subscriptions(Some(&owner), None).await?;
    Ok(Json(Subscriptions { subscriptions: all.into_iter().map(Into::into).collect() }))
}

/// One subscription.
#[utoipa::path(get, path = "/v1/subscriptions/{id}", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "It.", body = Subscribed), Problems, KeyProblems))]
pub async fn get_subscription(State(service): State<Service>, key: Key, Id(id): Id) -> Reply<Subscribed> {
    Ok(Json(service.owned(&key, &id).await?.into()))
}

/// Delete a subscription, with what waits to be delivered to it.
#[utoipa::path(delete, path = "/v1/subscriptions/{id}", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 204, description = "It is gone."), Problems, KeyProblems))]
pub async fn delete_subscription(
    State(service): State<Service>,
    key: Key,
    Id(id): Id,
) -> Result<StatusCode, Problem> {
    service.store.delete_subscription(&service.owned(&key, &id).await?.subscription.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/test", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 202, description = "It is on its way."), Problems, KeyProblems))]
pub async fn send_test(State(service): State<Service>, key: Key, Id(id): Id) -> Result<StatusCode, Problem> {
    service.store.send_test(&service.owned(&key, &id).await?.subscription, service.clock.now()).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryQuery {
    state: Option<DeliveryState>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
    /// Set by the `next` link.
    before: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryPage {
    deliveries: Vec<Notification>,
    next: Option<String>,
}

/// A subscription's notifications and how their delivery went, the newest first.
#[utoipa::path(get, path = "/v1/subscriptions/{id}/deliveries", tag = "Triggers and subscriptions", params(("id" = String, Path), DeliveryQuery), security(("key" = [])), responses((status = 200, description = "A page of them.", body = DeliveryPage), Problems, KeyProblems))]
pub async fn list_deliveries(
    State(service): State<Service>,
    key: Key,
    Id(id): Id,
    Params(query, link): Params<DeliveryQuery>,
) -> Reply<DeliveryPage> {
    service.owned(&key, &id).await?;
    let limit = query.limit.unwrap_or_default();
    let mut deliveries =
        service.store.notifications(Some(&id), query.state, query.before, limit.0 + 1).await?;
    let next = limit.cut(&mut deliveries).map(|last| link.with("before", &last.number.to_string()));
    Ok(Json(DeliveryPage { deliveries, next }))
}

/// Try again now what has failed or is waiting.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/retry", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 202, description = "They are due."), Problems, KeyProblems))]
pub async fn retry(State(service): State<Service>, key: Key, Id(id): Id) -> Result<StatusCode, Problem> {
    service.owned(&key, &id).await?;
    service.store.retry_notifications(Some(&id), service.clock.now()).await?;
    Ok(StatusCode::ACCEPTED)
}
