//! A run: one forecast of all gauges for one issue date.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{GaugeForecast, Severity, days_between, skill::OBSERVED_WEATHER};

/// A `live` run was issued on its own date; a `replay` is of a past date.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum RunKind {
    Live,
    Replay,
}

/// One forecast of all gauges. It is never changed; a later run of its kind and date supersedes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub kind: RunKind,
    /// The forecast uses observations up to the day before, and lead 1 is this day.
    pub issue_date: NaiveDate,
    pub issued_at: DateTime<Utc>,
    /// The hash of the river model's file.
    pub model: String,
    /// Where the future weather came from: `emulator`, `climatology` or an outside forecast's name.
    /// Where gauges differ, all are listed with commas. A replay can also have `observed`: the weather that really
    /// came, which no real forecast has.
    pub weather: String,
    /// The hash of the emulator's file.
    pub weather_model: Option<String>,
    pub members: usize,
    pub seed: u64,
    /// Whether gauges could use their readings.
    pub assimilation: bool,
    /// The alert probability: the chance of passing an alert level, on any day of the first seven, that raises an
    /// alert. In a run of version 0.1, it applied to each day alone.
    pub alert_probability: f64,
    /// Whether every gauge got a severity other than `unknown`.
    pub complete: bool,
    /// How many gauges had to fall back on worse inputs.
    #[serde(default)]
    pub degraded_gauges: usize,
}

impl Run {
    /// Fills in the fields that summarise the forecasts. `weather` stays as it is if no forecast had any.
    pub fn with_summary(self, forecasts: &[GaugeForecast]) -> Self {
        let weather = || forecasts.iter().map(|forecast| &forecast.inputs.future_weather);
        let used: BTreeSet<_> =
            weather().filter_map(|weather| Some((weather.fallbacks, weather.source.as_deref()?))).collect();
        let mut names = Vec::new();
        for (_, name) in used {
            names.extend((!names.contains(&name)).then_some(name));
        }
        Self {
            weather: if names.is_empty() { self.weather } else { names.join(",") },
            members: weather().map(|weather| weather.members).max().unwrap_or(0),
            complete: forecasts.iter().all(|forecast| forecast.severity != Severity::Unknown),
            degraded_gauges: forecasts.iter().filter(|forecast| !forecast.degraded.is_empty()).count(),
            ..self
        }
    }

    /// Whether this is a replay with the weather that really came.
    pub fn has_perfect_foresight(&self) -> bool {
        self.weather == OBSERVED_WEATHER
    }

    /// A live run is stale if it is dated more than a day from today. Yesterday's run is valid until today's
    /// is made. An older date means a missed run, and a date well ahead means a wrong clock.
    pub fn is_stale_on(&self, today: NaiveDate) -> bool {
        self.kind == RunKind::Live && days_between(self.issue_date, today).abs() > 1
    }
}
