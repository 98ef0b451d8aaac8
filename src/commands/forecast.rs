//! `floodcast forecast`.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use clap::Args;
use gauges::{Date, GaugeForecast, Severity, parse_date};
use store::Saved;

use super::options::{CycleOptions, WeatherSource};
use crate::{
    output::{say, table},
    project::Project,
};

#[derive(Args)]
pub struct Forecast {
    /// The issue date. A past one is replayed from the observations before it [default: today, UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    #[command(flatten)]
    options: CycleOptions,
}

impl Forecast {
    pub async fn run(self, project: &Project) -> Result<()> {
        ensure!(
            self.options.weather != WeatherSource::Observed,
            "observed weather is not known when a forecast is issued; it is for `floodcast evaluate river` only"
        );
        let date = self.date.unwrap_or(project.clock.today());
        let issued = self
            .options
            .cycle(project, project.settings.members)
            .await?
            .forecast(date, project.clock)
            .await?;

        let severities =
            [Severity::Extreme, Severity::Danger, Severity::Warning, Severity::Normal, Severity::Unknown];
        let counts = severities.map(|severity| {
            format!(
                "{} {}",
                issued.forecasts.iter().filter(|f| f.severity == severity).count(),
                severity.name()
            )
        });
        let run = match issued.saved {
            Saved::New { id, supersedes: None } => format!("run {id}"),
            Saved::New { id, supersedes: Some(earlier) } => {
                format!("run {id}, which supersedes run {earlier}")
            }
            Saved::Unchanged { id } => format!("unchanged: run {id} had the same inputs"),
        };
        say!(
            "Issued {date} ({}, {} weather, {run}): {}",
            issued.run.kind.name(),
            issued.run.weather,
            counts.join(", ")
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
                "high_reading",
            ];
            table(header, alerting.into_iter().map(|forecast| row(forecast, date)))?;
        }
        for GaugeForecast { gauge_id, severity, reason, .. } in &issued.forecasts {
            if let Some(reason) = reason {
                eprintln!("warning: {gauge_id} is {}: {reason}", severity.name());
            }
        }
        Ok(())
    }
}

fn row(forecast: &GaugeForecast, issue_date: Date) -> [String; 10] {
    let peak = alerts::peak(forecast, issue_date);
    [
        Some(forecast.gauge_id.clone()),
        Some(forecast.severity.name().into()),
        forecast.trend.map(|trend| trend.name().into()),
        peak.map(|peak| peak.return_period_years.to_string()),
        peak.map(|peak| format!("{:.1}", peak.threshold_m3s)),
        peak.map(|peak| peak.valid_date.to_string()),
        peak.map(|peak| peak.lead_days.to_string()),
        peak.map(|peak| format!("{:.0} %", 100.0 * peak.probability)),
        peak.map(|peak| format!("{:.1}", peak.q50_m3s)),
        forecast.high_reading.map(|high| {
            format!(
                "{:.1} m³/s, above the {}-year flow",
                high.reading.discharge_m3s, high.return_period_years
            )
        }),
    ]
    .map(|cell| cell.unwrap_or_else(|| "-".into()))
}
