//! The model's inputs by name, with their scalers.
//!
//! Precipitation, mean temperature, the area and the climate indices are always there. All else
//! comes in optional groups: each named weather source, each attribute set, and gauge readings.

use std::collections::BTreeMap;

use gauges::{Climate, Gauge, Moments, Period, Record, Series, Variable};
use serde::{Deserialize, Serialize};

/// Precipitation, temperature, and a flag that they are there.
pub const WEATHER_WIDTH: usize = 3;
/// The flow, its logarithm, and a flag that it is there.
pub const READING_WIDTH: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub precipitation_mm: Moments,
    pub temperature_c: Moments,
    /// Flow is divided by this, the spread of all basins' runoff.
    pub runoff_std_mm: f32,
    /// The log of the area, then the climate indices.
    pub descriptors: Vec<Descriptor>,
    pub sources: Vec<Group<Variable>>,
    pub attribute_sets: Vec<Group<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Descriptor {
    pub name: String,
    pub moments: Moments,
    pub least: f32,
    pub most: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group<Name: Ord> {
    pub name: String,
    pub inputs: BTreeMap<Name, Moments>,
}

impl<Name: Ord> Group<Name> {
    /// Its inputs, and a flag that they are there.
    pub fn width(&self) -> usize {
        self.inputs.len() + 1
    }
}

/// A training gauge with the source that drives it, and its climate over the training years.
pub struct Sample<'a> {
    pub record: &'a Record,
    pub source: &'a str,
    pub climate: Climate,
    /// Only on the training days.
    pub runoff_mm: Series,
}

fn descriptors(gauge: &Gauge, climate: &Climate) -> Vec<f32> {
    [gauge.area_km2.ln() as f32].into_iter().chain(climate.indices).collect()
}

impl Inputs {
    /// Fits every scaler to the training `periods` alone.
    pub fn fit(
        samples: &[Sample],
        periods: &[Period],
        sources: &[String],
        attribute_sets: &[String],
    ) -> Self {
        let moments = |source: Option<&str>, variable| {
            let series = samples.iter().filter_map(|s| s.record.series(source.unwrap_or(s.source), variable));
            Moments::of(series.flat_map(|series| series.within(periods).values().collect::<Vec<_>>()))
        };
        let source = |name: &String| {
            let holders = || samples.iter().filter(|s| s.record.weather(name).is_some());
            let shared = |&v: &Variable| {
                v != Variable::Discharge && holders().all(|s| s.record.series(name, v).is_some())
            };
            let inputs = Variable::ALL.into_iter().filter(shared).map(|v| (v, moments(Some(name), v)));
            Group { name: name.clone(), inputs: inputs.collect() }
        };
        let attribute_set = |name: &String| {
            let mut values: BTreeMap<String, Vec<f32>> = BTreeMap::new();
            for (key, &value) in samples.iter().flat_map(|sample| &sample.record.gauge.attributes) {
                if key.split_once('.').is_some_and(|(set, _)| set == name) {
                    values.entry(key.clone()).or_default().push(value);
                }
            }
            Group {
                name: name.clone(),
                inputs: values.into_iter().map(|(key, all)| (key, Moments::of(all))).collect(),
            }
        };
        let described: Vec<_> =
            samples.iter().map(|sample| descriptors(&sample.record.gauge, &sample.climate)).collect();
        let descriptor = |(column, name): (usize, &str)| {
            let values = || described.iter().map(|row| row[column]);
            let (least, most) = (values().fold(f32::MAX, f32::min), values().fold(f32::MIN, f32::max));
            Descriptor { name: name.to_owned(), moments: Moments::of(values()), least, most }
        };
        Self {
            precipitation_mm: moments(None, Variable::Precipitation),
            temperature_c: moments(None, Variable::Temperature),
            runoff_std_mm: Moments::of(samples.iter().flat_map(|sample| sample.runoff_mm.values()))
                .std
                .max(0.01),
            descriptors: ["log_area_km2"]
                .into_iter()
                .chain(Climate::NAMES)
                .enumerate()
                .map(descriptor)
                .collect(),
            sources: sources.iter().map(source).collect(),
            attribute_sets: attribute_sets.iter().map(attribute_set).collect(),
        }
    }

    pub fn hindcast_width(&self) -> usize {
        WEATHER_WIDTH + READING_WIDTH + self.sources.iter().map(Group::width).sum::<usize>()
    }

    pub fn static_width(&self) -> usize {
        self.descriptors.len() + self.attribute_sets.iter().map(Group::width).sum::<usize>()
    }

    /// All zeros, flag included, if either is missing.
    pub fn weather(&self, precipitation_mm: f32, temperature_c: f32) -> [f32; WEATHER_WIDTH] {
        let day = [
            self.precipitation_mm.standardise(precipitation_mm),
            self.temperature_c.standardise(temperature_c),
            1.0,
        ];
        if day.iter().any(|value| value.is_nan()) { [0.0; WEATHER_WIDTH] } else { day }
    }

    /// In units of the scaled flow; zero if it is missing.
    pub fn rain(&self, precipitation_mm: f32) -> f32 {
        precipitation_mm.max(0.0) / self.runoff_std_mm
    }

    /// From a scaled flow. All zeros, flag included, if it is missing.
    pub fn reading(flow: f32) -> [f32; READING_WIDTH] {
        if flow.is_nan() { [0.0; READING_WIDTH] } else { [flow, 0.5 * (flow + 0.01).ln() + 1.0, 1.0] }
    }

    /// The static inputs. A basin outside the training range is given the nearest one inside it.
    pub fn statics(&self, gauge: &Gauge, climate: &Climate, with_attributes: bool) -> Vec<f32> {
        let described = self.descriptors.iter().zip(descriptors(gauge, climate));
        let mut statics: Vec<f32> =
            described.map(|(d, value)| d.moments.standardise(value.max(d.least).min(d.most))).collect();
        for set in &self.attribute_sets {
            let value = |key| gauge.attributes.get(key).filter(|_| with_attributes);
            statics.extend(
                set.inputs.iter().map(|(key, moments)| value(key).map_or(0.0, |&v| moments.standardise(v))),
            );
            statics.push(f32::from(set.inputs.keys().any(|key| value(key).is_some())));
        }
        statics
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.descriptors.iter().zip(descriptors(gauge, climate)).any(|(d, value)| {
            let margin = 0.1 * d.moments.std + 1e-3;
            value < d.least - margin || value > d.most + margin
        })
    }
}
