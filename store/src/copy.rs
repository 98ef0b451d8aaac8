//! Copying a whole store into an empty one, of either database.

use futures_util::{StreamExt, TryStreamExt};
use sqlx::{
    AnyConnection, AssertSqlSafe, Column, Executor, Row, ValueRef,
    any::{AnyRow, AnyTypeInfoKind},
    query,
};

use crate::{Error, Result, Store};

/// Each after those that it refers to.
const TABLES: [&str; 27] = [
    "imports",
    "gauges",
    "basins",
    "series_blocks",
    "calibrations",
    "runs",
    "forecasts",
    "alerts",
    "evaluations",
    "reforecasts",
    "scores",
    "weather_forecasts",
    "grids",
    "grid_blocks",
    "weather_ensembles",
    "weather_forecast_sources",
    "feeds",
    "memos",
    "api_keys",
    "subscriptions",
    "notifications",
    "confidences",
    "run_shards",
    "shard_forecasts",
    "evaluation_shards",
    "timed_readings",
    "alert_areas",
];
const ROWS_PER_INSERT: usize = 32;

async fn insert(connection: &mut AnyConnection, table: &str, rows: &[AnyRow]) -> Result<()> {
    let (mut tuples, mut values) = (Vec::new(), Vec::new());
    for row in rows {
        let mut places = Vec::new();
        for index in row.columns().iter().map(Column::ordinal) {
            let value = row.try_get_raw(index)?;
            // A bound null needs its column's type, and a written one does not.
            values.extend((!value.is_null()).then(|| (row, index, value.type_info().kind())));
            places.push(if value.is_null() { "NULL".into() } else { format!("${}", values.len()) });
        }
        tuples.push(format!("({})", places.join(",")));
    }
    let mut put = query(AssertSqlSafe(format!("INSERT INTO {table} VALUES {}", tuples.join(","))));
    for (row, index, kind) in values {
        put = match kind {
            AnyTypeInfoKind::Text => put.bind(row.try_get::<String, _>(index)?),
            AnyTypeInfoKind::Blob => put.bind(row.try_get::<Vec<u8>, _>(index)?),
            AnyTypeInfoKind::Double | AnyTypeInfoKind::Real => put.bind(row.try_get::<f64, _>(index)?),
            _ => put.bind(row.try_get::<i64, _>(index)?),
        };
    }
    put.execute(connection).await?;
    Ok(())
}

impl Store {
    /// As it is at one moment, whatever is written meanwhile. The copy lands whole or not at all.
    /// `on_table` gets each table's name and its number of rows.
    pub async fn copy_to(&self, target: &Self, on_table: impl Fn(&str, usize)) -> Result<()> {
        let (mut from, mut to) = (self.begin_snapshot().await?, target.begin_write().await?);
        for table in TABLES {
            if to.fetch_optional(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1"))).await?.is_some() {
                return Err(Error::Refused(format!("the database to copy to is not empty: it has {table}")));
            }
        }
        for table in TABLES {
            let (mut chunks, mut count) = (
                query(AssertSqlSafe(format!("SELECT * FROM {table}")))
                    .fetch(&mut *from)
                    .try_chunks(ROWS_PER_INSERT),
                0,
            );
            while let Some(rows) = chunks.next().await.transpose().map_err(|error| error.1)? {
                insert(&mut to, table, &rows).await?;
                count += rows.len();
            }
            on_table(table, count);
        }
        if target.file.is_none() {
            to.execute("ANALYZE").await?;
        }
        Ok(to.commit().await?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_table_is_left_out() {
        let migrations = sqlx::migrate!("../migrations");
        let made = migrations.iter().flat_map(|each| each.sql.as_str().split("CREATE TABLE ").skip(1));
        assert_eq!(made.filter_map(|rest| rest.split(' ').next()).collect::<Vec<_>>(), super::TABLES);
    }
}
