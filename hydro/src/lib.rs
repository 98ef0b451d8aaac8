//! The river model: weather and attributes in, flow distributions out.
//!
//! A hindcast LSTM hands its state to a forecast LSTM (Nearing et al. 2024), and a mixture of
//! asymmetric Laplacians gives each day's flow (Klotz et al. 2022).

mod basin;
mod branch;
mod component;
mod driver;
mod excess_rain;
mod extra_weather;
mod flows;
mod head;
mod highest_head;
mod inputs;
mod lstm;
mod mixture;
mod model;
mod network;
mod predict;
mod quantiles;
pub mod routing;
mod sequence;
mod source_statics;
mod throughput;
mod training;
mod warm_up;

pub use basin::{Basin, READING_MAX_AGE_DAYS, hindcast_start};
pub use component::Component;
pub use flows::Flows;
pub use lstm::{Lstm, Outputs};
pub use mixture::Mixture;
pub use model::{Card, RiverModel, TrainingData};
pub use network::Config;
pub use predict::Request;
pub use training::{Design, FineTuningResult, InputGroups, Plan, fine_tune, train};
