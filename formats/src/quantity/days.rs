//! The days of a series from any file, with what the user should know of how they were made.

use chrono::{Datelike, Weekday};
use gauges::{
    Date, Gauge, Series, Unit, Variable, add_days, days_between,
    steps::{
        DAY_SECONDS, HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamp, Stamps, Step, Steps, Timing,
        apparent_total, whole_days,
    },
    words::key,
};

use super::check;

/// A time zone is seldom further than this from the sun's time.
const MAX_ZONE_ERROR_HOURS: f64 = 3.0;

const TOTAL_WORDS: [&str; 5] = ["cum", "counter", "running", "summenlinie", "todate"];

/// What is known of a file's clock.
#[derive(Clone, Copy)]
pub struct Clock {
    pub is_utc: bool,
    /// How far ahead of UTC the user wants it.
    pub wanted_seconds: Option<i32>,
}

/// Daily values are often stamped with the river's midnight, written in UTC. East of Greenwich that is the day before.
pub fn keep_local_days(
    steps: &mut [Step],
    clock: Clock,
    gauge: &Gauge,
    what: &str,
    warnings: &mut Vec<String>,
) {
    let is_local_midnight = |step: &Step| {
        let hours_ahead = 24.0 - f64::from(step.stamp.second) / 3600.0;
        step.stamp.second % 900 == 0
            && (1.0..=14.0).contains(&hours_ahead)
            && (hours_ahead - gauge.lon / 15.0).abs() <= MAX_ZONE_ERROR_HOURS
    };
    // In a British winter, midnight is midnight.
    let is_daily = clock.is_utc
        && steps.iter().all(|step| step.stamp.second == 0 || is_local_midnight(step))
        && steps.array_windows().all(|[a, b]| (a.instant() - b.instant()).abs() > MIN_DAILY_STEP_SECONDS);
    let moved = steps.iter().find(|step| is_daily && step.stamp.second > 0).map(|step| step.stamp);
    match (moved, clock.wanted_seconds) {
        (Some(Stamp { date, second, .. }), None) if steps.len() == 1 => warnings.push(format!(
            "{what} is taken for {date}. If its time is the river's midnight written in UTC, it belongs to the next day: pass --utc-offset {}",
            (DAY_SECONDS - i64::from(second)) as f64 / 3600.0
        )),
        (Some(Stamp { date, .. }), wanted) if wanted != Some(0) => {
            for Step { stamp, .. } in steps.iter_mut().filter(|step| step.stamp.second > 0) {
                *stamp = Stamp::start_of(add_days(stamp.date, 1));
            }
            warnings.extend(wanted.is_none().then(|| format!(
                "{what} is stamped with the river's midnight written in UTC, so the value of {date} in the file is that of {}. To keep the dates as they are written, pass --utc-offset 0",
                add_days(date, 1)
            )));
        }
        (_, Some(seconds)) => steps.iter_mut().for_each(|step| step.stamp = Stamp::at(step.instant(), seconds)),
        (_, None) => {}
    }
}

/// With the first two different values for one day or time, if there are any.
pub fn checked_days(
    mut steps: Vec<Step>,
    (unit, timing): (Unit, Timing),
    what: &str,
    gauge: &Gauge,
    warnings: &mut Vec<String>,
) -> Result<(Series, Option<[Step; 2]>), String> {
    let is_a_month_apart =
        |[a, b]: &[Step; 2]| (28..=31).contains(&days_between(a.stamp.date, b.stamp.date).abs());
    if steps.len() > 2 && steps.array_windows().all(is_a_month_apart) {
        return Err(format!("{what} has a value a month, and daily ones are needed"));
    }
    let is_rain_amount = unit.variable() == Variable::Precipitation && unit.is_amount();
    let kind = timing.steps.filter(|_| is_rain_amount);
    if is_rain_amount {
        refuse_wrong_totals(&mut steps, kind, what)?;
        if kind.is_none() {
            refuse_longer_totals(&steps, what)?;
        }
    }
    let days = whole_days(steps, unit, timing);
    if kind.is_some_and(Steps::is_daily) && days.stamps.is_some() {
        return Err(format!(
            "{what} has several steps a day, so they cannot be daily; to add them up, pass --steps each instead"
        ));
    }
    for (day, value) in days.series.days() {
        check(unit.variable(), value.into(), gauge, day)
            .map_err(|cause| format!("{what} comes to {value} on {day}, which {cause}"))?;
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
    warnings.push(format!("{what} {how}{partial}"));
    Ok((days.series, days.clash))
}

/// Totals of a week or a dekad, and those of 24 hours that are written every hour. The steps are in order.
fn refuse_longer_totals(steps: &[Step], what: &str) -> Result<(), String> {
    let gaps = || steps.array_windows().map(|[a, b]| b.instant() - a.instant()).filter(|&gap| gap > 0);
    let (Some(least), Some(most)) = (gaps().min(), gaps().max()) else { return Ok(()) };
    if steps.len() > 2 && least >= 5 * DAY_SECONDS && most <= least + 3 * DAY_SECONDS {
        return Err(format!(
            "{what} has a value every {} days, and daily totals are needed; if each is one day's rain, pass --steps daily",
            least / DAY_SECONDS
        ));
    }
    let name = key(what);
    let mut named = [72, 48, 24, 12, 6, 3].into_iter().filter(|hours| name.contains(&format!("{hours}h")));
    match named.next().filter(|hours| 2 * least <= hours * HOUR_SECONDS) {
        Some(hours) => Err(format!(
            "{what} is named as a total of {hours} hours, but has rows more often, so its totals overlap; keep only those that do not"
        )),
        None => Ok(()),
    }
}

/// A logger on the local clock shows one hour twice when summer time ends, early on a Sunday. The steps are in their
/// file's order, and those before it are given a zone that keeps them apart.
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
            // Rows that run backwards in time, or come in pairs, go on doing so.
            && last_change != Some(now.date)
            && (index == 1 || steps[index - 2].instant() < before.instant())
            && steps.get(index + 2).is_some_and(|later| now.second < steps[index + 1].stamp.second && steps[index + 1].stamp.second < later.stamp.second);
        if is_change {
            (zone_seconds, last_change) = (zone_seconds - 3600, Some(now.date));
        }
        steps[index].stamp.zone_seconds += zone_seconds;
    }
    // The last steps keep their zone, so that the next file goes on from them.
    steps.iter_mut().filter(|_| zone_seconds != 0).for_each(|step| step.stamp.zone_seconds -= zone_seconds);
}

/// Totals that would be added up as amounts, and the other way round.
fn refuse_wrong_totals(steps: &mut [Step], kind: Option<Steps>, what: &str) -> Result<(), String> {
    if !steps.is_sorted_by_key(Step::instant) {
        steps.sort_by_key(Step::instant);
    }
    let known = || steps.iter().filter(|step| !step.value.is_nan());
    let is_fall = |(a, b): &(&Step, &Step)| {
        b.value < a.value - 0.1
            && !a.stamp.is_midnight()
            && b.instant() <= Stamp { second: 86_400, ..a.stamp }.instant()
    };
    // Where its name says so, a few steps are enough.
    let is_named_total = TOTAL_WORDS.iter().any(|word| key(what).contains(word))
        && known().is_sorted_by_key(|step| step.value)
        && known().zip(known().skip(1)).filter(|(a, b)| a.value < b.value).nth(1).is_some();
    match (kind, apparent_total(steps).or(is_named_total.then_some(Steps::Running))) {
        (None | Some(Steps::Hourly), Some(total)) if kind.is_none() || total == Steps::SinceMidnight => Err(format!(
            "{what} hardly ever falls, so it looks like a running total, and not like each step's own rain. If it is one, pass --steps {}; if not, pass --steps each",
            total.name()
        )),
        (Some(Steps::SinceMidnight), _) => known().zip(known().skip(1)).find(is_fall).map_or(Ok(()), |(before, _)| {
            Err(format!("{what} falls during {}, so it is no total since midnight. For a counter that starts again at other times, pass --steps running instead", before.stamp.date))
        }),
        _ => Ok(()),
    }
}
