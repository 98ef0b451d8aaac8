//! The network: statics and a hindcast LSTM, a handoff, a forecast LSTM, one head for both, and one for the highest flow.

use candle_core::{DType, Result, Tensor};
use candle_nn::Linear;
use learn::{Weights, device};
use serde::{Deserialize, Serialize};

use crate::{
    branch::Branch,
    head::Head,
    highest_head::HighestHead,
    inputs::{Inputs, WEATHER_WIDTH},
    lstm::{Lstm, Outputs},
    sequence::Sequence,
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The hidden size of each LSTM.
    pub cells: usize,
    pub static_embedding: usize,
    /// The number of Laplace distributions in the mixture.
    pub components: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { cells: 128, static_embedding: 64, components: 3 }
    }
}

pub struct Network {
    cells: usize,
    statics: Linear,
    hindcast: Lstm,
    handoff: [Linear; 2],
    forecast: Lstm,
    pub head: Head,
    /// Networks of format 1 have none.
    pub highest_head: Option<HighestHead>,
}

pub struct Hindcast {
    /// `[requested days, basins, cells]`
    pub hidden: Tensor,
    /// `[branch days × basins, features]`: the states and inputs that a forecast starts from.
    pub handoffs: Tensor,
}

impl Network {
    pub fn new(config: Config, inputs: &Inputs, weights: &mut Weights) -> Result<Self> {
        let Config { cells, static_embedding: embedding, components } = config;
        // The networks of an ensemble may differ in size.
        let cells = weights
            .iter()
            .find(|(name, _)| *name == "head.weight")
            .map_or(Ok(cells), |(_, head)| head.dim(1))?;
        Ok(Self {
            cells,
            statics: weights.linear("statics", [inputs.static_width(), embedding], 1.0, |_| 0.0)?,
            hindcast: Lstm::new(weights, "hindcast", inputs.hindcast_width(), embedding, cells)?,
            handoff: [
                weights.linear(
                    "handoff.inner",
                    [2 * cells + embedding + inputs.reading_width(), cells],
                    1.0,
                    |_| 0.0,
                )?,
                weights.linear("handoff.outer", [cells, 2 * cells], 0.1, |_| 0.0)?,
            ],
            forecast: Lstm::new(
                weights,
                "forecast",
                inputs.forecast_width(),
                embedding + inputs.reading_width(),
                cells,
            )?,
            head: Head::new(weights, cells, components)?,
            highest_head: inputs
                .is_format_2()
                .then(|| HighestHead::new(weights, cells, components))
                .transpose()?,
        })
    }

    /// Adds inputs for `count` more archives. Their weights are zero, so their forecasts start out trusted.
    pub fn add_archives(weights: &mut Weights, inputs: &Inputs, count: usize) -> Result<()> {
        weights.insert_rows("forecast.gates", inputs.forecast_width(), count * WEATHER_WIDTH)
    }

    /// Runs each basin's sequence over `days`, with all earlier days as warm-up. A forecast can branch off
    /// after each of the `branch_days`.
    pub fn hindcast(
        &self,
        sequences: &[&Sequence],
        days: std::ops::Range<usize>,
        branch_days: &[usize],
    ) -> Result<Hindcast> {
        let (basins, branches) = (sequences.len(), branch_days.len());
        let mut inputs = Vec::new();
        for day in 0..days.end {
            for sequence in sequences {
                sequence.push_hindcast_inputs(day, &mut inputs);
            }
        }
        let inputs = Tensor::from_vec(inputs, (days.end, basins, ()), device())?;
        let statics = Tensor::from_iter(sequences.iter().flat_map(|sequence| sequence.statics()), device())?;
        let embedded = statics.reshape((basins, ()))?.apply(&self.statics)?.tanh()?;
        let empty = Tensor::zeros((basins, 2 * self.cells), DType::F32, device())?;
        let outputs = Outputs { first_step: days.start, cell_steps: branch_days.to_vec() };
        let states = self.hindcast.forward(&inputs, &embedded, &empty, outputs)?;

        let slots = branch_days.iter().map(|day| day - days.start).chain(days.len()..days.len() + branches);
        let at_branches =
            states.index_select(&Tensor::from_iter(slots.map(|slot| slot as u32), device())?, 0)?;
        let readings =
            branch_days.iter().flat_map(|&day| sequences.iter().flat_map(move |s| s.reading(Some(day))));
        let handoffs = [
            at_branches.narrow(0, 0, branches)?,
            at_branches.narrow(0, branches, branches)?,
            embedded.broadcast_left(branches)?.contiguous()?,
            Tensor::from_iter(readings, device())?.reshape((branches, basins, ()))?,
        ];
        Ok(Hindcast {
            hidden: states.narrow(0, 0, days.len())?,
            handoffs: Tensor::cat(&handoffs, 2)?.flatten_to(1)?,
        })
    }

    /// Runs one branch from each row of [`Hindcast::handoffs`]. Returns hidden states `[leads, rows, cells]`.
    pub fn forecast(&self, handoffs: &Tensor, branches: &[Branch]) -> Result<Tensor> {
        let (mut weather, horizon_days) = (Vec::new(), Branch::horizon_days(branches));
        for lead in 1..=horizon_days {
            for branch in branches {
                branch.push_inputs(lead, &mut weather);
            }
        }
        let weather = Tensor::from_vec(weather, (horizon_days, branches.len(), ()), device())?;
        let state_width = 2 * self.cells;
        let state = handoffs.narrow(1, 0, state_width)?;
        let constants = handoffs.narrow(1, state_width, handoffs.dim(1)? - state_width)?.contiguous()?;
        // Cell states that store snow or groundwater grow without bound, so a softsign bounds them first.
        let squashed = (&state / state.abs()?.affine(0.25, 1.0)?)?;
        let change = Tensor::cat(&[&squashed, &constants], 1)?
            .apply(&self.handoff[0])?
            .relu()?
            .apply(&self.handoff[1])?;
        self.forecast.forward(&weather, &constants, &(state + change)?, Outputs::default())
    }
}
