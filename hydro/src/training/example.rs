//! Drawing one training sequence, with input groups withheld at random so that the model learns
//! to do without them.

use std::ops::Range;

use gauges::{Date, LEAD_DAYS, Moments, Period, add_days};
use learn::{Rng, normal};
use rand::{Rng as _, seq::IndexedRandom};

use crate::{
    Basin,
    basin::{MAX_GAP_DAYS, READING_MAX_AGE_DAYS, RECENT_DAYS, Sequence},
    inputs::Inputs,
};

/// The days of a sequence that are scored; those before warm it up.
pub const SCORED: Range<usize> = 270..635;

const CHANCE_OF_READINGS: f64 = 0.5;
/// For a sequence with readings: that they are patchy, and then that a gap starts on a given day.
const CHANCE_OF_PATCHY_READINGS: f64 = 0.5;
const CHANCE_OF_READING_GAP: f64 = 0.06;
/// For each named source, for all of them at once, and for the attributes.
const CHANCE_OF_WITHHOLDING: f64 = 0.08;
const CHANCE_OF_WEATHER_GAP: f64 = 0.05;
/// In standard deviations. It keeps the statics from serving as a basin's fingerprint.
const STATIC_NOISE: f32 = 0.15;

pub struct TrainingBasin<'a> {
    /// With no flow outside the training periods, so that none can be a target or a reading.
    pub basin: Basin<'a>,
    pub scored_days: Vec<Date>,
    /// The sources that can drive it, with the days they span.
    sources: Vec<(&'a str, Period)>,
    flow_std: f32,
}

/// What a sequence should have predicted.
pub struct Example {
    pub flow_std: f32,
    flows: Vec<f32>,
    has_weather: Vec<bool>,
    /// Whether enough weather leads up to a day for it to be simulated.
    is_warm: Vec<bool>,
}

impl Example {
    /// The scaled flow `lead` days after `eve`, if it is known and all weather up to it is too.
    pub fn target(&self, eve: usize, lead: usize) -> Option<f32> {
        let is_fair = self.is_warm[eve] && self.has_weather[eve..=eve + lead].iter().all(|&has| has);
        Some(self.flows[eve + lead]).filter(|flow| is_fair && !flow.is_nan())
    }
}

impl<'a> TrainingBasin<'a> {
    pub fn new(mut basin: Basin<'a>, inputs: &Inputs, periods: &[Period], sources: &'a [String]) -> Self {
        basin.discharge_m3s = basin.discharge_m3s.within(periods);
        let days = basin.discharge_m3s.days().map(|(day, _)| day);
        let span = |source: &'a String| Some((source.as_str(), basin.record.weather(source)?.0.period()?));
        Self {
            scored_days: days.filter(|&day| basin.weather_gap_days(add_days(day, 1)).is_ok()).collect(),
            sources: sources.iter().filter_map(span).collect(),
            flow_std: Moments::of(basin.discharge_m3s.values()).std / basin.unit_m3s(inputs) as f32,
            basin,
        }
    }

    /// A sequence that scores `day`. Its static inputs are appended to `statics`.
    pub fn draw(
        &self,
        day: Date,
        inputs: &Inputs,
        rng: &mut Rng,
        statics: &mut Vec<f32>,
    ) -> (Example, Sequence) {
        let from = add_days(day, -(rng.random_range(SCORED) as i64));
        let days = Period { from, to: add_days(from, (SCORED.end + LEAD_DAYS) as i64 - 1) };
        // With no source known by name, any may drive the basin: a user's will be yet another.
        let is_nameless = inputs.sources.is_empty() || rng.random_bool(CHANCE_OF_WITHHOLDING);
        let covering =
            self.sources.iter().filter(|(_, span)| is_nameless && span.overlap(days) == Some(days));
        let source = covering.collect::<Vec<_>>().choose(rng).map_or(self.basin.source, |(source, _)| source);

        let mut sequence = self.basin.sequence(inputs, source, days);
        let flows = sequence.readings.clone();
        withhold_readings(&mut sequence.readings, rng);
        withhold_weather(&mut sequence, is_nameless, rng);

        let with_attributes = !rng.random_bool(CHANCE_OF_WITHHOLDING);
        let exact = inputs.statics(&self.basin.record.gauge, self.basin.climate, with_attributes);

        statics.extend(exact.into_iter().map(|value| value + STATIC_NOISE * normal(rng)));

        let has_weather: Vec<bool> = (0..flows.len()).map(|day| sequence.has_weather(day)).collect();
        let is_warm = has_weather.iter().scan((0, 0), |(total, running), &has| {
            (*total, *running) = if has { (*total + 1, *running + 1) } else { (*total, 0) };
            Some(*total + MAX_GAP_DAYS >= SCORED.start && *running >= RECENT_DAYS)
        });
        (Example { flow_std: self.flow_std, flows, is_warm: is_warm.collect(), has_weather }, sequence)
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

fn withhold_weather(sequence: &mut Sequence, is_nameless: bool, rng: &mut Rng) {
    let gap_start = rng.random_range(0..SCORED.end - MAX_GAP_DAYS);
    let gap_days =
        if rng.random_bool(CHANCE_OF_WEATHER_GAP) { rng.random_range(1..=MAX_GAP_DAYS) } else { 0 };
    let gap = gap_start..gap_start + gap_days;
    sequence.weather[gap.clone()].fill(Default::default());
    sequence.rain[gap.clone()].fill(0.0);
    for source in &mut sequence.sources {
        let is_withheld = is_nameless || rng.random_bool(CHANCE_OF_WITHHOLDING);
        for column in source {
            if is_withheld { column.as_mut_slice() } else { &mut column[gap.clone()] }.fill(f32::NAN);
        }
    }
}
