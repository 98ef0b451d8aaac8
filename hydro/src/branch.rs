//! A forecast that branches off a sequence.

use std::borrow::Cow;

use candle_core::{Result, Tensor};
use gauges::{DayWeather, SkillCurve};
use learn::device;

use crate::{
    inputs::WEATHER_WIDTH,
    sequence::Sequence,
    throughput::{RAIN_DAYS, Throughput},
};

/// One member of forecast weather, issued the morning after the sequence's `day`.
#[derive(Clone)]
pub struct Branch<'a> {
    pub sequence: &'a Sequence<'a>,
    pub day: usize,
    pub weather: Cow<'a, [DayWeather]>,
    /// The index of the archive that the weather comes from.
    pub archive: Option<usize>,
    /// As [`crate::Request::correlations`].
    pub correlations: Cow<'a, [f32]>,
}

impl Branch<'_> {
    /// The leads of the longest branch. A batch of branches runs for this many.
    pub fn horizon_days(branches: &[Self]) -> usize {
        branches.iter().map(|branch| branch.weather.len()).max().unwrap_or(0)
    }

    fn weather_at(&self, lead: usize) -> DayWeather {
        let day = self.weather.get(lead - 1).copied().unwrap_or(DayWeather::MISSING);
        // The model has never seen real temperatures follow assumed ones.
        let assumed_c =
            self.sequence.has_assumed_temperature.then(|| self.sequence.weather[self.day].temperature_c);
        DayWeather { temperature_c: assumed_c.unwrap_or(day.temperature_c), ..day }
    }

    fn correlation(&self, lead: usize) -> f32 {
        let usual = || if self.archive.is_some() { SkillCurve::TYPICAL.at(lead) } else { 1.0 };
        self.correlations.get(lead - 1).copied().unwrap_or_else(usual)
    }

    /// The forecast LSTM's inputs, as `[leads, branches, inputs]`.
    pub fn inputs(branches: &[Self]) -> Result<Tensor> {
        let (mut values, horizon_days) = (Vec::new(), Self::horizon_days(branches));
        for lead in 1..=horizon_days {
            for branch in branches {
                branch.push_inputs(lead, &mut values);
            }
        }
        Tensor::from_vec(values, (horizon_days, branches.len(), ()), device())
    }

    /// Appends the forecast LSTM's inputs. An archive's group repeats the weather, so that the
    /// network learns only how that source differs from the truth.
    fn push_inputs(&self, lead: usize, row: &mut Vec<f32>) {
        let inputs = self.sequence.inputs;
        let weather = inputs.weather(self.weather_at(lead));
        row.extend(weather);
        if inputs.is_format_2() {
            let error = 1.0 - self.correlation(lead);
            row.extend([2.0 * error.sqrt(), error * weather[0], inputs.rain(self.weather_at(lead)).sqrt()]);
        }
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
        // Each day's weather, and the share of its rain that can be expected to come.
        let recent: [(DayWeather, f32); RAIN_DAYS] =
            std::array::from_fn(|days| match lead.checked_sub(days) {
                Some(lead @ 1..) => (self.weather_at(lead), self.correlation(lead)),
                _ => (sequence.blended(branch_day + lead - days), 1.0),
            });
        let expected =
            recent.map(|(day, share)| DayWeather { precipitation_mm: share * day.precipitation_mm, ..day });
        Throughput {
            rain: recent.map(|(day, _)| sequence.inputs.rain(day)),
            reading: sequence.reading_throughput(branch_day),
            direct: sequence.direct_flow(expected),
        }
    }
}
