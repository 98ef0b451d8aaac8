//! The home page: every gauge on a map, and the alerts beside it.

use engine::settings::MapSettings;
use std::cmp::Reverse;

use askama::Template;
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header::VARY},
    response::IntoResponse,
};
use chrono::NaiveDate;
use engine::selected_run::{GaugeStatus, SelectedRun};
use gauges::{BoundingBox, RunKind, Severity};
use serde::{Deserialize, Serialize};
use store::{GaugeFilter, MapMarker};

use super::{Frame, Page, accepts, html, value_map::MAX_DOTS, words};
use crate::{
    Service,
    problem::{Problem, Reply},
    request::Params,
    routes::ogc::{self, Origin},
    run_query::RunQuery,
};

const PAGE_SIZE: usize = 50;

#[derive(Deserialize)]
pub struct MapQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    bbox: Option<BoundingBox>,
    q: Option<String>,
    page: Option<u16>,
    /// The pagination cursor of the list of `unknown` gauges: only ids after this one are listed.
    after: Option<String>,
    f: Option<String>,
}

struct Entry {
    status: GaugeStatus,
    headline: String,
    /// The severity of the gauge's open alert, if the gauge is `unknown`.
    held_severity: Option<Severity>,
}

#[derive(Template)]
#[template(path = "map.html")]
struct MapPage<'a> {
    frame: Frame,
    options: &'a MapSettings,
    extent: Option<BoundingBox>,
    /// The number of gauges at each severity, worst first.
    counts: [(Severity, usize); 5],
    gauges: usize,
    unknown: usize,
    degraded: usize,
    alerting: usize,
    watch_count: usize,
    search: Option<String>,
    hidden_fields: Vec<(&'a str, &'a str)>,
    /// The search results or, without a search, one page of the alerting gauges.
    listed: Vec<Entry>,
    /// Without a search, the first gauges that have a watch.
    watches: Vec<Entry>,
    /// All other gauges if there are few, and otherwise one page of the `unknown` gauges.
    others: Vec<Entry>,
    more: Option<String>,
    more_unknown: Option<String>,
    /// The number and the highest severity of the open alerts at `unknown` gauges.
    alerts_at_unknown: (usize, Severity),
}

fn entry(frame: &Frame, selected: &SelectedRun, status: GaugeStatus, alerting: &[MapMarker]) -> Entry {
    let issue_date = selected.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
    let alert_severity = alerting.iter().find(|dot| dot.id == status.gauge.id).map(|dot| dot.held_severity);
    let headline =
        super::headline::headline(&status.forecast, issue_date, frame.is_a_day_old(), words::Scale::M3s);
    Entry { status, headline, held_severity: alert_severity.filter(|severity| severity.is_alert()) }
}

/// For a client that asks for JSON, this path is the landing page of OGC API Features.
pub async fn page(
    State(service): State<Service>,
    origin: Origin,
    headers: HeaderMap,
    Params(query, link): Params<MapQuery>,
) -> Page {
    if query.f.as_deref() == Some("json") || accepts(&headers, "json") && !accepts(&headers, "text/html") {
        return Ok(([(VARY, "accept")], ogc::landing(&service, &origin)).into_response());
    }
    let run = RunQuery { issued: query.issued, kind: query.kind };
    let (frame, selected) = service.frame_with_run(Frame::new("/", "Flood alerts"), run, &link).await?;
    let (store, view) = (&service.store, selected.view(None));
    let (mut alerting, unknown, watch_count, gauges, extent) = tokio::try_join!(
        store.dots(view, 0),
        store.count_unknown(view, None),
        store.count_watches(view),
        store.count_gauges(view),
        store.extent()
    )?;
    alerting.sort_by_key(|dot| Reverse(dot.severity.max(dot.held_severity)));
    let count = |severity| alerting.iter().filter(|dot| dot.severity == severity).count();
    let [warning, danger, extreme] = Severity::ALERTS.map(|severity| (severity, count(severity)));
    let normal = gauges.saturating_sub(unknown + warning.1 + danger.1 + extreme.1);

    let find_entries = async |filter: GaugeFilter| {
        let found = store.find_gauges(view, &filter).await?;
        Ok::<Vec<_>, Problem>(
            found
                .into_iter()
                .map(|each| entry(&frame, &selected, selected.status(each), &alerting))
                .collect(),
        )
    };
    let (page, mut listed, mut others) = (query.page.map_or(1, usize::from).max(1), Vec::new(), Vec::new());
    let (mut watches, mut more_unknown) = (Vec::new(), None);
    if let Some(text) = &query.q {
        listed = find_entries(GaugeFilter { text: text.trim(), ..GaugeFilter::first(PAGE_SIZE) }).await?;
    } else {
        for dot in alerting.iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE) {
            listed.push(entry(&frame, &selected, service.gauge_status(&selected, &dot.id).await?, &alerting));
        }
        if watch_count > 0 {
            watches =
                find_entries(GaugeFilter { only_watches: true, ..GaugeFilter::first(PAGE_SIZE) }).await?;
        }
        if gauges <= PAGE_SIZE || unknown > 0 {
            let (only_unknown, after) = (gauges > PAGE_SIZE, query.after.as_deref().unwrap_or_default());
            others =
                find_entries(GaugeFilter { only_unknown, after, ..GaugeFilter::first(PAGE_SIZE) }).await?;
            let last = others.last().filter(|_| only_unknown && others.len() == PAGE_SIZE);
            more_unknown = last.map(|last| link.query(&[("after", &last.status.gauge.id)]));
            others.retain(|other| {
                listed.iter().chain(&watches).all(|entry| entry.status.gauge.id != other.status.gauge.id)
            });
            others.sort_by_key(|other| other.status.forecast.severity);
        }
    }
    let alerts_at_unknown =
        || alerting.iter().map(|dot| dot.held_severity).filter(|severity| severity.is_alert());
    let has_more = query.q.is_none() && alerting.len() > page * PAGE_SIZE;
    let response = html(&MapPage {
        frame,
        options: &service.project.settings.map,
        extent,
        counts: [extreme, danger, warning, (Severity::Unknown, unknown), (Severity::Normal, normal)],
        gauges,
        unknown,
        degraded: selected.run.as_ref().map_or(0, |info| info.run.degraded_gauges),
        alerting: alerting.len(),
        search: query.q.clone(),
        hidden_fields: link.pairs(&[("q", ""), ("page", ""), ("after", ""), ("gauge", "")]).collect(),
        listed,
        watch_count,
        watches,
        others,
        more_unknown,
        alerts_at_unknown: (alerts_at_unknown().count(), alerts_at_unknown().max().unwrap_or_default()),
        more: has_more.then(|| link.query(&[("page", &(page + 1).to_string())])),
    });
    Ok(([(VARY, "accept")], response?).into_response())
}

#[derive(Serialize)]
pub struct Dots {
    /// The response has about one in this many of the gauges that have no alert and no watch.
    one_in: usize,
    /// Id, name, longitude, latitude, severity, the severity of the open alert at an `unknown` gauge, and the watch flag.
    dots: Vec<(String, String, f32, f32, u8, u8, bool)>,
}

pub async fn dots(State(service): State<Service>, Params(query, _): Params<MapQuery>) -> Reply<Dots> {
    let selected = service.select_run(RunQuery { issued: query.issued, kind: query.kind }).await?;
    let view = selected.view(query.bbox);
    let one_in = service.store.count_gauges(view).await?.div_ceil(MAX_DOTS).max(1);
    let to_tuple = |MapMarker { id, name, lon, lat, severity, held_severity, has_watch }| {
        (id, name, lon as f32, lat as f32, severity as u8, held_severity as u8, has_watch)
    };
    Ok(Json(Dots {
        one_in,
        dots: service.store.dots(view, one_in).await?.into_iter().map(to_tuple).collect(),
    }))
}
