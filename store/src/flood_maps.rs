//! Each gauge's flood maps, and what is derived from them.

use gauges::{Flood, Reach};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_as, query_scalar};

use crate::{Import, Result, Store, Transaction, encoding::parse};

impl Transaction {
    /// Each flood with its `GeoTIFF`.
    pub async fn flood_maps(&mut self, gauge_id: &str) -> Result<Vec<(Flood, Vec<u8>)>> {
        let rows = query_as("SELECT flood, geotiff FROM flood_maps WHERE gauge_id = $1").bind(gauge_id);
        let rows: Vec<(String, Vec<u8>)> = rows.fetch_all(self.connection()).await?;
        rows.into_iter().map(|(flood, geotiff)| Ok((parse(&flood)?, geotiff))).collect()
    }

    /// The ids of the gauges that have flood maps, in order.
    pub async fn mapped_gauges(&mut self) -> Result<std::collections::BTreeSet<String>> {
        let ids = query_scalar("SELECT gauge_id FROM reaches").fetch_all(self.connection()).await?;
        Ok(ids.into_iter().collect())
    }

    pub async fn reach(&mut self, gauge_id: &str) -> Result<Option<Reach>> {
        let body = query_scalar::<_, String>("SELECT body FROM reaches WHERE gauge_id = $1").bind(gauge_id);
        body.fetch_optional(self.connection()).await?.as_deref().map(parse).transpose()
    }

    /// The gauge must have a reach.
    pub async fn exposure<T: DeserializeOwned>(&mut self, gauge_id: &str) -> Result<T> {
        let body =
            query_scalar::<_, String>("SELECT exposure FROM reaches WHERE gauge_id = $1").bind(gauge_id);
        parse(&body.fetch_one(self.connection()).await?)
    }

    /// The gauge must have a reach.
    pub async fn flood_steps(&mut self, gauge_id: &str) -> Result<Vec<u8>> {
        let geotiff = query_scalar("SELECT steps FROM reaches WHERE gauge_id = $1").bind(gauge_id);
        Ok(geotiff.fetch_one(self.connection()).await?)
    }
}

impl Store {
    pub async fn reach(&self, gauge_id: &str) -> Result<Option<Reach>> {
        self.snapshot().await?.reach(gauge_id).await
    }
}

impl Import {
    pub async fn remove_flood_maps(&mut self, gauge_id: &str) -> Result<()> {
        for delete in
            ["DELETE FROM flood_maps WHERE gauge_id = $1", "DELETE FROM reaches WHERE gauge_id = $1"]
        {
            self.has_other_change |=
                query(delete).bind(gauge_id).execute(&mut *self.transaction).await?.rows_affected() > 0;
        }
        Ok(())
    }

    /// It replaces any map of the same flood. The gauge's reach must then be stored too.
    pub async fn put_flood_map(&mut self, gauge_id: &str, flood: Flood, geotiff: Vec<u8>) -> Result<()> {
        let put = query(
            "INSERT INTO flood_maps VALUES ($1, $2, $3)
             ON CONFLICT (gauge_id, flood) DO UPDATE SET geotiff = $3 WHERE flood_maps.geotiff <> $3",
        );
        let put = put.bind(gauge_id).bind(serde_json::to_string(&flood)?).bind(geotiff);
        self.counts.flood_maps_written += put.execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }

    pub async fn put_reach(
        &mut self,
        gauge_id: &str,
        reach: &Reach,
        exposure: &impl Serialize,
        steps: Vec<u8>,
    ) -> Result<()> {
        let put = query(
            "INSERT INTO reaches VALUES ($1, $2, $3, $4) ON CONFLICT (gauge_id) DO UPDATE SET body = $2, exposure = $3, steps = $4
             WHERE reaches.body <> $2 OR reaches.exposure <> $3 OR reaches.steps <> $4",
        );
        let put =
            put.bind(gauge_id).bind(serde_json::to_string(reach)?).bind(serde_json::to_string(exposure)?);
        self.counts.reaches_written +=
            put.bind(steps).execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }
}
