//! The second head: the distribution of the highest daily flow from lead 1 up to each lead.

use candle_core::{Result, Tensor};
use candle_nn::{Linear, ops};
use learn::Weights;

use crate::head::{Mixtures, with_rows_last};

const INNER_WIDTH: usize = 64;
const FEATURES: usize = 4;

pub struct HighestHead([Linear; 2]);

impl HighestHead {
    pub fn new(weights: &mut Weights, cells: usize, components: usize) -> Result<Self> {
        Ok(Self([
            weights.linear("highest.inner", [cells + FEATURES, INNER_WIDTH], 1.0, |_| 0.0)?,
            weights.linear("highest.outer", [INNER_WIDTH, 5 * components], 0.3, |_| 0.0)?,
        ]))
    }

    /// Takes `hidden [leads, rows, cells]`, and the `daily` mixtures of the same `leads × rows`. Each component starts
    /// from a multiple of the highest daily mean so far, so the result grows with the rain as the daily flows do.
    pub fn forward(&self, hidden: &Tensor, daily: &Mixtures) -> Result<Mixtures> {
        // `[leads, 2, rows]`: each day's mean and spread.
        let days =
            [daily.mean()?, daily.spread()?].map(|values| values.detach().reshape((hidden.dim(0)?, ())));
        let days = Tensor::stack(&days.into_iter().collect::<Result<Vec<_>>>()?, 1)?;
        let mut so_far = vec![days.get(0)?];
        for lead in 1..days.dim(0)? {
            so_far.push(so_far[lead - 1].maximum(&days.get(lead)?)?);
        }
        let so_far = Tensor::stack(&so_far, 0)?;
        let features = Tensor::cat(&[(&so_far + 0.02)?.log()?, (days / (&so_far + 0.01)?)?], 1)?;
        let features = features.transpose(0, 1)?.contiguous()?.flatten_from(1)?;
        // Two products are cheaper than a copy of the hidden states beside the features.
        let (weight, cells) = (self.0[0].weight(), hidden.dim(2)?);
        let of_features =
            Linear::new(weight.narrow(1, cells, FEATURES)?.contiguous()?, self.0[0].bias().cloned());
        let of_hidden = weight.narrow(1, 0, cells)?.contiguous()?.matmul(&hidden.flatten_to(1)?.t()?)?;
        let inner = (of_hidden + with_rows_last(&of_features, &features)?)?.relu()?;
        let raw = with_rows_last(&self.0[1], &inner)?.chunk(5, 0)?;
        let multiple = (ops::sigmoid(&(&raw[4] - 1.1)?)? * 4.0)?;
        let passed = multiple.broadcast_mul(&so_far.narrow(1, 0, 1)?.flatten_all()?)?;
        Mixtures::new([&raw[0], &(&raw[1] * 0.1)?, &raw[2], &raw[3]], &passed, 0.1)
    }
}
