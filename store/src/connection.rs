//! Opens a store and begins transactions, with the differences between SQLite and PostgreSQL.

use std::{fmt::Write, fs::File, path::Path, time::Duration};

use sqlx::{Any, AnyConnection, Connection, Executor, Transaction, any::AnyPoolOptions};

use crate::{Error, Refusal, Result, Store, migrations};

/// Large pages hold year blocks without waste. With a write-ahead log, reads go on during a write,
/// and a second writer waits for the first.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 1800000; PRAGMA page_size = 16384; \
    PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864";
/// JIT compilation would take longer than any of our queries. Sequential scans are off because a plan made for an
/// empty table would stay cached while an import fills it. TCP keepalives release the locks of a dead client.
const POSTGRES_SETTINGS: &str = "SET jit = off; SET enable_seqscan = off; \
    SET client_min_messages = warning; SET tcp_keepalives_idle = 60; \
    SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6";
/// How long to wait for a connection. A database restart that is shorter than this causes no error.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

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
            return Err(Refusal::PostgresUrl.into());
        }
        Self::open(url, None, POSTGRES_SETTINGS).await
    }

    /// Connects, and brings the schema up to date.
    async fn open(url: &str, file: Option<&Path>, settings: &'static str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        // Connect directly first, because a pool would report a refused connection only as a timeout.
        let first = tokio::time::timeout(CONNECT_TIMEOUT, AnyConnection::connect(url)).await;
        let mut first = first.map_err(|_| Error::Database("it does not answer".into()))??;
        // sqlx locks migrations only on PostgreSQL, so for SQLite we lock the database's folder.
        let migration_lock = file
            .and_then(|file| File::open(std::path::absolute(file).ok()?.parent()?).ok())
            .filter(|folder| folder.lock().is_ok());
        first.execute(settings).await?;
        migrations::run(&mut first).await?;
        drop(migration_lock);
        let pool = |connections| {
            let options =
                AnyPoolOptions::new().max_connections(connections).test_before_acquire(file.is_none());
            let options = options.after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            });
            options.acquire_timeout(CONNECT_TIMEOUT).connect_lazy(url)
        };
        let store = Self { pool: pool(8)?, writers: pool(4)?, file: file.map(Into::into) };
        first.close().await?;
        Ok(store)
    }

    /// Waits for the connections to close, which checkpoints SQLite's write-ahead log into the database file.
    pub async fn close(&self) {
        self.writers.close().await;
        self.pool.close().await;
    }

    /// Begins a transaction that holds the store's single write lock, so it sees all earlier writes. The lock is
    /// taken at the start, because SQLite does not wait for it in the middle of a transaction.
    pub(crate) async fn begin_write(&self) -> Result<Transaction<'static, Any>> {
        if self.file.is_some() {
            return Ok(self.writers.begin_with("BEGIN IMMEDIATE").await?);
        }
        let mut transaction = self.writers.begin().await?;
        transaction.execute("SELECT 1 FROM pg_advisory_xact_lock(1718382447, 0)").await?;
        Ok(transaction)
    }

    /// Begins a read transaction that sees a consistent snapshot and blocks no writer.
    pub(crate) async fn begin_snapshot(&self) -> Result<Transaction<'static, Any>> {
        let begin =
            if self.file.is_some() { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" };
        Ok(self.pool.begin_with(begin).await?)
    }
}

/// Updates PostgreSQL's statistics after a new run. Without them, the planner assumes that the run has one
/// forecast, and scans all of the run's forecasts for each gauge.
pub(crate) async fn analyze_forecasts(connection: &mut AnyConnection) -> Result<()> {
    if connection.backend_name() == "PostgreSQL" {
        connection.execute("ANALYZE forecasts (run_id, gauge_id, severity)").await?;
    }
    Ok(())
}
