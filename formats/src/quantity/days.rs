//! Combines the time steps of a series into days, and warns the user about how that was done.

use chrono::{Datelike, Weekday};
use gauges::{
    Date, Gauge, Series, Unit, Variable, add_days, days_between,
    names::key,
    steps::{
        DAY_SECONDS, HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamp, Stamps, Step, Steps, Timing,
        apparent_total, whole_days,
    },
};

use super::{CheckError, check};

/// A time zone rarely differs from solar time by more than this.
const MAX_ZONE_ERROR_HOURS: f64 = 3.0;

const TOTAL_WORDS: [&str; 5] = ["cum", "counter", "running", "summenlinie", "todate"];

/// Why a series cannot be combined into days. The message continues a sentence that starts with its name.
#[derive(Debug, thiserror::Error)]
pub enum DaysError {
    #[error("has a value a month, and daily ones are needed")]
    Monthly,
    #[error("has several steps a day, so they cannot be daily; to add them up, pass --steps each instead")]
    NotDaily,
    #[error("comes to {value} on {day}, which {cause}")]
    Impossible { day: Date, value: f32, cause: CheckError },
    #[error(
        "has a value every {days} days, and daily totals are needed; if each is one day's rain, pass --steps daily"
    )]
    LongSteps { days: i64 },
    #[error(
        "is named as a total of {hours} hours, but has rows more often, so its totals overlap; keep only those that do not"
    )]
    OverlappingTotals { hours: i64 },
    #[error(
        "hardly ever falls, so it looks like a running total, and not like each step's own rain. If it is one, pass --steps {}; if not, pass --steps each",
        .0.into_str()
    )]
    UndeclaredTotal(Steps),
    #[error(
        "falls during {0}, so it is no total since midnight. For a counter that starts again at other times, pass --steps running instead"
    )]
    FallingTotal(Date),
}

/// The time zone of a file, and the zone that the user wants.
#[derive(Clone, Copy)]
pub struct FileZone {
    pub is_utc: bool,
    /// The value of `--utc-offset`, in seconds.
    pub wanted_seconds: Option<i32>,
}

/// Whether a time in UTC could be the midnight that starts the river's next day.
pub fn is_local_midnight(utc: Stamp, gauge: &Gauge) -> bool {
    let hours_ahead = 24.0 - f64::from(utc.second) / 3600.0;
    utc.second % 900 == 0
        && (1.0..=14.0).contains(&hours_ahead)
        && (hours_ahead - gauge.lon / 15.0).abs() <= MAX_ZONE_ERROR_HOURS
}

/// Shifts times to the river's local days. Daily values are often stamped with local midnight written in UTC,
/// which east of Greenwich falls on the day before.
pub fn keep_local_days(
    steps: &mut [Step],
    zone: FileZone,
    gauge: &Gauge,
    series_name: &str,
    warnings: &mut Vec<String>,
) {
    // 00:00 is allowed too: in a British winter, local midnight is also midnight UTC.
    let is_daily = zone.is_utc
        && steps.iter().all(|step| step.stamp.second == 0 || is_local_midnight(step.stamp, gauge))
        && steps.array_windows().all(|[a, b]| (a.instant() - b.instant()).abs() > MIN_DAILY_STEP_SECONDS);
    let moved = steps.iter().find(|step| is_daily && step.stamp.second > 0).map(|step| step.stamp);
    match (moved, zone.wanted_seconds) {
        (Some(Stamp { date, second, .. }), None) if steps.len() == 1 => warnings.push(format!(
            "{series_name} is taken for {date}. If its time is the river's midnight written in UTC, it belongs to the next day: pass --utc-offset {}",
            (DAY_SECONDS - i64::from(second)) as f64 / 3600.0
        )),
        (Some(Stamp { date, .. }), wanted) if wanted != Some(0) => {
            for Step { stamp, .. } in steps.iter_mut().filter(|step| step.stamp.second > 0) {
                *stamp = Stamp::start_of(add_days(stamp.date, 1));
            }
            warnings.extend(wanted.is_none().then(|| format!(
                "{series_name} is stamped with the river's midnight written in UTC, so the value of {date} in the file is that of {}. To keep the dates as they are written, pass --utc-offset 0",
                add_days(date, 1)
            )));
        }
        (_, Some(seconds)) => steps.iter_mut().for_each(|step| step.stamp = Stamp::at(step.instant(), seconds)),
        (_, None) => {}
    }
}

/// Combines steps into checked daily values. Also returns the first two steps that conflict, if any.
pub fn checked_days(
    mut steps: Vec<Step>,
    (unit, timing): (Unit, Timing),
    series_name: &str,
    gauge: &Gauge,
    warnings: &mut Vec<String>,
) -> Result<(Series, Option<[Step; 2]>), DaysError> {
    let is_a_month_apart =
        |[a, b]: &[Step; 2]| (28..=31).contains(&days_between(a.stamp.date, b.stamp.date).abs());
    if steps.len() > 2 && steps.array_windows().all(is_a_month_apart) {
        return Err(DaysError::Monthly);
    }
    let is_rain_amount = unit.variable() == Variable::Precipitation && unit.is_amount();
    let kind = timing.steps.filter(|_| is_rain_amount);
    if is_rain_amount {
        refuse_wrong_totals(&mut steps, kind, series_name)?;
        if kind.is_none() {
            refuse_longer_totals(&steps, series_name)?;
        }
    }
    let days = whole_days(steps, unit, timing);
    if kind.is_some_and(Steps::is_daily) && days.stamps.is_some() {
        return Err(DaysError::NotDaily);
    }
    for (day, value) in days.series.days() {
        check(unit.variable(), value.into(), gauge, day).map_err(|cause| DaysError::Impossible {
            day,
            value,
            cause,
        })?;
    }
    let at = if days.stamps == Some(Stamps::End) { "end" } else { "start" };
    let how = match kind {
        Some(Steps::Running) if days.resets > 0 => format!(
            "is a counter that starts again, and any rain between a reading and the reset after it is lost; resets: {}",
            days.resets
        ),
        Some(Steps::Running | Steps::SinceMidnight) => {
            "is a running total, and each day has what it gained".into()
        }
        _ if days.stamps.is_none() && days.partial.is_empty() => return Ok((days.series, days.clash)),
        _ => format!(
            "has several readings a day, {} with each time as the {at} of its step",
            if unit.is_amount() { "added up" } else { "combined" }
        ),
    };
    let partial = days.partial.first().map_or(String::new(), |first| {
        format!("; days covered only in part are missing: {}, the first on {first}", days.partial.len())
    });
    warnings.push(format!("{series_name} {how}{partial}"));
    Ok((days.series, days.clash))
}

/// Refuses weekly or ten-day totals, and 24-hour totals written every hour. The steps must be sorted.
fn refuse_longer_totals(steps: &[Step], series_name: &str) -> Result<(), DaysError> {
    let gaps = || steps.array_windows().map(|[a, b]| b.instant() - a.instant()).filter(|&gap| gap > 0);
    let (Some(least), Some(most)) = (gaps().min(), gaps().max()) else { return Ok(()) };
    if steps.len() > 2 && least >= 5 * DAY_SECONDS && most <= least + 3 * DAY_SECONDS {
        return Err(DaysError::LongSteps { days: least / DAY_SECONDS });
    }
    let name = key(series_name);
    let mut named = [72, 48, 24, 12, 6, 3].into_iter().filter(|hours| name.contains(&format!("{hours}h")));
    match named.next().filter(|hours| 2 * least <= hours * HOUR_SECONDS) {
        Some(hours) => Err(DaysError::OverlappingTotals { hours }),
        None => Ok(()),
    }
}

/// Separates the hour that a logger on local time repeats when summer time ends, early on a Sunday. The steps
/// before the change get a different zone. The steps must be in the file's order.
pub fn separate_repeated_hour(steps: &mut [Step], gauge: &Gauge) {
    let is_autumn = |date: Date| {
        if gauge.lat < 0.0 {
            date.month() == 4 && date.day() <= 7
        } else {
            ((10, 25)..=(11, 7)).contains(&(date.month(), date.day()))
        }
    };
    let (mut zone_seconds, mut last_change) = (0, None);
    for index in 1..steps.len() {
        let (before, now) = (steps[index - 1].stamp, steps[index].stamp);
        let is_change = before.date == now.date
            && (0..3600).contains(&(before.second - now.second))
            && (3600..=3 * 3600).contains(&now.second)
            && (before.zone_seconds, now.zone_seconds) == (zone_seconds, 0)
            && now.date.weekday() == Weekday::Sun
            && is_autumn(now.date)
            // Rule out reversed or duplicated rows, whose pattern also appears before and after this step.
            && last_change != Some(now.date)
            && (index == 1 || steps[index - 2].instant() < before.instant())
            && steps.get(index + 2).is_some_and(|later| now.second < steps[index + 1].stamp.second && steps[index + 1].stamp.second < later.stamp.second);
        if is_change {
            (zone_seconds, last_change) = (zone_seconds - 3600, Some(now.date));
        }
        steps[index].stamp.zone_seconds += zone_seconds;
    }
    // Shift the zones so that the last steps keep theirs, because the next file continues from them.
    steps.iter_mut().filter(|_| zone_seconds != 0).for_each(|step| step.stamp.zone_seconds -= zone_seconds);
}

/// Refuses running totals that would be added up as amounts, and amounts that would be read as totals.
fn refuse_wrong_totals(steps: &mut [Step], kind: Option<Steps>, series_name: &str) -> Result<(), DaysError> {
    if !steps.is_sorted_by_key(Step::instant) {
        steps.sort_by_key(Step::instant);
    }
    let known = || steps.iter().filter(|step| !step.value.is_nan());
    let is_fall = |(a, b): &(&Step, &Step)| {
        b.value < a.value - 0.1
            && !a.stamp.is_midnight()
            && b.instant() <= Stamp { second: 86_400, ..a.stamp }.instant()
    };
    // If the name suggests a running total, a few rising steps are enough evidence.
    let is_named_total = TOTAL_WORDS.iter().any(|word| key(series_name).contains(word))
        && known().is_sorted_by_key(|step| step.value)
        && known().zip(known().skip(1)).filter(|(a, b)| a.value < b.value).nth(1).is_some();
    match (kind, apparent_total(steps).or(is_named_total.then_some(Steps::Running))) {
        (None | Some(Steps::Hourly), Some(total)) if kind.is_none() || total == Steps::SinceMidnight => {
            Err(DaysError::UndeclaredTotal(total))
        }
        (Some(Steps::SinceMidnight), _) => known()
            .zip(known().skip(1))
            .find(is_fall)
            .map_or(Ok(()), |(before, _)| Err(DaysError::FallingTotal(before.stamp.date))),
        _ => Ok(()),
    }
}
