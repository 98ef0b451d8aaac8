//! The latest flows and levels that came with a time of day.

use std::collections::BTreeMap;

use gauges::{Record, TimedReading, Variable};
use sqlx::{AnyConnection, query, query_as};

use crate::{Error, Import, Result, Store, encoding::parse};

type BySource = BTreeMap<(String, Variable), Vec<TimedReading>>;

async fn timed_readings(connection: &mut AnyConnection, gauge_id: &str) -> Result<BySource> {
    let rows =
        query_as("SELECT source, variable, body FROM timed_readings WHERE gauge_id = $1").bind(gauge_id);
    let decode = |(source, variable, body): (String, String, String)| {
        Ok(((source, variable.try_into().map_err(Error::damaged)?), parse(&body)?))
    };
    rows.fetch_all(connection).await?.into_iter().map(decode).collect()
}

impl Import {
    /// Merges the record's timed readings into the stored ones.
    pub(crate) async fn put_timed_readings(&mut self, record: &Record) -> Result<()> {
        if record.timed.is_empty() {
            return Ok(());
        }
        let mut stored = timed_readings(&mut self.transaction, &record.gauge.id).await?;
        for (key @ (source, variable), new) in &record.timed {
            let before = stored.remove(key).unwrap_or_default();
            let after = TimedReading::latest([&before[..], new].concat());
            self.counts.timed_readings_added +=
                after.iter().filter(|reading| !before.contains(reading)).count();
            let put = query(
                "INSERT INTO timed_readings VALUES ($1, $2, $3, $4) ON CONFLICT (gauge_id, source, variable) DO UPDATE SET body = $4",
            );
            let put = put.bind(&record.gauge.id).bind(source).bind(variable.name());
            put.bind(serde_json::to_string(&after)?).execute(&mut *self.transaction).await?;
        }
        Ok(())
    }
}

impl Store {
    pub async fn timed_readings(&self, gauge_id: &str) -> Result<BySource> {
        timed_readings(&mut *self.pool.acquire().await?, gauge_id).await
    }
}
