//! All SQL. Every query runs unchanged on SQLite and on PostgreSQL.

mod alert_queries;
mod archives;
mod backtests;
mod calibrations;
mod connection;
mod copy;
mod encoding;
mod ensembles;
mod evaluations;
mod feeds;
mod gauge_queries;
mod grids;
mod import;
mod keys;
mod locks;
mod memos;
mod misdated;
mod notifications;
mod overview;
mod pinning;
mod runs;
mod scores;
mod series;
mod shards;
mod subscriptions;
mod telling;
mod timed_readings;

use std::{path::Path, sync::Arc};

pub use alert_queries::AlertFilter;
pub use archives::ForecastSource;
pub use backtests::BacktestRequest;
pub use calibrations::StoredCalibration;
pub use evaluations::Draft;
pub use grids::StoredGrid;
pub use import::{Import, Outcome};
pub use locks::{Lock, Task};
pub use misdated::ClockFault;
pub use notifications::{Attempt, DeliveryState, Notification};
pub use overview::{Dot, FoundGauge, GaugeFilter, View};
pub use runs::{Issued, Saved, StoredRun};
pub use scores::PlacedScore;
pub use shards::Gathered;
use sqlx::AnyPool;
pub use subscriptions::StoredSubscription;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(String),
    #[error("the store holds something that cannot be read: {0}")]
    Damaged(String),
    #[error(
        "another command has removed a gauge or an evaluation that this one was working on; run it again"
    )]
    Removed,
    /// What was asked for is wrong, and not the store.
    #[error("{0}")]
    Refused(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if error.as_database_error().is_some_and(sqlx::error::DatabaseError::is_foreign_key_violation) {
            return Self::Removed;
        }
        Self::Database(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    /// Apart, so that writers who wait their turn never take a reader's connection.
    writers: AnyPool,
    /// That of SQLite; `None` on PostgreSQL.
    file: Option<Arc<Path>>,
}
