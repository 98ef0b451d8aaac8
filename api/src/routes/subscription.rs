//! The subscriptions of an API key, and their deliveries.

use alerts::{Subscription, trigger::Verdict};
use axum::{Json, extract::State, http::StatusCode};
use engine::{
    Progress, deliveries,
    subscriptions::{self, NewSubscription},
};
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
    /// What the subscription covers, in sentences.
    description: Vec<String>,
    /// The secret that signs a webhook's requests. It is returned only when it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    /// The state of each stage of the trigger when it was last assessed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    verdicts: Vec<Verdict>,
}

#[derive(Serialize, ToSchema)]
pub struct Subscriptions {
    subscriptions: Vec<Subscribed>,
}

impl Service {
    async fn subscribed(
        &self,
        stored: StoredSubscription,
        secret: Option<String>,
    ) -> Result<Subscribed, Problem> {
        let description = subscriptions::describe(&self.project, &stored.subscription).await?;
        Ok(Subscribed {
            subscription: stored.subscription,
            description,
            secret,
            verdicts: stored.state.verdicts(),
        })
    }

    pub(super) async fn find_subscription(
        &self,
        Key(owner): &Key,
        id: &str,
    ) -> Result<StoredSubscription, Problem> {
        Ok(subscriptions::find(&self.project, Some(owner), id).await?)
    }
}

/// Subscribe to gauges, an area or a trigger.
#[utoipa::path(post, path = "/v1/subscriptions", tag = "Triggers and subscriptions", request_body = NewSubscription, security(("key" = [])), responses((status = 201, description = "The subscription.", body = Subscribed), Problems, KeyProblems))]
pub async fn subscribe(
    State(service): State<Service>,
    key: Key,
    Body(new): Body<NewSubscription>,
) -> Result<(StatusCode, Json<Subscribed>), Problem> {
    let (subscription, secret) =
        new.create(&service.project, Some(key.0.clone()), &Progress::default()).await?;
    let stored = service.find_subscription(&key, &subscription.id).await?;
    Ok((StatusCode::CREATED, Json(service.subscribed(stored, secret).await?)))
}

/// List the subscriptions of this API key.
#[utoipa::path(get, path = "/v1/subscriptions", tag = "Triggers and subscriptions", security(("key" = [])), responses((status = 200, description = "All subscriptions of this API key.", body = Subscriptions), KeyProblems))]
pub async fn list_subscriptions(State(service): State<Service>, Key(owner): Key) -> Reply<Subscriptions> {
    let mut all = subscriptions::list(&service.project, Some(&owner)).await?;
    all.sort_by_key(|stored| stored.subscription.created_at);
    let mut subscriptions = Vec::new();
    for stored in all {
        subscriptions.push(service.subscribed(stored, None).await?);
    }
    Ok(Json(Subscriptions { subscriptions }))
}

/// Get one subscription.
#[utoipa::path(get, path = "/v1/subscriptions/{id}", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "The subscription.", body = Subscribed), Problems, KeyProblems))]
pub async fn get_subscription(State(service): State<Service>, key: Key, Id(id): Id) -> Reply<Subscribed> {
    Ok(Json(service.subscribed(service.find_subscription(&key, &id).await?, None).await?))
}

/// Replace a webhook's signing secret. The old one stops working at once.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/secret", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "The subscription, with its new secret.", body = Subscribed), Problems, KeyProblems))]
pub async fn replace_secret(State(service): State<Service>, key: Key, Id(id): Id) -> Reply<Subscribed> {
    let stored = service.find_subscription(&key, &id).await?;
    let secret = subscriptions::replace_secret(&service.project, &stored.subscription).await?;
    Ok(Json(service.subscribed(stored, Some(secret)).await?))
}

/// Delete a subscription and its undelivered notifications.
#[utoipa::path(delete, path = "/v1/subscriptions/{id}", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 204, description = "The subscription was deleted."), Problems, KeyProblems))]
pub async fn delete_subscription(
    State(service): State<Service>,
    key: Key,
    Id(id): Id,
) -> Result<StatusCode, Problem> {
    subscriptions::remove(&service.project, &service.find_subscription(&key, &id).await?.subscription)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/test", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 202, description = "The test message is queued."), Problems, KeyProblems))]
pub async fn send_test(State(service): State<Service>, key: Key, Id(id): Id) -> Result<StatusCode, Problem> {
    subscriptions::send_test(&service.project, &service.find_subscription(&key, &id).await?.subscription)
        .await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryQuery {
    state: Option<DeliveryState>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
    /// The pagination cursor. Take it from the `next` link.
    before: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryPage {
    deliveries: Vec<Notification>,
    next: Option<String>,
}

/// List a subscription's notifications with their delivery state, newest first.
#[utoipa::path(get, path = "/v1/subscriptions/{id}/deliveries", tag = "Triggers and subscriptions", params(("id" = String, Path), DeliveryQuery), security(("key" = [])), responses((status = 200, description = "A page of notifications.", body = DeliveryPage), Problems, KeyProblems))]
pub async fn list_deliveries(
    State(service): State<Service>,
    key: Key,
    Id(id): Id,
    Params(query, link): Params<DeliveryQuery>,
) -> Reply<DeliveryPage> {
    service.find_subscription(&key, &id).await?;
    let limit = query.limit.unwrap_or_default();
    let mut deliveries =
        service.store.notifications(Some(&id), query.state, query.before, limit.0 + 1).await?;
    let next = limit.truncate_page(&mut deliveries).map(|last| link.with("before", &last.number.to_string()));
    Ok(Json(DeliveryPage { deliveries, next }))
}

/// Retry the subscription's failed and pending notifications now.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/retry", tag = "Triggers and subscriptions", params(("id" = String, Path)), security(("key" = [])), responses((status = 202, description = "The notifications are queued for delivery."), Problems, KeyProblems))]
pub async fn retry(State(service): State<Service>, key: Key, Id(id): Id) -> Result<StatusCode, Problem> {
    service.find_subscription(&key, &id).await?;
    deliveries::retry(&service.project, Some(&id)).await?;
    Ok(StatusCode::ACCEPTED)
}
