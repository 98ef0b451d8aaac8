//! Counts floods, the warnings of them, alerts and false alerts.

use std::collections::BTreeMap;

use chrono::Datelike;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::river::River;
use crate::{Date, Period, add_days, days_between};

/// The days ahead at which warnings are counted. 0 is the forecast of the morning on which the flood starts.
pub const WARNING_DAYS: [usize; 3] = [0, 2, 4];
/// This many issue dates without an alert separate one alert from the next.
const QUIET_DAYS: i64 = 3;
/// An alert is true if the flood comes up to this many days after its last day.
const GRACE_DAYS: i64 = 7;

/// The floods and alerts that started in one year.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct YearCounts {
    /// The year runs from October to September, so that it keeps a winter together. It is named by its end.
    pub water_year: i32,
    pub floods: usize,
    /// How many of the floods were warned of 0, 2 and 4 days ahead.
    pub warned: [usize; 3],
    /// The alerts whose outcome is known.
    pub alerts: usize,
    pub false_alerts: usize,
}

impl YearCounts {
    fn of(date: Date) -> Self {
        Self { water_year: date.year() + i32::from(date.month() >= 10), ..Self::default() }
    }

    /// Adds up the counts of each year.
    pub fn by_year(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut years = BTreeMap::new();
        for each in all {
            let sum = years.entry(each.water_year).or_insert(Self::default());
            *sum = Self {
                water_year: each.water_year,
                floods: sum.floods + each.floods,
                warned: std::array::from_fn(|index| sum.warned[index] + each.warned[index]),
                alerts: sum.alerts + each.alerts,
                false_alerts: sum.false_alerts + each.false_alerts,
            };
        }
        years.into_values().collect()
    }
}

/// Counts the floods and alerts that start on the `counted` days. `alerts_on` says whether an issue date alerted. It
/// is also asked about the four days before the first.
pub fn count_warnings(river: River, counted: Period, alerts_on: impl Fn(Date) -> bool) -> Vec<YearCounts> {
    let floods = counted.days().filter(|&day| river.starts_flood(day)).map(|start| YearCounts {
        floods: 1,
        warned: WARNING_DAYS.map(|days| alerts_on(add_days(start, -(days as i64))).into()),
        ..YearCounts::of(start)
    });

    let watched = Period { from: add_days(counted.from, -QUIET_DAYS), ..counted };
    let alerting: Vec<Date> = watched.days().filter(|&day| alerts_on(day)).collect();
    let alerts = alerting
        .chunk_by(|&day, &next| days_between(day, next) <= QUIET_DAYS)
        .map(|run| (run[0], run[run.len() - 1]))
        .filter(|&(first, _)| first >= counted.from && river.is_outside_flood(first))
        .filter_map(|(first, last)| {
            let is_true = river.passes_level(Period { from: first, to: add_days(last, GRACE_DAYS) })?;
            // An alert that may go on after the last forecast could still come true.
            let has_ended = add_days(last, QUIET_DAYS) <= counted.to;
            let counts = YearCounts { alerts: 1, false_alerts: (!is_true).into(), ..YearCounts::of(first) };
            (is_true || has_ended).then_some(counts)
        });
    YearCounts::by_year(floods.chain(alerts))
}
