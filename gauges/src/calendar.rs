//! Days, periods and lead times.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Date = chrono::NaiveDate;

pub const HOUR_SECONDS: i64 = 3600;
pub const DAY_SECONDS: i64 = 24 * HOUR_SECONDS;

/// Severities, alerts and triggers look at this many leads, however far a forecast reaches.
pub const ALERT_WINDOW_DAYS: usize = 7;
/// A run has as many leads as its weather allows, up to this many. Imports keep this many of a weather forecast.
pub const MAX_HORIZON_DAYS: usize = 15;
/// A forecast needs the weather of each of this many days before its issue date.
pub const RECENT_DAYS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("expected a real date like 1984-02-08")]
    Date,
    #[error("expected two dates in order, like 1989-10-01..1999-09-30")]
    Period,
}

/// Saturates at the ends of the calendar.
pub fn add_days(date: Date, days: i64) -> Date {
    date.checked_add_signed(TimeDelta::days(days)).unwrap_or(if days < 0 { Date::MIN } else { Date::MAX })
}

pub fn days_between(from: Date, to: Date) -> i64 {
    i64::from(to.num_days_from_ce() - from.num_days_from_ce())
}

pub fn new_year(year: i32) -> Date {
    Date::from_ymd_opt(year, 1, 1).unwrap_or(if year < 0 { Date::MIN } else { Date::MAX })
}

/// Lead 1 is the issue date itself, and lead 0 the day before.
pub fn valid_date(issue_date: Date, lead_days: usize) -> Date {
    add_days(issue_date, lead_days as i64 - 1)
}

/// The source of the current time. Tests fix it to simulate past dates.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    System,
    Fixed(DateTime<Utc>),
}

impl Clock {
    pub fn now(self) -> DateTime<Utc> {
        match self {
            Self::System => chrono::SubsecRound::trunc_subsecs(Utc::now(), 0),
            Self::Fixed(time) => time,
        }
    }

    /// Returns a clock that advances from the moment of this call, even if it is fixed. Use it for work that waits.
    pub fn running(self) -> impl Fn() -> DateTime<Utc> + Copy + Send + Sync {
        let started = std::time::Instant::now();
        move || match self {
            Self::System => self.now(),
            Self::Fixed(time) => time + TimeDelta::seconds(started.elapsed().as_secs() as i64),
        }
    }

    /// Today's date in UTC.
    pub fn today(self) -> Date {
        self.now().date_naive()
    }
}

/// Only an ISO date with a four-digit year: chrono alone would take `84-02-08` for the year 84.
pub fn parse_date(text: &str) -> Result<Date, DateError> {
    let has_full_year = text.split('-').next().is_some_and(|year| year.len() == 4);
    text.parse().ok().filter(|_| has_full_year).ok_or(DateError::Date)
}

/// A range of days that includes both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    pub from: chrono::NaiveDate,
    pub to: chrono::NaiveDate,
}

impl Period {
    pub const ALL: Self = Self { from: Date::MIN, to: Date::MAX };

    /// The `days` days that end the day before `date`.
    pub fn before(date: Date, days: usize) -> Self {
        Self { from: add_days(date, -(days as i64)), to: add_days(date, -1) }
    }

    pub fn year(year: i32) -> Self {
        Self { from: new_year(year), to: add_days(new_year(year + 1), -1) }
    }

    pub fn len_days(self) -> usize {
        (days_between(self.from, self.to) + 1).max(0) as usize
    }

    pub fn days(self) -> impl Iterator<Item = Date> + Clone {
        self.from.iter_days().take(self.len_days())
    }

    /// Splits the period into chunks of `days` days. A size of 0 is treated as 1.
    pub fn chunks(self, days: usize) -> impl Iterator<Item = Self> {
        let days = days.max(1);
        self.days()
            .step_by(days)
            .map(move |from| Self { from, to: add_days(from, days as i64 - 1).min(self.to) })
    }

    pub fn contains(self, date: Date) -> bool {
        (self.from..=self.to).contains(&date)
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let shared = Self { from: self.from.max(other.from), to: self.to.min(other.to) };
        (shared.from <= shared.to).then_some(shared)
    }

    /// The shortest period that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    /// What is left of the period once the `holes` are cut out, in order.
    pub fn without(self, holes: &[Self]) -> Vec<Self> {
        holes.iter().fold(vec![self], |parts, hole| {
            let sides = [
                Self { from: Date::MIN, to: add_days(hole.from, -1) },
                Self { from: add_days(hole.to, 1), to: Date::MAX },
            ];
            // `add_days` saturates at the ends of the calendar, so a side can fall inside the hole.
            let sides = || sides.iter().filter(|side| !hole.contains(side.from));
            parts.iter().flat_map(|part| sides().filter_map(|side| part.overlap(*side))).collect()
        })
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}..{}", self.from, self.to)
    }
}

impl FromStr for Period {
    type Err = DateError;

    fn from_str(text: &str) -> Result<Self, DateError> {
        let parse =
            |(from, to): (&str, &str)| Some(Self { from: parse_date(from).ok()?, to: parse_date(to).ok()? });
        let period = text.split_once("..").and_then(parse).filter(|period| period.from <= period.to);
        period.ok_or(DateError::Period)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_split_and_trim_a_period() {
        let period = |text: &str| text.parse::<Period>().unwrap();
        let holes = [period("1989-10-01..1999-09-30"), period("2014-01-01..2020-01-01")];
        assert_eq!(
            period("1980-01-01..2014-12-31").without(&holes),
            [period("1980-01-01..1989-09-30"), period("1999-10-01..2013-12-31")]
        );
        assert!("1999-01-02..1999-01-01".parse::<Period>().is_err());
        assert!("89-10-01..99-09-30".parse::<Period>().is_err());
    }

    #[test]
    fn lead_one_is_the_issue_date() {
        let issued: Date = "1984-02-28".parse().unwrap();
        let dates = [0, 1, 7].map(|lead| valid_date(issued, lead).to_string());
        assert_eq!(dates, ["1984-02-27", "1984-02-28", "1984-03-05"]);
    }
}
