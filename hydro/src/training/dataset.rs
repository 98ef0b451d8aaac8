//! The days available for training, and the loss on sequences sampled from them. A sequence warms up once, is
//! scored on every following day, and has forecasts that branch off its hindcast.

use std::collections::HashMap;

use candle_core::Tensor;
use gauges::{Date, Period};
use learn::{BATCHES_PER_STEP, Error, Result, Rng, device};
use rand::{Rng as _, seq::IndexedRandom};
use rayon::prelude::*;

use super::{
    Plan, SCORED_DAYS, TRAINED_LEAD_DAYS,
    example::{Example, TrainingBasin},
};
use crate::{
    Basin,
    head::Targets,
    inputs::{Inputs, Sample},
    network::Network,
    sequence::Branch,
};

/// The number of forecasts that branch off each sequence.
const BRANCHES: usize = 16;
/// Archives are much shorter than records, so this share of the sequences is drawn from their days.
const ARCHIVED_SHARE: f64 = 0.5;

pub struct Dataset<'a> {
    pub inputs: &'a Inputs,
    pub basins: Vec<TrainingBasin<'a>>,
    /// Every day that can be scored, with its basin.
    pub days: Vec<(usize, Date)>,
    /// For each archive of the inputs, the subset of `days` that it has a forecast for.
    pub archived_days: Vec<Vec<(usize, Date)>>,
    sequences_per_batch: usize,
}

impl<'a> Dataset<'a> {
    /// Builds a dataset that holds no flow from outside the `periods`.
    pub fn new(
        samples: &'a [Sample],
        inputs: &'a Inputs,
        periods: &[Period],
        plan: &'a Plan,
    ) -> Result<Self> {
        let basin = |sample: &'a Sample| {
            let basin = Basin::new(sample.record, sample.source, &sample.climate);
            TrainingBasin::new(basin, inputs, periods, &plan.sources)
        };
        let basins: Vec<TrainingBasin> =
            samples.par_iter().map(basin).filter(|basin| !basin.scored_days.is_empty()).collect();
        if basins.is_empty() {
            let cause = "no gauge has flow in the training period with a year of precipitation and temperature before it";
            return Err(Error::Data(cause.into()));
        }
        let numbered = || basins.iter().enumerate();
        let days = numbered().flat_map(|(i, basin)| basin.scored_days.iter().map(move |&day| (i, day)));
        let archived_days = inputs.archives.iter().map(|archive| {
            numbered().flat_map(|(i, basin)| basin.archived_days(archive).map(move |day| (i, day))).collect()
        });
        Ok(Self {
            inputs,
            days: days.collect(),
            archived_days: archived_days.collect(),
            sequences_per_batch: plan.sequences_per_step.div_ceil(BATCHES_PER_STEP),
            basins,
        })
    }

    /// Takes each basin's `flow_std` from a longer dataset, because a few weeks of flow may hardly vary.
    pub fn with_flow_stds_of(mut self, longer: &Dataset) -> Self {
        let stds: HashMap<&str, f32> = longer
            .basins
            .iter()
            .map(|entry| (entry.basin.record.gauge.id.as_str(), entry.flow_std))
            .collect();
        for entry in &mut self.basins {
            entry.flow_std =
                stds.get(entry.basin.record.gauge.id.as_str()).copied().unwrap_or(entry.flow_std);
        }
        self
    }

    fn draw(&self, is_portable: bool, rng: &mut Rng) -> Example<'_> {
        let archives: Vec<usize> = (0..self.archived_days.len())
            .filter(|&archive| !self.archived_days[archive].is_empty())
            .collect();
        let archive = archives.choose(rng).copied().filter(|_| rng.random_bool(ARCHIVED_SHARE));
        let days = archive.map_or(&self.days, |archive| &self.archived_days[archive]);
        let (basin, day) = days[rng.random_range(0..days.len())];
        self.basins[basin].draw(day, archive, is_portable, rng)
    }

    /// The loss of one random batch.
    pub fn loss(&self, network: &Network, is_portable: bool, rng: &mut Rng) -> Result<Tensor> {
        let examples: Vec<Example> =
            (0..self.sequences_per_batch).map(|_| self.draw(is_portable, rng)).collect();
        let branch_days: Vec<usize> = (0..BRANCHES).map(|_| rng.random_range(SCORED_DAYS)).collect();
        let sequences: Vec<_> = examples.iter().map(|example| &example.sequence).collect();
        let hindcast = network.hindcast(&sequences, SCORED_DAYS, &branch_days)?;

        // The rows are in the same order as the outputs of the two LSTMs.
        let across = |branch_day| examples.iter().map(move |example| (example, branch_day));
        let issues = || branch_days.iter().copied().flat_map(across);
        let branches: Vec<Branch> =
            issues().map(|(example, branch_day)| example.branch(branch_day)).collect();
        let forecast = network.forecast(&hindcast.handoffs, &branches)?;
        let hidden = Tensor::cat(&[hindcast.hidden.flatten_to(1)?, forecast.flatten_to(1)?], 0)?;

        let ahead = (1..=TRAINED_LEAD_DAYS).flat_map(|lead| issues().map(move |issue| (issue, lead)));
        let targets = targets(SCORED_DAYS.flat_map(across).map(|day| (day, 0)).chain(ahead))?;
        let throughput = SCORED_DAYS.flat_map(across).map(|(example, day)| example.sequence.throughput(day));
        Ok(network.head.forward(&hidden, throughput.chain(Branch::throughputs(&branches)))?.loss(&targets)?)
    }
}

/// The observed flows and their loss weights. Each row is `((example, day), lead)`.
fn targets<'a>(rows: impl Iterator<Item = ((&'a Example<'a>, usize), usize)>) -> Result<Targets> {
    let (flows, stds): (Vec<Option<f32>>, Vec<f32>) = rows
        .map(|((example, branch_day), lead)| (example.target(branch_day, lead), example.basin.flow_std))
        .unzip();
    let share = 1.0 / flows.iter().flatten().count().max(1) as f32;
    Ok(Targets {
        // A missing flow is replaced before any arithmetic, because zero times NaN is NaN.
        flow: Tensor::from_iter(flows.iter().map(|flow| flow.unwrap_or(0.0)), device())?,
        weight: Tensor::from_iter(flows.iter().map(|flow| flow.map_or(0.0, |_| share)), device())?,
        basin_std: Tensor::new(stds, device())?,
    })
}
