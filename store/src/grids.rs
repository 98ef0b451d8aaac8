//! Gridded archives, stored in blocks that each hold one field for a range of days.

use gauges::{Date, Field, Grid, Period, add_days, days_between, new_year};
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, query, query_scalar};

use crate::{
    Import, Result, Store,
    encoding::{pack, parse, unpack},
    import::Block,
};

const VALUES_PER_BLOCK: usize = 65_536;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredGrid {
    pub name: String,
    pub grid: Grid,
    pub fields: Vec<Field>,
    pub period: Period,
}

impl StoredGrid {
    /// The number and period of each block that overlaps `days`.
    fn blocks(&self, days: Period) -> impl Iterator<Item = (i64, Period)> + use<> {
        let length = (VALUES_PER_BLOCK / self.grid.cells()).clamp(1, 366) as i64;
        let number = |day: Date| days_between(new_year(1970), day).div_euclid(length);
        (number(days.from)..=number(days.to)).map(move |block| {
            let from = add_days(new_year(1970), block * length);
            (block, Period { from, to: add_days(from, length - 1) })
        })
    }

    /// Copies the overlapping days from one `[days, cells]` array to another.
    fn copy(&self, (from, from_days): (&[f32], Period), (to, to_days): (&mut [f32], Period)) {
        let Some(shared) = from_days.overlap(to_days).filter(|_| !from.is_empty()) else { return };
        let start = |days: Period| days_between(days.from, shared.from) as usize * self.grid.cells();
        let count = shared.len_days() * self.grid.cells();
        to[start(to_days)..][..count].copy_from_slice(&from[start(from_days)..][..count]);
    }

    async fn block(&self, connection: &mut AnyConnection, field: &str, block: i64) -> Result<Vec<f32>> {
        let stored =
            query_scalar("SELECT cell_values FROM grid_blocks WHERE grid = $1 AND field = $2 AND block = $3");
        let stored: Option<Vec<u8>> =
            stored.bind(&self.name).bind(field).bind(block).fetch_optional(connection).await?;
        Ok(unpack(&stored.unwrap_or_default()))
    }
}

async fn grids(connection: &mut AnyConnection) -> Result<Vec<StoredGrid>> {
    let bodies: Vec<String> =
        query_scalar("SELECT body FROM grids ORDER BY name").fetch_all(connection).await?;
    bodies.iter().map(|body| parse(body)).collect()
}

impl Import {
    pub async fn grid(&mut self, name: &str) -> Result<Option<StoredGrid>> {
        Ok(grids(&mut self.transaction).await?.into_iter().find(|grid| grid.name == name))
    }

    /// If the grid is already stored, its axes must not change.
    pub async fn put_grid(&mut self, grid: &StoredGrid) -> Result<()> {
        let put = query("INSERT INTO grids VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2");
        put.bind(&grid.name).bind(serde_json::to_string(grid)?).execute(&mut *self.transaction).await?;
        Ok(())
    }

    pub async fn drop_grid_field(&mut self, grid: &mut StoredGrid, field: &str) -> Result<()> {
        let delete =
            query("DELETE FROM grid_blocks WHERE grid = $1 AND field = $2").bind(&grid.name).bind(field);
        delete.execute(&mut *self.transaction).await?;
        grid.fields.retain(|stored| stored.name != field);
        Ok(())
    }

    /// Merges `values`, of shape `[days, cells]`, into the stored values. A missing value never erases a stored
    /// value.
    pub async fn put_grid_days(
        &mut self,
        grid: &StoredGrid,
        field: &str,
        days: Period,
        values: &[f32],
    ) -> Result<()> {
        for (number, block_days) in grid.blocks(days) {
            let mut new = vec![f32::NAN; block_days.len_days() * grid.grid.cells()];
            grid.copy((values, days), (&mut new, block_days));
            let mut block = Block::new(grid.block(&mut self.transaction, field, number).await?);
            block.overlay(&new, &mut self.counts);
            if block.first_change.is_some() {
                let put = query(
                    "INSERT INTO grid_blocks VALUES ($1, $2, $3, $4)
                     ON CONFLICT (grid, field, block) DO UPDATE SET cell_values = $4",
                );
                let put = put.bind(&grid.name).bind(field).bind(number).bind(pack(block.values));
                put.execute(&mut *self.transaction).await?;
            }
        }
        Ok(())
    }
}

impl Store {
    pub async fn grids(&self) -> Result<Vec<StoredGrid>> {
        grids(&mut *self.pool.acquire().await?).await
    }

    /// Returns an array of shape `[days, cells]`.
    pub async fn grid_days(&self, grid: &StoredGrid, field: &str, days: Period) -> Result<Vec<f32>> {
        let mut values = vec![f32::NAN; days.len_days() * grid.grid.cells()];
        let mut connection = self.pool.acquire().await?;
        for (number, block_days) in grid.blocks(days) {
            grid.copy((&grid.block(&mut connection, field, number).await?, block_days), (&mut values, days));
        }
        Ok(values)
    }
}
