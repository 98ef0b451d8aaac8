//! What a gauge measured.

use chrono::{NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub date: NaiveDate,
    pub discharge_m3s: f32,
}

/// A reading above an alert level, with the highest level that it passes. The reading is the mean of the day
/// before the issue date, or the highest reading since then.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HighReading {
    #[serde(flatten)]
    pub reading: Reading,
    #[serde(default)]
    pub severity: Severity,
    /// Null for an official level.
    pub return_period_years: Option<f64>,
    pub threshold_m3s: f64,
}

/// A flow or a water level, with its time as written in the file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedReading {
    pub time: NaiveDateTime,
    pub value: f32,
}

impl TimedReading {
    /// Returns the last two days of readings, in order. If two have the same time, the later in the list is kept.
    pub fn latest(mut all: Vec<Self>) -> Vec<Self> {
        all.reverse();
        all.sort_by_key(|reading| reading.time);
        all.dedup_by_key(|reading| reading.time);
        let last = all.last().map(|reading| reading.time);
        all.retain(|reading| last.is_some_and(|last| (last - reading.time).num_hours() < 48));
        all
    }
}
