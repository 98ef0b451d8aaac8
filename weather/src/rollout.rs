//! Stepping the weather on, for training and for forecasts alike.

use candle_core::{Result, Tensor};
use gauges::{Date, add_days};
use learn::{Rng, Weights, device};
use serde::{Deserialize, Serialize};

use crate::{
    Domain,
    diffusion::{self, LEVEL_WIDTH},
    domain::SEASON_WIDTH,
    emulator::Card,
    layout::Position,
    network::Network,
    noise::{self, Noise},
};

/// The season, the share of the cell's fields that were missing, the step's length, whether the last
/// day's change is unknown, and whether the state is the network's own.
const CONTEXT_WIDTH: usize = SEASON_WIDTH + 4;
/// Rain starts out wet: a member that is always dry would get no gradient.
const RAIN_OFFSET: f32 = 0.2;
/// Steps whose size is worked out ahead.
pub const MAX_STEP_DAYS: usize = 10;

/// What an emulator is trained for, which is also how it makes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// One best guess.
    Mse,
    /// Noise goes in, and each pass gives a member (as in Lang et al. 2024, AIFS-CRPS).
    #[default]
    Crps,
    Diffusion,
}

gauges::named!(Objective { Mse => "mse", Crps => "crps", Diffusion => "diffusion" });

/// A network with all that it needs to make a step. Each tensor is `[cells, fields]`.
pub struct Stepper {
    pub network: Network,
    pub objective: Objective,
    /// Whether it was trained on roll-outs, and so can allow for how its own states differ from real ones.
    knows_own_states: bool,
    positions: Vec<Position>,
    /// 1 for the smooth fields, which move by a step, and 0 for rain, which is given directly.
    kept: Tensor,
    /// 0 for a field that the cell lacks.
    held: Tensor,
    offset: Tensor,
    /// For each length from one day on, the usual size of a step.
    step_sizes: Vec<Tensor>,
    bounds: [Tensor; 2],
}

impl Stepper {
    pub fn new(card: &Card, weights: &mut Weights) -> Result<Self> {
        let &Card { ref domain, ref config, objective, max_step_days, rollout_steps, .. } = card;
        let fields = domain.fields.len();
        let chance = match objective {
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
                [2 * fields + CONTEXT_WIDTH + chance, fields],
                weights,
            )?,
            objective,
            knows_own_states: rollout_steps > 1,
            positions: domain.layout.positions(),
            kept: domain.tensor(|_, is_rain| f32::from(!is_rain))?,
            held: domain.tensor(|_, _| 1.0)?,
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

/// Members on their way. States are `[members, cells, fields]`.
#[derive(Clone)]
pub struct Rollout<'a> {
    stepper: &'a Stepper,
    domain: &'a Domain,
    /// Each member's own, which no other member's draws can disturb.
    pub rngs: Vec<Rng>,
    /// Those of `now`.
    dates: Vec<Date>,
    pub now: Tensor,
    /// Since the day before, and zero for a member that `lacks_change`, as after a longer step.
    change: Tensor,
    lacks_change: Vec<bool>,
    /// `[members, cells]`. It is empty after the first step.
    missing: Vec<f32>,
}

impl<'a> Rollout<'a> {
    /// A missing value enters as a dry day of the usual weather, and is flagged.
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

    /// The network's inputs for a step of so many days, less any that diffusion adds.
    pub fn conditions(&mut self, days: usize) -> Result<Vec<Tensor>> {
        let (positions, takes_noise) = (&self.stepper.positions, self.stepper.objective == Objective::Crps);
        let mut context =
            Vec::with_capacity(self.rngs.len() * positions.len() * (CONTEXT_WIDTH + noise::FIELDS));
        let (mut missing, length) = (self.missing.iter(), (days as f32).ln());
        let is_own = f32::from(self.missing.is_empty() && self.stepper.knows_own_states);
        for ((&date, &lacks_change), rng) in self.dates.iter().zip(&self.lacks_change).zip(&mut self.rngs) {
            let noise = takes_noise.then(|| Noise::draw(rng));
            for (season, &position) in self.domain.season(add_days(date, days as i64)).zip(positions) {
                context.extend_from_slice(&season);
                context.extend_from_slice(&[
                    missing.next().copied().unwrap_or(0.0),
                    length,
                    lacks_change.into(),
                    is_own,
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
        let (conditions, Stepper { network, objective, step_sizes, bounds: [least, most], .. }) =
            (self.conditions(days)?, self.stepper);
        let output = match objective {
            Objective::Diffusion => {
                diffusion::sample(network, &conditions, &self.stepper.held, &mut self.rngs)?
            }
            _ => network.forward(&conditions)?,
        };
        let next = (self.base()? + output.broadcast_mul(&step_sizes[days - 1])?)?;
        let bounded =
            (next.broadcast_sub(least)?.relu()? - next.broadcast_sub(most)?.relu()?)?.broadcast_add(least)?;
        // Bounds would turn NaN into a dry day. Zero times it brings it back, to be noticed.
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
        self.now.broadcast_mul(&self.stepper.kept)?.broadcast_add(&self.stepper.offset)
    }

    /// The output that would lead to this state.
    pub fn output_for(&self, next: &Tensor, days: usize) -> Result<Tensor> {
        (next - self.base()?)?.broadcast_div(&self.stepper.step_sizes[days - 1].maximum(1e-3)?)
    }
}
