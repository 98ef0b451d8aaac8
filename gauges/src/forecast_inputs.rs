//! What one gauge's forecast was made from.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Bridged, Continuation, Correction, Date, ExcludedDays, Period, Reading, days_between, screening::Suspect,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForecastInputs {
    /// The newest reading that the river model used.
    pub reading: Option<Reading>,
    /// The day of the gauge's newest reading in the last year, used or not.
    pub last_reading_on: Option<Date>,
    /// The values of the last days that screening left out.
    pub suspects: Vec<Suspect>,
    pub excluded: ExcludedDays,
    pub past_weather: PastWeather,
    pub future_weather: FutureWeather,
    /// The gauges from which the forecast was corrected.
    pub upstream: Vec<UpstreamGauge>,
    /// A hash of all that the river model read. It shows whether a repeated run is the same.
    pub hash: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UpstreamGauge {
    pub gauge_id: String,
    /// The time that a rise takes to come from there, as learned from the records.
    pub travel_days: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PastWeather {
    pub source: Option<String>,
    /// The recent days that the source lacked, and what filled them.
    pub bridged: Vec<Bridged>,
    /// Days of the last year on which the model had no weather.
    pub gap_days: usize,
    /// The days from which the climate indices were computed.
    pub climate_period: Option<Period>,
    /// The basin's area or climate lies outside what the model learned from.
    pub outside_training: bool,
    /// The sources of rain that the model read beside `source`.
    pub further_rain_sources: Vec<String>,
    /// The days of the last week that those sources had, summed over the sources.
    pub further_rain_days: usize,
    /// The gauge has no temperature, so the usual one of its latitude was used.
    pub has_assumed_temperature: bool,
    /// The days of flow that the model was adapted to, if it was.
    pub adapted_to: Option<Period>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FutureWeather {
    pub source: Option<String>,
    /// How many better sources had no forecast for this gauge.
    pub fallbacks: usize,
    /// How many days before the issue date this weather was forecast.
    pub age_days: usize,
    pub correction: Option<Correction>,
    /// Set if the source ended before the horizon, and another one carried on.
    pub continuation: Option<Continuation>,
    /// Climatology has fewer members at a gauge with a short history.
    pub members: usize,
    /// For each lead from 1: the 10th percentile, the mean and the 90th percentile of the members' precipitation.
    pub rain_mm: Vec<[f32; 3]>,
}

impl ForecastInputs {
    /// 1 for a reading of the day before the issue date.
    pub fn reading_age_days(&self, issue_date: Date) -> Option<i64> {
        self.last_reading_on.map(|date| days_between(date, issue_date))
    }
}
