//! A run's forecast for one gauge.

use chrono::NaiveDate;

use crate::{
    ALERT_WINDOW_DAYS, Cause, FloodedPeople, FlowDistribution, ForecastInputs, ForecastLevels, HighReading,
    Review, Severity, Trend, Watch, valid_date,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForecastDay {
    pub lead_days: usize,
    pub flow: FlowDistribution,
    /// The highest daily flow from lead 1 up to this lead. Lead 0 has none, nor have forecasts of version 0.1.
    pub highest: Option<FlowDistribution>,
}

impl ForecastDay {
    /// The chance that the flow is above the threshold on any day from lead 1 up to this lead.
    pub fn chance_within(&self, threshold_m3s: f64) -> Option<f64> {
        // Beyond their last quantiles, the two distributions can cross.
        Some(self.highest?.exceedance(threshold_m3s).max(self.flow.exceedance(threshold_m3s)))
    }

    pub fn is_in_alert_window(&self) -> bool {
        self.lead_days <= ALERT_WINDOW_DAYS
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self {
            flow: self.flow.scaled(factor),
            highest: self.highest.map(|flow| flow.scaled(factor)),
            ..*self
        }
    }
}

/// The chance of passing the threshold on any of these days, which start at lead 1. For a forecast of version 0.1, it
/// is the chance on the likeliest day, which is a lower bound and is what that version alerted on.
pub fn chance_on_any_day(days: &[ForecastDay], threshold_m3s: f64) -> f64 {
    let chance = |day: &ForecastDay| {
        day.chance_within(threshold_m3s).unwrap_or_else(|| day.flow.exceedance(threshold_m3s))
    };
    days.iter().map(chance).fold(0.0, f64::max)
}

/// One day of a forecast that was made long after its issue date, to be scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reforecast {
    pub issue_date: NaiveDate,
    /// The age of the newest reading that the forecast used: 1 for yesterday's.
    pub reading_age_days: Option<u8>,
    /// The inputs were degraded or doubtful, so a live run could not have shown that a trigger was not met.
    pub is_degraded: bool,
    pub day: ForecastDay,
}

impl Reforecast {
    /// This decides which thresholds the forecast is compared with.
    pub fn uses_readings(&self) -> bool {
        self.reading_age_days.is_some()
    }

    pub fn valid_date(&self) -> NaiveDate {
        valid_date(self.issue_date, self.day.lead_days)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GaugeForecast {
    pub gauge_id: String,
    /// The model's verdict. Only [`Self::as_issued`] puts a forecaster's in its place.
    pub severity: Severity,
    /// Why the severity is `unknown`, or why it may be too low.
    pub reason: Option<Cause>,
    /// Each way in which the forecast had to use worse inputs than usual.
    pub degraded: Vec<Cause>,
    /// A recent reading above an alert level. It counts whether or not the river model used it.
    pub high_reading: Option<HighReading>,
    /// The operator has excluded the values that caused the gauge's open alert.
    pub withdraws_alert: bool,
    /// Only a `normal` gauge can have a watch.
    pub watch: Option<Watch>,
    pub trend: Option<Trend>,
    /// Set if the gauge had flood maps and a population grid, and was not `unknown`.
    pub people: Option<FloodedPeople>,
    /// From lead 1, as far as the weather reaches.
    pub days: Vec<ForecastDay>,
    pub levels: ForecastLevels,
    pub inputs: ForecastInputs,
    /// The states of the forecaster's desk, the oldest first. Most forecasts have none.
    pub reviews: Vec<Review>,
}

impl GaugeForecast {
    pub fn unknown(gauge_id: &str, reason: Cause) -> Self {
        Self { gauge_id: gauge_id.to_owned(), reason: Some(reason), ..Self::default() }
    }

    /// The days that decide the severity.
    pub fn alert_window(&self) -> &[ForecastDay] {
        &self.days[..self.days.len().min(ALERT_WINDOW_DAYS)]
    }

    /// The highest daily flow in the alert window. A forecast of version 0.1 has only the distributions of its days.
    pub fn highest_in_alert_window(&self) -> Option<FlowDistribution> {
        self.alert_window().iter().map(|day| day.highest.unwrap_or(day.flow)).reduce(|a, b| a.at_least(&b))
    }

    /// The chance that decides the severity: that of passing the level on any day of the alert window.
    pub fn chance_in_alert_window(&self, level_m3s: f64) -> f64 {
        chance_on_any_day(self.alert_window(), level_m3s)
    }

    /// Orders the gauges of one severity, or those with a watch: the rarer and the likelier the flood, the higher. It
    /// is the expected logarithm of the rarest return period that is passed, in millionths.
    pub fn rarity(&self) -> i64 {
        let days = if self.watch.is_some() { &self.days } else { self.alert_window() };
        let reading_m3s = self.high_reading.map_or(0.0, |high| f64::from(high.reading.discharge_m3s));
        let (mut sum, mut lower_years) = (0.0, 1.0);
        for level in self.levels.all() {
            let (years, level_m3s) = (level.nominal_years().max(lower_years), level.discharge_m3s);
            let chance = if reading_m3s > level_m3s { 1.0 } else { chance_on_any_day(days, level_m3s) };
            sum += chance * (years / lower_years).ln();
            lower_years = years;
        }
        // Rivers that have passed the same level are ordered by how far above it they are.
        let excess = self.high_reading.map_or(0.0, |high| 1.0 - high.threshold_m3s / reading_m3s);
        (1e6 * (sum + 0.01 * excess)) as i64
    }
}
