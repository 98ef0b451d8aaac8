//! Training a river model from scratch, and fine-tuning one.

mod dataset;
mod example;
mod fine_tuning;
mod loss;
mod products;
mod storms;
mod withholding;

use std::{collections::BTreeSet, ops::Range};

use candle_core::Tensor;
use gauges::{ALERT_WINDOW_DAYS, Climate, Date, Period, Record, archived_member};
use learn::{Error, Objective, Report, Result, Rng, Schedule, Weights};
use rayon::prelude::*;

pub use self::fine_tuning::{FineTuningResult, fine_tune};
use self::{dataset::Dataset, loss::Purpose};
use crate::{
    Card, Config, RiverModel, TrainingData,
    inputs::{Inputs, Sample},
    model::Place,
    network::Network,
};

/// The days of a sequence that count in the loss. The earlier days are warm-up.
const SCORED_DAYS: Range<usize> = 270..635;
const LEARNING_RATE: f64 = 5e-3;
const FINE_TUNING_RATE: f64 = 3e-4;
const VALIDATION_BATCHES: usize = 8;
/// The fewest issue dates from which an archive's errors can be learned.
const MIN_ARCHIVED_DAYS: usize = 180;

pub struct Plan<'a> {
    /// The training periods. Weather from other days is used only for warm-up.
    pub periods: Vec<Period>,
    /// The weather sources to train on. A gauge's forcing is the first of them that it has.
    pub sources: Vec<String>,
    pub sequences_per_step: usize,
    /// The schedule of each network.
    pub schedule: Schedule<'a>,
}

/// The inputs of a new model besides precipitation, mean temperature, the area and readings.
#[derive(Clone, Copy, PartialEq)]
pub enum InputGroups {
    Basic,
    /// Each source by name with all its variables, and the attribute sets.
    Named,
    /// One to three unnamed rain sources, flow signatures, and the attribute sets. Temperature is optional.
    Portable,
}

/// The architecture and inputs of a new model.
pub struct Design<'a> {
    pub groups: InputGroups,
    pub attribute_sets: Vec<String>,
    /// The names of the user's own daily inputs.
    pub own_inputs: Vec<String>,
    pub config: Config,
    /// The size of the ensemble. The networks are trained in turn, with consecutive seeds.
    pub networks: usize,
    /// A model trained on the same data, whose networks are added to the ensemble.
    pub joined: Option<&'a RiverModel>,
}

/// Trains a model on the records that have both flow and weather, and returns its file.
pub fn train(records: &[Record], plan: &Plan, design: &Design) -> Result<Vec<u8>> {
    let samples = samples(records, plan);
    let sources = if design.groups == InputGroups::Named { plan.sources.as_slice() } else { &[] };
    let inputs = Inputs {
        reads_any_rain: design.groups == InputGroups::Portable,
        archives: learnable_archives(&samples, &plan.periods),
        ..Inputs::fit(&samples, &plan.periods, sources, &design.attribute_sets, &design.own_inputs)
    };
    let dataset = Dataset::new(&samples, &inputs, &plan.periods, plan)?;
    let data = training_data(&dataset, plan);
    let mut card = Card {
        config: design.config,
        inputs: inputs.clone(),
        drivers: if design.groups == InputGroups::Portable { Vec::new() } else { plan.sources.clone() },
        data,
        earlier_data: Vec::new(),
        training: Report::default(),
    };

    if design.joined.is_some_and(|other| !other.card.is_compatible(&card)) {
        return Err(Error::Data("the model to join was trained on other gauges, days or inputs".into()));
    }

    let fresh =
        (0..design.networks as u64).map(|index| Weights::fresh(plan.schedule.seed.wrapping_add(index)));
    let (networks, reports) = train_each(fresh.collect(), &card, &dataset, None, plan, "")?;
    card.training = reports[reports.len() - 1];
    card.encode(&[design.joined.map_or(&[][..], |other| &other.weights), &networks].concat())
}

/// The archives that have enough forecasts on days with an observed flow in these periods.
fn learnable_archives(samples: &[Sample], periods: &[Period]) -> Vec<String> {
    let is_learnable = |&name: &&String| {
        let days = samples.iter().flat_map(|Sample { record, source, runoff_mm, .. }| {
            let issued = record.archives.get(name).into_iter().flat_map(|archive| archive.keys().copied());
            issued.filter(|&day| {
                runoff_mm.get(day).is_some()
                    && archived_member(record, name, source, day, ALERT_WINDOW_DAYS).is_some()
            })
        });
        let days = days.filter(|&day| periods.iter().any(|period| period.contains(day)));
        days.collect::<BTreeSet<Date>>().len() >= MIN_ARCHIVED_DAYS
    };
    let names: BTreeSet<&String> = samples.iter().flat_map(|sample| sample.record.archives.keys()).collect();
    names.into_iter().filter(is_learnable).cloned().collect()
}

fn samples<'a>(records: &'a [Record], plan: &'a Plan) -> Vec<Sample<'a>> {
    let sample = |record: &'a Record| {
        let (source, (rain, temperature)) =
            plan.sources.iter().find_map(|source| Some((source, record.weather(source)?)))?;
        let m3s_per_mm = gauges::m3s_per_mm(record.gauge.area_km2) as f32;
        let runoff_mm = record.discharge_m3s().within(&plan.periods).map(|flow| flow / m3s_per_mm);
        runoff_mm.period()?;
        Some(Sample {
            record,
            source,
            climate: Climate::fit(&rain.within(&plan.periods), temperature)?,
            runoff_mm,
        })
    };
    records.par_iter().filter_map(sample).collect()
}

fn training_data(dataset: &Dataset, plan: &Plan) -> TrainingData {
    let each = dataset.basins.iter().map(|basin| &basin.basin.record.gauge);
    let mut each: Vec<(String, Place)> = each.map(|gauge| (gauge.id.clone(), Place::of(gauge))).collect();
    each.sort_by(|a, b| a.0.cmp(&b.0));
    let (gauges, places) = each.into_iter().unzip();
    let seen = dataset.basins.iter().map(|basin| basin.basin.climate.period).reduce(Period::hull);
    TrainingData {
        periods: plan.periods.iter().filter_map(|period| period.overlap(seen?)).collect(),
        gauges,
        places,
    }
}

/// Trains one network from each of `starts`. `origin` is the hash of the base model, or empty.
fn train_each(
    starts: Vec<Weights>,
    card: &Card,
    dataset: &Dataset,
    validation: Option<&Dataset>,
    plan: &Plan,
    origin: &str,
) -> Result<(Vec<Weights>, Vec<Report>)> {
    let count = starts.len();
    let one = |(index, mut weights): (usize, Weights)| {
        if count > 1 {
            plan.schedule.progress.note(format_args!("network {} of {count}", index + 1));
        }
        let objective = Likelihood {
            config: card.config,
            network: Network::new(card.config, dataset.inputs, &mut weights)?,
            dataset,
            validation,
        };
        let schedule = Schedule { seed: plan.schedule.seed.wrapping_add(index as u64), ..plan.schedule };
        learn::train(
            &objective,
            &weights,
            schedule,
            &(card, &plan.sources, plan.sequences_per_step, dataset.days.len(), origin),
        )
    };
    starts.into_iter().enumerate().map(one).collect()
}

struct Likelihood<'a> {
    config: Config,
    network: Network,
    dataset: &'a Dataset<'a>,
    /// Set when fine-tuning.
    validation: Option<&'a Dataset<'a>>,
}

impl Objective for Likelihood<'_> {
    fn peak_learning_rate(&self) -> f64 {
        if self.validation.is_some() { FINE_TUNING_RATE } else { LEARNING_RATE }
    }

    fn batch_loss(&self, rng: &mut Rng, _progress: f64) -> Result<Tensor> {
        let is_portable = self.dataset.inputs.is_portable() && self.validation.is_none();
        self.dataset.loss(
            &self.network,
            if is_portable { Purpose::AnyBasin } else { Purpose::OwnBasins },
            rng,
        )
    }

    fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
        let Some(dataset) = self.validation else { return Ok(None) };
        let network = Network::new(self.config, dataset.inputs, &mut weights.clone())?;
        learn::mean_loss(VALIDATION_BATCHES, |rng| dataset.loss(&network, Purpose::Validation, rng)).map(Some)
    }
}
