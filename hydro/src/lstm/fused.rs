//! The LSTM's loop over time as a candle custom op, with backpropagation through time.

use std::sync::Mutex;

use candle_core::{CpuStorage, CustomOp3, Error, Layout, Result, Shape, Storage, Tensor, bail};

use learn::{
    matmul::{Matrix, add_product, set_product},
    simd::vectorised,
};

use super::{Outputs, cell};

const RECENT_ROWS: usize = 128;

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

/// The activations of each step. Separate small blocks are reused by the allocator, and one large block is not.
#[derive(Default)]
struct Tape {
    steps: Vec<Step>,
    /// `[batch, cells]`
    first_cells: Vec<f32>,
}

struct Step {
    /// `[batch, width + cells]`: the input, joined with the previous hidden state.
    joined: Vec<f32>,
    /// `[batch, 4 cells]`, activated.
    gates: Vec<f32>,
    /// `[batch, cells]`
    cells: Vec<f32>,
}

impl FusedLstm {
    /// Copies a range of columns of `start` into a new matrix. The range is in multiples of `cells`.
    fn part(&self, start: &[f32], part: std::ops::Range<usize>) -> Vec<f32> {
        let rows =
            start.chunks(6 * self.cells).map(|row| &row[part.start * self.cells..part.end * self.cells]);
        rows.collect::<Vec<_>>().concat()
    }

    /// The places of a step among the steps whose cell state is returned.
    fn cell_slots(&self, step: usize) -> impl Iterator<Item = usize> {
        self.outputs
            .cell_steps
            .iter()
            .enumerate()
            .filter(move |(_, wanted)| **wanted == step)
            .map(|(slot, _)| slot)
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
        let &Self { batch, width, cells, .. } = self;
        let (mut cell, bias) = (self.part(start, 1..2), self.part(start, 2..6));
        let (mut joined, mut gates) = (vec![0.0; batch * (width + cells)], vec![0.0; bias.len()]);
        for (joined, start) in joined.chunks_mut(width + cells).zip(start.chunks(6 * cells)) {
            joined[width..].copy_from_slice(&start[..cells]);
        }
        let mut output = Vec::with_capacity(self.output_slots() * batch * cells);
        let mut kept_cells = vec![Vec::new(); self.outputs.cell_steps.len()];
        if let Some(tape) = &mut tape {
            tape.first_cells.clone_from(&cell);
        }
        for (step, input) in inputs.chunks(batch * width).enumerate() {
            for (joined, input) in joined.chunks_mut(width + cells).zip(input.chunks(width)) {
                joined[..width].copy_from_slice(input);
            }
            let before = tape.is_some().then(|| joined.clone());
            set_product(&mut gates, Matrix::new(&joined, width + cells), Matrix::new(weights, 4 * cells));
            let states = cell.chunks_mut(cells).zip(joined.chunks_mut(width + cells));
            for ((gates, bias), (cell, joined)) in
                gates.chunks_mut(4 * cells).zip(bias.chunks(4 * cells)).zip(states)
            {
                cell::forward(gates, bias, cell, &mut joined[width..]);
                if step >= self.outputs.first_step {
                    output.extend_from_slice(&joined[width..]);
                }
            }
            for slot in self.cell_slots(step) {
                kept_cells[slot].clone_from(&cell);
            }
            if let Some((tape, joined)) = tape.as_mut().zip(before) {
                tape.steps.push(Step { joined, gates: gates.clone(), cells: cell.clone() });
            }
        }
        output.extend(kept_cells.concat());
        output
    }

    /// The gradients of `start` and of `weights`.
    fn backward(&self, mut tape: Tape, weights: &[f32], d_output: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let &Self { steps, batch, width, cells, outputs: Outputs { first_step, .. }, .. } = self;
        let state_len = batch * cells;
        let recurrent = Matrix::new(&weights[width * 4 * cells..], 4 * cells).transposed().to_vec();
        let (mut d_hidden, mut d_cell) = (vec![0.0; state_len], vec![0.0; state_len]);
        let (mut d_bias, mut d_weights) = (vec![0.0; 4 * state_len], vec![0.0; weights.len()]);
        // The weights' gradient is taken from several steps at once, while they are still in the cache.
        let (mut recent_joined, mut recent_gates) = (Vec::new(), Vec::new());
        while let Some(own) = tape.steps.pop() {
            let (step, first_gate) = (tape.steps.len(), recent_gates.len());
            if let Some(slot) = step.checked_sub(first_step) {
                add(&mut d_hidden, &d_output[slot * state_len..]);
            }
            for slot in self.cell_slots(step) {
                add(&mut d_cell, &d_output[(steps - first_step + slot) * state_len..]);
            }
            recent_joined.extend_from_slice(&own.joined);
            recent_gates.extend_from_slice(&own.gates);
            let (gates, cells_before) = (
                &mut recent_gates[first_gate..],
                tape.steps.last().map_or(&tape.first_cells, |own| &own.cells),
            );
            for (row, (gates, d_cell)) in
                gates.chunks_mut(4 * cells).zip(d_cell.chunks_mut(cells)).enumerate()
            {
                let [before, after] = [cells_before, &own.cells].map(|all| &all[row * cells..][..cells]);
                cell::backward(gates, before, after, &d_hidden[row * cells..], d_cell);
            }
            add(&mut d_bias, gates);
            set_product(&mut d_hidden, Matrix::new(gates, 4 * cells), Matrix::new(&recurrent, cells));
            if step == 0 || recent_gates.len() >= RECENT_ROWS * 4 * cells {
                let joined = Matrix::new(&recent_joined, width + cells).transposed();
                add_product(&mut d_weights, joined, Matrix::new(&recent_gates, 4 * cells));
                recent_joined.clear();
                recent_gates.clear();
            }
        }
        let rows = d_hidden.chunks(cells).zip(d_cell.chunks(cells)).zip(d_bias.chunks(4 * cells));
        (rows.flat_map(|((hidden, cell), bias)| [hidden, cell, bias]).collect::<Vec<_>>().concat(), d_weights)
    }
}

fn add(sum: &mut [f32], terms: &[f32]) {
    vectorised(
        #[inline(always)]
        || sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
    );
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
        let Some(tape) = tape.filter(|tape| !tape.steps.is_empty()) else {
            bail!("the fused LSTM's gradient can be taken only once");
        };
        let d_output = d_output.contiguous()?;
        let (storage, layout) = d_output.storage_and_layout();
        let Storage::Cpu(storage) = &*storage else { bail!("the fused LSTM runs only on the CPU") };
        let (d_start, d_weights) =
            self.backward(tape, &weights.flatten_all()?.to_vec1()?, values(storage, layout)?);
        let like =
            |values: Vec<f32>, tensor: &Tensor| Tensor::from_vec(values, tensor.shape(), tensor.device());
        Ok((None, Some(like(d_start, start)?), Some(like(d_weights, weights)?)))
    }
}
