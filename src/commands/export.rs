//! `floodcast export`.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::{Subcommand, ValueEnum};
use formats::export::{Csv, Issued, write_series};
use gauges::{Date, Gauge, Member, RunKind, parse_date};
use store::{GaugeFilter, StoredRun, View};
use tracing::warn;

use super::{cycle_options::CycleOptions, options::Dates};
use crate::{output::Output, project::Project};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Csv,
    Geojson,
    /// CF time series
    Netcdf,
    /// Delft-FEWS PI
    FewsXml,
    FewsJson,
}

impl Format {
    fn write(self, issued: &Issued, mut out: impl Write) -> std::io::Result<()> {
        match self {
            Self::Csv => issued.write_csv(&mut out),
            Self::Geojson => issued.write_geojson(&mut out),
            Self::Netcdf => issued.write_netcdf(&mut out),
            Self::FewsXml => issued.write_fews_xml(&mut out),
            Self::FewsJson => issued.write_fews_json(&mut out),
        }?;
        out.flush()
    }
}

#[derive(Subcommand)]
pub enum Export {
    /// A stored forecast of each gauge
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
            Self::Forecast { date, kind, gauge, format, out } => {
                let issued = date.map_or(String::new(), |date| format!(" issued on {date}"));
                let run = store.run(kind, date).await?;
                let StoredRun { id, run } = run.with_context(|| {
                    format!("the project has no forecast{issued}; run `floodcast forecast`")
                })?;
                let view = View { run_id: Some(id), ..View::WORLD };
                let found = match gauge {
                    Some(id) => Vec::from_iter(store.find_gauge(view, &project.gauge(&id).await?.id).await?),
                    None => store.find_gauges(view, &GaugeFilter::first(i64::MAX as usize)).await?,
                };
                let mut output = Output::file_or_stdout(out.as_deref())?;
                let is_stale = date.is_none() && run.is_stale_on(project.clock.today());
                let issued =
                    Issued { run: &run, is_stale, gauges: store.with_records(&run, is_stale, found).await? };
                format.write(&issued, BufWriter::new(output.writer()))?;
                output.finish()
            }
            Self::Weather { date, gauge, options, out } => {
                let date = date.unwrap_or(project.clock.today());
                let cycle = options.run_cycle(project, date).await?;
                let (mut output, mut has_rows) = (Output::file_or_stdout(out.as_deref())?, false);
                let mut csv = Csv::members(output.writer())?;
                let on_gauge = |gauge: &Gauge, members: Result<Vec<Member>, String>| {
                    has_rows |= members.is_ok();
                    let members =
                        members.inspect_err(|reason| warn!("{} has no members: {reason}", gauge.id));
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
