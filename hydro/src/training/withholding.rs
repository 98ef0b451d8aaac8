//! Inputs are withheld and blurred at random, so that the model learns to do without them.

use gauges::DayWeather;
use learn::{Rng, normal};
use rand::Rng as _;

use super::example::SCORED;
use crate::{
    basin::{MAX_GAP_DAYS, READING_MAX_AGE_DAYS},
    sequence::Sequence,
};

const CHANCE_OF_READINGS: f64 = 0.5;
/// For a sequence with readings: that they are patchy, and then that a gap starts on a given day.
const CHANCE_OF_PATCHY_READINGS: f64 = 0.5;
const CHANCE_OF_READING_GAP: f64 = 0.06;
const CHANCE_OF_WEATHER_GAP: f64 = 0.05;

/// How much a sequence loses.
#[derive(Clone, Copy)]
pub struct Withholding {
    /// Whether it loses every named source, so that any product may drive it.
    pub is_nameless: bool,
    /// For each named source, further variable and attribute set.
    chance: f64,
    /// In standard deviations. It keeps the statics from serving as a basin's fingerprint.
    static_noise: f32,
    /// The spread of a whole sequence's log precipitation and of its temperature in °C, as between products.
    product_bias: [f32; 2],
}

const OWN: Withholding =
    Withholding { is_nameless: false, chance: 0.08, static_noise: 0.15, product_bias: [0.0; 2] };
/// Less noise scored better on left-out American basins and much worse on Swiss ones, with too narrow a band.
const STRANGER: Withholding =
    Withholding { is_nameless: true, chance: 0.5, static_noise: 0.45, product_bias: [0.05, 0.3] };
const PORTABLE_STRANGER_SHARE: f64 = 0.75;

impl Withholding {
    /// A portable model mostly meets its basins as it will meet a user's: new, and under another product.
    pub fn draw(is_portable: bool, names_sources: bool, rng: &mut Rng) -> Self {
        if is_portable {
            return if rng.random_bool(PORTABLE_STRANGER_SHARE) { STRANGER } else { OWN };
        }
        Self { is_nameless: !names_sources || rng.random_bool(OWN.chance), ..OWN }
    }

    pub fn apply(self, sequence: &mut Sequence, rng: &mut Rng) {
        withhold_readings(&mut sequence.readings, rng);
        for source in &mut sequence.sources {
            if self.is_nameless || rng.random_bool(self.chance) {
                for column in source {
                    column.fill(f32::NAN);
                }
            }
        }
        for values in sequence.further.iter_mut().chain(&mut sequence.attributes) {
            if rng.random_bool(self.chance) {
                values.fill(f32::NAN);
            }
        }
        for value in sequence.attributes.iter_mut().flatten().chain(&mut sequence.descriptors) {
            *value += self.static_noise * normal(rng);
        }
        let [log_factor, shift_c] = self.product_bias.map(|spread| spread * normal(rng));
        for day in &mut sequence.weather {
            day.precipitation_mm *= log_factor.exp();
            day.temperature_c += shift_c;
        }
        if rng.random_bool(CHANCE_OF_WEATHER_GAP) {
            let start = rng.random_range(0..SCORED.end - MAX_GAP_DAYS);
            let gap = start..start + rng.random_range(1..=MAX_GAP_DAYS);
            sequence.weather[gap.clone()].fill(DayWeather::MISSING);
            for column in sequence.sources.iter_mut().flatten().chain(&mut sequence.further) {
                column[gap.clone()].fill(f32::NAN);
            }
        }
    }
}

fn withhold_readings(readings: &mut [f32], rng: &mut Rng) {
    if !rng.random_bool(CHANCE_OF_READINGS) {
        readings.fill(f32::NAN);
    } else if rng.random_bool(CHANCE_OF_PATCHY_READINGS) {
        for day in 0..readings.len() {
            if rng.random_bool(CHANCE_OF_READING_GAP) {
                // A forecast that branches off inside a gap sees readings that are some days late.
                let end = readings.len().min(day + rng.random_range(1..READING_MAX_AGE_DAYS));
                readings[day..end].fill(f32::NAN);
            }
        }
    }
}
