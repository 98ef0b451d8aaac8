//! Files for other tools.

use axum::{
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use chrono::NaiveDate;
use formats::export::{Issued, write_scores, write_series};
use gauges::{BoundingBox, RunKind};
use serde::Deserialize;
use store::GaugeFilter;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems},
    request::{Id, Params, period},
    standing::{NO_RUN, RunInfo, RunQuery},
};

/// A file has no next page, so a larger one is refused rather than cut.
const MAX_GAUGES: usize = 2000;
const CSV: &str = "text/csv; charset=utf-8";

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
    /// By default `csv`.
    format: Option<Format>,
    /// A gauge's id.
    gauge: Option<String>,
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    bbox: Option<BoundingBox>,
    /// The issue date; by default the latest.
    issued: Option<NaiveDate>,
    /// By default `live`, or `replay` if there is no such live run.
    kind: Option<RunKind>,
}

fn attachment(name: &str, media_type: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", alerts::cap::escaped(name));
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
}

/// The forecasts of up to 2,000 gauges, as one file.
#[utoipa::path(get, path = "/v1/export/forecast", tag = "Exports", params(ForecastsQuery), responses((status = 200, description = "The file.", content((str = "text/csv"), (Object = "application/geo+json"), (str = "application/xml"), (Object = "application/json"))), Problems))]
pub async fn export_forecast(
    State(service): State<Service>,
    Params(query, _): Params<ForecastsQuery>,
) -> Result<Response, Problem> {
    let standing = service.standing(RunQuery { issued: query.issued, kind: query.kind }).await?;
    let RunInfo { run, stale, .. } = standing.run.as_ref().ok_or_else(|| Problem::not_found(NO_RUN))?;
    let view = standing.view(query.bbox);
    let found = match &query.gauge {
        Some(id) => vec![service.store.find_gauge(view, id).await?.ok_or_else(|| Problem::no_gauge(id))?],
        None if service.store.count_gauges(view).await? > MAX_GAUGES => {
            let advice = "give a smaller bbox, or run `floodcast export forecast`";
            return Err(Problem::bad_request(format!("a file may have up to {MAX_GAUGES} gauges; {advice}")));
        }
        None => service.store.find_gauges(view, &GaugeFilter::first(2 * MAX_GAUGES)).await?,
    };
    let gauges = service.store.with_records(run, standing.stale_on, found).await?;
    let (issued, mut bytes) = (Issued { run, is_stale: *stale, gauges }, Vec::new());
    let (written, ending, media_type) = match query.format.unwrap_or_default() {
        Format::Csv => (issued.write_csv(&mut bytes), "csv", CSV),
        Format::Geojson => (issued.write_geojson(&mut bytes), "geojson", "application/geo+json"),
        Format::FewsXml => (issued.write_fews_xml(&mut bytes), "xml", "application/xml"),
        Format::FewsJson => (issued.write_fews_json(&mut bytes), "json", "application/json"),
    };
    written.map_err(Problem::internal)?;
    Ok(attachment(&format!("forecast-{}.{ending}", run.issue_date), media_type, bytes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// The first day; by default that of the record.
    from: Option<NaiveDate>,
    /// The last day; by default that of the record.
    to: Option<NaiveDate>,
}

/// A gauge's flow and weather from every source, less excluded days. Suspect values are marked.
#[utoipa::path(get, path = "/v1/export/series/{id}", tag = "Exports", params(("id" = String, Path), SeriesQuery), responses((status = 200, description = "A row for each source and day.", body = str, content_type = "text/csv"), Problems))]
pub async fn export_series(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<SeriesQuery>,
) -> Result<Response, Problem> {
    let period = period(query.from, query.to)?;
    let gauge = service.gauge(&id).await?;
    let (record, mut bytes) = (service.store.record(&gauge, period).await?, Vec::new());
    write_series(&mut bytes, &record, &service.store.suspects(&gauge).await?).map_err(Problem::internal)?;
    Ok(attachment(&format!("{id}.csv"), CSV, bytes))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ScoresQuery {
    /// An evaluation's name; by default the one most like live operation.
    evaluation: Option<String>,
    /// By default the first from 1 on.
    #[param(maximum = 7)]
    lead: Option<usize>,
}

/// Every gauge's scores at one lead.
#[utoipa::path(get, path = "/v1/export/scores", tag = "Exports", params(ScoresQuery), responses((status = 200, description = "A row for each gauge.", body = str, content_type = "text/csv"), Problems))]
pub async fn export_scores(
    State(service): State<Service>,
    Params(query, _): Params<ScoresQuery>,
) -> Result<Response, Problem> {
    let (standing, all) = (service.standing(RunQuery::LATEST).await?, service.store.evaluations().await?);
    let chosen = standing.choose(&all, query.evaluation.as_deref())?;
    let (draft, evaluation, leads) =
        chosen.ok_or_else(|| Problem::not_found("nothing has been scored yet"))?;
    let scores = service.store.scores_at(*draft, crate::standing::choose_lead(leads, query.lead)?).await?;
    let (scores, mut bytes): (Vec<_>, _) =
        (scores.into_iter().map(|(id, .., score)| (id, score)).collect(), Vec::new());
    write_scores(&mut bytes, evaluation, &scores, &[], &[]).map_err(Problem::internal)?;
    Ok(attachment("scores.csv", CSV, bytes))
}
