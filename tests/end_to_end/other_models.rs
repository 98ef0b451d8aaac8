//! `GloFAS` and imported flow forecasts: on the pages, in scores and in triggers.

use std::{fmt::Write, fs};

use gauges::{Period, add_days};
use serde_json::{Value, json};

use crate::{
    harness::{Project, rows},
    services::{Fault, GLOFAS_BIAS, Services},
    triggers::{held_subscription, key, news},
};

fn backtest(project: &Project, trigger: &Value) -> Value {
    project.write("trigger.json", trigger.to_string());
    serde_json::from_str(&project.run("backtest trigger.json --json").out).unwrap()
}

#[test]
fn glofas_is_found_on_the_river_and_a_trigger_uses_its_own_return_periods() {
    let mut project = Project::empty();
    project.open_meteo_key = "paid";
    let services = Services::for_project(&mut project, "1998-03-10", "history_years = 12\nensemble = 'gefs'");
    let found = "the GloFAS cell at 45.475° N -71.375° E fits best";
    assert!(project.run("add usgs:0123").err.contains(found));
    // Without a record, the climate tells the river from the brooks.
    assert!(project.run("add camp --lat 45.48 --lon -71.3 --area-km2 740").err.contains(found));
    assert!(project.run("add far --lat 45.9 --lon -71.3 --area-km2 740").err.contains("GloFAS is left out"));
    project.run("run");
    let [with, without] =
        ["0123", "far"].map(|id| project.serve().text(&format!("/gauges/{id}")).contains("other-0"));
    assert!(with && !without);

    let trigger = json!({"name": "act", "gauges": ["0123"], "model": "glofas", "return_period_years": 5, "probability": 0.5, "max_lead_days": 15});
    let result = backtest(&project, &trigger);
    let flows = &result["trigger"]["stages"][0]["flows"][0];
    let ratio =
        flows["without_readings_m3s"].as_f64().unwrap() / flows["with_readings_m3s"].as_f64().unwrap();
    assert!((ratio / GLOFAS_BIAS - 1.0).abs() < 0.1, "{flows}");
    assert!(
        result["weather"] == "observed" && result["hits"].as_u64() >= Some(1) && result["misses"] == 0,
        "{result}"
    );

    let (key, settings) =
        (key(&project, "relief"), fs::read_to_string(project.path("floodcast.toml")).unwrap());
    let id = held_subscription(&project, &key, json!({"trigger": trigger}));
    project.write("floodcast.toml", format!("deliver = false\n{settings}"));
    for today in "1998-03-11..1998-03-19".parse::<Period>().unwrap().days() {
        services.go_to(&mut project, today);
        services.fail(
            "flood",
            Fault::Reply(500, None, String::new()),
            if today.to_string().ends_with("12") { 99 } else { 0 },
        );
        project.run("run");
    }
    let news = news(&project.serve(), &key, &id);
    let told: Vec<String> = news
        .iter()
        .map(|news| format!("{} {}", news["issue_date"].as_str().unwrap(), news["kind"].as_str().unwrap()))
        .collect();
    // The river passed that level on 30 March.
    assert_eq!(
        told,
        ["1998-03-12 trigger.unknown", "1998-03-13 trigger.back", "1998-03-16 trigger.activated"]
    );
    assert_eq!(
        (&news[0]["gauges"][0]["reason_code"], &news[2]["gauges"][0]["model"]),
        (&"no_other_forecast".into(), &"glofas".into())
    );

    services.world().last_glofas_run = "1998-03-19".parse().ok();
    let is_refused = ["1998-03-20", "1998-03-21", "1998-03-25"].map(|today| {
        services.go_to(&mut project, today.parse().unwrap());
        project.run("fetch --gauge 0123").err.contains("still gives the run")
    });
    assert_eq!(is_refused, [false, true, true]);
    // A gauge that is added again keeps its cell and its archives.
    assert!(!project.run("add usgs:0123").err.contains(found));
}

#[test]
fn an_imported_flow_forecast_is_scored_and_can_fire_a_stage() {
    let mut project = Project::fulda();
    let record = rows(&project.run("export series --gauge fulda").out);
    // The model has twice the real flows, and forecasts them perfectly for ten days.
    let doubled = |day: usize| 2.0 * record[day]["discharge_m3s"].parse::<f64>().unwrap();
    let (mut history, mut forecasts) =
        ("date,q_m3s\n".to_owned(), "gauge_id,issue_date,lead_days,discharge_m3s\n".to_owned());
    for (day, row) in record.iter().enumerate() {
        writeln!(history, "{},{}", row["date"], doubled(day)).unwrap();
        for lead in (1..=10).filter(|_| ["1984", "1985"].contains(&&row["date"][..4])) {
            writeln!(forecasts, "fulda,{},{lead},{}", row["date"], doubled(day + lead - 1)).unwrap();
        }
    }
    project.import("series --source national", &forecasts);
    let trigger = json!({"name": "both", "gauges": ["fulda"], "model": "national", "return_period_years": 2, "mean": true, "max_lead_days": 10});
    project.write("trigger.json", trigger.to_string());
    assert!(
        project
            .refusal("backtest trigger.json")
            .contains("import its history with `import series --simulated`")
    );
    project.import("series --gauge fulda --source national --simulated", &history);
    assert_eq!(rows(&project.run("export series --gauge fulda").out), record);

    let scores =
        project.run("evaluate river --from 1984-01-01 --to 1985-12-31 --weather observed --leads 1,2,3").out;
    assert!(scores.contains("Beside national"), "{scores}");
    let alone = backtest(&project, &trigger);
    assert_eq!(
        [&alone["hits"], &alone["misses"], &alone["false_alarms"], &alone["days_of_warning"]],
        [&json!(1), &json!(0), &json!(0), &json!(9.0)],
        "{alone}"
    );
    assert_eq!(alone["perfect_foresight"]["hits"], 1, "{alone}");
    let mut staged = trigger.clone();
    staged["stages"] = json!([{"name": "ready"}, {"name": "act", "model": "floodcast", "max_lead_days": 3}]);
    let mixed = backtest(&project, &staged);
    assert_eq!(mixed["earlier_stages"][0]["activation_list"], alone["activation_list"]);
    assert_ne!(mixed["activation_list"], alone["activation_list"]);

    // A forecast that arrives after the morning's run reaches the subscriber, although floodcast's own is unchanged.
    let (key, today) = (key(&project, "relief"), "1986-06-01".parse().unwrap());
    project.now = format!("{today}T09:00:00Z");
    project.run("forecast --weather climatology --members 16");
    let id = held_subscription(&project, &key, json!({"trigger": trigger}));
    let flood = (0..10)
        .map(|day| format!("fulda,{today},{},900\n", add_days(today, day)))
        .collect::<Vec<_>>()
        .concat();
    project.import(
        "series --source national",
        &format!("gauge_id,issue_date,valid_date,discharge_m3s\n{flood}"),
    );
    assert!(project.run("forecast --weather climatology").out.contains("unchanged"));
    let kinds: Vec<Value> =
        news(&project.serve(), &key, &id).iter().map(|news| news["kind"].clone()).collect();
    assert_eq!(kinds, ["trigger.unknown", "trigger.back", "trigger.activated"]);
}
