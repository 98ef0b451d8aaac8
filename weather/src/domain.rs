//! The points and variables that an emulator covers, and their scaling.

use std::collections::BTreeMap;

use gauges::{Date, DayWeather, Moments, Period, Record, Series, Variable};
use learn::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::seasons::{Seasons, harmonics};

/// A point needs this many days of every variable for its seasons to be known.
const MIN_DAYS: usize = 365;
/// A member's rain is capped at this many times the point's wettest training day.
const MAX_RAIN_FACTOR: f32 = 3.0;

/// One source's series, by gauge id and variable.
#[derive(Default)]
pub struct Archive(BTreeMap<String, Entry>);

struct Entry {
    lat: f64,
    lon: f64,
    series: BTreeMap<Variable, Series>,
}

impl Archive {
    /// Takes the record's weather from `source`, if it has precipitation and temperature there.
    pub fn add(&mut self, record: &Record, source: &str) {
        if record.weather(source).is_some() {
            let mut series = record.sources[source].clone();
            series.remove(&Variable::Discharge);
            self.0.insert(
                record.gauge.id.clone(),
                Entry { lat: record.gauge.lat, lon: record.gauge.lon, series },
            );
        }
    }

    pub(crate) fn get(&self, gauge_id: &str, variable: Variable, date: Date) -> Option<f32> {
        self.0.get(gauge_id)?.series.get(&variable)?.get(date)
    }

    pub fn period(&self) -> Option<Period> {
        self.0
            .values()
            .filter_map(|entry| entry.series.get(&Variable::Precipitation)?.period())
            .reduce(Period::hull)
    }

    pub(crate) fn within(mut self, periods: &[Period]) -> Self {
        for series in self.0.values_mut().flat_map(|entry| entry.series.values_mut()) {
            *series = series.within(periods);
        }
        self
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub gauge_id: String,
    pub lat: f64,
    pub lon: f64,
    /// By variable.
    seasons: Vec<Seasons>,
    /// By variable: the spread around the seasons.
    stds: Vec<f32>,
    wettest_day_mm: f32,
}

/// The network sees precipitation divided by its spread, and every other variable as its departure
/// from the season in units of its spread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    pub source: String,
    /// Precipitation, mean temperature, then whatever else every point has.
    pub variables: Vec<Variable>,
    pub points: Vec<Point>,
}

impl Domain {
    pub fn fit(archive: &Archive, source: &str) -> Result<Self> {
        let has = |entry: &Entry, variable: &Variable| {
            entry.series.get(variable).is_some_and(|s| s.count() >= MIN_DAYS)
        };
        let needed = [Variable::Precipitation, Variable::Temperature];
        let entries: Vec<_> =
            archive.0.iter().filter(|(_, entry)| needed.iter().all(|v| has(entry, v))).collect();
        if entries.is_empty() {
            return Err(Error::Data(format!(
                "no gauge has {MIN_DAYS} days of precipitation and temperature from {source:?} in the training period"
            )));
        }
        let variables: Vec<Variable> =
            Variable::ALL.into_iter().filter(|v| entries.iter().all(|(_, entry)| has(entry, v))).collect();
        let point = |&(gauge_id, entry): &(&String, &Entry)| {
            let fit = |variable| {
                let days: Vec<_> =
                    entry.series[variable].days().map(|(day, value)| (harmonics(day), value)).collect();
                let seasons = Seasons::fit(days.iter().copied());
                (
                    seasons,
                    Moments::of(days.iter().map(|(terms, value)| value - seasons.at(terms))).std.max(0.01),
                )
            };
            let (seasons, stds) = variables.iter().map(fit).unzip();
            let wettest_day_mm = entry.series[&Variable::Precipitation].values().fold(0.0, f32::max);
            Point {
                gauge_id: gauge_id.clone(),
                lat: entry.lat,
                lon: entry.lon,
                seasons,
                stds,
                wettest_day_mm,
            }
        };
        Ok(Self { source: source.to_owned(), points: entries.par_iter().map(point).collect(), variables })
    }

    /// The scaled weather of one day, `[points, variables]`, with NaN for what is missing.
    pub fn state(&self, archive: &Archive, date: Date) -> Vec<f32> {
        let terms = harmonics(date);
        let mut state = Vec::with_capacity(self.points.len() * self.variables.len());
        for point in &self.points {
            let entry = archive.0.get(&point.gauge_id);
            state.extend(self.variables.iter().enumerate().map(|(index, variable)| {
                let value = entry.and_then(|entry| entry.series.get(variable)?.get(date)).unwrap_or(f32::NAN);
                (value - if index == 0 { 0.0 } else { point.seasons[index].at(&terms) }) / point.stds[index]
            }));
        }
        state
    }

    /// Each point's usual precipitation and temperature on that day of the year.
    pub fn climatology(&self, date: Date) -> impl Iterator<Item = DayWeather> {
        let terms = harmonics(date);
        self.points.iter().map(move |point| DayWeather {
            precipitation_mm: point.seasons[0].at(&terms).max(0.0),
            temperature_c: point.seasons[1].at(&terms),
        })
    }

    /// The climatology as the network sees it, `[points, 2]`.
    pub fn scaled_climatology(&self, date: Date) -> impl Iterator<Item = [f32; 2]> {
        let scale = |(usual, point): (DayWeather, &Point)| {
            [3.0 * usual.precipitation_mm / point.stds[0], usual.temperature_c / 15.0]
        };
        self.climatology(date).zip(&self.points).map(scale)
    }

    /// The way back from [`Domain::state`].
    pub fn weather<'a>(&'a self, state: &'a [f32], date: Date) -> impl Iterator<Item = DayWeather> + 'a {
        let rows = state.chunks(self.variables.len()).zip(&self.points).zip(self.climatology(date));
        rows.map(|((row, point), usual)| DayWeather {
            precipitation_mm: (row[0] * point.stds[0]).min(MAX_RAIN_FACTOR * point.wettest_day_mm),
            temperature_c: usual.temperature_c + row[1] * point.stds[1],
        })
    }
}
