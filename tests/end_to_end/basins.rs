//! A river from a point: by `basin`, by `add`, and by the server's jobs. `tests/check_basins.py` has real rivers.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{
    harness::{Project, Server},
    services::{Fault, Services},
};

/// The last cell of the valley, which has 28 rows and 28 columns of about 0.87 km².
const MOUTH: &str = "--lat 45.485 --lon -71.215";
const VALLEY_KM2: f64 = 681.0;

/// A valley whose river flows east along its 16th row. With `margin`, a rim of sinks lies around it.
fn valley(margin: usize) -> String {
    let code = |row: usize, column: usize| match (row, column) {
        _ if ![row, column].iter().all(|index| (margin..30 - margin).contains(index)) => "0",
        (..15, _) => "4",
        (15, _) if column == 29 - margin => "0",
        (15, _) => "1",
        _ => "64",
    };
    let rows: Vec<String> =
        (0..30).map(|row| (0..30).map(|column| code(row, column)).collect::<Vec<_>>().join(" ")).collect();
    format!("ncols 30\nnrows 30\nxllcorner -71.5\nyllcorner 45.34\ncellsize 0.01\n{}\n", rows.join("\n"))
}

/// Two sub-basins, which meet a quarter of the way down the valley. The eastern one has no value for clay.
fn atlas() -> String {
    let columns = "ele_mt_sav ele_mt_smx slp_dg_sav sgr_dk_sav cly_pc_sav slt_pc_sav snd_pc_sav soc_th_sav kar_pc_sse gwt_cm_sav \
        for_pc_sse crp_pc_sse urb_pc_sse ire_pc_sse gla_pc_sse prm_pc_sse lka_pc_sse inu_pc_smx pet_mm_syr snw_pc_syr";
    let feature = |west: f64, east: f64, value: i32, clay: i32| {
        let values =
            columns.split_whitespace().map(|name| (name, if name == "cly_pc_sav" { clay } else { value }));
        let ring = [[west, 45.0], [east, 45.0], [east, 46.0], [west, 46.0], [west, 45.0]];
        json!({"type": "Feature", "properties": values.collect::<Value>(), "geometry": {"type": "Polygon", "coordinates": [ring]}})
    };
    json!({"type": "FeatureCollection", "features": [feature(-72.0, -71.42, 40, 30), feature(-71.42, -71.0, 80, -999)]}).to_string()
}

fn with_valley(project: &mut Project) -> Services {
    project.open_meteo_key = "paid";
    let feeds = "history_years = 12\nensemble = 'gefs'\nglofas = false\n[basins]\ndirections = 'valley.asc'\natlas = 'atlas.geojson'";
    project.write("valley.asc", valley(1));
    project.write("atlas.geojson", atlas());
    Services::for_project(project, "1996-05-10", feeds)
}

#[test]
fn a_basin_needs_no_project_and_a_doubtful_one_is_refused_with_its_choices() {
    let project = Project::on_sqlite();
    project.write("valley.asc", valley(1));
    project.write("cut.asc", valley(0));
    let feature: Value = serde_json::from_str(
        &project.run("basin --lat 45.495 --lon -71.215 --area-km2 700 --directions valley.asc").out,
    )
    .unwrap();
    let properties = &feature["properties"];
    assert!((properties["area_km2"].as_f64().unwrap() - VALLEY_KM2).abs() < 1.0, "{properties}");
    assert_eq!((&properties["lat"], &feature["geometry"]["type"]), (&json!(45.485), &json!("Polygon")));
    for (options, cause) in [
        (
            format!("{MOUTH} --area-km2 5000 --directions valley.asc"),
            "choose one of these:\n  --lat 45.485 --lon -71.215 --area-km2 68",
        ),
        (format!("{MOUTH} --directions cut.asc"), "runs off the edge"),
        ("--lat -71.2 --lon 45.5 --directions valley.asc".into(), "not swapped"),
        (format!("{MOUTH} --directions absent.tif"), "absent.tif: No such file"),
    ] {
        let refusal = project.refusal(&format!("basin {options}"));
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(!project.path("floodcast.db").exists());
}

#[test]
fn a_point_or_an_imported_gauge_gets_its_outline_and_attributes() {
    let mut project = Project::empty();
    let _services = with_valley(&mut project);
    assert!(project.run(&format!("add camp {MOUTH}")).out.contains("weather at 2 points"));
    project.import("gauges", "id,lat,lon,area_km2\nupper,45.48,-71.44,150\nwrong,45.48,-71.3,4000\n");
    let imported = project.run("import basins");
    assert!(
        imported.out.contains("1 basin outline written")
            && imported.err.contains("the basin of wrong is not drawn")
    );
    let [camp, upper] =
        ["camp", "upper"].map(|id| project.with_store(async |store| store.gauge(id).await.unwrap().unwrap()));
    assert!((camp.area_km2 - VALLEY_KM2).abs() < 1.0);
    for (gauge, column, mean) in
        [(&camp, "for_pc_sse", 70.0), (&camp, "cly_pc_sav", 30.0), (&upper, "for_pc_sse", 40.0)]
    {
        assert!((gauge.attributes[&format!("hydroatlas.{column}")] - mean).abs() < 0.1, "{gauge:?}");
    }
}

fn wait_for(server: &Server, key: &str, job: &Value, is_reached: impl Fn(&Value) -> bool) -> Value {
    let deadline = Instant::now() + Duration::from_mins(2);
    loop {
        let (.., now) =
            server.send("GET", &format!("/v1/jobs/{}", job["id"].as_str().unwrap()), Some(key), "");
        if is_reached(&now) {
            return now;
        }
        assert!(Instant::now() < deadline && now["state"] != "failed", "{now}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_job_adds_a_river_after_a_restart_and_a_cancelled_one_leaves_nothing() {
    let mut project = Project::empty();
    let services = with_valley(&mut project);
    let settings = std::fs::read_to_string(project.path("floodcast.toml")).unwrap();
    project.write("floodcast.toml", format!("api.requests_per_minute = 100000\n{settings}"));
    project.import("gauges", "id,lat,lon,area_km2\ntaken,10,10,100\n");
    let [key, other, forecaster] = ["a --role operator", "b --role operator", "c --role forecaster"]
        .map(|options| project.run(&format!("key create {options}")).out.trim().to_owned());
    let post = |server: &Server, key: &str, body: Value| {
        let (status, _, reply) = server.send("POST", "/v1/jobs", Some(key), &body.to_string());
        (status, reply)
    };
    let (server, point) = (project.serve(), json!({"kind": "basin", "lat": 45.485, "lon": -71.215}));
    assert_eq!(post(&server, &forecaster, point.clone()).0, 403);
    let drawn = wait_for(&server, &key, &post(&server, &key, point).1, |job| job["state"] == "done");
    let add = |name: &str| json!({"kind": "add", "basin_job": drawn["id"], "name": name});
    assert_eq!(post(&server, &other, add("Theirs")).1["code"], "no_job");
    assert_eq!(post(&server, &key, add("Taken")).1["code"], "gauge_exists");

    services.fail("open_meteo", Fault::Silence, usize::MAX);
    let jobs = ["Cancelled", "Rivière au Saumon", "c", "d", "e"].map(|name| post(&server, &key, add(name)).1);
    assert_eq!(post(&server, &key, add("One too many")).0, 429);
    let has_gauge = |id: &str| server.request("GET", &format!("/v1/gauges/{id}")).0 == 200;
    wait_for(&server, &key, &jobs[0], |_| has_gauge("cancelled"));
    for job in jobs.iter().rev().filter(|job| job["request"]["id"] != "riviere-au-saumon") {
        let path = format!("/v1/jobs/{}/cancel", job["id"].as_str().unwrap());
        assert_eq!(server.send("POST", &path, Some(&key), "").2["state"], "cancelled");
    }
    wait_for(&server, &key, &jobs[1], |_| has_gauge("riviere-au-saumon"));
    drop(server);

    services.world().faults.clear();
    let server = project.serve();
    wait_for(&server, &key, &jobs[1], |job| job["state"] == "done");
    let ids: Vec<Value> =
        server.list("/v1/gauges", "features").iter().map(|gauge| gauge["id"].clone()).collect();
    assert_eq!(ids, ["riviere-au-saumon", "taken"]);
    let forecast = server.get("/v1/gauges/riviere-au-saumon/forecast");
    assert_eq!((&forecast["members"], forecast["days"].as_array().unwrap().len()), (&json!(31), 15));
}
