//! Training an emulator: single steps first, then roll-outs.

mod dates;
mod loss;

use candle_core::Tensor;
use gauges::{ALERT_WINDOW_DAYS, Date, Period, Variable, add_days};
use learn::{BATCHES_PER_STEP, Budget, Error, Report, Result, Rng, Schedule, Weights, seeded};
use rand::{Rng as _, SeedableRng, seq::IndexedRandom};

use self::loss::Loss;
pub(crate) use self::{
    dates::IssueDates,
    loss::{Truth, weighted_mean},
};
use crate::{
    Archive, BackboneKind, Domain, Emulator, Objective,
    blend::measure_weights,
    card::Card,
    diffusion,
    network::Config,
    rollout::{Rollout, Start, Stepper},
};

pub(crate) const LEARNING_RATE: f64 = 3e-3;
/// After about this many epochs the model overfits: its ensembles are overconfident on other years.
const EPOCHS: usize = 12;
const MIN_STEPS: usize = 500;
/// Roll-outs begin at this share of the training.
const ROLLOUTS_FROM: f64 = 0.6;
/// A batch holds enough dates to have about this many cells in total.
const CELLS_PER_BATCH: usize = 512;
const DATES_PER_BATCH: std::ops::RangeInclusive<usize> = 2..=16;
pub(crate) const VALIDATION_BATCHES: usize = 8;
pub(crate) const EARLY_PENALTY: f64 = 0.1;
/// The probability that a date's inputs lose some cells, as they will in operation. The same probability
/// applies to losing some fields, and to losing a day.
const GAP_PROBABILITY: f64 = 0.03;

pub struct Plan<'a> {
    pub periods: Vec<Period>,
    pub schedule: Schedule<'a>,
    /// Ends a timed training early if there is too little data to use the time without overfitting.
    pub may_end_early: bool,
}

impl Plan<'_> {
    pub(crate) fn schedule(&self, dates: &IssueDates, dates_per_batch: usize) -> Schedule<'_> {
        let steps =
            (EPOCHS * dates.training.len()).div_ceil(BATCHES_PER_STEP * dates_per_batch).max(MIN_STEPS);
        match self.schedule.budget {
            Budget::Time(time) if self.may_end_early => {
                Schedule { budget: Budget::Either(steps, time), ..self.schedule }
            }
            _ => self.schedule,
        }
    }
}

pub struct Design {
    pub backbone: BackboneKind,
    pub objective: Objective,
    /// The number of channels per cell. The default depends on the number of fields.
    pub width: Option<usize>,
    pub max_step_days: usize,
    /// The most steps in a roll-out. Diffusion learns from single steps.
    pub rollout_steps: usize,
    /// Overrides of the default loss weights, by field name.
    pub loss_weights: Vec<(String, f32)>,
    /// The extra weight of heavy rain in the CRPS, 0 or more. It gives the members heavier tails.
    pub heavy_rain_weight: f64,
}

/// Trains an emulator on the archive's days inside the plan's periods, and returns its file.
pub fn train(archive: &Archive, plan: &Plan, design: &Design) -> Result<Vec<u8>> {
    let weights = loss_weights(archive, design)?;
    let domain = Domain::fit(archive, &plan.periods, plan.schedule.progress)?;
    let rollout_steps = if design.objective == Objective::Diffusion { 1 } else { design.rollout_steps };
    let max_lead_days = rollout_steps.max(design.max_step_days).max(ALERT_WINDOW_DAYS);
    let dates = IssueDates::new(archive, &domain, max_lead_days, |_| Ok(true))?;
    let width = design.width.unwrap_or((16 * domain.fields.len().div_ceil(6)).clamp(32, 128));
    let config = Config::new(design.backbone, width, &domain.layout);
    let mut card = Card {
        config,
        domain,
        objective: design.objective,
        max_step_days: design.max_step_days,
        rollout_steps,
        training: Report::default(),
        blend_weights: None,
    };

    let mut fresh = Weights::fresh(plan.schedule.seed);
    let (stepper, loss) =
        (Stepper::new(&card, &mut fresh)?, Loss::new(&card.domain, &weights, design.heavy_rain_weight)?);
    let schedule = plan.schedule(&dates, dates_per_batch(&card.domain));
    let validation_dates = dates.validation.clone();
    let training = Training { card: &card, archive, stepper, loss, dates, max_lead_days };
    let (trained, report) = learn::train(
        &training,
        &fresh,
        schedule,
        &(&card, card.domain.hash(), weights, design.heavy_rain_weight),
    )?;
    card.training = report;
    // A single forecast has no members to blend.
    if card.objective != Objective::Mse {
        let emulator = Emulator::from_bytes(&card.encode(trained.clone())?)?;
        card.blend_weights = measure_weights(&emulator, archive, &validation_dates, plan.schedule.progress)?;
    }
    card.encode(trained)
}

fn loss_weights(archive: &Archive, design: &Design) -> Result<Vec<f32>> {
    let names: Vec<&str> = archive.fields.iter().map(|field| field.name.as_str()).collect();
    if let Some((name, _)) = design.loss_weights.iter().find(|(name, _)| !names.contains(&name.as_str())) {
        return Err(Error::Data(format!(
            "there is no {name:?} to give a weight; the weather has {}",
            names.join(", ")
        )));
    }
    let weight = |field: &gauges::Field| {
        let default = match field.variable {
            Some(Variable::Precipitation | Variable::Temperature) => 2.0,
            _ => 0.3,
        };
        design
            .loss_weights
            .iter()
            .rfind(|(name, _)| *name == field.name)
            .map_or(default, |(_, weight)| *weight)
    };
    Ok(archive.fields.iter().map(weight).collect())
}

pub(crate) fn dates_per_batch(domain: &Domain) -> usize {
    CELLS_PER_BATCH.div_ceil(domain.layout.cells()).clamp(*DATES_PER_BATCH.start(), *DATES_PER_BATCH.end())
}

struct Training<'a> {
    card: &'a Card,
    archive: &'a Archive,
    stepper: Stepper,
    loss: Loss,
    dates: IssueDates,
    /// The longest lead of any roll-out.
    max_lead_days: usize,
}

impl Training<'_> {
    fn state(&self, date: Date) -> Result<Vec<f32>> {
        Ok(self.card.domain.state(&self.archive.days.get(date)?, date))
    }

    fn initial_states(&self, issue_date: Date, rng: &mut Rng) -> Result<[Vec<f32>; 2]> {
        let mut days = [self.state(add_days(issue_date, -2))?, self.state(add_days(issue_date, -1))?];
        let (cells, fields) = (self.card.domain.layout.cells(), self.card.domain.fields.len());
        let [lost_cells, lost_fields] = [cells, fields].map(|count| {
            let share = if rng.random_bool(GAP_PROBABILITY) { rng.random::<f64>() } else { 0.0 };
            (0..count).map(|_| share > 0.0 && rng.random_bool(share)).collect::<Vec<_>>()
        });
        for day in &mut days {
            for (cell, &is_lost) in day.chunks_mut(fields).zip(&lost_cells) {
                cell.iter_mut()
                    .zip(&lost_fields)
                    .filter(|(_, lost)| is_lost || **lost)
                    .for_each(|(value, _)| *value = f32::NAN);
            }
        }
        // A step that follows a multi-day step also lacks the older day, so such models see that more often.
        if rng.random_bool(if self.card.max_step_days > 1 { 0.3 } else { GAP_PROBABILITY }) {
            days[0].fill(f32::NAN);
        }
        Ok(days)
    }

    /// The mean loss over roll-outs of `steps` steps, from `count` random dates.
    fn loss(
        &self,
        stepper: &Stepper,
        dates: &[Date],
        count: usize,
        steps: usize,
        rng: &mut Rng,
    ) -> Result<Tensor> {
        let domain = &self.card.domain;
        let issues: Vec<Date> = dates.choose_multiple(rng, count).copied().collect();
        let initial_states: Vec<_> =
            issues.iter().map(|&date| self.initial_states(date, rng)).collect::<Result<_>>()?;
        let starts: Vec<Start> = issues
            .iter()
            .zip(&initial_states)
            .map(|(&issue_date, [before, now])| Start { issue_date, days: [before, now] })
            .collect();
        // The fair CRPS needs two members.
        let starts = starts.repeat(if stepper.objective == Objective::Crps { 2 } else { 1 });
        let mut rollout =
            Rollout::new(stepper, domain, &starts, starts.iter().map(|_| Rng::from_rng(rng)).collect())?;

        let (mut lead, mut losses, mut errors, mut total) = (0, Vec::new(), Vec::new(), 0.0);
        while losses.len() < steps && lead < self.max_lead_days {
            // At least half of the steps are one day long, because the river model uses daily steps.
            let days = if rng.random() {
                1
            } else {
                rng.random_range(1..=self.card.max_step_days.min(self.max_lead_days - lead))
            };
            lead += days;
            let states: Vec<_> = issues
                .iter()
                .map(|&date| self.state(gauges::valid_date(date, lead)))
                .collect::<Result<_>>()?;
            let loss = if stepper.objective == Objective::Diffusion {
                let truth = Truth::for_diffusion(domain, states.concat(), domain.fields.len())?;
                let (conditions, targets) =
                    (rollout.conditions(days)?, (rollout.output_for(&truth.values, days)? * &truth.known)?);
                self.loss.squared(
                    &diffusion::errors(&stepper.network, &conditions, &targets, &mut rollout.rngs)?,
                    &truth,
                )?
            } else {
                rollout.step(days)?;
                self.loss.ensemble_loss(
                    &rollout.now,
                    &Truth::new(domain, &states.concat(), domain.fields.len())?,
                    &mut errors,
                )?
            };
            // Later steps weigh less: their errors are mostly noise, which would hide the first's signal.
            let weight = (losses.len() as f64 + 1.0).sqrt().recip();
            total += weight;
            losses.push((loss * weight)?);
        }
        Ok((Tensor::stack(&losses, 0)?.sum_all()? / total)?)
    }
}

impl learn::Objective for Training<'_> {
    fn peak_learning_rate(&self) -> f64 {
        LEARNING_RATE
    }

    fn early_penalty(&self) -> f64 {
        EARLY_PENALTY
    }

    fn batch_loss(&self, rng: &mut Rng, progress: f64) -> Result<Tensor> {
        // Both batches of a step draw the same length, so that neither thread waits for the other.
        let steps = seeded("roll-out", &[progress.to_bits()]).random_range(1..=self.card.rollout_steps);
        let steps = if progress < ROLLOUTS_FROM { 1 } else { steps };
        self.loss(&self.stepper, &self.dates.training, dates_per_batch(&self.card.domain), steps, rng)
    }

    fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
        if self.dates.validation.is_empty() {
            return Ok(None);
        }
        let (stepper, count) =
            (Stepper::new(self.card, &mut weights.clone())?, 2 * dates_per_batch(&self.card.domain));
        let loss = learn::mean_loss(VALIDATION_BATCHES, |rng| {
            self.loss(&stepper, &self.dates.validation, count, self.card.rollout_steps, rng)
        })?;
        Ok(Some(loss))
    }
}
