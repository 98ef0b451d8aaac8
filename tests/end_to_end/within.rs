//! The chance of passing a level on any day up to a lead: in exports, the API, alerts, watches and triggers.

use serde_json::{Value, json};

use crate::{
    harness::{Project, number},
    triggers::{held_subscription, key, news},
};

const DATE: &str = "1984-02-06";

#[test]
fn the_chance_of_the_week_decides_between_an_alert_a_watch_and_neither() {
    let mut project = Project::demo();
    let key = key(&project, "relief");
    let id = held_subscription(&project, &key, json!({"gauges": ["fulda"], "watch": true}));
    project.now = format!("{DATE}T06:00:00Z");
    let issue = |alert: f64, watch: f64| {
        let settings = format!("deliver = false\nalert_probability = {alert}\nwatch_probability = {watch}");
        project.write("floodcast.toml", settings);
        let printed = project.run("forecast").out;
        (printed, project.serve().get("/v1/gauges/fulda/forecast"))
    };
    // With the level at the highest upper quartile, the chances are far from 0 and 1 whatever the river model. The
    // level must also be above yesterday's reading, or that alone would raise an alert.
    let first = issue(0.99, 0.99).1;
    let (days, reading) = (first["days"].as_array().unwrap(), &first["inputs"]["reading"]["discharge_m3s"]);
    let level_m3s = days[..7]
        .iter()
        .map(|day| day["q75_m3s"].as_f64().unwrap())
        .fold(1.0 + reading.as_f64().unwrap(), f64::max);
    project.import("gauges", &format!("id,warning_m3s\nfulda,{level_m3s}\n"));

    let (_, quiet) = issue(0.99, 0.99);
    let chance = |day: usize, name: &str| quiet["days"][day]["exceedance"][0][name].as_f64().unwrap();
    let (in_week, on_one_day) =
        (chance(6, "probability_within"), (0..7).map(|day| chance(day, "probability")).fold(0.0, f64::max));
    assert!(in_week > on_one_day + 0.01, "{in_week} against {on_one_day}");
    assert_eq!((&quiet["severity"], &quiet["watch"]), (&json!("normal"), &json!(false)));

    let between = in_week.midpoint(on_one_day);
    let (printed, watched) = issue(0.99, between);
    assert!(printed.contains("Watch at fulda"), "{printed}");
    assert_eq!((&watched["severity"], &watched["watch_until"]), (&json!("normal"), &json!("1984-02-12")));
    let listed = project.serve().get("/v1/gauges?only_watches=true&q=fulda");
    assert_eq!(listed["features"][0]["properties"]["watch_chance"], in_week);
    let exported = crate::harness::rows(&project.run("export forecast --gauge fulda").out);
    assert!(
        (number(&exported[6], "p_within_warning") - in_week).abs() < 1e-5 && exported[6]["watch"] == "true"
    );
    assert_eq!(exported[0]["p_within_2y"], exported[0]["p_exceed_2y"]);

    let (_, alerting) = issue(between, 0.1);
    assert_eq!((&alerting["severity"], &alerting["watch"]), (&json!("warning"), &json!(false)));
    let told = news(&project.serve(), &key, &id);
    let [.., watch, alert] = &told[..] else { panic!("{told:?}") };
    assert_eq!([&watch["kind"], &alert["kind"]], ["watch.began", "alert.opened"]);
    let peak = &alert["gauges"][0]["peak"];
    assert_eq!([&peak["probability_within"], &peak["probability"]], [in_week, on_one_day]);
}

#[test]
fn a_sweep_varies_the_chance_that_the_trigger_uses() {
    let project = Project::demo();
    let first_row = |key: &str| {
        project.write(
            "trigger.toml",
            format!("name = 'a'\ngauges = ['fulda']\nreturn_period_years = 2\n{key} = 0.5"),
        );
        let report: Value =
            serde_json::from_str(&project.run("backtest trigger.toml --json --sweep").out).unwrap();
        report["sweep"][0].clone()
    };
    let [daily, within] = ["probability", "probability_within"].map(first_row);
    assert_eq!(json!([daily["probability"], daily["probability_within"]]), json!([0.1, null]));
    assert_eq!(json!([within["probability"], within["probability_within"]]), json!([null, 0.1]));
    assert!(within["activations"].as_u64() > Some(0));
}

#[test]
fn a_watch_needs_a_subscription_to_every_alert() {
    let refusal = Project::demo().refusal(
        "subscribe --gauge fulda --watch --min-severity danger --webhook https://relief.example.org",
    );
    assert!(refusal.contains("watch cannot be combined"), "{refusal}");
}
