//! Detects weather forecasts whose rain is a running total instead of a daily amount.

use crate::{DayWeather, Record};

/// A real forecast often starts dry and ends wet, but seldom rises over this many wet days.
const MIN_WET_DAYS: usize = 4;
const MIN_TOTAL_MM: f32 = 5.0;
/// If this many members or issue dates all rise, it is not by chance.
const MIN_RISING_FORECASTS: usize = 5;
/// A running total repeats its value once the rain stops. Real rain of at least this amount does not repeat
/// exactly on three days.
const MIN_REPEATED_MM: f32 = 10.0;
/// The rounding of packed values can make a total fall by this much.
const ROUNDING_MM: f32 = 0.05;

/// The name of a forecast in the record whose rain looks like running totals, if there is one.
pub fn running_totals(record: &Record) -> Option<&str> {
    let singles =
        record.archives.iter().filter(|(_, weeks)| are_totals(weeks.values().map(|week| &week[..])));
    let ensembles = record.ensembles.iter().filter(|(_, issues)| {
        issues.values().any(|members| are_totals(members.values().map(|days| &days[..])))
    });
    singles.map(|(name, _)| name.as_str()).chain(ensembles.map(|(name, _)| name.as_str())).next()
}

fn are_totals<'a>(forecasts: impl Iterator<Item = &'a [DayWeather]>) -> bool {
    let (mut rising, mut has_repeat) = (0, false);
    for days in forecasts {
        let rain_mm: Vec<f32> =
            days.iter().map(|day| day.precipitation_mm).filter(|mm| !mm.is_nan()).collect();
        if rain_mm.array_windows().any(|[today, next]| next + ROUNDING_MM < *today) {
            return false;
        }
        if let [first, .., last] = rain_mm[..]
            && last >= first + MIN_TOTAL_MM
        {
            rising += usize::from(rain_mm.iter().filter(|&&mm| mm > 0.0).count() >= MIN_WET_DAYS);
            has_repeat |= rain_mm.array_windows().any(|&[a, b, c]| a >= MIN_REPEATED_MM && a == b && b == c);
        }
    }
    rising >= MIN_RISING_FORECASTS || has_repeat
}
