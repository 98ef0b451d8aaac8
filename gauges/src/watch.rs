//! A watch: a flood is possible at a `normal` gauge, but is too unlikely or too far ahead for an alert.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// The chance of passing the threshold on any day up to `last_date`.
    pub chance: f64,
    /// The gauge's lowest alert level.
    pub threshold_m3s: f64,
    pub last_lead_days: usize,
    pub last_date: NaiveDate,
}

/// A gauge's watch. The fields are flat, so that a GIS can show them.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct WatchFields {
    /// True if the gauge is `normal` but a flood is possible: either with a chance that is too low for an alert, or
    /// after the seven days of the alert window. It is false at an alerting or `unknown` gauge.
    pub watch: bool,
    /// The chance of passing `watch_threshold_m3s` on any day from the issue date to `watch_until`.
    pub watch_chance: Option<f64>,
    /// The gauge's lowest alert level.
    pub watch_threshold_m3s: Option<f64>,
    pub watch_until: Option<NaiveDate>,
}

impl From<Option<Watch>> for WatchFields {
    fn from(watch: Option<Watch>) -> Self {
        Self {
            watch: watch.is_some(),
            watch_chance: watch.map(|watch| watch.chance),
            watch_threshold_m3s: watch.map(|watch| watch.threshold_m3s),
            watch_until: watch.map(|watch| watch.last_date),
        }
    }
}
