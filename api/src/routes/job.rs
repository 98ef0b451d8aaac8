//! Background jobs, which add a river from a point.

use axum::{Json, extract::State, http::StatusCode};
use engine::jobs::{self, JobDetails, JobRequest};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Service,
    access::Operator,
    problem::{KeyProblems, Problem, Problems, Reply},
    request::{Body, Id},
};

#[derive(Serialize, ToSchema)]
pub struct Job {
    id: String,
    /// `queued`, `running`, `done`, `failed` or `cancelled`.
    state: &'static str,
    #[serde(flatten)]
    details: JobDetails,
}

impl From<jobs::Job> for Job {
    fn from(jobs::Job { id, state, body }: jobs::Job) -> Self {
        Self { id, state: state.into_str(), details: body }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Jobs {
    jobs: Vec<Job>,
}

/// Start to draw the basin of a point, or to add a drawn basin as a gauge.
#[utoipa::path(post, path = "/v1/jobs", tag = "Adding rivers", request_body = JobRequest, security(("key" = [])), responses((status = 202, description = "The job, which now waits for its turn.", body = Job), Problems, KeyProblems))]
pub async fn submit_job(
    State(service): State<Service>,
    Operator(owner): Operator,
    Body(request): Body<JobRequest>,
) -> Result<(StatusCode, Json<Job>), Problem> {
    Ok((StatusCode::ACCEPTED, Json(jobs::submit(&service.project, &owner, request).await?.into())))
}

/// List the key's last 50 jobs. The newest comes first.
#[utoipa::path(get, path = "/v1/jobs", tag = "Adding rivers", security(("key" = [])), responses((status = 200, description = "The jobs, without their basins.", body = Jobs), Problems, KeyProblems))]
pub async fn list_jobs(State(service): State<Service>, Operator(owner): Operator) -> Reply<Jobs> {
    Ok(Json(Jobs { jobs: jobs::list(&service.project, &owner).await?.into_iter().map(Job::from).collect() }))
}

/// Get a job's progress or its result.
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "Adding rivers", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "The job.", body = Job), Problems, KeyProblems))]
pub async fn get_job(State(service): State<Service>, Operator(owner): Operator, Id(id): Id) -> Reply<Job> {
    Ok(Json(jobs::get(&service.project, &owner, &id).await?.into()))
}

/// Cancel a job that has not finished. A gauge that it was adding is removed.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "Adding rivers", params(("id" = String, Path)), security(("key" = [])), responses((status = 200, description = "The job.", body = Job), Problems, KeyProblems))]
pub async fn cancel_job(State(service): State<Service>, Operator(owner): Operator, Id(id): Id) -> Reply<Job> {
    Ok(Json(jobs::cancel(&service.project, &owner, &id).await?.into()))
}
