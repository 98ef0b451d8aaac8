//! Clients of the public services for gauge readings and weather. This crate does not use the store.

mod client;
mod ea;
mod hubeau;
pub mod open_data;
pub mod open_meteo;
mod options;
mod quota;
mod rain_grids;
mod station;
mod terrain;
mod usgs;

pub use client::Client;
pub use options::{EnsembleModel, EnsembleRoute, Options, RainProduct};
pub use quota::{Ledger, Service};
pub use station::{Details, Readings, RealTime, StationId, StationIdError};
pub use terrain::{CountryCode, TerrainFile, jrc_map_url};

/// A failed request. No message contains an API key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the quota of {} is spent until {}", service.into_str(), until.format("%F %R UTC"))]
    Quota { service: Service, until: chrono::DateTime<chrono::Utc> },
    #[error("{} {cause}", service.into_str())]
    Failed { service: Service, cause: String },
    /// The service does not have it, or not yet.
    #[error("{} {cause}", service.into_str())]
    NotFound { service: Service, cause: String },
    #[error("the HTTP client cannot be set up: {0}")]
    Setup(reqwest::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Turns "not found" into `None`.
fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        result => result.map(Some),
    }
}
