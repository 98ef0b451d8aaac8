//! Fits return levels to one file of daily flows or annual peaks. It needs no project.

use std::path::PathBuf;

use formats::{Document, Flows, ReadOptions};
use gauges::{
    Gauge, Level, MIN_YEARS,
    frequency::{CONFIDENCE, Distribution, Fit, FitError, annual_maxima, low_flow_month, return_levels},
    skill::median,
};
use learn::Progress;

use crate::{About, Result, settings::within};

/// A 2-year flow that differs from the median peak by more than this factor shows a poor fit.
const MAX_MEDIAN_FACTOR: f64 = 1.5;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FrequencyError {
    #[error("it has {years} {kind}; at least {MIN_YEARS} are needed")]
    TooFewYears { years: usize, kind: Maxima },
    #[error(transparent)]
    NoFit(#[from] FitError),
}

/// Where the annual maxima come from.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum Maxima {
    #[strum(to_string = "annual peaks")]
    Peaks,
    #[strum(to_string = "complete water years, starting in month {start_month}")]
    WaterYears { start_month: u32 },
}

#[derive(Clone, Debug)]
pub struct FrequencyOptions {
    pub file: PathBuf,
    pub distribution: Distribution,
    pub return_periods_years: Vec<f64>,
    /// By default the month of the low-flow season.
    pub water_year_start_month: Option<u32>,
    /// The gauge to take from a file of several.
    pub gauge_id: Option<String>,
    /// For flows in mm/day.
    pub area_km2: Option<f64>,
    pub read: ReadOptions,
}

pub fn frequency(options: &FrequencyOptions, progress: &Progress) -> Result<Vec<Level>> {
    let FrequencyOptions { file, distribution, .. } = options;
    let gauge = Gauge {
        id: options.gauge_id.clone().unwrap_or_default(),
        area_km2: options.area_km2.unwrap_or(0.0),
        ..Gauge::default()
    };
    let (flows, warnings) = formats::read_flows(Document::open(file)?, &gauge, &options.read)?;
    for warning in &warnings {
        progress.warn(warning);
    }
    let (maxima, kind) = match flows {
        Flows::PeaksM3s(peaks) => (peaks, Maxima::Peaks),
        Flows::DailyM3s(series) => {
            let month = options.water_year_start_month.unwrap_or_else(|| low_flow_month(&series));
            let start_month = within("water_year_start_month", month, 1..=12)?;
            (
                annual_maxima(&series, start_month).iter().map(|year| year.discharge_m3s).collect(),
                Maxima::WaterYears { start_month },
            )
        }
    };
    let years = maxima.len();
    if years < MIN_YEARS {
        return Err(FrequencyError::TooFewYears { years, kind }).in_file(file);
    }
    let levels = return_levels(*distribution, &maxima, &options.return_periods_years)
        .map_err(FrequencyError::from)
        .in_file(file)?;
    progress.note(format_args!(
        "{} fitted to {years} {kind}; the bounds are a {:.0} % interval",
        distribution.into_str(),
        100.0 * CONFIDENCE
    ));
    if let Some(warning) = poor_fit(*distribution, &maxima) {
        progress.warn(warning);
    }
    Ok(levels)
}

/// The 2-year flow is passed in half of all years, so it should lie near the median peak.
fn poor_fit(distribution: Distribution, maxima: &[f64]) -> Option<String> {
    let median = median(maxima.iter().copied())?;
    let fitted = Fit::new(distribution, maxima).ok()?.return_level(2.0).max(0.0);
    let passed = maxima.iter().filter(|&&peak| peak > fitted).count();
    (!(median / MAX_MEDIAN_FACTOR..=median * MAX_MEDIAN_FACTOR).contains(&fitted)).then(|| {
        format!(
            "the fitted 2-year flow, {fitted:.2} m³/s, is far from the median peak, {median:.2} m³/s, and was passed in {passed} of {} years. \
             This distribution does not suit the record, or a peak is wrong; do not rely on these flows",
            maxima.len()
        )
    })
}
