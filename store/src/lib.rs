//! All SQL. Every query runs unchanged on SQLite and on PostgreSQL.

mod alert_queries;
mod archives;
mod backtests;
mod calibrations;
mod encoding;
mod ensembles;
mod evaluations;
mod feeds;
mod gauge_queries;
mod grids;
mod import;
mod keys;
mod notifications;
mod overview;
mod runs;
mod series;
mod subscriptions;
mod telling;

use std::{fmt::Write, path::Path};

pub use alert_queries::AlertFilter;
pub use archives::ForecastSource;
pub use backtests::BacktestRequest;
pub use calibrations::StoredCalibration;
pub use evaluations::{Draft, PlacedScore};
pub use grids::StoredGrid;
pub use import::{Import, Outcome};
pub use notifications::{Attempt, DeliveryState, Notification};
pub use overview::{Dot, FoundGauge, GaugeFilter, View};
pub use runs::{Saved, StoredRun};
use sqlx::{Any, AnyPool, Executor, Transaction, any::AnyPoolOptions};
pub use subscriptions::StoredSubscription;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(String),
    #[error("the store holds something that cannot be read: {0}")]
    Damaged(String),
    /// What was asked for is wrong, and not the store.
    #[error("{0}")]
    Refused(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Large pages hold year blocks without waste. With a write-ahead log, reads go on during a write,
/// and a second writer waits for the first.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 120000; PRAGMA page_size = 16384; \
    PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864";

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    is_sqlite: bool,
}

impl Store {
    /// Opens an SQLite file, creating it if need be.
    pub async fn open_file(path: &Path) -> Result<Self> {
        // Every byte is escaped, so that no folder's name can be read as part of the URL.
        let escape = |mut url: String, byte: &u8| {
            let _ = write!(url, "%{byte:02X}");
            url
        };
        Self::open(&(path.as_os_str().as_encoded_bytes().iter().fold("sqlite:".into(), escape) + "?mode=rwc"))
            .await
    }

    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = url.starts_with("sqlite:");
        let options =
            AnyPoolOptions::new().test_before_acquire(!is_sqlite).after_connect(move |connection, _| {
                Box::pin(async move {
                    if is_sqlite {
                        connection.execute(SQLITE_SETTINGS).await?;
                    }
                    Ok(())
                })
            });
        let pool = options.connect(url).await?;
        sqlx::migrate!("../migrations").run(&pool).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::VersionMissing(version) => {
                Error::Database(format!("it has schema {version}, from a newer floodcast; upgrade floodcast"))
            }
            other => Error::Database(other.to_string()),
        })?;
        let store = Self { pool, is_sqlite };
        store.derive_missing_confidences().await?;
        Ok(store)
    }

    /// Waits for the connections to end, which folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }

    /// Takes SQLite's write lock at once; asking for it halfway through would fail without waiting.
    async fn begin_write(&self) -> Result<Transaction<'static, Any>> {
        Ok(self.pool.begin_with(if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?)
    }
}
