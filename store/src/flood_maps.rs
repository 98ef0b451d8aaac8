//! Each gauge's flood maps. The caller chooses how to say which flood a map shows.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_as};

use crate::{Import, Result, Store, encoding::parse};

impl Store {
    /// Each flood with its `GeoTIFF`.
    pub async fn flood_maps<T: DeserializeOwned>(&self, gauge_id: &str) -> Result<Vec<(T, Vec<u8>)>> {
        let rows = query_as("SELECT flood, geotiff FROM flood_maps WHERE gauge_id = $1").bind(gauge_id);
        let rows: Vec<(String, Vec<u8>)> = rows.fetch_all(&self.pool).await?;
        rows.into_iter().map(|(flood, geotiff)| Ok((parse(&flood)?, geotiff))).collect()
    }

    pub async fn remove_flood_maps(&self, gauge_id: &str) -> Result<()> {
        query("DELETE FROM flood_maps WHERE gauge_id = $1").bind(gauge_id).execute(&self.writers).await?;
        Ok(())
    }
}

impl Import {
    /// It replaces any map of the same flood.
    pub async fn put_flood_map(
        &mut self,
        gauge_id: &str,
        flood: &impl Serialize,
        geotiff: Vec<u8>,
    ) -> Result<()> {
        let put = query(
            "INSERT INTO flood_maps VALUES ($1, $2, $3)
             ON CONFLICT (gauge_id, flood) DO UPDATE SET geotiff = $3 WHERE flood_maps.geotiff <> $3",
        );
        let put = put.bind(gauge_id).bind(serde_json::to_string(flood)?).bind(geotiff);
        self.counts.flood_maps_written += put.execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }
}
