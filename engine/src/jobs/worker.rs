//! Does the jobs, and writes their progress into the store.

use std::{
    fmt::Display,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use gauges::{RunKind, outline};
use learn::{Cancelled, Observer, Progress, TaskObserver};
use store::{JobState, Task};
use tokio::runtime::Handle;

use super::{Job, JobDetails, JobError, JobRequest, JobStep};
use crate::{
    Error, Project, Result,
    add::{self, AddOptions, Place},
    basins::{BasinOptions, Choice, delineate},
    deliveries::wait_for_cancel,
    ensure,
    schedule::Work,
};

const REPORT_EVERY: Duration = Duration::from_millis(500);
const MAX_WARNINGS: usize = 20;

/// A basin takes seconds, so it does not wait behind a gauge, which takes minutes.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Queue {
    Basins,
    Gauges,
}

/// The details of the running job. Its work changes them, and the worker stores them.
#[derive(Clone)]
struct Shared(Arc<Mutex<JobDetails>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, JobDetails> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin(&self, name: &str) {
        self.get().step = Some(JobStep { name: name.into(), done_share: None });
    }
}

struct Step {
    details: Shared,
    name: &'static str,
    length: usize,
}

impl Observer for Shared {
    fn start_task(&self, name: &'static str, _: usize, length: usize) -> Box<dyn TaskObserver> {
        Box::new(Step { details: self.clone(), name, length })
    }

    fn note(&self, _: &str) {}

    fn warning(&self, text: &str) {
        let warnings = &mut self.get().warnings;
        warnings.push(text.into());
        warnings.truncate(MAX_WARNINGS);
    }
}

impl TaskObserver for Step {
    fn update(&self, position: usize, _: &str) {
        let done_share = Some(position as f64 / self.length.max(1) as f64);
        self.details.get().step = Some(JobStep { name: self.name.into(), done_share });
    }
}

/// Stops the work's thread when the job is cancelled, and when the server stops.
struct CancelOnDrop(Progress);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Does the oldest job of the queue, unless another server is at work on that queue.
pub async fn work_on_next<E: Display>(
    project: &Arc<Project>,
    queue: Queue,
    run: impl AsyncFn(Work) -> Result<(), E>,
) -> Result<()> {
    let store = project.store().await?;
    if store.next_job::<JobDetails>(queue.into_str()).await?.is_none() {
        return Ok(());
    }
    let task = if matches!(queue, Queue::Basins) { Task::BasinJobs } else { Task::GaugeJobs };
    let (Some(_lock), Some(Job { id, body, .. })) =
        (store.try_lock(task).await?, store.next_job(queue.into_str()).await?)
    else {
        return Ok(());
    };
    let details = Shared(Arc::new(Mutex::new(body)));
    let progress = CancelOnDrop(Progress::new(Arc::new(details.clone())));
    let report = async {
        loop {
            let now = details.get().clone();
            // The store may be busy with this job's own import. The next report then makes up for this one.
            if matches!(store.update_job(&id, JobState::Running, &now).await, Ok(false)) {
                progress.0.cancel();
            }
            tokio::time::sleep(REPORT_EVERY).await;
        }
    };
    let outcome = tokio::select! {
        outcome = Box::pin(work(project, &id, &details, &progress.0, run)) => outcome,
        never = report => never,
    };
    let mut last = JobDetails { step: None, ..details.get().clone() };
    if let Err(error) = &outcome {
        last.choices = if let Error::Basin(error) = error { error.choices().to_vec() } else { Vec::new() };
        // The further lines list the choices for the command line.
        last.error = error.to_string().lines().next().map(|line| line.trim_end_matches(':').to_owned());
    }
    let is_stored =
        store.update_job(&id, if outcome.is_ok() { JobState::Done } else { JobState::Failed }, &last).await?;
    if let Some(gauge_id) = last.gauge_id.filter(|_| outcome.is_err() || !is_stored) {
        super::remove_added(store, &gauge_id).await?;
    }
    Ok(())
}

async fn work<E: Display>(
    project: &Arc<Project>,
    job_id: &str,
    details: &Shared,
    progress: &Progress,
    run: impl AsyncFn(Work) -> Result<(), E>,
) -> Result<()> {
    let request = details.get().request.clone();
    match request {
        JobRequest::Basin { lat, lon, area_km2 } => {
            details.begin("drawing the basin");
            let basin = delineate(
                project,
                &BasinOptions { position: [lon, lat], area_km2, directions: None },
                progress,
            )
            .await?;
            let mut details = details.get();
            (details.basin, details.choices) = (Some(basin.feature()), basin.choices());
            Ok(())
        }
        JobRequest::Add { name, id, .. } => {
            add_gauge(project, job_id, id.unwrap_or_default(), name, details, progress).await?;
            details.begin("making the forecast");
            issue_forecast(project, run, progress).await
        }
    }
}

async fn add_gauge(
    project: &Arc<Project>,
    job_id: &str,
    id: String,
    name: String,
    details: &Shared,
    progress: &Progress,
) -> Result<()> {
    details.begin("fetching the weather");
    let feature = details.get().basin.clone().ok_or(JobError::NoBasin)?;
    let Choice { lat, lon, area_km2, .. } = serde_json::from_value(feature["properties"].clone())?;
    let geometry: geojson::Geometry = serde_json::from_value(feature["geometry"].clone())?;
    let outline = geometry.try_into().ok().and_then(outline::from_geometry);
    let place = Place {
        position: Some([lon, lat]),
        area_km2: Some(area_km2),
        outline,
        name: Some(name),
        ..Place::default()
    };
    let (project, progress, details, job_id) =
        (project.clone(), progress.clone(), details.clone(), job_id.to_owned());
    let work = async move || -> Result<()> {
        let add = async {
            // The plan can wait long for its lock, so the id is claimed only after it.
            let plan =
                add::plan(&project, &AddOptions { ids: vec![id.clone()], all: false, place }, &progress)
                    .await?;
            claim(&project, &job_id, id, &details).await?;
            add::add(&project, plan, &progress).await
        };
        let report = tokio::select! {
            report = Box::pin(add) => report?,
            Err(cancelled) = wait_for_cancel(&progress) => return Err(cancelled),
        };
        for (part, error) in report.failures.into_keys() {
            progress.warn(format_args!("{part}: {error}"));
        }
        Ok(())
    };
    // The scores of the new gauge need the river model, which must not hold up the server's requests.
    tokio::task::spawn_blocking(|| Handle::current().block_on(work())).await.map_err(std::io::Error::from)?
}

/// Records that the gauge with this id is the job's own. Only such a gauge is ever changed or removed by a job.
async fn claim(project: &Project, job_id: &str, id: String, details: &Shared) -> Result<()> {
    let (store, is_resumed) = (project.store().await?, details.get().gauge_id.is_some());
    ensure!(is_resumed || store.gauge(&id).await?.is_none(), JobError::GaugeExists(id));
    details.get().gauge_id = Some(id);
    let claimed = details.get().clone();
    ensure!(store.update_job(job_id, JobState::Running, &claimed).await?, Cancelled);
    Ok(())
}

/// A run has all gauges. If today has had none yet, the other gauges need their fetch too. A run that has started is
/// never cancelled, because it may be sending the other gauges' alerts.
async fn issue_forecast<E: Display>(
    project: &Project,
    run: impl AsyncFn(Work) -> Result<(), E>,
    progress: &Progress,
) -> Result<()> {
    let (store, _lock) = (project.store().await?, project.lock(Task::Schedule, progress).await?);
    let has_run = store.run(Some(RunKind::Live), Some(project.clock.today())).await?.is_some();
    if let Err(error) = run(if has_run { Work::Forecast } else { Work::DailyRun }).await {
        progress.warn(format_args!(
            "the gauge is added, but the forecast has failed ({error}); the server's log has the cause"
        ));
    }
    Ok(())
}
