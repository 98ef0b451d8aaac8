//! The days that can be learned from, and the loss on whole sequences drawn from them: warm up
//! once, score every following day, and branch forecasts off the same hindcast.

use candle_core::{Device, Tensor};
use gauges::{Date, LEAD_DAYS, Period};
use learn::{Error, Result, Rng};
use rand::{Rng as _, seq::IndexedRandom};
use rayon::prelude::*;

use super::example::{Example, SCORED, TrainingBasin};
use crate::{
    Basin,
    head::Targets,
    inputs::{Inputs, Sample, WEATHER_WIDTH},
    network::Network,
};

const SEQUENCES_PER_BATCH: usize = 16;
/// Forecasts that branch off each sequence.
const BRANCHES: usize = 16;

pub struct Pool<'a> {
    pub inputs: &'a Inputs,
    pub basins: Vec<TrainingBasin<'a>>,
    /// Every day that can be scored, with its basin.
    pub days: Vec<(usize, Date)>,
}

impl<'a> Pool<'a> {
    /// It holds no flow from outside the `periods`.
    pub fn new(
        samples: &'a [Sample],
        inputs: &'a Inputs,
        periods: &[Period],
        sources: &'a [String],
    ) -> Result<Self> {
        let basin = |sample: &'a Sample| {
            TrainingBasin::new(
                Basin::new(sample.record, sample.source, &sample.climate),
                inputs,
                periods,
                sources,
            )
        };
        let basins: Vec<TrainingBasin> =
            samples.par_iter().map(basin).filter(|basin| !basin.scored_days.is_empty()).collect();
        if basins.is_empty() {
            let cause = "no gauge has flow in the training period with a year of precipitation and temperature before it";
            return Err(Error::Data(cause.into()));
        }
        let days = basins
            .iter()
            .enumerate()
            .flat_map(|(i, basin)| basin.scored_days.iter().map(move |&day| (i, day)));
        Ok(Self { inputs, days: days.collect(), basins })
    }

    /// The loss of one random batch.
    pub fn loss(&self, network: &Network, rng: &mut Rng) -> Result<Tensor> {
        let (mut examples, mut sequences, mut statics) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..SEQUENCES_PER_BATCH {
            let &(basin, day) =
                self.days.choose(rng).ok_or_else(|| Error::Data("no days to train on".into()))?;
            let (example, sequence) = self.basins[basin].draw(day, self.inputs, rng, &mut statics);
            examples.push(example);
            sequences.push(sequence);
        }
        let eves: Vec<usize> = (0..BRANCHES).map(|_| rng.random_range(SCORED)).collect();
        let hindcast = network.hindcast(&sequences, statics, SCORED, &eves)?;

        // Every row is (eve, lead, example), in the order in which the two LSTMs give their states.
        let across = |eve, lead| (0..SEQUENCES_PER_BATCH).map(move |example| (eve, lead, example));
        let ahead = || (1..=LEAD_DAYS).flat_map(|lead| eves.iter().flat_map(move |&eve| across(eve, lead)));
        let weather = ahead().flat_map(|(eve, lead, example)| sequences[example].weather[eve + lead]);
        let weather = Tensor::from_iter(weather, &Device::Cpu)?.reshape((LEAD_DAYS, (), WEATHER_WIDTH))?;
        let forecast = network.forecast(&hindcast.handoffs, &weather)?;
        let hidden = Tensor::cat(&[hindcast.hidden.flatten_to(1)?, forecast.flatten_to(1)?], 0)?;

        let rows = || SCORED.flat_map(|eve| across(eve, 0)).chain(ahead());
        let targets = targets(rows().map(|(eve, lead, example)| (&examples[example], eve, lead)))?;
        let throughput = rows().map(|(eve, lead, example)| {
            let sequence = &sequences[example];
            let start = if lead == 0 { sequence.throughput(eve) } else { sequence.handed_throughput(eve) };
            sequence.rain[eve + 1..=eve + lead].iter().fold(start, |day, &rain| day.next_day(rain))
        });
        Ok(network.head.forward(&hidden, throughput)?.loss(&targets)?)
    }
}

fn targets<'a>(rows: impl Iterator<Item = (&'a Example, usize, usize)>) -> Result<Targets> {
    let (flows, stds): (Vec<Option<f32>>, Vec<f32>) =
        rows.map(|(example, eve, lead)| (example.target(eve, lead), example.flow_std)).unzip();
    let share = 1.0 / flows.iter().flatten().count().max(1) as f32;
    Ok(Targets {
        // A missing flow is replaced before any arithmetic, because zero times NaN is NaN.
        flow: Tensor::from_iter(flows.iter().map(|flow| flow.unwrap_or(0.0)), &Device::Cpu)?,
        weight: Tensor::from_iter(flows.iter().map(|flow| flow.map_or(0.0, |_| share)), &Device::Cpu)?,
        basin_std: Tensor::new(stds, &Device::Cpu)?,
    })
}
