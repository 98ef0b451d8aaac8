//! A run's forecast for one gauge.

use chrono::NaiveDate;

use crate::{
    ALERT_WINDOW_DAYS, Cause, FlowDistribution, ForecastInputs, ForecastLevels, HighReading, Severity, Trend,
    valid_date,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForecastDay {
    pub lead_days: usize,
    pub flow: FlowDistribution,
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
    pub severity: Severity,
    /// Why the severity is `unknown`, or why it may be too low.
    pub reason: Option<Cause>,
    /// Each way in which the forecast had to use worse inputs than usual.
    pub degraded: Vec<Cause>,
    /// A recent reading above an alert level. It counts whether or not the river model used it.
    pub high_reading: Option<HighReading>,
    /// The operator has excluded the values that caused the gauge's open alert.
    pub withdraws_alert: bool,
    pub trend: Option<Trend>,
    /// From lead 1, as far as the weather reaches.
    pub days: Vec<ForecastDay>,
    pub levels: ForecastLevels,
    pub inputs: ForecastInputs,
}

impl GaugeForecast {
    pub fn unknown(gauge_id: &str, reason: Cause) -> Self {
        Self { gauge_id: gauge_id.to_owned(), reason: Some(reason), ..Self::default() }
    }

    /// The days that decide the severity.
    pub fn alert_window(&self) -> &[ForecastDay] {
        &self.days[..self.days.len().min(ALERT_WINDOW_DAYS)]
    }
}
