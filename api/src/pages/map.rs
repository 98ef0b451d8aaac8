//! The first page: every gauge on a map, and the alerts beside it.

use std::cmp::Reverse;

use askama::Template;
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header::VARY},
    response::IntoResponse,
};
use chrono::NaiveDate;
use gauges::{BoundingBox, RunKind, Severity};
use serde::{Deserialize, Serialize};
use store::{Dot, GaugeFilter};

use super::{Frame, MapOptions, Page, accepts, html, value_map::MAX_DOTS, words};
use crate::{
    Service,
    problem::{Problem, Reply},
    request::Params,
    routes::ogc::{self, Origin},
    standing::{RunQuery, Shown, Standing},
};

const LISTED: usize = 50;

#[derive(Deserialize)]
pub struct MapQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    bbox: Option<BoundingBox>,
    q: Option<String>,
    page: Option<u16>,
    /// Of the unknown gauges, only ids after this one are listed.
    after: Option<String>,
    f: Option<String>,
}

struct Entry {
    shown: Shown,
    headline: String,
    /// That of its open alert, if it is `unknown`.
    held_severity: Option<Severity>,
}

#[derive(Template)]
#[template(path = "map.html")]
struct MapPage<'a> {
    frame: Frame,
    options: &'a MapOptions,
    extent: Option<BoundingBox>,
    /// Worst first.
    counts: [(Severity, usize); 5],
    gauges: usize,
    unknown: usize,
    degraded: usize,
    alerting: usize,
    search: Option<String>,
    kept: Vec<(&'a str, &'a str)>,
    /// Those that were searched for, or else a page of those that are alerting.
    listed: Vec<Entry>,
    /// All of the rest if they are few, and else a page of those that are `unknown`.
    others: Vec<Entry>,
    more: Option<String>,
    more_unknown: Option<String>,
    /// Of the alerts that are open at unknown gauges: their number, and the worst.
    held: (usize, Severity),
}

fn entry(frame: &Frame, standing: &Standing, shown: Shown, alerting: &[Dot]) -> Entry {
    let issue_date = standing.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
    let held = alerting.iter().find(|dot| dot.id == shown.gauge.id).map(|dot| dot.held_severity);
    let headline =
        super::headline::headline(&shown.forecast, issue_date, frame.is_a_day_old(), words::Scale::M3s);
    Entry { shown, headline, held_severity: held.filter(|severity| severity.is_alert()) }
}

/// To a GIS program, this path is the landing page of OGC API Features.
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
    let (frame, standing) = service.framed(Frame::new("/", "Flood alerts"), run, &link).await?;
    let (store, view) = (&service.store, standing.view(None));
    let (mut alerting, unknown, gauges, extent) = tokio::try_join!(
        store.dots(view, 0),
        store.count_unknown(view, None),
        store.count_gauges(view),
        store.extent()
    )?;
    alerting.sort_by_key(|dot| Reverse(dot.severity.max(dot.held_severity)));
    let count = |severity| alerting.iter().filter(|dot| dot.severity == severity).count();
    let [warning, danger, extreme] = Severity::ALERTS.map(|severity| (severity, count(severity)));
    let normal = gauges.saturating_sub(unknown + warning.1 + danger.1 + extreme.1);

    let found = async |filter: GaugeFilter| {
        let found = store.find_gauges(view, &filter).await?;
        Ok::<Vec<_>, Problem>(
            found.into_iter().map(|each| entry(&frame, &standing, standing.shown(each), &alerting)).collect(),
        )
    };
    let (page, mut listed, mut others) = (query.page.map_or(1, usize::from).max(1), Vec::new(), Vec::new());
    let mut more_unknown = None;
    if let Some(text) = &query.q {
        listed = found(GaugeFilter { text: text.trim(), ..GaugeFilter::first(LISTED) }).await?;
    } else {
        for dot in alerting.iter().skip((page - 1) * LISTED).take(LISTED) {
            listed.push(entry(&frame, &standing, service.shown(&standing, &dot.id).await?, &alerting));
        }
        if gauges <= LISTED || unknown > 0 {
            let (only_unknown, after) = (gauges > LISTED, query.after.as_deref().unwrap_or_default());
            others = found(GaugeFilter { only_unknown, after, ..GaugeFilter::first(LISTED) }).await?;
            let last = others.last().filter(|_| only_unknown && others.len() == LISTED);
            more_unknown = last.map(|last| link.query(&[("after", &last.shown.gauge.id)]));
            others.retain(|other| listed.iter().all(|entry| entry.shown.gauge.id != other.shown.gauge.id));
            others.sort_by_key(|other| other.shown.forecast.severity);
        }
    }
    let held = || alerting.iter().map(|dot| dot.held_severity).filter(|severity| severity.is_alert());
    let has_more = query.q.is_none() && alerting.len() > page * LISTED;
    let shown = html(&MapPage {
        frame,
        options: &service.setup.map,
        extent,
        counts: [extreme, danger, warning, (Severity::Unknown, unknown), (Severity::Normal, normal)],
        gauges,
        unknown,
        degraded: standing.run.as_ref().map_or(0, |info| info.run.degraded_gauges),
        alerting: alerting.len(),
        search: query.q.clone(),
        kept: link.pairs(&[("q", ""), ("page", ""), ("after", ""), ("gauge", "")]).collect(),
        listed,
        others,
        more_unknown,
        held: (held().count(), held().max().unwrap_or_default()),
        more: has_more.then(|| link.query(&[("page", &(page + 1).to_string())])),
    });
    Ok(([(VARY, "accept")], shown?).into_response())
}

#[derive(Serialize)]
pub struct Dots {
    /// Of the gauges that are not alerting, about one in so many is given.
    one_in: usize,
    /// Id, name, longitude, latitude, severity, and that of an alert which is held open.
    dots: Vec<(String, String, f32, f32, u8, u8)>,
}

pub async fn dots(State(service): State<Service>, Params(query, _): Params<MapQuery>) -> Reply<Dots> {
    let standing = service.standing(RunQuery { issued: query.issued, kind: query.kind }).await?;
    let view = standing.view(query.bbox);
    let one_in = service.store.count_gauges(view).await?.div_ceil(MAX_DOTS).max(1);
    let brief = |Dot { id, name, lon, lat, severity, held_severity }| {
        (id, name, lon as f32, lat as f32, severity as u8, held_severity as u8)
    };
    Ok(Json(Dots { one_in, dots: service.store.dots(view, one_in).await?.into_iter().map(brief).collect() }))
}
