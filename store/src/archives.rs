//! Archived weather forecasts, stored in one block for each year of issue dates.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Datelike;
use gauges::{Date, Member, Period, Record, ensemble_mean, new_year};
use sqlx::{query, query_as};

use crate::{
    Import, Result, Store,
    encoding::{pack, parse_date, unpack, weather_from, weather_values},
    import::Block,
};

/// The forecasts of a block, one for each issue date from 1 January.
fn decode(values: &[u8], lead_days: i64) -> Vec<Member> {
    unpack(values).chunks(2 * lead_days as usize).map(weather_from).collect()
}

/// A named source of weather forecasts, summarised over all gauges.
#[derive(Clone, Debug, PartialEq)]
pub struct ForecastSource {
    pub name: String,
    pub issued: Period,
    pub is_ensemble: bool,
}

impl Import {
    /// Merges the record's weather forecasts into the stored ones. A missing value never erases a stored value.
    pub(crate) async fn put_forecasts(&mut self, record: &Record) -> Result<()> {
        let id = &record.gauge.id;
        for (source, archive) in &record.archives {
            self.put_archive(id, source, archive, false).await?;
        }
        for (source, ensembles) in &record.ensembles {
            let mut means = BTreeMap::new();
            for (&date, ensemble) in ensembles {
                means.insert(date, ensemble_mean(&self.put_ensemble(id, source, date, ensemble).await?));
            }
            // The members are already counted, so their means must not add to the import's counts.
            let counts_before = self.counts;
            self.put_archive(id, source, &means, true).await?;
            self.counts = counts_before;
        }
        Ok(())
    }

    /// Deletes the gauge's weather forecasts and members from every source whose name starts with `prefix`.
    pub async fn erase_forecasts(&mut self, gauge_id: &str, prefix: &str) -> Result<()> {
        let statements = [
            "DELETE FROM weather_forecasts WHERE gauge_id = $1 AND SUBSTR(source, 1, LENGTH($2)) = $2",
            "DELETE FROM weather_ensembles WHERE gauge_id = $1 AND SUBSTR(source, 1, LENGTH($2)) = $2",
        ];
        self.erase_rows(statements, gauge_id, prefix).await
    }

    async fn put_archive(
        &mut self,
        gauge_id: &str,
        source: &str,
        archive: &BTreeMap<Date, Member>,
        is_ensemble: bool,
    ) -> Result<()> {
        let Some((first, last)) = archive.keys().next().zip(archive.keys().next_back()) else {
            return Ok(());
        };
        let upsert = query(
            "INSERT INTO weather_forecast_sources AS s VALUES ($1, $2, $3, $4) ON CONFLICT (source) DO UPDATE SET
                 first_date = CASE WHEN s.first_date < $2 THEN s.first_date ELSE $2 END,
                 last_date = CASE WHEN s.last_date > $3 THEN s.last_date ELSE $3 END,
                 is_ensemble = $4",
        );
        let upsert =
            upsert.bind(source).bind(first.to_string()).bind(last.to_string()).bind(i64::from(is_ensemble));
        upsert.execute(&mut *self.transaction).await?;
        for year in archive.keys().map(Datelike::year).collect::<BTreeSet<i32>>() {
            let stored = query_as(
                "SELECT weeks, lead_days FROM weather_forecasts WHERE gauge_id = $1 AND year = $2 AND source = $3",
            );
            let stored = stored.bind(gauge_id).bind(i64::from(year)).bind(source);
            let stored: Option<(Vec<u8>, i64)> = stored.fetch_optional(&mut *self.transaction).await?;
            let stored = stored.map_or_else(Vec::new, |(values, lead_days)| decode(&values, lead_days));
            let new: Vec<&[_]> = Period::year(year)
                .days()
                .map(|date| archive.get(&date).map_or(&[][..], Vec::as_slice))
                .collect();
            // Shorter forecasts are padded to the length of the longest in the block.
            let lead_days =
                stored.iter().map(Vec::len).chain(new.iter().map(|days| days.len())).fold(0, usize::max);
            let mut block =
                Block::new(stored.iter().flat_map(|days| weather_values(days, lead_days)).collect());
            let values: Vec<f32> = new.iter().flat_map(|days| weather_values(days, lead_days)).collect();
            block.overlay(&values, &mut self.counts);
            if block.first_change.is_some() {
                let put = query(
                    "INSERT INTO weather_forecasts VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (gauge_id, year, source) DO UPDATE SET weeks = $4, lead_days = $5",
                );
                let put = put
                    .bind(gauge_id)
                    .bind(i64::from(year))
                    .bind(source)
                    .bind(pack(block.values))
                    .bind(lead_days as i64);
                put.execute(&mut *self.transaction).await?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// The gauge's weather forecasts that were issued in the period, keyed by source.
    pub async fn archives(
        &self,
        gauge_id: &str,
        issued: Period,
    ) -> Result<BTreeMap<String, BTreeMap<Date, Member>>> {
        let blocks = query_as(
            "SELECT year, source, weeks, lead_days FROM weather_forecasts WHERE gauge_id = $1 AND year BETWEEN $2 AND $3",
        );
        let [from, to] = crate::series::years(issued);
        let blocks: Vec<(i64, String, Vec<u8>, i64)> =
            blocks.bind(gauge_id).bind(from).bind(to).fetch_all(&self.pool).await?;
        let mut archives: BTreeMap<String, BTreeMap<Date, Member>> = BTreeMap::new();
        for (year, source, values, lead_days) in blocks {
            let values = unpack(&values);
            let forecasts = new_year(year as i32).iter_days().zip(values.chunks(2 * lead_days as usize));
            let forecasts = forecasts.filter(|(date, values)| {
                issued.contains(*date) && values.iter().any(|value| !value.is_nan())
            });
            archives
                .entry(source)
                .or_default()
                .extend(forecasts.map(|(date, values)| (date, weather_from(values))));
        }
        Ok(archives)
    }

    /// The names of the sources of single forecasts (not ensembles), whose errors a model can learn.
    pub async fn archive_names(&self) -> Result<Vec<String>> {
        Ok(self
            .forecast_sources()
            .await?
            .into_iter()
            .filter(|source| !source.is_ensemble)
            .map(|source| source.name)
            .collect())
    }

    /// Sorted by name in Rust, so that the order does not depend on the database's collation.
    pub async fn forecast_sources(&self) -> Result<Vec<ForecastSource>> {
        let source = |(name, first, last, is_ensemble): (String, String, String, i64)| {
            let issued = Period { from: parse_date(&first)?, to: parse_date(&last)? };
            Ok(ForecastSource { name, issued, is_ensemble: is_ensemble == 1 })
        };
        let mut rows = query_as("SELECT * FROM weather_forecast_sources").fetch_all(&self.pool).await?;
        rows.sort();
        rows.into_iter().map(source).collect()
    }
}
