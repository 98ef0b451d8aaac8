//! The part of each year in which a trigger can fire.

use chrono::Datelike;
use gauges::{Date, Period, add_days};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A part of the year that includes both end days. It may span the new year.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Season {
    #[schema(value_type = String, example = "06-01")]
    from: MonthDay,
    #[schema(value_type = String, example = "10-31")]
    to: MonthDay,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct MonthDay(u32, u32);

impl TryFrom<String> for MonthDay {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        format!("2000-{text}").parse().map(Self::of).map_err(|_| "expected a month and a day, like \"10-31\"")
    }
}

impl From<MonthDay> for String {
    fn from(MonthDay(month, day): MonthDay) -> Self {
        format!("{month:02}-{day:02}")
    }
}

impl MonthDay {
    fn of(date: Date) -> Self {
        Self(date.month(), date.day())
    }
}

impl Season {
    pub const WHOLE_YEAR: Self = Self { from: MonthDay(1, 1), to: MonthDay(12, 31) };

    /// The year in which the date's season began, or `None` if the date is outside the season.
    pub fn year_of(self, date: Date) -> Option<i32> {
        let day = MonthDay::of(date);
        let (has_begun, goes_on) = (day >= self.from, day <= self.to);
        let is_in = if self.from <= self.to { has_begun && goes_on } else { has_begun || goes_on };
        is_in.then_some(date.year() - i32::from(!has_begun))
    }

    /// Like "from 1 June to 31 October".
    pub fn describe(self) -> String {
        let [from, to] = [self.from, self.to].map(|MonthDay(month, day)| {
            Date::from_ymd_opt(2000, month, day).unwrap_or_default().format("%-d %B")
        });
        format!("from {from} to {to}")
    }

    pub fn days(self, year: i32) -> impl Iterator<Item = Date> {
        let both = Period { to: add_days(Period::year(year).to, 366), ..Period::year(year) };
        both.days().filter(move |&date| self.year_of(date) == Some(year))
    }
}
