//! An LSTM layer that runs a whole sequence as one operation, forward and backward.

mod cell;
#[cfg(feature = "cuda")]
mod cuda;
mod fused;

use candle_core::{Result, Tensor};
use candle_nn::{Linear, Module};
use learn::Weights;

/// A forget gate that starts open lets an untrained cell remember for months.
const FORGET_BIAS: f32 = 3.0;

pub struct Lstm {
    /// `[inputs + cells, 4 cells]`, with the gates in the order input, forget, candidate, output.
    weights: Tensor,
    /// Maps the inputs that are constant over a sequence to the gates' bias, once per sequence.
    bias: Linear,
}

/// Selects which states of a sequence are returned.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// The first step whose hidden state is returned. Earlier steps are warm-up.
    pub first_step: usize,
    /// The steps whose cell state is returned too.
    pub cell_steps: Vec<usize>,
}

impl Lstm {
    pub fn new(
        weights: &mut Weights,
        name: &str,
        inputs: usize,
        constants: usize,
        cells: usize,
    ) -> Result<Self> {
        let bias = |gate: usize| if gate / cells == 1 { FORGET_BIAS } else { 0.0 };
        let spread = (cells as f32).sqrt().recip();
        Ok(Self {
            weights: weights.get(&format!("{name}.gates"), &[inputs + cells, 4 * cells], spread, |_| 0.0)?,
            bias: weights.linear(&format!("{name}.constants"), [constants, 4 * cells], 0.5, bias)?,
        })
    }

    /// Takes `inputs [time, batch, inputs]`, `constants [batch, constants]` and the initial hidden and cell
    /// `state [batch, 2 cells]`. Returns `[selected hidden states + selected cell states, batch, cells]`.
    pub fn forward(
        &self,
        inputs: &Tensor,
        constants: &Tensor,
        state: &Tensor,
        outputs: Outputs,
    ) -> Result<Tensor> {
        self.run(inputs, &self.start(constants, state)?, outputs)
    }

    /// Each sequence's state and the bias of its gates, as `[batch, 6 cells]`.
    pub fn start(&self, constants: &Tensor, state: &Tensor) -> Result<Tensor> {
        Tensor::cat(&[state, &self.bias.forward(constants)?], 1)?.contiguous()
    }

    /// Like [`Self::forward`], from [`Self::start`].
    pub fn run(&self, inputs: &Tensor, start: &Tensor, outputs: Outputs) -> Result<Tensor> {
        run(inputs, start, &self.weights, outputs)
    }
}

fn run(inputs: &Tensor, start: &Tensor, weights: &Tensor, outputs: Outputs) -> Result<Tensor> {
    #[cfg(feature = "cuda")]
    if inputs.device().is_cuda() {
        return cuda::run(inputs, start, weights, &outputs);
    }
    fused::run(inputs, start, weights, outputs)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use candle_core::{DType, Device};
    use candle_nn::{LSTM, LSTMConfig, RNN, VarBuilder, rnn::LSTMState};

    use super::*;

    fn assert_close(what: &str, ours: &Tensor, reference: &Tensor) -> Result<()> {
        let largest = |tensor: &Tensor| tensor.abs()?.max_all()?.to_scalar::<f32>();
        let (error, size) = (largest(&(ours - reference)?)?, largest(reference)?);
        assert!(size > 0.0 && error < 2e-5 * size, "{what}: off by {error} in {size}");
        Ok(())
    }

    #[test]
    fn states_and_gradients_match_candles_lstm() -> Result<()> {
        assert_matches_candles_lstm(&Device::Cpu)
    }

    #[test]
    #[cfg(feature = "cuda")]
    fn gpu_states_and_gradients_match_candles_lstm() -> Result<()> {
        assert_matches_candles_lstm(&Device::new_cuda(0)?)
    }

    /// The reference always runs on the CPU.
    fn assert_matches_candles_lstm(device: &Device) -> Result<()> {
        for (steps, batch, width, cells) in
            [(1, 1, 1, 1), (12, 3, 5, 7), (30, 9, 4, 48), (5, 2, 3, 128), (3, 2, 3, 256)]
        {
            let mut drawn = Weights::fresh(steps as u64);
            let mut draw = |name, shape: &[usize]| drawn.get(name, shape, 0.6, |_| 0.0);
            let inputs = draw("inputs", &[steps, batch, width])?.detach();
            let (hidden, cell) = (draw("hidden", &[batch, cells])?, draw("cell", &[batch, cells])?);
            let (gates, bias) = (draw("gates", &[width + cells, 4 * cells])?, draw("bias", &[4 * cells])?);
            let outputs =
                Outputs { first_step: steps / 3, cell_steps: vec![steps - 1, steps / 2, steps / 2] };

            let start = Tensor::cat(&[&hidden, &cell, &bias.broadcast_left(batch)?], 1)?;
            let on_device = |start: &Tensor, gates: &Tensor| {
                run(
                    &inputs.to_device(device)?,
                    &start.to_device(device)?,
                    &gates.to_device(device)?,
                    outputs.clone(),
                )?
                .to_device(&Device::Cpu)
            };
            let (ours, untracked) =
                (on_device(&start, &gates)?, on_device(&start.detach(), &gates.detach())?);

            let named = HashMap::from([
                ("weight_ih_l0".to_owned(), gates.narrow(0, 0, width)?.t()?),
                ("weight_hh_l0".to_owned(), gates.narrow(0, width, cells)?.t()?),
                ("bias_ih_l0".to_owned(), bias.clone()),
                ("bias_hh_l0".to_owned(), bias.zeros_like()?),
            ]);
            let named = VarBuilder::from_tensors(named, DType::F32, &Device::Cpu);
            let states = LSTM::new(width, cells, LSTMConfig::default(), named)?
                .seq_init(&inputs.transpose(0, 1)?, &LSTMState::new(hidden.clone(), cell.clone()))?;
            let wanted = states[outputs.first_step..].iter().map(LSTMState::h);
            let wanted: Vec<_> =
                wanted.chain(outputs.cell_steps.iter().map(|&step| states[step].c())).collect();
            let reference = Tensor::stack(&wanted, 0)?;
            assert_close("states", &ours, &reference)?;
            assert_close("states without gradients", &untracked, &reference)?;

            let upstream = draw("upstream", ours.dims())?.detach();
            let gradients = |states: &Tensor| (states * &upstream)?.sum_all()?.backward();
            let (ours, reference) = (gradients(&ours)?, gradients(&reference)?);
            for (name, weight) in [("hidden", hidden), ("cell", cell), ("gates", gates), ("bias", bias)] {
                assert_close(name, ours.get(&weight).unwrap(), reference.get(&weight).unwrap())?;
            }
        }
        Ok(())
    }
}
