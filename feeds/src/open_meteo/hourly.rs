//! Hourly weather, averaged over a basin's points and summed over its gauge's day.
//!
//! Open-Meteo's own daily sums are not used. They start one to six hours before their day.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;
use gauges::{Date, DayStart, Feed, Period, Unit, Variable, add_days, footprint_mean, steps::HOUR_SECONDS};
use serde_json::Value;

use super::{Api, failed};
use crate::{Client, Result, quota::Cost};

/// In the order of [`Variable::WEATHER`]. A column's name starts with one of these.
pub const VARIABLES: [&str; 2] = ["precipitation", "temperature_2m"];

pub struct Hourly {
    /// The time of the first value, in seconds since 1970. Rain is that of the hour before its time.
    start: i64,
    /// By column: the basin's means in floodcast's unit. A null is NaN, and never zero.
    columns: BTreeMap<String, Vec<f32>>,
}

/// The `start_date` and `end_date` that cover all hours of a gauge's days.
pub fn utc_dates(days: Period, day_start: DayStart) -> [String; 2] {
    let is_early = i64::from(day_start.is_on_previous_date());
    [add_days(days.from, -is_early), add_days(days.to, 1 - is_early)].map(|date| date.to_string())
}

impl Client {
    pub(super) async fn hourly(
        &self,
        api: Api,
        feed: &Feed,
        query: &[(&str, &str)],
        cost: Cost,
    ) -> Result<Hourly> {
        // `nan` turns off the correction for elevation, because a point represents a whole part of a basin.
        let heights = vec!["nan"; feed.points.len()].join(",");
        let query = [&[("elevation", heights.as_str()), ("timezone", "GMT")], query].concat();
        Hourly::read(&self.locations(api, &feed.points, &query, cost).await?)
    }
}

impl Hourly {
    fn read(locations: &[Value]) -> Result<Self> {
        let start = first_hour(&locations[0])
            .filter(|&start| locations.iter().all(|each| first_hour(each) == Some(start)));
        let start = start.ok_or_else(|| failed("sent a reply without hourly values".into()))?;
        let shares: Vec<(usize, f32)> =
            (0..locations.len()).map(|point| (point, 1.0 / locations.len() as f32)).collect();
        let mut columns = BTreeMap::new();
        for name in locations[0]["hourly"].as_object().into_iter().flat_map(|columns| columns.keys()) {
            let Some(index) = VARIABLES.iter().position(|prefix| name.starts_with(prefix)) else { continue };
            let each = locations.iter().map(|location| column(location, name, Variable::WEATHER[index]));
            let all: Vec<Vec<f32>> = each.collect::<Result<_>>()?;
            let mean = |hour: usize| {
                footprint_mean(&shares, |point| all[point].get(hour).copied().unwrap_or(f32::NAN))
            };
            columns
                .insert(name.clone(), (0..all.iter().map(Vec::len).max().unwrap_or(0)).map(mean).collect());
        }
        Ok(Self { start, columns })
    }

    /// What follows the name of the rain in each of its columns, like `_member01`.
    pub fn suffixes(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().filter_map(|name| name.strip_prefix(VARIABLES[0]))
    }

    /// Looks up one column's value by its time. It is NaN where the reply has none.
    pub fn at(&self, variable: Variable, suffix: &str) -> impl Fn(i64) -> f32 + use<'_> {
        let name = VARIABLES[usize::from(variable == Variable::Temperature)];
        let values = self.columns.get(&format!("{name}{suffix}")).map_or(&[][..], Vec::as_slice);
        move |time| {
            let hour = usize::try_from((time - self.start) / HOUR_SECONDS).ok();
            hour.and_then(|hour| values.get(hour)).copied().unwrap_or(f32::NAN)
        }
    }
}

/// The day's total of rain, or its mean temperature. It is NaN unless all its hours have a value.
pub fn daily(variable: Variable, day_start: DayStart, date: Date, at: impl Fn(i64) -> f32) -> Result<f32> {
    let value = if variable == Variable::Precipitation {
        day_start.total(date, HOUR_SECONDS, at)
    } else {
        day_start.mean(date, HOUR_SECONDS, at)
    };
    variable
        .check_modelled(value.into())
        .map_err(|cause| failed(format!("gives a value for {date} that {cause}")))
}

/// `None` unless the times are an hour apart.
fn first_hour(location: &Value) -> Option<i64> {
    let (times, offset) =
        (location["hourly"]["time"].as_array()?, location["utc_offset_seconds"].as_i64().unwrap_or(0));
    let instant = |time: &Value| {
        Some(
            NaiveDateTime::parse_from_str(time.as_str()?, "%Y-%m-%dT%H:%M").ok()?.and_utc().timestamp()
                - offset,
        )
    };
    let (first, last) = (instant(times.first()?)?, instant(times.last()?)?);
    (last - first == (times.len() as i64 - 1) * HOUR_SECONDS).then_some(first)
}

fn column(location: &Value, name: &str, variable: Variable) -> Result<Vec<f32>> {
    let values = location["hourly"][name].as_array().map_or(&[][..], Vec::as_slice);
    // The unit of a column of nulls is "undefined".
    if values.iter().all(Value::is_null) {
        return Ok(Vec::new());
    }
    let written = location["hourly_units"][name].as_str().unwrap_or_default();
    let unit = Unit::of(variable, written).ok_or_else(|| failed(format!("gives {name} in {written:?}")))?;
    Ok(values
        .iter()
        .map(|value| value.as_f64().map_or(f32::NAN, |value| unit.convert(value, None) as f32))
        .collect())
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;

    #[test]
    #[ignore = "needs FLOODCAST_TEST_SAMPLES"]
    fn recorded_replies_are_read_by_their_own_time_zone() {
        let sample = |name: &str| -> Value {
            let folder = std::env::var("FLOODCAST_TEST_SAMPLES").unwrap();
            serde_json::from_slice(&fs::read(Path::new(&folder).join("open-meteo").join(name)).unwrap())
                .unwrap()
        };
        let at =
            |time: &str| format!("{time}:00Z").parse::<chrono::DateTime<chrono::Utc>>().unwrap().timestamp();
        let two = sample("archive-two-locations-hourly.json");
        let [a, b] = [0, 1].map(|point| two[point]["hourly"]["temperature_2m"][3].as_f64().unwrap());
        let mean = Hourly::read(two.as_array().unwrap()).unwrap().at(Variable::Temperature, "")(at(
            "2025-06-15T03:00",
        ));
        assert!((f64::from(mean) - a.midpoint(b)).abs() < 1e-4);

        // This reply is in summer time, two hours ahead of UTC.
        let ensemble = sample("ensemble-hourly.json");
        let first = at(ensemble["hourly"]["time"][0].as_str().unwrap()) - 2 * HOUR_SECONDS;
        let member = Hourly::read(std::slice::from_ref(&ensemble))
            .unwrap()
            .at(Variable::Temperature, "_member07")(first);
        assert_eq!(
            Some(member),
            ensemble["hourly"]["temperature_2m_member07"][0].as_f64().map(|value| value as f32)
        );
    }
}
