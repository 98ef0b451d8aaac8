//! What both networks share: seeded weights, the training loop, model files and the device.

mod checkpoint;
mod device;
pub mod matmul;
mod model_file;
mod optimiser;
mod progress;
mod random;
mod report;
pub mod simd;
mod training;
mod weights;

pub use checkpoint::Checkpoints;
pub use device::{device, use_cuda};
pub use model_file::{ModelFile, file_hash};
pub use progress::{Cancelled, Observer, Progress, Task, TaskObserver};
pub use random::{Rng, normal, seeded};
pub use report::Report;
pub use training::{BATCHES_PER_STEP, Budget, Objective, Schedule, mean_loss, train};
pub use weights::{Weights, softplus};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
    #[error("{0}")]
    ModelFile(String),
    #[error("{0}")]
    Data(String),
    #[error("cannot use CUDA: {0}")]
    Device(String),
    #[error("training diverged at step {0}: the loss or its gradient is not a number")]
    Diverged(usize),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

pub type Result<T> = std::result::Result<T, Error>;
