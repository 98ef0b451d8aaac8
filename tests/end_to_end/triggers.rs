//! Backtests, keys and subscriptions. What is delivered is checked by `tests/check_notices.py`.

use std::fs;

use gauges::Period;
use serde_json::{Value, json};

use crate::harness::{Project, Server, number};

const SIMPLEST: &str = include_str!("../../examples/triggers/fulda.toml");
/// Nothing listens at this address, and the tests never deliver to it.
const HOOK: &str = "http://127.0.0.1:1/hook";
const STAGED: &str = "name = 'both'\ngauges = ['fulda', 'au-saumon']\nreturn_period_years = 1.3\nprobability = 0.1\nrearm_days = 2\n\
    [[stages]]\nname = 'ready'\nforecasts_running = 2\n\
    [[stages]]\nname = 'act'\nprobability = 0.4\nmax_lead_days = 3\nrequires_previous = true";

fn backtest(project: &Project, trigger: &str, flags: &str) -> Value {
    project.write("trigger.toml", trigger);
    serde_json::from_str(&project.run(&format!("backtest trigger.toml --json{flags}")).out).unwrap()
}

pub fn key(project: &Project, name: &str) -> String {
    project.run(&format!("key create {name}")).out.trim().to_owned()
}

/// Creates a subscription with delivery turned off, so that its notifications stay in the outbox.
pub fn held_subscription(project: &Project, key: &str, mut wish: Value) -> String {
    project.write("floodcast.toml", "members = 16\ndeliver = false\nwebhooks.allow = ['127.0.0.1/32']");
    wish["webhook"] = HOOK.into();
    let (status, _, made) = project.serve().send("POST", "/v1/subscriptions", Some(key), &wish.to_string());
    assert_eq!(status, 201, "{made}");
    made["id"].as_str().unwrap().to_owned()
}

pub fn news(server: &Server, key: &str, id: &str) -> Vec<Value> {
    let page = server.send("GET", &format!("/v1/subscriptions/{id}/deliveries"), Some(key), "").2;
    page["deliveries"].as_array().unwrap().iter().rev().map(|delivery| delivery["news"].clone()).collect()
}

#[test]
fn a_backtest_and_day_by_day_live_runs_give_the_same_activations() {
    let mut project = Project::demo();
    // Guessed rain before the flood, a sensor that fails in it, and a spike. Each degrades some days.
    project.run("exclude --gauge fulda --what precipitation --from 1984-02-02 --to 1984-02-02");
    project.run("exclude --gauge fulda --from 1984-02-10 --to 1984-02-12");
    project.import("series --gauge fulda", "date,q_m3s\n1984-03-12,2000\n");
    // An evaluation hides its period from the adaptation and a run does not, so only unadapted flows are the same.
    let evaluate = "evaluate river --from 1984-01-01 --to 1988-12-31 --no-adaptation";
    project.run(&format!("{evaluate} --weather observed"));
    project.run(&format!("{evaluate} --name unadapted --series series.csv"));
    let (report, key) = (backtest(&project, STAGED, " --evaluation unadapted"), key(&project, "relief"));
    let trigger: Value = toml::from_str(STAGED).unwrap();
    let id = held_subscription(&project, &key, json!({"trigger": trigger}));
    let winter: Period = "1984-01-01..1984-04-20".parse().unwrap();
    for day in winter.days() {
        project.now = format!("{day}T06:00:00Z");
        project.run("forecast --no-adaptation");
    }
    let reforecasts = project.table("series.csv");
    for date in ["1984-02-03", "1984-02-09", "1984-02-12", "1984-03-13"] {
        let same_day = reforecasts
            .iter()
            .find(|row| row["gauge_id"] == "fulda" && row["issue_date"] == date && row["lead_days"] == "3");
        let ratio =
            number(same_day.unwrap(), "q95_m3s") / number(&project.forecast_of("fulda", date)[2], "q95_m3s");
        assert!((ratio - 1.0).abs() < 1e-4, "{date}: {ratio}");
    }
    let told = news(&project.serve(), &key, &id);
    for stage in [&report["earlier_stages"][0], &report] {
        let dates = stage["activation_list"].as_array().unwrap().iter().map(|fired| &fired["activated_on"]);
        let expected: Vec<&Value> =
            dates.filter(|date| winter.contains(date.as_str().unwrap().parse().unwrap())).collect();
        let live =
            told.iter().filter(|news| news["kind"] == "trigger.activated" && news["stage"] == stage["stage"]);
        assert!(!expected.is_empty());
        assert_eq!(live.map(|news| &news["issue_date"]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_backtest_takes_its_floods_from_the_record_or_from_an_events_file() {
    let project = Project::demo();
    let report = backtest(&project, SIMPLEST, " --sweep --years years.csv");
    let count = |report: &Value, name: &str| report[name].as_u64().unwrap();
    let threshold = report["trigger"]["stages"][0]["flows"][0]["with_readings_m3s"].as_f64().unwrap();
    let shown = project.serve().get("/v1/gauges/fulda/forecast");
    assert!((threshold - shown["thresholds"]["levels"][0]["discharge_m3s"].as_f64().unwrap()).abs() < 1e-9);

    let flows = crate::harness::rows(&project.run("export series --gauge fulda --from 1984-01-01").out);
    let high = flows.iter().filter(|row| number(row, "discharge_m3s") >= threshold);
    let mut onsets: Vec<gauges::Date> = high.map(|row| row["date"].parse().unwrap()).collect();
    onsets.dedup_by(|later, first| gauges::days_between(*first, *later) < 10);
    let listed: Vec<&Value> =
        report["flood_list"].as_array().unwrap().iter().map(|flood| &flood["from"]).collect();
    assert!(!onsets.is_empty());
    assert_eq!(json!(listed), json!(onsets));
    assert_eq!(
        (count(&report, "hits") + count(&report, "misses"), count(&report, "years")),
        (onsets.len() as u64, 5)
    );
    assert_eq!(
        (&report["weather"], &report["perfect_foresight"]["weather"]),
        (&json!("emulator"), &json!("observed"))
    );
    assert_eq!(project.table("years.csv").len(), 10);
    let sweep = report["sweep"].as_array().unwrap();
    let own =
        sweep.iter().find(|row| row["return_period_years"] == 2.0 && row["probability"] == 0.5).unwrap();
    assert!(
        own["activations"] == report["activations"]
            && count(&sweep[0], "activations") > count(own, "activations")
    );

    let lower =
        backtest(&project, &SIMPLEST.replace("return_period_years = 2", "return_period_years = 1.25"), "");
    let swept =
        sweep.iter().find(|row| row["return_period_years"] == 1.25 && row["probability"] == 0.5).unwrap();
    assert!(count(&lower, "hits") + count(&lower, "misses") > onsets.len() as u64);
    assert!(["hits", "misses", "false_alarms"].iter().all(|name| swept[name] == lower[name]), "{swept}");

    project.write("floods.csv", "Start;End\n08.02.1984;10.02.1984\n15.08.1985;\n");
    let eager = backtest(&project, &SIMPLEST.replace("0.5", "0.1"), " --events floods.csv --date-order dmy");
    assert_eq!((&eager["truth"], count(&eager, "hits"), count(&eager, "misses")), (&json!("events"), 1, 1));

    let (server, key) = (project.serve(), key(&project, "relief"));
    let served = server.send("POST", "/v1/backtests", Some(&key), SIMPLEST).2;
    assert!(
        ["activation_list", "flood_list", "perfect_foresight"]
            .iter()
            .all(|name| !served[name].is_null() && served[name] == report[name]),
        "{served}"
    );

    project.run("exclude --gauge fulda --from 1900-01-01");
    let blind = backtest(&project, SIMPLEST, "");
    assert!(
        blind["truth"].is_null()
            && blind["hits"].is_null()
            && blind["misses"].is_null()
            && blind["activations"] == report["activations"]
    );
}

#[test]
fn a_subscription_keeps_its_thresholds_and_a_degraded_forecast_clears_nothing() {
    let mut project = Project::demo();
    let (key, trigger) = (key(&project, "relief"), toml::from_str::<Value>(SIMPLEST).unwrap());
    let id = held_subscription(&project, &key, json!({"trigger": trigger}));
    let shown =
        |project: &Project| project.serve().send("GET", &format!("/v1/subscriptions/{id}"), Some(&key), "").2;
    let before = shown(&project);
    assert!(before["trigger"].is_object(), "{before}");
    project.import("series --gauge fulda", "date,q_m3s\n1981-06-01,3000\n");
    for (day, command) in [
        ("1988-12-31", "forecast"),
        ("1989-01-01", "forecast --basic-inputs"),
        ("1989-01-02", "forecast --basic-inputs"),
    ] {
        project.now = format!("{day}T06:00:00Z");
        project.run(command);
    }
    let after = shown(&project);
    assert!(
        after["trigger"] == before["trigger"]
            && after["verdicts"] == json!(["unknown"])
            && after["secret"].is_null(),
        "{after}"
    );
    let again = project.run(&format!("backtest --subscription {id} --json")).out;
    let real_m3s =
        |report: &Value| report["trigger"]["stages"][0]["flows"][0]["with_readings_m3s"].as_f64().unwrap();
    assert_eq!(real_m3s(&serde_json::from_str(&again).unwrap()), real_m3s(&before));
    let kinds: Vec<Value> =
        news(&project.serve(), &key, &id).iter().map(|news| news["kind"].clone()).collect();
    assert_eq!(kinds, ["model.changed", "trigger.unknown"]);
}

#[test]
fn every_example_is_a_valid_trigger() {
    let project = Project::fulda();
    project.import("rating --gauge fulda", "level_m,flow_m3s\n10,0\n22,900\n");
    project.run("evaluate river --from 1988-01-01 --weather climatology --members 5 --leads 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");
    let examples: Vec<_> =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/triggers")).unwrap().collect();
    assert!(!examples.is_empty());
    for entry in examples {
        let mut trigger: Value = toml::from_str(&fs::read_to_string(entry.unwrap().path()).unwrap()).unwrap();
        (trigger["gauges"], trigger["min_gauges"]) = (json!(["fulda"]), json!(1));
        assert!(backtest(&project, &trigger.to_string(), "")["activations"].is_u64());
    }
}

#[test]
fn an_api_key_is_required_rate_limited_and_sees_only_its_own_subscriptions() {
    let project = Project::demo();
    let [ours, theirs] = ["ours", "theirs"].map(|name| key(&project, name));
    assert!(!project.stored().contains(&ours));
    let path =
        format!("/v1/subscriptions/{}", held_subscription(&project, &ours, json!({"bbox": [9, 51, 10, 52]})));
    project
        .write("floodcast.toml", "deliver = false\napi = { public_reads = false, requests_per_minute = 12 }");
    let server = project.serve();
    let status = |method, path: &str, key: Option<&String>, body: &str| {
        server.send(method, path, key.map(String::as_str), body).0
    };
    assert_eq!([None, Some(&theirs)].map(|key| status("GET", "/v1/alerts", key, "")), [401, 200]);
    assert_eq!([None, Some(&theirs), Some(&ours)].map(|key| status("GET", &path, key, "")), [401, 404, 200]);
    assert_eq!(status("DELETE", &path, Some(&theirs), ""), 404);
    assert_eq!(server.send("GET", "/v1/subscriptions", Some(&theirs), "").2["subscriptions"], json!([]));
    for (wish, cause) in [
        (json!({"gauges": ["fulda"], "webhook": HOOK}), "loopback"),
        (json!({"gauges": ["elbe"], "webhook": "https://example.org"}), "no gauge \"elbe\""),
        (json!({"bbox": [51, 9, 52, 10], "webhook": "https://example.org"}), "is the longitude first"),
        (json!({"gauges": ["fulda"], "email": "a@example.org"}), "no [email]"),
        (
            json!({"gauges": ["fulda"], "webhook": "https://example.org", "min_severty": "danger"}),
            "unknown field",
        ),
    ] {
        let (status, _, problem) = server.send("POST", "/v1/subscriptions", Some(&ours), &wish.to_string());
        assert!(status == 400 && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert!((0..20).any(|_| status("GET", "/v1/subscriptions", Some(&theirs), "") == 429));
    assert_eq!(status("DELETE", &path, Some(&ours), ""), 204);
    project.run("key revoke ours");
    assert_eq!(status("GET", "/v1/alerts", Some(&ours), ""), 401);
}

#[test]
fn a_flow_threshold_is_scaled_to_the_model_and_a_year_without_readings_is_not_scored() {
    let project = Project::demo();
    let flows = |report: &Value| {
        ["with_readings_m3s", "without_readings_m3s"]
            .map(|frame| report["trigger"]["stages"][0]["flows"][0][frame].as_f64().unwrap())
    };
    let [real, model] = flows(&backtest(&project, SIMPLEST, ""));
    project.run("exclude --gauge fulda --from 1986-01-01 --to 1986-12-31");
    let report = backtest(
        &project,
        &SIMPLEST.replace("return_period_years = 2", &format!("discharge_m3s = {real}")),
        "",
    );
    assert!((flows(&report)[1] - model).abs() < 1e-6 && model < 0.9 * real);
    let misses: Vec<&Value> =
        report["year_table"].as_array().unwrap().iter().map(|year| &year["misses"]).collect();
    assert_eq!(json!(misses[1..3]), json!([0, null]));
}

#[test]
fn once_per_season_counts_activations_before_subscribing_and_a_removed_gauge_is_notified() {
    let mut project = Project::demo();
    let once = format!("{SIMPLEST}season = {{ from = '01-01', to = '12-31' }}\nonce_per_season = true")
        .replace("return_period_years = 2", "discharge_m3s = 80");
    let (key, mut ids) = (key(&project, "relief"), Vec::new());
    for (day, wish) in [
        ("1984-02-09", json!({"trigger": toml::from_str::<Value>(&once).unwrap()})),
        ("1984-05-01", json!({"trigger": toml::from_str::<Value>(&once).unwrap()})),
        ("1984-06-01", json!({"gauges": ["baskatong"]})),
    ] {
        project.now = format!("{day}T06:00:00Z");
        project.run("forecast");
        ids.push(held_subscription(&project, &key, wish));
    }
    project.run("remove baskatong --yes");
    project.run("forecast");
    let server = project.serve();
    let kinds: Vec<Vec<Value>> = ids
        .iter()
        .map(|id| news(&server, &key, id).iter().map(|news| news["kind"].clone()).collect())
        .collect();
    assert_eq!(json!(kinds), json!([["trigger.activated"], [], ["gauge.dark"]]));
}
