//! Autoregressive roll-outs of the weather, for both training and forecasts.

use candle_core::{Result, Tensor};
use gauges::{Date, add_days};
use learn::{Rng, Weights, device};

use crate::{
    Domain,
    card::{Card, Objective},
    diffusion::{self, LEVEL_WIDTH},
    domain::SEASON_WIDTH,
    layout::Position,
    network::Network,
    noise::{self, Noise},
};

/// The season, the share of the cell's fields that were missing, the step's length, whether the last day's
/// change is unknown, and whether the state is predicted rather than observed.
const CONTEXT_WIDTH: usize = SEASON_WIDTH + 4;
/// Rain is initialised above zero, because a member that is always dry would get no gradient.
const RAIN_OFFSET: f32 = 0.2;
/// The longest step whose scale is precomputed.
pub const MAX_STEP_DAYS: usize = 10;

/// A network with the constants that it needs to make a step. Each tensor is `[cells, fields]`.
pub struct Stepper {
    pub network: Network,
    pub objective: Objective,
    /// Whether the network was trained on roll-outs, and so can correct for the bias of its predicted states.
    is_trained_on_rollouts: bool,
    positions: Vec<Position>,
    /// 1 for smooth fields, which are predicted as a change, and 0 for rain, which is predicted directly.
    residual_mask: Tensor,
    /// 0 for a field that the cell lacks.
    mask: Tensor,
    offset: Tensor,
    /// The standard deviation of a step's change, for steps of 1, 2, ... days.
    step_sizes: Vec<Tensor>,
    bounds: [Tensor; 2],
}

impl Stepper {
    pub fn new(card: &Card, weights: &mut Weights) -> Result<Self> {
        let &Card { ref domain, ref config, objective, max_step_days, rollout_steps, .. } = card;
        let fields = domain.fields.len();
        let noise_width = match objective {
            Objective::Mse => 0,
            Objective::Crps => noise::FIELDS,
            Objective::Diffusion => fields + LEVEL_WIDTH,
        };
        let step_size = |days: usize| {
            domain.tensor(|scale, is_rain| {
                if is_rain { 1.0 } else { (2.0 - 2.0 * scale.persistence.powi(days as i32)).sqrt() }
            })
        };
        Ok(Self {
            network: Network::new(
                config,
                &domain.layout,
                [2 * fields + CONTEXT_WIDTH + noise_width, fields],
                weights,
            )?,
            objective,
            is_trained_on_rollouts: rollout_steps > 1,
            positions: domain.layout.positions(),
            residual_mask: domain.tensor(|_, is_rain| f32::from(!is_rain))?,
            mask: domain.tensor(|_, _| 1.0)?,
            offset: domain.tensor(|_, is_rain| RAIN_OFFSET * f32::from(is_rain))?,
            step_sizes: (1..=max_step_days.min(MAX_STEP_DAYS)).map(step_size).collect::<Result<_>>()?,
            bounds: domain.bounds()?,
        })
    }
}

/// The [`Domain::state`] of the two days before an issue date, the older first.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub issue_date: Date,
    pub days: [&'a [f32]; 2],
}

/// A roll-out in progress. States are `[members, cells, fields]`.
#[derive(Clone)]
pub struct Rollout<'a> {
    stepper: &'a Stepper,
    domain: &'a Domain,
    /// One generator per member, so that members do not affect each other's random numbers.
    pub rngs: Vec<Rng>,
    /// The date of each member's `now`.
    dates: Vec<Date>,
    pub now: Tensor,
    /// The change since the day before. It is zero for a member that `lacks_change`, as after a longer step.
    change: Tensor,
    lacks_change: Vec<bool>,
    /// `[members, cells]`: the share of fields missing from the initial state. Empty after the first step.
    missing: Vec<f32>,
}

impl<'a> Rollout<'a> {
    /// Starts a roll-out. A missing value is flagged, and replaced by no rain or by the seasonal mean.
    pub fn new(stepper: &'a Stepper, domain: &'a Domain, starts: &[Start], rngs: Vec<Rng>) -> Result<Self> {
        let (cells, fields) = (domain.layout.cells(), domain.fields.len());
        let tensor = |value: fn(f32, f32) -> f32| {
            let pairs = starts.iter().flat_map(|Start { days: [before, now], .. }| before.iter().zip(*now));
            let values = pairs
                .map(|(&before, &now)| value(before, now))
                .map(|value| if value.is_nan() { 0.0 } else { value });
            Tensor::from_iter(values, device())?.reshape((starts.len(), cells, fields))
        };
        let missing = starts
            .iter()
            .flat_map(|start| start.days[1].chunks(fields).zip(domain.scales.chunks(fields)))
            .map(|(values, scales)| {
                values
                    .iter()
                    .zip(scales)
                    .filter(|(value, scale)| value.is_nan() && !scale.std.is_nan())
                    .count() as f32
                    / fields as f32
            });
        Ok(Self {
            stepper,
            domain,
            rngs,
            dates: starts.iter().map(|start| add_days(start.issue_date, -1)).collect(),
            now: tensor(|_, now| now)?,
            change: tensor(|before, now| now - before)?,
            lacks_change: starts
                .iter()
                .map(|start| start.days[0].iter().all(|value| value.is_nan()))
                .collect(),
            missing: missing.collect(),
        })
    }

    /// The network's inputs for a step of `days` days, without the inputs that diffusion adds.
    pub fn conditions(&mut self, days: usize) -> Result<Vec<Tensor>> {
        let (positions, takes_noise) = (&self.stepper.positions, self.stepper.objective == Objective::Crps);
        let mut context =
            Vec::with_capacity(self.rngs.len() * positions.len() * (CONTEXT_WIDTH + noise::FIELDS));
        let (mut missing, length) = (self.missing.iter(), (days as f32).ln());
        let is_predicted = f32::from(self.missing.is_empty() && self.stepper.is_trained_on_rollouts);
        for ((&date, &lacks_change), rng) in self.dates.iter().zip(&self.lacks_change).zip(&mut self.rngs) {
            let noise = takes_noise.then(|| Noise::draw(rng));
            for (season, &position) in self.domain.season(add_days(date, days as i64)).zip(positions) {
                context.extend_from_slice(&season);
                context.extend_from_slice(&[
                    missing.next().copied().unwrap_or(0.0),
                    length,
                    lacks_change.into(),
                    is_predicted,
                ]);
                if let Some(noise) = &noise {
                    context.extend_from_slice(&noise.at(position));
                }
            }
        }
        Ok(vec![
            self.now.clone(),
            self.change.clone(),
            Tensor::from_vec(context, (self.rngs.len(), positions.len(), ()), device())?,
        ])
    }

    pub fn step(&mut self, days: usize) -> Result<()> {
        let (conditions, Stepper { network, objective, step_sizes, bounds: [lower, upper], .. }) =
            (self.conditions(days)?, self.stepper);
        let output = match objective {
            Objective::Diffusion => {
                diffusion::sample(network, &conditions, &self.stepper.mask, &mut self.rngs)?
            }
            _ => network.forward(&conditions)?,
        };
        let next = (self.base()? + output.broadcast_mul(&step_sizes[days - 1])?)?;
        let bounded = (next.broadcast_sub(lower)?.relu()? - next.broadcast_sub(upper)?.relu()?)?
            .broadcast_add(lower)?;
        // Clamping would turn NaN into a dry day. Adding zero times the value restores NaN for detection.
        let next = (bounded + (next.detach() * 0.0)?)?;
        self.change = if days == 1 { (&next - &self.now)? } else { next.zeros_like()? };
        self.lacks_change.fill(days > 1);
        self.missing.clear();
        self.now = next;
        for date in &mut self.dates {
            *date = add_days(*date, days as i64);
        }
        Ok(())
    }

    fn base(&self) -> Result<Tensor> {
        self.now.broadcast_mul(&self.stepper.residual_mask)?.broadcast_add(&self.stepper.offset)
    }

    /// The network output that would lead to the state `next`.
    pub fn output_for(&self, next: &Tensor, days: usize) -> Result<Tensor> {
        (next - self.base()?)?.broadcast_div(&self.stepper.step_sizes[days - 1].maximum(1e-3)?)
    }
}
