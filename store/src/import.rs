//! Writing gauges and series. An import is one transaction: it lands whole or not at all.

use std::collections::HashMap;

use chrono::{DateTime, Datelike, Utc};
use gauges::{Gauge, Period, Record};
use geo::{LineString, MultiPolygon};
use sqlx::{Any, Transaction, query, query_scalar};

use crate::{
    Outline, Result, Store,
    encoding::{pack, unpack},
    gauge_queries, series,
};

/// Dropping it before [`Import::finish`] leaves the store as it was.
pub struct Import {
    transaction: Transaction<'static, Any>,
    revision: i64,
    outcome: Outcome,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub gauges_added: usize,
    pub gauges_changed: usize,
    pub outlines_written: usize,
    pub values_added: usize,
    pub values_changed: usize,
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

const REVISION: &str = "SELECT COALESCE(MAX(revision), 0) FROM imports";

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
            "INSERT INTO gauges VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (id) DO UPDATE SET name = $2, search_text = $3, lat = $4, lon = $5, area_km2 = $6,
                 water_year_start_month = $7, attributes = $8, revision = $9",
        )
        .bind(&gauge.id)
        .bind(&gauge.name)
        .bind(format!("{} {}", gauge.id, gauge.name).to_lowercase())
        .bind(gauge.lat)
        .bind(gauge.lon)
        .bind(gauge.area_km2)
        .bind(gauge.water_year_start_month.map(i64::from))
        .bind(serde_json::to_string(&gauge.attributes)?)
        .bind(self.revision)
        .execute(&mut *self.transaction)
        .await?;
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

    /// Lays the record's values over those stored. A missing day never erases one.
    pub async fn put_series(&mut self, record: &Record) -> Result<()> {
        let blocks = series::blocks(&mut self.transaction, &record.gauge.id, Period::ALL).await?;
        let stored: HashMap<_, _> = blocks
            .iter()
            .map(|(year, source, variable, values)| ((*year, source.as_str(), variable.as_str()), values))
            .collect();
        for (source, variables) in &record.sources {
            for (variable, series) in variables {
                let Some(period) = series.period() else { continue };
                for year in period.from.year()..=period.to.year() {
                    let mut values = series.window(Period::year(year));
                    let before =
                        stored.get(&(year.into(), source, variable.name())).map(|bytes| unpack(bytes));
                    if !self.overlay(&mut values, &before.unwrap_or_default()) {
                        continue;
                    }
                    query(
                        "INSERT INTO series_blocks VALUES ($1, $2, $3, $4, $5, $6)
                         ON CONFLICT (gauge_id, year, source, variable) DO UPDATE SET revision = $5, daily_values = $6",
                    )
                    .bind(&record.gauge.id)
                    .bind(i64::from(year))
                    .bind(source)
                    .bind(variable.name())
                    .bind(self.revision)
                    .bind(pack(values))
                    .execute(&mut *self.transaction)
                    .await?;
                }
            }
        }
        Ok(())
    }

    /// Fills the gaps of `values` from `before`, and says whether anything differs from it.
    fn overlay(&mut self, values: &mut [f32], before: &[f32]) -> bool {
        let unchanged = self.outcome;
        for (day, value) in values.iter_mut().enumerate() {
            let before = before.get(day).copied().unwrap_or(f32::NAN);
            if value.is_nan() {
                *value = before;
            } else if before.is_nan() {
                self.outcome.values_added += 1;
            } else if *value != before {
                self.outcome.values_changed += 1;
            }
        }
        self.outcome != unchanged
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
