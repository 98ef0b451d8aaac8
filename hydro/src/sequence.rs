//! A stretch of one basin's inputs, and the forecasts that branch off it.

use gauges::{DayWeather, LEAD_DAYS, Member, Period, Series, Variable};

use crate::{
    Basin,
    further::further_weather,
    inputs::{Inputs, READING_WIDTH, WEATHER_WIDTH},
    throughput::Throughput,
};

/// NaN stands for what is missing or withheld. All but the weather is scaled.
pub struct Sequence<'a> {
    inputs: &'a Inputs,
    /// `[day]`
    pub weather: Vec<DayWeather>,
    /// `[further variable, day]`
    pub further: Vec<Vec<f32>>,
    /// `[named source, variable, day]`
    pub sources: Vec<Vec<Vec<f32>>>,
    /// `[day]`
    pub readings: Vec<f32>,
    pub descriptors: Vec<f32>,
    /// `[attribute set, attribute]`
    pub attributes: Vec<Vec<f32>>,
}

impl<'a> Sequence<'a> {
    /// Everything that the basin has for these days, and nothing from any other day.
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
        let further =
            inputs.reads_further_weather.then(|| further_weather(|variable| window(source, variable)));
        let unit_m3s = basin.unit_m3s(inputs) as f32;
        Self {
            inputs,
            weather: weather
                .map(|(precipitation_mm, temperature_c)| DayWeather { precipitation_mm, temperature_c })
                .collect(),
            further: further.into_iter().flatten().collect(),
            sources: sources.collect(),
            readings: basin.discharge_m3s.window(days).into_iter().map(|flow| flow / unit_m3s).collect(),
            descriptors: inputs.described(&basin.record.gauge, basin.climate),
            attributes: inputs.attributes(&basin.record.gauge),
        }
    }

    /// Leaves precipitation, mean temperature, the descriptors and the readings.
    pub fn keep_basic_inputs(&mut self) {
        for values in self.sources.iter_mut().flatten().chain(&mut self.further).chain(&mut self.attributes) {
            values.fill(f32::NAN);
        }
    }

    /// The descriptors, then each attribute set with a flag that it is there.
    pub fn statics(&self) -> impl Iterator<Item = f32> {
        let sets = self.attributes.iter().flat_map(|set| {
            let flag = f32::from(set.iter().any(|value| !value.is_nan()));
            set.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).chain([flag])
        });
        self.descriptors.iter().copied().chain(sets)
    }

    /// The reading that reaches a forecast issued the morning after `day`.
    pub fn reading(&self, day: usize) -> [f32; READING_WIDTH] {
        Inputs::reading(self.readings[day])
    }

    /// That of a day in the hindcast, which has the reading of the day before.
    pub fn throughput(&self, day: usize) -> Throughput {
        let rain = |days| day.checked_sub(days).map_or(0.0, |day| self.inputs.rain(self.weather[day]));
        let reading = day.checked_sub(1).map_or(0.0, |day| self.readings[day].max(0.0));
        Throughput { rain: std::array::from_fn(rain), reading }
    }

    /// Appends the hindcast's inputs for one day, which hold the reading of the day before.
    ///
    /// Each named source is weighted by its share of those present. The LSTM's input weights then
    /// act as one linear embedding per source, and their sum as a masked mean of the embeddings.
    pub fn push_hindcast_inputs(&self, day: usize, row: &mut Vec<f32>) {
        row.extend(self.inputs.weather(self.weather[day]));
        row.extend(day.checked_sub(1).map_or([0.0; READING_WIDTH], |before| self.reading(before)));
        for column in &self.further {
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

/// One week of weather, issued the morning after the sequence's day `eve`.
pub struct Branch<'a> {
    pub sequence: &'a Sequence<'a>,
    pub eve: usize,
    pub weather: Member,
    /// Which of the model's archives the weather is a forecast of. Without one it is taken as true.
    pub archive: Option<usize>,
}

impl Branch<'_> {
    /// Appends the forecast LSTM's inputs. An archive's group repeats the weather, so that the
    /// network learns only how that source differs from the truth.
    pub fn push_inputs(&self, lead: usize, row: &mut Vec<f32>) {
        let inputs = self.sequence.inputs;
        let weather = inputs.weather(self.weather[lead - 1]);
        row.extend(weather);
        for archive in 0..inputs.archives.len() {
            row.extend(if self.archive == Some(archive) { weather } else { [0.0; WEATHER_WIDTH] });
        }
    }

    /// `[leads × branches]`
    pub fn throughputs(branches: &[Self]) -> impl Iterator<Item = Throughput> {
        (1..=LEAD_DAYS).flat_map(move |lead| branches.iter().map(move |branch| branch.throughput(lead)))
    }

    /// It has the reading of the eve at every lead.
    fn throughput(&self, lead: usize) -> Throughput {
        let Self { sequence, eve, .. } = *self;
        let handed = Throughput { reading: sequence.readings[eve].max(0.0), ..sequence.throughput(eve) };
        self.weather[..lead].iter().fold(handed, |before, &day| before.next_day(sequence.inputs.rain(day)))
    }
}
