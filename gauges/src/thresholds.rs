//! The flows at which a gauge alerts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Period, Series, Severity,
    frequency::{Distribution, FitError, Level, annual_maxima, return_levels},
};

pub const RETURN_PERIODS_YEARS: [f64; 5] = [2.0, 5.0, 10.0, 20.0, 50.0];
/// The return period that each severity stands for, unless a gauge has official levels.
const ALERT_YEARS: [(Severity, f64); 3] =
    [(Severity::Warning, 2.0), (Severity::Danger, 5.0), (Severity::Extreme, 20.0)];
/// The fewest complete water years that give thresholds.
pub const MIN_YEARS: usize = 8;
/// A threshold that is passed on a larger share of days than this is too common to indicate a flood.
const MAX_SHARE_OF_DAYS_ABOVE: f64 = 0.1;
/// Each level must lie this factor above the one before.
const MIN_RISE: f64 = 1.001;

/// The source of the thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Basis {
    /// The agency's own flood levels.
    Official,
    /// The gauge's own record.
    Record,
    /// The river model's median under observed weather, so that its bias cancels.
    Model,
}

/// A daily mean flow above which a gauge has this severity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertLevel {
    pub severity: Severity,
    pub discharge_m3s: f64,
    /// Null for an official level.
    pub return_period_years: Option<f64>,
}

impl AlertLevel {
    /// An official level counts as the return period that its severity usually stands for.
    pub(crate) fn nominal_years(&self) -> f64 {
        let usual = ALERT_YEARS.into_iter().find(|(severity, _)| *severity == self.severity);
        self.return_period_years.or(usual.map(|(_, years)| years)).unwrap_or(1.0)
    }

    /// Merges official levels with the fitted levels of the other severities, by rising severity. A fitted
    /// level that lies below an official level of a lower severity is raised to it.
    pub fn merged(official: &[Self], fitted: Option<&Thresholds>) -> Vec<Self> {
        let kept = |level: Self| {
            let is_replaced = |own: &Self| {
                own.severity == level.severity
                    || own.severity > level.severity && own.discharge_m3s <= level.discharge_m3s
            };
            let floor = official
                .iter()
                .rfind(|own| own.severity < level.severity && own.discharge_m3s > level.discharge_m3s);
            let lifted = floor.map_or(level, |&floor| Self { severity: level.severity, ..floor });
            (!official.iter().any(is_replaced)).then_some(lifted)
        };
        let fitted = fitted.into_iter().flat_map(Thresholds::alert_levels).filter_map(kept);
        let mut levels: Vec<Self> = official.iter().copied().chain(fitted).collect();
        levels.sort_by_key(|level| level.severity);
        levels
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Thresholds {
    pub basis: Basis,
    pub distribution: Distribution,
    /// The days that were fitted. In a replay they may run past the issue date.
    pub period: Period,
    /// How many complete water years that period holds.
    pub years: usize,
    /// The factor by which the model's levels were scaled to the real river, if they were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaled_by: Option<f64>,
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum ThresholdError {
    #[error("complete water years: {years}, of the {MIN_YEARS} needed")]
    TooShort { years: usize },
    #[error("the river is dry all year in half its years or more")]
    Dry,
    #[error("the fitted flows do not rise with the return period, as on a regulated river")]
    NotIncreasing,
    #[error("the 2-year flow would alert on {percent:.0} % of all days, as on a dry or regulated river")]
    Ordinary { percent: f64 },
    #[error(transparent)]
    Fit(#[from] FitError),
}

/// Why a gauge has no thresholds, and whether the record or the simulation failed to give them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NoThresholds {
    #[error("no thresholds from the gauge's record: {0}")]
    Record(ThresholdError),
    #[error("no thresholds from the model's simulation: {0}")]
    Model(ThresholdError),
}

impl Thresholds {
    pub fn fit(
        basis: Basis,
        distribution: Distribution,
        discharge_m3s: &Series,
        water_year_start_month: u32,
    ) -> Result<Self, ThresholdError> {
        let years = annual_maxima(discharge_m3s, water_year_start_month);
        if years.len() < MIN_YEARS {
            return Err(ThresholdError::TooShort { years: years.len() });
        }
        let maxima: Vec<f64> = years.iter().map(|year| year.discharge_m3s).collect();
        if 2 * maxima.iter().filter(|&&flow| flow == 0.0).count() >= maxima.len() {
            return Err(ThresholdError::Dry);
        }
        let levels = return_levels(distribution, &maxima, &RETURN_PERIODS_YEARS)?;
        let rises = |low: &Level, high: &Level| high.discharge_m3s > MIN_RISE * low.discharge_m3s;
        if levels[0].discharge_m3s <= 0.0 || !levels.is_sorted_by(rises) {
            return Err(ThresholdError::NotIncreasing);
        }
        let period = years[0].period.hull(years[years.len() - 1].period);
        Self { basis, distribution, period, years: years.len(), scaled_by: None, levels }
            .if_rarely_exceeded_in(discharge_m3s)
    }

    /// Refuses thresholds that these flows pass on ordinary days, which would be a permanent alert.
    pub fn if_rarely_exceeded_in(self, discharge_m3s: &Series) -> Result<Self, ThresholdError> {
        let above =
            discharge_m3s.values().filter(|&flow| f64::from(flow) > self.levels[0].discharge_m3s).count();
        let share = above as f64 / discharge_m3s.count() as f64;
        if share > MAX_SHARE_OF_DAYS_ABOVE {
            Err(ThresholdError::Ordinary { percent: 100.0 * share })
        } else {
            Ok(self)
        }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let scale = |level: &Level| Level {
            return_period_years: level.return_period_years,
            discharge_m3s: factor * level.discharge_m3s,
            lower_m3s: factor * level.lower_m3s,
            upper_m3s: factor * level.upper_m3s,
        };
        Self { scaled_by: Some(factor), levels: self.levels.iter().map(scale).collect(), ..*self }
    }

    /// By rising severity.
    pub fn alert_levels(&self) -> Vec<AlertLevel> {
        let level = |(severity, years)| {
            Some(AlertLevel {
                severity,
                discharge_m3s: self.discharge_m3s(years)?,
                return_period_years: Some(years),
            })
        };
        ALERT_YEARS.into_iter().filter_map(level).collect()
    }

    pub fn discharge_m3s(&self, return_period_years: f64) -> Option<f64> {
        let level = self.levels.iter().find(|level| level.return_period_years == return_period_years);
        level.map(|level| level.discharge_m3s)
    }
}

#[cfg(test)]
mod tests {
    use chrono::Datelike;

    use super::*;
    use crate::new_year;

    /// Fits a river whose flow is a function of the year, from 0, and the day of the year.
    fn fit(years: i32, flow: impl Fn(f32, u32) -> f32) -> Result<Thresholds, ThresholdError> {
        let period = Period::year(2000).hull(Period::year(1999 + years));
        let flows = period.days().map(|day| flow((day.year() - 2000) as f32, day.ordinal())).collect();
        Thresholds::fit(Basis::Record, Distribution::Gumbel, &Series::new(new_year(2000), flows), 1)
    }

    #[test]
    fn eight_years_are_enough_and_seven_are_not() {
        let river = |year, day| if day == 100 { 100.0 + 10.0 * year } else { 5.0 };
        let two_year = fit(8, river).unwrap().discharge_m3s(2.0).unwrap();
        // The mean is 135 and the L-scale 15: 135 + 15 / ln 2 * (0.36651 - 0.57722).
        assert!((two_year - 130.440).abs() < 1e-3);
        assert_eq!(fit(7, river), Err(ThresholdError::TooShort { years: 7 }));
    }

    #[test]
    fn official_levels_replace_only_the_severities_that_they_name() {
        let fitted = fit(8, |year, day| if day == 100 { 100.0 + 10.0 * year } else { 5.0 }).unwrap();
        let merged = |severity, discharge_m3s| {
            let official = [AlertLevel { severity, discharge_m3s, return_period_years: None }];
            let levels = AlertLevel::merged(&official, Some(&fitted)).into_iter();
            levels
                .map(|level| format!("{} {:.0}", level.severity.into_str(), level.discharge_m3s))
                .collect::<Vec<_>>()
        };
        assert_eq!(merged(Severity::Warning, 90.0), ["warning 90", "danger 155", "extreme 187"]);
        assert_eq!(merged(Severity::Warning, 160.0), ["warning 160", "danger 160", "extreme 187"]);
        assert_eq!(merged(Severity::Danger, 120.0), ["danger 120", "extreme 187"]);
        assert_eq!(merged(Severity::Extreme, 900.0), ["warning 130", "danger 155", "extreme 900"]);
    }

    #[test]
    fn dry_and_regulated_rivers_get_a_reason() {
        let dry = fit(10, |year, day| if year > 6.0 && day == 100 { year } else { 0.0 });
        assert_eq!(dry, Err(ThresholdError::Dry));
        assert_eq!(fit(10, |_, _| 40.0), Err(FitError::NoSpread.into()));
        let capped = fit(10, |year, day| if day == 100 { 40.0 + 0.001 * year } else { 5.0 });
        assert_eq!(capped, Err(ThresholdError::NotIncreasing));
        let held_high = fit(10, |year, day| if day < 200 { 40.0 + year } else { 5.0 });
        assert!(matches!(held_high, Err(ThresholdError::Ordinary { percent }) if percent > 25.0));
    }
}
