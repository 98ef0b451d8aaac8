//! The summary of a training, which checkpoints and model files store.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub seed: u64,
    pub steps: usize,
    /// The running mean of the training loss over the last steps.
    pub loss: f64,
    /// The validation loss of the weights that were kept, including any early penalty.
    pub validation_loss: Option<f64>,
    /// The validation loss of the initial weights.
    pub first_validation_loss: Option<f64>,
}
