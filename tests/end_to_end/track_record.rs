//! The scores that a gauge gets from archived weather forecasts as soon as it is added.

use gauges::{Date, Period, add_days, skill::ARCHIVED_WEATHER, steps::Stamp};
use serde_json::{Value, json};

use crate::{
    harness::Project,
    services::{Fault, Services},
};

const SETTINGS: &str = "history_years = 12\nensemble = 'gefs'";

fn archived_evaluation(project: &Project, gauge: &str) -> Value {
    let skill = project.serve().get(&format!("/v1/gauges/{gauge}/skill"));
    let all =
        skill["evaluations"].as_array().unwrap().iter().filter(|each| each["weather"] == ARCHIVED_WEATHER);
    let [only] = all.collect::<Vec<_>>()[..] else { panic!("{skill}") };
    only.clone()
}

#[test]
fn an_added_gauge_has_scores_and_backtests_at_once() {
    let mut project = Project::empty();
    project.open_meteo_key = "paid";
    let services = Services::for_project(&mut project, "2026-05-10", SETTINGS);
    services.move_to_2020s();
    services.world().wetness = 1.5;
    let added = project.run("add usgs:0123").out;
    assert!(
        added.contains("in 2024-02-03..2026-04-30, with archived forecasts")
            && added.contains("rest on only"),
        "{added}"
    );

    project.run("forecast");
    let (first, server) = (archived_evaluation(&project, "0123"), project.serve());
    let week = &first["leads"][7];
    // Without the correction, half as much rain again would give far too much flow.
    assert!(week["n_days"] == 812 && (week["bias_ratio"].as_f64().unwrap() - 1.0).abs() < 0.15, "{week}");
    assert_eq!(server.get("/v1/gauges/0123/skill")["confidence"], "verified");
    let page = server.text("/gauges/0123/skill");
    assert!(page.contains("rest on only") && page.contains("NSE of glofas"));
    project.write(
        "trigger.json",
        json!({"name": "a", "gauges": ["0123"], "return_period_years": 2, "probability_within": 0.3})
            .to_string(),
    );
    let backtest: Value = serde_json::from_str(&project.run("backtest trigger.json --json").out).unwrap();
    assert!(backtest["weather"] == ARCHIVED_WEATHER && backtest["hits"].as_u64() >= Some(1), "{backtest}");

    // A second gauge joins the same evaluation. The next month's first run extends it.
    project.run("add ea:tamar --day-start-utc 5");
    assert_eq!(
        ["0123", "tamar"].map(|gauge| archived_evaluation(&project, gauge)["leads"][7]["n_days"].clone()),
        [812, 812]
    );
    services.go_to(&mut project, "2026-06-01".parse().unwrap());
    project.run("run");
    assert_eq!(
        (services.count("previous_runs"), &archived_evaluation(&project, "0123")["leads"][7]["n_days"]),
        (2, &843.into())
    );
    assert!(project.serve().text("/gauges/0123/skill").contains("NSE of glofas"));
}

#[test]
fn the_archive_waits_for_the_quota_and_goes_on_the_next_day() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "2026-05-10", &format!("{SETTINGS}\nglofas = false"));
    services.move_to_2020s();
    let spent = Fault::Reply(429, None, r#"{"reason": "Daily API request limit exceeded."}"#.into());
    services.fail("start_date=2024-02-03", spent, 1);
    assert!(
        project
            .run("add usgs:0123")
            .err
            .contains("archived forecasts of 0123 could not be fetched: the quota")
    );
    assert_eq!(archived_evaluation(&project, "0123")["leads"][1]["n_days"], 452);

    services.go_to(&mut project, "2026-05-11".parse().unwrap());
    project.run("run");
    assert_eq!(
        (services.count("previous_runs"), &archived_evaluation(&project, "0123")["leads"][1]["n_days"]),
        (1, &818.into())
    );
}

#[test]
fn an_archived_forecast_knows_no_run_that_came_after_its_morning() {
    let issue_date: Date = "2024-03-10".parse().unwrap();
    for hour in [-8, 0, 9] {
        let mut project = Project::empty();
        let services = Services::for_project(
            &mut project,
            "2024-04-02",
            "history_years = 2\nensemble = 'gefs'\nglofas = false",
        );
        services.move_to_2020s();
        services.world().wet_runs_from = Some(Stamp::start_of(issue_date).instant() + 6 * 3600);
        project.run(&format!("add camp --lat 45.48 --lon -71.3 --area-km2 300 --day-start-utc {hour}"));
        let archive = project
            .with_store(async |store| store.archives("camp", Period::ALL).await.unwrap())
            .remove(ARCHIVED_WEATHER)
            .unwrap();
        let rain_mm = |date| archive[&date].iter().map(|day| day.precipitation_mm).collect::<Vec<_>>();
        assert_eq!([rain_mm(issue_date), rain_mm(add_days(issue_date, 2))], [[0.0; 7], [24.0; 7]], "{hour}");
        // The next morning's forecast has already seen some of it, at every lead.
        assert!(rain_mm(add_days(issue_date, 1)).iter().all(|&mm| mm > 0.0), "{hour}");
    }
}
