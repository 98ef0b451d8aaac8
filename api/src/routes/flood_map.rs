//! Flood maps, and the people in them.

use axum::{Json, extract::State, response::Response};
use chrono::NaiveDate;
use engine::{
    Progress,
    flood_maps::{self, MapChoice, MapFormat, PeopleOptions, PeopleReport},
};
use gauges::{BoundingBox, RunKind};
use serde::Deserialize;
use utoipa::IntoParams;

use super::export::attachment;
use crate::{
    Lane, Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Params},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MapQuery {
    /// Defaults to `geojson`.
    #[param(inline)]
    format: Option<MapFormat>,
    /// The flood of this return period, instead of a forecast.
    #[param(minimum = 1.01, maximum = 10000)]
    return_period_years: Option<f64>,
    /// The issue date of the run. Defaults to the latest.
    issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    kind: Option<RunKind>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PeopleQuery {
    /// A gauge's id. Defaults to all gauges that have an alert or a watch, or are `unknown`.
    gauge: Option<String>,
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`. It selects gauges, and does not cut their floods.
    #[param(value_type = Option<String>)]
    bbox: Option<BoundingBox>,
    /// The flood of this return period at every gauge, instead of a forecast.
    #[param(minimum = 1.01, maximum = 10000)]
    return_period_years: Option<f64>,
    /// The issue date of the run. Defaults to the latest.
    issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    kind: Option<RunKind>,
}

fn choice(
    years: Option<f64>,
    issue_date: Option<NaiveDate>,
    kind: Option<RunKind>,
) -> Result<MapChoice, Problem> {
    match years {
        None => Ok(MapChoice::Forecast { issue_date, kind }),
        Some(years) if issue_date.is_none() && kind.is_none() => Ok(MapChoice::ReturnPeriodYears(years)),
        Some(_) => Err(Problem::bad_request("give either return_period_years or a run, not both")),
    }
}

/// Get the map of a forecast's likely and possible flood, or of a return period. A 404 does not mean dry land.
#[utoipa::path(get, path = "/v1/gauges/{id}/flood-map", tag = "Flood maps", params(("id" = String, Path), MapQuery), responses((status = 200, description = "Outlines, or depths in m.", content((Object = "application/geo+json"), (str = "image/tiff"))), Problems))]
pub async fn get_flood_map(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<MapQuery>,
) -> Result<Response, Problem> {
    let (choice, format) =
        (choice(query.return_period_years, query.issued, query.kind)?, query.format.unwrap_or_default());
    let (extension, media_type) = if format == MapFormat::Geojson {
        ("geojson", "application/geo+json")
    } else {
        ("tif", "image/tiff")
    };
    let (name, project) = (format!("flood-{id}.{extension}"), service.project.clone());
    let draw =
        async move || flood_maps::export_flood_map(&project, &id, choice, format, &Progress::default()).await;
    Ok(attachment(&name, media_type, service.run_apart(Lane::Maps, draw).await?))
}

/// Count the people in the likely and the possible flood: in total, by gauge and by district. List the flooded sites.
#[utoipa::path(get, path = "/v1/people", tag = "Flood maps", params(PeopleQuery), responses((status = 200, description = "The counts.", body = PeopleReport), Problems))]
pub async fn get_people(
    State(service): State<Service>,
    Params(query, _): Params<PeopleQuery>,
) -> Reply<PeopleReport> {
    let choice = choice(query.return_period_years, query.issued, query.kind)?;
    let (options, project) =
        (PeopleOptions { choice, gauge_id: query.gauge, bbox: query.bbox }, service.project.clone());
    Ok(Json(service.run_apart(Lane::Maps, async move || flood_maps::people(&project, &options).await).await?))
}
