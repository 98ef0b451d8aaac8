//! The model's inputs by name, with their scalers.
//!
//! Precipitation, mean temperature, the area and the climate indices are always there. All else
//! comes in optional groups: each named weather source, further weather variables, each attribute
//! set, gauge readings, and each archive of weather forecasts.

use std::collections::BTreeMap;

use gauges::{Climate, DayWeather, Gauge, Moments, Period, Record, Series, Variable};
use serde::{Deserialize, Serialize};

use crate::further::FURTHER_VARIABLES;

/// Precipitation, temperature, and a flag that they are there.
pub const WEATHER_WIDTH: usize = 3;
/// The flow, its logarithm, and a flag that it is there.
pub const READING_WIDTH: usize = 3;
/// In standard deviations. A lake or glacier far beyond any in training would drown the other statics.
const MAX_ATTRIBUTE: f32 = 5.0;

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
    /// Of the source that drives a basin, whatever its name.
    #[serde(default)]
    pub reads_further_weather: bool,
    /// The sources of weather forecasts whose errors the forecast LSTM has learned.
    #[serde(default)]
    pub archives: Vec<String>,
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
            let holders =
                || samples.iter().filter(|s| s.record.series(name, Variable::Precipitation).is_some());
            let shared =
                |&v: &Variable| v.is_weather() && holders().all(|s| s.record.series(name, v).is_some());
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
            reads_further_weather: false,
            archives: Vec::new(),
        }
    }

    pub fn hindcast_width(&self) -> usize {
        let further = if self.reads_further_weather { 2 * FURTHER_VARIABLES } else { 0 };
        WEATHER_WIDTH + READING_WIDTH + further + self.sources.iter().map(Group::width).sum::<usize>()
    }

    pub fn forecast_width(&self) -> usize {
        WEATHER_WIDTH * (1 + self.archives.len())
    }

    pub fn static_width(&self) -> usize {
        self.descriptors.len() + self.attribute_sets.iter().map(Group::width).sum::<usize>()
    }

    /// All zeros, flag included, if either is missing.
    pub fn weather(&self, day: DayWeather) -> [f32; WEATHER_WIDTH] {
        let rain = self.precipitation_mm.standardise(day.precipitation_mm);
        if day.is_known() {
            [rain, self.temperature_c.standardise(day.temperature_c), 1.0]
        } else {
            [0.0; WEATHER_WIDTH]
        }
    }

    /// In units of the scaled flow; zero if it is missing.
    pub fn rain(&self, day: DayWeather) -> f32 {
        day.precipitation_mm.max(0.0) / self.runoff_std_mm
    }

    /// From a scaled flow. All zeros, flag included, if it is missing.
    pub fn reading(flow: f32) -> [f32; READING_WIDTH] {
        if flow.is_nan() { [0.0; READING_WIDTH] } else { [flow, 0.5 * (flow + 0.01).ln() + 1.0, 1.0] }
    }

    /// The scaled descriptors. A basin outside the training range is given the nearest one inside it.
    pub fn described(&self, gauge: &Gauge, climate: &Climate) -> Vec<f32> {
        let described = self.descriptors.iter().zip(descriptors(gauge, climate));
        described.map(|(d, value)| d.moments.standardise(value.max(d.least).min(d.most))).collect()
    }

    /// `[attribute set, attribute]`, scaled, and NaN where the gauge has none.
    pub fn attributes(&self, gauge: &Gauge) -> Vec<Vec<f32>> {
        let scaled = |(key, moments): (&String, &Moments)| {
            let value = gauge.attributes.get(key).copied().unwrap_or(f32::NAN);
            moments.standardise(value).clamp(-MAX_ATTRIBUTE, MAX_ATTRIBUTE)
        };
        self.attribute_sets.iter().map(|set| set.inputs.iter().map(scaled).collect()).collect()
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.descriptors.iter().zip(descriptors(gauge, climate)).any(|(d, value)| {
            let margin = 0.1 * d.moments.std + 1e-3;
            value < d.least - margin || value > d.most + margin
        })
    }
}
