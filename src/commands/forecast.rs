//! `floodcast forecast`.

use std::cmp::Reverse;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use clap::Args;
use gauges::{Date, Gauge, GaugeForecast, Severity, Shard, parse_date};
use store::{DeliveryState, Gathered, Issued, Saved};
use tracing::{info, warn};

use super::{cycle_options::CycleOptions, deliveries::deliver};
use crate::{
    cycle::check_not_empty,
    output::{say, table},
    project::Project,
};

/// With more gauges than this to speak of, the rest are left to the pages and the exports.
const LISTED: usize = 200;

#[derive(Args)]
pub struct Forecast {
    /// The issue date. A past one is replayed from the observations before it [default: today, UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Tell subscribers of a replay too, marked as an exercise
    #[arg(long)]
    notify: bool,
    /// Forecast only this part of the gauges, counting from 0. The last part to finish issues the run
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// If the others are not done this long after a shard, `serve` issues the run with their gauges unknown
    #[arg(long, value_name = "N", default_value_t = 60, requires = "shard")]
    deadline_minutes: u16,
    /// Forecast nothing, but issue now every run that still waits for shards
    #[arg(long, conflicts_with_all = ["shard", "date", "notify"])]
    gather: bool,
    #[command(flatten)]
    options: CycleOptions,
}

impl Forecast {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, date) = (project.store().await?, self.date.unwrap_or(project.clock.today()));
        if self.gather {
            let all = store.issue_overdue(DateTime::<Utc>::MAX_UTC, project.clock.now()).await?;
            if all.is_empty() {
                say!("No run is waiting for shards")?;
            }
            let mut outcome = Ok(());
            for issued in &all {
                outcome = outcome.and(conclude(project, issued).await);
            }
            return deliver(project).await.and(outcome);
        }
        let issued = match self.shard {
            None => issue(project, &self.options, date).await,
            Some(shard) => {
                let (cycle, patience) = (
                    self.options.run_cycle(project, date).await?,
                    TimeDelta::minutes(self.deadline_minutes.into()),
                );
                match cycle.forecast_shard(date, project.clock, shard, patience).await? {
                    Gathered::Issued(issued) => conclude(project, &issued).await,
                    Gathered::Waiting { awaited, has_rival } => {
                        if has_rival {
                            warn!(
                                "other shards of {date} have another model, weather or number of shards, and cannot join this one"
                            );
                        }
                        return Ok(say!("Stored shard {shard} of {date}. The run waits for {awaited:?}")?);
                    }
                }
            }
        };
        if date < project.clock.today() {
            if !self.notify || issued.is_err() {
                return issued;
            }
            store.tell_of_replay(date, project.clock.now()).await?;
            if store.count_notifications(DeliveryState::Pending).await? == 0 {
                say!("It is no news to any subscriber, given the replays that they have been told of")?;
            }
        }
        deliver(project).await.and(issued)
    }
}

pub async fn issue(project: &Project, options: &CycleOptions, date: Date) -> Result<()> {
    conclude(project, &options.run_cycle(project, date).await?.forecast(date, project.clock).await?).await
}

async fn conclude(project: &Project, issued: &Issued) -> Result<()> {
    print(project, issued).await?;
    project.apply_retention(&issued.run).await?;
    check_not_empty(issued.run.issue_date, &issued.forecasts)
}

async fn print(project: &Project, issued: &Issued) -> Result<()> {
    let date = issued.run.issue_date;
    let severities =
        [Severity::Extreme, Severity::Danger, Severity::Warning, Severity::Normal, Severity::Unknown];
    let counts = severities.map(|severity| {
        format!("{} {}", issued.forecasts.iter().filter(|f| f.severity == severity).count(), severity.name())
    });
    let run = match issued.saved {
        Saved::New { id, supersedes: None } => format!("run {id}"),
        Saved::New { id, supersedes: Some(earlier) } => {
            format!("run {id}, which supersedes run {earlier}")
        }
        Saved::Unchanged { id } => format!("unchanged: run {id} had the same inputs"),
    };
    say!(
        "Issued {date} ({}, {} weather, {run}): {}{}",
        issued.run.kind.name(),
        issued.run.weather,
        counts.join(", "),
        if issued.run.degraded_gauges > 0 {
            format!("; {} degraded", issued.run.degraded_gauges)
        } else {
            String::new()
        }
    )?;

    let mut alerting: Vec<&GaugeForecast> =
        issued.forecasts.iter().filter(|f| f.severity.is_alert()).collect();
    alerting.sort_by_key(|forecast| Reverse(forecast.severity));
    if !alerting.is_empty() {
        let header = [
            "gauge",
            "severity",
            "trend",
            "level_years",
            "level_m3s",
            "likeliest_on",
            "lead_days",
            "chance",
            "median_m3s",
            "median_m",
            "high_reading",
        ];
        let mut rows = Vec::new();
        for forecast in alerting.iter().take(LISTED) {
            rows.push(row(forecast, &project.gauge(&forecast.gauge_id).await?, date));
        }
        table(header, rows)?;
    }
    let is_notable = |each: &&GaugeForecast| {
        each.reason.is_some()
            || !each.degraded.is_empty()
            || each.reading.and(each.reading_age_days(date)) > Some(1)
    };
    let notable: Vec<&GaugeForecast> = issued.forecasts.iter().filter(is_notable).collect();
    if alerting.len().max(notable.len()) > LISTED {
        warn!("only {LISTED} gauges are listed; `floodcast export forecast` has them all");
    }
    for forecast @ GaugeForecast { gauge_id, severity, reason, degraded, .. } in
        notable.into_iter().take(LISTED)
    {
        if let Some(reason) = reason {
            warn!("{gauge_id} is {}: {reason}", severity.name());
        }
        if let Some(age @ 2..) = forecast.reading.and(forecast.reading_age_days(date)) {
            info!("note: the newest reading of {gauge_id} is {age} days old");
        }
        for cause in degraded {
            warn!("{gauge_id} is degraded: {cause}");
        }
    }
    Ok(())
}

fn row(forecast: &GaugeForecast, gauge: &Gauge, issue_date: Date) -> [String; 11] {
    let peak = alerts::peak(forecast, issue_date);
    [
        Some(forecast.gauge_id.clone()),
        Some(forecast.severity.name().into()),
        forecast.trend.map(|trend| trend.name().into()),
        peak.map(|peak| peak.return_period_years.map_or("official".into(), |years| years.to_string())),
        peak.map(|peak| format!("{:.1}", peak.threshold_m3s)),
        peak.map(|peak| peak.valid_date.to_string()),
        peak.map(|peak| peak.lead_days.to_string()),
        peak.map(|peak| format!("{} %", gauges::words::percent(peak.probability))),
        peak.map(|peak| format!("{:.1}", peak.q50_m3s)),
        peak.zip(gauge.station.rating_on(issue_date)).map(|(peak, rating)| {
            let flow = f64::from(peak.q50_m3s);
            format!(
                "{:.2}{}",
                rating.level_m(flow),
                if rating.covers(flow) { "" } else { " (beyond the rating)" }
            )
        }),
        forecast.high_reading.map(|high| {
            let level = high
                .return_period_years
                .map_or(format!("{} level", high.severity.name()), |years| format!("{years}-year flow"));
            format!("{:.1} m³/s, above the {level}", high.reading.discharge_m3s)
        }),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".into()))
}
