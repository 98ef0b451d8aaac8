//! Exports of forecasts, series and scores as files.

use axum::{
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use chrono::NaiveDate;
use engine::selected_run::RunInfo;
use engine::{
    Dates,
    export::{self, ForecastExportOptions, ForecastFormat},
};
use gauges::{BoundingBox, RunKind};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems},
    request::{Id, Params, period},
};

/// An export has no pagination, so a request for more gauges is refused instead of truncated.
const MAX_GAUGES: usize = 2000;
pub const CSV: &str = "text/csv; charset=utf-8";

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Csv,
    Geojson,
    FewsXml,
    FewsJson,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ForecastsQuery {
    /// Defaults to `csv`.
    format: Option<Format>,
    /// A gauge's id.
    gauge: Option<String>,
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    bbox: Option<BoundingBox>,
    /// The issue date of the run. Defaults to the latest.
    issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    kind: Option<RunKind>,
}

pub fn attachment(name: &str, media_type: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", alerts::cap::escaped(name));
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
}

/// Export the forecasts of up to 2,000 gauges as one file.
#[utoipa::path(get, path = "/v1/export/forecast", tag = "Exports", params(ForecastsQuery), responses((status = 200, description = "The file.", content((str = "text/csv"), (Object = "application/geo+json"), (str = "application/xml"), (Object = "application/json"))), Problems))]
pub async fn export_forecast(
    State(service): State<Service>,
    Params(query, _): Params<ForecastsQuery>,
) -> Result<Response, Problem> {
    let (format, extension, media_type) = match query.format.unwrap_or_default() {
        Format::Csv => (ForecastFormat::Csv, "csv", CSV),
        Format::Geojson => (ForecastFormat::Geojson, "geojson", "application/geo+json"),
        Format::FewsXml => (ForecastFormat::FewsXml, "xml", "application/xml"),
        Format::FewsJson => (ForecastFormat::FewsJson, "json", "application/json"),
    };
    let ForecastsQuery { gauge: gauge_id, bbox, issued: issue_date, kind, .. } = query;
    let options =
        ForecastExportOptions { format, issue_date, kind, gauge_id, bbox, max_gauges: Some(MAX_GAUGES) };
    let mut bytes = Vec::new();
    let RunInfo { run, .. } = export::export_forecast(&service.project, &options, &mut bytes).await?;
    Ok(attachment(&format!("forecast-{}.{extension}", run.issue_date), media_type, bytes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// The first day. Defaults to the start of the record.
    from: Option<NaiveDate>,
    /// The last day. Defaults to the end of the record.
    to: Option<NaiveDate>,
}

/// Export a gauge's flow and weather from every source. Excluded days are left out, and suspect values are marked.
#[utoipa::path(get, path = "/v1/export/series/{id}", tag = "Exports", params(("id" = String, Path), SeriesQuery), responses((status = 200, description = "A row for each source and day.", body = str, content_type = "text/csv"), Problems))]
pub async fn export_series(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<SeriesQuery>,
) -> Result<Response, Problem> {
    period(query.from, query.to)?;
    let (dates, mut bytes) = (Dates { from: query.from, to: query.to }, Vec::new());
    export::export_series(&service.project, &service.gauge(&id).await?, dates, &mut bytes).await?;
    Ok(attachment(&format!("{id}.csv"), CSV, bytes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ScoresQuery {
    /// The name of an evaluation. Defaults to the one that is most like live operation.
    evaluation: Option<String>,
    /// The lead in days. Defaults to the shortest scored lead of at least 1.
    #[param(maximum = 15)]
    lead: Option<usize>,
}

/// Export every gauge's scores at one lead.
#[utoipa::path(get, path = "/v1/export/scores", tag = "Exports", params(ScoresQuery), responses((status = 200, description = "A row for each gauge.", body = str, content_type = "text/csv"), Problems))]
pub async fn export_scores(
    State(service): State<Service>,
    Params(query, _): Params<ScoresQuery>,
) -> Result<Response, Problem> {
    let project = service.project.clone();
    let bytes = service.run_apart(crate::Lane::Scores, async move || {
        let mut bytes = Vec::new();
        engine::scores::export(&project, query.evaluation.as_deref(), query.lead, &mut bytes)
            .await
            .map(|()| bytes)
    });
    let bytes = bytes.await?;
    Ok(attachment("scores.csv", CSV, bytes))
}
