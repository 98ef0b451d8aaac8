//! Return levels with confidence intervals.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Distribution, Fit, FitError};

/// A daily mean flow and its return period, with a 90 % confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Level {
    pub return_period_years: f64,
    pub discharge_m3s: f64,
    pub lower_m3s: f64,
    pub upper_m3s: f64,
}

/// The confidence level of the intervals.
pub const CONFIDENCE: f64 = 0.9;
const RESAMPLES: usize = 500;

/// Fits the maxima and gives the level of each return period. Its interval comes from a seeded
/// parametric bootstrap. Each resample's error is taken in units of that resample's own spread,
/// as in a t interval; plain percentiles are too narrow for the short records that most gauges have.
pub fn return_levels(
    distribution: Distribution,
    maxima: &[f64],
    return_periods_years: &[f64],
) -> Result<Vec<Level>, FitError> {
    let fit = Fit::new(distribution, maxima)?;
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let refits: Vec<Fit> = (0..RESAMPLES)
        .filter_map(|_| {
            let draw = |_| fit.return_level(1.0 / rng.random_range(1e-9..1.0 - 1e-9));
            Fit::new(distribution, &(0..maxima.len()).map(draw).collect::<Vec<_>>()).ok()
        })
        .collect();
    if refits.len() < RESAMPLES / 2 {
        return Err(FitError::NoSpread);
    }
    let spread = |fit: &Fit| fit.return_level(10.0) - fit.return_level(10.0 / 9.0);
    let level = |&return_period_years: &f64| {
        let estimate = fit.return_level(return_period_years);
        let error = |refit: &Fit| (refit.return_level(return_period_years) - estimate) / spread(refit);
        let mut errors: Vec<f64> = refits.iter().map(error).collect();
        errors.sort_by(f64::total_cmp);
        let outside = (errors.len() as f64 * (1.0 - CONFIDENCE) / 2.0).round() as usize;
        let bound = |error: f64| (estimate - error * spread(&fit)).max(0.0);
        Level {
            return_period_years,
            discharge_m3s: estimate.max(0.0),
            lower_m3s: bound(errors[errors.len() - 1 - outside].max(0.0)),
            upper_m3s: bound(errors[outside].min(0.0)),
        }
    };
    Ok(return_periods_years.iter().map(level).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_hold_the_true_level_nine_times_in_ten() {
        let truth = Fit::Gumbel { location: 100.0, scale: 30.0 };
        let mut rng = ChaCha8Rng::seed_from_u64(7);
        for (distribution, years) in [(Distribution::Gumbel, 10), (Distribution::Gev, 30)] {
            let held = (0..300).filter(|_| {
                let maxima: Vec<f64> =
                    (0..years).map(|_| truth.return_level(1.0 / rng.random::<f64>())).collect();
                let level = return_levels(distribution, &maxima, &[20.0]).unwrap()[0];
                (level.lower_m3s..level.upper_m3s).contains(&truth.return_level(20.0))
            });
            let share = held.count() as f64 / 300.0;
            assert!((0.84..0.95).contains(&share), "{distribution:?}: {share}");
        }
    }
}
