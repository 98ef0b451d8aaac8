//! Archived weather forecasts, in blocks of a year's issue dates.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Datelike;
use gauges::{Date, DayWeather, LEAD_DAYS, Member, Period, Record, new_year};
use sqlx::{query, query_as, query_scalar};

use crate::{
    Import, Result, Store,
    encoding::{pack, unpack},
    import::Block,
};

const WEEK_WIDTH: usize = 2 * LEAD_DAYS;

impl Import {
    /// Lays the record's archives over those stored. A missing value never erases one.
    pub(crate) async fn put_archives(&mut self, record: &Record) -> Result<()> {
        for (source, archive) in &record.archives {
            for year in archive.keys().map(Datelike::year).collect::<BTreeSet<i32>>() {
                let stored = query_scalar(
                    "SELECT weeks FROM weather_forecasts WHERE gauge_id = $1 AND year = $2 AND source = $3",
                );
                let stored = stored.bind(&record.gauge.id).bind(i64::from(year)).bind(source);
                let stored: Option<Vec<u8>> = stored.fetch_optional(&mut *self.transaction).await?;
                let mut block = Block::new(unpack(&stored.unwrap_or_default()));
                let week = |date| archive.get(&date).copied().unwrap_or([DayWeather::MISSING; LEAD_DAYS]);
                let values = Period::year(year)
                    .days()
                    .flat_map(week)
                    .flat_map(|day| [day.precipitation_mm, day.temperature_c]);
                block.overlay(&values.collect::<Vec<_>>(), &mut self.outcome);
                if block.first_change.is_some() {
                    let put = query(
                        "INSERT INTO weather_forecasts VALUES ($1, $2, $3, $4)
                         ON CONFLICT (gauge_id, year, source) DO UPDATE SET weeks = $4",
                    );
                    let put = put
                        .bind(&record.gauge.id)
                        .bind(i64::from(year))
                        .bind(source)
                        .bind(pack(block.values));
                    put.execute(&mut *self.transaction).await?;
                }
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
        let [from, to] = [issued.from, issued.to].map(|date| i64::from(date.year()));
        let blocks: Vec<(i64, String, Vec<u8>)> =
            blocks.bind(gauge_id).bind(from).bind(to).fetch_all(&self.pool).await?;
        let mut archives: BTreeMap<String, BTreeMap<Date, Member>> = BTreeMap::new();
        for (year, source, weeks) in blocks {
            let values = unpack(&weeks);
            let weeks = new_year(year as i32).iter_days().zip(values.as_chunks::<WEEK_WIDTH>().0);
            let weeks = weeks
                .filter(|(date, week)| issued.contains(*date) && week.iter().any(|value| !value.is_nan()));
            archives.entry(source).or_default().extend(weeks.map(|(date, week)| {
                (
                    date,
                    std::array::from_fn(|day| DayWeather {
                        precipitation_mm: week[2 * day],
                        temperature_c: week[2 * day + 1],
                    }),
                )
            }));
        }
        Ok(archives)
    }

    pub async fn archive_names(&self) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT DISTINCT source FROM weather_forecasts ORDER BY source")
            .fetch_all(&self.pool)
            .await?)
    }
}
