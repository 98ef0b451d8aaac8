//! Days that a logger spreads over several files.

use std::collections::BTreeMap;

use gauges::{
    Variable,
    steps::{HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamps, Step, Timing},
};
use serde::{Deserialize, Serialize};

/// By gauge, source and variable: the last readings of a file that ends within a day, for the next to go on from.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unfinished(BTreeMap<String, Vec<Step>>);

impl Unfinished {
    pub fn extend(&mut self, newer: Self) {
        self.0.extend(newer.0);
    }

    /// Adds to a file's readings those held that belong with them, and gives what is to be held next.
    /// `is_timed` if the file gives times of day.
    pub(super) fn join(
        &self,
        [gauge_id, source]: [&str; 2],
        variable: Variable,
        (is_timed, timing): (bool, Timing),
        readings: &mut Vec<Step>,
    ) -> Self {
        let key = format!("{gauge_id}\n{source}\n{}", variable.name());
        let held = self.0.get(&key).into_iter().flatten().copied();
        let apart = |a: &Step, b: &Step| (a.instant() - b.instant()).abs();
        match readings[..] {
            // It is an observer's, and stands for its day, unless others show it to be one step of many.
            [lone] if is_timed => {
                let others: Vec<Step> = held.filter(|held| apart(held, &lone) > 0).collect();
                // An observer may read the river again in a flood, but empties the rain gauge once a day.
                let (near_hours, loggers_count) =
                    if variable == Variable::Precipitation { (19, 2) } else { (6, 4) };
                if others.iter().any(|other| apart(other, &lone) <= near_hours * HOUR_SECONDS) {
                    readings.extend(others);
                } else if others.len() >= loggers_count {
                    readings.clear();
                    return Self::last_day_of(key, &[others, vec![lone]].concat());
                }
            }
            [first, second, ..] if (1..MIN_DAILY_STEP_SECONDS).contains(&apart(&first, &second)) => {
                let start = readings.iter().copied().min_by_key(Step::instant).unwrap_or(first);
                // A step that ends at midnight closes the day before.
                let closes = timing.stamps == Some(Stamps::End) && start.stamp.second == 0;
                let is_open = |held: &Step| {
                    held.stamp.date == start.stamp.date || closes && apart(held, &start) <= 24 * HOUR_SECONDS
                };
                // A file in which the clocks go back has summer time until then, and the one before did not say so.
                let is_summer = start.stamp.zone_seconds == 3600
                    && readings.last().is_some_and(|last| last.stamp.zone_seconds == 0);
                let held = held.map(|mut held| {
                    held.stamp.zone_seconds = if is_summer { 3600 } else { held.stamp.zone_seconds };
                    held
                });
                readings.extend(held.filter(|held| is_open(held) && held.instant() < start.instant()));
            }
            _ => return Self::default(),
        }
        Self::last_day_of(key, readings)
    }

    fn last_day_of(key: String, readings: &[Step]) -> Self {
        let last = readings.iter().map(|reading| reading.stamp.date).max();
        let last_day =
            readings.iter().filter(|reading| Some(reading.stamp.date) == last && !reading.value.is_nan());
        let mut last_day: Vec<Step> = last_day.map(|&reading| Step { line: 0, ..reading }).collect();
        last_day.sort_by_key(Step::instant);
        Self([(key, last_day)].into())
    }
}
