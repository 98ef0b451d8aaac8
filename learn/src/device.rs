//! The device that holds this process's tensors. It is chosen once, before any model is built.

use std::sync::OnceLock;

use candle_core::Device;

use crate::{Error, Result};

static DEVICE: OnceLock<Device> = OnceLock::new();

/// The CPU, unless [`use_cuda`] was called first.
pub fn device() -> &'static Device {
    DEVICE.get_or_init(|| Device::Cpu)
}

/// Selects the first GPU that `CUDA_VISIBLE_DEVICES` allows.
pub fn use_cuda() -> Result<()> {
    if !cfg!(feature = "cuda") {
        return Err(Error::Device("this floodcast was built without it; build with --features cuda".into()));
    }
    // By default each thread has its own stream, and could read a tensor before it is written.
    let gpu = Device::new_cuda_with_stream(0).map_err(|error| Error::Device(error.to_string()))?;
    #[cfg(feature = "cuda")]
    #[expect(unsafe_code, reason = "events for every tensor cost more than most operations")]
    // SAFETY: events only order work between different streams, and all our work is on one stream.
    unsafe {
        gpu.as_cuda_device()?.disable_event_tracking();
    }
    // Binds the CUDA context to every worker thread. `synchronize` does that, but some other calls do not.
    rayon::broadcast(|_| gpu.synchronize()).into_iter().collect::<candle_core::Result<()>>()?;
    DEVICE.set(gpu).map_err(|_| Error::Device("a model was already built".into()))
}
