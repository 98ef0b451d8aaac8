//! The pages. All their links are relative, so that they work under any path prefix.

mod assets;
mod frame;
mod gauge;
mod headline;
mod map;
mod plot;
mod skill;
mod value_map;
mod weather;
mod words;

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, HeaderValue, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;

use self::frame::Frame;
use crate::{Service, problem::Problem};

type Page = Result<Response, Problem>;

/// The `[map]` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapOptions {
    pub tile_url: String,
    pub tile_credit: String,
}

impl MapOptions {
    pub fn check(&self) -> Result<(), &'static str> {
        let has = |part| self.tile_url.contains(part);
        if self.tile_url.is_empty() || has("{z}") && has("{x}") && (has("{y}") || has("{-y}")) {
            Ok(())
        } else {
            Err("map.tile_url: expected an address with {z}, {x} and {y} in it")
        }
    }
}

pub fn all() -> Router<Service> {
    Router::new()
        .route("/", get(map::page))
        .route("/map.json", get(map::dots))
        .route("/gauges/{id}", get(gauge::page))
        .route("/gauges/{id}/skill", get(skill::of_gauge::page))
        .route("/gauges/{id}/reforecasts.json", get(skill::of_gauge::reforecasts))
        .route("/skill", get(skill::of_all::page))
        .route("/weather", get(weather::page))
        .route("/triggers", get(triggers))
        .route("/docs", get(async || html(&Docs)))
        .route("/assets/{*name}", get(assets::file))
}

pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains(media_type))
}

/// Only tiles may come from elsewhere, and no script that a name might smuggle in can run.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src * data:; base-uri 'none'";

fn html(page: &impl Template) -> Page {
    Ok(([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(page.render().map_err(Problem::internal)?))
        .into_response())
}

#[derive(Template)]
#[template(path = "docs.html")]
struct Docs;

#[derive(Template)]
#[template(path = "triggers.html")]
struct Triggers<'a> {
    frame: Frame,
    languages: Vec<&'a str>,
    has_email: bool,
}

async fn triggers(State(service): State<Service>) -> Page {
    let post = &service.setup.post;
    let (languages, has_email) = (post.phrases.languages().collect(), post.email.is_some());
    html(&Triggers { frame: Frame::new("/triggers", "Triggers"), languages, has_email })
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Explanation<'a> {
    frame: Frame,
    detail: &'a str,
}

/// The reply, with a page in place of any problem document.
pub fn explained(reply: Response, path: &str) -> Response {
    let page = reply.extensions().get::<Problem>().and_then(|Problem { title, detail, .. }| {
        Explanation { frame: Frame::new(path, title), detail }.render().ok()
    });
    let Some(page) = page else { return reply };
    let (mut head, _) = reply.into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    Response::from_parts(head, page.into())
}
