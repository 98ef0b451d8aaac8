//! Data augmentation: inputs are withheld or given noise at random, so the model learns to do without them.

use gauges::DayWeather;
use learn::{Rng, normal};
use rand::Rng as _;

use super::SCORED_DAYS;
use crate::{
    basin::{MAX_GAP_DAYS, READING_MAX_AGE_DAYS},
    sequence::Sequence,
};

const READINGS_PROBABILITY: f64 = 0.55;
/// The probability that a sequence's readings have gaps, and then that a gap starts on a given day.
const PATCHY_READINGS_PROBABILITY: f64 = 0.5;
const READING_GAP_PROBABILITY: f64 = 0.06;
const LATE_SOURCE_PROBABILITY: f64 = 0.15;
const ENDED_SOURCE_PROBABILITY: f64 = 0.08;
const WEATHER_GAP_PROBABILITY: f64 = 0.05;

/// How strongly one sequence's inputs are masked and perturbed.
#[derive(Clone, Copy)]
pub struct Withholding {
    /// Whether every named source is withheld, so that any weather product can be the forcing.
    pub withholds_named_sources: bool,
    /// The probability of withholding each named source, extra variable and attribute set.
    drop_probability: f64,
    /// Noise on the static inputs, in standard deviations. It stops the model identifying a basin by them.
    static_noise: f32,
    /// Mimics biases between products: the standard deviations of log precipitation and of temperature in °C.
    product_bias: [f32; 2],
}

const TRAINING_BASIN: Withholding = Withholding {
    withholds_named_sources: false,
    drop_probability: 0.08,
    static_noise: 0.15,
    product_bias: [0.0; 2],
};
/// Less noise gives a higher NSE on held-out basins, but intervals that are too narrow.
const UNSEEN_BASIN: Withholding = Withholding {
    withholds_named_sources: true,
    drop_probability: 0.5,
    static_noise: 0.27,
    product_bias: [0.02, 0.3],
};
const PORTABLE_UNSEEN_SHARE: f64 = 0.75;

impl Withholding {
    /// A portable model mostly trains on basins made to look like a user's: unseen, with another product.
    pub fn draw(is_portable: bool, names_sources: bool, rng: &mut Rng) -> Self {
        if is_portable {
            return if rng.random_bool(PORTABLE_UNSEEN_SHARE) { UNSEEN_BASIN } else { TRAINING_BASIN };
        }
        Self {
            withholds_named_sources: !names_sources || rng.random_bool(TRAINING_BASIN.drop_probability),
            ..TRAINING_BASIN
        }
    }

    pub fn apply(self, sequence: &mut Sequence, rng: &mut Rng) {
        withhold_readings(&mut sequence.readings, rng);
        // A further source or a user's own input often arrives some days later than the main source, or has ended.
        let own_inputs = sequence.extra.iter_mut().rev().take(sequence.inputs.own_series.len());
        for values in sequence.further_rain.iter_mut().chain(own_inputs) {
            if rng.random_bool(LATE_SOURCE_PROBABILITY) {
                add_gaps(values, rng);
            } else if rng.random_bool(ENDED_SOURCE_PROBABILITY) {
                let end = rng.random_range(0..values.len());
                values[end..].fill(f32::NAN);
            }
        }
        for source in &mut sequence.sources {
            if self.withholds_named_sources || rng.random_bool(self.drop_probability) {
                for column in source {
                    column.fill(f32::NAN);
                }
            }
        }
        for values in sequence.extra.iter_mut().chain(&mut sequence.attributes) {
            if rng.random_bool(self.drop_probability) {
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
        if rng.random_bool(WEATHER_GAP_PROBABILITY) {
            let start = rng.random_range(0..SCORED_DAYS.end - MAX_GAP_DAYS);
            let gap = start..start + rng.random_range(1..=MAX_GAP_DAYS);
            sequence.weather[gap.clone()].fill(DayWeather::MISSING);
            for column in sequence
                .sources
                .iter_mut()
                .flatten()
                .chain(&mut sequence.extra)
                .chain(&mut sequence.further_rain)
            {
                column[gap.clone()].fill(f32::NAN);
            }
        }
    }
}

fn withhold_readings(readings: &mut [f32], rng: &mut Rng) {
    if !rng.random_bool(READINGS_PROBABILITY) {
        readings.fill(f32::NAN);
    } else if rng.random_bool(PATCHY_READINGS_PROBABILITY) {
        add_gaps(readings, rng);
    }
}

/// A forecast that branches off inside a gap sees values that are some days late.
fn add_gaps(values: &mut [f32], rng: &mut Rng) {
    for day in 0..values.len() {
        if rng.random_bool(READING_GAP_PROBABILITY) {
            let end = values.len().min(day + rng.random_range(1..READING_MAX_AGE_DAYS));
            values[day..end].fill(f32::NAN);
        }
    }
}
