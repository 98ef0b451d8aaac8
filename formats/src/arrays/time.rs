//! CF's time coordinates.

use chrono::{Datelike, NaiveTime, Timelike};
use gauges::{
    Date, days_between, new_year,
    steps::{DAY_SECONDS, day_of},
};

use crate::dates::YEARS;

#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error("its calendar is {0:?}, and only real dates can be used")]
    Calendar(String),
    #[error("its time unit, {0:?}, is not like \"days since 1961-01-01\"")]
    Unit(String),
    #[error("its time {0} is not from 1700 to 2200")]
    OutOfRange(f64),
}

/// A unit such as `hours since 1900-01-01 00:00:00.0`.
pub struct TimeUnit {
    seconds: f64,
    /// Since 1970, in UTC.
    origin_seconds: i64,
}

impl TimeUnit {
    /// An empty `calendar` is CF's standard one.
    pub fn parse(unit: &str, calendar: &str) -> Result<Self, TimeError> {
        let is_julian_at_first = match calendar.to_lowercase().as_str() {
            "" | "standard" | "gregorian" => true,
            // IMERG calls its ordinary dates Julian.
            "proleptic_gregorian" | "julian" => false,
            _ => return Err(TimeError::Calendar(calendar.to_owned())),
        };
        let parse = || {
            let (step, origin) = unit.trim().split_once(" since ")?;
            let seconds = match step.trim().to_lowercase().trim_end_matches('s') {
                "day" | "d" => 86_400.0,
                "hour" | "hr" | "h" => 3600.0,
                "minute" | "min" => 60.0,
                "second" | "sec" | "" => 1.0,
                _ => return None,
            };
            let (date, time) = origin.trim().split_once([' ', 'T']).unwrap_or((origin.trim(), "0:0"));
            let date = Date::parse_from_str(date, "%Y-%m-%d").ok()?;
            // NCEP's older files count from the year 1, when the Julian calendar was two days ahead.
            let century = i64::from(date.year() - i32::from(date.month() < 3)).div_euclid(100);
            let is_julian = is_julian_at_first && (date.year(), date.month()) < (1582, 11);
            let days =
                days_between(new_year(1970), date) + if is_julian { century - century / 4 - 2 } else { 0 };
            // Days counted from local midnight are dates. Applying the zone could move them back a day.
            let is_dates = seconds == 86_400.0 && time.trim().starts_with("00:00");
            Some(Self {
                seconds,
                origin_seconds: days * DAY_SECONDS + if is_dates { 0 } else { utc_seconds(time)? },
            })
        };
        parse().ok_or_else(|| TimeError::Unit(unit.to_owned()))
    }

    /// Converts a time to seconds since 1970. Rounding to the minute removes the error of float times.
    pub fn seconds(&self, value: f64) -> Result<i64, TimeError> {
        let offset = Some(value * self.seconds).filter(|seconds| seconds.abs() < 1e12);
        let seconds = offset.map(|offset| self.origin_seconds + 60 * (offset / 60.0).round() as i64);
        seconds
            .filter(|&seconds| YEARS.contains(&(day_of(seconds).year() as u32)))
            .ok_or(TimeError::OutOfRange(value))
    }
}

/// Parses a time of day with an optional zone, like `06:30:00 -3:00`, as seconds after midnight UTC.
fn utc_seconds(text: &str) -> Option<i64> {
    let clock = |text: &str| {
        let time = ["%H:%M:%S%.f", "%H:%M"]
            .iter()
            .find_map(|form| NaiveTime::parse_from_str(text.trim(), form).ok());
        time.map(|time| i64::from(time.num_seconds_from_midnight()))
            .or_else(|| Some(3600 * i64::from(text.trim().parse::<u8>().ok()?)))
    };
    let text = text.trim().trim_end_matches("UTC").trim_end_matches('Z');
    match text.split_once(['+', '-']) {
        Some((time, zone)) => Some(clock(time)? - clock(zone)? * if text.contains('-') { -1 } else { 1 }),
        None => clock(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_match_cftime() {
        for (unit, calendar, value, time) in [
            ("days since 1961-01-01 00:00:00", "standard", 18_261.0, "2010-12-31 00:00:00"),
            ("hours since 1900-01-01 00:00:0.0", "gregorian", 1_016_833.0, "2016-01-01 01:00:00"),
            ("hours since 1-1-1 00:00:0.0", "", 17_067_072.0, "1948-01-01 00:00:00"),
            ("hours since 0001-01-01", "proleptic_gregorian", 17_067_072.0, "1948-01-03 00:00:00"),
            ("seconds since 1970-01-01T00:00:00Z", "", 86_399.9, "1970-01-02 00:00:00"),
            ("minutes since 1992-10-8 15:15:00 -6:00", "", 0.0, "1992-10-08 21:15:00"),
        ] {
            let seconds = TimeUnit::parse(unit, calendar).unwrap().seconds(value).unwrap();
            assert_eq!(chrono::DateTime::from_timestamp(seconds, 0).unwrap().naive_utc().to_string(), time);
        }
        assert!(TimeUnit::parse("months since 1961-01-01", "").is_err());
        assert!(TimeUnit::parse("days since 1961-01-01", "360_day").is_err());
        assert!(TimeUnit::parse("days since 1961-01-01", "").unwrap().seconds(f64::NAN).is_err());
    }
}
