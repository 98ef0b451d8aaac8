//! The statistics of a forecast that every export format contains.

use gauges::{FlowDistribution, ForecastDay, GaugeForecast, Severity};

pub(super) const QUANTILE_PERCENTS: [u8; 5] = [5, 25, 50, 75, 95];

/// The day of each lead, starting with lead 1. `None` for a lead that has no forecast.
pub(super) fn days(
    forecast: &GaugeForecast,
    horizon_days: usize,
) -> impl Iterator<Item = Option<&ForecastDay>> {
    (0..horizon_days).map(|day| forecast.days.get(day))
}

/// The name and quantile level of each exported statistic. The mean comes first, and has no level.
pub(super) fn statistics() -> impl Iterator<Item = (String, Option<f64>)> {
    let quantile = |percent| (format!("q{percent:02}"), Some(f64::from(percent) / 100.0));
    [("mean".into(), None)].into_iter().chain(QUANTILE_PERCENTS.map(quantile))
}

pub(super) fn statistic_m3s(flow: &FlowDistribution, level: Option<f64>) -> f32 {
    level.map_or(flow.mean_m3s, |level| flow.quantile_m3s(level))
}

pub(super) fn level_m3s(forecast: &GaugeForecast, severity: Severity) -> Option<f64> {
    forecast
        .levels
        .alerting()
        .iter()
        .find(|level| level.severity == severity)
        .map(|level| level.discharge_m3s)
}
