//! Counts floods, the warnings of them, alerts and false alerts.

use std::collections::BTreeMap;

use chrono::Datelike;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::river::River;
use crate::{ALERT_WINDOW_DAYS, Date, Period, add_days, days_between, skill::median};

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
    /// Of the floods that were warned of on the day: how many had been under alert without a break for 0, 1, and so on
    /// up to 6 days before. All are zero in scores of earlier versions.
    #[serde(default)]
    pub by_warning_days: [usize; ALERT_WINDOW_DAYS],
    /// The alerts whose outcome is known.
    pub alerts: usize,
    pub false_alerts: usize,
}

impl YearCounts {
    fn of(date: Date) -> Self {
        Self { water_year: date.year() + i32::from(date.month() >= 10), ..Self::default() }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            water_year: other.water_year,
            floods: self.floods + other.floods,
            warned: std::array::from_fn(|index| self.warned[index] + other.warned[index]),
            by_warning_days: std::array::from_fn(|days| {
                self.by_warning_days[days] + other.by_warning_days[days]
            }),
            alerts: self.alerts + other.alerts,
            false_alerts: self.false_alerts + other.false_alerts,
        }
    }

    /// Adds up the counts of each year.
    pub fn by_year(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut years = BTreeMap::new();
        for each in all {
            let sum = years.entry(each.water_year).or_insert(Self::default());
            *sum = sum.plus(each);
        }
        years.into_values().collect()
    }

    pub fn total(years: &[Self]) -> Self {
        years.iter().copied().fold(Self::default(), Self::plus)
    }

    pub fn usual_warning_days(&self) -> Option<f64> {
        let each = self.by_warning_days.iter().zip(0_u8..);
        median(each.flat_map(|(&floods, days)| std::iter::repeat_n(f64::from(days), floods)))
    }
}

/// Counts the floods and alerts that start on the `counted` days. `alerts_on` says whether an issue date alerted. It
/// is also asked about the six days before the first.
pub fn count_warnings(river: River, counted: Period, alerts_on: impl Fn(Date) -> bool) -> Vec<YearCounts> {
    let floods = counted.days().filter(|&day| river.starts_flood(day)).map(|start| {
        let alerted_before = |days: usize| alerts_on(add_days(start, -(days as i64)));
        let unbroken = (0..ALERT_WINDOW_DAYS).take_while(|&days| alerted_before(days)).last();
        YearCounts {
            floods: 1,
            warned: WARNING_DAYS.map(|days| alerted_before(days).into()),
            by_warning_days: std::array::from_fn(|days| (unbroken == Some(days)).into()),
            ..YearCounts::of(start)
        }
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
