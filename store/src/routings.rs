//! What each gauge has learned from the gauges upstream. The caller chooses the form.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_scalar};

use crate::{Result, Store, gauge_queries};

impl Store {
    /// One that has another form counts as absent, because it can be fitted again.
    pub async fn routing<T: DeserializeOwned>(&self, gauge_id: &str, model: &str) -> Result<Option<T>> {
        let body = query_scalar("SELECT body FROM routings WHERE gauge_id = $1 AND model = $2");
        let body: Option<String> = body.bind(gauge_id).bind(model).fetch_optional(&self.pool).await?;
        Ok(body.and_then(|body| serde_json::from_str(&body).ok()))
    }

    pub async fn put_routing(&self, gauge_id: &str, model: &str, routing: &impl Serialize) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        if gauge_queries::exists(&mut transaction, gauge_id).await? {
            let put = query(
                "INSERT INTO routings VALUES ($1, $2, $3) ON CONFLICT (gauge_id, model) DO UPDATE SET body = $3",
            );
            put.bind(gauge_id)
                .bind(model)
                .bind(serde_json::to_string(routing)?)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
