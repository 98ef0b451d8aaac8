//! A smooth seasonal cycle: the mean and two annual harmonics, by least squares.

use std::f32::consts::TAU;

use chrono::Datelike;
use gauges::Date;

pub const TERMS: usize = 5;

/// 1, then the sine and cosine of the season, then those of twice the season.
pub fn harmonics(date: Date) -> [f32; TERMS] {
    let angle = TAU * date.ordinal0() as f32 / 365.25;
    [1.0, angle.sin(), angle.cos(), (2.0 * angle).sin(), (2.0 * angle).cos()]
}

#[derive(Clone, Copy, Debug)]
pub struct Seasons(pub [f32; TERMS]);

/// The normal equations, with their right-hand side as a last column.
#[derive(Clone, Copy, Default)]
pub struct SeasonSums([[f64; TERMS + 1]; TERMS]);

impl SeasonSums {
    pub fn add(&mut self, harmonics: &[f32; TERMS], value: f32) {
        let terms: [f64; TERMS + 1] =
            std::array::from_fn(|term| harmonics.get(term).copied().unwrap_or(value).into());
        for (row, term) in self.0.iter_mut().zip(terms) {
            for (sum, other) in row.iter_mut().zip(terms) {
                *sum += term * other;
            }
        }
    }

    pub fn days(&self) -> usize {
        self.0[0][0] as usize
    }

    pub fn solve(&self) -> Seasons {
        let mut system = self.0;
        for pivot in 0..TERMS {
            // A small ridge term keeps the system solvable when the record lacks a season.
            system[pivot][pivot] += if pivot == 0 { 1e-9 } else { 1e-3 };
            let unit_row = system[pivot].map(|value| value / system[pivot][pivot]);
            system =
                system.map(|row| std::array::from_fn(|column| row[column] - row[pivot] * unit_row[column]));
            system[pivot] = unit_row;
        }
        Seasons(system.map(|row| row[TERMS] as f32))
    }
}

impl Seasons {
    pub fn at(&self, harmonics: &[f32; TERMS]) -> f32 {
        self.0.iter().zip(harmonics).map(|(weight, term)| weight * term).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_recovered_from_an_uneven_record() {
        let truth = Seasons([10.0, 3.0, -8.0, 0.5, 1.0]);
        let mut sums = SeasonSums::default();
        for terms in gauges::new_year(2001).iter_days().take(500).map(harmonics) {
            sums.add(&terms, truth.at(&terms));
        }
        let fitted = sums.solve();
        assert!(
            fitted.0.iter().zip(truth.0).all(|(fitted, truth)| (fitted - truth).abs() < 1e-3),
            "{fitted:?}"
        );
    }
}
