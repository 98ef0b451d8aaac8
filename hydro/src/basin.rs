//! A gauge's record as the network reads it.

use chrono::Datelike;
use gauges::{Climate, Date, Period, Reading, Record, Series, add_days, new_year};

use crate::inputs::Inputs;

/// A forecast needs every one of this many days of weather before its issue date,
pub const RECENT_DAYS: usize = 14;
/// and may lack this many of the last 365. The model is trained on gaps up to this length.
pub const MAX_GAP_DAYS: usize = 30;
/// An older reading says too little about the river for the forecast to count as using readings.
pub const READING_MAX_AGE_DAYS: usize = 8;

/// Every forecast of a year starts its hindcast on the same day, so that a live run and a
/// reforecast agree and no state has to be stored.
pub fn hindcast_start(issue_date: Date) -> Date {
    new_year(issue_date.year() - 1)
}

/// Why a basin's weather cannot carry a forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeatherGap {
    Recent { day: Date },
    Long { days: usize },
}

impl std::fmt::Display for WeatherGap {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Recent { day } => write!(
                f,
                "no precipitation and temperature for {day}; the {RECENT_DAYS} days before the issue date are needed"
            ),
            Self::Long { days } => write!(
                f,
                "no precipitation and temperature on {days} of the last 365 days; at most {MAX_GAP_DAYS} may be missing"
            ),
        }
    }
}

#[derive(Clone)]
pub struct Basin<'a> {
    pub record: &'a Record,
    /// Gives the precipitation and temperature that are always there.
    pub source: &'a str,
    pub climate: &'a Climate,
    pub discharge_m3s: Series,
    /// Precipitation, on the days that have a temperature too.
    complete_days: Series,
}

impl<'a> Basin<'a> {
    pub fn new(record: &'a Record, source: &'a str, climate: &'a Climate) -> Self {
        let complete = |(rain, heat): (&Series, &Series)| {
            Series::from_days(&rain.days().filter(|&(day, _)| heat.get(day).is_some()).collect::<Vec<_>>())
        };
        let complete_days = record.weather(source).map(complete).unwrap_or_default();
        Self { record, source, climate, discharge_m3s: record.discharge_m3s(), complete_days }
    }

    pub fn weather_period(&self) -> Option<Period> {
        self.complete_days.period()
    }

    /// How many of the 365 days before the issue date lack weather, if a forecast can bear that.
    pub fn weather_gap_days(&self, issue_date: Date) -> Result<usize, WeatherGap> {
        let year = self.complete_days.window(Period::before(issue_date, 365));
        let days = year.iter().filter(|value| value.is_nan()).count();
        match year.iter().rev().take(RECENT_DAYS).position(|value| value.is_nan()) {
            Some(age) => Err(WeatherGap::Recent { day: add_days(issue_date, -1 - age as i64) }),
            None if days > MAX_GAP_DAYS => Err(WeatherGap::Long { days }),
            None => Ok(days),
        }
    }

    /// The newest reading before the issue date, if it is fresh enough to count.
    pub fn latest_reading(&self, issue_date: Date) -> Option<Reading> {
        let mut dates = (1..=READING_MAX_AGE_DAYS).map(|age| add_days(issue_date, -(age as i64)));
        dates.find_map(|date| Some(Reading { date, discharge_m3s: self.discharge_m3s.get(date)? }))
    }

    /// The flow in m³/s of one unit of the network's flow.
    pub(crate) fn unit_m3s(&self, inputs: &Inputs) -> f64 {
        f64::from(inputs.runoff_std_mm) * gauges::m3s_per_mm(self.record.gauge.area_km2)
    }
}
