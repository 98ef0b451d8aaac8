//! Training a river model from scratch, and fine-tuning one.

mod example;
mod pool;
mod withholding;

use std::collections::BTreeSet;

use candle_core::Tensor;
use gauges::{Climate, Date, Period, Record, add_days, archived_member};
use learn::{Error, Objective, Report, Result, Rng, Schedule, Weights};
use rayon::prelude::*;
use tracing::info;

use self::pool::Pool;
use crate::{
    Card, Config, RiverModel, TrainingData,
    inputs::{Inputs, Sample},
    network::Network,
};

const LEARNING_RATE: f64 = 5e-3;
const FINE_TUNING_RATE: f64 = 3e-4;
/// Fine-tuning holds this share of its days aside, the latest, and at least a year.
const HELD_ASIDE_SHARE: f64 = 0.25;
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

pub struct Tuned {
    pub held_aside: Period,
    /// The loss on those days, before and after.
    pub losses: [f64; 2],
    /// The new model's file, if it is the better.
    pub better: Option<Vec<u8>>,
}

/// Trains `base` further on the records. It keeps its inputs and their scalers, and gains the
/// records' archives of weather forecasts.
pub fn fine_tune(base: &RiverModel, records: &[Record], plan: &Plan) -> Result<Tuned> {
    let (samples, known) = (samples(records, plan), &base.card.inputs);
    let with_archives_in = |periods: &[Period]| {
        let new =
            learnable_archives(&samples, periods).into_iter().filter(|name| !known.archives.contains(name));
        Inputs { archives: known.archives.iter().cloned().chain(new).collect(), ..known.clone() }
    };
    let offered = with_archives_in(&plan.periods);
    let whole = Pool::new(&samples, &offered, &plan.periods, plan)?;
    let held_aside = latest_days(&whole)?;
    let learned: Vec<Period> = plan.periods.iter().flat_map(|period| period.without(&[held_aside])).collect();
    let checked: Vec<Period> = plan.periods.iter().filter_map(|period| period.overlap(held_aside)).collect();
    let inputs = with_archives_in(&learned);
    let (pool, held) =
        (Pool::new(&samples, &inputs, &learned, plan)?, Pool::new(&samples, &inputs, &checked, plan)?);
    let earlier_data = base.card.all_data().cloned().collect();
    let mut card = Card {
        inputs: inputs.clone(),
        drivers: plan.sources.clone(),
        data: training_data(&whole, plan),
        earlier_data,
        ..base.card.clone()
    };

    let start = |weights: &Weights| {
        let mut weights = weights.clone();
        Network::add_archives(&mut weights, known, inputs.archives.len() - known.archives.len())?;
        Ok(weights.trainable()?)
    };
    let starts = base.weights.iter().map(start).collect::<Result<_>>()?;
    let (networks, reports) = train_each(starts, &card, &pool, Some(&held), plan, &base.hash)?;
    card.training = reports[reports.len() - 1];
    let mean = |loss: fn(&Report) -> Option<f64>| {
        reports.iter().filter_map(loss).sum::<f64>() / reports.len() as f64
    };
    let losses = [mean(|report| report.first_validation_loss), mean(|report| report.validation_loss)];
    Ok(Tuned {
        held_aside,
        losses,
        better: (losses[1] < losses[0]).then(|| card.encode(&networks)).transpose()?,
    })
}

/// The latest days of the archives, if they are long enough to be both learned and checked.
fn latest_days(pool: &Pool) -> Result<Period> {
    let archived: BTreeSet<Date> = pool.archived_days.iter().flatten().map(|&(_, day)| day).collect();
    let follows_archives = archived.len() >= 2 * MIN_ARCHIVED_DAYS;
    let mut dates: Vec<Date> = if follows_archives {
        archived.into_iter().collect()
    } else {
        pool.days.iter().map(|&(_, day)| day).collect()
    };
    dates.sort_unstable();
    let from_share = |share: f64| dates[((1.0 - share) * dates.len() as f64) as usize];
    let last = dates[dates.len() - 1];
    let year_from = add_days(last, -364).max(if follows_archives { from_share(0.5) } else { Date::MIN });
    let held_aside = Period { from: from_share(HELD_ASIDE_SHARE).min(year_from), to: last };
    if pool.days.iter().filter(|&&(_, day)| !held_aside.contains(day)).count() < 365 {
        let cause = "fine-tuning needs two years of flow, one of them to check the result on, and a year of weather before them";
        return Err(Error::Data(cause.into()));
    }
    Ok(held_aside)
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
    let mut gauges: Vec<String> =
        pool.basins.iter().map(|basin| basin.basin.record.gauge.id.clone()).collect();
    gauges.sort();
    let seen = pool.basins.iter().map(|basin| basin.basin.climate.period).reduce(Period::hull);
    TrainingData { periods: plan.periods.iter().filter_map(|period| period.overlap(seen?)).collect(), gauges }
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
