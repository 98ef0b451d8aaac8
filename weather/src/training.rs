//! Training on pairs of members with the fair CRPS: single steps first, then roll-outs.

use candle_core::Tensor;
use gauges::{Date, Period, add_days};
use learn::{Error, ModelFile, Objective, Result, Rng, Schedule, Weights, device, seeded};
use rand::{Rng as _, SeedableRng, seq::IndexedRandom};
use rayon::prelude::*;

use crate::{
    Card,
    domain::{Archive, Domain},
    emulator::{KIND, POINTS_PER_BATCH},
    graph::{self, DIRECTIONS},
    network::{Config, Network, stacked},
    rollout::{Start, roll_out},
};

/// Roll-outs begin at this share of the training, and are up to this long.
const ROLLOUTS_FROM: f64 = 0.5;
const MAX_LEADS: usize = 4;
const MAX_DATES_PER_BATCH: usize = 64;
/// Of so many blocks of so many days, one is held aside to pick the weights by.
const HELD_ASIDE_EVERY: usize = 10;
const BLOCK_DAYS: usize = 25;
const VALIDATION_BATCHES: usize = 32;
/// The loss weights of precipitation, temperature and each other variable.
const VARIABLE_WEIGHTS: [f32; 3] = [3.0, 1.0, 0.25];
/// Scoring the neighbourhood's mean too rewards members whose errors hang together in space.
const NEIGHBOURHOOD_WEIGHT: f64 = 0.5;

pub struct Plan<'a> {
    pub source: String,
    pub periods: Vec<Period>,
    pub schedule: Schedule<'a>,
}

/// Trains an emulator on the archive's days inside the plan's periods, and gives its file.
pub fn train(archive: Archive, plan: &Plan) -> Result<Vec<u8>> {
    let archive = archive.within(&plan.periods);
    let domain = Domain::fit(&archive, &plan.source)?;
    let span = archive.period().ok_or_else(|| Error::Data("there is no weather to train on".into()))?;
    let states: Vec<Vec<f32>> =
        span.days().collect::<Vec<_>>().par_iter().map(|&day| domain.state(&archive, day)).collect();
    drop(archive);

    let is_held_aside = |day: usize| day / BLOCK_DAYS % HELD_ASIDE_EVERY == HELD_ASIDE_EVERY - 1;
    let has_data: Vec<bool> = states.iter().map(|state| state.iter().any(|value| !value.is_nan())).collect();
    let issue_days = |held_aside: bool| -> Vec<usize> {
        let is_usable = |&issue: &usize| {
            (issue - 2..issue + MAX_LEADS).all(|day| has_data[day] && is_held_aside(day) == held_aside)
        };
        (2..=states.len() - MAX_LEADS).filter(is_usable).collect()
    };
    let (training_days, validation_days) = (issue_days(false), issue_days(true));
    if training_days.is_empty() {
        return Err(Error::Data(format!("the weather has no {} days in a row to train on", MAX_LEADS + 2)));
    }

    let (config, neighbours, mut weights) =
        (Config::default(), graph::neighbours(&domain.points), Weights::fresh(plan.schedule.seed));
    let network = Network::new(config, domain.variables.len(), &neighbours, &mut weights)?;
    let periods = plan.periods.iter().filter_map(|period| period.overlap(span)).collect();
    let mut card = Card { config, domain, neighbours, periods, training: learn::Report::default() };
    let objective =
        FairCrps { card: &card, network, first_day: span.from, states, training_days, validation_days };
    let (weights, report) = learn::train(&objective, &weights, plan.schedule, &card)?;
    card.training = report;
    ModelFile::encode(KIND, &card, &weights)
}

struct FairCrps<'a> {
    card: &'a Card,
    network: Network,
    first_day: Date,
    /// `[days from the first][points × variables]`
    states: Vec<Vec<f32>>,
    /// Issue dates, as indices into `states`.
    training_days: Vec<usize>,
    validation_days: Vec<usize>,
}

impl FairCrps<'_> {
    /// The mean score of two members from each of some random dates, over `leads` days.
    fn loss(&self, network: &Network, days: &[usize], leads: usize, rng: &mut Rng) -> Result<Tensor> {
        let domain = &self.card.domain;
        let dates = POINTS_PER_BATCH.div_ceil(domain.points.len()).min(MAX_DATES_PER_BATCH);
        let issues: Vec<usize> = days.choose_multiple(rng, dates).copied().collect();
        let start = |&issue: &usize| Start {
            issue_date: add_days(self.first_day, issue as i64),
            days: [&self.states[issue - 2], &self.states[issue - 1]],
            rng: Rng::from_rng(rng),
        };
        let members = roll_out(network, domain, issues.iter().chain(&issues).map(start).collect(), leads)?;

        // All are [leads × dates × points, variables].
        let half = |half| {
            let rows = issues.len() * domain.points.len();
            Tensor::cat(
                &members
                    .iter()
                    .map(|state| state.narrow(0, half * rows, rows))
                    .collect::<candle_core::Result<Vec<_>>>()?,
                0,
            )
        };
        let (first, second) = (half(0)?, half(1)?);
        let truth =
            || (0..leads).flat_map(|day| issues.iter().flat_map(move |issue| &self.states[issue + day]));
        let like_members =
            |f: fn(f32) -> f32| Tensor::from_iter(truth().map(|&v| f(v)), device())?.reshape(first.shape());
        let (known, truth) =
            (like_members(|v| f32::from(!v.is_nan()))?, like_members(|v| if v.is_nan() { 0.0 } else { v })?);
        let errors = [((first - &truth)? * &known)?, ((second - &truth)? * &known)?];

        let nearby = stacked(&self.card.neighbours[1], known.dim(0)?)?;
        let smoothed = |error: &Tensor| {
            error.index_select(&nearby, 0)?.reshape(((), DIRECTIONS, domain.variables.len()))?.mean(1)
        };
        let regional = fair_crps(&smoothed(&errors[0])?, &smoothed(&errors[1])?)?;
        let scores = (fair_crps(&errors[0], &errors[1])? + (regional * NEIGHBOURHOOD_WEIGHT)?)?;
        let weights =
            Tensor::from_iter((0..domain.variables.len()).map(|v| VARIABLE_WEIGHTS[v.min(2)]), device())?;
        Ok(((scores.sum(0)? / known.sum(0)?.maximum(1.0)?)? * weights)?.sum_all()?)
    }
}

/// The unbiased CRPS of two members, from their errors: mean error less half their distance.
fn fair_crps(first: &Tensor, second: &Tensor) -> candle_core::Result<Tensor> {
    ((first.abs()? + second.abs()?)? - (first - second)?.abs()?)? * 0.5
}

impl Objective for FairCrps<'_> {
    fn peak_learning_rate(&self) -> f64 {
        4e-3
    }

    fn batch_loss(&self, rng: &mut Rng, progress: f64) -> Result<Tensor> {
        // Both batches of a step draw the same length, so that neither thread waits for the other.
        let leads = seeded("roll-out", &[progress.to_bits()]).random_range(1..=MAX_LEADS);
        self.loss(&self.network, &self.training_days, if progress < ROLLOUTS_FROM { 1 } else { leads }, rng)
    }

    fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
        if self.validation_days.is_empty() {
            return Ok(None);
        }
        let Card { config, domain, neighbours, .. } = self.card;
        let network = Network::new(*config, domain.variables.len(), neighbours, &mut weights.clone())?;
        learn::mean_loss(VALIDATION_BATCHES, |rng| self.loss(&network, &self.validation_days, MAX_LEADS, rng))
            .map(Some)
    }
}
