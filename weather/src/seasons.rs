//! A smooth seasonal cycle: the mean and two annual harmonics, by least squares.

use std::f32::consts::TAU;

use chrono::Datelike;
use gauges::Date;
use serde::{Deserialize, Serialize};

const TERMS: usize = 5;

/// 1, then the sine and cosine of the season, then those of twice the season.
pub fn harmonics(date: Date) -> [f32; TERMS] {
    let angle = TAU * date.ordinal0() as f32 / 365.25;
    [1.0, angle.sin(), angle.cos(), (2.0 * angle).sin(), (2.0 * angle).cos()]
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Seasons([f32; TERMS]);

impl Seasons {
    /// From each day's [`harmonics`] and value.
    pub fn fit(days: impl Iterator<Item = ([f32; TERMS], f32)>) -> Self {
        // The normal equations, with their right-hand side as a last column.
        let mut system = [[0.0_f64; TERMS + 1]; TERMS];
        for (terms, value) in days {
            for (row, term) in system.iter_mut().zip(terms) {
                for (sum, other) in row.iter_mut().zip(terms.into_iter().chain([value])) {
                    *sum += f64::from(term * other);
                }
            }
        }
        for pivot in 0..TERMS {
            // A slight ridge keeps a record with a season missing solvable.
            system[pivot][pivot] += 1e-3;
            let unit_row = system[pivot].map(|value| value / system[pivot][pivot]);
            system =
                system.map(|row| std::array::from_fn(|column| row[column] - row[pivot] * unit_row[column]));
            system[pivot] = unit_row;
        }
        Self(system.map(|row| row[TERMS] as f32))
    }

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
        let days = gauges::new_year(2001).iter_days().take(500).map(harmonics);
        let fitted = Seasons::fit(days.map(|terms| (terms, truth.at(&terms))));
        assert!(
            fitted.0.iter().zip(truth.0).all(|(fitted, truth)| (fitted - truth).abs() < 1e-3),
            "{fitted:?}"
        );
    }
}
