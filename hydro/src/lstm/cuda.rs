//! The LSTM on a GPU. Only the loop over time is a custom kernel. The rest uses candle's tensor operations,
//! which candle differentiates itself.

use std::{collections::BTreeMap, sync::Mutex};

use candle_core::{
    CpuStorage, CudaDevice, CudaStorage, CustomOp3, Error, Layout, Result, Shape, Storage, Tensor, bail,
    cuda::{
        WrapErr,
        cudarc::{
            driver::{CudaView, LaunchConfig, PushKernelArg},
            nvrtc,
        },
    },
    op::BackpropOp,
};

use super::Outputs;

/// A block has a thread for each of a cell's four gates, and at most 1,024 threads.
const MAX_CELLS: usize = 256;

/// Has the same arguments and result as [`super::fused::run`].
pub fn run(inputs: &Tensor, start: &Tensor, weights: &Tensor, outputs: &Outputs) -> Result<Tensor> {
    let (steps, batch, width) = inputs.dims3()?;
    let cells = weights.dim(1)? / 4;
    if cells > MAX_CELLS || start.dims() != [batch, 6 * cells] || weights.dim(0)? != width + cells {
        bail!("LSTM inputs {inputs:?} do not fit state {start:?} and weights {weights:?} on a GPU");
    }
    let driven = inputs.contiguous()?.flatten_to(1)?.matmul(&weights.narrow(0, 0, width)?)?;
    let drive = driven.reshape((steps, batch, 4 * cells))?.broadcast_add(&start.narrow(
        1,
        2 * cells,
        4 * cells,
    )?)?;
    let state = start.narrow(1, 0, 2 * cells)?.contiguous()?;
    let states =
        drive.apply_op3(&state, &weights.narrow(0, width, cells)?, Recurrence { steps, batch, cells })?;
    let cell_slots = outputs.cell_steps.iter().map(|step| steps + 2 + step);
    let slots = (outputs.first_step + 1..=steps).chain(cell_slots).map(|slot| slot as u32);
    states.index_select(&Tensor::from_iter(slots, inputs.device())?, 0)
}

/// Maps `drive [steps, batch, 4 cells]`, `state [batch, 2 cells]` and `weights [cells, 4 cells]` to
/// `[2 (steps + 1), batch, cells]`: the hidden states, then the cell states, both with the initial one first.
struct Recurrence {
    steps: usize,
    batch: usize,
    cells: usize,
}

impl Recurrence {
    /// Runs a kernel of `recurrence.cu`, and returns the `len` values that it writes.
    #[expect(unsafe_code, reason = "a kernel takes raw pointers")]
    fn launch(
        &self,
        gpu: &CudaDevice,
        name: &str,
        inputs: &[CudaView<f32>],
        len: usize,
    ) -> Result<CudaStorage> {
        let kernel =
            gpu.get_or_load_custom_func(name, &format!("lstm-{}", self.cells), compiled(self.cells)?)?;
        let (steps, mut output) = (self.steps as i32, gpu.alloc_zeros::<f32>(len)?);
        let mut call = kernel.builder();
        call.arg(&steps);
        for input in inputs {
            call.arg(input);
        }
        call.arg(&mut output);
        let (grid_dim, block_dim) = ((self.batch as u32, 1, 1), (4 * self.cells as u32, 1, 1));
        // SAFETY: `run` has checked the shapes that the kernels index by, and `values` that they are contiguous.
        unsafe { call.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }.w()?;
        Ok(CudaStorage::wrap_cuda_slice(output, gpu.clone()))
    }
}

/// The PTX of the kernels for this many cells, compiled on first use.
fn compiled(cells: usize) -> Result<&'static str> {
    static KERNELS: Mutex<BTreeMap<usize, &str>> = Mutex::new(BTreeMap::new());
    let mut kernels = KERNELS.lock().map_err(Error::msg)?;
    if let Some(ptx) = kernels.get(&cells) {
        return Ok(ptx);
    }
    let source = format!("#define CELLS {cells}\n{}", include_str!("recurrence.cu"));
    let ptx = nvrtc::compile_ptx(source).w()?.to_src().leak();
    Ok(kernels.entry(cells).or_insert(ptx))
}

fn values<'a>(storage: &'a CudaStorage, layout: &Layout) -> Result<CudaView<'a, f32>> {
    let (from, to) = layout.contiguous_offsets().ok_or_else(|| Error::msg("LSTM input is not contiguous"))?;
    Ok(storage.as_cuda_slice::<f32>()?.slice(from..to))
}

impl CustomOp3 for Recurrence {
    fn name(&self) -> &'static str {
        "lstm-recurrence"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        bail!("the CPU has an LSTM of its own")
    }

    fn cuda_fwd(
        &self,
        drive: &CudaStorage,
        drive_layout: &Layout,
        state: &CudaStorage,
        state_layout: &Layout,
        weights: &CudaStorage,
        weights_layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        let shape = Shape::from((2 * (self.steps + 1), self.batch, self.cells));
        let inputs =
            [values(drive, drive_layout)?, values(state, state_layout)?, values(weights, weights_layout)?];
        Ok((self.launch(&drive.device, "forward", &inputs, shape.elem_count())?, shape))
    }

    fn bwd(
        &self,
        drive: &Tensor,
        state: &Tensor,
        weights: &Tensor,
        states: &Tensor,
        d_states: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let (states, weights) = (states.detach(), weights.detach());
        // One matrix product recomputes all the gates from the hidden states, so the gates are not stored.
        let hidden_before = states.narrow(0, 0, self.steps)?.flatten_to(1)?;
        let sums = (drive.detach().flatten_to(1)? + hidden_before.matmul(&weights)?)?;
        let tensors = [sums, states, d_states.contiguous()?, weights.t()?.contiguous()?];
        let held = tensors.each_ref().map(Tensor::storage_and_layout);
        let inputs = held.iter().map(|(storage, layout)| match &**storage {
            Storage::Cuda(storage) => values(storage, layout),
            _ => bail!("an LSTM gradient is not on the GPU"),
        });
        let (drive_len, state_len) = (drive.elem_count(), state.elem_count());
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let written =
            self.launch(drive.device().as_cuda_device()?, "backward", &inputs, drive_len + state_len)?;
        let written =
            Tensor::from_storage(Storage::Cuda(written), drive_len + state_len, BackpropOp::none(), false);

        let d_drive = written.narrow(0, 0, drive_len)?.reshape(drive.shape())?;
        let d_state = written.narrow(0, drive_len, state_len)?.reshape(state.shape())?;
        let d_weights = hidden_before.t()?.matmul(&d_drive.flatten_to(1)?)?;
        Ok((Some(d_drive), Some(d_state), Some(d_weights)))
    }
}
