//! The river model's kept states.

use std::collections::HashMap;

use gauges::WarmState;
use sqlx::{AssertSqlSafe, query, query_as};

use crate::{
    Result, Store,
    encoding::{pack, unpack},
};

impl Store {
    /// By gauge id. There must be at least one id.
    pub async fn warm_states(&self, gauge_ids: &[&str]) -> Result<HashMap<String, WarmState>> {
        let places: Vec<String> = (1..=gauge_ids.len()).map(|number| format!("${number}")).collect();
        let select = query_as(AssertSqlSafe(format!(
            "SELECT * FROM warm_states WHERE gauge_id IN ({})",
            places.join(",")
        )));
        let rows: Vec<(String, i64, String, Vec<u8>)> =
            gauge_ids.iter().fold(select, |select, id| select.bind(*id)).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, days, hash, state)| {
                (id, WarmState { days: days as usize, hash, values: unpack(&state) })
            })
            .collect())
    }

    pub async fn put_warm_states(&self, states: Vec<(String, WarmState)>) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for (gauge_id, WarmState { days, hash, values }) in states {
            // The gauge may have been removed meanwhile.
            let put = query(
                "INSERT INTO warm_states SELECT id, $2, $3, $4 FROM gauges WHERE id = $1
                 ON CONFLICT (gauge_id) DO UPDATE SET days = $2, hash = $3, state = $4",
            );
            put.bind(gauge_id)
                .bind(days as i64)
                .bind(hash)
                .bind(pack(values))
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
