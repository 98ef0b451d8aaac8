//! From readings at any times to whole days.

use gauges::{Date, Series, Variable, add_days, days_between};
use serde::{Deserialize, Serialize};

use crate::{
    hints::{Duplicates, Stamps},
    table::Stamp,
    unit::Unit,
};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// Steps of about a day, allowing for an observer who is early or late.
const DAILY_STEPS: std::ops::RangeInclusive<i64> = 20 * HOUR..=28 * HOUR;
/// A mean needs readings for this share of its day, so that one lost packet does not cost a flood's
/// reading. A total needs all.
const MIN_COVERED_SHARE: f64 = 0.8;
/// The usual step of a day is that of the days this near to it.
const NEAR_DAYS: usize = 2;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub stamp: Stamp,
    /// In our unit; NaN if missing.
    pub value: f64,
    #[serde(skip)]
    pub line: usize,
}

impl Reading {
    /// In seconds, to the minute, since loggers drift.
    pub fn instant(&self) -> i64 {
        let Stamp { date, second, zone_seconds } = self.stamp;
        days_between(Date::default(), date) * DAY + (second + 30) / 60 * 60 - zone_seconds
    }
}

pub struct Days {
    pub series: Series,
    /// Set if there were several readings a day, to what their times were taken for.
    pub stamps: Option<Stamps>,
    /// Those that had readings, but too few.
    pub partial: Vec<Date>,
}

/// Two different values for one day or time: the earlier line's, and the later.
pub type Clash = [Reading; 2];

pub fn whole_days(
    mut readings: Vec<Reading>,
    (variable, unit): (Variable, Unit),
    stamps: Option<Stamps>,
    duplicates: Option<Duplicates>,
) -> Result<Days, Clash> {
    readings.sort_by_key(Reading::instant);
    let mut readings: Vec<Reading> = readings
        .chunk_by(|a, b| a.instant() == b.instant())
        .map(|same| one_of(same, duplicates))
        .collect::<Result<_, _>>()?;
    let is_sub_daily = readings.array_windows().any(|[a, _, c]| c.instant() - a.instant() <= DAY)
        || matches!(readings[..], [a, b] if b.instant() - a.instant() < *DAILY_STEPS.start());
    let stamps = stamps.unwrap_or(match readings[..] {
        [first, next, .., last]
            if is_sub_daily
                && last.stamp.second % DAY == 0
                && first.stamp.second == next.instant() - first.instant() =>
        {
            Stamps::End
        }
        _ => Stamps::Start,
    });
    for Reading { stamp, .. } in
        readings.iter_mut().filter(|each| stamps == Stamps::End && each.stamp.second == 0)
    {
        (stamp.date, stamp.second) = (add_days(stamp.date, -1), DAY);
    }

    let days: Vec<&[Reading]> = readings.chunk_by(|a, b| a.stamp.date == b.stamp.date).collect();
    let (gaps, mut whole, mut partial) = (longest_gaps(&days), Vec::new(), Vec::new());
    for (index, &day) in days.iter().enumerate() {
        let near = &gaps[index.saturating_sub(NEAR_DAYS)..days.len().min(index + NEAR_DAYS + 1)];
        let known: Vec<Reading> = day.iter().copied().filter(|reading| !reading.value.is_nan()).collect();
        let value = match if is_sub_daily { usual_step(near) } else { Some(DAY) } {
            _ if known.is_empty() => continue,
            // An observer may add readings in a flood.
            Some(step)
                if DAILY_STEPS.contains(&step)
                    && (known.len() == 1 || variable == Variable::Precipitation || !is_sub_daily) =>
            {
                Some(one_of(&known, duplicates)?.value)
            }
            step => step.and_then(|step| combined(&known, step, variable, unit)),
        };
        match value {
            Some(value) => whole.push((day[0].stamp.date, value as f32)),
            None => partial.push(day[0].stamp.date),
        }
    }
    Ok(Days { series: Series::from_days(&whole), stamps: is_sub_daily.then_some(stamps), partial })
}

/// A row that was pasted twice is harmless, and a missing value gives way.
fn one_of(same: &[Reading], duplicates: Option<Duplicates>) -> Result<Reading, Clash> {
    let known = || same.iter().copied().filter(|reading| !reading.value.is_nan());
    let Some(first) = known().next() else { return Ok(same[0]) };
    match (known().find(|other| other.value != first.value), duplicates) {
        (None, _) | (_, Some(Duplicates::First)) => Ok(first),
        (_, Some(Duplicates::Last)) => Ok(known().next_back().unwrap_or(first)),
        (_, Some(Duplicates::Mean)) => Ok(Reading {
            value: known().map(|reading| reading.value).sum::<f64>() / known().count() as f64,
            ..first
        }),
        (Some(other), None) => Err([first, other]),
    }
}

/// For each day, the longest wait for the next reading.
fn longest_gaps(days: &[&[Reading]]) -> Vec<Option<i64>> {
    let longest = |(index, day): (usize, &&[Reading])| {
        let instants: Vec<i64> =
            day.iter().chain(days.get(index + 1).map(|next| &next[0])).map(Reading::instant).collect();
        instants.array_windows().map(|[a, b]| b - a).filter(|gap| gap <= DAILY_STEPS.end()).max()
    };
    days.iter().enumerate().map(longest).collect()
}

/// That of a middling day.
fn usual_step(longest_gaps: &[Option<i64>]) -> Option<i64> {
    let mut gaps: Vec<i64> = longest_gaps.iter().flatten().copied().collect();
    gaps.sort_unstable();
    gaps.get(gaps.len().saturating_sub(1) / 2).copied()
}

/// The day's value, if its readings cover it.
fn combined(known: &[Reading], step: i64, variable: Variable, unit: Unit) -> Option<f64> {
    let (first, last) = (known.first()?, known.last()?);
    let length = DAY + first.stamp.zone_seconds - last.stamp.zone_seconds;
    let ends = known[1..].iter().map(Reading::instant).chain([first.instant() + length]);
    let gaps: Vec<i64> = known.iter().zip(ends).map(|(reading, end)| end - reading.instant()).collect();
    let values = known.iter().map(|reading| reading.value);
    if unit.is_amount() || variable == Variable::Precipitation {
        let steps = if unit.is_amount() { 1 } else { gaps.len() };
        return gaps
            .iter()
            .all(|&gap| gap == gaps[0] && gap <= step)
            .then(|| values.sum::<f64>() / steps as f64);
    }
    // Loggers read more often in a flood, so each reading counts for the time until the next.
    let spans = || gaps.iter().map(|&gap| gap.clamp(0, (step + step / 4).max(HOUR)) as f64);
    let covered: f64 = spans().sum();
    (covered >= MIN_COVERED_SHARE * length as f64).then(|| match variable {
        Variable::TemperatureMax => values.fold(f64::MIN, f64::max),
        Variable::TemperatureMin => values.fold(f64::MAX, f64::min),
        _ => values.zip(spans()).map(|(value, span)| value * span).sum::<f64>() / covered,
    })
}

#[cfg(test)]
mod tests {
    use gauges::new_year;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// From minutes since the start of 2000. Gives each day from then on.
    fn days(variable: Variable, readings: impl IntoIterator<Item = (i64, f64)>) -> Vec<Option<f32>> {
        let reading = |(minute, value): (i64, f64)| {
            let date = add_days(new_year(2000), minute / 1440);
            Reading { stamp: Stamp { date, second: minute % 1440 * 60, zone_seconds: 0 }, value, line: 0 }
        };
        let readings = readings.into_iter().map(reading).collect();
        let series =
            whole_days(readings, (variable, Unit::all(variable)[0]), None, None).ok().unwrap().series;
        new_year(2000).iter_days().take(3).map(|day| series.get(day)).collect()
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
    fn bursts_and_an_observers_rounds_give_true_means() {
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
