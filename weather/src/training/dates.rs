//! The issue dates for training and for validation.

use gauges::{Date, Period, add_days, days_between};
use learn::{Error, Result};

use crate::{Archive, Domain};

/// One block of `BLOCK_DAYS` days in this many is held out for validation.
const VALIDATION_EVERY: i64 = 12;
const BLOCK_DAYS: i64 = 25;

pub struct IssueDates {
    pub training: Vec<Date>,
    pub validation: Vec<Date>,
}

impl IssueDates {
    /// Selects the dates that pass `is_wanted` and have weather, within the domain's periods, on the two days
    /// before and for `max_lead_days` ahead. No day is used for both training and validation.
    pub fn new(
        archive: &Archive,
        domain: &Domain,
        max_lead_days: usize,
        is_wanted: impl Fn(Date) -> Result<bool>,
    ) -> Result<Self> {
        let mut dates = Self { training: Vec::new(), validation: Vec::new() };
        let block_days = BLOCK_DAYS.max(2 * max_lead_days as i64);
        let is_validation = |day: Date| {
            days_between(domain.periods[0].from, day) / block_days % VALIDATION_EVERY == VALIDATION_EVERY - 1
        };
        for period in &domain.periods {
            let mut run_from = period.from;
            for day in period.days() {
                if archive.days.get(day)?.iter().all(|value| value.is_nan()) {
                    run_from = add_days(day, 1);
                } else if is_validation(day) != is_validation(run_from) {
                    run_from = day;
                }
                let issue_date = add_days(day, 1 - max_lead_days as i64);
                if (Period { from: run_from, to: day }).len_days() >= max_lead_days + 2
                    && is_wanted(issue_date)?
                {
                    if is_validation(day) { &mut dates.validation } else { &mut dates.training }
                        .push(issue_date);
                }
            }
        }
        if dates.training.is_empty() {
            return Err(Error::Data(format!("there are no {} days in a row to train on", max_lead_days + 2)));
        }
        Ok(dates)
    }
}
