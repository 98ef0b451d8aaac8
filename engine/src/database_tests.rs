//! The queries and the commits, on SQLite and on a real PostgreSQL.

use alerts::Status;
use chrono::DateTime;
use gauges::{
    Calibration, Clock, Date, DayWeather, Feed, FlowDistribution, ForecastDay, Gauge, GaugeForecast, Grid,
    MarkedDays, MissingInput, Period, Record, Reforecast, Run, RunKind, Series, Severity, ThresholdError,
    Variable, add_days, new_year,
    skill::{Evaluation, Measure, Score},
};
use store::{
    AlertFilter, Attempt, DeliveryState, ForecastSource, GaugeFilter, ImportCounts, Role, Saved, Store,
    StoredGrid, View,
};

use crate::{
    Progress, Project,
    commit::{commit_run, news},
    subscriptions::{self, NewSubscription},
};

#[tokio::test]
async fn on_sqlite() {
    exercise(None).await;
}

#[tokio::test]
#[ignore = "needs FLOODCAST_TEST_POSTGRES, the URL of an empty database"]
async fn on_postgresql() {
    exercise(Some(std::env::var("FLOODCAST_TEST_POSTGRES").unwrap())).await;
}

async fn exercise(database: Option<String>) {
    let folder = tempfile::Builder::new().prefix("odd name?mode=ro&%20#").tempdir().unwrap();
    let email = "[email]\nhost = 'localhost'\nfrom = 'floods@example.org'";
    std::fs::write(folder.path().join("floodcast.toml"), email).unwrap();
    let mut project = Project::open(folder.path().into()).unwrap();
    (project.settings.database, project.clock) =
        (database, Clock::Fixed(day(20).and_time(chrono::NaiveTime::MIN).and_utc()));
    let store = project.store_or_new().await.unwrap();
    imports(store).await;
    archives(store).await;
    grids(store).await;
    calibrations(store).await;
    runs_and_alerts(&project).await;
    evaluations(store).await;
    operation(store).await;
    keys_and_notifications(&project).await;
    removal(store).await;
    order_of_names(store).await;
}

fn day(number: i64) -> Date {
    add_days(new_year(2000), number)
}

fn gauge() -> Gauge {
    let attributes = [("set.slope".to_owned(), 0.1)].into();
    Gauge {
        id: "007".into(),
        name: "O'Rivière".into(),
        lat: 45.0,
        lon: -71.0,
        area_km2: 740.0,
        attributes,
        ..Gauge::default()
    }
}

async fn import(store: &Store, first_day: Date, rain: Vec<f32>) -> store::Import {
    let mut record = Record::new(gauge());
    record.insert("radar", Variable::Precipitation, Series::new(first_day, rain));
    let mut import = store.begin_import().await.unwrap();
    import.put_gauge(&record.gauge).await.unwrap();
    import.put_series(&record).await.unwrap();
    import.put_outline("007", &geo::Rect::new((0.0, 0.0), (1.0, 1.0)).to_polygon().into()).await.unwrap();
    import
}

async fn imported(store: &Store, first_day: Date, rain: Vec<f32>) -> ImportCounts {
    import(store, first_day, rain).await.finish("test", DateTime::UNIX_EPOCH).await.unwrap()
}

async fn imports(store: &Store) {
    drop(import(store, day(0), vec![9.0]).await);
    assert_eq!(store.gauges().await.unwrap(), []);

    assert_eq!(imported(store, day(-1), vec![1.0, 2.0, 3.0]).await.values_added, 3);
    assert_eq!(imported(store, day(-1), vec![1.0, 2.0, 3.0]).await, ImportCounts::default());
    let corrected = imported(store, day(0), vec![f32::NAN, 0.0, f32::NAN, 5.0]).await;
    assert_eq!(corrected, ImportCounts { values_added: 1, values_changed: 1, ..ImportCounts::default() });

    let record = store.record(&gauge(), Period { from: day(-1), to: day(2) }).await.unwrap();
    let days: Vec<_> = record.sources["radar"][&Variable::Precipitation].days().collect();
    assert_eq!(days, [(day(-1), 1.0), (day(0), 2.0), (day(1), 0.0)]);
    assert_eq!(store.gauge("007").await.unwrap(), Some(gauge()));
    assert_eq!(store.outline("007").await.unwrap().unwrap()[0][0].len(), 5);
    assert_eq!(store.discharge_m3s(&gauge()).await.unwrap().count(), 0);
    assert_eq!(store.weather_sources().await.unwrap(), ["radar"]);
    assert_eq!(store.years_with(Variable::Precipitation).await.unwrap().unwrap().from, new_year(1999));
    assert_eq!(store.years_with(Variable::Discharge).await.unwrap(), None);
}

async fn archives(store: &Store) {
    let put = async |issued: i64, precipitation_mm: f32, temperature_c: f32| {
        let mut record = Record::new(gauge());
        let week = vec![DayWeather { precipitation_mm, temperature_c }; 7];
        record.archives.insert("gfs".into(), [(day(issued), week)].into());
        let mut import = store.begin_import().await.unwrap();
        import.put_series(&record).await.unwrap();
        import.finish("test", DateTime::UNIX_EPOCH).await.unwrap().values_added
    };
    assert_eq!(
        [put(-1, 4.0, f32::NAN).await, put(-1, f32::NAN, 9.0).await, put(-1, 4.0, 9.0).await],
        [7, 7, 0]
    );
    assert_eq!(put(1, 0.0, 0.0).await, 14);
    let read = store.archives("007", Period { from: day(-9), to: day(0) }).await.unwrap();
    assert_eq!(
        read["gfs"],
        [(day(-1), vec![DayWeather { precipitation_mm: 4.0, temperature_c: 9.0 }; 7])].into()
    );
    let listed = ForecastSource {
        name: "gfs".into(),
        issued: Period { from: day(-1), to: day(1) },
        is_ensemble: false,
    };
    assert_eq!(store.forecast_sources().await.unwrap(), [listed]);

    // A longer forecast widens its block, and the forecasts that the block holds keep their values.
    let day_of = |lead| DayWeather { precipitation_mm: lead as f32, temperature_c: 0.0 };
    let (mut record, long) = (Record::new(gauge()), (1..=15).map(day_of).collect::<Vec<_>>());
    record.archives.insert("gfs".into(), [(day(-2), long.clone())].into());
    let mut import = store.begin_import().await.unwrap();
    import.put_series(&record).await.unwrap();
    import.finish("test", DateTime::UNIX_EPOCH).await.unwrap();
    let widened = &store.archives("007", Period::ALL).await.unwrap()["gfs"];
    assert_eq!((&widened[&day(-2)], gauges::known_days(&widened[&day(-1)])), (&long, 7));
    assert_eq!(widened[&day(-1)][..7], read["gfs"][&day(-1)]);

    for (member, rain) in [(1961, 2.0), (7, 6.0)] {
        let mut record = Record::new(gauge());
        record.insert_forecast(
            "gefs",
            day(0),
            Some(member),
            Variable::Precipitation,
            &Series::new(day(0), vec![rain; 9]),
        );
        let mut import = store.begin_import().await.unwrap();
        import.put_series(&record).await.unwrap();
        assert_eq!(import.finish("test", DateTime::UNIX_EPOCH).await.unwrap().values_added, 9);
    }
    let ensemble = &store.ensembles("007", "gefs", Period::year(2000)).await.unwrap()[&day(0)];
    assert_eq!(
        ensemble.iter().map(|(number, days)| (*number, days[8].precipitation_mm)).collect::<Vec<_>>(),
        [(7, 6.0), (1961, 2.0)]
    );
    assert_eq!(store.archives("007", Period::ALL).await.unwrap()["gefs"][&day(0)][6].precipitation_mm, 4.0);
}

async fn operation(store: &Store) {
    let hidden = Period { from: day(0), to: day(0) };
    let exclusion =
        MarkedDays { period: hidden, variables: vec![Variable::Precipitation], source: None, reason: None };
    let mut import = import(store, day(0), Vec::new()).await;
    import.change_station("007", |station| station.exclusions.push(exclusion)).await.unwrap();
    import.put_gauge(&gauge()).await.unwrap();
    import.erase("007", "radar", |date| date > day(0)).await.unwrap();
    import.finish("test", DateTime::UNIX_EPOCH).await.unwrap();
    let record = store.record(&store.gauge("007").await.unwrap().unwrap(), Period::ALL).await.unwrap();
    assert_eq!(
        record.sources["radar"][&Variable::Precipitation].days().collect::<Vec<_>>(),
        [(day(-1), 1.0)]
    );

    assert!(store.live_alerts(day(0)).await.unwrap().is_empty());
    assert!(!store.has_feeds().await.unwrap());
    for count in [1, 2] {
        let feed = Feed { points: vec![[0.0, 0.0]; count], ..Feed::default() };
        store.put_feeds(&[("007", &feed)]).await.unwrap();
        store.put_memo("count", &count).await.unwrap();
        assert_eq!(
            (&store.feeds().await.unwrap()["007"], store.memo("count").await.unwrap()),
            (&feed, Some(count))
        );
    }
}

async fn keys_and_notifications(project: &Project) {
    let (store, now) = (project.store().await.unwrap(), project.clock.now());
    let key = store.create_key("relief", Role::Forecaster, now).await.unwrap().unwrap();
    assert_eq!(store.key_holder(&key).await.unwrap(), Some(("relief".into(), Role::Forecaster)));
    let replay = store.run(None, None).await.unwrap().unwrap().run;
    let forecast =
        GaugeForecast { gauge_id: "007".into(), severity: Severity::Danger, ..GaugeForecast::default() };
    commit_run(
        project,
        Run { kind: RunKind::Live, issue_date: day(20), issued_at: now, ..replay },
        vec![forecast],
    )
    .await
    .unwrap();
    let start = store.live_alerts(day(20)).await.unwrap()[0].first_run();
    assert_eq!(store.forecasts_since("007", RunKind::Live, start, Some(day(20))).await.unwrap().len(), 1);
    let (alert, _) =
        &store.find_alerts(View::WORLD, &AlertFilter::all(RunKind::Live, Status::Open)).await.unwrap()[0];
    assert!(!crate::cap::message(project, alert, None, None).await.unwrap().0.is_cancel());

    let new = NewSubscription {
        gauges: Some(vec!["007".into()]),
        email: Some("Reader@example.org".into()),
        ..NewSubscription::default()
    };
    let (subscription, _) = new.create(project, Some("relief".into()), &Progress::default()).await.unwrap();
    let token = store.subscriptions(Some("relief"), None).await.unwrap().remove(0).secret;
    subscriptions::confirm(project, &token).await.unwrap();
    news::write_if_stale(store, now + chrono::TimeDelta::days(2)).await.unwrap();
    news::write_for_replay(store, day(11), now).await.unwrap();
    let (pending, _) = store.pending(&store.lanes().await.unwrap()[0].0, 9).await.unwrap();
    let kinds: Vec<&str> = pending.iter().map(|each| each.news.kind.into_str()).collect();
    assert_eq!(kinds, ["subscription.confirm", "alert.opened", "gauge.dark", "alert.opened"]);
    let failure = Attempt::Failed { error: "no".into(), retry_at: None };
    store
        .record_attempts(&[(pending[0].id.clone(), Attempt::Sent), (pending[1].id.clone(), failure)], now)
        .await
        .unwrap();
    assert_eq!(
        store.notifications(None, Some(DeliveryState::Failed), None, 9).await.unwrap()[0].id,
        pending[1].id
    );
    assert_eq!(store.retry_notifications(None, now).await.unwrap(), 3);
    assert!(store.unsubscribe(&token).await.unwrap() && store.keys().await.unwrap()[0].subscriptions == 1);
    assert_eq!(store.count_notifications(DeliveryState::Dropped).await.unwrap(), 3);
    store.delete_subscription(&subscription.id).await.unwrap();
    assert!(store.revoke_key("relief").await.unwrap() && store.key_holder(&key).await.unwrap().is_none());
}

async fn removal(store: &Store) {
    store.delete_calibration("007", "model").await.unwrap();
    store.remove_gauge("007").await.unwrap();
    assert_eq!(store.gauges().await.unwrap(), []);
}

async fn order_of_names(store: &Store) {
    let mut import = store.begin_import().await.unwrap();
    for id in ["a", "B"] {
        import.put_gauge(&Gauge { id: id.into(), ..gauge() }).await.unwrap();
    }
    import.finish("test", DateTime::UNIX_EPOCH).await.unwrap();
    assert_eq!(store.gauges().await.unwrap()[0].id, "B");
}

async fn grids(store: &Store) {
    let days = |from, to| Period { from: day(from), to: day(to) };
    // The days run over the end of a block, before 1970.
    let (grid, period) = (Grid { lats: vec![0.0, 1.0], lons: vec![359.75, 360.75] }, days(-10_958, -10_957));
    let stored =
        StoredGrid { name: "o'grid".into(), grid, fields: vec![Variable::Precipitation.into()], period };
    for values in
        [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, f32::NAN], [f32::NAN, 2.0, 3.0, 4.0, 5.0, 6.0, 9.0, 8.0]]
    {
        let mut import = store.begin_import().await.unwrap();
        import.put_grid(&stored).await.unwrap();
        import.put_grid_days(&stored, "rain", period, &values).await.unwrap();
        import.finish("grid", DateTime::UNIX_EPOCH).await.unwrap();
    }
    let values =
        store.grid_days(&store.grids().await.unwrap()[0], "rain", days(-10_958, -10_956)).await.unwrap();
    assert!(
        values[..8] == [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 9.0, 8.0]
            && values[8..].iter().all(|value| value.is_nan())
    );
    let shares = store.footprint(&gauge(), &stored.grid).await.unwrap().unwrap();
    assert_eq!(
        shares.iter().map(|part| (100.0 * part.1).floor()).collect::<Vec<_>>(),
        [12.0, 37.0, 12.0, 37.0]
    );
}

async fn calibrations(store: &Store) {
    let calibration = Calibration {
        norms: gauges::screening::Norms::default(),
        driver: Err(MissingInput::NoWeather),
        record: Err(ThresholdError::TooShort { years: 1 }),
        model: Err(ThresholdError::Dry),
        scaled_model: None,
        record_maxima: Vec::new(),
        model_maxima: Vec::new(),
    };
    store
        .put_calibrations("model", "gumbel", store.revision().await.unwrap(), &[("007", &calibration)])
        .await
        .unwrap();
    let stored = async || store.calibration("007", "model").await.unwrap().unwrap();
    assert_eq!((stored().await.calibration, stored().await.changed_from), (calibration, None));
    imported(store, day(400), vec![1.0]).await;
    imported(store, day(500), vec![1.0]).await;
    assert_eq!(stored().await.changed_from, Some(day(400)));
}

async fn issue(project: &Project, number: i64, severity: Severity) -> (Saved, GaugeForecast) {
    let run = Run {
        kind: RunKind::Replay,
        issue_date: day(number),
        issued_at: DateTime::UNIX_EPOCH,
        model: "model".into(),
        weather: "climatology".into(),
        weather_model: None,
        members: 5,
        seed: 0,
        assimilation: true,
        alert_probability: 0.3,
        complete: true,
        degraded_gauges: 0,
    };
    let flow = FlowDistribution { mean_m3s: 0.5, quantiles_m3s: std::array::from_fn(|i| i as f32) };
    let days =
        (1..=7).map(|lead_days| ForecastDay { lead_days, flow, highest: Some(flow.scaled(2.0)) }).collect();
    let forecasts = [GaugeForecast { gauge_id: "007".into(), severity, days, ..GaugeForecast::default() }];
    (commit_run(project, run, forecasts.to_vec()).await.unwrap().saved, forecasts[0].clone())
}

async fn runs_and_alerts(project: &Project) {
    let store = project.store().await.unwrap();
    let view = |run_id| View { run_id, model: "model", alerts: Some(RunKind::Replay), ..View::WORLD };
    assert_eq!(store.count_unknown(view(None), None).await.unwrap(), 1);
    let (saved, forecast) = issue(project, 11, Severity::Warning).await;
    assert_eq!(saved, Saved::New { id: 1, supersedes: None });
    assert_eq!(store.forecast(1, "007").await.unwrap(), Some(forecast));
    assert_eq!(issue(project, 11, Severity::Warning).await.0, Saved::Unchanged { id: 1 });
    assert_eq!(issue(project, 11, Severity::Danger).await.0, Saved::New { id: 2, supersedes: Some(1) });
    issue(project, 12, Severity::Normal).await;
    issue(project, 10, Severity::Warning).await;

    assert_eq!(store.run(None, None).await.unwrap().unwrap().id, 3);
    assert_eq!(store.run(None, Some(day(11))).await.unwrap().unwrap().id, 2);
    assert_eq!(store.run(Some(RunKind::Live), None).await.unwrap(), None);
    assert_eq!(store.count_unknown(view(Some(3)), Some("007")).await.unwrap(), 0);
    let filter = GaugeFilter { text: "O'RIVIÈRE", min_severity: Severity::Danger, ..GaugeFilter::first(9) };
    for (run_id, count) in [(None, 0), (Some(1), 0), (Some(2), 1)] {
        assert_eq!(store.find_gauges(view(run_id), &filter).await.unwrap().len(), count);
    }
    for (run_id, one_in, severities) in [
        (2, 999_983, &[Severity::Danger][..]),
        (3, 999_983, &[]),
        (3, 1, &[Severity::Normal]),
        (9, 1, &[Severity::Unknown]),
    ] {
        let dots = store.dots(view(Some(run_id)), one_in).await.unwrap();
        assert_eq!(dots.iter().map(|dot| dot.severity).collect::<Vec<_>>(), severities);
    }
    assert_eq!(
        store
            .count_gauges(View { bbox: store.extent().await.unwrap().unwrap(), ..View::WORLD })
            .await
            .unwrap(),
        1
    );
    assert_eq!(store.dates_around(RunKind::Replay, day(12)).await.unwrap(), [Some(day(11)), None]);

    assert_eq!(store.find_gauge(view(Some(3)), "007").await.unwrap().unwrap().alert, None);
    let alert = store.alert("007-1").await.unwrap().unwrap();
    assert_eq!(
        (alert.opened_on, alert.ended_on, alert.worst_severity),
        (day(10), Some(day(12)), Severity::Danger)
    );
    for (status, gauge_id, count) in
        [(Status::Open, None, 0), (Status::Ended, None, 1), (Status::All, Some("007"), 1)]
    {
        let filter = AlertFilter { gauge_id, ..AlertFilter::all(RunKind::Replay, status) };
        assert_eq!(store.find_alerts(View::WORLD, &filter).await.unwrap().len(), count);
    }
}

async fn evaluations(store: &Store) {
    let evaluation = Evaluation {
        name: "first".into(),
        period: Period::year(2000),
        weather: "observed".into(),
        members: 1,
        assimilation: false,
        model: "model".into(),
        weather_model: None,
        evaluated_at: DateTime::UNIX_EPOCH,
    };
    let reforecast = |number, lead_days| Reforecast {
        issue_date: day(number),
        reading_age_days: (number > 0).then_some(8),
        is_degraded: lead_days > 0,
        day: ForecastDay {
            lead_days,
            flow: FlowDistribution::certain(2.5),
            highest: (lead_days > 0).then(|| FlowDistribution::certain(3.0)),
        },
    };
    let mut replaced = None;
    for lead_days in [0, 1] {
        let interrupted = store.begin_evaluation("first").await.unwrap();
        let made = vec![reforecast(-1, lead_days), reforecast(365, lead_days)];
        store.put_reforecasts(interrupted, &[("007".into(), made.clone())]).await.unwrap();
        let finished = store.begin_evaluation("first").await.unwrap();
        store.put_reforecasts(finished, &[("007".into(), made.clone())]).await.unwrap();
        let empty = Score { lead_days, ..Score::default() };
        store.finish_evaluation(finished, &evaluation, &[("007".into(), empty.clone())]).await.unwrap();

        assert_eq!(store.evaluations().await.unwrap(), [(finished, evaluation.clone(), vec![lead_days])]);
        let table = crate::scores::table(store, finished, &[Measure::Nse], lead_days).await.unwrap();
        assert_eq!((table.gauges[0].0.as_str(), table.value(Measure::Nse, lead_days, 0)), ("007", None));
        assert_eq!(store.scores("007").await.unwrap(), [(finished, evaluation.clone(), vec![empty])]);
        assert_eq!(store.reforecasts(finished, "007").await.unwrap(), made);
        for gone in replaced.replace(finished).into_iter().chain([interrupted]) {
            assert_eq!(store.reforecasts(gone, "007").await.unwrap(), []);
        }
    }
    store.discard_evaluation(replaced.unwrap()).await.unwrap();
    assert_eq!(store.scores("007").await.unwrap(), []);
}
