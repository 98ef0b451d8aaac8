//! The queues of background jobs. The caller chooses the form of a job's body.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_as, query_scalar};

use crate::{Error, Result, Store, encoding::parse, keys::token};

/// Of each key's finished jobs, only those among its newest this many are kept.
const KEPT_JOBS: i64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

pub struct StoredJob<T> {
    pub id: String,
    pub state: JobState,
    pub body: T,
}

fn job<T: DeserializeOwned>((id, state, body): (String, String, String)) -> Result<StoredJob<T>> {
    Ok(StoredJob { id, state: state.parse().map_err(Error::damaged)?, body: parse(&body)? })
}

impl Store {
    /// Returns the new job's id, or `None` if the owner already has `max_unfinished` unfinished jobs.
    pub async fn add_job(
        &self,
        owner: &str,
        queue: &str,
        body: &impl Serialize,
        max_unfinished: usize,
    ) -> Result<Option<String>> {
        let (mut transaction, id) = (self.begin_write().await?, token("job")?);
        let count =
            query_scalar("SELECT COUNT(*) FROM jobs WHERE owner = $1 AND state IN ('queued', 'running')");
        let unfinished: i64 = count.bind(owner).fetch_one(&mut *transaction).await?;
        if unfinished as usize >= max_unfinished {
            return Ok(None);
        }
        let put =
            query("INSERT INTO jobs SELECT $1, COALESCE(MAX(number), 0) + 1, $2, $3, 'queued', $4 FROM jobs");
        put.bind(&id)
            .bind(owner)
            .bind(queue)
            .bind(serde_json::to_string(body)?)
            .execute(&mut *transaction)
            .await?;
        let delete = query(
            "DELETE FROM jobs WHERE owner = $1 AND state NOT IN ('queued', 'running')
             AND id NOT IN (SELECT id FROM jobs WHERE owner = $1 ORDER BY number DESC LIMIT $2)",
        );
        delete.bind(owner).bind(KEPT_JOBS).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(Some(id))
    }

    /// The newest comes first.
    pub async fn jobs<T: DeserializeOwned>(&self, owner: &str) -> Result<Vec<StoredJob<T>>> {
        let rows =
            query_as("SELECT id, state, body FROM jobs WHERE owner = $1 ORDER BY number DESC").bind(owner);
        rows.fetch_all(&self.pool).await?.into_iter().map(job).collect()
    }

    pub async fn job<T: DeserializeOwned>(&self, owner: &str, id: &str) -> Result<Option<StoredJob<T>>> {
        let row =
            query_as("SELECT id, state, body FROM jobs WHERE owner = $1 AND id = $2").bind(owner).bind(id);
        row.fetch_optional(&self.pool).await?.map(job).transpose()
    }

    /// The oldest unfinished job of a queue. It is already running if a server has stopped in the middle of it.
    pub async fn next_job<T: DeserializeOwned>(&self, queue: &str) -> Result<Option<StoredJob<T>>> {
        let row = query_as(
            "SELECT id, state, body FROM jobs WHERE queue = $1 AND state IN ('queued', 'running') ORDER BY number LIMIT 1",
        );
        row.bind(queue).fetch_optional(&self.pool).await?.map(job).transpose()
    }

    /// Returns false, and changes nothing, if the job has already finished or been cancelled.
    pub async fn update_job(&self, id: &str, state: JobState, body: &impl Serialize) -> Result<bool> {
        let update =
            query("UPDATE jobs SET state = $2, body = $3 WHERE id = $1 AND state IN ('queued', 'running')");
        let update = update.bind(id).bind(state.into_str()).bind(serde_json::to_string(body)?);
        Ok(update.execute(&self.writers).await?.rows_affected() > 0)
    }
}
