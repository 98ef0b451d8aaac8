//! An emulator's metadata, as its model file stores it.

use learn::{ModelFile, Report, Result, Weights};
use serde::{Deserialize, Serialize};

use crate::{Domain, network::Config};

pub const KIND: &str = "weather";

/// An emulator's training objective, which also decides how it makes a step.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Objective {
    /// Mean squared error, which gives one deterministic forecast.
    Mse,
    /// The input includes noise, and each pass gives a member (as in Lang et al. 2024, AIFS-CRPS).
    #[default]
    Crps,
    Diffusion,
}

/// The model's metadata: everything in its file except the tensors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub domain: Domain,
    pub(crate) config: Config,
    pub objective: Objective,
    /// The longest step that the model was trained on.
    pub max_step_days: usize,
    /// The most steps in a training roll-out.
    pub rollout_steps: usize,
    pub training: Report,
    /// `[fields][leads]`: the weight that the emulator earned against climatology on the validation days. `None`
    /// if it was not measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blend_weights: Option<Vec<Vec<f32>>>,
}

impl Card {
    pub(crate) fn encode(&self, weights: Weights) -> Result<Vec<u8>> {
        ModelFile::encode(KIND, self, &self.domain.save_scales(weights)?)
    }
}
