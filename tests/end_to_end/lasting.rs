//! Stored data survive upgrades, backups and the retention setting.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Project, number, rows};

/// Never change a fixture: add one for each release that changes a format.
#[test]
fn the_store_and_models_of_version_0_1_open_without_loss() {
    let (mut project, fixture) =
        (Project::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1"));
    fs::create_dir(project.path("models")).unwrap();
    for name in ["floodcast.db", "models/river.safetensors", "models/weather.safetensors"] {
        fs::copy(fixture.join(name), project.path(name)).unwrap();
    }
    project.adopt_file();
    project.write("floodcast.toml", "deliver = false");
    project.now = "1984-02-09T12:00:00Z".into();
    let (server, then) = (project.serve(), rows(&fs::read_to_string(fixture.join("forecast.csv")).unwrap()));
    assert_eq!(server.get("/v1/gauges/fulda")["properties"]["alert_id"], "fulda-1");
    assert_eq!(server.get("/v1/gauges/fulda/skill")["evaluations"][0]["leads"][0]["n_days"], 29);
    assert_eq!(
        server.get("/v1/gauges/fulda/observations?from=1984-02-08")["observations"][0]["discharge_m3s"],
        360.0
    );
    assert!(project.run("subscription list").out.contains("Fulda early action"));
    assert!(
        project.run("deliveries list").out.contains("alert.opened")
            && project.run("key list").out.contains("relief")
    );
    // First check the stored forecast, and then a new one made with the stored models. The new one blends the
    // emulator with climatology from lead 2 on.
    for (command, same_leads) in [("status", 7), ("forecast", 1)] {
        project.run(command);
        let now = rows(&project.run("export forecast").out);
        assert_eq!((now.len(), then.len()), (7, 7), "{command}");
        for (now, then) in now.iter().zip(&then).take(same_leads) {
            assert!(
                ["q50_m3s", "q95_m3s"]
                    .iter()
                    .all(|column| (number(now, column) / number(then, column) - 1.0).abs() < 1e-3)
            );
        }
    }
}

/// Every field of the old reply is in the new one.
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, old)| assert_holds(&new[name], old, &format!("{path} {name}")));
        }
        Value::Array(items) => {
            assert_eq!(new.as_array().map(Vec::len), Some(items.len()), "{path}");
            items.iter().enumerate().for_each(|(index, old)| assert_holds(&new[index], old, path));
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

/// The fixture has the replies and exports of version 0.1, without `confidence`, whose meaning has changed.
#[test]
fn a_store_of_version_0_1_with_a_row_in_every_table_opens_without_loss() {
    let (mut project, fixtures) =
        (Project::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    let read = |name: &str| fs::read_to_string(fixtures.join("0.1-every-table").join(name)).unwrap();
    fs::create_dir(project.path("models")).unwrap();
    for name in ["models/river.safetensors", "models/weather.safetensors"] {
        fs::copy(fixtures.join("0.1").join(name), project.path(name)).unwrap();
    }
    fs::copy(fixtures.join("0.1-every-table/floodcast.db"), project.path("floodcast.db")).unwrap();
    project.adopt_file();
    project.write("floodcast.toml", "deliver = false\nmembers = 12");
    project.now = "1984-02-09T12:00:00Z".into();

    let (server, replies) =
        (project.serve(), serde_json::from_str::<BTreeMap<String, Value>>(&read("replies.json")).unwrap());
    assert_eq!(replies.len(), 8);
    for (path, old) in &replies {
        assert_holds(&server.get(path), old, path);
    }
    for (name, command) in [
        ("eps.csv", "weather --gauge fulda --weather eps"),
        ("single.csv", "weather --gauge fulda --weather single"),
        ("series.csv", "series --gauge fulda --from 1984-02-01 --to 1984-02-05"),
    ] {
        // Version 0.1 had seven leads.
        let mut now = rows(&project.run(&format!("export {command}")).out);
        now.retain(|row| !row.contains_key("lead_days") || number(row, "lead_days") <= 7.0);
        assert_holds(&json!(now), &json!(rows(&read(name))), name);
    }
    let grid_rain = project.with_store(async |store| {
        let grid = store.grids().await.unwrap().remove(0);
        store.grid_days(&grid, "pr", grid.period).await.unwrap()
    });
    assert_eq!((grid_rain.len(), grid_rain[0], grid_rain[44]), (45, 4.6, 7.6));
    let status = project.run("status").out;
    assert!(
        status.contains("1984-02-07 waits for shards") && status.contains("Open-Meteo answered 404"),
        "{status}"
    );
    assert!(project.run("forecast --gather").out.contains("Issued 1984-02-07"));
    project.write(
        "trigger.toml",
        "name = 'a'\ngauges = ['fulda']\ndischarge_m3s = 100\nprobability = 0.5\nmax_lead_days = 1",
    );
    assert!(project.run("backtest trigger.toml --evaluation year").out.contains("1984-02-0"));

    project.write(
        "within.toml",
        "name = 'a'\ngauges = ['fulda']\ndischarge_m3s = 100\nprobability_within = 0.5\nmax_lead_days = 1",
    );
    assert!(project.refusal("backtest within.toml").contains("stored by version 0.1"));
    assert_eq!(rows(&project.run("export forecast").out)[0]["p_within_2y"], "");

    // The open alert and the subscribers carry on where they were.
    let told = project.run("deliveries list").out.lines().count();
    project.run("forecast");
    assert_eq!(server.list("/v1/alerts", "alerts")[0]["id"], "fulda-2");
    assert_eq!(project.run("deliveries list").out.matches("alert.opened").count(), 1);
    assert!(told == 5 && project.run("deliveries list").out.matches("trigger.activated").count() == 1);
}

#[test]
fn a_backup_that_is_made_while_serving_restores() {
    let (project, restored) = (Project::demo(), Project::empty());
    let server = project.serve();
    project.write(
        "floodcast.toml",
        format!(
            "members = 7\ninbox.folder = '../live'\n{}",
            project.database.as_ref().map_or(String::new(), |url| format!("database = '{url}'"))
        ),
    );
    project.run("key create relief");
    project.run("backup backups/today");
    assert!(project.refusal("backup backups/today").contains("needs a new folder"));
    for name in ["floodcast.db", "floodcast.toml", "models"] {
        fs::rename(project.path("backups/today").join(name), restored.path(name)).unwrap();
    }
    assert_eq!(
        fs::read_to_string(restored.path("floodcast.toml")).unwrap(),
        "database = \"floodcast.db\"\nmembers = 7\n\n[inbox]\n"
    );
    // The restored project uses its own database file, even if the environment names another database.
    assert!(restored.run("key list").out.contains("relief"));
    restored.adopt_file();
    restored.write("floodcast.toml", "");
    let copy = restored.serve();
    for path in [
        "alerts",
        "gauges/fulda",
        "gauges/fulda/forecast",
        "gauges/fulda/skill",
        "gauges/baskatong/observations",
    ] {
        assert_eq!(copy.get(&format!("/v1/{path}")), server.get(&format!("/v1/{path}")));
    }
    assert!(restored.run("forecast --date 1984-02-09 --weather observed").out.contains("unchanged"));
}

#[test]
fn old_forecasts_are_deleted_only_on_request_and_those_of_an_alert_are_kept() {
    let mut project = Project::demo();
    for (day, settings, expected) in
        [("02-09", "", "normal"), ("03-10", "", "normal"), ("03-11", "keep_forecast_days = 14", "unknown")]
    {
        project.now = format!("1984-{day}T06:00:00Z");
        project.write("floodcast.toml", settings);
        project.run("forecast");
        let server = project.serve();
        let severity = |path| server.get(&format!("/v1/gauges/{path}"))["properties"]["severity"].clone();
        let paths = [
            "fulda?issued=1984-02-09",
            "baskatong?issued=1984-02-09",
            "baskatong?issued=1984-02-09&kind=replay",
            "baskatong",
        ];
        assert_eq!(json!(paths.map(severity)), json!(["danger", expected, "normal", "normal"]));
    }
}

#[test]
fn no_error_shows_the_databases_password() {
    let project = Project::on_sqlite();
    for settings in [
        "[api]\ndatabase = 'postgres://me:sesame@x/y'",
        "database = 'postgres://me:sesame",
        "database = 'postgres password=sesame'",
        "database = 'postgres://me:sesame'",
    ] {
        project.write("floodcast.toml", settings);
        assert!(!project.refusal("status").contains("sesame"));
    }
}

#[test]
fn a_project_copied_to_postgresql_does_not_create_a_new_database_file() {
    let project = Project::on_sqlite();
    project.write("floodcast.copied.db", "");
    project.write("gauges.csv", "id,lat,lon,area_km2\na,1,1,100\n");
    assert!(
        ["status", "import gauges gauges.csv"]
            .iter()
            .all(|command| project.refusal(command).contains("copied to PostgreSQL"))
    );
}
