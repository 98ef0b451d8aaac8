//! A gauge's record as the network reads it.

use chrono::Datelike;
use gauges::{Climate, Date, Period, Reading, Record, Series, Variable, add_days, new_year};

use crate::{
    inputs::{Inputs, READING_WIDTH, WEATHER_WIDTH},
    throughput::Throughput,
};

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

    /// Everything that the basin has for these days, and nothing from any other day.
    pub(crate) fn sequence(&self, inputs: &Inputs, source: &str, days: Period) -> Sequence {
        let window = |source: &str, variable| {
            self.record.series(source, variable).unwrap_or(&Series::default()).window(days)
        };
        let rain_mm = window(source, Variable::Precipitation);
        let weather = rain_mm.iter().copied().zip(window(source, Variable::Temperature));
        let sources = inputs.sources.iter().map(|group| {
            let column = |(&variable, moments): (&Variable, &gauges::Moments)| {
                window(&group.name, variable).into_iter().map(|value| moments.standardise(value)).collect()
            };
            group.inputs.iter().map(column).collect()
        });
        let unit_m3s = self.unit_m3s(inputs) as f32;
        Sequence {
            weather: weather.map(|(rain, heat)| inputs.weather(rain, heat)).collect(),
            rain: rain_mm.iter().map(|&mm| inputs.rain(mm)).collect(),
            sources: sources.collect(),
            readings: self.discharge_m3s.window(days).into_iter().map(|flow| flow / unit_m3s).collect(),
        }
    }
}

/// Scaled daily inputs, with NaN for what is missing or withheld.
pub(crate) struct Sequence {
    /// `[day]`
    pub weather: Vec<[f32; WEATHER_WIDTH]>,
    /// `[day]`, in units of the scaled flow.
    pub rain: Vec<f32>,
    /// `[named source, variable, day]`
    pub sources: Vec<Vec<Vec<f32>>>,
    /// `[day]`
    pub readings: Vec<f32>,
}

impl Sequence {
    pub fn has_weather(&self, day: usize) -> bool {
        self.weather[day][WEATHER_WIDTH - 1] > 0.0
    }

    /// The reading that reaches a forecast issued the morning after `day`.
    pub fn reading(&self, day: usize) -> [f32; READING_WIDTH] {
        Inputs::reading(self.readings[day])
    }

    /// That of a day in the hindcast, which has the reading of the day before.
    pub fn throughput(&self, day: usize) -> Throughput {
        let earlier = |values: &[f32], days| day.checked_sub(days).map_or(0.0, |day| values[day].max(0.0));
        Throughput {
            rain: std::array::from_fn(|days| earlier(&self.rain, days)),
            reading: earlier(&self.readings, 1),
        }
    }

    /// What a forecast issued the morning after `eve` starts from, which has the reading of `eve`.
    pub fn handed_throughput(&self, eve: usize) -> Throughput {
        Throughput { reading: self.readings[eve].max(0.0), ..self.throughput(eve) }
    }

    /// Appends the hindcast's inputs for one day, which hold the reading of the day before.
    ///
    /// Each named source is weighted by its share of those present. The LSTM's input weights then
    /// act as one linear embedding per source, and their sum as a masked mean of the embeddings.
    pub fn push_hindcast_inputs(&self, day: usize, row: &mut Vec<f32>) {
        row.extend(self.weather[day]);
        row.extend(day.checked_sub(1).map_or([0.0; READING_WIDTH], |before| self.reading(before)));
        let is_present = |source: &&Vec<Vec<f32>>| source.iter().all(|column| !column[day].is_nan());
        let share = 1.0 / self.sources.iter().filter(is_present).count() as f32;
        for source in &self.sources {
            if is_present(&source) {
                row.extend(source.iter().map(|column| share * column[day]).chain([share]));
            } else {
                row.resize(row.len() + source.len() + 1, 0.0);
            }
        }
    }
}
