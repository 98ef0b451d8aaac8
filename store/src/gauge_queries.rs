//! Reading gauges.

use gauges::{
    Footprint, Gauge, Grid,
    outline::{self, Rings},
};
use geo::MultiPolygon;
use sqlx::{AnyConnection, Row, any::AnyRow, query, query_as, query_scalar};

use crate::{Result, Store, Transaction, encoding::parse};

fn from_row(row: &AnyRow) -> Result<Gauge> {
    Ok(Gauge {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        lat: row.try_get("lat")?,
        lon: row.try_get("lon")?,
        area_km2: row.try_get("area_km2")?,
        water_year_start_month: row
            .try_get::<Option<i64>, _>("water_year_start_month")?
            .map(|month| month as u32),
        attributes: parse(&row.try_get::<String, _>("attributes")?)?,
        station: parse(&row.try_get::<String, _>("station")?)?,
    })
}

pub(crate) async fn gauge(connection: &mut AnyConnection, id: &str) -> Result<Option<Gauge>> {
    let row = query("SELECT * FROM gauges WHERE id = $1").bind(id).fetch_optional(connection).await?;
    row.as_ref().map(from_row).transpose()
}

/// Writers check this so that they store nothing for a gauge that was removed while they worked.
pub(crate) async fn exists(connection: &mut AnyConnection, id: &str) -> Result<bool> {
    Ok(query("SELECT 1 FROM gauges WHERE id = $1").bind(id).fetch_optional(connection).await?.is_some())
}

impl Transaction {
    pub async fn gauge(&mut self, id: &str) -> Result<Option<Gauge>> {
        gauge(self.connection(), id).await
    }

    pub async fn gauge_ids(&mut self) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT id FROM gauges").fetch_all(self.connection()).await?)
    }
}

impl Store {
    pub async fn gauge(&self, id: &str) -> Result<Option<Gauge>> {
        gauge(&mut *self.pool.acquire().await?, id).await
    }

    /// Sorted by id in Rust, independent of the database's collation. Folds and the emulator's sites depend on this
    /// order.
    pub async fn gauges(&self) -> Result<Vec<Gauge>> {
        let mut gauges: Vec<Gauge> = query("SELECT * FROM gauges")
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(from_row)
            .collect::<Result<_>>()?;
        gauges.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(gauges)
    }

    /// Deletes the gauge and all of its data.
    pub async fn remove_gauge(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        // Clear the hashes of its runs, so that an identical run is stored again if the gauge is added back.
        let clear_hashes = query(
            "UPDATE runs SET inputs_hash = '' WHERE EXISTS (SELECT 1 FROM forecasts WHERE run_id = runs.id AND gauge_id = $1)",
        );
        clear_hashes.bind(id).execute(&mut *transaction).await?;
        crate::score_tables::forget_gauge(&mut transaction, id).await?;
        for table in [
            "basins",
            "series_blocks",
            "calibrations",
            "routings",
            "flood_maps",
            "reaches",
            "warm_states",
            "forecasts",
            "shard_forecasts",
            "alerts",
            "reforecasts",
            "scores",
            "confidences",
            "weather_forecasts",
            "weather_ensembles",
            "feeds",
            "timed_readings",
            "alert_areas",
            "other_simulations",
            "other_forecasts",
        ] {
            query(sqlx::AssertSqlSafe(format!("DELETE FROM {table} WHERE gauge_id = $1")))
                .bind(id)
                .execute(&mut *transaction)
                .await?;
        }
        query("DELETE FROM gauges WHERE id = $1").bind(id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn outline(&self, gauge_id: &str) -> Result<Option<Rings>> {
        let text =
            query_scalar::<_, String>("SELECT coordinates FROM basins WHERE gauge_id = $1").bind(gauge_id);
        text.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    /// The number of outlines and the length of their text. They change with almost any change to an outline.
    pub async fn outline_totals(&self) -> Result<(i64, i64)> {
        Ok(query_as("SELECT COUNT(*), COALESCE(SUM(LENGTH(coordinates)), 0) FROM basins")
            .fetch_one(&self.pool)
            .await?)
    }

    pub async fn basin(&self, gauge_id: &str) -> Result<Option<MultiPolygon>> {
        Ok(self.outline(gauge_id).await?.map(outline::from_rings))
    }

    pub async fn alert_area(&self, gauge_id: &str) -> Result<Option<MultiPolygon>> {
        let text = query_scalar::<_, String>("SELECT coordinates FROM alert_areas WHERE gauge_id = $1")
            .bind(gauge_id);
        Ok(text.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()?.map(outline::from_rings))
    }

    /// The cells of a grid that make up the gauge's basin, or `None` if the basin is outside the grid.
    pub async fn footprint(&self, gauge: &Gauge, grid: &Grid) -> Result<Option<Footprint>> {
        Ok(grid.footprint(gauge.lon, gauge.lat, self.basin(&gauge.id).await?.as_ref()))
    }
}
