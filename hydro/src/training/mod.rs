//! Training a river model from scratch, and fine-tuning one.

mod example;
mod fine_tuning;
mod pool;
mod withholding;

use std::collections::BTreeSet;

use candle_core::Tensor;
use gauges::{Climate, Date, Period, Record, archived_member};
use learn::{Error, Objective, Report, Result, Rng, Schedule, Weights};
use rayon::prelude::*;
use tracing::info;

pub use self::fine_tuning::{Tuned, fine_tune};
use self::pool::Pool;
use crate::{
    Card, Config, RiverModel, TrainingData,
    inputs::{Inputs, Sample},
    model::Place,
    network::Network,
};

const LEARNING_RATE: f64 = 5e-3;
const FINE_TUNING_RATE: f64 = 3e-4;
const VALIDATION_BATCHES: usize = 8;
/// With fewer issue dates than this to learn from, an archive's errors would stay unknown.
const MIN_ARCHIVED_DAYS: usize = 180;

pub struct Plan<'a> {
    /// The days whose flows may be learned from. Weather from other days only warms sequences up.
    pub periods: Vec<Period>,
    /// The weather sources to learn from. A gauge is driven by the first of them that it has.
    pub sources: Vec<String>,
    pub sequences_per_step: usize,
    /// For each network.
    pub schedule: Schedule<'a>,
}

/// What a new model reads beside precipitation, mean temperature, the area and readings.
#[derive(Clone, Copy, PartialEq)]
pub enum InputGroups {
    Basic,
    /// Each source by name with all its variables, and the attribute sets.
    Named,
    /// Those, and further variables of any source. It is mostly trained without them.
    Portable,
}

/// What a new model is made of.
pub struct Design<'a> {
    pub groups: InputGroups,
    pub attribute_sets: Vec<String>,
    pub config: Config,
    /// More than one make an ensemble. They are trained one by one, with seeds that count up.
    pub networks: usize,
    /// A model of the same data, whose networks join the new ones.
    pub joined: Option<&'a RiverModel>,
}

/// Trains a model on those of the records that have flow and weather, and gives its file.
pub fn train(records: &[Record], plan: &Plan, design: &Design) -> Result<Vec<u8>> {
    let samples = samples(records, plan);
    let (sources, sets) = match design.groups {
        InputGroups::Basic => (&[][..], &[][..]),
        _ => (plan.sources.as_slice(), design.attribute_sets.as_slice()),
    };
    let inputs = Inputs {
        reads_further_weather: design.groups == InputGroups::Portable,
        archives: learnable_archives(&samples, &plan.periods),
        ..Inputs::fit(&samples, &plan.periods, sources, sets)
    };
    let pool = Pool::new(&samples, &inputs, &plan.periods, plan)?;
    let data = training_data(&pool, plan);
    let mut card = Card {
        config: design.config,
        inputs: inputs.clone(),
        drivers: if design.groups == InputGroups::Portable { Vec::new() } else { plan.sources.clone() },
        data,
        earlier_data: Vec::new(),
        training: Report::default(),
    };

    if design.joined.is_some_and(|other| !other.card.is_like(&card)) {
        return Err(Error::Data("the model to join was trained on other gauges, days or inputs".into()));
    }

    let fresh =
        (0..design.networks as u64).map(|index| Weights::fresh(plan.schedule.seed.wrapping_add(index)));
    let (networks, reports) = train_each(fresh.collect(), &card, &pool, None, plan, "")?;
    card.training = reports[reports.len() - 1];
    card.encode(&[design.joined.map_or(&[][..], |other| &other.weights), &networks].concat())
}

/// The archives that have enough forecasts of days with a flow in these periods.
fn learnable_archives(samples: &[Sample], periods: &[Period]) -> Vec<String> {
    let is_learnable = |&name: &&String| {
        let days = samples.iter().flat_map(|Sample { record, source, runoff_mm, .. }| {
            let issued = record.archives.get(name).into_iter().flat_map(|archive| archive.keys().copied());
            issued.filter(|&day| {
                runoff_mm.get(day).is_some() && archived_member(record, name, source, day).is_some()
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
        let (source, (rain, heat)) =
            plan.sources.iter().find_map(|source| Some((source, record.weather(source)?)))?;
        let m3s_per_mm = gauges::m3s_per_mm(record.gauge.area_km2) as f32;
        let runoff_mm = record.discharge_m3s().within(&plan.periods).map(|flow| flow / m3s_per_mm);
        runoff_mm.period()?;
        Some(Sample { record, source, climate: Climate::fit(&rain.within(&plan.periods), heat)?, runoff_mm })
    };
    records.par_iter().filter_map(sample).collect()
}

fn training_data(pool: &Pool, plan: &Plan) -> TrainingData {
    let each = pool.basins.iter().map(|basin| &basin.basin.record.gauge);
    let mut each: Vec<(String, Place)> = each.map(|gauge| (gauge.id.clone(), Place::of(gauge))).collect();
    each.sort_by(|a, b| a.0.cmp(&b.0));
    let (gauges, places) = each.into_iter().unzip();
    let seen = pool.basins.iter().map(|basin| basin.basin.climate.period).reduce(Period::hull);
    TrainingData {
        periods: plan.periods.iter().filter_map(|period| period.overlap(seen?)).collect(),
        gauges,
        places,
    }
}

/// `origin` names the model that the weights came from, if any.
fn train_each(
    starts: Vec<Weights>,
    card: &Card,
    pool: &Pool,
    held_aside: Option<&Pool>,
    plan: &Plan,
    origin: &str,
) -> Result<(Vec<Weights>, Vec<Report>)> {
    let count = starts.len();
    let one = |(index, mut weights): (usize, Weights)| {
        if count > 1 {
            info!("network {} of {count}", index + 1);
        }
        let objective = Likelihood {
            config: card.config,
            network: Network::new(card.config, pool.inputs, &mut weights)?,
            pool,
            held_aside,
        };
        let schedule = Schedule { seed: plan.schedule.seed.wrapping_add(index as u64), ..plan.schedule };
        learn::train(
            &objective,
            &weights,
            schedule,
            &(card, &plan.sources, plan.sequences_per_step, pool.days.len(), origin),
        )
    };
    starts.into_iter().enumerate().map(one).collect()
}

struct Likelihood<'a> {
    config: Config,
    network: Network,
    pool: &'a Pool<'a>,
    /// Set when fine-tuning.
    held_aside: Option<&'a Pool<'a>>,
}

impl Objective for Likelihood<'_> {
    fn peak_learning_rate(&self) -> f64 {
        if self.held_aside.is_some() { FINE_TUNING_RATE } else { LEARNING_RATE }
    }

    fn batch_loss(&self, rng: &mut Rng, _progress: f64) -> Result<Tensor> {
        // Fine-tuning is for the project's own basins.
        let is_portable = self.pool.inputs.reads_further_weather && self.held_aside.is_none();
        self.pool.loss(&self.network, is_portable, rng)
    }

    fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
        let Some(pool) = self.held_aside else { return Ok(None) };
        let network = Network::new(self.config, pool.inputs, &mut weights.clone())?;
        learn::mean_loss(VALIDATION_BATCHES, |rng| pool.loss(&network, false, rng)).map(Some)
    }
}
