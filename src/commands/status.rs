//! `floodcast status`.

use anyhow::Result;
use clap::Args;
use engine::status::{GaugeReadiness, ProjectStatus, project_status, readiness};
use gauges::{Date, Gauge, GaugeForecast, Run, RunKind, days_between};
use wording::{Advice, counted};

use super::Context;
use crate::output::{say, table};

#[derive(Args)]
pub struct Status {
    /// Only this gauge
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
}

impl Status {
    pub async fn run(self, context @ Context { project, .. }: &Context) -> Result<()> {
        print_project(&project_status(project).await?, project.clock.today());
        let gauges = project.gauges(self.gauge.as_deref()).await?;
        if gauges.is_empty() {
            say!("The project has no gauges; add them with `floodcast add` or `floodcast import gauges`.");
            return Ok(());
        }
        say!("Data available for a forecast today:");
        print_readiness(context, &gauges).await
    }
}

fn print_project(status: &ProjectStatus, today: Date) {
    match &status.latest_run {
        None => say!("No forecast has been issued yet."),
        Some(Run { kind: RunKind::Replay, issue_date, .. }) => {
            say!("No live forecast has been issued. The latest replay is of {issue_date}.");
        }
        Some(run) => say!(
            "The latest forecast was issued at {} with {} weather{}{}.",
            run.issued_at.format("%F %R UTC"),
            run.weather,
            if run.degraded_gauges > 0 {
                format!(", degraded at {}", counted(run.degraded_gauges, "gauge"))
            } else {
                String::new()
            },
            if run.is_stale_on(today) { ". It is stale, and every gauge shows as unknown" } else { "" }
        ),
    }
    match status.next_scheduled_run {
        Some(next) => {
            say!("If `floodcast serve` is running, the next cycle is at {}.", next.format("%F %R UTC"));
        }
        None => say!("There is no schedule in floodcast.toml; `floodcast run` makes a forecast."),
    }
    for date in &status.awaited_runs {
        say!("The run of {date} waits for shards; `floodcast forecast --gather` issues it without them.");
    }
    for (state, count) in [("pending", status.pending_notifications), ("failed", status.failed_notifications)]
    {
        if count > 0 {
            say!("Notifications {state}: {count}. `floodcast deliveries list` has them.");
        }
    }
    for path in &status.refused_files {
        say!("{} was not imported; the .why.txt beside it says why.", path.display());
    }
}

pub async fn print_readiness(Context { project, progress, .. }: &Context, gauges: &[Gauge]) -> Result<()> {
    let (all, today) = (readiness(project, gauges, progress).await?, project.clock.today());
    let dated = |date: Option<Date>| {
        date.map_or("none".into(), |date| format!("{date} ({} d)", days_between(date, today)))
    };
    let name = |name: &Option<String>| name.as_deref().unwrap_or("-").escape_debug().to_string();
    let row = |gauge: &GaugeReadiness| {
        let GaugeForecast { gauge_id, reason, degraded, levels, inputs, .. } = &gauge.forecast;
        let state = match (reason, degraded.is_empty()) {
            (Some(_), _) => "blocked",
            (None, false) => "degraded",
            (None, true) => "ready",
        };
        [
            gauge_id.clone(),
            state.into(),
            dated(gauge.last_reading_on),
            name(&gauge.weather_source),
            dated(gauge.last_weather_on),
            name(&inputs.future_weather.source),
            levels.basis().map_or("-", |basis| basis.into_str()).into(),
        ]
    };
    table(
        ["gauge", "today", "last_reading", "weather_source", "last_weather", "week_ahead", "thresholds"],
        all.iter().map(row),
    );
    for GaugeReadiness { forecast, unusable_chosen_source, failed_fetches, .. } in &all {
        let id = &forecast.gauge_id;
        for cause in forecast.reason.iter().chain(&forecast.degraded) {
            say!("{id}: {}", cause.describe_with_advice());
        }
        if let Some(source) = unusable_chosen_source {
            say!("{id}: its weather_source {source:?} has no precipitation and temperature");
        }
        for (part, error) in failed_fetches {
            say!("{id}: the last fetch of its {part} failed: {error}");
        }
    }
    Ok(())
}
