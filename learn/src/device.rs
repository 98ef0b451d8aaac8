//! Where this process keeps its tensors. It is chosen once, before any model is built.

use std::sync::OnceLock;

use candle_core::Device;

use crate::{Error, Result};

static CHOSEN: OnceLock<Device> = OnceLock::new();

/// The CPU, unless [`use_cuda`] came first.
pub fn device() -> &'static Device {
    CHOSEN.get_or_init(|| Device::Cpu)
}

/// Takes the first GPU that `CUDA_VISIBLE_DEVICES` leaves.
pub fn use_cuda() -> Result<()> {
    if !cfg!(feature = "cuda") {
        return Err(Error::Device("this floodcast was built without it; build with --features cuda".into()));
    }
    // By default each thread has a stream of its own, and could read a tensor before it is written.
    let gpu = Device::new_cuda_with_stream(0).map_err(|error| Error::Device(error.to_string()))?;
    #[cfg(feature = "cuda")]
    #[expect(unsafe_code, reason = "events for every tensor cost more than most operations")]
    // SAFETY: they only order the work of different streams, and all of ours is on one.
    unsafe {
        gpu.as_cuda_device()?.disable_event_tracking();
    }
    // Not every call ties the GPU to its thread first, but this one does.
    rayon::broadcast(|_| gpu.synchronize()).into_iter().collect::<candle_core::Result<()>>()?;
    CHOSEN.set(gpu).map_err(|_| Error::Device("a model was already built".into()))
}
