//! A run, and what it says of each gauge.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    AlertLevel, Basis, Bridged, Cause, Correction, ExcludedDays, FlowDistribution, Period, Thresholds,
    days_between, named, screening::Suspect, valid_date,
};

/// `warning`, `danger` and `extreme` stand for the 2, 5 and 20-year flows, or for official levels. `unknown` is not
/// "no flood": there is no usable forecast or threshold, and a `reason` says why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Unknown,
    Normal,
    Warning,
    Danger,
    Extreme,
}
named!(Severity { Unknown => "unknown", Normal => "normal", Warning => "warning", Danger => "danger", Extreme => "extreme" });

impl Severity {
    pub const ALL: [Self; 5] = [Self::Unknown, Self::Normal, Self::Warning, Self::Danger, Self::Extreme];
    pub const ALERTS: [Self; 3] = [Self::Warning, Self::Danger, Self::Extreme];

    pub fn is_alert(self) -> bool {
        self >= Self::Warning
    }
}

/// Where the median flow goes from the day before the issue date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Rising,
    Steady,
    Falling,
}
named!(Trend { Rising => "rising", Steady => "steady", Falling => "falling" });

/// A `live` run was issued on its own date; a `replay` is of a past date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunKind {
    Live,
    Replay,
}
named!(RunKind { Live => "live", Replay => "replay" });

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
    /// Where gauges differ, all are listed with commas.
    pub weather: String,
    /// The hash of the emulator's file.
    pub weather_model: Option<String>,
    pub members: usize,
    pub seed: u64,
    /// Whether gauges could use their readings.
    pub assimilation: bool,
    /// The chance, on any one day, of passing a threshold that raises an alert.
    pub alert_probability: f64,
    /// Whether every gauge got a severity other than `unknown`.
    pub complete: bool,
    /// How many gauges had to fall back on worse inputs.
    #[serde(default)]
    pub degraded_gauges: usize,
}

impl Run {
    /// With what its forecasts come to. Its own weather's name stays only if none of them had any.
    pub fn summing_up(self, forecasts: &[GaugeForecast]) -> Self {
        let used: BTreeSet<_> =
            forecasts.iter().filter_map(|each| Some((each.fallbacks, each.weather.as_deref()?))).collect();
        let mut names = Vec::new();
        for (_, name) in used {
            names.extend((!names.contains(&name)).then_some(name));
        }
        Self {
            weather: if names.is_empty() { self.weather } else { names.join(",") },
            members: forecasts.iter().map(|forecast| forecast.members).max().unwrap_or(0),
            complete: forecasts.iter().all(|forecast| forecast.severity != Severity::Unknown),
            degraded_gauges: forecasts.iter().filter(|forecast| !forecast.degraded.is_empty()).count(),
            ..self
        }
    }

    /// Yesterday's live run stands until today's is made. If the latest is older, a day was missed.
    /// If it is dated well ahead, a clock is wrong.
    pub fn is_stale_on(&self, today: NaiveDate) -> bool {
        self.kind == RunKind::Live && days_between(self.issue_date, today).abs() > 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub date: NaiveDate,
    pub discharge_m3s: f32,
}

/// The mean of the day before the issue date, or the highest reading since, with the highest alert level that it is above.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForecastDay {
    pub lead_days: usize,
    pub flow: FlowDistribution,
}

/// One day of a forecast that was made long after its issue date, to be scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reforecast {
    pub issue_date: NaiveDate,
    /// That of the newest reading that it used: 1 for yesterday's.
    pub reading_age_days: Option<u8>,
    /// Its inputs were degraded or left a doubt about the river, so that a live run could not have cleared a trigger.
    pub is_degraded: bool,
    pub day: ForecastDay,
}

impl Reforecast {
    /// It decides which thresholds the forecast is judged by.
    pub fn uses_readings(&self) -> bool {
        self.reading_age_days.is_some()
    }

    pub fn valid_date(&self) -> NaiveDate {
        valid_date(self.issue_date, self.day.lead_days)
    }
}

/// What a run says of one gauge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GaugeForecast {
    pub gauge_id: String,
    pub severity: Severity,
    /// Why the severity is `unknown`, or why it may be too low.
    pub reason: Option<Cause>,
    /// The operator has excluded the values that its open alert rested on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdraws_alert: bool,
    pub trend: Option<Trend>,
    pub thresholds: Option<Thresholds>,
    /// If the gauge has official levels: those, merged with the thresholds of the other severities.
    pub official: Vec<AlertLevel>,
    /// Each way in which the forecast had to fall back on worse inputs.
    pub degraded: Vec<Cause>,
    /// The values of the last days that the forecast left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    #[serde(skip_serializing_if = "ExcludedDays::is_none")]
    pub excluded: ExcludedDays,
    /// What the model's flows were multiplied by, to compare them with official levels without readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bias_factor: Option<f64>,
    /// The newest reading that the forecast used.
    pub reading: Option<Reading>,
    /// It counts whether or not the forecast used it.
    pub high_reading: Option<HighReading>,
    /// The day of the gauge's newest reading in the last year, used or not.
    pub last_reading_on: Option<NaiveDate>,
    /// Where its future weather came from.
    pub weather: Option<String>,
    /// How many better sources of it were passed over.
    pub fallbacks: usize,
    /// How many days before the issue date that weather was forecast.
    pub weather_age_days: usize,
    pub correction: Option<Correction>,
    pub weather_source: Option<String>,
    pub bridged: Vec<Bridged>,
    /// Days of the last year on which the model had no weather.
    pub weather_gap_days: usize,
    pub climate_period: Option<Period>,
    pub outside_training: bool,
    /// The weather members that this gauge had; a short history gives climatology fewer.
    pub members: usize,
    /// For each lead from 1: the tenth percentile, the mean and the ninetieth of those members' precipitation.
    pub rain_mm: Vec<[f32; 3]>,
    /// Of all that the river model read. It tells whether a repeated run is the same.
    pub inputs_hash: u64,
    /// From lead 1, as far as its weather reaches. The store packs these apart from the rest.
    #[serde(skip)]
    pub days: Vec<ForecastDay>,
}

impl GaugeForecast {
    pub fn unknown(gauge_id: &str, reason: Cause) -> Self {
        Self { gauge_id: gauge_id.to_owned(), reason: Some(reason), ..Self::default() }
    }

    pub fn reason_text(&self) -> Option<String> {
        self.reason.as_ref().map(Cause::to_string)
    }

    pub fn degraded_texts(&self) -> Vec<String> {
        self.degraded.iter().map(Cause::to_string).collect()
    }

    /// Those that its severity is judged by, rising.
    pub fn alert_levels(&self) -> Vec<AlertLevel> {
        match &self.thresholds {
            Some(thresholds) if self.official.is_empty() => thresholds.alert_levels(),
            _ => self.official.clone(),
        }
    }

    /// Those that chances are given for, rising. One that raises no alert of its own is `normal`.
    pub fn levels(&self) -> Vec<AlertLevel> {
        let mut levels = self.alert_levels();
        for fitted in self.thresholds.iter().filter(|_| self.official.is_empty()).flat_map(|set| &set.levels)
        {
            let return_period_years = Some(fitted.return_period_years);
            if levels.iter().all(|level| level.return_period_years != return_period_years) {
                levels.push(AlertLevel {
                    severity: Severity::Normal,
                    discharge_m3s: fitted.discharge_m3s,
                    return_period_years,
                });
            }
        }
        levels.sort_by(|a, b| a.discharge_m3s.total_cmp(&b.discharge_m3s));
        levels
    }

    pub fn basis(&self) -> Option<Basis> {
        if self.official.is_empty() {
            self.thresholds.as_ref().map(|set| set.basis)
        } else {
            Some(Basis::Official)
        }
    }

    /// 1 for a reading of the day before the issue date.
    pub fn reading_age_days(&self, issue_date: NaiveDate) -> Option<i64> {
        self.last_reading_on.map(|date| days_between(date, issue_date))
    }
}
