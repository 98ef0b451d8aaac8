//! Reads what CAP messages are made of. The work does not grow with the time that an alert has been open.

use std::collections::{HashMap, hash_map::Entry};

use alerts::{
    Alert, GaugeResult, REOPEN_DAYS,
    cap::{Message, MessageId, messages},
    news::{GaugeNews, GaugeSnapshot, News, NewsKind},
};
use gauges::{ALERT_WINDOW_DAYS, BoundingBox, Run, RunKind, Severity, add_days};
use geo::MultiPolygon;
use store::{FoundGauge, SentAlert, StoredRun, View};

use crate::{
    Project, Result, flood_maps,
    selected_run::{NotFound, SelectedRun},
};

/// What a message says. Its kind is `alert.opened` while the alert is in force.
fn news(stored: StoredRun, mut found: FoundGauge, action: Option<i64>, result: &GaugeResult) -> News {
    let run = stored.run.clone();
    found.forecast = found.forecast.map(|forecast| forecast.after_action(action));
    let snapshot: GaugeSnapshot = SelectedRun::of(Some(stored), None).status(found).into_snapshot(None);
    let GaugeResult { severity, peak, high_reading, retraction, .. } = *result;
    let kind = match retraction {
        Some(_) => NewsKind::Withdrawn,
        None if severity.is_alert() => NewsKind::Opened,
        None => NewsKind::Ended,
    };
    News {
        gauges: vec![GaugeNews { severity, high_reading, ..snapshot.news_of_peak(run.issue_date, peak) }],
        issue_date: Some(run.issue_date),
        exercise: run.kind == RunKind::Replay,
        perfect_foresight: run.has_perfect_foresight(),
        ..News::new(kind)
    }
}

/// The message of this run and action, or else the latest.
pub async fn message(
    project: &Project,
    alert: &Alert,
    run_id: Option<i64>,
    action: Option<i64>,
) -> Result<(Message, News)> {
    let store = project.store().await?;
    let date = match run_id {
        Some(id) => store.run_by_id(id).await?.ok_or(NotFound::NoMessage)?.issue_date,
        None => alert.confirmed_on,
    };
    // A message refers to those of its last week, and to the one before it.
    let before = store.last_alerting_run(alert, add_days(date, -(ALERT_WINDOW_DAYS as i64))).await?;
    let start = before.unwrap_or(alert.first_run()).max(alert.first_run());
    let end = run_id.map(|_| date).into_iter().chain(alert.ended_on).min();
    let forecasts = store.forecasts_since(&alert.gauge_id, alert.kind, start, end).await?;
    let history = forecasts.iter().flat_map(|(StoredRun { id, run }, forecast)| {
        GaugeResult::all_of(*id, run.issue_date, forecast).into_iter().map(move |result| (run, result))
    });
    let is_wanted =
        |Message { id, .. }: &Message| run_id.is_none_or(|run| (run, action) == (id.run_id, id.action));
    let message = messages(history).into_iter().rfind(is_wanted).ok_or(NotFound::NoMessage)?;
    let (stored, _) =
        forecasts.into_iter().find(|each| each.0.id == message.id.run_id).ok_or(NotFound::NoMessage)?;
    let view = View { run_id: Some(stored.id), model: &stored.run.model, ..View::WORLD };
    let found = store.find_gauge(view, &alert.gauge_id).await?.ok_or(NotFound::NoMessage)?;
    let news = news(stored, found, message.id.action, &message.result);
    Ok((message, news))
}

/// The area that a message warns: the gauge's imported alert area, or else the possible flood of the message's forecast.
pub async fn area(project: &Project, gauge_id: &str, message: &Message) -> Result<Option<MultiPolygon>> {
    let (store, id) = (project.store().await?, message.id.run_id);
    if let Some(area) = store.alert_area(gauge_id).await? {
        return Ok(Some(area));
    }
    let run = store.run_by_id(id).await?.map(|run| StoredRun { id, run });
    flood_maps::possible_area(project, &SelectedRun::of(run, None), gauge_id).await
}

/// The latest message of each alert that is open or has just ended, with the alert's id. The newest comes first.
pub async fn latest_messages(
    project: &Project,
    selected: &SelectedRun,
    bbox: Option<BoundingBox>,
) -> Result<Vec<(String, MessageId, News)>> {
    let (store, mut runs, mut all) = (project.store().await?, HashMap::<i64, Run>::new(), Vec::new());
    let Some(info) = &selected.run else { return Ok(all) };
    let ended_since = add_days(info.run.issue_date, -REOPEN_DAYS);
    for SentAlert { alert, run_id, action, mut gauge } in
        store.sent_alerts(selected.view(bbox), ended_since).await?
    {
        let run = match runs.entry(run_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(store.run_by_id(run_id).await?.ok_or(NotFound::NoMessage)?),
        };
        let forecast = gauge.forecast.take().unwrap_or_default().after_action(action).as_issued();
        let result = GaugeResult::of(run_id, run.issue_date, &forecast);
        if result.severity == Severity::Unknown && result.retraction.is_none() {
            // The message repeats an earlier one.
            let (message, news) = message(project, &alert, Some(run_id), action).await?;
            all.push((alert.id, message.id, news));
            continue;
        }
        let (stored, found) =
            (StoredRun { id: run_id, run: run.clone() }, FoundGauge { forecast: Some(forecast), ..gauge });
        all.push((alert.id, MessageId::of(run, &result), news(stored, found, action, &result)));
    }
    all.sort_by(|a, b| {
        (b.1.sent_at, b.2.gauges[0].severity, &a.0).cmp(&(a.1.sent_at, a.2.gauges[0].severity, &b.0))
    });
    Ok(all)
}
