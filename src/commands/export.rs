//! `floodcast export`.

use std::{io::Write, path::PathBuf};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use engine::{
    Output,
    export::{self, ForecastExportOptions, ForecastFormat},
    export_flows::{FlowColumns, FlowExportOptions, export_flows},
    flood_maps::{MapChoice, MapFormat, PeopleOptions, export_flood_map, people},
    forecast::ForecastOptions,
    selected_run::NotFound,
};
use gauges::{Date, RunKind, parse_date, parse_name};
use tracing::warn;
use wording::counted;

use super::{
    Context,
    options::{DateArgs, PipelineArgs},
};
use crate::output::{csv_or_stdout, stdout};

#[derive(Args)]
pub struct FloodArgs {
    /// The flood of this return period
    #[arg(long, value_name = "N", conflicts_with_all = ["date", "kind"])]
    return_period_years: Option<f64>,
    /// The forecast of this issue date [default: the latest]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// live or replay [default: live, if there is such a run]
    #[arg(long, value_parser = parse_name::<RunKind>)]
    kind: Option<RunKind>,
}

impl From<FloodArgs> for MapChoice {
    fn from(FloodArgs { return_period_years, date, kind }: FloodArgs) -> Self {
        return_period_years.map_or(Self::Forecast { issue_date: date, kind }, Self::ReturnPeriodYears)
    }
}

#[derive(Args)]
pub struct FlowArgs {
    /// The issue date [default: today, in UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Also write every later issue date, up to this one
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    last_date: Option<Date>,
    /// Only this gauge
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl FlowArgs {
    async fn write(
        self,
        columns: FlowColumns,
        Context { project, progress, .. }: &Context,
    ) -> Result<Output> {
        let forecast = ForecastOptions { issue_date: self.date, pipeline: self.pipeline.into() };
        let options =
            FlowExportOptions { forecast, last_issue_date: self.last_date, gauge_id: self.gauge, columns };
        let mut output = csv_or_stdout(self.out.as_deref())?;
        export_flows(project, &options, &mut output, progress).await?;
        Ok(output)
    }
}

#[derive(Subcommand)]
pub enum Export {
    /// Write a stored forecast of each gauge
    Forecast {
        /// The issue date [default: the latest]
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// live or replay [default: live, if there is such a run]
        #[arg(long, value_parser = parse_name::<RunKind>)]
        kind: Option<RunKind>,
        /// Only this gauge
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        /// csv, geojson, netcdf (CF time series), or fews-xml or fews-json (Delft-FEWS PI) [default: the format that
        /// the extension of --out names, or else csv]
        #[arg(long, value_parser = parse_name::<ForecastFormat>)]
        format: Option<ForecastFormat>,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Run the river model, and write the mean and any quantiles of its flow on each lead
    Flows {
        #[command(flatten)]
        flows: FlowArgs,
        /// The levels, each between 0 and 1 [default: those that a forecast stores]
        #[arg(long, value_name = "LEVELS", value_delimiter = ',')]
        quantiles: Vec<f64>,
        /// Write the flows of each weather member
        #[arg(long)]
        by_member: bool,
    },
    /// Run the river model, and write the parameters of its mixture for each lead and weather member
    Mixture(FlowArgs),
    /// Write a gauge's flood map: depths in m as a cloud-optimised GeoTIFF, or outlines as GeoJSON
    ///
    /// The bands of a forecast are the likely depth, the possible depth and the chance of flooding.
    FloodMap {
        /// The gauge
        #[arg(long, value_name = "ID")]
        gauge: String,
        #[command(flatten)]
        flood: FloodArgs,
        /// The file to write, whose name ends in .tif or .geojson
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Write the people in the likely and the possible flood: in total, by gauge and by district, with the flooded sites
    People {
        /// Only this gauge [default: all gauges that have an alert or a watch, or are unknown]
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        #[command(flatten)]
        flood: FloodArgs,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write the weather members that a forecast uses, with a row for each gauge, member and lead
    Weather {
        /// The issue date [default: today, in UTC]
        #[arg(long, value_parser = parse_date)]
        date: Option<Date>,
        /// Only this gauge
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        #[command(flatten)]
        pipeline: PipelineArgs,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write the stored series of a gauge, with a row for each source and day
    Series {
        /// The gauge
        #[arg(long, value_name = "ID")]
        gauge: String,
        #[command(flatten)]
        dates: DateArgs,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

impl Export {
    pub async fn run(self, context @ Context { project, progress, .. }: &Context) -> Result<()> {
        project.store().await?;
        let output = match self {
            Self::Forecast { date, kind, gauge, format, out } => {
                if let Some(id) = &gauge {
                    project.gauge(id).await?;
                }
                let format = export::forecast_format(format, out.as_deref())?;
                let open = if format == ForecastFormat::Csv { Output::csv } else { Output::file };
                let mut output = out.as_deref().map_or_else(|| Ok(stdout()), open)?;
                let options = ForecastExportOptions {
                    format,
                    issue_date: date,
                    kind,
                    gauge_id: gauge,
                    bbox: None,
                    max_gauges: None,
                };
                export::export_forecast(project, &options, &mut output).await.map_err(with_advice)?;
                output
            }
            Self::Flows { flows, quantiles, by_member } => {
                flows
                    .write(FlowColumns::Quantiles { levels: quantiles, is_by_member: by_member }, context)
                    .await?
            }
            Self::Mixture(flows) => flows.write(FlowColumns::Mixture, context).await?,
            Self::FloodMap { gauge, flood, out } => {
                project.gauge(&gauge).await?;
                let (format, mut output) = (MapFormat::of_file(&out)?, Output::file(&out)?);
                let bytes = export_flood_map(project, &gauge, flood.into(), format, progress).await;
                output.write_all(&bytes.map_err(with_advice)?)?;
                output
            }
            Self::People { gauge, flood, out } => {
                let (options, mut output) = (
                    PeopleOptions { choice: flood.into(), gauge_id: gauge, bbox: None },
                    csv_or_stdout(out.as_deref())?,
                );
                let report = people(project, &options).await.map_err(with_advice)?;
                if !report.uncounted_gauges.is_empty() {
                    warn!(
                        "people are not counted at {}, for lack of a forecast, flood maps or a population",
                        counted(report.uncounted_gauges.len(), "gauge")
                    );
                }
                report.write_csv(&mut output)?;
                output
            }
            Self::Weather { date, gauge, pipeline, out } => {
                let mut output = csv_or_stdout(out.as_deref())?;
                let options = ForecastOptions { issue_date: date, pipeline: pipeline.into() };
                export::export_weather(project, &options, gauge.as_deref(), &mut output, progress).await?;
                output
            }
            Self::Series { gauge, dates, out } => {
                let (gauge, mut output) = (project.gauge(&gauge).await?, csv_or_stdout(out.as_deref())?);
                export::export_series(project, &gauge, dates.into(), &mut output).await?;
                output
            }
        };
        Ok(output.finish()?)
    }
}

fn with_advice(error: engine::Error) -> anyhow::Error {
    match error {
        engine::Error::NotFound(NotFound::NoRun) => {
            anyhow!("the project has no forecast; run `floodcast forecast`")
        }
        engine::Error::NotFound(NotFound::NoRunOnDate(date)) => {
            anyhow!("the project has no forecast issued on {date}; run `floodcast forecast`")
        }
        other => other.into(),
    }
}
