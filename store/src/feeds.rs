//! Each gauge's feed, which is kept from one fetch to the next.

use std::collections::BTreeMap;

use gauges::Feed;
use sqlx::{query, query_as};

use crate::{Result, Store, encoding::parse};

impl Store {
    /// All feeds, keyed by gauge id.
    pub async fn feeds(&self) -> Result<BTreeMap<String, Feed>> {
        let rows: Vec<(String, String)> =
            query_as("SELECT gauge_id, body FROM feeds").fetch_all(&self.pool).await?;
        rows.into_iter().map(|(id, body)| Ok((id, parse(&body)?))).collect()
    }

    pub async fn has_feeds(&self) -> Result<bool> {
        Ok(query("SELECT gauge_id FROM feeds LIMIT 1").fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn has_feed(&self, gauge_id: &str) -> Result<bool> {
        Ok(query("SELECT 1 FROM feeds WHERE gauge_id = $1")
            .bind(gauge_id)
            .fetch_optional(&self.pool)
            .await?
            .is_some())
    }

    /// Each feed comes with its gauge's id.
    pub async fn put_feeds(&self, feeds: &[(&str, &Feed)]) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for (gauge_id, feed) in feeds {
            let put =
                query("INSERT INTO feeds VALUES ($1, $2) ON CONFLICT (gauge_id) DO UPDATE SET body = $2");
            put.bind(gauge_id).bind(serde_json::to_string(feed)?).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(())
    }
}
