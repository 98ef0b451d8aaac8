//! The desk from a run to the outbox and CAP, on made-up forecasts.

use alerts::{Ending, Status, bulletin::Topic, news::News};
use chrono::TimeDelta;
use gauges::{
    ActionKind::{self, Annotate, Approve, Cancel, Hold, Lower, Raise},
    Clock, Gauge, GaugeForecast, RunKind,
    Severity::{self, Danger, Extreme, Normal, Unknown, Warning},
};
use store::{AlertFilter, View};

use super::{DeskRequest, act, log, queue, release_due};
use crate::{
    Progress,
    bulletin::bulletin,
    cap,
    commit::{
        commit_run,
        tests::{commit, outbox, run, subscribed_project},
    },
    selected_run::SelectedRun,
    subscriptions::NewSubscription,
    testing::{GAUGE, TestProject, date},
};

async fn morning(test: &mut TestProject, day: &str, severity: Severity) {
    test.set_today(day);
    commit(test, day, severity).await;
}

async fn take(test: &TestProject, action: ActionKind, severity: Option<Severity>) {
    let request =
        DeskRequest { reason: Some("why".into()), severity, ..DeskRequest::new(action, vec![GAUGE.into()]) };
    act(&test.project, "duty", &request).await.unwrap();
}

async fn alerts(test: &TestProject) -> Vec<alerts::Alert> {
    let (store, filter) = (test.project.store().await.unwrap(), AlertFilter::all(RunKind::Live, Status::All));
    store.find_alerts(View::WORLD, &filter).await.unwrap().into_iter().map(|(alert, _)| alert).collect()
}

/// The severity in the latest CAP message, which the feed and the alert must agree on.
async fn in_cap(test: &TestProject) -> Option<Severity> {
    let selected = SelectedRun::select(&test.project, None, None).await.unwrap();
    let in_feed = cap::latest_messages(&test.project, &selected, None).await.unwrap().pop();
    let own = cap::message(&test.project, &alerts(test).await[0], None, None).await.ok();
    assert_eq!(
        in_feed.as_ref().map(|(_, id, news)| (id, news)),
        own.as_ref().map(|(message, news)| (&message.id, news))
    );
    own.map(|(message, _)| message.result.severity)
}

async fn wait(test: &mut TestProject, minutes: i64) {
    test.project.clock = Clock::Fixed(test.project.clock.now() + TimeDelta::minutes(minutes));
    release_due(&test.project, test.project.clock.now()).await.unwrap();
}

#[tokio::test]
async fn each_action_is_logged_and_reaches_the_subscriber_and_cap_but_not_the_models_verdict() {
    let mut test = subscribed_project().await;
    morning(&mut test, "2000-01-10", Danger).await;
    for (action, to, issued) in [
        (Approve, None, Danger),
        (Annotate, None, Danger),
        (Raise, Some(Extreme), Extreme),
        (Lower, Some(Warning), Warning),
        (Hold, None, Warning),
        (Cancel, None, Normal),
    ] {
        take(&test, action, to).await;
        let entry = log(&test.project, Some(GAUGE), None, 1).await.unwrap().remove(0);
        assert_eq!(
            (entry.action.kind, entry.by.as_deref(), entry.model_severity),
            (action, Some("duty"), Some(Danger))
        );
        assert_eq!((entry.severity, in_cap(&test).await), (Some(issued), Some(issued)));
    }
    let told = ["opened", "reviewed", "reviewed", "rose", "fell", "reviewed", "withdrawn"]
        .map(|kind| format!("alert.{kind}"));
    assert_eq!(outbox(&test).await, told);
    assert_eq!(
        test.project.store().await.unwrap().forecast(1, GAUGE).await.unwrap().unwrap().severity,
        Danger
    );
    let first = cap::message(&test.project, &alerts(&test).await[0], Some(1), None).await.unwrap();
    assert_eq!((first.0.result.severity, &first.1.gauges[0].review.forecaster_note), (Danger, &None));

    morning(&mut test, "2000-01-11", Danger).await;
    assert_eq!(
        (alerts(&test).await[0].ending, outbox(&test).await.len()),
        (Some(Ending::Cancelled), told.len())
    );
    morning(&mut test, "2000-01-12", Extreme).await;
    assert_eq!((outbox(&test).await.pop(), in_cap(&test).await), (Some("alert.opened"), Some(Extreme)));
}

#[tokio::test]
async fn a_held_alert_goes_out_on_approval_or_by_itself_even_if_the_gauge_has_become_unknown() {
    let mut test = subscribed_project().await;
    test.project.settings.desk.review = true;
    morning(&mut test, "2000-01-10", Warning).await;
    take(&test, Annotate, None).await;
    assert_eq!((outbox(&test).await.len(), in_cap(&test).await), (0, None));
    assert_eq!(queue(&test.project, 9).await.unwrap().held[0].forecast.severity, Warning);
    take(&test, Approve, None).await;
    assert_eq!((outbox(&test).await, in_cap(&test).await), (vec!["alert.opened"], Some(Warning)));

    morning(&mut test, "2000-01-11", Danger).await;
    wait(&mut test, 30).await;
    commit(&test, "2000-01-11", Unknown).await;
    wait(&mut test, 29).await;
    assert_eq!(
        (outbox(&test).await, in_cap(&test).await),
        (vec!["alert.opened", "gauge.dark"], Some(Warning))
    );
    wait(&mut test, 1).await;
    assert_eq!((outbox(&test).await.pop(), in_cap(&test).await), (Some("alert.rose"), Some(Danger)));
    assert_eq!(log(&test.project, None, None, 1).await.unwrap()[0].by, None);
}

#[tokio::test]
async fn an_alert_that_is_cancelled_while_held_is_never_sent() {
    let mut test = subscribed_project().await;
    test.project.settings.desk.review = true;
    morning(&mut test, "2000-01-10", Danger).await;
    take(&test, Cancel, None).await;
    wait(&mut test, 90).await;
    assert_eq!((outbox(&test).await.len(), in_cap(&test).await), (0, None));
}

#[tokio::test]
async fn a_forecaster_can_raise_and_cancel_an_alert_where_the_model_has_none() {
    for model in [Normal, Unknown] {
        let mut test = subscribed_project().await;
        morning(&mut test, "2000-01-10", model).await;
        take(&test, Raise, Some(Danger)).await;
        morning(&mut test, "2000-01-11", model).await;
        assert_eq!(in_cap(&test).await, Some(Danger));
        take(&test, Cancel, None).await;
        let mut told = outbox(&test).await;
        told.retain(|kind| model == Normal || *kind != "gauge.dark");
        assert_eq!((told, in_cap(&test).await), (vec!["alert.opened", "alert.withdrawn"], Some(model)));
        assert_eq!(alerts(&test).await[0].ending, Some(Ending::Cancelled));
    }
}

#[tokio::test]
async fn an_action_on_an_older_run_or_on_one_wrong_gauge_changes_nothing() {
    let mut test = subscribed_project().await;
    morning(&mut test, "2000-01-10", Warning).await;
    commit(&test, "2000-01-10", Extreme).await;
    let cancel = DeskRequest { reason: Some("why".into()), ..DeskRequest::new(Cancel, vec![GAUGE.into()]) };
    for (request, code) in [
        (DeskRequest { run_id: Some(1), ..cancel.clone() }, "newer_run"),
        (DeskRequest { gauges: vec![GAUGE.into(), "elbe".into()], ..cancel.clone() }, "no_gauge"),
        (DeskRequest { reason: Some(" ".into()), ..cancel.clone() }, "invalid_reason"),
        (DeskRequest { action: ActionKind::Release, ..cancel }, "invalid_action"),
    ] {
        assert_eq!(act(&test.project, "duty", &request).await.err().unwrap().code(), code);
    }
    assert_eq!(
        (log(&test.project, None, None, 9).await.unwrap(), in_cap(&test).await),
        (vec![], Some(Extreme))
    );
}

#[tokio::test]
async fn the_feed_never_gives_away_a_held_rise_and_a_hold_that_kept_nothing_back_ends_silently() {
    let mut test = subscribed_project().await;
    morning(&mut test, "2000-01-10", Warning).await;
    take(&test, Hold, None).await;
    wait(&mut test, 60).await;
    assert_eq!(outbox(&test).await, ["alert.opened", "alert.reviewed"]);
    let (last, _) = cap::message(&test.project, &alerts(&test).await[0], None, None).await.unwrap();
    assert_eq!(last.result.action.unwrap().kind, Hold);

    test.project.settings.desk.review = true;
    morning(&mut test, "2000-01-11", Unknown).await;
    take(&test, Annotate, None).await;
    morning(&mut test, "2000-01-12", Extreme).await;
    assert_eq!(in_cap(&test).await, Some(Warning));
}

async fn subscribe_to_bulletin(test: &TestProject) {
    let webhook = Some("https://relief.example.org/hook".into());
    let new = NewSubscription { bulletin: true, webhook, ..NewSubscription::default() };
    new.create(&test.project, None, &Progress::default()).await.unwrap();
}

#[tokio::test]
async fn a_flood_that_returns_after_the_bulletin_is_news_and_a_second_run_ends_the_bulletins_wait() {
    let mut test = TestProject::without_series().await;
    subscribe_to_bulletin(&test).await;
    morning(&mut test, "2000-01-10", Danger).await;
    test.set_today("2000-01-11");
    // The last reading is too near the level for a single message about the fall.
    let mut near = GaugeForecast { gauge_id: GAUGE.into(), severity: Normal, ..Default::default() };
    near.levels.official =
        vec![gauges::AlertLevel { severity: Danger, discharge_m3s: 100.0, return_period_years: None }];
    near.inputs.reading = Some(gauges::Reading { date: date("2000-01-10"), discharge_m3s: 99.0 });
    commit_run(&test.project, run(&test, "2000-01-11"), vec![near]).await.unwrap();
    commit(&test, "2000-01-11", Danger).await;
    assert_eq!(outbox(&test).await, ["bulletin.daily", "bulletin.daily", "alert.opened"]);

    test.project.settings.desk.review = true;
    for (severity, sent) in [(Extreme, 3), (Unknown, 4)] {
        morning(&mut test, "2000-01-12", severity).await;
        assert_eq!(outbox(&test).await.len(), sent);
    }
}

#[tokio::test]
async fn one_bulletin_a_day_waits_for_the_desk_and_lists_each_change() {
    let mut test = TestProject::without_series().await;
    let ids = ["a", "b", "c", "d", "e", GAUGE];
    let mut import = test.project.store().await.unwrap().begin_import().await.unwrap();
    for id in ids {
        import.put_gauge(&Gauge { id: id.into(), ..test.gauge.clone() }).await.unwrap();
    }
    import.finish("test", test.project.clock.now()).await.unwrap();
    subscribe_to_bulletin(&test).await;
    for (day, severities) in [
        ("2000-01-10", [Normal, Warning, Danger, Warning, Danger, Normal]),
        ("2000-01-11", [Unknown, Danger, Warning, Normal, Unknown, Warning]),
    ] {
        test.set_today(day);
        let forecast =
            |(id, severity): (&str, _)| GaugeForecast { gauge_id: id.into(), severity, ..Default::default() };
        let forecasts = ids.into_iter().zip(severities).map(forecast).collect();
        commit_run(&test.project, run(&test, day), forecasts).await.unwrap();
        test.project.settings.desk.review = true;
    }
    take(&test, Approve, None).await;
    assert_eq!(outbox(&test).await, ["bulletin.daily"]);
    wait(&mut test, 60).await;
    take(&test, Raise, Some(Extreme)).await;
    assert_eq!(outbox(&test).await, ["bulletin.daily", "bulletin.daily", "alert.rose"]);

    let sent = test.project.store().await.unwrap().notifications(None, None, None, 9).await.unwrap();
    let [News { bulletin: Some(second), .. }, News { bulletin: Some(first), .. }] =
        [&sent[1].news, &sent[2].news]
    else {
        panic!("{sent:?}")
    };
    let rows = second
        .sections
        .iter()
        .flat_map(|own| own.gauges.iter().map(|row| (own.topic, &*row.gauge.gauge_id, row.gauge.severity)));
    let expected = [
        (Topic::New, GAUGE, Warning),
        (Topic::Rising, "b", Danger),
        (Topic::Unchanged, "e", Danger),
        (Topic::Falling, "c", Warning),
        (Topic::Ended, "d", Normal),
        (Topic::Unknown, "a", Unknown),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
    let past = SelectedRun::select(&test.project, None, Some(date("2000-01-10"))).await.unwrap();
    assert_eq!(&bulletin(&test.project, &past, None, 9).await.unwrap(), first);
}

#[tokio::test]
async fn a_past_day_shows_the_alert_that_was_open_at_an_unknown_gauge_and_cap_keeps_its_references() {
    let mut test = subscribed_project().await;
    let severities = [[Danger, Unknown].as_slice(), &[Warning; 12], &[Normal]].concat();
    for (severity, day) in severities.into_iter().zip(10..) {
        morning(&mut test, &format!("2000-01-{day}"), severity).await;
    }
    let past = SelectedRun::select(&test.project, None, Some(date("2000-01-11"))).await.unwrap();
    assert_eq!(past.gauge(&test.project, GAUGE).await.unwrap().unconfirmed_alert(), Some(Danger));
    let dots = test.project.store().await.unwrap().dots(past.view(None), 1).await.unwrap();
    assert_eq!(dots[0].held_severity, Danger);

    let alert = &alerts(&test).await[0];
    for (run_id, references) in [(Some(3), 1), (Some(14), 6), (None, 6)] {
        let (message, _) = cap::message(&test.project, alert, run_id, None).await.unwrap();
        assert_eq!(message.earlier.len(), references, "{message:?}");
    }
}
