//! Future weather: an autoregressive emulator that starts from the last two days, a diffusion model that
//! draws members around outside forecasts, and their scores.

mod archive;
mod backbone;
mod blend;
mod card;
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

pub use archive::{Archive, DailyFile};
pub use backbone::BackboneKind;
pub use card::Objective;
pub use domain::{Domain, MAX_VALUES_PER_DAY};
pub use emulator::{Emulator, EnsembleRequest};
pub use layout::{Layout, Site};
pub use rollout::MAX_STEP_DAYS;
pub use seeds::{Seeds, train_seeds};
pub use training::{Design, Plan, train};
