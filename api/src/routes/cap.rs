//! Alerts as CAP messages, and their Atom feed.

use alerts::{
    Alert, REOPEN_DAYS, Status,
    cap::{self, Entry, Message, Wording},
    news::{GaugeSnapshot, News, NewsKind},
};
use axum::{
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use engine::selected_run::NotFound;
use engine::selected_run::alert_history;
use gauges::{BoundingBox, RunKind, Severity, add_days};
use serde::Deserialize;
use store::{AlertFilter, View};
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
    /// The language of the text. Defaults to `en`.
    language: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// `west,south,east,north` in degrees.
    #[param(value_type = Option<String>, example = "5.8,47.2,15.1,55.1")]
    bbox: Option<BoundingBox>,
    /// The kind of run. Defaults to `live`, or to `replay` if there is no live run.
    kind: Option<RunKind>,
    /// The language of the text. Defaults to `en`.
    language: Option<String>,
}

impl Service {
    fn language(&self, requested: Option<&str>) -> Result<String, Problem> {
        self.delivery.phrases.language(requested).map_err(|error| Problem::bad_request(error.to_string()))
    }

    async fn wording(&self, message: &Message<'_>, language: &str) -> Result<Wording, Problem> {
        let (Message { alert, run, judgement, .. }, delivery) = (message, &self.delivery);
        let view = View { run_id: Some(judgement.run_id), model: &run.model, ..View::WORLD };
        let found = self
            .store
            .find_gauge(view, &alert.gauge_id)
            .await?
            .ok_or_else(|| Problem::no_gauge(&alert.gauge_id))?;
        let forecast = found.forecast.unwrap_or_default();
        let confidence = found.track_record.confidence(&forecast, run.issue_date);
        let gauge_news = GaugeSnapshot {
            gauge: found.gauge,
            forecast,
            alert: None,
            confidence,
            other_models: std::collections::BTreeMap::new(),
        }
        .news(run.issue_date);
        let news = News {
            gauges: vec![gauge_news],
            issue_date: Some(run.issue_date),
            exercise: run.kind == RunKind::Replay,
            perfect_foresight: run.has_perfect_foresight(),
            ..News::new(NewsKind::Opened)
        };
        let formatter = delivery.phrases.formatter(language, &delivery.public_url);
        Ok(Wording {
            language: language.to_owned(),
            event: formatter.phrase("event", &[]),
            headline: formatter.headline(
                match (message.is_cancel(), judgement.withdraws_alert) {
                    (false, _) => "alert",
                    (true, false) => NewsKind::Ended.into_str(),
                    (true, true) => NewsKind::Withdrawn.into_str(),
                },
                &news,
                false,
            ),
            description: formatter.text(&news),
            web: formatter.link(&news),
        })
    }

    async fn entry(&self, alert: &Alert, language: &str) -> Result<Option<Entry>, Problem> {
        let history = alert_history(&self.project, alert).await?;
        let Some(message) = cap::messages(alert, &history).pop() else { return Ok(None) };
        let (base, run) = (&self.delivery.public_url, message.judgement.run_id);
        Ok(Some(Entry {
            address: format!(
                "{base}/v1/alerts/{}/cap?run={run}&language={}",
                cap::escaped(&alert.id),
                cap::escaped(language)
            ),
            updated: message.run.issued_at,
            words: self.wording(&message, language).await?,
        }))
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
    let (gauge, history) =
        (service.gauge(&alert.gauge_id).await?, alert_history(&service.project, &alert).await?);
    let message = cap::messages(&alert, &history)
        .into_iter()
        .rfind(|message| query.run.is_none_or(|run| run == message.judgement.run_id));
    let message =
        message.ok_or_else(|| Problem::not_found("no_message", "that run gave no message of this alert"))?;
    let (words, area) =
        (service.wording(&message, &language).await?, service.store.alert_area(&gauge.id).await?);
    let xml = message
        .xml(&service.project.settings.cap, words, &gauge, area.as_ref())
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
    let (view, mut entries) = (selected.view(query.bbox), Vec::new());
    let (mut subtitle, mut updated) = (NotFound::NoRun.to_string(), service.clock.now());
    if let Some(run) = selected.run.as_ref().map(|info| &info.run) {
        let filter = AlertFilter {
            ended_since: Some(add_days(run.issue_date, -REOPEN_DAYS)),
            min_severity: Severity::Warning,
            ..AlertFilter::all(run.kind, Status::All)
        };
        for (alert, _) in service.store.find_alerts(view, &filter).await? {
            entries.extend(service.entry(&alert, &language).await?);
        }
        let unknown = service.store.count_unknown(view, None).await?;
        let age = if selected.is_stale() { ", and is out of date" } else { "" };
        subtitle = format!(
            "The latest {} forecast is of {}{age}. Gauges that cannot be judged, and may be in flood: {unknown}.",
            run.kind.into_str(),
            run.issue_date
        );
        updated = run.issued_at;
    }
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.updated));
    let address = format!("{}/v1/alerts.atom", service.delivery.public_url);
    let xml = cap::feed(&service.project.settings.cap, &address, updated, subtitle, entries)
        .map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "application/atom+xml")], xml).into_response())
}
