//! The steps "update alerts" and "commit", on made-up forecasts.

use alerts::{Status, news::SubscriberState};
use chrono::TimeDelta;
use gauges::{Cause, GaugeForecast, Run, RunKind, Severity, Shard, Watch};
use store::{AlertFilter, GaugeFilter, View};

use super::{ShardOutcome, commit_overdue_shards, commit_run, commit_shard};
use crate::{
    Progress,
    subscriptions::NewSubscription,
    testing::{GAUGE, TestProject, date},
};

pub fn run(test: &TestProject, day: &str) -> Run {
    Run {
        kind: RunKind::Live,
        issue_date: date(day),
        issued_at: test.project.clock.now(),
        model: "model".into(),
        weather: "climatology".into(),
        weather_model: None,
        members: 5,
        seed: 0,
        assimilation: true,
        alert_probability: 0.3,
        complete: true,
        degraded_gauges: 0,
    }
}

pub fn forecasts(severity: Severity) -> Vec<GaugeForecast> {
    vec![GaugeForecast { gauge_id: GAUGE.into(), severity, ..GaugeForecast::default() }]
}

pub async fn commit(test: &TestProject, day: &str, severity: Severity) {
    commit_run(&test.project, run(test, day), forecasts(severity)).await.unwrap();
}

pub async fn subscribed_project() -> TestProject {
    let mut test = TestProject::without_series().await;
    test.set_today("2000-01-10");
    subscribe(&test, false).await;
    test
}

async fn subscribe(test: &TestProject, watch: bool) -> String {
    let webhook = Some("https://relief.example.org/hook".into());
    let new =
        NewSubscription { gauges: Some(vec![GAUGE.into()]), webhook, watch, ..NewSubscription::default() };
    new.create(&test.project, None, &Progress::default()).await.unwrap().0.id
}

pub async fn outbox(test: &TestProject) -> Vec<&'static str> {
    let all = test.project.store().await.unwrap().notifications(None, None, None, 99).await.unwrap();
    all.iter().rev().map(|each| each.news.kind.into_str()).collect()
}

#[tokio::test]
async fn a_late_run_of_an_earlier_day_extends_the_alert_and_sends_no_news() {
    let test = subscribed_project().await;
    commit(&test, "2000-01-10", Severity::Warning).await;
    commit(&test, "2000-01-09", Severity::Danger).await;
    let filter = AlertFilter::all(RunKind::Live, Status::All);
    let alerts = test.project.store().await.unwrap().find_alerts(View::WORLD, &filter).await.unwrap();
    let summary = alerts.iter().map(|(alert, _)| (alert.opened_on, alert.worst_severity)).collect::<Vec<_>>();
    assert_eq!(summary, [(date("2000-01-09"), Severity::Danger)]);
    assert_eq!(outbox(&test).await, ["alert.opened"]);
}

#[tokio::test]
async fn a_repeated_run_writes_no_news_and_a_worse_one_does() {
    let test = subscribed_project().await;
    for severity in [Severity::Warning, Severity::Warning, Severity::Danger] {
        commit(&test, "2000-01-10", severity).await;
    }
    assert_eq!(outbox(&test).await, ["alert.opened", "alert.rose"]);
}

#[tokio::test]
async fn a_watch_is_stored_and_listed_and_reaches_only_those_who_asked_for_it() {
    let mut test = subscribed_project().await;
    subscribe(&test, true).await;
    let watch =
        Some(Watch { chance: 0.2, threshold_m3s: 100.0, last_lead_days: 1, last_date: date("2000-01-10") });
    let watched = GaugeForecast { watch, ..forecasts(Severity::Normal).remove(0) };
    let store = test.project.store().await.unwrap();
    commit_run(&test.project, run(&test, "2000-01-10"), vec![watched]).await.unwrap();
    for (is_stale, expected) in [(false, &[watch][..]), (true, &[])] {
        let view = View { run_id: Some(1), is_stale, ..View::WORLD };
        let found =
            store.find_gauges(view, &GaugeFilter { only_watches: true, ..GaugeFilter::first(9) }).await;
        assert_eq!(
            found.unwrap().into_iter().map(|each| each.forecast.unwrap().watch).collect::<Vec<_>>(),
            expected
        );
        assert_eq!(store.snapshot().await.unwrap().count_watches(view).await.unwrap(), expected.len());
        assert_eq!(store.dots(view, 1).await.unwrap()[0].has_watch, !is_stale);
    }
    for day in ["2000-01-11", "2000-01-12", "2000-01-13"] {
        test.set_today(day);
        commit(&test, day, Severity::Normal).await;
    }
    assert_eq!(outbox(&test).await, ["watch.began", "watch.ended"]);
}

#[tokio::test]
async fn every_subscriber_is_told_once_of_a_new_river_model() {
    let test = subscribed_project().await;
    commit(&test, "2000-01-10", Severity::Normal).await;
    // Version 0.1 did not record which model a subscriber of alerts knew.
    let (old_subscriber, store) = (subscribe(&test, false).await, test.project.store().await.unwrap());
    let mut transaction = store.begin().await.unwrap();
    transaction
        .put_subscriber_state(&old_subscriber, RunKind::Live, &SubscriberState::default())
        .await
        .unwrap();
    transaction.commit().await.unwrap();
    for seed in [1, 2] {
        let run = Run { model: "retrained".into(), seed, ..run(&test, "2000-01-10") };
        commit_run(&test.project, run, forecasts(Severity::Normal)).await.unwrap();
    }
    subscribe(&test, false).await;
    assert_eq!(outbox(&test).await, ["model.changed"; 2]);
}

#[tokio::test]
async fn a_gauge_of_a_missing_shard_is_unknown_at_the_deadline_until_the_shard_arrives() {
    let test = TestProject::without_series().await;
    let run = run(&test, "2020-06-01");
    let (now, due_at) = (run.issued_at, run.issued_at + TimeDelta::hours(1));
    let first =
        commit_shard(&test.project, "batch", Shard { index: 0, count: 2 }, &run, &[], due_at).await.unwrap();
    assert!(matches!(first, ShardOutcome::Waiting { awaited, .. } if awaited == [1]));
    assert_eq!(commit_overdue_shards(&test.project, now, now).await.unwrap().len(), 0);

    let issued = commit_overdue_shards(&test.project, due_at, due_at).await.unwrap();
    assert_eq!(issued[0].forecasts, [GaugeForecast::unknown(GAUGE, Cause::ShardMissing)]);
    let normal = forecasts(Severity::Normal);
    let late = commit_shard(&test.project, "batch", Shard { index: 1, count: 2 }, &run, &normal, due_at)
        .await
        .unwrap();
    assert!(matches!(late, ShardOutcome::Issued(issued) if issued.forecasts == normal));
}
