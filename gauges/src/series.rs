//! Daily series.

use serde::{Deserialize, Serialize};

use crate::{Date, Period, add_days, days_between};

/// One value a day from `start` on. A missing day is NaN, never zero.
#[derive(Clone, Debug, Default)]
pub struct Series {
    start: Date,
    values: Vec<f32>,
}

impl Series {
    pub fn new(start: Date, values: Vec<f32>) -> Self {
        Self { start, values }
    }

    /// Builds a series from days in any order. If a day appears twice, the later value is kept.
    pub fn from_days(days: &[(Date, f32)]) -> Self {
        let Some(period) = days.iter().map(|&(day, _)| Period { from: day, to: day }).reduce(Period::hull)
        else {
            return Self::default();
        };
        let mut values = vec![f32::NAN; period.len_days()];
        for &(day, value) in days {
            values[days_between(period.from, day) as usize] = value;
        }
        Self::new(period.from, values)
    }

    pub fn get(&self, date: Date) -> Option<f32> {
        let index = usize::try_from(days_between(self.start, date)).ok()?;
        self.values.get(index).copied().filter(|value| !value.is_nan())
    }

    /// The days that have a value.
    pub fn days(&self) -> impl Iterator<Item = (Date, f32)> + '_ {
        self.start.iter_days().zip(self.values.iter().copied()).filter(|(_, value)| !value.is_nan())
    }

    pub fn days_above(&self, least: f32) -> impl Iterator<Item = (Date, f32)> + '_ {
        let above = self.values.iter().zip(0..).filter(move |(value, _)| **value > least);
        above.map(|(&value, day)| (add_days(self.start, day), value))
    }

    pub fn erase(&mut self, date: Date) {
        let index = usize::try_from(days_between(self.start, date)).ok();
        if let Some(value) = index.and_then(|index| self.values.get_mut(index)) {
            *value = f32::NAN;
        }
    }

    pub fn count(&self) -> usize {
        self.values.iter().filter(|value| !value.is_nan()).count()
    }

    /// From the first value to the last; `None` if there is none.
    pub fn period(&self) -> Option<Period> {
        let first = self.values.iter().position(|value| !value.is_nan())?;
        let last = self.values.iter().rposition(|value| !value.is_nan())?;
        Some(Period { from: add_days(self.start, first as i64), to: add_days(self.start, last as i64) })
    }

    /// A value for each day of the period, NaN where the series has none.
    pub fn window(&self, period: Period) -> Vec<f32> {
        let mut window = vec![f32::NAN; period.len_days()];
        let held = Period { from: self.start, to: add_days(self.start, self.values.len() as i64 - 1) };
        if let Some(shared) = held.overlap(period) {
            let from = days_between(self.start, shared.from) as usize;
            let to = days_between(period.from, shared.from) as usize;
            window[to..][..shared.len_days()].copy_from_slice(&self.values[from..][..shared.len_days()]);
        }
        window
    }

    /// The series with every day outside the periods missing.
    pub fn within(&self, periods: &[Period]) -> Self {
        let keep = |(day, &value): (Date, &f32)| {
            if periods.iter().any(|period| period.contains(day)) { value } else { f32::NAN }
        };
        Self::new(self.start, self.start.iter_days().zip(&self.values).map(keep).collect())
    }

    /// The series with its gaps filled from `other`.
    pub fn or(&self, other: &Self) -> Self {
        let Some(period) = self.period().into_iter().chain(other.period()).reduce(Period::hull) else {
            return Self::default();
        };
        let pairs = self.window(period).into_iter().zip(other.window(period));
        Self::new(period.from, pairs.map(|(own, other)| if own.is_nan() { other } else { own }).collect())
    }

    /// The mean of the two series, on the days that both have.
    pub fn midpoint(&self, other: &Self) -> Self {
        let days: Vec<_> =
            self.days().filter_map(|(day, value)| Some((day, value.midpoint(other.get(day)?)))).collect();
        Self::from_days(&days)
    }

    pub fn map(&self, f: impl Fn(f32) -> f32) -> Self {
        Self::new(self.start, self.values.iter().map(|&v| if v.is_nan() { v } else { f(v) }).collect())
    }

    pub fn values(&self) -> impl Iterator<Item = f32> + '_ {
        self.values.iter().copied().filter(|value| !value.is_nan())
    }
}

/// A mean and a standard deviation, which also serve to scale a network's input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub mean: f32,
    pub std: f32,
}

impl Moments {
    /// Skips NaN. Both are zero if nothing is left.
    pub fn of(values: impl IntoIterator<Item = f32>) -> Self {
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for value in values.into_iter().filter(|value| !value.is_nan()).map(f64::from) {
            (count, sum, squares) = (count + 1.0, sum + value, squares + value * value);
        }
        let count = f64::max(count, 1.0);
        let mean = sum / count;
        Self { mean: mean as f32, std: (squares / count - mean * mean).max(0.0).sqrt() as f32 }
    }

    /// Zero for an input that never varied, since nothing can have been learned from it.
    pub fn standardise(self, value: f32) -> f32 {
        if self.std > 1e-5 * (1.0 + self.mean.abs()) { (value - self.mean) / self.std } else { 0.0 * value }
    }

    /// Like [`Self::standardise`], for values that may all be tiny in their unit.
    pub fn standardise_in_any_unit(self, value: f32) -> f32 {
        if self.std > 1e-6 * self.mean.abs() { (value - self.mean) / self.std } else { 0.0 * value }
    }
}

/// Pearson's correlation. It skips pairs with a NaN, and is zero if either side never varies.
pub fn correlation(pairs: impl IntoIterator<Item = [f32; 2]>) -> f32 {
    let mut sums = [0.0; 6];
    for [a, b] in pairs.into_iter().filter(|[a, b]| !(a + b).is_nan()).map(|pair| pair.map(f64::from)) {
        sums.iter_mut().zip([1.0, a, b, a * a, b * b, a * b]).for_each(|(sum, term)| *sum += term);
    }
    let [count, a, b, aa, bb, ab] = sums;
    let spreads = ((count * aa - a * a) * (count * bb - b * b)).sqrt();
    if spreads > 1e-6 * count * count {
        ((count * ab - a * b) / spreads).clamp(-1.0, 1.0) as f32
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    #[test]
    fn gaps_stay_missing_until_another_series_fills_them() {
        let day = |n| add_days(new_year(2000), n);
        let own = Series::from_days(&[(day(3), 3.0), (day(1), 0.0)]);
        assert_eq!([0, 1, 2, 3, 4].map(|n| own.get(day(n))), [None, Some(0.0), None, Some(3.0), None]);

        let filled = own.or(&Series::new(day(2), vec![20.0, 30.0, 40.0]));
        assert_eq!(filled.values().collect::<Vec<_>>(), [0.0, 20.0, 3.0, 40.0]);
        let window = filled.window(Period { from: day(4), to: day(5) });
        assert!(window[0] == 40.0 && window[1].is_nan());
    }
}
