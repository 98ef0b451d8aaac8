//! Copying a whole store into an empty one, of either database.

use futures_util::{StreamExt, TryStreamExt};
use sqlx::{
    AnyConnection, AssertSqlSafe, Column, Executor, Row, ValueRef,
    any::{AnyRow, AnyTypeInfoKind},
    query,
};

use crate::{Error, Refusal, Result, Store};

/// Each table comes after the tables that its foreign keys refer to.
const TABLES: [&str; 36] = [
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
    "other_simulations",
    "other_forecasts",
    "desk_log",
    "score_columns",
    "routings",
    "jobs",
    "flood_maps",
    "reaches",
    "warm_states",
];
const ROWS_PER_INSERT: usize = 32;

async fn insert(connection: &mut AnyConnection, table: &str, rows: &[AnyRow]) -> Result<()> {
    let (mut tuples, mut values) = (Vec::new(), Vec::new());
    for row in rows {
        let mut placeholders = Vec::new();
        for index in row.columns().iter().map(Column::ordinal) {
            let value = row.try_get_raw(index)?;
            // A NULL parameter needs its column's type, so NULL is written as a literal instead.
            values.extend((!value.is_null()).then(|| (row, index, value.type_info().kind())));
            placeholders.push(if value.is_null() { "NULL".into() } else { format!("${}", values.len()) });
        }
        tuples.push(format!("({})", placeholders.join(",")));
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
    /// Copies a snapshot of the store in one transaction, so concurrent writes do not affect the copy. `on_table`
    /// gets each table's name and its number of rows, and can stop the copy with an error.
    pub async fn copy_to<E: From<Error>>(
        &self,
        target: &Self,
        on_table: impl Fn(&str, usize) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (mut from, mut to) = (self.begin_snapshot().await?, target.begin_write().await?);
        check_empty(&mut to).await?;
        for table in TABLES {
            on_table(table, copy_table(&mut from, &mut to, table).await?)?;
        }
        if target.file.is_none() {
            to.execute("ANALYZE").await.map_err(Error::from)?;
        }
        Ok(to.commit().await.map_err(Error::from)?)
    }
}

async fn check_empty(connection: &mut AnyConnection) -> Result<()> {
    for table in TABLES {
        if connection.fetch_optional(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1"))).await?.is_some()
        {
            return Err(Refusal::TargetNotEmpty(table).into());
        }
    }
    Ok(())
}

/// Returns the number of rows.
async fn copy_table(from: &mut AnyConnection, to: &mut AnyConnection, table: &str) -> Result<usize> {
    let rows = query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(from);
    let (mut chunks, mut count) = (rows.try_chunks(ROWS_PER_INSERT), 0);
    while let Some(rows) = chunks.next().await.transpose().map_err(|error| error.1)? {
        insert(to, table, &rows).await?;
        count += rows.len();
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    #[test]
    fn copy_lists_every_table_in_the_migrations() {
        let migrations = sqlx::migrate!("../migrations");
        let created = migrations.iter().flat_map(|each| each.sql.as_str().split("CREATE TABLE ").skip(1));
        assert_eq!(created.filter_map(|rest| rest.split(' ').next()).collect::<Vec<_>>(), super::TABLES);
    }
}
