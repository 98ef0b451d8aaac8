//! The home page: every gauge on a map, and the alerts beside it.

use askama::Template;
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header::VARY},
    response::IntoResponse,
};
use chrono::NaiveDate;
use engine::{selected_run::GaugeStatus, settings::MapSettings};
use gauges::{BoundingBox, RunKind, Severity};
use serde::{Deserialize, Serialize};
use store::{GaugeFilter, MapMarker, Ranked};

use super::{Frame, Page, accepts, html, summary, value_map::MAX_DOTS, words};
use crate::{
    Service,
    problem::Reply,
    request::Params,
    routes::ogc::{self, Origin},
    run_query::RunQuery,
};

const PAGE_SIZE: usize = 50;
const ALERTS_PER_PAGE: usize = 200;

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
    let (page, text) = (query.page.map_or(1, usize::from).max(1), query.q.as_deref().map(str::trim));
    let worst = async {
        let mut snapshot = store.snapshot().await?;
        let (counts, watch_count) = (snapshot.count_alerts(view).await?, snapshot.count_watches(view).await?);
        let [alerts, watches] =
            [page * ALERTS_PER_PAGE, PAGE_SIZE].map(|end| if text.is_some() { 0 } else { end });
        let alerts =
            selected.ranked(&mut snapshot, Ranked::Alerts, (page - 1) * ALERTS_PER_PAGE..alerts).await?;
        let watches = selected.ranked(&mut snapshot, Ranked::Watches, 0..watches).await?;
        Ok::<_, engine::Error>((counts, watch_count, alerts, watches))
    };
    let totals = async {
        Ok(tokio::try_join!(store.count_unknown(view, None), store.count_gauges(view), store.extent())?)
    };
    let ((counts, watch_count, mut listed, watches), (unknown, gauges, extent)) =
        tokio::try_join!(worst, totals)?;

    let find = async |filter: GaugeFilter| {
        let found = store.find_gauges(view, &filter).await;
        found.map(|found| found.into_iter().map(|each| selected.status(each)).collect::<Vec<_>>())
    };
    let (mut others, mut more_unknown) = (Vec::new(), None);
    if let Some(text) = text {
        listed = find(GaugeFilter { text, ..GaugeFilter::first(PAGE_SIZE) }).await?;
    } else if gauges <= PAGE_SIZE || unknown > 0 {
        let (only_unknown, after) = (gauges > PAGE_SIZE, query.after.as_deref().unwrap_or_default());
        others = find(GaugeFilter { only_unknown, after, ..GaugeFilter::first(PAGE_SIZE) }).await?;
        let last = others.last().filter(|_| only_unknown && others.len() == PAGE_SIZE);
        more_unknown = last.map(|last| link.query(&[("after", &last.gauge.id)]));
        others.retain(|other| other.open_alert.is_none() && other.forecast.watch.is_none());
        others.sort_by_key(|other| other.forecast.severity);
    }

    let count = |wanted| {
        counts.iter().filter(|own| (own.0, own.1) == (wanted, false)).map(|own| own.2).sum::<usize>()
    };
    let [warning, danger, extreme] = Severity::ALERTS.map(|severity| (severity, count(severity)));
    let normal = gauges.saturating_sub(unknown + warning.1 + danger.1 + extreme.1);
    let (alerting, at_unknown) = (counts.iter().map(|own| own.2).sum(), counts.iter().filter(|own| own.1));
    let issue_date = selected.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
    let entry = |status| Entry { headline: summary(&status, issue_date, frame.is_a_day_old()), status };
    let [listed, watches, others] =
        [listed, watches, others].map(|list| list.into_iter().map(entry).collect());
    let has_more = text.is_none() && alerting > page * ALERTS_PER_PAGE;
    let response = html(&MapPage {
        frame,
        options: &service.project.settings.map,
        extent,
        counts: [extreme, danger, warning, (Severity::Unknown, unknown), (Severity::Normal, normal)],
        gauges,
        unknown,
        degraded: selected.run.as_ref().map_or(0, |info| info.run.degraded_gauges),
        alerting,
        search: text.map(String::from),
        hidden_fields: link.pairs(&[("q", ""), ("page", ""), ("after", ""), ("gauge", "")]).collect(),
        listed,
        watch_count,
        watches,
        others,
        more_unknown,
        alerts_at_unknown: at_unknown
            .fold((0, Severity::Unknown), |sum, own| (sum.0 + own.2, sum.1.max(own.0))),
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
