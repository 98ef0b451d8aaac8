//! Bias correction of a forecast, or of another source, towards the gauge's own weather source.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ALERT_WINDOW_DAYS, Date, DayWeather, Member, Period, Record, Variable, days_between};

/// The two sources are compared over this many days before the issue date.
pub const COMPARED_DAYS: usize = 365;
/// The two sources need this many days in common. With fewer, one missed storm would look like a bias.
pub const MIN_OVERLAP_DAYS: usize = 60;
/// Added to both totals, so that a dry season's few showers move the factor little.
const PRIOR_MM: f32 = 50.0;
const MAX_FACTOR: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Correction {
    pub precipitation_factor: f32,
    pub temperature_offset_c: f32,
    /// The number of days that both sources had.
    pub overlap_days: usize,
}

impl Correction {
    /// `theirs` gives a variable's value on each of the `days`.
    fn fit(
        record: &Record,
        source: &str,
        days: Period,
        theirs: impl Fn(Variable) -> Vec<f32>,
    ) -> Option<Self> {
        let sums = |variable| {
            let pairs = record.series(source, variable)?.window(days).into_iter().zip(theirs(variable));
            let known = pairs.filter(|(ours, theirs)| !(ours + theirs).is_nan());
            Some(known.fold((0.0, 0.0, 0), |sum, (ours, theirs)| (sum.0 + ours, sum.1 + theirs, sum.2 + 1)))
                .filter(|sum| sum.2 >= MIN_OVERLAP_DAYS)
        };
        let (rain, temperature) = (sums(Variable::Precipitation), sums(Variable::Temperature));
        let factor = rain.map_or(1.0, |(ours, theirs, _)| (ours + PRIOR_MM) / (theirs + PRIOR_MM));
        Some(Self {
            precipitation_factor: factor.clamp(1.0 / MAX_FACTOR, MAX_FACTOR),
            temperature_offset_c: temperature
                .map_or(0.0, |(ours, theirs, days)| (ours - theirs) / days as f32),
            overlap_days: rain.or(temperature)?.2,
        })
    }

    /// Fits the correction from the observed source `other` to `source`.
    pub fn of_source(record: &Record, other: &str, source: &str, issue_date: Date) -> Option<Self> {
        let days = Period::before(issue_date, COMPARED_DAYS);
        Self::fit(record, source, days, |variable| {
            record.series(other, variable).map_or_else(Vec::new, |series| series.window(days))
        })
    }

    /// Fits the correction from the forecast archive `name` to `source`. Each past day uses the mean over its
    /// leads in the alert window.
    pub fn of_forecast(record: &Record, name: &str, source: &str, issue_date: Date) -> Option<Self> {
        let (days, archive) = (Period::before(issue_date, COMPARED_DAYS), record.archives.get(name)?);
        Self::fit(record, source, days, |variable| {
            let mut sums = vec![(0.0, 0.0); COMPARED_DAYS];
            for (&issued, week) in archive.range(days.from..issue_date) {
                let slots =
                    sums[days_between(days.from, issued) as usize..].iter_mut().take(ALERT_WINDOW_DAYS);
                for (sum, value) in
                    slots.zip(week.iter().map(|day| day.get(variable))).filter(|pair| !pair.1.is_nan())
                {
                    *sum = (sum.0 + value, sum.1 + 1.0);
                }
            }
            sums.into_iter().map(|(sum, count)| sum / count).collect()
        })
    }

    /// Corrects each day of a member.
    pub fn apply_to_member(correction: Option<Self>, member: &[DayWeather]) -> Member {
        member.iter().map(|&day| Self::apply(correction, day)).collect()
    }

    /// Returns the day unchanged if there is no correction.
    pub fn apply(correction: Option<Self>, day: DayWeather) -> DayWeather {
        correction.map_or(day, |by| DayWeather {
            precipitation_mm: day.precipitation_mm * by.precipitation_factor,
            temperature_c: day.temperature_c + by.temperature_offset_c,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Series, add_days, new_year};

    #[test]
    fn bias_correction_needs_sixty_days_and_uses_only_earlier_days() {
        let (start, mut record) = (new_year(2000), Record::default());
        let rain = (0..400).map(|day| if day < 190 { 5.0 } else { 500.0 }).collect();
        record.insert("own", Variable::Precipitation, Series::new(start, rain));
        record.insert("own", Variable::Temperature, Series::new(start, vec![10.0; 400]));
        let week = vec![DayWeather { precipitation_mm: 10.0, temperature_c: 12.0 }; 7];
        record
            .archives
            .insert("wet".into(), start.iter_days().take(400).map(|day| (day, week.clone())).collect());

        let after = |days| Correction::of_forecast(&record, "wet", "own", add_days(start, days));
        assert_eq!(after(59), None);
        let expected = Correction {
            precipitation_factor: 1000.0 / 1950.0,
            temperature_offset_c: -2.0,
            overlap_days: 190,
        };
        assert_eq!(after(190), Some(expected));
    }
}
