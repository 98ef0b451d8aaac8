//! How the project stands: its latest run, what is waiting, and what each gauge has for today's forecast.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use gauges::{Date, Gauge, GaugeForecast, Period, Run, RunKind, Variable, add_days};
use learn::Progress;
use store::DeliveryState;

use crate::{PipelineOptions, Project, Result, inbox_folder};

pub struct ProjectStatus {
    /// The latest live run, or else the latest replay.
    pub latest_run: Option<Run>,
    pub next_scheduled_run: Option<DateTime<Utc>>,
    /// The issue dates of the runs that wait for shards.
    pub awaited_runs: Vec<String>,
    pub pending_notifications: usize,
    pub failed_notifications: usize,
    /// The files that the inbox refused.
    pub refused_files: Vec<PathBuf>,
}

pub struct GaugeReadiness {
    /// What a run would say now. Its causes tell what blocks or degrades the gauge.
    pub forecast: GaugeForecast,
    pub last_reading_on: Option<Date>,
    pub weather_source: Option<String>,
    /// The last day on which that source has both precipitation and temperature.
    pub last_weather_on: Option<Date>,
    /// The source that the operator chose, if the gauge cannot use it.
    pub unusable_chosen_source: Option<String>,
    /// Each part of the gauge's feed whose last fetch failed, with the error message.
    pub failed_fetches: Vec<(String, String)>,
}

pub async fn project_status(project: &Project) -> Result<ProjectStatus> {
    let (store, schedule) = (project.store().await?, project.settings.schedule.as_ref());
    Ok(ProjectStatus {
        latest_run: store.run(None, None).await?.map(|stored| stored.run),
        next_scheduled_run: schedule
            .and_then(|schedule| schedule.find_next_occurrence(&project.clock.now(), false).ok()),
        awaited_runs: store.awaited_runs().await?,
        pending_notifications: store.count_notifications(DeliveryState::Pending).await?,
        failed_notifications: store.count_notifications(DeliveryState::Failed).await?,
        refused_files: inbox_folder::failed_files(project),
    })
}

/// Makes today's forecast of these gauges without storing it.
pub async fn readiness(
    project: &Project,
    gauges: &[Gauge],
    progress: &Progress,
) -> Result<Vec<GaugeReadiness>> {
    let (store, today) = (project.store().await?, project.clock.today());
    let pipeline = PipelineOptions::default().for_run(project, today, progress).await?;
    let forecasts = pipeline.forecast(gauges, today, RunKind::Live).await?;
    let (mut feeds, mut all) = (store.feeds().await?, Vec::new());
    for (gauge, forecast) in gauges.iter().zip(forecasts) {
        let mut record = store.record(gauge, Period { from: Date::MIN, to: add_days(today, -1) }).await?;
        // This gives a record that has only rain the temperature that its forecast used.
        let _ = pipeline.model.driver_of_any_rain(&mut record);
        let source =
            forecast.inputs.past_weather.source.as_deref().or(record.weather_sources().first().copied());
        let last_day = |variable| Some(record.series(source?, variable)?.period()?.to);
        let attempts = feeds.remove(&gauge.id).into_iter().flat_map(|feed| feed.attempts);
        all.push(GaugeReadiness {
            last_reading_on: record.discharge_m3s().period().map(|period| period.to),
            weather_source: source.map(String::from),
            last_weather_on: last_day(Variable::Precipitation).min(last_day(Variable::Temperature)),
            unusable_chosen_source: gauge
                .station
                .weather_source
                .clone()
                .filter(|chosen| Some(chosen.as_str()) != source),
            failed_fetches: attempts.filter_map(|(part, attempt)| Some((part, attempt.error?))).collect(),
            forecast,
        });
    }
    Ok(all)
}
