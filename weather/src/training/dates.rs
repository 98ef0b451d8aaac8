//! The issue dates that can be learned from.

use gauges::{Date, Period, add_days, days_between};
use learn::{Error, Result};

use crate::{Archive, Domain};

/// Of so many blocks of so many days, one is held aside to pick the weights by.
const HELD_ASIDE_EVERY: i64 = 12;
const BLOCK_DAYS: i64 = 25;

pub struct IssueDates {
    pub learned: Vec<Date>,
    pub held_aside: Vec<Date>,
}

impl IssueDates {
    /// Those that are `wanted`, and have weather of the domain's periods on the two days before and
    /// for `reach_days`. No day serves both kinds.
    pub fn new(
        archive: &Archive,
        domain: &Domain,
        reach_days: usize,
        is_wanted: impl Fn(Date) -> Result<bool>,
    ) -> Result<Self> {
        let mut dates = Self { learned: Vec::new(), held_aside: Vec::new() };
        let block_days = BLOCK_DAYS.max(2 * reach_days as i64);
        let is_held_aside = |day: Date| {
            days_between(domain.periods[0].from, day) / block_days % HELD_ASIDE_EVERY == HELD_ASIDE_EVERY - 1
        };
        for period in &domain.periods {
            let mut run_from = period.from;
            for day in period.days() {
                if archive.days.get(day)?.iter().all(|value| value.is_nan()) {
                    run_from = add_days(day, 1);
                } else if is_held_aside(day) != is_held_aside(run_from) {
                    run_from = day;
                }
                let issue_date = add_days(day, 1 - reach_days as i64);
                if (Period { from: run_from, to: day }).len_days() >= reach_days + 2 && is_wanted(issue_date)?
                {
                    if is_held_aside(day) { &mut dates.held_aside } else { &mut dates.learned }
                        .push(issue_date);
                }
            }
        }
        if dates.learned.is_empty() {
            return Err(Error::Data(format!("there are no {} days in a row to train on", reach_days + 2)));
        }
        Ok(dates)
    }
}
