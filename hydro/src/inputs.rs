//! The model's inputs by name, with their scalers.
//!
//! Precipitation, mean temperature, the area and the climate indices are always there. All other inputs come in
//! optional groups: named weather sources or further unnamed rain sources, flow signatures, each attribute set, gauge
//! readings, each of a user's own daily inputs, and each archive of weather forecasts.

use std::collections::BTreeMap;

use gauges::{
    ALERT_WINDOW_DAYS, Climate, DayWeather, Gauge, MAX_HORIZON_DAYS, Moments, OWN_SET, Period, Record,
    Series, Variable,
};
use serde::{Deserialize, Serialize};

use crate::{
    excess_rain::{direct_runoff_mm, retained_mm},
    extra_weather::EXTRA_VARIABLES,
    source_statics::SourceStatics,
};

/// Precipitation, temperature, and a presence flag.
pub const WEATHER_WIDTH: usize = 3;
/// The most unnamed rain sources, with the main one.
pub const RAIN_SOURCES: usize = 3;
/// In standard deviations. A lake or glacier far larger than any in training would dominate the statics.
const MAX_ATTRIBUTE: f32 = 5.0;
/// In standard deviations. A user's own inputs are not screened, so a wrong value must not swamp the state.
pub const MAX_OWN_INPUT: f32 = 10.0;

/// The model format in which a network was first trained. It decides the network's inputs and heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Architecture {
    /// Seven leads. It treats all future weather as true, and reads only yesterday's reading.
    #[default]
    Format1,
    /// Fifteen leads, and a head for the highest flow. It reads the skill of the future weather, and late readings.
    Format2,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    #[serde(default)]
    pub architecture: Architecture,
    pub precipitation_mm: Moments,
    pub temperature_c: Moments,
    /// The standard deviation of all basins' runoff. Flow is scaled by dividing by it.
    pub runoff_std_mm: f32,
    /// The log of the area, then the climate indices.
    pub descriptors: Vec<Descriptor>,
    pub sources: Vec<Group<Variable>>,
    pub attribute_sets: Vec<Group<String>>,
    /// A portable model of format 2 reads unnamed rain sources and flow signatures, and needs no temperature.
    #[serde(default)]
    pub reads_any_rain: bool,
    /// A portable model of format 1 reads the extra weather variables of a basin's forcing source.
    #[serde(default)]
    pub reads_further_weather: bool,
    /// The sources of weather forecasts whose errors the forecast LSTM has learned.
    #[serde(default)]
    pub archives: Vec<String>,
    /// A user's own daily inputs, by name. Only the hindcast reads them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_series: BTreeMap<String, Moments>,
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
    /// The number of inputs, plus one for the presence flag.
    pub fn width(&self) -> usize {
        self.inputs.len() + 1
    }
}

/// A training gauge with its forcing source, and its climate over the training years.
pub struct Sample<'a> {
    pub record: &'a Record,
    pub source: &'a str,
    pub climate: Climate,
    /// Runoff on the training days only.
    pub runoff_mm: Series,
}

fn descriptors(gauge: &Gauge, climate: &Climate) -> Vec<f32> {
    [gauge.area_km2.ln() as f32].into_iter().chain(climate.indices).collect()
}

impl Inputs {
    /// Fits every scaler on the training `periods` only.
    pub fn fit(
        samples: &[Sample],
        periods: &[Period],
        sources: &[String],
        attribute_sets: &[String],
        own_inputs: &[String],
    ) -> Self {
        let moments = |source: Option<&str>, variable| {
            let series = samples.iter().filter_map(|s| s.record.series(source.unwrap_or(s.source), variable));
            Moments::of(series.flat_map(|series| series.within(periods).values().collect::<Vec<_>>()))
        };
        let source = |name: &String| {
            let with_source =
                || samples.iter().filter(|s| s.record.series(name, Variable::Precipitation).is_some());
            let shared =
                |&v: &Variable| v.is_weather() && with_source().all(|s| s.record.series(name, v).is_some());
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
            architecture: Architecture::Format2,
            reads_any_rain: false,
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
            own_series: own_inputs
                .iter()
                .map(|name| (name.clone(), moments(Some(name), Variable::OwnInput)))
                .collect(),
        }
    }

    pub fn is_format_2(&self) -> bool {
        self.architecture == Architecture::Format2
    }

    pub fn is_portable(&self) -> bool {
        self.reads_any_rain || self.reads_further_weather
    }

    /// The leads that the network is trained on.
    pub fn horizon_days(&self) -> usize {
        if self.is_format_2() { MAX_HORIZON_DAYS } else { ALERT_WINDOW_DAYS }
    }

    /// The flow, its logarithm and a presence flag. Format 2 adds the reading's age.
    pub fn reading_width(&self) -> usize {
        3 + usize::from(self.is_format_2())
    }

    pub fn hindcast_width(&self) -> usize {
        let extra =
            2 * (self.own_series.len() + if self.reads_further_weather { EXTRA_VARIABLES } else { 0 });
        // Each further source with its flag, and then the mean of all sources in two scales.
        let rain = if self.reads_any_rain { 2 * RAIN_SOURCES } else { 0 };
        WEATHER_WIDTH
            + self.reading_width()
            + extra
            + rain
            + self.sources.iter().map(Group::width).sum::<usize>()
    }

    pub fn forecast_width(&self) -> usize {
        WEATHER_WIDTH * (1 + self.archives.len()) + if self.is_format_2() { 3 } else { 0 }
    }

    pub fn static_width(&self) -> usize {
        let sources = if self.reads_any_rain { 1 + SourceStatics::WIDTH } else { 0 };
        self.descriptors.len() + self.attribute_sets.iter().map(Group::width).sum::<usize>() + sources
    }

    fn read_mm(&self, precipitation_mm: f32) -> f32 {
        if self.is_format_2() { retained_mm(precipitation_mm) } else { precipitation_mm }
    }

    pub fn scaled_precipitation(&self, precipitation_mm: f32) -> f32 {
        self.precipitation_mm.standardise(self.read_mm(precipitation_mm))
    }

    /// The runoff that bypasses the network, in units of the scaled flow.
    pub fn direct_runoff(&self, day: DayWeather) -> f32 {
        if self.is_format_2() { direct_runoff_mm(day) / self.runoff_std_mm } else { 0.0 }
    }

    /// A day's scaled weather inputs. All are zero, including the flag, if either variable is missing.
    pub fn weather(&self, day: DayWeather) -> [f32; WEATHER_WIDTH] {
        let rain = self.scaled_precipitation(day.precipitation_mm);
        if day.is_known() {
            [rain, self.temperature_c.standardise(day.temperature_c), 1.0]
        } else {
            [0.0; WEATHER_WIDTH]
        }
    }

    /// A day's precipitation in units of the scaled flow; zero if it is missing.
    pub fn rain(&self, day: DayWeather) -> f32 {
        self.read_mm(day.precipitation_mm).max(0.0) / self.runoff_std_mm
    }

    /// The scaled descriptors, each clamped to its range in training.
    pub fn scaled_descriptors(&self, gauge: &Gauge, climate: &Climate) -> Vec<f32> {
        let described = self.descriptors.iter().zip(descriptors(gauge, climate));
        described.map(|(d, value)| d.moments.standardise(value.max(d.least).min(d.most))).collect()
    }

    /// `[attribute set, attribute]`, scaled, and NaN where the gauge has none.
    pub fn attributes(&self, gauge: &Gauge) -> Vec<Vec<f32>> {
        let scaled = |set: &Group<String>| {
            let standardise =
                if set.name == OWN_SET { Moments::standardise_in_any_unit } else { Moments::standardise };
            let each = set.inputs.iter().map(|(key, &moments)| {
                standardise(moments, gauge.attributes.get(key).copied().unwrap_or(f32::NAN))
            });
            each.map(|value| value.clamp(-MAX_ATTRIBUTE, MAX_ATTRIBUTE)).collect()
        };
        self.attribute_sets.iter().map(scaled).collect()
    }

    pub fn is_outside_training(&self, gauge: &Gauge, climate: &Climate) -> bool {
        self.descriptors.iter().zip(descriptors(gauge, climate)).any(|(d, value)| {
            let margin = 0.1 * d.moments.std + 1e-3;
            value < d.least - margin || value > d.most + margin
        })
    }
}
