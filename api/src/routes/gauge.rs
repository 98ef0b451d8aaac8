//! Gauges, as GeoJSON.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use engine::{
    flood_maps::{self, MapNotes},
    selected_run::{GaugeStatus, RunInfo, SelectedRun},
};
use gauges::{BoundingBox, Cause, ReviewFields, RunKind, Severity, Trend, WatchFields, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::GaugeFilter;
use utoipa::{IntoParams, ToSchema};
use wording::Reasons;

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Link, Params},
    routes::forecast::ThresholdSet,
    run_query::RunQuery,
};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GaugeQuery {
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    pub bbox: Option<BoundingBox>,
    /// Words of the gauge's id or name, or parts of them. Case, accents and punctuation are ignored.
    pub q: Option<String>,
    /// The lowest severity to include. From low to high: `unknown`, `normal`, `warning`, `danger`, `extreme`.
    pub min_severity: Option<Severity>,
    /// If true, only the gauges that have a watch are listed.
    pub only_watches: Option<bool>,
    /// The issue date of the run. Defaults to the latest.
    pub issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    pub kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    pub limit: Option<Limit>,
    /// The pagination cursor. Take it from the `next` link.
    pub after: Option<String>,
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
    /// Why the severity is `unknown`, or why the river may be worse than its alert.
    reason: Option<String>,
    /// A stable identifier of `reason`. Match on this, because the wording of `reason` may change.
    reason_code: Option<&'static str>,
    #[serde(flatten)]
    watch: WatchFields,
    #[serde(flatten)]
    review: ReviewFields,
    trend: Option<Trend>,
    confidence: Confidence,
    /// True if the forecast used worse inputs than normal.
    degraded: bool,
    /// True if the latest forecast is out of date.
    stale: bool,
    /// The id of the gauge's alert that is open on the issue date. An alert stays open while the gauge is `unknown`.
    alert_id: Option<String>,
    /// The issue date of the forecast that the severity comes from.
    issue_date: Option<NaiveDate>,
    kind: Option<RunKind>,
    /// The official levels, if any, and every set of thresholds fitted for the current river model. Omitted in
    /// lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    thresholds: Option<Vec<ThresholdSet>>,
    /// Why a set of thresholds is missing. Omitted in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold_notes: Option<Vec<String>>,
    /// The basin's outline, if it is known. Omitted in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    basin: Option<Geometry>,
    /// What the map of the forecast shows, in words. Omitted in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    flood_map: Option<MapNotes>,
}

#[derive(Serialize, ToSchema)]
pub struct FeatureCollection {
    r#type: &'static str,
    pub features: Vec<Feature>,
    pub run: Option<RunInfo>,
    /// The number of gauges in the bounding box whose severity is `unknown`, including any that are not listed.
    pub unknown_gauges: usize,
    /// The URL of the next page, or null on the last page.
    pub next: Option<String>,
}

impl Feature {
    pub fn new(
        selected: &SelectedRun,
        GaugeStatus { gauge, forecast, confidence, open_alert }: GaugeStatus,
    ) -> Self {
        let run = selected.run.as_ref().map(|info| &info.run);
        let properties = Properties {
            alert_id: open_alert.map(|alert| alert.0),
            name: gauge.name,
            area_km2: gauge.area_km2,
            confidence,
            degraded: !forecast.degraded.is_empty(),
            stale: selected.is_stale(),
            severity: forecast.severity,
            reason: forecast.reason_text(),
            reason_code: forecast.reason.as_ref().map(Cause::code),
            watch: forecast.watch.into(),
            review: forecast.review_fields(),
            trend: forecast.trend,
            issue_date: run.map(|run| run.issue_date),
            kind: run.map(|run| run.kind),
            thresholds: None,
            threshold_notes: None,
            basin: None,
            flood_map: None,
        };
        Self {
            r#type: "Feature",
            id: gauge.id,
            geometry: Geometry::Point([gauge.lon, gauge.lat]),
            properties,
        }
    }
}

impl Service {
    pub(super) async fn gauge_page(
        &self,
        query: GaugeQuery,
        link: &Link,
    ) -> Result<FeatureCollection, Problem> {
        let selected = self.select_run(RunQuery { issued: query.issued, kind: query.kind }).await?;
        let (view, limit) = (selected.view(query.bbox), query.limit.unwrap_or_default());
        let filter = GaugeFilter {
            text: query.q.as_deref().unwrap_or_default(),
            min_severity: query.min_severity.unwrap_or_default(),
            only_watches: query.only_watches.unwrap_or(false),
            after: query.after.as_deref().unwrap_or_default(),
            ..GaugeFilter::first(limit.0 + 1)
        };
        let (mut found, unknown_gauges) =
            tokio::try_join!(self.store.find_gauges(view, &filter), self.store.count_unknown(view, None))?;
        let next = limit.truncate_page(&mut found).map(|last| link.with("after", &last.gauge.id));
        let features = found.into_iter().map(|each| Feature::new(&selected, selected.status(each))).collect();
        Ok(FeatureCollection {
            r#type: "FeatureCollection",
            features,
            run: selected.run,
            unknown_gauges,
            next,
        })
    }
}

/// List gauges with their severity, sorted by id.
#[utoipa::path(get, path = "/v1/gauges", tag = "Gauges", params(GaugeQuery), responses((status = 200, description = "A page of gauges.", body = FeatureCollection), Problems))]
pub async fn list_gauges(
    State(service): State<Service>,
    Params(query, link): Params<GaugeQuery>,
) -> Reply<FeatureCollection> {
    service.gauge_page(query, &link).await.map(Json)
}

/// Get one gauge, with all of its thresholds and its basin outline.
#[utoipa::path(get, path = "/v1/gauges/{id}", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The gauge.", body = Feature), Problems))]
pub async fn get_gauge(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Feature> {
    let selected = service.select_run(query).await?;
    let status = service.gauge_status(&selected, &id).await?;
    let date = selected.run.as_ref().map_or(service.clock.today(), |info| info.run.issue_date);
    let (mut sets, mut notes) = (Vec::new(), Vec::new());
    match status.gauge.station.official_levels(date) {
        Ok(levels) => sets.extend(ThresholdSet::official(&levels, status.gauge.station.rating_on(date))),
        Err(cause) => notes.push(format!("official: {cause}")),
    }
    let map_notes = flood_maps::notes(&service.project, &selected, &status).await?;
    let mut feature = Feature::new(&selected, status);
    feature.properties.flood_map = Some(map_notes);
    if let Some(stored) = service.store.calibration(&id, selected.model().unwrap_or_default()).await? {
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
