//! Noise that is smooth in space, so that a member is one coherent storm and not speckle.

use std::f32::consts::TAU;

use learn::{Rng, normal, simd::vectorised};
use rand::Rng as _;

use crate::layout::Position;

/// The distance over which each field's correlation falls to about 0.6.
const LENGTHS_KM: [f32; 16] = [
    25.0, 50.0, 100.0, 100.0, 150.0, 150.0, 250.0, 250.0, 250.0, 400.0, 400.0, 400.0, 700.0, 700.0, 1200.0,
    2000.0,
];
pub const FIELDS: usize = LENGTHS_KM.len();
const WAVES: usize = 4;

/// One draw of all the fields. Each is a sum of random plane waves, with mean 0 and variance 1.
pub struct Noise([Waves; WAVES]);

/// One wave of each field.
struct Waves {
    cycles_per_km: [[f32; FIELDS]; 3],
    phases: [f32; FIELDS],
}

impl Noise {
    pub fn draw(rng: &mut Rng) -> Self {
        Self::with_lengths(LENGTHS_KM, rng)
    }

    pub fn with_lengths(lengths_km: [f32; FIELDS], rng: &mut Rng) -> Self {
        Self(std::array::from_fn(|_| Waves {
            cycles_per_km: std::array::from_fn(|_| {
                lengths_km.map(|length_km| normal(rng) / (TAU * length_km))
            }),
            phases: std::array::from_fn(|_| rng.random()),
        }))
    }

    pub fn at(&self, position: Position) -> [f32; FIELDS] {
        vectorised(
            #[inline(always)]
            || self.sum(position),
        )
    }

    #[inline(always)]
    fn sum(&self, [x, y, z]: Position) -> [f32; FIELDS] {
        // Adding 1.5 × 2²³ rounds to a whole number.
        const ROUNDER: f32 = 12_582_912.0;
        let mut sums = [0.0; FIELDS];
        for Waves { cycles_per_km: [along_x, along_y, along_z], phases } in &self.0 {
            for field in 0..FIELDS {
                let cycles = phases[field] + along_x[field] * x + along_y[field] * y + along_z[field] * z;
                // Two parabolas approximate a sine at a fraction of its cost. Their variance is 8/15.
                let part = cycles - (cycles + ROUNDER - ROUNDER);
                sums[field] += 8.0 * part * (1.0 - 2.0 * part.abs());
            }
        }
        sums.map(|sum| sum * (15.0 / (8.0 * WAVES as f32)).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::position_km;

    #[test]
    fn neighbours_share_their_noise_and_far_points_do_not() {
        let mut rng = learn::seeded("test", &[]);
        let draws: Vec<Noise> = (0..4000).map(|_| Noise::draw(&mut rng)).collect();
        let covariance = |lon| {
            let product =
                |noise: &Noise| noise.at(position_km([179.9, 0.0]))[6] * noise.at(position_km([lon, 0.0]))[6];
            draws.iter().map(product).sum::<f32>() / 4000.0
        };
        assert!(
            (covariance(179.9) - 1.0).abs() < 0.07
                && covariance(-179.8) > 0.9
                && covariance(160.0).abs() < 0.07
        );
    }
}
