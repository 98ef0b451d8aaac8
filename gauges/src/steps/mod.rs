//! Aggregates time steps to days, for tables, grids and feeds.

mod readings;
mod running;
mod terms;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

pub use self::{
    readings::{Timing, WholeDays, whole_days},
    running::apparent_total,
    terms::{Terms, means, totals},
};
pub use crate::calendar::{DAY_SECONDS, HOUR_SECONDS};
use crate::{Date, add_days, new_year};

/// The shortest time between two readings that still counts as a daily step.
pub const MIN_DAILY_STEP_SECONDS: i64 = 20 * HOUR_SECONDS;

/// A start and an end, in seconds since 1970. They are equal for an instant.
pub type Span = [i64; 2];

pub fn day_of(seconds: i64) -> Date {
    add_days(new_year(1970), seconds.div_euclid(DAY_SECONDS))
}

/// The start of the day that a time lies in.
pub fn midnight(seconds: i64) -> i64 {
    seconds - seconds.rem_euclid(DAY_SECONDS)
}

/// A day and a time as they are written. With no time, it is the start of the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub date: Date,
    /// Seconds since midnight. It is a whole day for 24:00.
    pub second: i32,
    /// How far the clock is ahead of UTC, where that is written.
    pub zone_seconds: i32,
}

impl Stamp {
    pub fn start_of(date: Date) -> Self {
        Self { date, second: 0, zone_seconds: 0 }
    }

    /// Converts seconds since 1970 to the time on a clock that is `zone_seconds` ahead of UTC.
    pub fn at(instant: i64, zone_seconds: i32) -> Self {
        let local = instant + i64::from(zone_seconds);
        Self { date: day_of(local), second: local.rem_euclid(DAY_SECONDS) as i32, zone_seconds }
    }

    /// Seconds since 1970, rounded to the minute because loggers' clocks drift.
    #[inline]
    pub fn instant(self) -> i64 {
        const DAYS_BEFORE_1970: i32 = 719_163;
        i64::from(self.date.num_days_from_ce() - DAYS_BEFORE_1970) * DAY_SECONDS
            + i64::from((self.second + 30) / 60 * 60 - self.zone_seconds)
    }

    pub fn is_midnight(self) -> bool {
        i64::from(self.second) % DAY_SECONDS == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub stamp: Stamp,
    /// In the variable's standard unit. NaN if missing.
    pub value: f64,
    /// The line number in the source file.
    #[serde(skip)]
    pub line: u32,
}

impl Step {
    #[inline]
    pub fn instant(&self) -> i64 {
        self.stamp.instant()
    }
}

/// Whether a timestamp marks the start or the end of its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Stamps {
    Start,
    End,
}

/// What to keep of two values for one day or time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Duplicates {
    First,
    Last,
    Mean,
}

/// The accumulation period of a rain value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Steps {
    /// The value's own time step. [`Stamps`] says which end the timestamp marks.
    Each,
    /// The whole day of the timestamp.
    Daily,
    /// One hour, as the mean over the day of the timestamp.
    DailyMean,
    /// The hour before the timestamp, as in ERA5.
    Hourly,
    /// From midnight to the timestamp, as in ERA5-Land.
    SinceMidnight,
    /// From some earlier start to the timestamp, as on a rain gauge's counter.
    Running,
}

impl Steps {
    /// The accumulation period of each time. `times` must be sorted, and any gap longer than `longest_step`
    /// is taken as missing data.
    pub fn spans(self, times: &[i64], stamps: Stamps, longest_step: i64) -> Vec<Span> {
        let step = times.array_windows().map(|[a, b]| b - a).fold(longest_step, i64::min);

        let span = |&time: &i64| match (self, stamps) {
            (Self::Each, Stamps::Start) => [time, time + step],
            (Self::Each, Stamps::End) => [time - step, time],
            (Self::Daily | Self::DailyMean, _) => [midnight(time), midnight(time) + DAY_SECONDS],
            (Self::Hourly, _) => [time - HOUR_SECONDS, time],
            (Self::SinceMidnight, _) => [midnight(time - 1), time],
            // The start is unknown, so use a time that is not the start of a day.
            (Self::Running, _) => [times[0] - 1, time],
        };
        times.iter().map(span).collect()
    }

    /// The factor that converts a value to the total over its span.
    pub fn factor(self) -> f64 {
        if self == Self::DailyMean { 24.0 } else { 1.0 }
    }

    pub fn is_daily(self) -> bool {
        matches!(self, Self::Daily | Self::DailyMean)
    }

    /// Whether a value's time is the end of its span, whatever [`Stamps`] says.
    pub fn ends_at_its_time(self) -> bool {
        matches!(self, Self::Hourly | Self::SinceMidnight | Self::Running)
    }
}
