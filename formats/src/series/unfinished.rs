//! Days that a logger spreads over several files.

use std::collections::BTreeMap;

use gauges::Variable;
use serde::{Deserialize, Serialize};

use crate::daily::Reading;

const HOUR: i64 = 3600;

/// By gauge, source and variable: the last readings of a file that ends within a day, for the next to go on from.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unfinished(BTreeMap<String, Vec<Reading>>);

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
        is_timed: bool,
        readings: &mut Vec<Reading>,
    ) -> Self {
        let key = format!("{gauge_id}\n{source}\n{}", variable.name());
        let held = self.0.get(&key).into_iter().flatten().copied();
        let apart = |a: &Reading, b: &Reading| (a.instant() - b.instant()).abs();
        match readings[..] {
            // It is an observer's, and stands for its day, unless others show it to be one step of many.
            [lone] if is_timed => {
                let others: Vec<Reading> = held.filter(|held| apart(held, &lone) > 0).collect();
                // An observer may read the river again in a flood, but empties the rain gauge once a day.
                let (near_hours, loggers_count) =
                    if variable == Variable::Precipitation { (19, 2) } else { (6, 4) };
                if others.iter().any(|other| apart(other, &lone) <= near_hours * HOUR) {
                    readings.extend(others);
                } else if others.len() >= loggers_count {
                    readings.clear();
                    return Self::last_day_of(key, &[others, vec![lone]].concat());
                }
            }
            [first, second, ..] if (1..20 * HOUR).contains(&apart(&first, &second)) => {
                let start = readings.iter().copied().min_by_key(Reading::instant).unwrap_or(first);
                readings.extend(
                    held.filter(|held| {
                        held.stamp.date == start.stamp.date && held.instant() < start.instant()
                    }),
                );
            }
            _ => return Self::default(),
        }
        Self::last_day_of(key, readings)
    }

    fn last_day_of(key: String, readings: &[Reading]) -> Self {
        let last = readings.iter().map(|reading| reading.stamp.date).max();
        let last_day =
            readings.iter().filter(|reading| Some(reading.stamp.date) == last && !reading.value.is_nan());
        let mut last_day: Vec<Reading> = last_day.map(|&reading| Reading { line: 0, ..reading }).collect();
        last_day.sort_by_key(Reading::instant);
        Self([(key, last_day)].into())
    }
}
