//! Clients of the public services for gauge readings and weather. They know nothing of the store.

mod client;
mod ea;
mod hubeau;
pub mod open_meteo;
mod options;
mod quota;
mod station;
mod usgs;

pub use client::Client;
pub use options::{EnsembleModel, Options};
pub use quota::{Ledger, Service};
pub use station::{Details, Readings, StationId};

/// No message holds a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the quota of {} is spent until {}", service.name(), until.format("%F %R UTC"))]
    Quota { service: Service, until: chrono::DateTime<chrono::Utc> },
    #[error("{} {cause}", service.name())]
    Failed { service: Service, cause: String },
}

pub type Result<T> = std::result::Result<T, Error>;
