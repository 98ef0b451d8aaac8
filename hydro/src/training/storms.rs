//! Teaches the model what no record shows: more rain never gives less flow, and once the ground is full, most further
//! rain runs off. Two forecasts of each sequence get an invented storm, a smaller and a larger one.

use candle_core::{Result, Tensor};
use learn::{Rng, device};
use rand::Rng as _;

use super::example::Example;
use crate::branch::Branch;

const STORM_MM: std::ops::Range<f32> = 10.0..700.0;
/// No basin is assumed to hold back more of a storm than this.
const MAX_STORAGE_MM: f32 = 200.0;
/// Of the rain beyond that, at least this share reaches the gauge within the horizon.
const MIN_RUNOFF_SHARE: f32 = 0.7;
/// Colder storms may be snow, and larger basins may take longer than the horizon.
const MIN_TEMPERATURE_C: f32 = 6.0;
const MAX_AREA_KM2: f64 = 5000.0;

pub struct StormPair<'a> {
    /// The smaller storm first.
    pub branches: [Branch<'a>; 2],
    /// The least and the most further runoff of the larger storm, and the size that errors are measured against. All
    /// are in units of the scaled flow.
    limits: [f32; 3],
}

impl<'a> StormPair<'a> {
    pub fn draw(example: &'a Example, branch: &Branch<'a>, rng: &mut Rng) -> Self {
        let larger_mm = rng.random_range(STORM_MM.start.ln()..STORM_MM.end.ln()).exp();
        let smaller_mm = larger_mm * rng.random_range(-0.5..0.8_f32).max(0.0);
        let (day, second_share) = (rng.random_range(0..4), rng.random_range(-0.5..0.5_f32).max(0.0));
        let with_storm = |mm: f32| {
            let mut branch = branch.clone();
            for (day, share) in
                branch.weather.to_mut().iter_mut().skip(day).zip([1.0 - second_share, second_share])
            {
                day.precipitation_mm += share * mm;
            }
            branch
        };
        let is_rain =
            branch.weather.iter().skip(day).take(2).all(|day| day.temperature_c > MIN_TEMPERATURE_C);
        let must_run_off = is_rain
            && branch.correlations.is_empty()
            && branch.archive.is_none()
            && example.basin.basin.record.gauge.area_km2 < MAX_AREA_KM2;
        let excess_mm = |mm: f32| (mm - MAX_STORAGE_MM).max(0.0);
        let least_mm =
            f32::from(must_run_off) * MIN_RUNOFF_SHARE * (excess_mm(larger_mm) - excess_mm(smaller_mm));
        // Gauges catch less rain than falls, and rain also melts snow.
        let limits_mm = [least_mm, 1.3 * (larger_mm - smaller_mm) + 30.0, larger_mm + 30.0];
        Self {
            branches: [smaller_mm, larger_mm].map(with_storm),
            limits: limits_mm.map(|mm| mm / example.sequence.inputs.runoff_std_mm),
        }
    }
}

/// `means [leads, pairs × 2]` are the mean flows of the pairs' branches.
pub fn loss(pairs: &[StormPair], means: &Tensor) -> Result<Tensor> {
    let limit = |index: usize| Tensor::from_iter(pairs.iter().map(|pair| pair.limits[index]), device());
    let means = means.reshape(((), pairs.len(), 2))?;
    let further = (means.narrow(2, 1, 1)? - means.narrow(2, 0, 1)?)?.squeeze(2)?;
    let total = further.sum(0)?;
    let outside = ((limit(0)? - &total)?.relu()? + (total - limit(1)?)?.relu()?)?;
    ((outside + (further.neg()?.relu()?.sum(0)? * 10.0)?)? / limit(2)?)?.mean_all()
}
