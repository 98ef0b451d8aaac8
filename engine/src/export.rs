//! Writes forecasts, series and weather members for other tools.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

pub use formats::export::ForecastFormat;
use formats::export::{Csv, ForecastExport, write_series};
use gauges::{BoundingBox, Date, Gauge, MAX_HORIZON_DAYS, Member, MissingInput, Period, RunKind, valid_date};
use learn::Progress;
use store::GaugeFilter;
use wording::Advice;

use crate::{
    Dates, PipelineOptions, Project, Result, ensure,
    forecast::ForecastOptions,
    output::extension,
    selected_run::{NotFound, RunInfo, SelectedRun},
};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ExportError {
    #[error("--format and the ending of --out name different formats; change one of them")]
    FormatMismatch,
    #[error("a file may have up to {0} gauges; give a smaller bbox, or run `floodcast export forecast`")]
    TooManyGauges(usize),
    #[error("no gauge has weather members for the issue date {0}")]
    NoMembers(Date),
    #[error("no gauge can be forecast on those dates")]
    NoFlows,
}

#[derive(Clone, Debug)]
pub struct ForecastExportOptions {
    pub format: ForecastFormat,
    /// By default the latest.
    pub issue_date: Option<Date>,
    /// By default live, if there is such a run.
    pub kind: Option<RunKind>,
    pub gauge_id: Option<String>,
    pub bbox: Option<BoundingBox>,
    /// An export of more gauges is refused rather than cut short.
    pub max_gauges: Option<usize>,
}

/// The format that was asked for, or else the one that the file's extension names. If both are given they must agree.
pub fn forecast_format(asked: Option<ForecastFormat>, file: Option<&Path>) -> Result<ForecastFormat> {
    let fitting: &[ForecastFormat] = match file.map(extension).as_deref() {
        Some("csv") => &[ForecastFormat::Csv],
        Some("geojson") => &[ForecastFormat::Geojson],
        Some("nc" | "nc4") => &[ForecastFormat::Netcdf],
        Some("xml") => &[ForecastFormat::FewsXml],
        Some("json") => &[ForecastFormat::Geojson, ForecastFormat::FewsJson],
        _ => return Ok(asked.unwrap_or(ForecastFormat::Csv)),
    };
    let format = asked.unwrap_or(fitting[0]);
    ensure!(fitting.contains(&format), ExportError::FormatMismatch);
    Ok(format)
}

/// Writes a stored run, with each gauge's trusted readings of the forecast days. Returns the run.
pub async fn export_forecast(
    project: &Project,
    options: &ForecastExportOptions,
    out: impl Write,
) -> Result<RunInfo> {
    let (store, selected) =
        (project.store().await?, SelectedRun::select(project, options.kind, options.issue_date).await?);
    let (info, view) = (selected.run.clone().ok_or(NotFound::NoRun)?, selected.view(options.bbox));
    let found = if let Some(id) = &options.gauge_id {
        vec![store.find_gauge(view, id).await?.ok_or_else(|| NotFound::NoGauge(id.clone()))?]
    } else {
        if let Some(most) = options.max_gauges {
            ensure!(store.count_gauges(view).await? <= most, ExportError::TooManyGauges(most));
        }
        store.find_gauges(view, &GaugeFilter::first(i64::MAX as usize)).await?
    };
    let days = Period { from: info.run.issue_date, to: valid_date(info.run.issue_date, MAX_HORIZON_DAYS) };
    let mut gauges = Vec::new();
    for status in found.into_iter().map(|found| selected.status(found)) {
        let mut record = store.readings(&status.gauge, days).await?;
        if !record.sources.is_empty() {
            record.mask(&store.suspects(&status.gauge).await?);
        }
        gauges.push((status.forecast, record));
    }
    ForecastExport { run: &info.run, is_stale: info.stale, gauges }
        .write(options.format, BufWriter::new(out))?;
    Ok(info)
}

/// Writes all that is stored for a gauge as CSV, without excluded days and with suspect values marked.
pub async fn export_series(project: &Project, gauge: &Gauge, dates: Dates, out: impl Write) -> Result<()> {
    let store = project.store().await?;
    Ok(write_series(out, &store.record(gauge, dates.period()?).await?, &store.suspects(gauge).await?)?)
}

/// Writes the weather members that a forecast with these options would use, as CSV.
pub async fn export_weather(
    project: &Project,
    options: &ForecastOptions,
    gauge_id: Option<&str>,
    out: impl Write,
    progress: &Progress,
) -> Result<()> {
    let date = options.issue_date.unwrap_or(project.clock.today());
    let pipeline = PipelineOptions { draws_members: true, ..options.pipeline.clone() }
        .for_run(project, date, progress)
        .await?;
    let (mut csv, mut has_rows) = (Csv::members(out)?, false);
    let write = |gauge: &Gauge, members: Result<Vec<Member>, MissingInput>| {
        has_rows |= members.is_ok();
        let members = members.inspect_err(|missing| {
            progress.warn(format_args!("{} has no members: {}", gauge.id, missing.describe_with_advice()));
        });
        Ok(csv.member_rows(&gauge.id, date, &members.unwrap_or_default())?)
    };
    pipeline.for_each_gauges_members(&project.gauges(gauge_id).await?, date, write).await?;
    ensure!(has_rows, ExportError::NoMembers(date));
    Ok(csv.finish()?)
}
