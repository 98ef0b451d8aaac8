//! A temperature for records that have only rain.

use std::cmp::Reverse;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use crate::{Date, Period, RECENT_DAYS, Record, Series, Variable};

/// The usual temperature of lowlands at this latitude. It gives the river model the season and little else.
pub fn assumed_temperature_c(lat: f64, days: Period) -> Series {
    let lat = lat as f32;
    let on = |day_of_year: u32| {
        let northern_summer = ((day_of_year as f32 - 200.0) / 365.25 * std::f32::consts::TAU).cos();
        (26.0 - 0.007 * lat * lat).max(-8.0) + 0.22 * lat * northern_summer
    };
    Series::new(days.from, days.days().map(|day| on(day.ordinal())).collect())
}

/// Where the temperature comes from, if a gauge's main source has too little of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TemperatureSource {
    Other(String),
    Assumed,
}

impl Record {
    /// The sources of rain, the longest first.
    pub fn rain_sources(&self) -> Vec<&str> {
        let days = |name: &str| self.series(name, Variable::Precipitation).map_or(0, Series::count);
        let mut names: Vec<&str> =
            self.sources.keys().map(String::as_str).filter(|name| days(name) > 0).collect();
        names.sort_by_key(|name| Reverse(days(name)));
        names
    }

    /// A source whose temperature covers nearly all of this source's rain, up to its end. Otherwise `Assumed`.
    pub fn temperature_for(&self, source: &str) -> TemperatureSource {
        let rain: Vec<Date> = self
            .series(source, Variable::Precipitation)
            .into_iter()
            .flat_map(Series::days)
            .map(|(day, _)| day)
            .collect();
        let covers = |temperature: &Series| {
            let has = |day: &&Date| temperature.get(**day).is_some();
            rain.iter().filter(has).count() * 20 >= rain.len() * 19
                && rain.iter().rev().take(RECENT_DAYS).any(|day| has(&day))
        };
        let name =
            self.sources.keys().find(|name| self.series(name, Variable::Temperature).is_some_and(covers));
        name.cloned().map_or(TemperatureSource::Assumed, TemperatureSource::Other)
    }

    /// Gives this temperature to the `main` source, and to each other source that has only rain.
    pub fn use_temperature(&mut self, main: &str, from: &TemperatureSource) {
        let measured = match from {
            TemperatureSource::Other(name) => {
                Some(self.series(name, Variable::Temperature).cloned().unwrap_or_default())
            }
            TemperatureSource::Assumed => None,
        };
        self.has_assumed_temperature = measured.is_none();
        for (name, all) in &mut self.sources {
            let days = all.get(&Variable::Precipitation).and_then(Series::period);
            if let Some(days) = days.filter(|_| name == main || !all.contains_key(&Variable::Temperature)) {
                all.insert(
                    Variable::Temperature,
                    measured.clone().unwrap_or_else(|| assumed_temperature_c(self.gauge.lat, days)),
                );
            }
        }
    }

    /// If no source has both rain and temperature, gives the sources of rain a temperature.
    pub fn complete_temperature(&mut self) {
        if let Some(main) =
            self.rain_sources().first().filter(|_| self.weather_sources().is_empty()).map(ToString::to_string)
        {
            self.use_temperature(&main, &self.temperature_for(&main));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    #[test]
    fn a_measured_temperature_comes_first_and_an_assumed_one_follows_the_hemisphere() {
        let mut record = Record::default();
        record.gauge.lat = -35.0;
        record.insert("rain", Variable::Precipitation, Series::new(new_year(2000), vec![1.0; 365]));
        let mut with_station = record.clone();
        with_station.insert("station", Variable::Temperature, Series::new(new_year(2000), vec![3.0; 365]));
        with_station.complete_temperature();
        assert_eq!(
            (with_station.day("rain", new_year(2000)).temperature_c, with_station.has_assumed_temperature),
            (3.0, false)
        );

        record.complete_temperature();
        let temperatures = record.weather("rain").unwrap().1.window(Period::year(2000));
        assert!(record.has_assumed_temperature && temperatures[15] > temperatures[195] + 10.0);
    }
}
