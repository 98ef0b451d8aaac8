//! Creates, finds and stops subscriptions.

use alerts::{Channel, Subscription, SubscriptionStatus, news::SubscriberState};
use gauges::RunKind;
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Result, Store, Transaction,
    encoding::parse,
    keys::{token, webhook_secret},
};

pub struct StoredSubscription {
    pub subscription: Subscription,
    pub secret: String,
    /// What the subscriber has already been notified of, for live runs.
    pub state: SubscriberState,
}

/// The key of the subscription's lane: a queue whose notifications are delivered in order.
/// Each webhook subscription has its own lane. All subscriptions of one email address share a lane.
pub(crate) fn lane(subscription: &Subscription) -> String {
    match &subscription.channel {
        Channel::Webhook(_) => subscription.id.clone(),
        Channel::Email(address) => address.to_lowercase(),
    }
}

fn from_row((body, secret, state): (String, String, String)) -> Result<StoredSubscription> {
    Ok(StoredSubscription { subscription: parse(&body)?, secret, state: parse(&state)? })
}

pub(crate) async fn in_lane(connection: &mut AnyConnection, lane: &str) -> Result<Vec<StoredSubscription>> {
    let rows = query_as("SELECT body, secret, heard_live FROM subscriptions WHERE lane = $1").bind(lane);
    rows.fetch_all(connection).await?.into_iter().map(from_row).collect()
}

async fn by_token(connection: &mut AnyConnection, token: &str) -> Result<Option<Subscription>> {
    let body: Option<String> = query_scalar("SELECT body FROM subscriptions WHERE secret = $1")
        .bind(token)
        .fetch_optional(connection)
        .await?;
    Ok(body
        .as_deref()
        .map(parse::<Subscription>)
        .transpose()?
        .filter(|found| matches!(found.channel, Channel::Email(_))))
}

async fn set_status(
    connection: &mut AnyConnection,
    subscription: &mut Subscription,
    status: SubscriptionStatus,
) -> Result<()> {
    subscription.status = status;
    let put = query("UPDATE subscriptions SET body = $2 WHERE id = $1").bind(&subscription.id);
    put.bind(serde_json::to_string(subscription)?).execute(connection).await?;
    Ok(())
}

/// Stops every subscription of the lane, and drops its unsent notifications.
pub(crate) async fn stop_lane(connection: &mut AnyConnection, lane: &str) -> Result<()> {
    for StoredSubscription { mut subscription, .. } in in_lane(connection, lane).await? {
        set_status(connection, &mut subscription, SubscriptionStatus::Stopped).await?;
    }
    query("UPDATE notifications SET state = 'dropped' WHERE state IN ('pending', 'failed') AND lane = $1")
        .bind(lane)
        .execute(connection)
        .await?;
    Ok(())
}

impl Transaction {
    /// Gives the subscription an id and stores it. Returns a webhook's signing secret, or the token of an email's links.
    pub async fn put_subscription(&mut self, subscription: &mut Subscription) -> Result<String> {
        subscription.id = token("sub")?;
        let secret = match subscription.channel {
            Channel::Email(_) => token("eml")?,
            Channel::Webhook(_) => webhook_secret()?,
        };
        query("INSERT INTO subscriptions VALUES ($1, $2, $3, $4, $5, $6, '{}', '{}')")
            .bind(&subscription.id)
            .bind(&subscription.owner)
            .bind(lane(subscription))
            .bind(subscription.channel.address())
            .bind(&secret)
            .bind(serde_json::to_string(subscription)?)
            .execute(self.connection())
            .await?;
        Ok(secret)
    }

    pub async fn count_subscriptions(&mut self, owner: &str) -> Result<usize> {
        let count = query_scalar::<_, i64>("SELECT COUNT(*) FROM subscriptions WHERE owner = $1").bind(owner);
        Ok(count.fetch_one(self.connection()).await? as usize)
    }

    /// The stored subscriptions that share this subscription's lane.
    pub async fn subscriptions_to_same_address(
        &mut self,
        subscription: &Subscription,
    ) -> Result<Vec<StoredSubscription>> {
        in_lane(self.connection(), &lane(subscription)).await
    }

    pub async fn subscription_by_token(&mut self, token: &str) -> Result<Option<Subscription>> {
        by_token(self.connection(), token).await
    }

    pub async fn set_status(
        &mut self,
        subscription: &mut Subscription,
        status: SubscriptionStatus,
    ) -> Result<()> {
        set_status(self.connection(), subscription, status).await
    }

    /// Every subscription, with what it has already been notified of for this kind of run.
    pub async fn subscribers(&mut self, kind: RunKind) -> Result<Vec<(Subscription, SubscriberState)>> {
        let rows = match kind {
            RunKind::Live => query_as("SELECT body, heard_live FROM subscriptions ORDER BY id"),
            RunKind::Replay => query_as("SELECT body, heard_replay FROM subscriptions ORDER BY id"),
        };
        let rows: Vec<(String, String)> = rows.fetch_all(self.connection()).await?;
        rows.iter().map(|(body, state)| Ok((parse(body)?, parse(state)?))).collect()
    }

    pub async fn put_subscriber_state(
        &mut self,
        id: &str,
        kind: RunKind,
        state: &SubscriberState,
    ) -> Result<()> {
        let put = match kind {
            RunKind::Live => query("UPDATE subscriptions SET heard_live = $2 WHERE id = $1"),
            RunKind::Replay => query("UPDATE subscriptions SET heard_replay = $2 WHERE id = $1"),
        };
        put.bind(id).bind(serde_json::to_string(state)?).execute(self.connection()).await?;
        Ok(())
    }
}

impl Store {
    pub async fn subscription_by_token(&self, token: &str) -> Result<Option<Subscription>> {
        by_token(&mut *self.pool.acquire().await?, token).await
    }

    /// Stops all subscriptions of the token's email address, because one email covers all of them.
    pub async fn unsubscribe(&self, token: &str) -> Result<bool> {
        let mut transaction = self.begin_write().await?;
        let Some(subscription) = by_token(&mut transaction, token).await? else { return Ok(false) };
        stop_lane(&mut transaction, &lane(&subscription)).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// All subscriptions, optionally filtered by the owning API key's name and by id.
    pub async fn subscriptions(
        &self,
        owner: Option<&str>,
        id: Option<&str>,
    ) -> Result<Vec<StoredSubscription>> {
        let rows = query_as(
            "SELECT body, secret, heard_live FROM subscriptions WHERE ($1 IS NULL OR owner = $1) AND ($2 IS NULL OR id = $2) ORDER BY id",
        );
        rows.bind(owner).bind(id).fetch_all(&self.pool).await?.into_iter().map(from_row).collect()
    }

    /// Gives a webhook a new signing secret, and returns it.
    pub async fn replace_secret(&self, id: &str) -> Result<String> {
        let (secret, mut transaction) = (webhook_secret()?, self.begin_write().await?);
        let put = query("UPDATE subscriptions SET secret = $2 WHERE id = $1").bind(id).bind(&secret);
        put.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(secret)
    }

    pub async fn delete_subscription(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        query("DELETE FROM subscriptions WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}
