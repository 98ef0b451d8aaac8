//! The forecaster's desk, from the command line and through the API.

use std::{thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::{
    harness::{Server, rows},
    morning::{FORECAST, Fulda, says},
    triggers::key,
};

fn act(server: &Server, key: &str, request: &Value) -> (u16, Value) {
    let (status, _, reply) = server.send("POST", "/v1/desk/actions", Some(key), &request.to_string());
    (status, reply)
}

#[test]
fn a_decision_shows_in_every_interface_beside_the_models_verdict_and_changes_no_trigger() {
    let mut fulda = Fulda::new();
    let model = fulda.go_to("1984-02-09").after("forecast");
    let told = fulda.kinds();
    fulda.project.run("desk lower fulda --to warning --reason =reservoir --by ana");
    let (project, server) = (&fulda.project, fulda.project.serve());
    let (forecast, alert) = (server.get(FORECAST), fulda.open_alerts().remove(0));
    let exported = rows(&project.run("export forecast").out).remove(0);
    for shown in [&forecast, &alert, &server.get("/v1/gauges")["features"][0]["properties"], &json!(exported)]
    {
        assert_eq!([&shown["severity"], &shown["model_severity"]], ["warning", "danger"], "{shown}");
    }
    assert_eq!((&forecast["days"], &alert["forecaster_note"]), (&model["days"], &json!("=reservoir")));
    assert!(
        server.text("/gauges/fulda").contains("has set this alert to warning. The model alone says danger")
    );
    assert!(project.run("bulletin --language de").out.contains("Die Stufe des Modells ist: Gefahr"));
    assert_eq!(fulda.kinds(), [format!("{} alert.fell", told[0]), told[1].clone()]);

    let forecaster = project.run("key create bo --role forecaster").out.trim().to_owned();
    let cancel = json!({"action": "cancel", "gauges": ["fulda"], "reason": "test"});
    assert_eq!(act(&server, &key(project, "reader"), &cancel).0, 403);
    assert_eq!(act(&server, &forecaster, &cancel).1["actions"][0]["severity"], "normal");
    assert_eq!(act(&server, &forecaster, &cancel).1["code"], "no_alert");
    let log = server.send("GET", "/v1/desk/actions", Some(&forecaster), "").2;
    assert_eq!([&log["actions"][0]["by"], &log["actions"][1]["by"]], ["bo", "ana"]);
    assert!(project.run("desk log").out.contains("1984-02-09 09:00  ana"));
}

#[test]
fn the_server_forecasts_again_after_a_suspect_reading_is_accepted_or_rejected() {
    let mut fulda = Fulda::new();
    let forecaster = fulda.project.run("key create duty --role forecaster").out.trim().to_owned();
    for (day, flow_day, action, severity) in [
        ("1988-08-10", "1988-08-09", "reject_reading", "normal"),
        ("1988-09-10", "1988-09-09", "accept_reading", "extreme"),
    ] {
        assert_eq!(
            fulda.go_to(day).series(&format!("date,q_m3s\n{flow_day},1500\n")).after("forecast")["severity"],
            "unknown"
        );
        let server = fulda.project.serve();
        let desk = server.send("GET", "/v1/desk", Some(&forecaster), "").2;
        assert!(says(&desk["suspects"][0], "suspects", flow_day), "{desk}");
        let request =
            json!({"action": action, "gauges": ["fulda"], "date": flow_day, "reason": "seen at the gauge"});
        assert_eq!(act(&server, &forecaster, &request).1["forecast_again"], true);
        assert_eq!(act(&server, &forecaster, &request).1["code"], "no_suspect");
        let is_new = |_| {
            sleep(Duration::from_millis(100));
            server.get(FORECAST)["run_id"] != desk["run"]["run_id"]
        };
        assert!((0..600).any(is_new));
        assert_eq!(server.get(FORECAST)["severity"], severity);
    }
    assert_eq!(fulda.kinds()[0].matches("gauge.reviewed").count(), 2, "{:?}", fulda.kinds());
}
