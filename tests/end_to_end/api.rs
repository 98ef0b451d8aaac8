use serde_json::{Value, json};

use crate::harness::{DEMO, Project, number, rows};

fn ids(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["id"].as_str().unwrap()).collect()
}

#[test]
fn the_demo_serves_the_alert_that_it_prints() {
    let project = Project::demo();
    let server = project.serve();
    let alert = &server.list("/v1/alerts?gauge=fulda", "alerts")[0];
    assert!(
        DEMO.0.contains(alert["id"].as_str().unwrap()) && DEMO.0.contains("carried 360 m³/s"),
        "{}",
        DEMO.0
    );
    assert_eq!(server.get("/v1/gauges/fulda")["properties"]["severity"], alert["severity"]);
    assert!(server.list("/v1/alerts?bbox=-80,40,-70,50", "alerts").is_empty());
}

#[test]
fn a_forecast_has_15_days_of_sorted_quantiles_and_matches_its_export() {
    let project = Project::demo();
    let forecast = project.serve().get("/v1/gauges/fulda/forecast?issued=1984-02-07");
    assert_eq!(
        [&forecast["issue_date"], &forecast["weather"], &forecast["thresholds"]["basis"]],
        ["1984-02-07", "observed", "record"]
    );
    let days = forecast["days"].as_array().unwrap();
    assert_eq!([&days[0]["valid_date"], &days[6]["valid_date"]], ["1984-02-07", "1984-02-13"]);
    let exported = project.forecast_of("fulda", "1984-02-07");
    assert_eq!((days.len(), exported.len()), (15, 15));
    for (day, row) in days.iter().zip(exported) {
        let names = ["q05_m3s", "q25_m3s", "q50_m3s", "q75_m3s", "q95_m3s"];
        let quantiles = names.map(|name| day[name].as_f64().unwrap());
        assert!(quantiles.is_sorted() && quantiles == names.map(|name| number(&row, name)), "{day}");
        let chances: Vec<f64> = day["exceedance"]
            .as_array()
            .unwrap()
            .iter()
            .map(|e| e["probability"].as_f64().unwrap())
            .collect();
        assert!(chances.iter().rev().is_sorted() && (chances[0] - number(&row, "p_exceed_2y")).abs() < 1e-6);
    }
}

#[test]
fn gauges_are_filtered_and_paged() {
    let project = Project::demo();
    project.import("gauges", "id,name,lat,lon,area_km2\nfiji/1 & 2,100% Rewa,-18,178.5,2900\n");
    let server = project.serve();
    for (query, expected) in [
        ("limit=1", &["au-saumon", "baskatong", "fiji/1 & 2", "fulda"][..]),
        ("bbox=&q=&min_severity=normal&limit=2", &["au-saumon", "baskatong", "fulda"]),
        ("bbox=170,-30,-170,0", &["fiji/1 & 2"]),
        ("q=GREBENAU", &["fulda"]),
        ("q=%25", &["fiji/1 & 2"]),
        ("min_severity=warning", &["fulda"]),
    ] {
        assert_eq!(ids(&server.list(&format!("/v1/gauges?{query}"), "features")), expected, "{query}");
    }
    let added = server.get("/v1/gauges/fiji%2F1%20&%202");
    assert_eq!(added["geometry"], json!({"type": "Point", "coordinates": [178.5, -18.0]}));
    assert!(added["properties"]["severity"] == "unknown" && added["properties"]["reason"].is_string());
    assert_eq!(server.get("/v1/alerts")["unknown_gauges"], 1);
    let sets = server.get("/v1/gauges/fulda")["properties"]["thresholds"].clone();
    assert_eq!([&sets[0]["basis"], &sets[1]["basis"]], ["record", "model"]);
}

#[test]
fn observations_show_gaps_as_null() {
    let project = Project::fulda();
    project.import("series --gauge fulda", "date,discharge_m3s\n1989-01-02,0\n");
    let server = project.serve();
    let days = server.list("/v1/gauges/fulda/observations?from=1984-02-08&limit=700", "observations");
    assert_eq!((days.len(), &days[0]["discharge_m3s"]), (1791, &json!(360.0)));
    let last = server.list("/v1/gauges/fulda/observations?limit=2", "observations");
    assert_eq!([&last[0]["discharge_m3s"], &last[1]["discharge_m3s"]], [&Value::Null, &json!(0.0)]);
}

#[test]
fn skill_says_how_it_was_measured() {
    let project = Project::demo();
    project.run("forecast --date 1984-02-09");
    let skill = project.serve().get("/v1/gauges/fulda/skill");
    let evaluation = &skill["evaluations"][0];
    assert_eq!(
        [&skill["confidence"], &evaluation["weather"], &evaluation["period"]["from"]],
        ["verified", "emulator", "1984-01-01"]
    );
    let score = |lead: usize, name: &str| evaluation["leads"][lead][name].as_f64().unwrap();
    assert!(
        score(1, "nse") > score(7, "nse")
            && score(1, "kge") > score(7, "kge")
            && score(1, "crps_m3s") < score(7, "crps_m3s")
    );
}

#[test]
fn a_gauge_with_no_forecast_or_a_stale_one_is_unknown() {
    let mut project = Project::fulda();
    assert_eq!(project.serve().get("/v1/alerts")["unknown_gauges"], 1);
    project.now = "1985-09-01T06:00:00Z".into();
    project.run("forecast --weather climatology");
    for (now, severity, unknown) in
        [("1985-09-02T23:00:00Z", "normal", 0), ("1985-09-03T00:00:00Z", "unknown", 1)]
    {
        project.now = now.into();
        let server = project.serve();
        assert_eq!(server.get("/v1/gauges")["features"][0]["properties"]["severity"], severity);
        assert_eq!(server.get("/v1/gauges/fulda/forecast")["severity"], severity);
        assert_eq!(rows(&project.run("export forecast").out)[0]["severity"], severity);
        assert_eq!(server.get("/v1/alerts")["unknown_gauges"], unknown);
        assert_eq!(server.list("/v1/gauges?min_severity=normal", "features").len(), 1 - unknown);
        assert_eq!(server.get("/v1/gauges/fulda/forecast?issued=1985-09-01")["severity"], "normal");
    }
}

#[test]
fn errors_are_problem_documents() {
    let project = Project::demo();
    let server = project.serve();
    for (method, path, status, cause) in [
        ("GET", "/v1/gauges/elbe/forecast", 404, "no gauge \"elbe\""),
        ("GET", "/v1/alerts?gauge=elbe", 404, "no gauge \"elbe\""),
        ("GET", "/v1/alerts/x", 404, "no alert"),
        ("GET", "/v1/gauges/fulda/forecast?issued=1990-01-01", 404, "no forecast was issued on 1990-01-01"),
        ("GET", "/v1/gauges/fulda/forecast?issued=yesterday", 400, "issued"),
        ("GET", "/v1/gauges/fulda/observations?from=1985-01-01&to=1984-01-01", 400, "from is after to"),
        ("GET", "/v1/gauges/%FF", 400, "UTF-8"),
        ("GET", "/v1/gauges?bbox=1,2,3", 400, "bbox: expected west,south,east,north"),
        ("GET", "/v1/gauges?limit=0", 400, "limit: expected 1 to 10000"),
        ("GET", "/v1/alerts?min_severty=danger", 400, "unknown field `min_severty`"),
        ("GET", "/v2", 404, "/openapi.json"),
        ("DELETE", "/v1/gauges/fulda", 405, "does not take that method"),
    ] {
        let (got, content_type, problem) = server.request(method, path);
        assert_eq!(
            (got, content_type.as_str(), &problem["status"]),
            (status, "application/problem+json", &json!(status)),
            "{path}"
        );
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{path}: {problem}");
    }
}

#[test]
fn the_openapi_document_lists_the_read_endpoints_and_its_references_resolve() {
    let project = Project::with_gauge();
    let document = project.serve().get("/openapi.json");
    for path in [
        "gauges",
        "gauges/{id}",
        "gauges/{id}/forecast",
        "gauges/{id}/observations",
        "gauges/{id}/skill",
        "alerts",
        "alerts/{id}",
    ] {
        assert!(
            document["paths"][format!("/v1/{path}")]["get"]["responses"]["200"]["content"].is_object(),
            "{path}"
        );
    }
    let text = document.to_string();
    let references: Vec<&str> = text.split("\"$ref\":\"#").skip(1).collect();
    assert!(!references.is_empty());
    for reference in references {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}
