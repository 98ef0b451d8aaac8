//! The trend of a forecast's flow, and the day on which a flood is most likely.

use chrono::NaiveDate;
use gauges::{AlertLevel, Date, ForecastDay, GaugeForecast, Trend, valid_date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A river is steady while its median stays within this share of yesterday's flow.
const STEADY_SHARE: f32 = 0.1;
const TREND_DAYS: usize = 3;

/// Rising if any of the next three days' medians is well above yesterday's flow; else falling if
/// the third is well below it.
pub fn trend(yesterday_m3s: f32, days: &[ForecastDay]) -> Option<Trend> {
    let medians: Vec<f32> = days.iter().take(TREND_DAYS).map(|day| day.flow.quantile_m3s(0.5)).collect();
    let last = *medians.last()?;
    Some(if medians.iter().any(|&median| median > (1.0 + STEADY_SHARE) * yesterday_m3s) {
        Trend::Rising
    } else if last < (1.0 - STEADY_SHARE) * yesterday_m3s {
        Trend::Falling
    } else {
        Trend::Steady
    })
}

/// The day most likely to pass the level that a gauge's severity stands for. The chance can be
/// small where yesterday's reading, not the forecast, set the severity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Peak {
    pub lead_days: usize,
    pub valid_date: NaiveDate,
    pub q50_m3s: f32,
    /// Null for an official level.
    pub return_period_years: Option<f64>,
    pub threshold_m3s: f64,
    pub probability: f64,
}

impl Peak {
    pub(crate) fn on(
        day: &ForecastDay,
        issue_date: Date,
        threshold_m3s: f64,
        return_period_years: Option<f64>,
    ) -> Self {
        Self {
            lead_days: day.lead_days,
            valid_date: valid_date(issue_date, day.lead_days),
            q50_m3s: day.flow.quantile_m3s(0.5),
            return_period_years,
            threshold_m3s,
            probability: day.flow.exceedance(threshold_m3s),
        }
    }
}

/// For a gauge that is not alerting, the peak refers to its lowest alert level.
pub fn peak(forecast: &GaugeForecast, issue_date: Date) -> Option<Peak> {
    let AlertLevel { discharge_m3s: threshold_m3s, return_period_years, .. } =
        forecast.levels.alerting().into_iter().find(|level| level.severity >= forecast.severity)?;
    let on_day = |day| Peak::on(day, issue_date, threshold_m3s, return_period_years);
    forecast.alert_window().iter().rev().map(on_day).max_by(|a, b| a.probability.total_cmp(&b.probability))
}

#[cfg(test)]
mod tests {
    use gauges::{Severity, Station};

    use super::*;
    use crate::{severity::tests::RunInputs, trigger::tests::days};

    #[test]
    fn the_peak_is_the_likeliest_day_at_the_severitys_level() {
        let (danger, _) = RunInputs::complete(190.0, 5.0).assessed(0, &[], &Station::default());
        let danger = GaugeForecast { days: days(&[60.0, 190.0, 170.0]), ..danger };
        let peak = peak(&danger, gauges::new_year(2001)).unwrap();
        assert_eq!(
            (danger.severity, peak.valid_date.to_string().as_str(), peak.threshold_m3s),
            (Severity::Danger, "2001-01-02", 200.0)
        );
        assert!((peak.probability - 0.4).abs() < 1e-6);
    }

    #[test]
    fn the_trend_looks_three_days_ahead() {
        let of = |medians: &[f32]| trend(100.0, &days(medians));
        assert_eq!(of(&[100.0, 150.0, 80.0]), Some(Trend::Rising));
        assert_eq!(of(&[100.0, 95.0, 80.0, 300.0]), Some(Trend::Falling));
        assert_eq!(of(&[105.0, 100.0, 95.0]), Some(Trend::Steady));
        assert_eq!(of(&[]), None);
    }
}
