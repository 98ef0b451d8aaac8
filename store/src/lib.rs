//! All SQL. Every query runs unchanged on SQLite and on PostgreSQL.

mod alert_queries;
mod archives;
mod calibrations;
mod connection;
mod copy;
mod desk;
mod encoding;
mod ensembles;
mod evaluations;
mod feeds;
mod flood_maps;
mod forecast_rows;
mod gauge_queries;
mod grids;
mod import;
mod jobs;
mod keys;
mod locks;
mod memos;
mod migrations;
mod notifications;
mod other_models;
mod overview;
mod ranking;
mod routings;
mod runs;
mod score_tables;
mod scores;
mod series;
mod shards;
mod subscriptions;
mod timed_readings;
mod track_records;
mod transaction;
mod warm_states;

use std::{path::Path, sync::Arc};

pub use alert_queries::{AlertFilter, SentAlert};
pub use archives::ForecastSource;
pub use calibrations::StoredCalibration;
pub use grids::StoredGrid;
pub use import::{Import, ImportCounts};
pub use jobs::{JobState, StoredJob};
pub use keys::{KeyInfo, Role};
pub use locks::{Lock, Task};
pub use notifications::{Attempt, DeliveryState, Notification};
pub use overview::{FoundGauge, GaugeFilter, MapMarker, View};
pub use ranking::{Ranked, RankedGauge};
pub use runs::{Saved, StoredRun};
pub use scores::EvaluationId;
use sqlx::AnyPool;
pub use subscriptions::StoredSubscription;
pub use transaction::Transaction;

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
    #[error("the store failed: it has schema {0}, from a newer floodcast; upgrade floodcast")]
    NewerSchema(i64),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// An error caused by the request, and not by a failure of the store.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("expected a URL like postgres://user@host/database")]
    PostgresUrl,
    #[error("the database to copy to is not empty: it has {0}")]
    TargetNotEmpty(&'static str),
    #[error("a gauge cannot have the id {0:?}, which no address can hold")]
    GaugeId(String),
    #[error("no day of {0} can be forecast")]
    NoReforecasts(gauges::Period),
}

impl Error {
    fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if error.as_database_error().is_some_and(sqlx::error::DatabaseError::is_foreign_key_violation) {
            return Self::Removed;
        }
        // SQLite reports only an I/O error if the disk has no room for the index of its write-ahead log.
        let is_full = error
            .as_database_error()
            .and_then(sqlx::error::DatabaseError::code)
            .is_some_and(|code| code == "4874");
        Self::Database(if is_full { "the disk is full".into() } else { error.to_string() })
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(error)
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    /// A separate pool, so that writers waiting for the write lock never take a reader's connection.
    writers: AnyPool,
    /// The path of the SQLite database, or `None` on PostgreSQL.
    file: Option<Arc<Path>>,
}
