//! Noise that is smooth in space, so that a member is one coherent storm and not speckle.

use std::f32::consts::TAU;

use learn::{Rng, normal};
use rand::Rng as _;

/// The distance over which each field's correlation falls to about 0.6.
const LENGTHS_KM: [f32; 8] = [150.0, 250.0, 250.0, 400.0, 400.0, 400.0, 700.0, 1200.0];
pub const FIELDS: usize = LENGTHS_KM.len();
const WAVES: usize = 4;

/// One draw of all the fields. Each is a sum of random plane waves, with mean 0 and variance 1.
pub struct Noise([[Wave; WAVES]; FIELDS]);

struct Wave {
    radians_per_km: [f32; 3],
    phase: f32,
}

impl Noise {
    pub fn draw(rng: &mut Rng) -> Self {
        let mut wave = |length_km: f32| Wave {
            radians_per_km: std::array::from_fn(|_| normal(rng) / length_km),
            phase: rng.random_range(0.0..TAU),
        };
        Self(LENGTHS_KM.map(|length_km| std::array::from_fn(|_| wave(length_km))))
    }

    pub fn at(&self, position_km: [f32; 3]) -> [f32; FIELDS] {
        let height = |wave: &Wave| {
            (wave.phase + wave.radians_per_km.iter().zip(position_km).map(|(k, x)| k * x).sum::<f32>()).cos()
        };
        self.0.each_ref().map(|waves| (2.0 / WAVES as f32).sqrt() * waves.iter().map(height).sum::<f32>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::position_km;

    #[test]
    fn neighbours_share_their_noise_and_far_points_do_not() {
        let mut rng = learn::seeded("test", &[]);
        let draws: Vec<Noise> = (0..4000).map(|_| Noise::draw(&mut rng)).collect();
        let covariance = |lon| {
            let product =
                |noise: &Noise| noise.at(position_km(179.9, 0.0))[1] * noise.at(position_km(lon, 0.0))[1];
            draws.iter().map(product).sum::<f32>() / 4000.0
        };
        assert!(
            (covariance(179.9) - 1.0).abs() < 0.07
                && covariance(-179.8) > 0.9
                && covariance(160.0).abs() < 0.07
        );
    }
}
