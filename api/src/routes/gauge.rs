//! Gauges, as GeoJSON.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use gauges::{BoundingBox, RunKind, Severity, Trend, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::GaugeFilter;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Link, Params},
    routes::forecast::ThresholdSet,
    standing::{RunInfo, RunQuery, Shown, Standing},
};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GaugeQuery {
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    pub bbox: Option<BoundingBox>,
    /// Part of the id or name, in any case.
    pub q: Option<String>,
    /// The order is `unknown`, `normal`, `warning`, `danger`, `extreme`.
    pub min_severity: Option<Severity>,
    /// The issue date; by default the latest.
    pub issued: Option<NaiveDate>,
    /// By default `live`, or `replay` if there is no such live run.
    pub kind: Option<RunKind>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    pub limit: Option<Limit>,
    /// Set by the `next` link.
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
    pub features: Vec<Feature>,
    pub run: Option<RunInfo>,
    /// How many gauges in the box are `unknown`, whether or not they are listed.
    pub unknown_gauges: usize,
    /// The address of the next page, if there is one.
    pub next: Option<String>,
}

impl Feature {
    pub fn new(standing: &Standing, Shown { gauge, forecast, confidence, open_alert_id }: Shown) -> Self {
        let run = standing.run.as_ref().map(|info| &info.run);
        let properties = Properties {
            alert_id: open_alert_id,
            name: gauge.name,
            area_km2: gauge.area_km2,
            confidence,
            degraded: !forecast.degraded.is_empty(),
            stale: standing.is_stale(),
            severity: forecast.severity,
            reason: forecast.reason_text(),
            trend: forecast.trend,
            issue_date: run.map(|run| run.issue_date),
            kind: run.map(|run| run.kind),
            thresholds: None,
            threshold_notes: None,
            basin: None,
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
        let standing = self.standing(RunQuery { issued: query.issued, kind: query.kind }).await?;
        let (view, limit) = (standing.view(query.bbox), query.limit.unwrap_or_default());
        let filter = GaugeFilter {
            text: query.q.as_deref().unwrap_or_default(),
            min_severity: query.min_severity.unwrap_or_default(),
            after: query.after.as_deref().unwrap_or_default(),
            ..GaugeFilter::first(limit.0 + 1)
        };
        let (mut found, unknown_gauges) =
            tokio::try_join!(self.store.find_gauges(view, &filter), self.store.count_unknown(view, None))?;
        let next = limit.cut(&mut found).map(|last| link.with("after", &last.gauge.id));
        let features = found.into_iter().map(|each| Feature::new(&standing, standing.shown(each))).collect();
        Ok(FeatureCollection {
            r#type: "FeatureCollection",
            features,
            run: standing.run,
            unknown_gauges,
            next,
        })
    }
}

/// Gauges with their severity, in order of id.
#[utoipa::path(get, path = "/v1/gauges", tag = "Gauges", params(GaugeQuery), responses((status = 200, description = "A page of gauges.", body = FeatureCollection), Problems))]
pub async fn list_gauges(
    State(service): State<Service>,
    Params(query, link): Params<GaugeQuery>,
) -> Reply<FeatureCollection> {
    service.gauge_page(query, &link).await.map(Json)
}

/// One gauge, with every set of thresholds and its basin.
#[utoipa::path(get, path = "/v1/gauges/{id}", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The gauge.", body = Feature), Problems))]
pub async fn get_gauge(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Feature> {
    let standing = service.standing(query).await?;
    let shown = service.shown(&standing, &id).await?;
    let date = standing.run.as_ref().map_or(service.clock.today(), |info| info.run.issue_date);
    let (mut sets, mut notes) = (Vec::new(), Vec::new());
    match shown.gauge.station.official_levels(date) {
        Ok(levels) => sets.extend(ThresholdSet::official(&levels, shown.gauge.station.rating_on(date))),
        Err(cause) => notes.push(format!("official: {cause}")),
    }
    let mut feature = Feature::new(&standing, shown);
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
