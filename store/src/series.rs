//! Reading series back from their year blocks.

use std::collections::BTreeMap;

use chrono::Datelike;
use gauges::{Gauge, Period, Record, Series, Variable, days_between, new_year, screening::Suspect};
use sqlx::{AnyConnection, query_as};

use crate::{Error, Result, Store, encoding::unpack};

/// Year, source, variable, packed values.
type Block = (i64, String, String, Vec<u8>);

/// Selects the blocks of gauge `$1` in the years `$2` to `$3`.
macro_rules! blocks_where {
    ($condition:literal) => {
        concat!("SELECT year, source, variable, daily_values FROM series_blocks WHERE gauge_id = $1 AND year BETWEEN $2 AND $3 ", $condition, " ORDER BY year")
    };
}

pub(crate) fn years(period: Period) -> [i64; 2] {
    [period.from, period.to].map(|date| date.year().into())
}

pub(crate) async fn blocks(
    connection: &mut AnyConnection,
    gauge_id: &str,
    period: Period,
) -> Result<Vec<Block>> {
    let [from, to] = years(period);
    Ok(query_as(blocks_where!("")).bind(gauge_id).bind(from).bind(to).fetch_all(connection).await?)
}

/// Joins blocks into a record, leaving out excluded days and days outside the period.
fn join_blocks(gauge: Gauge, blocks: Vec<Block>, period: Period) -> Result<Record> {
    let mut by_series = BTreeMap::new();
    for (year, source, variable, values) in blocks {
        let first_day = new_year(year as i32);
        let (start, all) = by_series.entry((source, variable)).or_insert((first_day, Vec::new()));
        all.resize(days_between(*start, first_day) as usize, f32::NAN);
        all.extend(unpack(&values));
    }
    let mut record = Record::new(gauge);
    for ((source, variable), (start, values)) in by_series {
        let series = Series::new(start, values);
        if let Some(kept) = series.period().and_then(|stored| stored.overlap(period)) {
            let variable = Variable::try_from(variable).map_err(Error::damaged)?;
            let series = Series::new(kept.from, series.window(kept));
            let series = record.gauge.station.without_excluded(&source, variable, series);
            record.insert(&source, variable, series);
        }
    }
    Ok(record)
}

impl Store {
    /// Every series of the gauge, limited to the period.
    pub async fn record(&self, gauge: &Gauge, period: Period) -> Result<Record> {
        join_blocks(gauge.clone(), blocks(&mut *self.pool.acquire().await?, &gauge.id, period).await?, period)
    }

    /// Like [`Store::record`], but faster because it reads only one source.
    pub async fn record_from(&self, gauge: &Gauge, source: &str, period: Period) -> Result<Record> {
        let (blocks, [from, to]) = (query_as(blocks_where!("AND source = $4")), years(period));
        let blocks = blocks.bind(&gauge.id).bind(from).bind(to).bind(source).fetch_all(&self.pool).await?;
        join_blocks(gauge.clone(), blocks, period)
    }

    /// Like [`Store::record`], but faster because it reads only flows and levels.
    pub async fn readings(&self, gauge: &Gauge, period: Period) -> Result<Record> {
        let ([from, to], [flow, level]) = (years(period), Variable::READINGS.map(Variable::name));
        let blocks = query_as(blocks_where!("AND variable IN ($4, $5)")).bind(&gauge.id).bind(from).bind(to);
        join_blocks(gauge.clone(), blocks.bind(flow).bind(level).fetch_all(&self.pool).await?, period)
    }

    /// The suspect values of the gauge's whole record.
    pub async fn suspects(&self, gauge: &Gauge) -> Result<Vec<Suspect>> {
        Ok(self.record_to_screen(gauge).await?.suspects())
    }

    /// The whole flow record, without its suspect values.
    pub async fn discharge_m3s(&self, gauge: &Gauge) -> Result<Series> {
        let mut record = self.record_to_screen(gauge).await?;
        record.screen();
        Ok(record.discharge_m3s())
    }

    /// The whole record of the variables that screening needs: readings and weather.
    pub async fn record_to_screen(&self, gauge: &Gauge) -> Result<Record> {
        let ([from, to], variables) = (years(Period::ALL), [Variable::READINGS, Variable::WEATHER]);
        let blocks =
            query_as(blocks_where!("AND variable IN ($4, $5, $6, $7)")).bind(&gauge.id).bind(from).bind(to);
        let blocks =
            variables.as_flattened().iter().fold(blocks, |blocks, variable| blocks.bind(variable.name()));
        join_blocks(gauge.clone(), blocks.fetch_all(&self.pool).await?, Period::ALL)
    }

    /// The sources of precipitation. Sorts first by whether a source also has temperature, then puts basin means of
    /// grids last, then prefers more years.
    pub async fn weather_sources(&self) -> Result<Vec<String>> {
        let sources = query_as(
            "SELECT -COUNT(DISTINCT variable), (SELECT COUNT(*) FROM grids WHERE name = source), -COUNT(*), source
             FROM series_blocks WHERE variable IN ($1, $2) GROUP BY source HAVING COUNT(CASE WHEN variable = $1 THEN 1 END) > 0",
        );
        let sources = sources.bind(Variable::Precipitation.name()).bind(Variable::Temperature.name());
        let mut sources: Vec<(i64, i64, i64, String)> = sources.fetch_all(&self.pool).await?;
        sources.sort();
        Ok(sources.into_iter().map(|(.., name)| name).collect())
    }

    /// The calendar years over which any gauge has this variable.
    pub async fn years_with(&self, variable: Variable) -> Result<Option<Period>> {
        let years = query_as("SELECT MIN(year), MAX(year) FROM series_blocks WHERE variable = $1");
        let (first, last): (Option<i64>, Option<i64>) =
            years.bind(variable.name()).fetch_one(&self.pool).await?;
        Ok(first.zip(last).map(|(first, last)| Period::year(first as i32).hull(Period::year(last as i32))))
    }
}
