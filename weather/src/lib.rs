//! The weather emulator: the last two days at a set of points in, an ensemble of the next seven out.
//!
//! It is a graph network that takes noise and is trained on the fair CRPS, so that each roll-out
//! is one member (as in Lang et al. 2024, AIFS-CRPS).

mod domain;
mod emulator;
mod graph;
mod network;
mod noise;
mod rollout;
pub mod scores;
mod seasons;
mod training;

pub use domain::Archive;
pub use emulator::{Card, Emulator};
pub use training::{Plan, train};
