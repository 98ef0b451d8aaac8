//! Formats numbers and dates for the pages.
#![allow(
    clippy::trivially_copy_pass_by_ref,
    clippy::ref_option,
    reason = "templates pass everything by reference"
)]

use chrono::TimeDelta;
use gauges::{Date, M3S_PER_CFS, Rating, Severity, Variable, skill::Confidence};
use serde::Deserialize;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    #[default]
    M3s,
    Cfs,
    M,
}

/// The unit in which flows are shown.
#[derive(Clone, Copy)]
pub enum Scale<'a> {
    M3s,
    Cfs,
    Metres(&'a Rating),
}

impl Scale<'_> {
    pub fn unit(self) -> &'static str {
        match self {
            Self::M3s => "m³/s",
            Self::Cfs => "cfs",
            Self::Metres(_) => "m",
        }
    }

    pub fn value(self, flow_m3s: impl Into<f64>) -> f64 {
        match self {
            Self::M3s => flow_m3s.into(),
            Self::Cfs => flow_m3s.into() / M3S_PER_CFS,
            Self::Metres(rating) => rating.level_m(flow_m3s.into()),
        }
    }

    /// A water level outside the range of the rating table is marked with `*`.
    pub fn number(self, flow_m3s: impl Into<f64> + Copy) -> String {
        match self {
            Self::Metres(rating) => {
                format!(
                    "{:.2}{}",
                    self.value(flow_m3s),
                    if rating.covers(flow_m3s.into()) { "" } else { "*" }
                )
            }
            _ => number(&self.value(flow_m3s)),
        }
    }

    pub fn amount(self, flow_m3s: impl Into<f64> + Copy) -> String {
        format!("{}\u{a0}{}", self.number(flow_m3s), self.unit())
    }
}

/// Formats a number to about three significant digits.
pub fn number(&value: &f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|&&edge| value != 0.0 && value.abs() < edge).count();
    format!("{value:.decimals$}")
}

pub fn score(value: &Option<f64>) -> String {
    value.map_or("–".into(), |value| format!("{value:.2}").replace("-0.00", "0.00"))
}

pub fn percent(&chance: &f64) -> String {
    format!("{}\u{a0}%", wording::percent(chance))
}

pub fn counted(&count: &usize, noun: &str) -> String {
    wording::counted(count, noun)
}

pub fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

pub fn age(age: TimeDelta) -> String {
    let units = [(age.num_days() / 365, "year"), (age.num_days(), "day"), (age.num_hours(), "hour")];
    let (count, unit) = units.into_iter().find(|unit| unit.0 > 1).unwrap_or(match age.num_hours() {
        1 => (1, "hour"),
        _ => (age.num_minutes().max(0), "minute"),
    });
    format!("{} ago", counted(&(count as usize), unit))
}

pub fn date(date: &Date) -> String {
    date.format("%-d %b %Y").to_string()
}

pub fn day(date: &Date) -> String {
    date.format("%a %-d").to_string()
}

pub fn variable_name(variable: Variable) -> &'static str {
    match variable {
        Variable::Discharge => "Flow",
        Variable::Precipitation => "Precipitation",
        Variable::Temperature => "Temperature",
        Variable::TemperatureMax => "Highest temperature",
        Variable::TemperatureMin => "Lowest temperature",
        Variable::Shortwave => "Sunlight",
        Variable::VapourPressure => "Vapour pressure",
        Variable::Level => "Water level",
        Variable::OwnInput => "Own input",
    }
}

pub fn level_name(return_period_years: Option<f64>, severity: Severity) -> String {
    return_period_years.map_or(format!("official {}", severity.into_str()), |years| format!("{years}-year"))
}

pub fn confidence(confidence: &Confidence) -> (&'static str, &'static str) {
    match confidence {
        Confidence::Verified => (
            "verified",
            "forecasts like this one matched its everyday flows well, which says little of floods.",
        ),
        Confidence::Poor => {
            ("poor", "its past forecasts matched the record badly, or no better than the last reading.")
        }
        Confidence::Unverified => (
            "unverified",
            "forecasts with this weather and these readings have not been checked against a record.",
        ),
        Confidence::OutsideTraining => {
            ("outside training", "unchecked, and unlike the rivers that the model learned from.")
        }
    }
}
