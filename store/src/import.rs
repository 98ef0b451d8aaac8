//! Writes gauges and series. An import is one transaction, so it is stored completely or not at all.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Utc};
use gauges::{Date, Gauge, Period, Record, Series, Station, Variable, add_days, new_year};
use geo::MultiPolygon;
use sqlx::{Any, AssertSqlSafe, Transaction, query, query_scalar};

use crate::{
    Refusal, Result, Store,
    calibrations::{ALL_DAYS, REVISION, mark_changed_from},
    encoding::{pack, unpack},
    gauge_queries, series,
};

/// Each statement costs a round trip to the database.
const BLOCKS_PER_STATEMENT: usize = 40;

/// Dropping it before [`Import::finish`] leaves the store as it was.
pub struct Import {
    pub(crate) transaction: Transaction<'static, Any>,
    revision: i64,
    pub(crate) counts: ImportCounts,
    /// Set by a change that has no count.
    pub(crate) has_other_change: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImportCounts {
    pub gauges_added: usize,
    pub gauges_changed: usize,
    pub outlines_written: usize,
    pub values_added: usize,
    pub values_changed: usize,
    pub values_erased: usize,
    pub timed_readings_added: usize,
    pub alert_areas_written: usize,
    pub flood_maps_written: usize,
    pub reaches_written: usize,
    /// Flows and levels that were erased because another source gave a different value for the same day.
    pub readings_replaced: usize,
}

impl std::ops::AddAssign for ImportCounts {
    fn add_assign(&mut self, other: Self) {
        self.gauges_added += other.gauges_added;
        self.gauges_changed += other.gauges_changed;
        self.outlines_written += other.outlines_written;
        self.values_added += other.values_added;
        self.values_changed += other.values_changed;
        self.values_erased += other.values_erased;
        self.timed_readings_added += other.timed_readings_added;
        self.alert_areas_written += other.alert_areas_written;
        self.flood_maps_written += other.flood_maps_written;
        self.reaches_written += other.reaches_written;
        self.readings_replaced += other.readings_replaced;
    }
}

impl Store {
    pub async fn begin_import(&self) -> Result<Import> {
        let mut transaction = self.begin_write().await?;
        let last: i64 = query_scalar(REVISION).fetch_one(&mut *transaction).await?;
        Ok(Import {
            transaction,
            revision: last + 1,
            counts: ImportCounts::default(),
            has_other_change: false,
        })
    }
}

impl Import {
    /// Adds or updates a gauge, and returns its previous version. The stored station is kept, and so are the stored
    /// water year and attributes where `gauge` does not set them.
    pub async fn put_gauge(&mut self, gauge: &Gauge) -> Result<Option<Gauge>> {
        if [".", ".."].contains(&gauge.id.as_str()) {
            return Err(Refusal::GaugeId(gauge.id.clone()).into());
        }
        let before = gauge_queries::gauge(&mut self.transaction, &gauge.id).await?;
        let mut gauge = gauge.clone();
        if let Some(before) = &before {
            gauge.water_year_start_month = gauge.water_year_start_month.or(before.water_year_start_month);
            gauge.attributes = before.attributes.clone().into_iter().chain(gauge.attributes).collect();
            gauge.station = before.station.clone();
            if gauge == *before {
                return Ok(Some(gauge));
            }
            if (&gauge.name, gauge.lon, gauge.lat) != (&before.name, before.lon, before.lat) {
                crate::score_tables::forget_gauge(&mut self.transaction, &gauge.id).await?;
            }
        }
        *(if before.is_some() { &mut self.counts.gauges_changed } else { &mut self.counts.gauges_added }) +=
            1;
        query(
            "INSERT INTO gauges VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (id) DO UPDATE SET name = $2, search_text = $3, lat = $4, lon = $5, area_km2 = $6,
                 water_year_start_month = $7, attributes = $8",
        )
        .bind(&gauge.id)
        .bind(&gauge.name)
        .bind(gauges::search::text(&gauge.id, &gauge.name))
        .bind(gauge.lat)
        .bind(gauge.lon)
        .bind(gauge.area_km2)
        .bind(gauge.water_year_start_month.map(i64::from))
        .bind(serde_json::to_string(&gauge.attributes)?)
        .bind(serde_json::to_string(&gauge.station)?)
        .execute(&mut *self.transaction)
        .await?;
        mark_changed_from(&mut self.transaction, &gauge.id, ALL_DAYS).await?;
        Ok(before)
    }

    /// Applies `change` to the gauge's station and returns the result, or `None` if there is no such gauge.
    pub async fn change_station(
        &mut self,
        gauge_id: &str,
        change: impl FnOnce(&mut Station),
    ) -> Result<Option<Station>> {
        let Some(gauge) = gauge_queries::gauge(&mut self.transaction, gauge_id).await? else {
            return Ok(None);
        };
        let mut station = gauge.station.clone();
        change(&mut station);
        if station != gauge.station {
            let put = query("UPDATE gauges SET station = $2 WHERE id = $1").bind(gauge_id);
            put.bind(serde_json::to_string(&station)?).execute(&mut *self.transaction).await?;
            mark_changed_from(&mut self.transaction, gauge_id, ALL_DAYS).await?;
            self.counts.gauges_changed += 1;
        }
        Ok(Some(station))
    }

    pub async fn put_outline(&mut self, gauge_id: &str, outline: &MultiPolygon) -> Result<()> {
        let coordinates = gauges::outline::to_rings(outline);
        let written = query(
            "INSERT INTO basins VALUES ($1, $2)
             ON CONFLICT (gauge_id) DO UPDATE SET coordinates = $2 WHERE basins.coordinates <> $2",
        );
        let written = written.bind(gauge_id).bind(serde_json::to_string(&coordinates)?);
        self.counts.outlines_written +=
            written.execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }

    pub async fn put_alert_area(&mut self, gauge_id: &str, area: &MultiPolygon) -> Result<()> {
        let written = query(
            "INSERT INTO alert_areas VALUES ($1, $2)
             ON CONFLICT (gauge_id) DO UPDATE SET coordinates = $2 WHERE alert_areas.coordinates <> $2",
        );
        let written = written.bind(gauge_id).bind(serde_json::to_string(&gauges::outline::to_rings(area))?);
        self.counts.alert_areas_written +=
            written.execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }

    /// Merges the record's values into the stored ones. A missing day never erases a stored value. A river has one
    /// flow and one level a day, so a reading that is not excluded also replaces a different reading from another
    /// source.
    pub async fn put_series(&mut self, record: &Record) -> Result<()> {
        self.put_forecasts(record).await?;
        self.put_timed_readings(record).await?;
        self.put_other_flows(record).await?;
        let periods = record.sources.values().flat_map(BTreeMap::values).filter_map(Series::period);
        let Some(spanned) = periods.reduce(Period::hull) else { return Ok(()) };
        let id = &record.gauge.id;
        let mut blocks = self.blocks(id, spanned).await?;
        for (source, variables) in &record.sources {
            for (variable, series) in variables {
                for year in
                    series.period().into_iter().flat_map(|period| period.from.year()..=period.to.year())
                {
                    let block = blocks.entry((year, source.clone(), variable.name().to_owned())).or_default();
                    block.overlay(&series.window(Period::year(year)), &mut self.counts);
                }
            }
        }
        if record
            .sources
            .values()
            .flat_map(BTreeMap::keys)
            .any(|variable| Variable::READINGS.contains(variable))
        {
            self.replace_other_readings(record, &mut blocks).await?;
        }
        self.put_blocks(id, blocks).await
    }

    async fn replace_other_readings(&mut self, record: &Record, blocks: &mut Blocks) -> Result<()> {
        let station =
            gauge_queries::gauge(&mut self.transaction, &record.gauge.id).await?.unwrap_or_default().station;
        for variable in Variable::READINGS {
            let trusted = record.sources.iter().filter_map(|(source, all)| {
                Some(station.without_excluded(source, variable, all.get(&variable)?.clone()))
            });
            let new = trusted.fold(Series::default(), |merged, series| merged.or(&series));
            for ((year, ..), block) in blocks.iter_mut().filter(|(key, _)| key.2 == variable.name()) {
                block.erase_conflicting(&new.window(Period::year(*year)), &mut self.counts);
            }
        }
        Ok(())
    }

    /// Erases a source's values on the days that `is_erased` selects.
    pub async fn erase(
        &mut self,
        gauge_id: &str,
        source: &str,
        is_erased: impl Fn(Date) -> bool,
    ) -> Result<()> {
        let mut blocks = self.blocks(gauge_id, Period::ALL).await?;
        for ((year, ..), block) in blocks.iter_mut().filter(|(key, _)| key.1 == source) {
            for (index, day) in Period::year(*year).days().enumerate() {
                if is_erased(day) && !block.values[index].is_nan() {
                    block.set(index, f32::NAN);
                    self.counts.values_erased += 1;
                }
            }
        }
        self.put_blocks(gauge_id, blocks).await
    }

    /// Runs statements that delete by a gauge's id and a name, and counts the deleted rows.
    pub(crate) async fn erase_rows(
        &mut self,
        statements: [&'static str; 2],
        gauge_id: &str,
        name: &str,
    ) -> Result<()> {
        for sql in statements {
            let erased = query(sql).bind(gauge_id).bind(name).execute(&mut *self.transaction).await?;
            self.counts.values_erased += erased.rows_affected() as usize;
        }
        Ok(())
    }

    async fn blocks(&mut self, gauge_id: &str, period: Period) -> Result<Blocks> {
        let stored = series::blocks(&mut self.transaction, gauge_id, period).await?.into_iter();
        Ok(stored
            .map(|(year, source, variable, values)| {
                ((year as i32, source, variable), Block::new(unpack(&values)))
            })
            .collect())
    }

    /// Writes the blocks that have changed.
    async fn put_blocks(&mut self, id: &str, blocks: Blocks) -> Result<()> {
        let changed: Vec<_> = blocks.iter().filter(|(_, block)| block.first_change.is_some()).collect();
        for blocks in changed.chunks(BLOCKS_PER_STATEMENT) {
            let row = |at: usize| format!("($1, ${}, ${}, ${}, ${})", at + 2, at + 3, at + 4, at + 5);
            let mut put = query(AssertSqlSafe(format!(
                "INSERT INTO series_blocks VALUES {}
                 ON CONFLICT (gauge_id, year, source, variable) DO UPDATE SET daily_values = excluded.daily_values",
                (0..4 * blocks.len()).step_by(4).map(row).collect::<Vec<_>>().join(", ")
            )))
            .bind(id);
            for ((year, source, variable), block) in blocks {
                put = put
                    .bind(i64::from(*year))
                    .bind(source)
                    .bind(variable)
                    .bind(pack(block.values.iter().copied()));
            }
            put.execute(&mut *self.transaction).await?;
        }
        let changes = changed
            .iter()
            .filter_map(|((year, ..), block)| Some(add_days(new_year(*year), block.first_change? as i64)));
        let first_change = changes.min();
        if let Some(day) = first_change {
            mark_changed_from(&mut self.transaction, id, &day.to_string()).await?;
        }
        Ok(())
    }

    /// The counts of changes so far.
    pub fn outcome(&self) -> ImportCounts {
        self.counts
    }

    pub async fn finish(mut self, description: &str, now: DateTime<Utc>) -> Result<ImportCounts> {
        if self.counts == ImportCounts::default() && !self.has_other_change {
            self.transaction.rollback().await?;
        } else {
            let log = query("INSERT INTO imports VALUES ($1, $2, $3)").bind(self.revision).bind(description);
            log.bind(now.to_rfc3339()).execute(&mut *self.transaction).await?;
            self.transaction.commit().await?;
        }
        Ok(self.counts)
    }
}

/// Keyed by year, source and variable.
type Blocks = BTreeMap<(i32, String, String), Block>;

/// One year of one series or archive.
#[derive(Default)]
pub(crate) struct Block {
    pub values: Vec<f32>,
    /// The index of the first changed value, if any.
    pub first_change: Option<usize>,
}

impl Block {
    pub fn new(values: Vec<f32>) -> Self {
        Self { values, first_change: None }
    }

    fn set(&mut self, day: usize, value: f32) {
        self.values[day] = value;
        self.first_change = Some(self.first_change.map_or(day, |first| first.min(day)));
    }

    pub fn overlay(&mut self, new: &[f32], counts: &mut ImportCounts) {
        self.values.resize(new.len(), f32::NAN);
        for (day, &value) in new.iter().enumerate() {
            if !value.is_nan() && value != self.values[day] {
                *(if self.values[day].is_nan() {
                    &mut counts.values_added
                } else {
                    &mut counts.values_changed
                }) += 1;
                self.set(day, value);
            }
        }
    }

    fn erase_conflicting(&mut self, new: &[f32], counts: &mut ImportCounts) {
        for (day, &value) in new.iter().enumerate().take(self.values.len()) {
            if (value - self.values[day]).abs() > 0.0 {
                counts.readings_replaced += 1;
                self.set(day, f32::NAN);
            }
        }
    }
}
