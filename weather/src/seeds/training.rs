//! Trains the seeds model on pairs of archived forecasts and the weather that was then observed.

use candle_core::Tensor;
use gauges::{Date, valid_date};
use learn::{Error, ModelFile, Objective, Report, Result, Rng, Weights, device};
use rand::{Rng as _, SeedableRng, seq::IndexedRandom};

use super::{Card, FIELDS, KIND, LEAD_DAYS, WEEK_WIDTH};
use crate::{
    Archive, BackboneKind, DailyFile, Domain, Plan, diffusion,
    network::{Config, Network},
    training::{
        EARLY_PENALTY, IssueDates, LEARNING_RATE, Truth, VALIDATION_BATCHES, dates_per_batch, weighted_mean,
    },
};

const WIDTH: usize = 48;
/// The fewest issue dates from which a forecast's errors can be learned.
const MIN_ISSUE_DATES: usize = 180;
/// The probability that one of two forecasts is withheld, so that the model also works with only one.
const ONE_SEED_PROBABILITY: f64 = 0.2;

/// Trains on the archive's precipitation and temperature, and returns the model's file. `forecasts` is as in
/// [`super::Seeds::draw`].
pub fn train_seeds(
    archive: &Archive,
    names: &[String],
    forecasts: &DailyFile,
    plan: &Plan,
) -> Result<Vec<u8>> {
    let domain = Domain::fit(archive, &plan.periods, plan.schedule.progress)?;
    let config = Config::new(BackboneKind::Graph, WIDTH, &domain.layout);
    let mut card = Card { domain, forecasts: names.to_vec(), config, training: Report::default() };
    let dates = IssueDates::new(archive, &card.domain, LEAD_DAYS, |date| {
        Ok(card.seed_states(forecasts, date)?.seeded(archive.layout.cells()).any(|is_seeded| is_seeded))
    });
    let dates =
        dates.ok().filter(|dates| dates.training.len() >= MIN_ISSUE_DATES && !dates.validation.is_empty());
    let dates = dates.ok_or_else(|| {
        Error::Data(format!(
            "the training period needs about a year of forecasts from {}, with the weather that followed",
            names.join(" or ")
        ))
    })?;

    let mut fresh = Weights::fresh(plan.schedule.seed);
    // An epoch sees each date at only one noise level, so diffusion trains for more epochs.
    let schedule = plan.schedule(&dates, dates_per_batch(&card.domain).div_ceil(2));
    let training = Training { network: card.network(&mut fresh)?, card: &card, archive, forecasts, dates };
    let (trained, report) = learn::train(
        &training,
        &fresh,
        schedule,
        &(&card, card.domain.hash(), training.dates.training.len()),
    )?;
    card.training = report;
    ModelFile::encode(KIND, &card, &card.domain.save_scales(trained)?)
}

struct Training<'a> {
    card: &'a Card,
    archive: &'a Archive,
    forecasts: &'a DailyFile,
    network: Network,
    dates: IssueDates,
}

impl Training<'_> {
    fn loss(&self, network: &Network, dates: &[Date], rng: &mut Rng) -> Result<Tensor> {
        let (domain, cells, count) =
            (&self.card.domain, self.card.domain.layout.cells(), self.card.forecasts.len());
        let (mut conditions, mut weeks, mut seeded, mut rngs) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for _ in 0..2 * dates_per_batch(domain) {
            let Some(&issue_date) = dates.choose(rng) else { break };
            let mut seed_states = self.card.seed_states(self.forecasts, issue_date)?;
            if count > 1 && rng.random_bool(ONE_SEED_PROBABILITY) {
                seed_states
                    .0
                    .chunks_mut(WEEK_WIDTH)
                    .skip(rng.random_range(0..count))
                    .step_by(count)
                    .for_each(|week| week.fill(f32::NAN));
            }
            let state = |lead| {
                Ok(domain.state(
                    &self.archive.days.get(valid_date(issue_date, lead))?,
                    valid_date(issue_date, lead),
                ))
            };
            let days: Vec<Vec<f32>> = (1..=LEAD_DAYS).map(state).collect::<Result<_>>()?;
            weeks.extend(
                (0..cells).flat_map(|cell| days.iter().flat_map(move |day| &day[cell * FIELDS..][..FIELDS])),
            );
            seeded.extend(seed_states.seeded(cells).map(f32::from));
            conditions.push(self.card.conditions(&seed_states, self.archive, issue_date)?);
            rngs.push(Rng::from_rng(rng));
        }
        let truth = Truth::for_diffusion(domain, weeks, WEEK_WIDTH)?;
        let errors = diffusion::errors(network, &[Tensor::stack(&conditions, 0)?], &truth.values, &mut rngs)?;
        let seeded = Tensor::from_vec(seeded, (rngs.len(), cells, 1), device())?;
        Ok(weighted_mean(&errors.sqr()?, &truth.known.broadcast_mul(&seeded)?)?)
    }
}

impl Objective for Training<'_> {
    fn peak_learning_rate(&self) -> f64 {
        LEARNING_RATE
    }

    fn early_penalty(&self) -> f64 {
        EARLY_PENALTY
    }

    fn batch_loss(&self, rng: &mut Rng, _: f64) -> Result<Tensor> {
        self.loss(&self.network, &self.dates.training, rng)
    }

    fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
        let network = self.card.network(&mut weights.clone())?;
        learn::mean_loss(2 * VALIDATION_BATCHES, |rng| self.loss(&network, &self.dates.validation, rng))
            .map(Some)
    }
}
