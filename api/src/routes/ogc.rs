//! Gauges and alerts as OGC API Features collections, which GIS programs add as layers.

use alerts::Status;
use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use chrono::{DateTime, NaiveDate};
use gauges::{BoundingBox, Period, RunKind, add_days};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

use super::{
    alert::{AlertQuery, GaugeAlert},
    gauge::{Feature, GaugeQuery},
};
use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Link, Params},
    run_query::RunQuery,
};

const GEOJSON: &str = "application/geo+json";
const JSON: &str = "application/json";
const COLLECTIONS: [(&str, &str); 2] = [
    ("gauges", "Every gauge, with the severity of its latest forecast. An unknown gauge may be in flood."),
    ("alerts", "Open flood alerts. A gauge without one may still be unknown: see the gauges."),
];

/// The scheme and host at which the client reaches the server.
pub struct Origin(String);

impl FromRequestParts<Service> for Origin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        let host = parts
            .headers
            .get(header::HOST)
            .and_then(|host| host.to_str().ok())
            .filter(|_| !service.project.settings.has_public_url());
        let public = service.delivery.public_url.strip_suffix(service.prefix()).unwrap_or_default();
        Ok(Self(host.map_or(public.to_owned(), |host| format!("http://{host}"))))
    }
}

impl Origin {
    fn link(&self, service: &Service, relation: &str, media_type: &str, path: &str) -> Value {
        json!({"rel": relation, "type": media_type, "href": format!("{}{}{path}", self.0, service.prefix())})
    }
}

pub fn landing(service: &Service, origin: &Origin) -> Json<Value> {
    let links = [
        ("self", JSON, "/?f=json"),
        ("service-desc", "application/vnd.oai.openapi+json;version=3.1", "/openapi.json"),
        ("service-doc", "text/html", "/docs"),
        ("conformance", JSON, "/conformance"),
        ("data", JSON, "/collections"),
    ];
    let links = links.map(|(relation, media_type, path)| origin.link(service, relation, media_type, path));
    Json(json!({"title": "floodcast", "description": "River gauges and flood alerts", "links": links}))
}

/// List the conformance classes of OGC API Features that the server implements.
#[utoipa::path(get, path = "/conformance", tag = "OGC API Features", responses((status = 200, description = "The URIs of the conformance classes.", body = Object)))]
pub async fn conformance() -> Json<Value> {
    let classes = ["core", "geojson"]
        .map(|class| format!("http://www.opengis.net/spec/ogcapi-features-1/1.0/conf/{class}"));
    Json(json!({"conformsTo": classes}))
}

async fn describe_collections(service: &Service, origin: &Origin) -> Result<[Value; 2], Problem> {
    let BoundingBox { west, south, east, north } =
        service.store.extent().await?.unwrap_or(BoundingBox::WORLD);
    Ok(COLLECTIONS.map(|(id, description)| {
        json!({
            "id": id,
            "title": id,
            "description": description,
            "itemType": "feature",
            "extent": {"spatial": {"bbox": [[west, south, east, north]]}},
            "links": [
                origin.link(service, "self", JSON, &format!("/collections/{id}")),
                origin.link(service, "items", GEOJSON, &format!("/collections/{id}/items")),
            ],
        })
    }))
}

/// List the two collections, `gauges` and `alerts`.
#[utoipa::path(get, path = "/collections", tag = "OGC API Features", responses((status = 200, description = "Gauges and alerts.", body = Object)))]
pub async fn collections(State(service): State<Service>, origin: Origin) -> Reply<Value> {
    let links = [origin.link(&service, "self", JSON, "/collections")];
    Ok(Json(json!({"collections": describe_collections(&service, &origin).await?, "links": links})))
}

/// Get one collection: `gauges` or `alerts`.
#[utoipa::path(get, path = "/collections/{id}", tag = "OGC API Features", params(("id" = String, Path, example = "gauges")), responses((status = 200, description = "The collection.", body = Object), Problems))]
pub async fn collection(State(service): State<Service>, origin: Origin, Id(id): Id) -> Reply<Value> {
    let found = describe_collections(&service, &origin).await?.into_iter().find(|each| each["id"] == id);
    found
        .map(Json)
        .ok_or_else(|| Problem::not_found("no_collection", "the collections are gauges and alerts"))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ItemsQuery {
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    bbox: Option<BoundingBox>,
    /// A date or time, or an interval `start/end` with `..` for an open end. Selects the alerts that were open in
    /// that period, or the gauges with the last forecast issued in it.
    #[param(value_type = Option<String>, example = "1984-02-09")]
    datetime: Option<Interval>,
    /// The page size. Values above 10,000 are treated as 10,000.
    #[param(minimum = 1, default = 1000)]
    limit: Option<usize>,
    /// The pagination cursor. Take it from the `next` link.
    after: Option<String>,
    /// Ignored. The response is always JSON.
    #[expect(dead_code, reason = "clients send it")]
    f: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Interval(Period);

impl TryFrom<String> for Interval {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let day = |text: &str, open_end| match text {
            "" | ".." => NaiveDate::from_ymd_opt(open_end, 1, 1),
            _ => gauges::parse_date(text)
                .ok()
                .or(DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc().date_naive())),
        };
        let (from, to) = text.split_once('/').unwrap_or((&text, &text));
        let period = day(from, 1).zip(day(to, 9999)).filter(|(from, to)| from <= to);
        period
            .and_then(|(from, to)| Some(Self(Period { from, to: to.min(day("..", 9999)?) })))
            .ok_or("expected a date or time, or two in order around a slash")
    }
}

impl ItemsQuery {
    fn limit(&self) -> Result<Option<Limit>, Problem> {
        let limit = self.limit.map(|limit| Limit::try_from(limit.min(Limit::MAX))).transpose();
        limit.map_err(|cause| Problem::bad_request(format!("limit: {cause}")))
    }
}

impl Service {
    /// The last issue date in the period. Fails if there is none, because an empty list would suggest "no flood".
    async fn last_issued_in(&self, period: Period) -> Result<NaiveDate, Problem> {
        let kind = self.store.run(None, None).await?.map_or(RunKind::Live, |latest| latest.run.kind);
        let [last, _] = self.store.dates_around(kind, add_days(period.to, 1)).await?;
        last.filter(|&date| period.contains(date))
            .ok_or_else(|| Problem::not_found("no_run_on_date", "no forecast was issued then"))
    }
}

fn geojson(body: Value) -> Response {
    ([(header::CONTENT_TYPE, GEOJSON)], Json(body)).into_response()
}

fn page(
    origin: &Origin,
    request_link: &Link,
    features: &[Value],
    unknown_gauges: usize,
    next: Option<String>,
) -> Response {
    let is_only_page = next.is_none() && request_link.pairs(&[]).all(|(name, _)| name != "after");
    let paths = [("self", Some(request_link.address(&[]))), ("next", next)].into_iter();
    let link = |(relation, path): (_, Option<String>)| {
        Some(json!({"rel": relation, "type": GEOJSON, "href": format!("{}{}", origin.0, path?)}))
    };
    let mut page = json!({
        "type": "FeatureCollection",
        "features": features,
        "numberReturned": features.len(),
        "unknown_gauges": unknown_gauges,
        "links": paths.filter_map(link).collect::<Vec<_>>(),
    });
    // Without `numberMatched`, QGIS reports a feature count of zero.
    if is_only_page {
        page["numberMatched"] = json!(features.len());
    }
    geojson(page)
}

fn item(service: &Service, origin: &Origin, collection: &str, mut feature: Value) -> Response {
    let (path, id) = (format!("/collections/{collection}"), feature["id"].as_str().map(alerts::cap::escaped));
    feature["links"] = json!([
        origin.link(service, "self", GEOJSON, &format!("{path}/items/{}", id.unwrap_or_default())),
        origin.link(service, "collection", JSON, &path),
    ]);
    geojson(feature)
}

/// List gauges as GeoJSON points.
#[utoipa::path(get, path = "/collections/gauges/items", tag = "OGC API Features", params(ItemsQuery), responses((status = 200, description = "A page of features.", body = Object, content_type = GEOJSON), Problems))]
pub async fn gauge_items(
    State(service): State<Service>,
    origin: Origin,
    Params(query, link): Params<ItemsQuery>,
) -> Result<Response, Problem> {
    let mut list_query =
        GaugeQuery { bbox: query.bbox, limit: query.limit()?, after: query.after, ..GaugeQuery::default() };
    if let Some(Interval(period)) = query.datetime {
        // If the period reaches today, select the latest run without a date, so that it can be marked as stale.
        list_query.issued =
            Some(service.last_issued_in(period).await?).filter(|_| period.to < service.clock.today());
    }
    let found = service.gauge_page(list_query, &link).await?;
    let features: Vec<Value> = found.features.iter().map(|feature| json!(feature)).collect();
    Ok(page(&origin, &link, &features, found.unknown_gauges, found.next))
}

/// Get one gauge as a GeoJSON feature.
#[utoipa::path(get, path = "/collections/gauges/items/{id}", tag = "OGC API Features", params(("id" = String, Path)), responses((status = 200, description = "The feature.", body = Object, content_type = GEOJSON), Problems))]
pub async fn gauge_item(
    State(service): State<Service>,
    origin: Origin,
    Id(id): Id,
) -> Result<Response, Problem> {
    let selected = service.select_run(RunQuery::LATEST).await?;
    Ok(item(
        &service,
        &origin,
        "gauges",
        json!(Feature::new(&selected, service.gauge_status(&selected, &id).await?)),
    ))
}

/// Builds a feature with only flat properties, because a GIS attribute table cannot show nested ones.
fn alert_feature(alert: &GaugeAlert) -> Value {
    let (properties, peak) = (json!(alert), alert.alert.peak);
    let mut feature = geojson::Feature {
        id: Some(geojson::feature::Id::String(alert.alert.id.clone())),
        properties: properties.as_object().cloned(),
        ..geojson::Value::Point(vec![alert.lon, alert.lat]).into()
    };
    for name in ["id", "changes", "peak", "high_reading", "lon", "lat"] {
        feature.remove_property(name);
    }
    feature.set_property("peak_date", json!(peak.map(|peak| peak.valid_date)));
    feature.set_property("peak_probability", peak.map(|peak| peak.probability));
    feature.set_property("probability_within", peak.and_then(|peak| peak.probability_within));
    feature.set_property("within_until", json!(peak.and_then(|peak| peak.within_until)));
    feature.set_property("threshold_m3s", peak.map(|peak| peak.threshold_m3s));
    json!(feature)
}

/// List open alerts as GeoJSON points, the highest severity first.
#[utoipa::path(get, path = "/collections/alerts/items", tag = "OGC API Features", params(ItemsQuery), responses((status = 200, description = "A page of features.", body = Object, content_type = GEOJSON), Problems))]
pub async fn alert_items(
    State(service): State<Service>,
    origin: Origin,
    Params(query, link): Params<ItemsQuery>,
) -> Result<Response, Problem> {
    let (during, limit) = (query.datetime.map(|interval| interval.0), query.limit()?);
    let status = during.map(|_| Status::All);
    let list_query =
        AlertQuery { bbox: query.bbox, limit, after: query.after, status, ..AlertQuery::default() };
    let mut found = service.alert_page(list_query, during, &link).await?;
    if let Some(period) = during {
        let date = service.last_issued_in(period).await?;
        if period.to < service.clock.today() {
            let past_run = service
                .select_run(RunQuery { issued: Some(date), kind: found.run.map(|info| info.run.kind) })
                .await?;
            found.unknown_gauges = service.store.count_unknown(past_run.view(query.bbox), None).await?;
        }
        for GaugeAlert { alert, .. } in found.alerts.iter_mut().filter(|each| each.alert.confirmed_on > date)
        {
            let last_change =
                alert.changes.iter().rfind(|change| change.issue_date <= date && change.severity.is_alert());
            (alert.severity, alert.peak) =
                (last_change.map_or(alert.severity, |change| change.severity), None);
        }
    }
    let features: Vec<Value> = found.alerts.iter().map(alert_feature).collect();
    Ok(page(&origin, &link, &features, found.unknown_gauges, found.next))
}

/// Get one alert as a GeoJSON feature.
#[utoipa::path(get, path = "/collections/alerts/items/{id}", tag = "OGC API Features", params(("id" = String, Path)), responses((status = 200, description = "The feature.", body = Object, content_type = GEOJSON), Problems))]
pub async fn alert_item(
    State(service): State<Service>,
    origin: Origin,
    Id(id): Id,
) -> Result<Response, Problem> {
    Ok(item(&service, &origin, "alerts", alert_feature(&service.gauge_alert(&id).await?)))
}
