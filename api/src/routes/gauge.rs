//! Gauges, as GeoJSON.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use gauges::{BoundingBox, Gauge, GaugeForecast, RunKind, Severity, Trend, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::{FoundGauge, GaugeFilter};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Params},
    routes::forecast::ThresholdSet,
    standing::{RunInfo, RunQuery, Standing},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GaugeQuery {
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    bbox: Option<BoundingBox>,
    /// Part of the id or name, in any case.
    q: Option<String>,
    /// The order is `unknown`, `normal`, `warning`, `danger`, `extreme`.
    min_severity: Option<Severity>,
    /// The issue date; by default the latest.
    issued: Option<NaiveDate>,
    /// By default `live`, or `replay` if there is no such live run.
    kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
    /// Set by the `next` link.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", content = "coordinates")]
enum Geometry {
    /// Longitude, latitude.
    Point([f64; 2]),
    MultiPolygon(Vec<Vec<Vec<[f64; 2]>>>),
}

#[derive(Serialize, ToSchema)]
pub struct Feature {
    r#type: &'static str,
    id: String,
    geometry: Geometry,
    properties: Properties,
}

#[derive(Serialize, ToSchema)]
struct Properties {
    name: String,
    area_km2: f64,
    severity: Severity,
    /// Why the severity is `unknown`, or why an alert has no forecast behind it.
    reason: Option<String>,
    trend: Option<Trend>,
    confidence: Confidence,
    /// The forecast had to fall back on worse inputs.
    degraded: bool,
    /// The latest forecast is out of date.
    stale: bool,
    /// The gauge's open alert, which stays open while the gauge is `unknown`. Null with `issued`.
    alert_id: Option<String>,
    /// Of the forecast behind the severity.
    issue_date: Option<NaiveDate>,
    kind: Option<RunKind>,
    /// Any official levels, and every set that is fitted for the model in use. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    thresholds: Option<Vec<ThresholdSet>>,
    /// Why a set is missing. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold_notes: Option<Vec<String>>,
    /// The basin's outline, if it is known. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    basin: Option<Geometry>,
}

#[derive(Serialize, ToSchema)]
pub struct FeatureCollection {
    r#type: &'static str,
    features: Vec<Feature>,
    run: Option<RunInfo>,
    /// How many gauges in the box are `unknown`, whether or not they are listed.
    unknown_gauges: usize,
    /// The address of the next page, if there is one.
    next: Option<String>,
}

async fn feature(
    service: &Service,
    standing: &Standing,
    gauge: Gauge,
    forecast: GaugeForecast,
) -> Result<Feature, Problem> {
    let run = standing.run.as_ref().map(|info| &info.run);
    let alert_id = match standing.alert_kind {
        Some(kind) => service.store.open_alert_id(kind, &gauge.id).await?,
        None => None,
    };
    let properties = Properties {
        alert_id,
        name: gauge.name,
        area_km2: gauge.area_km2,
        confidence: service.confidence(standing, &forecast).await?,
        degraded: !forecast.degraded.is_empty(),
        stale: standing.is_stale(),
        severity: forecast.severity,
        reason: forecast.reason,
        trend: forecast.trend,
        issue_date: run.map(|run| run.issue_date),
        kind: run.map(|run| run.kind),
        thresholds: None,
        threshold_notes: None,
        basin: None,
    };
    Ok(Feature {
        r#type: "Feature",
        id: gauge.id,
        geometry: Geometry::Point([gauge.lon, gauge.lat]),
        properties,
    })
}

/// Gauges with their severity, in order of id.
#[utoipa::path(get, path = "/v1/gauges", params(GaugeQuery), responses((status = 200, description = "A page of gauges.", body = FeatureCollection), Problems))]
pub async fn list_gauges(
    State(service): State<Service>,
    Params(query, link): Params<GaugeQuery>,
) -> Reply<FeatureCollection> {
    let standing = service.standing(RunQuery { issued: query.issued, kind: query.kind }).await?;
    let (bbox, limit) = (query.bbox.unwrap_or(BoundingBox::WORLD), query.limit.unwrap_or_default());
    let filter = GaugeFilter {
        bbox,
        text: query.q.as_deref().unwrap_or_default(),
        min_severity: query.min_severity.unwrap_or_default(),
        alerts: standing.alert_kind,
        after: query.after.as_deref().unwrap_or_default(),
        limit: limit.0 + 1,
    };
    let mut found = service.store.find_gauges(standing.current_run_id(), &filter).await?;
    let next = limit.cut(&mut found).map(|last| link.with("after", &last.gauge.id));
    let mut features = Vec::new();
    for FoundGauge { gauge, forecast: stored } in found {
        let forecast = standing.as_of_today(&gauge.id, stored);
        features.push(feature(&service, &standing, gauge, forecast).await?);
    }
    let unknown_gauges = service.count_unknown(&standing, bbox, None).await?;
    Ok(Json(FeatureCollection {
        r#type: "FeatureCollection",
        features,
        run: standing.run,
        unknown_gauges,
        next,
    }))
}

/// One gauge, with every set of thresholds and its basin.
#[utoipa::path(get, path = "/v1/gauges/{id}", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The gauge.", body = Feature), Problems))]
pub async fn get_gauge(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Feature> {
    let (gauge, standing) = (service.gauge(&id).await?, service.standing(query).await?);
    let date = standing.run.as_ref().map_or(service.clock.today(), |info| info.run.issue_date);
    let (mut sets, mut notes) = (Vec::new(), Vec::new());
    match gauge.station.official_levels(date) {
        Ok(levels) => sets.extend(ThresholdSet::official(&levels, gauge.station.rating_on(date))),
        Err(cause) => notes.push(format!("official: {cause}")),
    }
    let mut feature = feature(&service, &standing, gauge, service.forecast(&standing, &id).await?).await?;
    if let Some(stored) = service.store.calibration(&id, standing.model().unwrap_or_default()).await? {
        let calibration = stored.calibration;
        for (basis, fit) in [("record", calibration.record), ("model", calibration.model)] {
            match fit {
                Ok(thresholds) => sets.push(ThresholdSet::Fitted(thresholds)),
                Err(error) => notes.push(format!("{basis}: {error}")),
            }
        }
        sets.extend(calibration.scaled_model.map(ThresholdSet::Fitted));
    } else {
        notes.extend(feature.properties.reason.clone());
    }
    feature.properties.thresholds = Some(sets);
    feature.properties.threshold_notes = Some(notes);
    feature.properties.basin = service.store.outline(&id).await?.map(Geometry::MultiPolygon);
    Ok(Json(feature))
}
