//! Making, finding and ending subscriptions.

use alerts::{
    Channel, Subscription, SubscriptionStatus,
    news::{Heard, News, NewsKind},
};
use chrono::{DateTime, Utc};
use gauges::RunKind;
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Error, Result, Store,
    encoding::parse,
    keys::{token, webhook_secret},
    notifications::Outbox,
    runs,
    telling::Scene,
};

const MAX_PER_KEY: i64 = 1000;

pub struct StoredSubscription {
    pub subscription: Subscription,
    pub secret: String,
    pub heard: Heard,
}

pub(crate) fn lane(subscription: &Subscription) -> String {
    match &subscription.channel {
        Channel::Webhook(_) => subscription.id.clone(),
        Channel::Email(address) => address.to_lowercase(),
    }
}

fn stored((body, secret, heard): (String, String, String)) -> Result<StoredSubscription> {
    Ok(StoredSubscription { subscription: parse(&body)?, secret, heard: parse(&heard)? })
}

pub(crate) async fn in_lane(connection: &mut AnyConnection, lane: &str) -> Result<Vec<StoredSubscription>> {
    let rows = query_as("SELECT body, secret, heard_live FROM subscriptions WHERE lane = $1").bind(lane);
    rows.fetch_all(connection).await?.into_iter().map(stored).collect()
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

/// Every subscription of the lane, and what still waits to go out on it.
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

/// A new subscriber hears how things stand.
async fn welcome(
    connection: &mut AnyConnection,
    subscription: &Subscription,
    now: DateTime<Utc>,
) -> Result<()> {
    let Some(run) = runs::in_force(connection, RunKind::Live, None).await? else { return Ok(()) };
    let mut outbox = Outbox::open(connection, now).await?;
    Scene::new(connection, run, now)
        .await?
        .tell(connection, &mut outbox, subscription, &Heard::default())
        .await
}

impl Store {
    /// Gives it an id and its status, and gives a webhook's secret.
    pub async fn subscribe(&self, subscription: &mut Subscription) -> Result<Option<String>> {
        let (is_email, now) = (matches!(subscription.channel, Channel::Email(_)), subscription.created_at);
        subscription.id = token("sub")?;
        subscription.status =
            if is_email { SubscriptionStatus::Unconfirmed } else { SubscriptionStatus::Active };
        let (lane, secret) = (lane(subscription), if is_email { token("eml")? } else { webhook_secret()? });

        let mut transaction = self.begin_write().await?;
        let owned = query_scalar::<_, i64>("SELECT COUNT(*) FROM subscriptions WHERE owner = $1")
            .bind(&subscription.owner);
        if owned.fetch_one(&mut *transaction).await? >= MAX_PER_KEY {
            return Err(Error::Refused(format!("a key may have up to {MAX_PER_KEY} subscriptions")));
        }
        let waits = |held: &&StoredSubscription| {
            held.subscription.owner == subscription.owner
                && held.subscription.status == SubscriptionStatus::Unconfirmed
        };
        if subscription.owner.is_some()
            && in_lane(&mut transaction, &lane).await?.iter().filter(waits).count() >= 3
        {
            return Err(Error::Refused(
                "that address has three subscriptions that it has yet to confirm".into(),
            ));
        }
        let put = query("INSERT INTO subscriptions VALUES ($1, $2, $3, $4, $5, $6, '{}', '{}')")
            .bind(&subscription.id)
            .bind(&subscription.owner);
        put.bind(&lane)
            .bind(subscription.channel.address())
            .bind(&secret)
            .bind(serde_json::to_string(subscription)?)
            .execute(&mut *transaction)
            .await?;
        if is_email {
            Outbox::open(&mut transaction, now)
                .await?
                .put(&mut transaction, subscription, &[News::new(NewsKind::Confirm)])
                .await?;
        } else {
            welcome(&mut transaction, subscription, now).await?;
        }
        transaction.commit().await?;
        Ok((!is_email).then_some(secret))
    }

    pub async fn subscription_by_token(&self, token: &str) -> Result<Option<Subscription>> {
        by_token(&mut *self.pool.acquire().await?, token).await
    }

    /// One that has been stopped stays so.
    pub async fn confirm(&self, token: &str, now: DateTime<Utc>) -> Result<Option<Subscription>> {
        let mut transaction = self.begin_write().await?;
        let mut found = by_token(&mut transaction, token).await?;
        if let Some(subscription) =
            found.as_mut().filter(|found| found.status == SubscriptionStatus::Unconfirmed)
        {
            set_status(&mut transaction, subscription, SubscriptionStatus::Active).await?;
            welcome(&mut transaction, subscription, now).await?;
        }
        transaction.commit().await?;
        Ok(found)
    }

    /// Stops all email to the token's address, since one email speaks for all its subscriptions.
    pub async fn unsubscribe(&self, token: &str) -> Result<bool> {
        let mut transaction = self.begin_write().await?;
        let Some(subscription) = by_token(&mut transaction, token).await? else { return Ok(false) };
        stop_lane(&mut transaction, &lane(&subscription)).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Those of one key, or else all. With an id, just that one.
    pub async fn subscriptions(
        &self,
        owner: Option<&str>,
        id: Option<&str>,
    ) -> Result<Vec<StoredSubscription>> {
        let rows = query_as(
            "SELECT body, secret, heard_live FROM subscriptions WHERE ($1 IS NULL OR owner = $1) AND ($2 IS NULL OR id = $2) ORDER BY id",
        );
        rows.bind(owner).bind(id).fetch_all(&self.pool).await?.into_iter().map(stored).collect()
    }

    pub async fn delete_subscription(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        query("DELETE FROM subscriptions WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn send_test(&self, subscription: &Subscription, now: DateTime<Utc>) -> Result<()> {
        if subscription.status != SubscriptionStatus::Active {
            return Err(Error::Refused(format!("the subscription is {}", subscription.status.name())));
        }
        let mut transaction = self.begin_write().await?;
        Outbox::open(&mut transaction, now)
            .await?
            .put(&mut transaction, subscription, &[News::new(NewsKind::Test)])
            .await?;
        Ok(transaction.commit().await?)
    }
}
