//! `floodcast export`.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Subcommand, ValueEnum};
use formats::export::{Csv, Issued, write_series};
use gauges::{Date, Gauge, Member, RunKind, parse_date};
use store::{GaugeFilter, StoredRun, View};
use tracing::warn;

use super::{cycle_options::CycleOptions, options::Dates};
use crate::{
    output::{Output, ending},
    project::Project,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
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
    /// The one that was asked for, or else the one that the file's name promises. The two must agree.
    fn chosen(asked: Option<Self>, out: Option<&Path>) -> Result<Self> {
        let fitting: &[Self] = match out.map(ending).as_deref() {
            Some("csv") => &[Self::Csv],
            Some("geojson") => &[Self::Geojson],
            Some("nc" | "nc4") => &[Self::Netcdf],
            Some("xml") => &[Self::FewsXml],
            Some("json") => &[Self::Geojson, Self::FewsJson],
            _ => return Ok(asked.unwrap_or(Self::Csv)),
        };
        let format = asked.unwrap_or(fitting[0]);
        ensure!(
            fitting.contains(&format),
            "--format and the ending of --out name different formats; change one of them"
        );
        Ok(format)
    }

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
        /// [default: by the ending of --out, else csv]
        #[arg(long)]
        format: Option<Format>,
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
                let format = Format::chosen(format, out.as_deref())?;
                let open = if format == Format::Csv { Output::csv_or_stdout } else { Output::file_or_stdout };
                let mut output = open(out.as_deref())?;
                let stale_on =
                    Some(project.clock.today()).filter(|&today| date.is_none() && run.is_stale_on(today));
                let gauges = store.with_records(&run, stale_on, found).await?;
                let issued = Issued { run: &run, is_stale: stale_on.is_some(), gauges };
                format.write(&issued, BufWriter::new(output.writer()))?;
                output.finish()
            }
            Self::Weather { date, gauge, options, out } => {
                let date = date.unwrap_or(project.clock.today());
                let cycle = options.run_cycle(project, date).await?;
                let (mut output, mut has_rows) = (Output::csv_or_stdout(out.as_deref())?, false);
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
                let gauge = project.gauge(&gauge).await?;
                let record = store.record(&gauge, dates.period()?).await?;
                let mut output = Output::csv_or_stdout(out.as_deref())?;
                write_series(output.writer(), &record, &store.suspects(&gauge).await?)?;
                output.finish()
            }
        }
    }
}
