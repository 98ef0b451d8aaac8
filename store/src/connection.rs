//! Opening a store, and all that differs between the two databases in doing so.

use std::{fmt::Write, fs::File, path::Path, time::Duration};

use sqlx::{
    Any, AnyConnection, Connection, Executor, Transaction, any::AnyPoolOptions, migrate::MigrateError,
};

use crate::{Error, Result, Store};

/// Large pages hold year blocks without waste. With a write-ahead log, reads go on during a write,
/// and a second writer waits for the first.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 1800000; PRAGMA page_size = 16384; \
    PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864";
/// Compiling a query would take longer than any of ours does. A plan that scans an empty table would be kept while
/// an import fills it. The probes free the locks of a machine that has died.
const POSTGRES_SETTINGS: &str = "SET jit = off; SET enable_seqscan = off; \
    SET client_min_messages = warning; SET tcp_keepalives_idle = 60; \
    SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6";
/// A database that restarts within this goes unnoticed.
const PATIENCE: Duration = Duration::from_secs(10);

impl Store {
    /// Opens an SQLite file, creating it if need be.
    pub async fn open_file(path: &Path) -> Result<Self> {
        // Every byte is escaped, so that no folder's name can be read as part of the URL.
        let escape = |mut url: String, byte: &u8| {
            let _ = write!(url, "%{byte:02X}");
            url
        };
        let url = path.as_os_str().as_encoded_bytes().iter().fold("sqlite:".into(), escape) + "?mode=rwc";
        Self::open(&url, Some(path), SQLITE_SETTINGS).await
    }

    pub async fn open_postgres(url: &str) -> Result<Self> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(Error::Refused("expected a URL like postgres://user@host/database".into()));
        }
        Self::open(url, None, POSTGRES_SETTINGS).await
    }

    /// Connects, and brings the schema up to date.
    async fn open(url: &str, file: Option<&Path>, settings: &'static str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        // A pool would hide the cause of a refusal behind its own timeout.
        let first = tokio::time::timeout(PATIENCE, AnyConnection::connect(url)).await;
        let mut first = first.map_err(|_| Error::Database("it does not answer".into()))??;
        // sqlx has migrations take turns on PostgreSQL only.
        let turn = file
            .and_then(|file| File::open(std::path::absolute(file).ok()?.parent()?).ok())
            .filter(|folder| folder.lock().is_ok());
        first.execute(settings).await?;
        sqlx::migrate!("../migrations").run(&mut first).await.map_err(|error| match error {
            MigrateError::VersionMissing(version) => {
                Error::Database(format!("it has schema {version}, from a newer floodcast; upgrade floodcast"))
            }
            other => Error::Database(other.to_string()),
        })?;
        drop(turn);
        let pool = |connections| {
            let options =
                AnyPoolOptions::new().max_connections(connections).test_before_acquire(file.is_none());
            let options = options.after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            });
            options.acquire_timeout(PATIENCE).connect_lazy(url)
        };
        let store = Self { pool: pool(8)?, writers: pool(4)?, file: file.map(Into::into) };
        store.derive_missing_confidences().await?;
        first.close().await?;
        Ok(store)
    }

    /// Waits for the connections to end, which folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.writers.close().await;
        self.pool.close().await;
    }

    /// Writers take turns on both databases, so each sees all that came before it. The turn is taken at
    /// once, since SQLite would not wait for it halfway through.
    pub(crate) async fn begin_write(&self) -> Result<Transaction<'static, Any>> {
        if self.file.is_some() {
            return Ok(self.writers.begin_with("BEGIN IMMEDIATE").await?);
        }
        let mut transaction = self.writers.begin().await?;
        transaction.execute("SELECT 1 FROM pg_advisory_xact_lock(1718382447, 0)").await?;
        Ok(transaction)
    }

    /// Sees the store as it was at one moment, and holds up no writer.
    pub(crate) async fn begin_snapshot(&self) -> Result<Transaction<'static, Any>> {
        let begin =
            if self.file.is_some() { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" };
        Ok(self.pool.begin_with(begin).await?)
    }
}

/// Until PostgreSQL has counted a run's forecasts it takes them for one, and searches them all for each gauge.
pub(crate) async fn note_new_run(connection: &mut AnyConnection) -> Result<()> {
    if connection.backend_name() == "PostgreSQL" {
        connection.execute("ANALYZE forecasts (run_id, gauge_id, severity)").await?;
    }
    Ok(())
}
