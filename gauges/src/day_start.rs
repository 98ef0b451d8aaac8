//! The hour at which a gauge's day starts, and daily weather over that day.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::{
    Date,
    steps::{DAY_SECONDS, HOUR_SECONDS, Stamp},
};

/// Hours after 00 UTC of the same date. The default is the UTC day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DayStart(i8);

impl DayStart {
    pub const HOURS: RangeInclusive<i8> = -12..=12;

    pub fn at_utc_hour(hour: i8) -> Self {
        Self(hour.clamp(*Self::HOURS.start(), *Self::HOURS.end()))
    }

    /// Midnight by the sun, to the nearest hour.
    pub fn solar(lon: f64) -> Self {
        Self::at_utc_hour((-lon / 15.0).round() as i8)
    }

    /// Whether the day starts on the UTC date before its own, as it does east of Greenwich.
    pub fn is_on_previous_date(self) -> bool {
        self.0 < 0
    }

    /// The start of this date's day, in seconds since 1970.
    pub fn instant(self, date: Date) -> i64 {
        Stamp::start_of(date).instant() + i64::from(self.0) * HOUR_SECONDS
    }

    /// The gauge's date at an instant, and the time since that day started.
    pub fn stamp(self, instant: i64) -> Stamp {
        Stamp::at(instant, -i32::from(self.0) * HOUR_SECONDS as i32)
    }

    /// The day's total. `amount` gives that of the step that ends at an instant. A step that lies partly in the day
    /// counts in proportion. The result is NaN if any step is.
    pub fn total(self, date: Date, step_seconds: i64, amount: impl Fn(i64) -> f32) -> f32 {
        let (start, end) = (self.instant(date), self.instant(date) + DAY_SECONDS);
        let part = |to: i64| {
            amount(to) * ((to.min(end) - (to - step_seconds).max(start)) as f32 / step_seconds as f32)
        };
        self.step_ends(date, step_seconds).take_while(|to| to - step_seconds < end).map(part).sum()
    }

    /// The mean of the day's values, which lie `step_seconds` apart. It is NaN if any of them is.
    pub fn mean(self, date: Date, step_seconds: i64, value: impl Fn(i64) -> f32) -> f32 {
        let count = DAY_SECONDS / step_seconds;
        self.step_ends(date, step_seconds).take(count as usize).map(value).sum::<f32>() / count as f32
    }

    fn step_ends(self, date: Date, step_seconds: i64) -> impl Iterator<Item = i64> {
        (self.instant(date).div_euclid(step_seconds) + 1..).map(move |step| step * step_seconds)
    }
}

impl fmt::Display for DayStart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let date = if self.is_on_previous_date() { " of the day before" } else { "" };
        write!(f, "{:02}:00 UTC{date}", self.0.rem_euclid(24))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{add_days, new_year};

    #[test]
    fn the_hour_that_ends_at_the_days_start_belongs_to_the_day_before() {
        let (date, english) = (new_year(2025), DayStart::at_utc_hour(9));
        let shower_before =
            |hour: i64| move |end| f32::from(end == Stamp::start_of(date).instant() + hour * HOUR_SECONDS);
        let totals = [9, 10, 33, 34].map(|hour| english.total(date, HOUR_SECONDS, shower_before(hour)));
        assert_eq!(totals, [0.0, 1.0, 1.0, 0.0]);
        assert_eq!(DayStart::solar(90.4).to_string(), "18:00 UTC of the day before");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_rain_is_lost_or_counted_twice(hour in DayStart::HOURS, wet_step in -8..8_i64, step_hours in prop::sample::select(&[1_i64, 3, 6][..])) {
            let (start, date, step) = (DayStart::at_utc_hour(hour), new_year(2025), step_hours * HOUR_SECONDS);
            let amount = |end| if end == Stamp::start_of(date).instant() + wet_step * step { 12.0 } else { 0.0 };
            let total: f32 = (-4..4).map(|day| start.total(add_days(date, day), step, amount)).sum();
            prop_assert!((total - 12.0).abs() < 1e-5);
            prop_assert_eq!(start.stamp(start.instant(date)).date, date);
            prop_assert_eq!(start.stamp(start.instant(date) - 1).date, add_days(date, -1));
        }
    }
}
