//! `floodcast forecast`.

use std::cmp::Reverse;

use anyhow::Result;
use clap::Args;
use gauges::{Date, Gauge, GaugeForecast, Severity, parse_date};
use store::{DeliveryState, Saved};

use super::{deliveries::deliver, options::CycleOptions};
use crate::{
    output::{say, table},
    project::Project,
};

#[derive(Args)]
pub struct Forecast {
    /// The issue date. A past one is replayed from the observations before it [default: today, UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Tell subscribers of a replay too, marked as an exercise
    #[arg(long)]
    notify: bool,
    #[command(flatten)]
    options: CycleOptions,
}

impl Forecast {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, date) = (project.store().await?, self.date.unwrap_or(project.clock.today()));
        let issued = issue(project, &self.options, date).await;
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
    let issued = options.run_cycle(project, date).await?.forecast(date, project.clock).await?;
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
        for forecast in alerting {
            rows.push(row(forecast, &project.gauge(&forecast.gauge_id).await?, date));
        }
        table(header, rows)?;
    }
    for forecast @ GaugeForecast { gauge_id, severity, reason, degraded, .. } in &issued.forecasts {
        if let Some(reason) = reason {
            eprintln!("warning: {gauge_id} is {}: {reason}", severity.name());
        }
        if let Some(age @ 2..) = forecast.reading.and(forecast.reading_age_days(date)) {
            eprintln!("note: the newest reading of {gauge_id} is {age} days old");
        }
        for cause in degraded {
            eprintln!("warning: {gauge_id} is degraded: {cause}");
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
        peak.map(|peak| format!("{:.0} %", 100.0 * peak.probability)),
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
