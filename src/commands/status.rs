//! `floodcast status`.

use anyhow::Result;
use clap::Args;
use gauges::{Date, Gauge, GaugeForecast, Period, RunKind, Variable, add_days, days_between};
use store::{DeliveryState, StoredRun};

use super::cycle_options::CycleOptions;
use crate::{
    operation::inbox,
    output::{counted, say, table},
    project::Project,
};

#[derive(Args)]
pub struct Status {
    /// Only this gauge
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
}

impl Status {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, today) = (project.store().await?, project.clock.today());
        match store.run(None, None).await? {
            None => say!("No forecast has been issued yet."),
            Some(StoredRun { run, .. }) if run.kind == RunKind::Replay => {
                say!("No live forecast has been issued. The latest replay is of {}.", run.issue_date);
            }
            Some(StoredRun { run, .. }) => say!(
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
        match project
            .settings
            .schedule
            .as_ref()
            .map(|schedule| schedule.find_next_occurrence(&project.clock.now(), false))
        {
            Some(Ok(next)) => {
                say!("If `floodcast serve` is running, the next cycle is at {}.", next.format("%F %R UTC"));
            }
            _ => say!("There is no schedule in floodcast.toml; `floodcast run` makes a forecast."),
        }
        for date in store.awaited_runs().await? {
            say!("The run of {date} waits for shards; `floodcast forecast --gather` issues it without them.");
        }
        for state in [DeliveryState::Pending, DeliveryState::Failed] {
            if let count @ 1.. = store.count_notifications(state).await? {
                say!("Notifications {}: {count}. `floodcast deliveries list` has them.", state.name());
            }
        }
        for path in inbox::failed(project) {
            say!("{} was not imported; the .why.txt beside it says why.", path.display());
        }
        match project.one_or_all(self.gauge.as_deref()).await?.as_slice() {
            [] => {
                say!(
                    "The project has no gauges; add them with `floodcast add` or `floodcast import gauges`."
                );
                Ok(())
            }
            gauges => {
                say!("What a forecast would have to go on today:");
                print_gauges(project, gauges).await
            }
        }
    }
}

/// How fresh each gauge's data are, and what a forecast would come to now. None is stored.
pub async fn print_gauges(project: &Project, gauges: &[Gauge]) -> Result<()> {
    let (store, today) = (project.store().await?, project.clock.today());
    let forecasts = CycleOptions::default()
        .run_cycle(project, today)
        .await?
        .forecasts(gauges, today, RunKind::Live)
        .await?;
    let dated = |date: Option<Date>| {
        date.map_or("none".into(), |date| format!("{date} ({} d)", days_between(date, today)))
    };
    let (feeds, mut rows, mut remarks) = (store.feeds().await?, Vec::new(), Vec::new());
    for (gauge, forecast) in gauges.iter().zip(&forecasts) {
        let GaugeForecast { gauge_id: id, reason, degraded, weather, weather_source, .. } = forecast;
        let record = store.record(gauge, Period { from: Date::MIN, to: add_days(today, -1) }).await?;
        let source = weather_source.as_deref().or(record.weather_sources().first().copied());
        let end = |variable| Some(record.series(source?, variable)?.period()?.to);
        let state = if reason.is_some() {
            "blocked"
        } else if degraded.is_empty() {
            "ready"
        } else {
            "degraded"
        };
        rows.push([
            id.clone(),
            state.into(),
            dated(record.discharge_m3s().period().map(|period| period.to)),
            source.unwrap_or("-").escape_debug().to_string(),
            dated(end(Variable::Precipitation).min(end(Variable::Temperature))),
            weather.as_deref().unwrap_or("-").escape_debug().to_string(),
            forecast.basis().map_or("-", gauges::Basis::name).into(),
        ]);
        let attempts = feeds.get(id).into_iter().flat_map(|feed| &feed.attempts);
        let failures = attempts.filter_map(|(part, attempt)| {
            Some(format!("the last fetch of its {part} failed: {}", attempt.error.as_ref()?))
        });
        let chosen = gauge.station.weather_source.as_ref().filter(|&chosen| Some(chosen.as_str()) != source);
        let chosen = chosen
            .map(|chosen| format!("its weather_source {chosen:?} has no precipitation and temperature"));
        remarks.extend(
            reason
                .iter()
                .chain(degraded)
                .map(ToString::to_string)
                .chain(chosen)
                .chain(failures)
                .map(|remark| format!("{id}: {remark}")),
        );
    }
    table(
        ["gauge", "today", "last_reading", "weather_source", "last_weather", "week_ahead", "thresholds"],
        rows,
    );
    for remark in remarks {
        say!("{remark}");
    }
    Ok(())
}
