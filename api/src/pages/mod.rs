//! The pages. All their links are relative, so that they work under any path prefix.

mod assets;
mod bulletin;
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

use self::frame::Frame;
pub use self::headline::summary;
use crate::{Service, problem::Problem};

type Page = Result<Response, Problem>;

pub fn all() -> Router<Service> {
    Router::new()
        .route("/", get(map::page))
        .route("/map.json", get(map::dots))
        .route("/gauges/{id}", get(gauge::page))
        .route("/gauges/{id}/skill", get(skill::of_gauge::page))
        .route("/gauges/{id}/reforecasts.json", get(skill::of_gauge::reforecasts))
        .route("/skill", get(skill::of_all::page))
        .route("/weather", get(weather::page))
        .route("/bulletin", get(bulletin::page))
        .route("/desk", get(async || html(&Desk { frame: Frame::new("/desk", "Forecaster's desk") })))
        .route("/add", get(add))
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

/// Only images (for map tiles) may come from other origins. Inline scripts are blocked, in case a name injects one.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src * data:; base-uri 'none'";

fn html(page: &impl Template) -> Page {
    Ok((
        [(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)],
        Html(page.render().map_err(Problem::internal)?),
    )
        .into_response())
}

#[derive(Template)]
#[template(path = "docs.html")]
struct Docs;

#[derive(Template)]
#[template(path = "desk.html")]
struct Desk {
    frame: Frame,
}

#[derive(Template)]
#[template(path = "add.html")]
struct Add<'a> {
    frame: Frame,
    options: &'a engine::settings::MapSettings,
}

async fn add(State(service): State<Service>) -> Page {
    html(&Add { frame: Frame::new("/add", "Add a river"), options: &service.project.settings.map })
}

#[derive(Template)]
#[template(path = "triggers.html")]
struct Triggers<'a> {
    frame: Frame,
    /// The language that the form starts with.
    language: String,
    languages: Vec<&'a str>,
    has_email: bool,
}

async fn triggers(State(service): State<Service>) -> Page {
    let delivery = &service.delivery;
    let (languages, has_email) = (delivery.phrases.languages().collect(), delivery.email.is_some());
    let language = service.language(None)?;
    html(&Triggers { frame: Frame::new("/triggers", "Triggers"), language, languages, has_email })
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ErrorPage<'a> {
    frame: Frame,
    detail: &'a str,
}

/// Replaces a problem document with an HTML error page. Other responses are unchanged.
pub fn with_error_page(reply: Response, path: &str) -> Response {
    let page = reply.extensions().get::<Problem>().and_then(|Problem { title, detail, code, .. }| {
        // The details of these are for programmers.
        let detail = match *code {
            "invalid_key" => "this service needs a key. Enter it as the password, with any user name",
            "invalid_request" => "a part of this address is not valid",
            "no_path" => "there is no page at this address",
            _ => detail,
        };
        ErrorPage { frame: Frame::new(path, title), detail }.render().ok()
    });
    let Some(page) = page else { return reply };
    let (mut head, _) = reply.into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    Response::from_parts(head, page.into())
}
