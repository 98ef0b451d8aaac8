//! Background jobs: drawing a basin, and adding it as a gauge. They are kept in the store, so they survive a restart.

mod worker;

use chrono::{DateTime, Utc};
use formats::plain_text;
use gauges::{Period, Variable};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use store::JobState;
use store::{Store, StoredJob, Task};
use utoipa::ToSchema;

pub(crate) use self::worker::{Queue, work_on_next};
use crate::{
    Project, Result,
    basins::{BasinError, BasinOptions, Choice},
    ensure,
    selected_run::NotFound,
};

/// For each key.
const MAX_UNFINISHED: usize = 5;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum JobError {
    #[error("a key may have {MAX_UNFINISHED} unfinished jobs; wait for one to finish, or cancel one")]
    TooManyJobs,
    #[error("that job has not drawn a basin")]
    NoBasin,
    #[error("the name and the id must be one line of 1 to 200 characters, and the id must have no colon")]
    InvalidName,
    #[error("there is already a gauge with the id {0:?}; choose another name or id")]
    GaugeExists(String),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum JobRequest {
    /// Draws the basin of a point.
    Basin {
        lat: f64,
        lon: f64,
        /// It decides between the rivers near the point.
        area_km2: Option<f64>,
    },
    /// Adds a drawn basin as a gauge, fetches its weather, and issues a forecast.
    Add {
        /// The id of a finished `basin` job that has no `choices`.
        basin_job: String,
        name: String,
        /// By default it is made from the name.
        id: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobStep {
    pub name: String,
    /// From 0 to 1. Null if the step's length is not known.
    pub done_share: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JobDetails {
    pub request: JobRequest,
    pub created_at: DateTime<Utc>,
    /// Set while the job runs.
    pub step: Option<JobStep>,
    pub warnings: Vec<String>,
    /// Set if the job has failed.
    pub error: Option<String>,
    /// The GeoJSON Feature that `floodcast basin` prints. A list of jobs leaves it out.
    #[schema(value_type = Option<Object>)]
    pub basin: Option<Value>,
    /// If there are any, the river is in doubt. Start another `basin` job with the position and the area of one.
    pub choices: Vec<Choice>,
    /// The gauge that the job adds. It is set once the job has started to do so.
    pub gauge_id: Option<String>,
}

pub type Job = StoredJob<JobDetails>;

/// `owner` is the name of a key. A server then does the work.
pub async fn submit(project: &Project, owner: &str, mut request: JobRequest) -> Result<Job> {
    let (store, mut basin) = (project.store().await?, None);
    let queue = match &mut request {
        JobRequest::Basin { lat, lon, area_km2 } => {
            BasinOptions { position: [*lon, *lat], area_km2: *area_km2, directions: None }.check()?;
            Queue::Basins
        }
        JobRequest::Add { basin_job, name, id } => {
            let drawn = get(project, owner, basin_job).await?.body;
            basin = Some(drawn.basin.ok_or(JobError::NoBasin)?);
            ensure!(drawn.choices.is_empty(), BasinError::AmbiguousRiver(drawn.choices));
            let checked = |text: &str| {
                plain_text(text).ok().filter(|text| !text.is_empty()).ok_or(JobError::InvalidName)
            };
            *name = checked(name)?;
            let id = id.insert(checked(&id.clone().unwrap_or_else(|| gauges::search::slug(name)))?);
            ensure!(!id.contains(':'), JobError::InvalidName);
            ensure!(store.gauge(id).await?.is_none(), JobError::GaugeExists(id.clone()));
            Queue::Gauges
        }
    };
    let (created_at, warnings, choices) = (project.clock.now(), Vec::new(), Vec::new());
    let body =
        JobDetails { request, created_at, step: None, warnings, error: None, basin, choices, gauge_id: None };
    let id =
        store.add_job(owner, queue.into_str(), &body, MAX_UNFINISHED).await?.ok_or(JobError::TooManyJobs)?;
    project.job_queued.notify_waiters();
    Ok(Job { id, state: JobState::Queued, body })
}

pub async fn get(project: &Project, owner: &str, id: &str) -> Result<Job> {
    Ok(project.store().await?.job(owner, id).await?.ok_or(NotFound::NoJob)?)
}

/// The newest comes first.
pub async fn list(project: &Project, owner: &str) -> Result<Vec<Job>> {
    let mut all: Vec<Job> = project.store().await?.jobs(owner).await?;
    for job in &mut all {
        job.body.basin = None;
    }
    Ok(all)
}

/// A job that has finished stays as it is. A gauge that the job has added is removed again.
pub async fn cancel(project: &Project, owner: &str, id: &str) -> Result<Job> {
    let details = JobDetails { step: None, ..get(project, owner, id).await?.body };
    let store = project.store().await?;
    // A worker removes its own gauge. There is none at work if the server has stopped in the middle of the job.
    let no_worker = store.try_lock(Task::GaugeJobs).await?;
    let is_cancelled = store.update_job(id, JobState::Cancelled, &details).await?;
    if let Some(gauge_id) = details.gauge_id.filter(|_| is_cancelled && no_worker.is_some()) {
        remove_added(store, &gauge_id).await?;
    }
    get(project, owner, id).await
}

/// Removes the gauge of a job that did not finish. It stays if someone has imported readings for it meanwhile.
async fn remove_added(store: &Store, gauge_id: &str) -> Result<()> {
    let Some(gauge) = store.gauge(gauge_id).await? else { return Ok(()) };
    let record = store.record(&gauge, Period::ALL).await?;
    if [Variable::Discharge, Variable::Level].iter().all(|&variable| record.readings(variable).count() == 0) {
        store.remove_gauge(gauge_id).await?;
    }
    Ok(())
}
