//! Aggregates readings at any times to whole days, in the readings' own time zone.

use std::ops::RangeInclusive;

use super::{
    DAY_SECONDS, Duplicates, HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamp, Stamps, Step, Steps,
    running::undo_resets, terms,
};
use crate::{Date, Series, Unit, Variable, add_days};

/// Steps of about a day, allowing for an observer who is early or late.
const DAILY_STEPS: RangeInclusive<i64> = MIN_DAILY_STEP_SECONDS..=28 * HOUR_SECONDS;
/// A daily mean needs readings for this share of the day, so that one lost packet does not discard a day of a
/// flood. A daily total needs the whole day.
const MIN_COVERED_SHARE: f64 = 0.8;
/// A day's usual time step is estimated from this many days on either side.
const NEAR_DAYS: usize = 2;
const END_OF_DAY: i32 = DAY_SECONDS as i32;

/// Options for interpreting the readings' timestamps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub stamps: Option<Stamps>,
    /// Applies only to amounts of rain.
    pub steps: Option<Steps>,
    pub duplicates: Option<Duplicates>,
}

#[derive(Default)]
pub struct WholeDays {
    pub series: Series,
    /// How the timestamps were interpreted. Set only if there were several readings a day.
    pub stamps: Option<Stamps>,
    /// The days that had some readings, but too few.
    pub partial: Vec<Date>,
    /// How many times a counter was reset.
    pub resets: usize,
    /// The first two different values for one day or time, in their file's order.
    pub clash: Option<[Step; 2]>,
}

pub fn whole_days(mut all: Vec<Step>, unit: Unit, timing: Timing) -> WholeDays {
    let is_rain = unit.variable() == Variable::Precipitation;
    let kind = timing.steps.filter(|_| is_rain && unit.is_amount()).unwrap_or(Steps::Each);
    let mut result = WholeDays::default();
    if !all.is_sorted_by(|a, b| a.instant() < b.instant()) {
        all.sort_by_key(Step::instant);
        let moments = all.chunk_by(|a, b| a.instant() == b.instant());
        all = moments.map(|same| merge_duplicates(same, timing.duplicates, &mut result.clash)).collect();
    }
    let is_sub_daily = all.array_windows().any(|[a, _, c]| c.instant() - a.instant() <= DAY_SECONDS)
        || matches!(all[..], [a, b] if b.instant() - a.instant() < MIN_DAILY_STEP_SECONDS);
    let stamps = match (timing.stamps, &all[..]) {
        _ if kind.ends_at_its_time() => Stamps::End,
        (Some(stamps), _) => stamps,
        (None, [first, next, .., last])
            if is_sub_daily
                && last.stamp.is_midnight()
                && i64::from(first.stamp.second) == next.instant() - first.instant() =>
        {
            Stamps::End
        }
        _ => Stamps::Start,
    };
    if stamps == Stamps::End {
        for Step { stamp, .. } in &mut all {
            *stamp = assign_to_day(*stamp, kind, is_sub_daily);
        }
    }
    let mut lost = Vec::new();
    if kind == Steps::Running {
        (result.resets, lost) = undo_resets(&mut all);
    }

    let days = || all.chunk_by(|a, b| a.stamp.date == b.stamp.date);
    let gaps = if is_sub_daily { longest_gaps(&days().collect::<Vec<_>>()) } else { Vec::new() };
    let (mut whole, mut known, mut before) = (Vec::new(), Vec::<Step>::new(), None);
    for (index, day) in days().enumerate() {
        before = known.last().copied().or(before);
        known.clear();
        known.extend(day.iter().filter(|step| !step.value.is_nan()));
        let near = index.saturating_sub(NEAR_DAYS)..gaps.len().min(index + NEAR_DAYS + 1);
        let value = match if is_sub_daily { usual_step(&gaps[near]) } else { Some(DAY_SECONDS) } {
            // A counter's first reading is only its starting value.
            _ if known.is_empty() || kind == Steps::Running && before.is_none() && known.len() == 1 => {
                continue;
            }
            _ if lost.binary_search(&day[0].stamp.date).is_ok() => None,
            // Equal amounts at uneven times come from a tipping bucket, and do not show that it worked all day.
            Some(step)
                if DAILY_STEPS.contains(&step)
                    && is_rain
                    && is_sub_daily
                    && known.len() > 1
                    && known.iter().all(|own| own.value == known[0].value && own.value > 0.0) =>
            {
                None
            }
            // An observer may add readings in a flood.
            Some(step)
                if DAILY_STEPS.contains(&step)
                    && !kind.ends_at_its_time()
                    && (known.len() == 1 || is_rain || !is_sub_daily) =>
            {
                Some(kind.factor() * merge_duplicates(&known, timing.duplicates, &mut result.clash).value)
            }
            Some(step) if is_rain || unit.is_amount() => total(before, &known, step, (kind, stamps), unit),
            step => step.and_then(|step| mean_or_extreme(&known, step, unit.variable())),
        };
        match value {
            Some(value) => whole.push((day[0].stamp.date, value as f32)),
            None => result.partial.push(day[0].stamp.date),
        }
    }
    WholeDays { series: Series::from_days(&whole), stamps: is_sub_daily.then_some(stamps), ..result }
}

/// Expresses the end of a step as a time on the day that the step belongs to.
fn assign_to_day(end: Stamp, kind: Steps, is_sub_daily: bool) -> Stamp {
    let day_before = Stamp { date: add_days(end.date, -1), second: END_OF_DAY, ..end };
    match kind {
        // A counter's increase since yesterday belongs to today, like an observer's daily rain.
        Steps::Running if !is_sub_daily => Stamp { second: END_OF_DAY, zone_seconds: 0, ..end },
        // A day that ends in the morning lies mostly in the date before.
        Steps::Each if !is_sub_daily && end.second < END_OF_DAY / 2 => day_before,
        _ if end.second < 30 => day_before,
        _ => end,
    }
}

/// Merges the readings of one time or day. Missing and identical values are ignored, and the first conflict
/// is recorded in `clash`.
fn merge_duplicates(same: &[Step], duplicates: Option<Duplicates>, clash: &mut Option<[Step; 2]>) -> Step {
    let known = || same.iter().copied().filter(|step| !step.value.is_nan());
    let Some(first) = known().next() else { return same[0] };
    let Some(other) = known().find(|other| other.value != first.value) else { return first };
    clash.get_or_insert([first, other]);
    match duplicates {
        None | Some(Duplicates::First) => first,
        Some(Duplicates::Last) => known().next_back().unwrap_or(first),
        Some(Duplicates::Mean) => {
            Step { value: known().map(|step| step.value).sum::<f64>() / known().count() as f64, ..first }
        }
    }
}

/// For each day, the longest wait for the next reading.
fn longest_gaps(days: &[&[Step]]) -> Vec<Option<i64>> {
    let longest = |(index, day): (usize, &&[Step])| {
        let later = day[1..].iter().chain(days.get(index + 1).map(|next| &next[0]));
        day.iter()
            .zip(later)
            .map(|(a, b)| b.instant() - a.instant())
            .filter(|gap| gap <= DAILY_STEPS.end())
            .max()
    };
    days.iter().enumerate().map(longest).collect()
}

/// The median of the days' longest gaps.
fn usual_step(longest_gaps: &[Option<i64>]) -> Option<i64> {
    let mut gaps: Vec<i64> = longest_gaps.iter().flatten().copied().collect();
    gaps.sort_unstable();
    gaps.get(gaps.len().saturating_sub(1) / 2).copied()
}

/// A day on which the clocks change is an hour longer or shorter.
fn day_seconds(known: &[Step]) -> i64 {
    DAY_SECONDS + i64::from(known[0].stamp.zone_seconds - known[known.len() - 1].stamp.zone_seconds)
}

/// The day's amount, if its steps cover all of it. `before` is the last reading of the days before.
fn total(
    before: Option<Step>,
    known: &[Step],
    step: i64,
    (kind, stamps): (Steps, Stamps),
    unit: Unit,
) -> Option<f64> {
    let midnight = Stamp { second: 0, ..known[0].stamp }.instant();
    let all: Vec<&Step> = before.iter().filter(|_| kind == Steps::Running).chain(known).collect();
    let times: Vec<i64> = all.iter().map(|step| step.instant() - midnight).collect();
    let (spans, length) = (kind.spans(&times, stamps, step), day_seconds(known));
    // Steps that do not start on the hour make a day that starts with them.
    let start =
        if kind == Steps::Running { Some(times[0]).filter(|time| -time < step)? } else { spans[0][0] };
    let amount = |(index, sign): (usize, f64)| {
        let [from, to] = spans[index];
        sign * all[index].value * if unit.is_amount() { 1.0 } else { (to - from) as f64 / DAY_SECONDS as f64 }
    };
    let terms = terms::total(spans.iter().copied().enumerate(), [start, start + length])?;
    Some(terms.into_iter().map(amount).sum::<f64>().max(0.0))
}

/// The day's mean or extreme, if its readings cover most of it.
fn mean_or_extreme(known: &[Step], step: i64, variable: Variable) -> Option<f64> {
    let (length, values) = (day_seconds(known), known.iter().map(|step| step.value));
    // Loggers read more often in a flood, so each reading counts for the time until the next.
    let spans = || {
        let ends = known[1..].iter().map(Step::instant).chain([known[0].instant() + length]);
        let longest = (step + step / 4).max(HOUR_SECONDS);
        known.iter().zip(ends).map(move |(own, end)| (end - own.instant()).clamp(0, longest) as f64)
    };
    let covered: f64 = spans().sum();
    (covered >= MIN_COVERED_SHARE * length as f64).then(|| match variable {
        Variable::TemperatureMax => values.fold(f64::MIN, f64::max),
        Variable::TemperatureMin => values.fold(f64::MAX, f64::min),
        _ => values.zip(spans()).map(|(value, span)| value * span).sum::<f64>() / covered,
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{new_year, steps::apparent_total};

    /// Builds steps from pairs of minutes since the start of 2000 and values.
    fn steps(readings: impl IntoIterator<Item = (i64, f64)>) -> Vec<Step> {
        let start = Stamp::start_of(new_year(2000)).instant();
        let step =
            |(minute, value): (i64, f64)| Step { stamp: Stamp::at(start + 60 * minute, 0), value, line: 0 };
        readings.into_iter().map(step).collect()
    }

    /// The daily values of the first three days of 2000.
    fn days_with(variable: Variable, kind: Option<Steps>, steps: Vec<Step>) -> Vec<Option<f32>> {
        let days = whole_days(steps, Unit::usual(variable)[0], Timing { steps: kind, ..Timing::default() });
        new_year(2000).iter_days().take(3).map(|day| days.series.get(day)).collect()
    }

    fn days(variable: Variable, readings: impl IntoIterator<Item = (i64, f64)>) -> Vec<Option<f32>> {
        days_with(variable, None, steps(readings))
    }

    fn hourly(hours: impl IntoIterator<Item = i64>) -> impl Iterator<Item = (i64, f64)> {
        hours.into_iter().map(|hour| (60 * hour, 1.0))
    }

    #[test]
    fn a_day_covered_in_part_is_missing_and_not_a_smaller_total() {
        let holed = || hourly((0..60).filter(|&hour| hour != 30));
        assert_eq!(days(Variable::Precipitation, holed()), [Some(24.0), None, None]);
        assert_eq!(days(Variable::Discharge, holed()), [Some(1.0), Some(1.0), None]);
        assert_eq!(days(Variable::Precipitation, hourly(1..=48)), [Some(24.0), Some(24.0), None]);
        assert_eq!(days(Variable::Precipitation, hourly((0..24).chain([60]))), [Some(24.0), None, None]);
    }

    #[test]
    fn irregular_readings_give_time_weighted_means() {
        let burst = (48..96).map(|quarter| (15 * quarter, 3.0));
        assert_eq!(days(Variable::Discharge, hourly(0..12).chain(burst))[0], Some(2.0));
        let rounds = (0..3).flat_map(|day| [7, 12, 18].map(|hour| 24 * day + hour));
        assert_eq!(days(Variable::Level, hourly(rounds)), [Some(1.0); 3]);
        let unpunctual =
            (0..3).flat_map(|day| [420 + 13 * day, 1020 - 17 * day].map(|minute| (1440 * day + minute, 1.0)));
        assert_eq!(days(Variable::Level, unpunctual), [Some(1.0); 3]);
        assert_eq!(
            days(Variable::Level, hourly([7, 31, 55, 79]).chain([(43 * 60, 3.0)])),
            [Some(1.0), Some(2.0), Some(1.0)]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The hourly rain is in multiples of 0.5 mm, so that its sums are exact.
        #[test]
        fn running_totals_are_detected_and_give_the_same_days_as_amounts(
            halves in prop::collection::vec(prop_oneof![Just(0), 1..9], 72),
            reset_hour in 30..40_usize,
        ) {
            let fallen = |from: usize, to: usize| f64::from(halves[from..to].iter().sum::<i32>()) / 2.0;
            let written = |value: &dyn Fn(usize) -> f64| steps((0..=72).map(|hour| (60 * hour as i64, value(hour))));
            let expected: Vec<_> = (0..3).map(|day| Some(fallen(24 * day, 24 * day + 24) as f32)).collect();
            let counter = written(&|hour| if hour > reset_hour { fallen(reset_hour, hour) } else { 500.0 + fallen(0, hour) });
            let since_midnight = written(&|hour| fallen(hour.saturating_sub(1) / 24 * 24, hour));
            let amounts = written(&|hour| fallen(hour.saturating_sub(1), hour));
            for (kind, steps) in [(Steps::Running, counter), (Steps::SinceMidnight, since_midnight), (Steps::Hourly, amounts)] {
                prop_assert_eq!(apparent_total(&steps).unwrap_or(Steps::Hourly), kind);
                prop_assert_eq!(&days_with(Variable::Precipitation, Some(kind), steps), &expected);
            }
        }

        #[test]
        fn a_total_is_whole_or_missing(kept in prop::collection::vec(prop::bool::weighted(0.95), 72)) {
            let totals = days(Variable::Precipitation, hourly((0..72).filter(|&hour| hour == 0 || kept[hour as usize])));
            for (day, total) in totals.into_iter().enumerate() {
                let is_whole = (24 * day..24 * day + 24).all(|hour| hour == 0 || kept[hour]);
                prop_assert_eq!(total, is_whole.then_some(24.0));
            }
        }
    }
}
