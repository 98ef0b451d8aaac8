//! Keeping processes from doing the same work. A lock ends with its process, however that ends.

use std::fs::{File, TryLockError};

use sqlx::{AnyConnection, query_scalar};
use tokio::sync::Mutex;

use crate::{Error, Result, Store};

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// Fetching and forecasting.
    Cycle,
    /// Deciding that a cycle is due, and seeing it through.
    Schedule,
    /// On PostgreSQL many may deliver at once, each to the lanes that it claims.
    Delivery,
}
gauges::named!(Task { Cycle => "cycle", Schedule => "schedule", Delivery => "delivery" });

/// It is held until it is dropped.
pub enum Lock {
    File(File),
    Session(Mutex<AnyConnection>),
}

impl Store {
    /// `None` if another process has it.
    pub async fn try_lock(&self, task: Task) -> Result<Option<Lock>> {
        let Some(database) = &self.file else {
            let mut session = self.pool.acquire().await?.detach();
            let lock = query_scalar("SELECT pg_try_advisory_lock(1718382447, CAST($1 AS INTEGER))")
                .bind(1 + task as i64);
            let is_ours = task == Task::Delivery || lock.fetch_one(&mut session).await?;
            return Ok(is_ours.then(|| Lock::Session(session.into())));
        };
        let path = database.with_file_name(format!(".{}.lock", task.name()));
        let failed = |error| Error::Database(format!("{}: {error}", path.display()));
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock::File(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}

// Lanes share 1,024 locks, since PostgreSQL has room for only a few thousand.
impl Lock {
    /// Whether no other process is delivering on the lane. If so, none will until it is released.
    pub async fn claim(&self, lane: &str) -> Result<bool> {
        self.on_lane("SELECT pg_try_advisory_lock(1718382448, hashtext($1) & 1023)", lane).await
    }

    pub async fn release(&self, lane: &str) -> Result<()> {
        self.on_lane("SELECT pg_advisory_unlock(1718382448, hashtext($1) & 1023)", lane).await.map(drop)
    }

    async fn on_lane(&self, sql: &'static str, lane: &str) -> Result<bool> {
        match self {
            Self::File(_) => Ok(true),
            Self::Session(session) => {
                Ok(query_scalar(sql).bind(lane).fetch_one(&mut *session.lock().await).await?)
            }
        }
    }
}
