//! Checks whether values in a given unit are plausible for a gauge's location, season and basin. The limits
//! are wide, so that they catch a wrong unit but not a rare event.

use chrono::Datelike;

use crate::{
    Gauge, Unit, Variable, m3s_per_mm,
    steps::{Step, apparent_total},
};

/// Air temperatures that are seldom passed, by latitude: the lowest and highest °C in midwinter, then in midsummer.
const TEMPERATURES_C: [(f64, [f64; 4]); 6] = [
    (0.0, [-15.0, 46.0, -15.0, 46.0]),
    (20.0, [-20.0, 44.0, -10.0, 50.0]),
    (35.0, [-40.0, 30.0, -10.0, 50.0]),
    (48.0, [-50.0, 21.0, -8.0, 44.0]),
    (62.0, [-65.0, 15.0, -10.0, 38.0]),
    (80.0, [-90.0, 8.0, -45.0, 22.0]),
];
/// A unit is doubtful if more than this share of the values are implausible in it.
const MAX_ODD_SHARE: f64 = 0.2;
/// Few places have more rain on their average wet day. The values are for outside and inside the tropics.
const WET_DAY_MM: [f64; 2] = [17.0, 30.0];
/// (days, mm): among this many wet days, at least one should have more than this amount.
const WET_SPELL: (usize, f64) = (50, 6.0);
/// The smallest amount that a rain gauge reports.
const LEAST_RAIN_MM: f64 = 0.1;
const USUAL_RUNOFF_MM: f64 = 0.7;
/// A flood can pass this runoff for a day or two, but no river's median does.
const MAX_MEDIAN_RUNOFF_MM: f64 = 60.0;
/// Only a desert has less runoff than this on the highest day of a year.
const MIN_PEAK_RUNOFF_MM: f64 = 0.02;
const MAX_LEVEL_RANGE_M: f64 = 35.0;
/// The approximate sample size. More values would not improve the check.
const MAX_VALUES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Good,
    Odd,
    /// Most of the values are physically impossible.
    Impossible,
}

/// A sample of a gauge's values, before unit conversion.
pub struct Sample<'a> {
    gauge: &'a Gauge,
    steps: Vec<Step>,
}

impl<'a> Sample<'a> {
    /// A long record is sampled in evenly spaced blocks.
    pub fn new(written: &[Step], gauge: &'a Gauge) -> Self {
        let runs = written.chunks(100).step_by(written.len().div_ceil(MAX_VALUES).max(1));
        Self { gauge, steps: runs.flatten().copied().filter(|step| !step.value.is_nan()).collect() }
    }

    /// Whether every value has at most this many decimals.
    fn has_at_most_decimals(&self, decimals: i32) -> bool {
        let mut shifted = self.steps.iter().map(|step| step.value * 10_f64.powi(decimals));
        shifted.all(|value| (value - value.round()).abs() < 1e-6)
    }

    /// The common units in which the values are plausible for the gauge, the most likely first.
    pub fn fitting_units(&self, variable: Variable) -> Vec<Unit> {
        // Tenths are written with no decimals, inches with few, and metres or rates of rain with many.
        let has_matching_format = |unit: &Unit| match unit.to_string().as_str() {
            "inches" => self.has_at_most_decimals(3),
            "m" | "kg/m2/s" if variable == Variable::Precipitation => !self.has_at_most_decimals(2),
            "mm/h" => false,
            // Few places spend much time below 0 °F, and many below 0 °C.
            "°F" => self.quantile(*unit, MAX_ODD_SHARE).is_some_and(|low| low > unit.convert(0.0, None)),
            _ => !unit.is_fraction() || self.has_at_most_decimals(0),
        };
        let mut units = Unit::usual(variable);
        units.retain(|unit| {
            has_matching_format(unit)
                && self.fit(*unit) == Fit::Good
                && self.odd_share(*unit) < MAX_ODD_SHARE / 4.0
        });
        let distance = |unit: Unit| match variable {
            Variable::Discharge => Some((self.runoff_mm(unit, 0.5)? / USUAL_RUNOFF_MM).ln().abs()),
            Variable::Precipitation => Some((self.quantile(unit, 1.0)? / WET_DAY_MM[0]).ln().abs()),
            _ => None,
        };
        units.sort_by(|a, b| distance(*a).unwrap_or(0.0).total_cmp(&distance(*b).unwrap_or(0.0)));
        units
    }

    pub fn fit(&self, unit: Unit) -> Fit {
        let is_impossible = |step: &&Step| {
            let value = self.value(step, unit) * unit.checked_share_of_day();
            // A negative flow or rain is a missing-value code in any unit.
            (step.value >= 0.0 || unit.variable().possible().start() < &0.0)
                && unit.variable().check(value, self.area_km2()).is_err()
        };
        if 2 * self.steps.iter().filter(is_impossible).count() > self.steps.len() {
            return Fit::Impossible;
        }
        let is_odd = match unit.variable() {
            Variable::Precipitation => self.is_odd_rain(unit),
            Variable::Discharge => self.is_odd_flow(unit),
            Variable::Level => self
                .quantile(unit, 0.9)
                .zip(self.quantile(unit, 0.1))
                .is_some_and(|(high, low)| high - low > MAX_LEVEL_RANGE_M),
            _ => self.odd_share(unit) > MAX_ODD_SHARE,
        };
        if is_odd { Fit::Odd } else { Fit::Good }
    }

    /// A quantile of the values, converted to the variable's standard unit.
    pub fn quantile(&self, unit: Unit, level: f64) -> Option<f64> {
        let mut values: Vec<f64> = self.steps.iter().map(|step| self.value(step, unit)).collect();
        let rank = (level * values.len().checked_sub(1)? as f64).round() as usize;
        Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
    }

    fn area_km2(&self) -> Option<f64> {
        Some(self.gauge.area_km2).filter(|&area| area > 0.0)
    }

    fn value(&self, step: &Step, unit: Unit) -> f64 {
        unit.convert(step.value, self.area_km2())
    }

    /// The share of temperatures that are implausible for the latitude and season. Zero if the gauge has no
    /// position.
    fn odd_share(&self, unit: Unit) -> f64 {
        let Gauge { lat, lon, .. } = *self.gauge;
        if !unit.variable().is_temperature() || [lat, lon] == [0.0; 2] || self.steps.is_empty() {
            return 0.0;
        }
        let above = TEMPERATURES_C.partition_point(|row| row.0 <= lat.abs()).min(TEMPERATURES_C.len() - 1);
        let [(from, nearer), (to, further)] = [TEMPERATURES_C[above - 1], TEMPERATURES_C[above]];
        let between = |a: f64, b: f64, share: f64| a + (b - a) * share.min(1.0);
        let limits: [f64; 4] =
            std::array::from_fn(|at| between(nearer[at], further[at], (lat.abs() - from) / (to - from)));
        let is_odd = |step: &&Step| {
            // The coldest day in the northern hemisphere is about 20 January.
            let angle = std::f64::consts::TAU * (f64::from(step.stamp.date.ordinal()) - 20.0) / 365.25;
            let summer = (1.0 - angle.cos() * lat.signum()) / 2.0;
            let range = between(limits[0], limits[2], summer)..=between(limits[1], limits[3], summer);
            !range.contains(&self.value(step, unit))
        };
        self.steps.iter().filter(is_odd).count() as f64 / self.steps.len() as f64
    }

    fn is_odd_rain(&self, unit: Unit) -> bool {
        let day_mm = |day: &[Step]| {
            let sum: f64 = day.iter().map(|step| self.value(step, unit).max(0.0)).sum();
            if unit.is_amount() { sum } else { sum / day.len() as f64 }
        };
        let days = self.steps.chunk_by(|a, b| a.stamp.date == b.stamp.date);
        let wet: Vec<f64> = days.map(day_mm).filter(|&mm| mm > 0.0).collect();
        let (count, most) = (wet.len() as f64, wet.iter().copied().fold(0.0, f64::max));
        // The limit is higher for a small sample, which may be one large storm.
        let limit_mm = WET_DAY_MM[usize::from(self.gauge.lat.abs() < 35.0)] * (1.0 + 3.0 / count.sqrt());
        let is_inches = wet.len() >= WET_SPELL.0
            && most < WET_SPELL.1
            && self.has_at_most_decimals(2)
            && !self.has_at_most_decimals(1);
        let is_total = || {
            apparent_total(
                &self
                    .steps
                    .iter()
                    .map(|&step| Step { value: self.value(&step, unit), ..step })
                    .collect::<Vec<_>>(),
            )
            .is_some()
        };
        wet.len() >= 3 && wet.iter().sum::<f64>() / count > limit_mm && !is_total()
            || !wet.is_empty() && most < LEAST_RAIN_MM * count.min(3.0) && !self.has_at_most_decimals(2)
            || is_inches
    }

    fn runoff_mm(&self, unit: Unit, level: f64) -> Option<f64> {
        Some(self.quantile(unit, level)? / m3s_per_mm(self.area_km2()?))
    }

    fn is_odd_flow(&self, unit: Unit) -> bool {
        let runoff_mm = |level| self.runoff_mm(unit, level);
        let days = self.steps.chunk_by(|a, b| a.stamp.date == b.stamp.date).count();
        runoff_mm(0.5).is_some_and(|mm| mm > MAX_MEDIAN_RUNOFF_MM)
            || days >= 365 && runoff_mm(1.0).is_some_and(|mm| mm > 0.0 && mm < MIN_PEAK_RUNOFF_MM)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{add_days, new_year, steps::Stamp};

    /// The plausible units for daily values that start on `first_day` of the year.
    fn fitting(variable: Variable, lat: f64, first_day: i64, values: &[f64]) -> String {
        let step =
            |(day, &value)| Step { stamp: Stamp::start_of(add_days(new_year(2001), day)), value, line: 0 };
        let steps: Vec<Step> = (first_day..).zip(values).map(step).collect();
        let gauge = Gauge { lat, lon: 10.0, area_km2: 5000.0, ..Gauge::default() };
        let units = Sample::new(&steps, &gauge).fitting_units(variable);
        units.iter().map(Unit::to_string).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn the_season_and_the_hemisphere_decide_which_temperatures_fit() {
        let warm = [38.5, 33.0, 35.5];
        assert_eq!(fitting(Variable::TemperatureMax, 48.0, 5, &warm), "°F");
        assert_eq!(fitting(Variable::TemperatureMax, -48.0, 5, &warm), "°C, °F");
        assert_eq!(fitting(Variable::Temperature, 48.0, 190, &[284.5, 290.0]), "K");
        assert_eq!(fitting(Variable::TemperatureMax, 48.0, 190, &[255.0, 231.0, 270.0]), "0.1 °C");
    }

    #[test]
    fn a_large_storm_is_plausible_in_mm_but_tenths_and_metres_are_not() {
        let fits_mm =
            |values| fitting(Variable::Precipitation, 48.0, 0, values).split(", ").any(|unit| unit == "mm");
        assert!(fits_mm(&[312.0]) && fits_mm(&[0.0, 180.0, 95.0]) && fits_mm(&[0.0, 0.1, 0.0]));
        assert_eq!(fitting(Variable::Precipitation, 48.0, 0, &[97.0, 0.0, 15.0, 288.0]), "0.1 mm");
        assert!(!fits_mm(&[0.0041, 0.017]));
    }
}
