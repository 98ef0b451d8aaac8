//! Future weather: an emulator that rolls the last two days on, a diffusion model that draws
//! members around outside forecasts, and their scores.

mod archive;
mod backbone;
mod diffusion;
mod domain;
mod emulator;
mod layers;
mod layout;
mod marginal;
mod network;
mod noise;
mod rollout;
pub mod scores;
mod seasons;
mod seeds;
pub mod spread;
mod training;

pub use archive::{Archive, Days};
pub use backbone::BackboneKind;
pub use domain::{Domain, MAX_VALUES_PER_DAY};
pub use emulator::{Draw, Emulator};
pub use layout::{Layout, Site};
pub use rollout::{MAX_STEP_DAYS, Objective};
pub use seeds::{Seeds, train_seeds};
pub use training::{Design, Plan, train};
