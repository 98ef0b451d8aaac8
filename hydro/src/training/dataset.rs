//! The days available for training, and the sequences that are drawn from them.

use std::collections::HashMap;

use gauges::{Date, Period};
use learn::{BATCHES_PER_STEP, Error, Result, Rng};
use rand::{Rng as _, distr::weighted::WeightedIndex, seq::IndexedRandom};
use rayon::prelude::*;

use super::{
    Plan,
    example::{Example, TrainingBasin},
};
use crate::{
    Basin,
    inputs::{Inputs, Sample},
};

/// An archive gets the share of the sequences that it has of the days, and at most this. With more, the model learns
/// the few years of a short archive by heart, and trusts its forecasts too much.
const MAX_ARCHIVED_SHARE: f64 = 0.5;

pub struct Dataset<'a> {
    pub inputs: &'a Inputs,
    pub basins: Vec<TrainingBasin<'a>>,
    /// Every day that can be scored, with its basin.
    pub days: Vec<(usize, Date)>,
    /// For each archive of the inputs, the subset of `days` that it has a forecast for.
    pub archived_days: Vec<Vec<(usize, Date)>>,
    /// For a portable model, the chance of drawing each basin.
    basin_weights: WeightedIndex<f64>,
    pub sequences_per_batch: usize,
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
        // Basins with the same source are one data set. A small set counts for more than its share of the basins.
        let set_size = |own: &TrainingBasin| {
            basins.iter().filter(|other| other.basin.source == own.basin.source).count()
        };
        let weight = |basin: &TrainingBasin| {
            (basin.scored_days.len() as f64).sqrt() * (set_size(basin) as f64).powf(-0.3)
        };
        Ok(Self {
            basin_weights: WeightedIndex::new(basins.iter().map(weight))
                .map_err(|error| Error::Data(error.to_string()))?,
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

    pub fn draw(&self, is_portable: bool, rng: &mut Rng) -> Example<'_> {
        let archives: Vec<usize> = (0..self.archived_days.len())
            .filter(|&archive| !self.archived_days[archive].is_empty())
            .collect();
        let share = |archive: usize| self.archived_days[archive].len() as f64 / self.days.len() as f64;
        let archive = archives.choose(rng).copied();
        let archive = archive.filter(|&archive| rng.random_bool(share(archive).min(MAX_ARCHIVED_SHARE)));
        let days = archive.map_or(&self.days, |archive| &self.archived_days[archive]);
        let (basin, day) = if is_portable && archive.is_none() {
            let basin = rng.sample(&self.basin_weights);
            let days = &self.basins[basin].scored_days;
            (basin, days[rng.random_range(0..days.len())])
        } else {
            days[rng.random_range(0..days.len())]
        };
        self.basins[basin].draw(day, archive, is_portable, rng)
    }
}
