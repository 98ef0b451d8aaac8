//! Archived weather forecasts, in blocks of a year's issue dates.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Datelike;
use gauges::{Date, DayWeather, LEAD_DAYS, Member, Period, Record, ensemble_mean, new_year};
use sqlx::{query, query_as, query_scalar};

use crate::{
    Import, Result, Store,
    encoding::{pack, parse_date, unpack, weather_from, weather_values},
    import::Block,
};

const WEEK_WIDTH: usize = 2 * LEAD_DAYS;

/// The forecasts of one name, at any gauge.
#[derive(Clone, Debug, PartialEq)]
pub struct ForecastSource {
    pub name: String,
    pub issued: Period,
    pub is_ensemble: bool,
}

impl Import {
    /// Lays the record's forecasts over those stored. A missing value never erases one.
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
            // The members have been counted, and their means are nothing new.
            let counted = self.outcome;
            self.put_archive(id, source, &means, true).await?;
            self.outcome = counted;
        }
        Ok(())
    }

    /// Takes out the gauge's forecasts and members of each source whose name starts like this.
    pub async fn erase_forecasts(&mut self, gauge_id: &str, prefix: &str) -> Result<()> {
        for sql in [
            "DELETE FROM weather_forecasts WHERE gauge_id = $1 AND SUBSTR(source, 1, LENGTH($2)) = $2",
            "DELETE FROM weather_ensembles WHERE gauge_id = $1 AND SUBSTR(source, 1, LENGTH($2)) = $2",
        ] {
            let erased = query(sql).bind(gauge_id).bind(prefix).execute(&mut *self.transaction).await?;
            self.outcome.values_erased += erased.rows_affected() as usize;
        }
        Ok(())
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
        let listed = query(
            "INSERT INTO weather_forecast_sources AS s VALUES ($1, $2, $3, $4) ON CONFLICT (source) DO UPDATE SET
                 first_date = CASE WHEN s.first_date < $2 THEN s.first_date ELSE $2 END,
                 last_date = CASE WHEN s.last_date > $3 THEN s.last_date ELSE $3 END,
                 is_ensemble = $4",
        );
        let listed =
            listed.bind(source).bind(first.to_string()).bind(last.to_string()).bind(i64::from(is_ensemble));
        listed.execute(&mut *self.transaction).await?;
        for year in archive.keys().map(Datelike::year).collect::<BTreeSet<i32>>() {
            let stored = query_scalar(
                "SELECT weeks FROM weather_forecasts WHERE gauge_id = $1 AND year = $2 AND source = $3",
            );
            let stored = stored.bind(gauge_id).bind(i64::from(year)).bind(source);
            let stored: Option<Vec<u8>> = stored.fetch_optional(&mut *self.transaction).await?;
            let mut block = Block::new(unpack(&stored.unwrap_or_default()));
            let week = |date| archive.get(&date).copied().unwrap_or([DayWeather::MISSING; LEAD_DAYS]);
            let values = weather_values(Period::year(year).days().flat_map(week));
            block.overlay(&values.collect::<Vec<_>>(), &mut self.outcome);
            if block.first_change.is_some() {
                let put = query(
                    "INSERT INTO weather_forecasts VALUES ($1, $2, $3, $4)
                     ON CONFLICT (gauge_id, year, source) DO UPDATE SET weeks = $4",
                );
                let put = put.bind(gauge_id).bind(i64::from(year)).bind(source).bind(pack(block.values));
                put.execute(&mut *self.transaction).await?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// By source: the gauge's forecasts that were issued in the period.
    pub async fn archives(
        &self,
        gauge_id: &str,
        issued: Period,
    ) -> Result<BTreeMap<String, BTreeMap<Date, Member>>> {
        let blocks = query_as(
            "SELECT year, source, weeks FROM weather_forecasts WHERE gauge_id = $1 AND year BETWEEN $2 AND $3",
        );
        let [from, to] = crate::series::years(issued);
        let blocks: Vec<(i64, String, Vec<u8>)> =
            blocks.bind(gauge_id).bind(from).bind(to).fetch_all(&self.pool).await?;
        let mut archives: BTreeMap<String, BTreeMap<Date, Member>> = BTreeMap::new();
        for (year, source, weeks) in blocks {
            let values = unpack(&weeks);
            let weeks = new_year(year as i32).iter_days().zip(values.as_chunks::<WEEK_WIDTH>().0);
            let weeks = weeks
                .filter(|(date, week)| issued.contains(*date) && week.iter().any(|value| !value.is_nan()));
            archives.entry(source).or_default().extend(weeks.map(|(date, week)| (date, weather_from(week))));
        }
        Ok(archives)
    }

    /// Those of the forecasts that are no ensembles, and whose errors a model can learn.
    pub async fn archive_names(&self) -> Result<Vec<String>> {
        Ok(self
            .forecast_sources()
            .await?
            .into_iter()
            .filter(|source| !source.is_ensemble)
            .map(|source| source.name)
            .collect())
    }

    /// By name, whatever the database's collation.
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
