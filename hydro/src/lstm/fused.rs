//! The LSTM's loop over time as a candle custom op, with backpropagation through time.

use std::sync::Mutex;

use candle_core::{CpuStorage, CustomOp3, Error, Layout, Result, Shape, Tensor, bail};

use learn::matmul::{Matrix, add_product};

use super::{Outputs, cell};

/// `inputs [time, batch, width]` are data and get no gradient. `start [batch, 6 cells]` holds each
/// sequence's hidden state, cell state and gate bias. `weights` is `[width + cells, 4 cells]`.
pub fn run(inputs: &Tensor, start: &Tensor, weights: &Tensor, outputs: Outputs) -> Result<Tensor> {
    let (steps, batch, width) = inputs.dims3()?;
    let cells = weights.dim(1)? / 4;
    if start.dims() != [batch, 6 * cells] || weights.dims() != [width + cells, 4 * cells] || inputs.track_op()
    {
        bail!("LSTM inputs {:?} do not fit state {:?} and weights {:?}", inputs, start, weights);
    }
    if outputs.cell_steps.iter().chain([&outputs.first_step]).any(|&step| step >= steps) {
        bail!("LSTM outputs {outputs:?} lie beyond its {steps} steps");
    }
    let tape = (start.track_op() || weights.track_op()).then(Mutex::default);
    let op = FusedLstm { steps, batch, width, cells, outputs, tape };
    inputs.contiguous()?.apply_op3(&start.contiguous()?, &weights.contiguous()?, op)
}

struct FusedLstm {
    steps: usize,
    batch: usize,
    width: usize,
    cells: usize,
    outputs: Outputs,
    /// The activations for the backward pass, which consumes them. `None` if no gradient is needed.
    tape: Option<Mutex<Tape>>,
}

#[derive(Default)]
struct Tape {
    /// `[time, batch, width + cells]`: each step's input, joined with the previous hidden state.
    joined: Vec<f32>,
    /// `[time, batch, 4 cells]`, activated.
    gates: Vec<f32>,
    /// `[time + 1, batch, cells]`, starting with the initial state.
    cells: Vec<f32>,
}

impl FusedLstm {
    /// Copies a range of columns of `start` into a new matrix. The range is in multiples of `cells`.
    fn part(&self, start: &[f32], part: std::ops::Range<usize>) -> Vec<f32> {
        let rows =
            start.chunks(6 * self.cells).map(|row| &row[part.start * self.cells..part.end * self.cells]);
        rows.collect::<Vec<_>>().concat()
    }

    /// The output index of a step's hidden state, and the output indices of its cell state.
    fn slots(&self, step: usize) -> (Option<usize>, impl Iterator<Item = usize>) {
        let Outputs { first_step, cell_steps } = &self.outputs;
        let cell_slots = cell_steps.iter().enumerate().filter(move |(_, wanted)| **wanted == step);
        (step.checked_sub(*first_step), cell_slots.map(move |(slot, _)| self.steps - first_step + slot))
    }

    fn output_slots(&self) -> usize {
        self.steps - self.outputs.first_step + self.outputs.cell_steps.len()
    }

    fn forward(
        &self,
        inputs: &[f32],
        start: &[f32],
        weights: &[f32],
        mut tape: Option<&mut Tape>,
    ) -> Vec<f32> {
        let &Self { steps, batch, width, cells, .. } = self;
        let state_len = batch * cells;
        let (mut hidden, mut cell, bias) =
            (self.part(start, 0..1), self.part(start, 1..2), self.part(start, 2..6));
        let (mut joined, mut gates) = (vec![0.0; batch * (width + cells)], bias.clone());
        let mut output = vec![0.0; self.output_slots() * state_len];
        if let Some(tape) = &mut tape {
            tape.joined.reserve(steps * joined.len());
            tape.gates.reserve(steps * gates.len());
            tape.cells.reserve((steps + 1) * state_len);
            tape.cells.extend(&cell);
        }
        for (step, input) in inputs.chunks(batch * width).enumerate() {
            for (row, joined) in joined.chunks_mut(width + cells).enumerate() {
                joined[..width].copy_from_slice(&input[row * width..][..width]);
                joined[width..].copy_from_slice(&hidden[row * cells..][..cells]);
            }
            gates.copy_from_slice(&bias);
            add_product(&mut gates, Matrix::new(&joined, width + cells), Matrix::new(weights, 4 * cells));
            let states = cell.chunks_mut(cells).zip(hidden.chunks_mut(cells));
            for (gates, (cell, hidden)) in gates.chunks_mut(4 * cells).zip(states) {
                cell::forward(gates, cell, hidden);
            }
            let (hidden_slot, cell_slots) = self.slots(step);
            let wanted = hidden_slot.map(|slot| (slot, &hidden)).into_iter();
            for (slot, state) in wanted.chain(cell_slots.map(|slot| (slot, &cell))) {
                output[slot * state_len..][..state_len].copy_from_slice(state);
            }
            if let Some(tape) = &mut tape {
                tape.joined.extend(&joined);
                tape.gates.extend(&gates);
                tape.cells.extend(&cell);
            }
        }
        output
    }

    /// The gradients of `start` and of `weights`.
    fn backward(&self, mut tape: Tape, weights: &[f32], d_output: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let &Self { batch, width, cells, .. } = self;
        let state_len = batch * cells;
        let recurrent = Matrix::new(&weights[width * 4 * cells..], 4 * cells).transposed().to_vec();
        let (mut d_hidden, mut d_cell) = (vec![0.0; state_len], vec![0.0; state_len]);
        let mut d_bias = vec![0.0; 4 * state_len];
        for (step, gates) in tape.gates.chunks_mut(4 * state_len).enumerate().rev() {
            let (hidden_slot, cell_slots) = self.slots(step);
            if let Some(slot) = hidden_slot {
                add(&mut d_hidden, &d_output[slot * state_len..]);
            }
            for slot in cell_slots {
                add(&mut d_cell, &d_output[slot * state_len..]);
            }
            for (row, (gates, d_cell)) in
                gates.chunks_mut(4 * cells).zip(d_cell.chunks_mut(cells)).enumerate()
            {
                let cell_at = |step: usize| &tape.cells[step * state_len + row * cells..][..cells];
                cell::backward(gates, cell_at(step), cell_at(step + 1), &d_hidden[row * cells..], d_cell);
            }
            add(&mut d_bias, gates);
            d_hidden.fill(0.0);
            add_product(&mut d_hidden, Matrix::new(gates, 4 * cells), Matrix::new(&recurrent, cells));
        }
        let mut d_weights = vec![0.0; weights.len()];
        let joined = Matrix::new(&tape.joined, width + cells);
        add_product(&mut d_weights, joined.transposed(), Matrix::new(&tape.gates, 4 * cells));
        let rows = d_hidden.chunks(cells).zip(d_cell.chunks(cells)).zip(d_bias.chunks(4 * cells));
        (rows.flat_map(|((hidden, cell), bias)| [hidden, cell, bias]).collect::<Vec<_>>().concat(), d_weights)
    }
}

fn add(sum: &mut [f32], terms: &[f32]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let (from, to) = layout.contiguous_offsets().ok_or_else(|| Error::msg("LSTM input is not contiguous"))?;
    Ok(&storage.as_slice()?[from..to])
}

impl CustomOp3 for FusedLstm {
    fn name(&self) -> &'static str {
        "fused-lstm"
    }

    fn cpu_fwd(
        &self,
        inputs: &CpuStorage,
        inputs_layout: &Layout,
        start: &CpuStorage,
        start_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let mut tape = self.tape.as_ref().and_then(|tape| tape.lock().ok());
        let (inputs, start) = (values(inputs, inputs_layout)?, values(start, start_layout)?);
        let output = self.forward(inputs, start, values(weights, weights_layout)?, tape.as_deref_mut());
        Ok((CpuStorage::F32(output), (self.output_slots(), self.batch, self.cells).into()))
    }

    fn bwd(
        &self,
        _inputs: &Tensor,
        start: &Tensor,
        weights: &Tensor,
        _output: &Tensor,
        d_output: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let tape = self.tape.as_ref().and_then(|tape| Some(std::mem::take(&mut *tape.lock().ok()?)));
        let Some(tape) = tape.filter(|tape| !tape.gates.is_empty()) else {
            bail!("the fused LSTM's gradient can be taken only once");
        };
        let flat = |tensor: &Tensor| tensor.flatten_all()?.to_vec1::<f32>();
        let (d_start, d_weights) = self.backward(tape, &flat(weights)?, &flat(d_output)?);
        let like =
            |values: Vec<f32>, tensor: &Tensor| Tensor::from_vec(values, tensor.shape(), tensor.device());
        Ok((None, Some(like(d_start, start)?), Some(like(d_weights, weights)?)))
    }
}
