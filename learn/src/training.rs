//! The training loop, with a learning-rate schedule that fits a budget of steps or time.

use std::time::{Duration, Instant};

use candle_core::{Tensor, Var, backprop::GradStore};
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Checkpoints, Error, Progress, Report, Result, Rng, Weights,
    checkpoint::{Checkpoint, Position},
    optimiser::Optimiser,
    seeded,
};

/// A step averages this many batches, one per thread. The number is fixed so that a seed gives the same model
/// on any number of cores.
pub const BATCHES_PER_STEP: usize = 2;
/// The learning rate rises over this share of the budget, then falls linearly to zero.
const WARM_UP_SHARE: f64 = 0.02;
const MAX_GRADIENT_NORM: f64 = 1.0;
/// How many times the validation loss is computed during a training.
const VALIDATION_COUNT: f64 = 20.0;
const CHECKPOINT_EVERY: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Budget {
    /// Repeatable: the same seed gives the same model.
    Steps(usize),
    Time(Duration),
    /// Whichever is used up first.
    Either(usize, Duration),
}

impl Budget {
    fn share_used(self, steps: usize, elapsed: Duration) -> f64 {
        match self {
            Self::Steps(total) => steps as f64 / total as f64,
            Self::Time(total) => elapsed.div_duration_f64(total),
            Self::Either(total, time) => (steps as f64 / total as f64).max(elapsed.div_duration_f64(time)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    pub budget: Budget,
    pub seed: u64,
    pub checkpoints: Option<&'a Checkpoints>,
    pub progress: &'a Progress,
}

/// The loss function that training minimises.
pub trait Objective: Sync {
    fn peak_learning_rate(&self) -> f64;

    /// The loss of one random batch. `progress` runs from 0 to 1 over the training.
    fn batch_loss(&self, rng: &mut Rng, progress: f64) -> Result<Tensor>;

    /// The fraction added to the validation loss at the start of training; it falls to zero by the end. While
    /// the learning rate is high, a low loss is often just noise.
    fn early_penalty(&self) -> f64 {
        0.0
    }

    /// The loss of these weights on the validation days. If it is `Some`, training keeps the best weights.
    fn validation_loss(&self, _weights: &Weights) -> Result<Option<f64>> {
        Ok(None)
    }
}

/// Trains the `weights` that `objective` was built on, and returns the best ones. `identity` distinguishes
/// this training's checkpoint from checkpoints of other data and settings.
pub fn train(
    objective: &impl Objective,
    weights: &Weights,
    schedule: Schedule,
    identity: &impl Serialize,
) -> Result<(Weights, Report)> {
    let Schedule { budget, seed, checkpoints, .. } = schedule;
    let checkpoint = checkpoints.map(|all| Checkpoint::new(all, &(identity, budget, seed))).transpose()?;
    let mut optimiser = Optimiser::new(weights)?;
    let (Position { mut report, elapsed: earlier }, mut best) = if let Some((position, state)) =
        checkpoint.as_ref().map(|saved| saved.load(schedule.progress)).transpose()?.flatten()
    {
        optimiser.restore(&state)?;
        (position, state.part("best/"))
    } else {
        let first = weights.snapshot()?;
        let loss = objective.validation_loss(&first)?;
        let report = Report { seed, validation_loss: loss, first_validation_loss: loss, ..Report::default() };
        (Position { report, elapsed: Duration::ZERO }, first)
    };

    let (started, mut saved) = (Instant::now(), Instant::now());
    let mut progress = budget.share_used(report.steps, earlier);
    let task = schedule.progress.resumed_task("training", (1000.0 * progress) as usize, 1000);
    while progress < 1.0 {
        let loss = step(objective, &mut optimiser, &report, progress)?;
        report.steps += 1;
        report.loss += (loss - report.loss) / report.steps.min(100) as f64;
        let elapsed = earlier + started.elapsed();
        let before = std::mem::replace(&mut progress, budget.share_used(report.steps, elapsed).min(1.0));
        task.update(
            (1000.0 * progress) as usize,
            &format!("step {}, loss {:.4}", report.steps, report.loss),
        )?;
        if (progress * VALIDATION_COUNT).floor() > (before * VALIDATION_COUNT).floor() {
            let snapshot = weights.snapshot()?;
            let penalty = objective.early_penalty() * (1.0 - progress);
            let validation = objective.validation_loss(&snapshot)?.map(|loss| loss + penalty * loss.abs());
            if validation.zip(report.validation_loss).is_none_or(|(now, best)| now < best) {
                (best, report.validation_loss) = (snapshot, validation);
            }
        }
        let is_due = report.steps == 1 || progress == 1.0 || saved.elapsed() > CHECKPOINT_EVERY;
        if let Some(checkpoint) = checkpoint.as_ref().filter(|_| is_due) {
            checkpoint.save(Position { report, elapsed }, &optimiser.state().with_part("best/", &best))?;
            saved = Instant::now();
        }
    }
    Ok((best, report))
}

/// The mean loss over a fixed set of batches, for [`Objective::validation_loss`].
pub fn mean_loss(batches: usize, loss: impl Fn(&mut Rng) -> Result<Tensor> + Sync) -> Result<f64> {
    let batch = |batch| Ok(f64::from(loss(&mut seeded("validation", &[batch as u64]))?.to_scalar::<f32>()?));
    let losses: Vec<f64> = (0..batches).into_par_iter().map(batch).collect::<Result<_>>()?;
    Ok(losses.iter().sum::<f64>() / batches as f64)
}

/// Takes one optimiser step, and returns the loss before the step.
fn step(
    objective: &impl Objective,
    optimiser: &mut Optimiser,
    report: &Report,
    progress: f64,
) -> Result<f64> {
    let batch = |batch| {
        let loss = objective
            .batch_loss(&mut seeded("batch", &[report.seed, report.steps as u64, batch]), progress)?;
        Ok((f64::from(loss.to_scalar::<f32>()?), loss.backward()?))
    };
    let (losses, gradients): (Vec<f64>, Vec<GradStore>) =
        (0..BATCHES_PER_STEP as u64).into_par_iter().map(batch).collect::<Result<_>>()?;
    let loss = losses.iter().sum::<f64>() / losses.len() as f64;
    let gradients = clipped_mean(&optimiser.variables(), &gradients)?;
    let gradients = gradients.filter(|_| loss.is_finite()).ok_or(Error::Diverged(report.steps))?;
    let rate = objective.peak_learning_rate() * (0.05 + progress / WARM_UP_SHARE).min(1.0 - progress);
    optimiser.step(&gradients, rate, report.steps + 1)?;
    Ok(loss)
}

/// The batches' mean gradient, clipped to `MAX_GRADIENT_NORM`; `None` if it is not finite.
fn clipped_mean(variables: &[Var], batches: &[GradStore]) -> Result<Option<Vec<Tensor>>> {
    let share = 1.0 / batches.len() as f64;
    let mut sums = Vec::new();
    let mut squares = 0.0;
    for variable in variables {
        let mut sum = variable.zeros_like()?;
        for batch in batches {
            // A few of candle's layers pass no gradient, and candle's optimiser would not report that.
            let no_gradient = || {
                candle_core::Error::msg(format!("a weight of shape {:?} has no gradient", variable.dims()))
            };
            sum = (sum + batch.get(variable).ok_or_else(no_gradient)?)?;
        }
        squares += f64::from(sum.sqr()?.sum_all()?.to_scalar::<f32>()?);
        sums.push(sum);
    }
    let norm = share * f64::sqrt(squares);
    let factor = share * (MAX_GRADIENT_NORM / norm).min(1.0);
    let mean = sums.iter().map(|sum| sum * factor).collect::<candle_core::Result<_>>()?;
    Ok(norm.is_finite().then_some(mean))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::normal;

    /// A quadratic loss with its minimum at 3. The validation loss is lowest at `validation_optimum`.
    struct Quadratic {
        weight: Tensor,
        validation_optimum: Option<f32>,
    }

    fn value(weights: &Weights) -> f32 {
        weights.tensors["w"].to_vec1::<f32>().unwrap()[0]
    }

    impl Objective for Quadratic {
        fn peak_learning_rate(&self) -> f64 {
            0.05
        }

        fn batch_loss(&self, rng: &mut Rng, _: f64) -> Result<Tensor> {
            Ok((&self.weight - f64::from(3.0 + 0.1 * normal(rng)))?.sqr()?.sum_all()?)
        }

        fn validation_loss(&self, weights: &Weights) -> Result<Option<f64>> {
            Ok(self.validation_optimum.map(|best| f64::from(value(weights) - best).abs()))
        }
    }

    fn trained(validation_optimum: Option<f32>, with_unused_weight: bool) -> Result<f32> {
        let mut weights = Weights::fresh(0);
        let quadratic = Quadratic { weight: weights.get("w", &[1], 0.0, |_| 0.0)?, validation_optimum };
        if with_unused_weight {
            weights.get("idle", &[2], 0.0, |_| 0.0)?;
        }
        Ok(value(
            &train(
                &quadratic,
                &weights,
                Schedule {
                    budget: Budget::Steps(300),
                    seed: 0,
                    checkpoints: None,
                    progress: &Progress::default(),
                },
                &(),
            )?
            .0,
        ))
    }

    #[test]
    fn training_converges_repeatably_and_keeps_the_best_weights() {
        assert!((trained(None, false).unwrap() - 3.0).abs() < 0.05);
        assert_eq!(trained(None, false).unwrap(), trained(None, false).unwrap());
        assert!((trained(Some(1.5), false).unwrap() - 1.5).abs() < 0.4);
    }

    #[test]
    fn a_weight_without_a_gradient_stops_the_training() {
        assert!(trained(None, true).unwrap_err().to_string().contains("no gradient"));
    }
}
