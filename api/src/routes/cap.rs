//! Alerts as CAP messages, and their Atom feed.

use alerts::{
    cap::{self, Entry, Wording},
    news::{News, NewsKind},
};
use axum::{
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use engine::selected_run::NotFound;
use gauges::{BoundingBox, RunKind};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    Service,
    problem::{Problem, Problems},
    request::{Id, Params},
    run_query::RunQuery,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MessageQuery {
    /// The id of the run whose message to return. Defaults to the latest.
    run: Option<i64>,
    /// With `run`: the number of the desk's action whose message to return.
    action: Option<i64>,
    /// The language of the text. Defaults to `en`.
    language: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    bbox: Option<BoundingBox>,
    /// The kind of run. Defaults to `live`, or to `replay` if there is no live run.
    kind: Option<RunKind>,
    /// The language of the text. Defaults to `en`.
    language: Option<String>,
}

impl Service {
    pub(crate) fn language(&self, requested: Option<&str>) -> Result<String, Problem> {
        self.delivery.phrases.language(requested).map_err(|error| Problem::bad_request(error.to_string()))
    }

    fn wording(&self, news: &News, language: &str) -> Wording {
        let formatter = self.delivery.phrases.formatter(language, &self.delivery.public_url);
        let key = if news.kind == NewsKind::Opened { "alert" } else { news.kind.into_str() };
        Wording {
            language: language.to_owned(),
            event: formatter.phrase("event", &[]),
            headline: formatter.headline(key, news, false),
            description: formatter.text(news),
            web: formatter.link(news),
            forecaster_note: news.gauges[0].review.forecaster_note.clone(),
        }
    }
}

/// Get an alert as a CAP 1.2 message: the latest, or the one from a given run.
#[utoipa::path(get, path = "/v1/alerts/{id}/cap", tag = "Alerts", params(("id" = String, Path), MessageQuery), responses((status = 200, description = "The message.", body = str, content_type = "application/cap+xml"), Problems))]
pub async fn get_cap(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<MessageQuery>,
) -> Result<Response, Problem> {
    let (alert, language) = (service.alert(&id).await?, service.language(query.language.as_deref())?);
    let (message, news) = engine::cap::message(&service.project, &alert, query.run, query.action).await?;
    let (gauge, area) = (
        service.gauge(&alert.gauge_id).await?,
        engine::cap::area(&service.project, &alert.gauge_id, &message).await?,
    );
    let xml = message
        .xml(&alert, &service.project.settings.cap, service.wording(&news, &language), &gauge, area.as_ref())
        .map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, cap::MEDIA_TYPE)], xml).into_response())
}

/// Get an Atom feed with the latest CAP message of each open or recently ended alert.
#[utoipa::path(get, path = "/v1/alerts.atom", tag = "Alerts", params(FeedQuery), responses((status = 200, description = "The feed.", body = str, content_type = "application/atom+xml"), Problems))]
pub async fn get_feed(
    State(service): State<Service>,
    Params(query, _): Params<FeedQuery>,
) -> Result<Response, Problem> {
    let (selected, language) = (
        service.select_run(RunQuery { issued: None, kind: query.kind }).await?,
        service.language(query.language.as_deref())?,
    );
    let (mut subtitle, mut updated) = (NotFound::NoRun.to_string(), service.clock.now());
    let (messages, unknown) = tokio::join!(
        engine::cap::latest_messages(&service.project, &selected, query.bbox),
        service.store.count_unknown(selected.view(query.bbox), None)
    );
    let (messages, unknown) = (messages?, unknown?);
    if let Some(run) = selected.run.as_ref().map(|info| &info.run) {
        let age = if selected.is_stale() { ", and is out of date" } else { "" };
        subtitle = format!(
            "The latest {} forecast is of {}{age}. Gauges that cannot be judged, and may be in flood: {unknown}.",
            run.kind.into_str(),
            run.issue_date
        );
        updated = messages.iter().map(|(_, id, _)| id.sent_at).fold(run.issued_at, Ord::max);
    }
    let entry = |(alert_id, id, news): &(String, cap::MessageId, News)| Entry {
        address: format!(
            "{}/v1/alerts/{}/cap?run={}{}&language={}",
            service.delivery.public_url,
            cap::escaped(alert_id),
            id.run_id,
            id.action.map(|number| format!("&action={number}")).unwrap_or_default(),
            cap::escaped(&language)
        ),
        updated: id.sent_at,
        words: service.wording(news, &language),
    };
    let entries = messages.iter().map(entry).collect();
    let address = format!("{}/v1/alerts.atom", service.delivery.public_url);
    let xml = cap::feed(&service.project.settings.cap, &address, updated, subtitle, entries)
        .map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "application/atom+xml")], xml).into_response())
}
