//! One basin's inputs over a period, and the forecasts that branch off it.

use std::borrow::Cow;

use gauges::{DayWeather, Period, Series, Variable};

use crate::{
    Basin,
    extra_weather::extra_weather,
    inputs::{Inputs, READING_WIDTH, WEATHER_WIDTH},
    throughput::Throughput,
};

/// A missing or withheld value is NaN. Every field except `weather` is scaled.
pub struct Sequence<'a> {
    inputs: &'a Inputs,
    /// `[day]`
    pub weather: Vec<DayWeather>,
    /// `[extra variable, day]`
    pub extra: Vec<Vec<f32>>,
    /// `[named source, variable, day]`
    pub sources: Vec<Vec<Vec<f32>>>,
    /// `[day]`
    pub readings: Vec<f32>,
    pub descriptors: Vec<f32>,
    /// `[attribute set, attribute]`
    pub attributes: Vec<Vec<f32>>,
}

impl<'a> Sequence<'a> {
    /// Reads the basin's inputs for these days, and for no other day.
    pub fn new(inputs: &'a Inputs, basin: &Basin, source: &str, days: Period) -> Self {
        let window = |source: &str, variable| {
            basin.record.series(source, variable).unwrap_or(&Series::default()).window(days)
        };
        let weather =
            window(source, Variable::Precipitation).into_iter().zip(window(source, Variable::Temperature));
        let sources = inputs.sources.iter().map(|group| {
            let column = |(&variable, moments): (&Variable, &gauges::Moments)| {
                window(&group.name, variable).into_iter().map(|value| moments.standardise(value)).collect()
            };
            group.inputs.iter().map(column).collect()
        });
        let extra = inputs.reads_further_weather.then(|| extra_weather(|variable| window(source, variable)));
        let unit_m3s = basin.unit_m3s(inputs) as f32;
        Self {
            inputs,
            weather: weather
                .map(|(precipitation_mm, temperature_c)| DayWeather { precipitation_mm, temperature_c })
                .collect(),
            extra: extra.into_iter().flatten().collect(),
            sources: sources.collect(),
            readings: basin.discharge_m3s.window(days).into_iter().map(|flow| flow / unit_m3s).collect(),
            descriptors: inputs.scaled_descriptors(&basin.record.gauge, basin.climate),
            attributes: inputs.attributes(&basin.record.gauge),
        }
    }

    /// Withholds everything except precipitation, mean temperature, the descriptors and the readings.
    pub fn keep_basic_inputs(&mut self) {
        for values in self.sources.iter_mut().flatten().chain(&mut self.extra).chain(&mut self.attributes) {
            values.fill(f32::NAN);
        }
    }

    /// The static inputs: the descriptors, then each attribute set with its presence flag.
    pub fn statics(&self) -> impl Iterator<Item = f32> {
        let sets = self.attributes.iter().flat_map(|set| {
            let flag = f32::from(set.iter().any(|value| !value.is_nan()));
            set.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).chain([flag])
        });
        self.descriptors.iter().copied().chain(sets)
    }

    /// The reading inputs of a forecast issued the morning after `day`.
    pub fn reading(&self, day: usize) -> [f32; READING_WIDTH] {
        Inputs::reading(self.readings[day])
    }

    /// The throughput of a hindcast day, which uses the reading of the day before.
    pub fn throughput(&self, day: usize) -> Throughput {
        let rain = |days| day.checked_sub(days).map_or(0.0, |day| self.inputs.rain(self.weather[day]));
        let reading = day.checked_sub(1).map_or(0.0, |day| self.readings[day].max(0.0));
        Throughput { rain: std::array::from_fn(rain), reading }
    }

    /// Appends the hindcast's inputs for one day, which include the reading of the day before.
    ///
    /// Each named source is divided by the number of sources present. The LSTM's input weights then act as
    /// one linear embedding per source, and their sum as a masked mean of the embeddings.
    pub fn push_hindcast_inputs(&self, day: usize, row: &mut Vec<f32>) {
        row.extend(self.inputs.weather(self.weather[day]));
        row.extend(day.checked_sub(1).map_or([0.0; READING_WIDTH], |before| self.reading(before)));
        for column in &self.extra {
            row.extend(if column[day].is_nan() { [0.0; 2] } else { [column[day], 1.0] });
        }
        let is_present = |source: &&Vec<Vec<f32>>| source.iter().all(|column| !column[day].is_nan());
        let share = 1.0 / self.sources.iter().filter(is_present).count() as f32;
        for source in &self.sources {
            if is_present(&source) {
                row.extend(source.iter().map(|column| share * column[day]).chain([share]));
            } else {
                row.resize(row.len() + source.len() + 1, 0.0);
            }
        }
    }
}

/// One member of forecast weather, issued the morning after the sequence's `day`.
pub struct Branch<'a> {
    pub sequence: &'a Sequence<'a>,
    pub day: usize,
    pub weather: Cow<'a, [DayWeather]>,
    /// The index of the archive that the weather comes from. With `None`, the weather is treated as observed.
    pub archive: Option<usize>,
}

impl Branch<'_> {
    /// The leads of the longest branch. A batch of branches runs for this many.
    pub fn horizon_days(branches: &[Self]) -> usize {
        branches.iter().map(|branch| branch.weather.len()).max().unwrap_or(0)
    }

    fn weather_at(&self, lead: usize) -> DayWeather {
        self.weather.get(lead - 1).copied().unwrap_or(DayWeather::MISSING)
    }

    /// Appends the forecast LSTM's inputs. An archive's group repeats the weather, so that the
    /// network learns only how that source differs from the truth.
    pub fn push_inputs(&self, lead: usize, row: &mut Vec<f32>) {
        let inputs = self.sequence.inputs;
        let weather = inputs.weather(self.weather_at(lead));
        row.extend(weather);
        for archive in 0..inputs.archives.len() {
            row.extend(if self.archive == Some(archive) { weather } else { [0.0; WEATHER_WIDTH] });
        }
    }

    /// The throughput of each branch at each lead, `[leads × branches]`.
    pub fn throughputs(branches: &[Self]) -> impl Iterator<Item = Throughput> {
        (1..=Self::horizon_days(branches))
            .flat_map(move |lead| branches.iter().map(move |branch| branch.throughput(lead)))
    }

    /// The throughput at one lead. Every lead uses the reading of the branch's `day`.
    fn throughput(&self, lead: usize) -> Throughput {
        let Self { sequence, day: branch_day, .. } = *self;
        let initial =
            Throughput { reading: sequence.readings[branch_day].max(0.0), ..sequence.throughput(branch_day) };
        (1..=lead).fold(initial, |before, lead| before.next_day(sequence.inputs.rain(self.weather_at(lead))))
    }
}
