//! The outbox: news that waits to be delivered, and how its delivery went.

use alerts::{Subscription, news::News};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, Row, any::AnyRow, query, query_as, query_scalar};
use utoipa::ToSchema;

use crate::{
    Error, Result, Store, StoredSubscription,
    encoding::parse,
    keys::token,
    subscriptions::{in_lane, lane, stop_lane},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    Pending,
    Sent,
    /// Every attempt failed. It can be retried.
    Failed,
    /// Its subscription was stopped first.
    Dropped,
}
gauges::named!(DeliveryState { Pending => "pending", Sent => "sent", Failed => "failed", Dropped => "dropped" });

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Notification {
    /// It rises with each one.
    pub number: i64,
    /// The same on every attempt.
    pub id: String,
    pub subscription_id: String,
    pub state: DeliveryState,
    /// There is later news on the same matter.
    pub overtaken: bool,
    pub attempts: usize,
    pub created_at: DateTime<Utc>,
    pub due_at: DateTime<Utc>,
    pub sent_at: Option<DateTime<Utc>>,
    /// That of the last attempt.
    pub error: Option<String>,
    pub news: News,
}

fn from_row(row: &AnyRow) -> Result<Notification> {
    let time = |seconds| DateTime::from_timestamp(seconds, 0).unwrap_or_default();
    Ok(Notification {
        number: row.try_get("number")?,
        id: row.try_get("id")?,
        subscription_id: row.try_get("subscription_id")?,
        state: row.try_get::<String, _>("state")?.parse().map_err(Error::Damaged)?,
        overtaken: row.try_get::<i64, _>("is_overtaken")? == 1,
        attempts: row.try_get::<i64, _>("attempts")? as usize,
        created_at: time(row.try_get("created_at")?),
        due_at: time(row.try_get("due_at")?),
        sent_at: row.try_get::<Option<i64>, _>("sent_at")?.map(time),
        error: row.try_get("error")?,
        news: parse(&row.try_get::<String, _>("body")?)?,
    })
}

/// For one writing transaction.
pub(crate) struct Outbox {
    last_number: i64,
    pub now: DateTime<Utc>,
}

impl Outbox {
    pub async fn open(connection: &mut AnyConnection, now: DateTime<Utc>) -> Result<Self> {
        Ok(Self {
            last_number: query_scalar("SELECT COALESCE(MAX(number), 0) FROM notifications")
                .fetch_one(connection)
                .await?,
            now,
        })
    }

    pub async fn put(
        &mut self,
        connection: &mut AnyConnection,
        subscription: &Subscription,
        all: &[News],
    ) -> Result<()> {
        let (lane, now) = (lane(subscription), self.now.timestamp());
        if !all.is_empty() {
            // New news must not wait out the backoff of old.
            query("UPDATE notifications SET due_at = $2 WHERE state = 'pending' AND lane = $1")
                .bind(&lane)
                .bind(now)
                .execute(&mut *connection)
                .await?;
        }
        for news in all {
            let overtake = query(
                "UPDATE notifications SET is_overtaken = 1
                 WHERE state IN ('pending', 'failed') AND lane = $1 AND subscription_id = $2 AND topic IN ($3, '')",
            );
            overtake.bind(&lane).bind(&subscription.id).bind(news.topic()).execute(&mut *connection).await?;
            self.last_number += 1;
            let put = query(
                "INSERT INTO notifications VALUES ($1, $2, $3, $4, $5, 'pending', 0, 0, $6, $6, NULL, NULL, $7)",
            );
            let put = put
                .bind(self.last_number)
                .bind(token("msg")?)
                .bind(&subscription.id)
                .bind(&lane)
                .bind(news.topic());
            put.bind(now).bind(serde_json::to_string(news)?).execute(&mut *connection).await?;
        }
        Ok(())
    }
}

/// How one attempt went.
#[derive(Clone, Debug)]
pub enum Attempt {
    Sent,
    /// With no time for another, it has failed for good.
    Failed {
        error: String,
        retry_at: Option<DateTime<Utc>>,
    },
    /// The receiver wants no more.
    Gone,
}

impl Store {
    /// Each lane with pending news: when its first is due, and the address that it goes to.
    pub async fn lanes(&self) -> Result<Vec<(String, i64, alerts::Channel)>> {
        let rows = query_as(
            "SELECT n.lane, n.due_at, s.address FROM notifications n JOIN subscriptions s ON s.id = n.subscription_id
             WHERE n.number IN (SELECT MIN(number) FROM notifications WHERE state = 'pending' GROUP BY lane) ORDER BY n.number",
        );
        let rows: Vec<(String, i64, String)> = rows.fetch_all(&self.pool).await?;
        let channel = |address: String| {
            if address.contains("://") {
                alerts::Channel::Webhook(address)
            } else {
                alerts::Channel::Email(address)
            }
        };
        Ok(rows.into_iter().map(|(lane, due_at, address)| (lane, due_at, channel(address))).collect())
    }

    /// The lane's first pending notifications, and its subscriptions.
    pub async fn pending(
        &self,
        lane: &str,
        limit: usize,
    ) -> Result<(Vec<Notification>, Vec<StoredSubscription>)> {
        let mut connection = self.pool.acquire().await?;
        let rows = query(
            "SELECT * FROM notifications WHERE state = 'pending' AND lane = $1 ORDER BY number LIMIT $2",
        );
        let pending = rows
            .bind(lane)
            .bind(limit as i64)
            .fetch_all(&mut *connection)
            .await?
            .iter()
            .map(from_row)
            .collect::<Result<_>>()?;
        Ok((pending, in_lane(&mut connection, lane).await?))
    }

    /// Each with its notification's id. A number could have passed to another since.
    pub async fn note_attempts(&self, attempts: &[(String, Attempt)], now: DateTime<Utc>) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for (id, attempt) in attempts {
            let (state, error, retry_at) = match attempt {
                Attempt::Sent => (DeliveryState::Sent, None, None),
                Attempt::Failed { error, retry_at: None } => {
                    (DeliveryState::Failed, Some(error.as_str()), None)
                }
                Attempt::Failed { error, retry_at } => {
                    (DeliveryState::Pending, Some(error.as_str()), *retry_at)
                }
                Attempt::Gone => (DeliveryState::Dropped, Some("the receiver answered 410 Gone"), None),
            };
            let note = query_scalar(
                "UPDATE notifications SET state = $2, error = $3, due_at = $4, sent_at = $5, attempts = attempts + 1
                 WHERE id = $1 AND state = 'pending' RETURNING lane",
            );
            let note = note.bind(id).bind(state.name()).bind(error).bind(retry_at.unwrap_or(now).timestamp());
            let lane: Option<String> = note
                .bind(error.is_none().then_some(now.timestamp()))
                .fetch_optional(&mut *transaction)
                .await?;
            if let (Some(lane), Attempt::Gone) = (lane, attempt) {
                stop_lane(&mut transaction, &lane).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    /// The newest first, from before this number.
    pub async fn notifications(
        &self,
        subscription_id: Option<&str>,
        state: Option<DeliveryState>,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Notification>> {
        let rows = query(
            "SELECT * FROM notifications WHERE ($1 IS NULL OR subscription_id = $1) AND ($2 IS NULL OR state = $2) AND number < $3
             ORDER BY number DESC LIMIT $4",
        );
        let rows = rows
            .bind(subscription_id)
            .bind(state.map(DeliveryState::name))
            .bind(before.unwrap_or(i64::MAX))
            .bind(limit as i64);
        rows.fetch_all(&self.pool).await?.iter().map(from_row).collect()
    }

    pub async fn count_notifications(&self, state: DeliveryState) -> Result<usize> {
        let count =
            query_scalar::<_, i64>("SELECT COUNT(*) FROM notifications WHERE state = $1").bind(state.name());
        Ok(count.fetch_one(&self.pool).await? as usize)
    }

    pub async fn oldest_pending(&self) -> Result<Option<DateTime<Utc>>> {
        let oldest = query_scalar::<_, Option<i64>>(
            "SELECT MIN(created_at) FROM notifications WHERE state = 'pending'",
        );
        Ok(oldest.fetch_one(&self.pool).await?.and_then(|seconds| DateTime::from_timestamp(seconds, 0)))
    }

    /// Makes all that have failed or are waiting due now, and gives their number.
    pub async fn retry_notifications(
        &self,
        subscription_id: Option<&str>,
        now: DateTime<Utc>,
    ) -> Result<usize> {
        let retry = query(
            "UPDATE notifications SET state = 'pending', attempts = 0, due_at = $2
             WHERE state IN ('pending', 'failed') AND ($1 IS NULL OR subscription_id = $1)",
        );
        let mut transaction = self.begin_write().await?;
        let retried = retry.bind(subscription_id).bind(now.timestamp()).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(retried.rows_affected() as usize)
    }
}
