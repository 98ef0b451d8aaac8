//! The outbox: queued notifications and their delivery state.

use alerts::{Subscription, news::News};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{Row, any::AnyRow, query, query_as, query_scalar};
use utoipa::ToSchema;

use crate::{
    Error, Result, Store, StoredSubscription, Transaction,
    encoding::parse,
    keys::token,
    subscriptions::{in_lane, lane, stop_lane},
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum DeliveryState {
    Pending,
    Sent,
    /// Every attempt failed. The notification can be retried.
    Failed,
    /// The subscription was stopped before the notification was delivered.
    Dropped,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Notification {
    /// A sequence number, which is higher for later notifications.
    pub number: i64,
    /// The message id, which is the same on every delivery attempt.
    pub id: String,
    pub subscription_id: String,
    pub state: DeliveryState,
    /// True if a later notification on the same topic replaced this one before it was delivered.
    pub overtaken: bool,
    pub attempts: usize,
    pub created_at: DateTime<Utc>,
    pub due_at: DateTime<Utc>,
    pub sent_at: Option<DateTime<Utc>>,
    /// The error of the last delivery attempt.
    pub error: Option<String>,
    pub news: News,
}

fn from_row(row: &AnyRow) -> Result<Notification> {
    let time = |seconds| DateTime::from_timestamp(seconds, 0).unwrap_or_default();
    Ok(Notification {
        number: row.try_get("number")?,
        id: row.try_get("id")?,
        subscription_id: row.try_get("subscription_id")?,
        state: row.try_get::<String, _>("state")?.parse().map_err(Error::damaged)?,
        overtaken: row.try_get::<i64, _>("is_overtaken")? == 1,
        attempts: row.try_get::<i64, _>("attempts")? as usize,
        created_at: time(row.try_get("created_at")?),
        due_at: time(row.try_get("due_at")?),
        sent_at: row.try_get::<Option<i64>, _>("sent_at")?.map(time),
        error: row.try_get("error")?,
        news: parse(&row.try_get::<String, _>("body")?)?,
    })
}

impl Transaction {
    /// Adds news to the outbox, due at once. Earlier unsent news on the same topic is marked as overtaken.
    pub async fn put_news(
        &mut self,
        subscription: &Subscription,
        all: &[News],
        now: DateTime<Utc>,
    ) -> Result<()> {
        let (connection, lane, now) = (self.connection(), lane(subscription), now.timestamp());
        if !all.is_empty() {
            // Cancel the lane's backoff, so that earlier failures do not delay the new notifications.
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
            let put = query(
                "INSERT INTO notifications VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM notifications),
                 $1, $2, $3, $4, 'pending', 0, 0, $5, $5, NULL, NULL, $6)",
            );
            let put = put.bind(token("msg")?).bind(&subscription.id).bind(&lane).bind(news.topic());
            put.bind(now).bind(serde_json::to_string(news)?).execute(&mut *connection).await?;
        }
        Ok(())
    }

    /// Makes every pending notification due no later than `now`.
    pub async fn make_pending_due(&mut self, now: DateTime<Utc>) -> Result<()> {
        let due = query("UPDATE notifications SET due_at = $1 WHERE state = 'pending' AND due_at > $1");
        due.bind(now.timestamp()).execute(self.connection()).await?;
        Ok(())
    }
}

/// The result of one delivery attempt.
#[derive(Clone, Debug)]
pub enum Attempt {
    Sent,
    /// If `retry_at` is `None`, the notification is not retried automatically.
    Failed {
        error: String,
        retry_at: Option<DateTime<Utc>>,
    },
    /// The receiver answered 410 Gone, so it wants no more notifications.
    Gone,
}

impl Store {
    /// Each lane (delivery queue) with pending notifications, with the due time and the channel of its first one.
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

    /// Records delivery attempts, each paired with its notification's id. Ids are used because a number can be
    /// reused after a deletion.
    pub async fn record_attempts(&self, attempts: &[(String, Attempt)], now: DateTime<Utc>) -> Result<()> {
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
            let update = query_scalar(
                "UPDATE notifications SET state = $2, error = $3, due_at = $4, sent_at = $5, attempts = attempts + 1
                 WHERE id = $1 AND state = 'pending' RETURNING lane",
            );
            let update =
                update.bind(id).bind(state.into_str()).bind(error).bind(retry_at.unwrap_or(now).timestamp());
            let lane: Option<String> = update
                .bind(error.is_none().then_some(now.timestamp()))
                .fetch_optional(&mut *transaction)
                .await?;
            if let (Some(lane), Attempt::Gone) = (lane, attempt) {
                stop_lane(&mut transaction, &lane).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    /// The notifications with a number below `before`, the newest first.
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
            .bind(state.map(|state| state.into_str()))
            .bind(before.unwrap_or(i64::MAX))
            .bind(limit as i64);
        rows.fetch_all(&self.pool).await?.iter().map(from_row).collect()
    }

    pub async fn count_notifications(&self, state: DeliveryState) -> Result<usize> {
        let count = query_scalar::<_, i64>("SELECT COUNT(*) FROM notifications WHERE state = $1")
            .bind(state.into_str());
        Ok(count.fetch_one(&self.pool).await? as usize)
    }

    pub async fn oldest_pending(&self) -> Result<Option<DateTime<Utc>>> {
        let oldest = query_scalar::<_, Option<i64>>(
            "SELECT MIN(created_at) FROM notifications WHERE state = 'pending'",
        );
        Ok(oldest.fetch_one(&self.pool).await?.and_then(|seconds| DateTime::from_timestamp(seconds, 0)))
    }

    /// Makes all failed and pending notifications due now, and returns their count.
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
