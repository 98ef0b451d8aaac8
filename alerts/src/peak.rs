//! The trend of a forecast's flow, and the day on which a flood is most likely.

use chrono::NaiveDate;
use gauges::{Date, ForecastDay, GaugeForecast, Rating, Trend, chance_on_any_day, valid_date};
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
    /// The chance of passing the threshold on `valid_date` alone.
    pub probability: f64,
    /// The chance of passing the threshold on any day from the issue date to `within_until`. Alerts and watches are
    /// decided on it. Null in forecasts of version 0.1, and for a trigger that does not use this chance.
    pub probability_within: Option<f64>,
    pub within_until: Option<NaiveDate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heights {
    pub q50_m: f64,
    pub threshold_m: f64,
    /// True if `q50_m` lies outside the rating table, and is extrapolated.
    pub beyond_rating: bool,
}

impl Peak {
    pub fn heights(&self, rating: &Rating) -> Heights {
        let [q50_m, threshold_m] = [self.q50_m3s.into(), self.threshold_m3s].map(|flow| rating.level_m(flow));
        Heights { q50_m, threshold_m, beyond_rating: !rating.covers(self.q50_m3s.into()) }
    }

    /// The likeliest of these days. It is the first of them in a tie.
    pub(crate) fn on_likeliest_day(
        days: &[ForecastDay],
        issue_date: Date,
        threshold_m3s: f64,
        return_period_years: Option<f64>,
    ) -> Option<Self> {
        let chances = days.iter().rev().map(|day| (day, day.flow.exceedance(threshold_m3s)));
        let (day, probability) = chances.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self {
            lead_days: day.lead_days,
            valid_date: valid_date(issue_date, day.lead_days),
            q50_m3s: day.flow.quantile_m3s(0.5),
            return_period_years,
            threshold_m3s,
            probability,
            probability_within: None,
            within_until: None,
        })
    }

    /// The likeliest of these days, with the chance on any of them. They must start at lead 1.
    pub(crate) fn within(
        days: &[ForecastDay],
        issue_date: Date,
        threshold_m3s: f64,
        return_period_years: Option<f64>,
    ) -> Option<Self> {
        let last = days.last().filter(|day| day.highest.is_some());
        Some(Self {
            probability_within: last.map(|_| chance_on_any_day(days, threshold_m3s)),
            within_until: last.map(|day| valid_date(issue_date, day.lead_days)),
            ..Self::on_likeliest_day(days, issue_date, threshold_m3s, return_period_years)?
        })
    }

    /// The chance that the forecast was assessed on.
    pub fn deciding_probability(&self) -> f64 {
        self.probability_within.unwrap_or(self.probability)
    }
}

/// The peak in the alert window. For a gauge that is not alerting, it refers to the lowest alert level.
pub fn peak(forecast: &GaugeForecast, issue_date: Date) -> Option<Peak> {
    let level = forecast.levels.alerting().into_iter().find(|level| level.severity >= forecast.severity)?;
    Peak::within(forecast.alert_window(), issue_date, level.discharge_m3s, level.return_period_years)
}

/// The peak in the days of the gauge's watch, if it has one.
pub fn watch_peak(forecast: &GaugeForecast, issue_date: Date) -> Option<Peak> {
    let (days, level) =
        (forecast.days.get(..forecast.watch?.last_lead_days)?, *forecast.levels.alerting().first()?);
    Peak::within(days, issue_date, level.discharge_m3s, level.return_period_years)
}

#[cfg(test)]
mod tests {
    use gauges::{Severity, Station};

    use super::*;
    use crate::{
        severity::tests::RunInputs,
        trigger::tests::{days, independent_days},
    };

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
    fn the_peak_has_the_chance_of_the_alert_window_unless_the_forecast_is_old() {
        let (warning, _) = RunInputs::complete(90.0, 5.0).assessed(0, &[], &Station::default());
        let of = |days| peak(&GaugeForecast { days, ..warning.clone() }, gauges::new_year(2001)).unwrap();
        let (new, old) = (of(independent_days(&[60.0; 15])), of(days(&[60.0; 7])));
        assert!((new.probability - 0.1).abs() < 1e-6);
        assert!((new.deciding_probability() - (1.0 - 0.9_f64.powi(7))).abs() < 0.01, "{new:?}");
        assert_eq!(new.within_until, "2001-01-07".parse().ok());
        assert_eq!((old.probability_within, old.deciding_probability()), (None, new.probability));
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
