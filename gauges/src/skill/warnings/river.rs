//! When a river was in flood, by its record.

use crate::{Date, Period, Series};

/// A flood is over after this many days below the level.
const DAYS_BELOW: usize = 7;

#[derive(Clone, Copy)]
pub struct River<'a> {
    pub flow_m3s: &'a Series,
    /// The record's own 2-year flow.
    pub level_m3s: f64,
}

impl River<'_> {
    fn is_above(self, date: Date) -> Option<bool> {
        self.flow_m3s.get(date).map(|flow| f64::from(flow) > self.level_m3s)
    }

    /// `None` if the river may have passed the level in a gap of the record.
    pub fn passes_level(self, days: Period) -> Option<bool> {
        let has_passed = days.days().any(|day| self.is_above(day) == Some(true));
        (has_passed || days.days().all(|day| self.is_above(day).is_some())).then_some(has_passed)
    }

    /// Whether the record shows that no flood was under way on the morning of this day.
    pub fn is_outside_flood(self, date: Date) -> bool {
        self.passes_level(Period::before(date, DAYS_BELOW)) == Some(false)
    }

    pub fn starts_flood(self, date: Date) -> bool {
        self.is_above(date) == Some(true) && self.is_outside_flood(date)
    }
}
