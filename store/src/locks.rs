//! Locks that stop two processes from doing the same work. A lock is released when its process exits or crashes.

use std::fs::{File, TryLockError};

use sqlx::{AnyConnection, query_scalar};
use tokio::sync::Mutex;

use crate::{Error, Result, Store};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Task {
    /// Fetching and forecasting.
    Cycle,
    /// Checking whether a cycle is due, and running it to the end.
    Schedule,
    /// Sending notifications. On PostgreSQL, several processes may deliver at once, each locking the lanes
    /// (delivery queues) that it works on.
    Delivery,
    /// Repeating evaluations with a new built-in model.
    Rescore,
    /// Releasing held alerts when their time is up.
    Release,
    BasinJobs,
    GaugeJobs,
    /// Changing flood maps, or what is counted in them.
    FloodMaps,
}

/// A lock that is released on drop.
pub enum Lock {
    File(File),
    Session(Mutex<AnyConnection>),
}

impl Store {
    /// Returns `None` if another process holds the lock.
    pub async fn try_lock(&self, task: Task) -> Result<Option<Lock>> {
        let Some(database) = &self.file else {
            let mut session = self.pool.acquire().await?.detach();
            let lock = query_scalar("SELECT pg_try_advisory_lock(1718382447, CAST($1 AS INTEGER))")
                .bind(1 + task as i64);
            let is_acquired = task == Task::Delivery || lock.fetch_one(&mut session).await?;
            return Ok(is_acquired.then(|| Lock::Session(session.into())));
        };
        let path = database.with_file_name(format!(".{}.lock", task.into_str()));
        let failed = |error| Error::Database(format!("{}: {error}", path.display()));
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock::File(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}

// Lanes are hashed to 1,024 advisory locks, since PostgreSQL has room for only a few thousand.
impl Lock {
    /// Tries to lock a lane until [`Lock::unlock_lane`]. Returns `false` if another process is delivering on it.
    pub async fn try_lock_lane(&self, lane: &str) -> Result<bool> {
        self.query_lane_lock("SELECT pg_try_advisory_lock(1718382448, hashtext($1) & 1023)", lane).await
    }

    pub async fn unlock_lane(&self, lane: &str) -> Result<()> {
        self.query_lane_lock("SELECT pg_advisory_unlock(1718382448, hashtext($1) & 1023)", lane)
            .await
            .map(drop)
    }

    async fn query_lane_lock(&self, sql: &'static str, lane: &str) -> Result<bool> {
        match self {
            Self::File(_) => Ok(true),
            Self::Session(session) => {
                Ok(query_scalar(sql).bind(lane).fetch_one(&mut *session.lock().await).await?)
            }
        }
    }
}
