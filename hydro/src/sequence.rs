//! One basin's inputs over a period.

use gauges::{DayWeather, Period, Series, Variable};

use crate::{
    Basin, READING_MAX_AGE_DAYS,
    excess_rain::{is_excessive, unit_hydrograph},
    extra_weather::extra_weather,
    inputs::{Inputs, MAX_OWN_INPUT, RAIN_SOURCES},
    source_statics::SourceStatics,
    throughput::{RAIN_DAYS, Throughput},
};

/// A missing or withheld value is NaN. Every field except `weather` and `further_rain` is scaled.
pub struct Sequence<'a> {
    pub inputs: &'a Inputs,
    /// `[day]`
    pub weather: Vec<DayWeather>,
    pub has_assumed_temperature: bool,
    /// `[further source, day]`, in mm.
    pub further_rain: Vec<Vec<f32>>,
    pub source_statics: SourceStatics,
    unit_hydrograph: [f32; RAIN_DAYS],
    /// `[extra weather variable or own input, day]`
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
        let own = inputs.own_series.iter().map(|(name, moments)| {
            let scaled = |value| moments.standardise_in_any_unit(value).clamp(-MAX_OWN_INPUT, MAX_OWN_INPUT);
            window(name, Variable::OwnInput).into_iter().map(scaled).collect()
        });
        let unit_m3s = basin.unit_m3s(inputs) as f32;
        Self {
            inputs,
            weather: weather
                .map(|(precipitation_mm, temperature_c)| DayWeather { precipitation_mm, temperature_c })
                .collect(),
            unit_hydrograph: unit_hydrograph(basin.record.gauge.area_km2),
            has_assumed_temperature: basin.record.has_assumed_temperature,
            further_rain: basin
                .rain_sources
                .iter()
                .skip(1)
                .map(|source| basin.record.further_rain_mm(&source.name, basin.source, days))
                .collect(),
            source_statics: SourceStatics {
                rain: basin.rain_sources.iter().map(|source| source.statistics).collect(),
                signatures: basin.adaptation.map(|adaptation| adaptation.signatures.clone()),
            },
            extra: extra.into_iter().flatten().chain(own).collect(),
            sources: sources.collect(),
            readings: basin.discharge_m3s.window(days).into_iter().map(|flow| flow / unit_m3s).collect(),
            descriptors: inputs.scaled_descriptors(&basin.record.gauge, basin.climate),
            attributes: inputs.attributes(&basin.record.gauge),
        }
    }

    /// All that the hindcast reads before a day.
    pub fn values_before(&self, day: usize) -> Vec<f32> {
        let mut values: Vec<f32> = self.statics().chain(self.unit_hydrograph).collect();
        values.extend(self.weather[..day].iter().flat_map(|own| [own.precipitation_mm, own.temperature_c]));
        for column in self
            .further_rain
            .iter()
            .chain(&self.extra)
            .chain(self.sources.iter().flatten())
            .chain([&self.readings])
        {
            values.extend(&column[..day]);
        }
        values
    }

    /// Withholds everything except precipitation, mean temperature, the descriptors and the readings.
    pub fn keep_basic_inputs(&mut self) {
        for values in self.sources.iter_mut().flatten().chain(&mut self.extra).chain(&mut self.attributes) {
            values.fill(f32::NAN);
        }
    }

    /// The static inputs: the descriptors, then each attribute set with its presence flag, then those of the sources.
    pub fn statics(&self) -> impl Iterator<Item = f32> {
        let sets = self.attributes.iter().flat_map(|set| {
            let flag = f32::from(set.iter().any(|value| !value.is_nan()));
            set.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).chain([flag])
        });
        let sources =
            [f32::from(self.has_assumed_temperature)].into_iter().chain(self.source_statics.values());
        self.descriptors.iter().copied().chain(sets).chain(sources).take(self.inputs.static_width())
    }

    /// The newest usable reading up to `day`, and how many days before `day` it is from. The flow from excess rain
    /// is taken off, because the head adds it again.
    fn latest_reading(&self, day: usize) -> Option<(f32, usize)> {
        let days = if self.inputs.is_format_2() { READING_MAX_AGE_DAYS } else { 1 };
        let mut newest_first = self.readings[..=day].iter().rev().take(days).zip(0..);
        let (flow, late_days) = newest_first.find(|(flow, _)| !flow.is_nan())?;
        let direct = self.direct_flow(self.recent_weather(day - late_days));
        Some(((flow - direct).max(0.2 * flow), late_days))
    }

    /// The weather of `day` and of the days before it, the newest first.
    fn recent_weather(&self, day: usize) -> [DayWeather; RAIN_DAYS] {
        std::array::from_fn(|days| day.checked_sub(days).map_or(DayWeather::MISSING, |day| self.blended(day)))
    }

    pub fn direct_flow(&self, recent: [DayWeather; RAIN_DAYS]) -> f32 {
        if !recent.iter().any(|day| is_excessive(day.precipitation_mm)) {
            return 0.0;
        }
        recent
            .into_iter()
            .zip(self.unit_hydrograph)
            .map(|(day, share)| share * self.inputs.direct_runoff(day))
            .sum()
    }

    /// The reading inputs of a forecast issued the morning after `day`. All are zero if there is no reading.
    pub fn reading(&self, day: Option<usize>) -> impl Iterator<Item = f32> + use<> {
        let inputs = |(flow, late_days): (f32, usize)| {
            [flow, 0.5 * (flow + 0.01).ln() + 1.0, 1.0, (late_days as f32).sqrt()]
        };
        day.and_then(|day| self.latest_reading(day))
            .map_or([0.0; 4], inputs)
            .into_iter()
            .take(self.inputs.reading_width())
    }

    pub fn reading_throughput(&self, day: usize) -> f32 {
        self.latest_reading(day).map_or(0.0, |(flow, _)| flow.max(0.0))
    }

    /// The day's weather, with the mean rain of the sources that have the day.
    pub fn blended(&self, day: usize) -> DayWeather {
        let further = self.further_rain.iter().map(|rain| rain[day]).filter(|mm| !mm.is_nan());
        let (sum, count) = further
            .fold((self.weather[day].precipitation_mm, 1.0), |(sum, count), mm| (sum + mm, count + 1.0));
        DayWeather { precipitation_mm: sum / count, ..self.weather[day] }
    }

    /// The throughput of a hindcast day, which uses the reading of the day before.
    pub fn throughput(&self, day: usize) -> Throughput {
        let (recent, reading) =
            (self.recent_weather(day), day.checked_sub(1).map_or(0.0, |day| self.reading_throughput(day)));
        Throughput {
            rain: recent.map(|day| self.inputs.rain(day)),
            reading,
            direct: self.direct_flow(recent),
        }
    }

    /// Appends the hindcast's inputs for one day, which include the reading of the day before.
    ///
    /// Each named source is divided by the number of sources present. The LSTM's input weights then act as
    /// one linear embedding per source, and their sum as a masked mean of the embeddings.
    pub fn push_hindcast_inputs(&self, day: usize, row: &mut Vec<f32>) {
        row.extend(self.inputs.weather(self.weather[day]));
        row.extend(self.reading(day.checked_sub(1)));
        if self.inputs.reads_any_rain {
            for source in 0..RAIN_SOURCES - 1 {
                let mm = self.further_rain.get(source).map(|rain| rain[day]).filter(|mm| !mm.is_nan());
                row.extend(mm.map_or([0.0; 2], |mm| [self.inputs.scaled_precipitation(mm), 1.0]));
            }
            let blended = self.blended(day);
            row.extend([self.inputs.weather(blended)[0], self.inputs.rain(blended).sqrt()]);
        }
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
