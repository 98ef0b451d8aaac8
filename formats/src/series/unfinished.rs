//! Joins the readings of a day that a logger has split over several files.

use std::collections::BTreeMap;

use gauges::{
    Variable,
    steps::{HOUR_SECONDS, MIN_DAILY_STEP_SECONDS, Stamps, Step, Timing},
};
use serde::{Deserialize, Serialize};

/// The last day's readings of earlier files, by gauge, source and variable, for the next file to continue.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedDays(BTreeMap<String, Vec<Step>>);

impl UnfinishedDays {
    pub fn extend(&mut self, newer: Self) {
        self.0.extend(newer.0);
    }

    /// Adds the stored readings that belong with a file's readings, and returns the readings to store next.
    /// `is_timed` says whether the file gives times of day.
    pub(super) fn join(
        &self,
        [gauge_id, source]: [&str; 2],
        variable: Variable,
        (is_timed, timing): (bool, Timing),
        readings: &mut Vec<Step>,
    ) -> Self {
        let key = format!("{gauge_id}\n{source}\n{}", variable.name());
        let stored = self.0.get(&key).into_iter().flatten().copied();
        let seconds_apart = |a: &Step, b: &Step| (a.instant() - b.instant()).abs();
        match readings[..] {
            // A single reading is an observer's daily value, unless stored readings show more steps.
            [single] if is_timed => {
                let others: Vec<Step> = stored.filter(|stored| seconds_apart(stored, &single) > 0).collect();
                // An observer may read the river again in a flood, but empties the rain gauge once a day.
                let (near_hours, min_logger_readings) =
                    if variable == Variable::Precipitation { (19, 2) } else { (6, 4) };
                if others.iter().any(|other| seconds_apart(other, &single) <= near_hours * HOUR_SECONDS) {
                    readings.extend(others);
                } else if others.len() >= min_logger_readings {
                    readings.clear();
                    return Self::last_day_of(key, &[others, vec![single]].concat());
                }
            }
            [first, second, ..] if (1..MIN_DAILY_STEP_SECONDS).contains(&seconds_apart(&first, &second)) => {
                let start = readings.iter().copied().min_by_key(Step::instant).unwrap_or(first);
                // A step that ends at midnight belongs to the day before.
                let closes = timing.stamps == Some(Stamps::End) && start.stamp.second == 0;
                let is_open = |stored: &Step| {
                    stored.stamp.date == start.stamp.date
                        || closes && seconds_apart(stored, &start) <= 24 * HOUR_SECONDS
                };
                // If summer time ends in this file, the stored readings are in summer time but not marked so.
                let is_summer = start.stamp.zone_seconds == 3600
                    && readings.last().is_some_and(|last| last.stamp.zone_seconds == 0);
                let stored = stored.map(|mut stored| {
                    stored.stamp.zone_seconds = if is_summer { 3600 } else { stored.stamp.zone_seconds };
                    stored
                });
                readings
                    .extend(stored.filter(|stored| is_open(stored) && stored.instant() < start.instant()));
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
