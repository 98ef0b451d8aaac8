//! The network: statics and a hindcast LSTM, a handoff, a forecast LSTM, one head for both, and one for the highest flow.

use std::ops::Range;

use candle_core::{DType, Result, Tensor};
use candle_nn::Linear;
use learn::{Weights, device};
use serde::{Deserialize, Serialize};

use crate::{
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
    pub cells: usize,
    statics: Linear,
    hindcast: Lstm,
    handoff: [Linear; 2],
    forecast: Lstm,
    pub head: Head,
    /// Networks of format 1 have none.
    pub highest_head: Option<HighestHead>,
}

/// The hindcast's inputs on some days. The networks of an ensemble share them.
pub struct Past<'a> {
    sequences: Vec<&'a Sequence<'a>>,
    days: Range<usize>,
    /// `[days, basins, inputs]`
    inputs: Tensor,
    /// `[basins, statics]`
    statics: Tensor,
}

impl<'a> Past<'a> {
    pub fn new(sequences: Vec<&'a Sequence<'a>>, days: Range<usize>) -> Result<Self> {
        let mut inputs = Vec::new();
        for day in days.clone() {
            for sequence in &sequences {
                sequence.push_hindcast_inputs(day, &mut inputs);
            }
        }
        let inputs = Tensor::from_vec(inputs, (days.len(), sequences.len(), ()), device())?;
        let statics = Tensor::from_iter(sequences.iter().flat_map(|sequence| sequence.statics()), device())?;
        Ok(Self { statics: statics.reshape((sequences.len(), ()))?, sequences, days, inputs })
    }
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

    /// The hidden and the cell state of basins that have seen no weather, as `[basins, 2 cells]`.
    pub fn empty_state(&self, basins: usize) -> Result<Tensor> {
        Tensor::zeros((basins, 2 * self.cells), DType::F32, device())
    }

    fn embedded(&self, past: &Past) -> Result<Tensor> {
        past.statics.apply(&self.statics)?.tanh()
    }

    /// The state after the last of these days.
    pub fn advance(&self, past: &Past, state: &Tensor) -> Result<Tensor> {
        let last = past.days.len() - 1;
        let outputs = Outputs { first_step: last, cell_steps: vec![last] };
        self.hindcast
            .forward(&past.inputs, &self.embedded(past)?, state, outputs)?
            .transpose(0, 1)?
            .flatten_from(1)
    }

    /// Runs the days of `past` from a state. The days before `first_output` are warm-up. A forecast can branch off
    /// after each of the `branch_days`.
    pub fn hindcast(
        &self,
        past: &Past,
        state: &Tensor,
        first_output: usize,
        branch_days: &[usize],
    ) -> Result<Hindcast> {
        let (Past { sequences, days: read, .. }, embedded) = (past, self.embedded(past)?);
        let (basins, branches, days) = (sequences.len(), branch_days.len(), first_output..read.end);
        let outputs = Outputs {
            first_step: first_output - read.start,
            cell_steps: branch_days.iter().map(|day| day - read.start).collect(),
        };
        let states = self.hindcast.forward(&past.inputs, &embedded, state, outputs)?;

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

    /// Runs each branch of [`crate::branch::Branch::inputs`] from its row of `handoffs`. Returns hidden states
    /// `[leads, branches, cells]`.
    pub fn forecast(&self, handoffs: &Tensor, rows: &[u32], weather: &Tensor) -> Result<Tensor> {
        // The members of one forecast share their row, so its handoff is computed once.
        let distinct: Vec<u32> = rows.chunk_by(u32::eq).map(|same| same[0]).collect();
        let repeats = rows
            .chunk_by(u32::eq)
            .zip(0_u32..)
            .flat_map(|(same, index)| std::iter::repeat_n(index, same.len()));
        let handoffs = handoffs.index_select(&Tensor::new(distinct, device())?, 0)?;
        let state_width = 2 * self.cells;
        let state = handoffs.narrow(1, 0, state_width)?;
        let constants = handoffs.narrow(1, state_width, handoffs.dim(1)? - state_width)?.contiguous()?;
        // Cell states that store snow or groundwater grow without bound, so a softsign bounds them first.
        let squashed = (&state / state.abs()?.affine(0.25, 1.0)?)?;
        let change = Tensor::cat(&[&squashed, &constants], 1)?
            .apply(&self.handoff[0])?
            .relu()?
            .apply(&self.handoff[1])?;
        let start = self.forecast.start(&constants, &(state + change)?)?;
        self.forecast.run(
            weather,
            &start.index_select(&Tensor::from_iter(repeats, device())?, 0)?,
            Outputs::default(),
        )
    }
}
