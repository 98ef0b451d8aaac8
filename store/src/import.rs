//! Writing gauges and series. An import is one transaction: it lands whole or not at all.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Utc};
use gauges::{Gauge, Period, Record, Series, Variable, add_days, new_year};
use geo::{LineString, MultiPolygon};
use sqlx::{Any, Transaction, query, query_scalar};

use crate::{
    Outline, Result, Store,
    calibrations::{EVERYTHING, note_change},
    encoding::{pack, unpack},
    gauge_queries, series,
};

/// Dropping it before [`Import::finish`] leaves the store as it was.
pub struct Import {
    pub(crate) transaction: Transaction<'static, Any>,
    revision: i64,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub gauges_added: usize,
    pub gauges_changed: usize,
    pub outlines_written: usize,
    pub values_added: usize,
    pub values_changed: usize,
    /// Flows of other sources that gave way to different ones.
    pub flows_replaced: usize,
}

impl Store {
    pub async fn begin_import(&self) -> Result<Import> {
        let mut transaction = self.begin_write().await?;
        let last: i64 = query_scalar(REVISION).fetch_one(&mut *transaction).await?;
        Ok(Import { transaction, revision: last + 1, outcome: Outcome::default() })
    }

    /// The number of the last import that changed something.
    pub async fn revision(&self) -> Result<i64> {
        Ok(query_scalar(REVISION).fetch_one(&self.pool).await?)
    }
}

pub(crate) const REVISION: &str = "SELECT COALESCE(MAX(revision), 0) FROM imports";

impl Import {
    /// Adds or updates a gauge, and gives it as it was. What the new one leaves unsaid is kept.
    pub async fn put_gauge(&mut self, gauge: &Gauge) -> Result<Option<Gauge>> {
        let before = gauge_queries::gauge(&mut self.transaction, &gauge.id).await?;
        let mut gauge = gauge.clone();
        if let Some(before) = &before {
            gauge.water_year_start_month = gauge.water_year_start_month.or(before.water_year_start_month);
            gauge.attributes = before.attributes.clone().into_iter().chain(gauge.attributes).collect();
            if gauge == *before {
                return Ok(Some(gauge));
            }
        }
        *(if before.is_some() {
            &mut self.outcome.gauges_changed
        } else {
            &mut self.outcome.gauges_added
        }) += 1;
        query(
            "INSERT INTO gauges VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (id) DO UPDATE SET name = $2, search_text = $3, lat = $4, lon = $5, area_km2 = $6,
                 water_year_start_month = $7, attributes = $8",
        )
        .bind(&gauge.id)
        .bind(&gauge.name)
        .bind(format!("{} {}", gauge.id, gauge.name).to_lowercase())
        .bind(gauge.lat)
        .bind(gauge.lon)
        .bind(gauge.area_km2)
        .bind(gauge.water_year_start_month.map(i64::from))
        .bind(serde_json::to_string(&gauge.attributes)?)
        .execute(&mut *self.transaction)
        .await?;
        note_change(&mut self.transaction, &gauge.id, EVERYTHING).await?;
        Ok(before)
    }

    pub async fn put_outline(&mut self, gauge_id: &str, outline: &MultiPolygon) -> Result<()> {
        let ring = |ring: &LineString| ring.coords().map(|point| [point.x, point.y]).collect();
        let rings =
            |part: &geo::Polygon| [part.exterior()].into_iter().chain(part.interiors()).map(ring).collect();
        let coordinates: Outline = outline.iter().map(rings).collect();
        let written = query(
            "INSERT INTO basins VALUES ($1, $2)
             ON CONFLICT (gauge_id) DO UPDATE SET coordinates = $2 WHERE basins.coordinates <> $2",
        );
        let written = written.bind(gauge_id).bind(serde_json::to_string(&coordinates)?);
        self.outcome.outlines_written +=
            written.execute(&mut *self.transaction).await?.rows_affected() as usize;
        Ok(())
    }

    /// Lays the record's values over those stored. A missing day never erases one. A river has one
    /// flow a day, so a flow also replaces a different one from another source.
    pub async fn put_series(&mut self, record: &Record) -> Result<()> {
        self.put_archives(record).await?;
        let periods = record.sources.values().flat_map(BTreeMap::values).filter_map(Series::period);
        let Some(spanned) = periods.reduce(Period::hull) else { return Ok(()) };
        let id = &record.gauge.id;
        let stored = series::blocks(&mut self.transaction, id, spanned).await?.into_iter();
        let mut blocks: BTreeMap<_, _> = stored
            .map(|(year, source, variable, values)| {
                ((year as i32, source, variable), Block::new(unpack(&values)))
            })
            .collect();
        for (source, variables) in &record.sources {
            for (variable, series) in variables {
                for year in
                    series.period().into_iter().flat_map(|period| period.from.year()..=period.to.year())
                {
                    let block = blocks.entry((year, source.clone(), variable.name().to_owned())).or_default();
                    block.overlay(&series.window(Period::year(year)), &mut self.outcome);
                }
            }
        }
        let (flow, mut first_change) = (record.discharge_m3s(), None);
        for ((year, source, variable), mut block) in blocks {
            if variable == Variable::Discharge.name() {
                block.give_way(&flow.window(Period::year(year)), &mut self.outcome);
            }
            let Some(day) = block.first_change else { continue };
            let put = query(
                "INSERT INTO series_blocks VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (gauge_id, year, source, variable) DO UPDATE SET daily_values = $5",
            );
            let put = put.bind(id).bind(i64::from(year)).bind(source).bind(variable).bind(pack(block.values));
            put.execute(&mut *self.transaction).await?;
            first_change = first_change.into_iter().chain([add_days(new_year(year), day as i64)]).min();
        }
        if let Some(day) = first_change {
            note_change(&mut self.transaction, id, &day.to_string()).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self, description: &str, now: DateTime<Utc>) -> Result<Outcome> {
        if self.outcome == Outcome::default() {
            self.transaction.rollback().await?;
        } else {
            let log = query("INSERT INTO imports VALUES ($1, $2, $3)").bind(self.revision).bind(description);
            log.bind(now.to_rfc3339()).execute(&mut *self.transaction).await?;
            self.transaction.commit().await?;
        }
        Ok(self.outcome)
    }
}

/// One year of one series or archive.
#[derive(Default)]
pub(crate) struct Block {
    pub values: Vec<f32>,
    /// An index into the values.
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

    pub fn overlay(&mut self, new: &[f32], outcome: &mut Outcome) {
        self.values.resize(new.len(), f32::NAN);
        for (day, &value) in new.iter().enumerate() {
            if !value.is_nan() && value != self.values[day] {
                *(if self.values[day].is_nan() {
                    &mut outcome.values_added
                } else {
                    &mut outcome.values_changed
                }) += 1;
                self.set(day, value);
            }
        }
    }

    fn give_way(&mut self, new: &[f32], outcome: &mut Outcome) {
        for (day, &value) in new.iter().enumerate().take(self.values.len()) {
            if (value - self.values[day]).abs() > 0.0 {
                outcome.flows_replaced += 1;
                self.set(day, f32::NAN);
            }
        }
    }
}
