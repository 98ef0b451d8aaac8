//! `floodcast export`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Subcommand, ValueEnum};
use formats::export::{Csv, write_series};
use gauges::{Date, Gauge, GaugeForecast, LEAD_DAYS, Member, Period, RunKind, parse_date, valid_date};
use store::StoredRun;

use super::options::{CycleOptions, Dates};
use crate::{output::Output, project::Project};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Csv,
}

#[derive(Subcommand)]
pub enum Export {
    /// A stored forecast: a row for each gauge and lead
    Forecast {
        /// The issue date [default: the latest]
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// live or replay [default: live, if there is such a run]
        #[arg(long)]
        kind: Option<RunKind>,
        /// Only this gauge
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        #[arg(long, default_value = "csv")]
        format: Format,
        /// [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// The weather members that a forecast takes: a row for each gauge, member and lead
    Weather {
        /// The issue date [default: today, UTC]
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// Only this gauge
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        #[command(flatten)]
        options: CycleOptions,
        /// [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// What the store holds for a gauge: a row for each source and day
    Series {
        #[arg(long, value_name = "ID")]
        gauge: String,
        #[command(flatten)]
        dates: Dates,
        /// [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

impl Export {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store().await?;
        match self {
            Self::Forecast { date, kind, gauge, format: Format::Csv, out } => {
                let issued = date.map_or(String::new(), |date| format!(" issued on {date}"));
                let run = store.run(kind, date).await?;
                let StoredRun { id, run } = run.with_context(|| {
                    format!("the project has no forecast{issued}; run `floodcast forecast`")
                })?;
                let gauges = project.one_or_all(gauge.as_deref()).await?;
                let mut output = Output::file_or_stdout(out.as_deref())?;
                let mut csv = Csv::forecasts(output.writer())?;
                let is_stale = date.is_none() && run.is_stale_on(project.clock.today());
                let week = Period { from: run.issue_date, to: valid_date(run.issue_date, LEAD_DAYS) };
                for gauge in &gauges {
                    let forecast = store
                        .forecast(id, &gauge.id)
                        .await?
                        .unwrap_or_else(|| GaugeForecast::absent(&gauge.id));
                    let forecast = if is_stale { forecast.gone_stale(&run) } else { forecast };
                    csv.forecast_rows(&run, is_stale, &forecast, &store.record(gauge, week).await?)?;
                }
                csv.finish()?;
                output.finish()
            }
            Self::Weather { date, gauge, options, out } => {
                let date = date.unwrap_or(project.clock.today());
                let cycle = options.run_cycle(project, date).await?;
                let (mut output, mut has_rows) = (Output::file_or_stdout(out.as_deref())?, false);
                let mut csv = Csv::members(output.writer())?;
                let on_gauge = |gauge: &Gauge, members: Result<Vec<Member>, String>| {
                    has_rows |= members.is_ok();
                    let members = members
                        .inspect_err(|reason| eprintln!("warning: {} has no members: {reason}", gauge.id));
                    Ok(csv.member_rows(&gauge.id, date, &members.unwrap_or_default())?)
                };
                cycle.future_weather(&project.one_or_all(gauge.as_deref()).await?, date, on_gauge).await?;
                ensure!(has_rows, "no gauge has members issued on {date}");
                csv.finish()?;
                output.finish()
            }
            Self::Series { gauge, dates, out } => {
                let record = store.record(&project.gauge(&gauge).await?, dates.period()?).await?;
                let mut output = Output::file_or_stdout(out.as_deref())?;
                write_series(output.writer(), &record)?;
                output.finish()
            }
        }
    }
}
