//! The pages of live runs whose weather is a fetched ensemble.

use crate::{harness::Project, services::Services};

/// The text that a reader sees, and the names of its parts.
fn readable(html: &str) -> String {
    let text = html.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    text.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_pages_of_a_live_ensemble_agree_with_the_api_and_use_readers_words() {
    let mut project = Project::empty();
    project.open_meteo_key = "paid";
    let services = Services::for_project(&mut project, "2026-05-10", "history_years = 12\nensemble = 'ifs'");
    services.move_to_2020s();
    project.run("add usgs:0123");
    project.import("gauges", "id,name,lat,lon,area_km2,warning_m\nbare,Bare,45,-71,100,2\n");
    project.run("run");

    let server = project.serve();
    let forecast = server.get("/v1/gauges/0123/forecast");
    assert_eq!((&forecast["kind"], &forecast["members"]), (&"live".into(), &51.into()));
    let rain_mm = forecast["days"][0]["precipitation_mm"].as_f64().unwrap();
    for (path, expected) in [
        ("/", "Not known, and the river may be in flood: the gauge has no precipitation"),
        ("/gauges/0123", "Weather ahead open-meteo-ifs, 51 members"),
        ("/gauges/0123", "After day 7: raises no alert"),
        ("/gauges/bare", "there is no rating table"),
        ("/gauges/0123/skill?lead=12", "Day 12 was not scored, so day 7 is shown."),
        ("/gauges/0123/skill", "archived forecasts of ECMWF"),
        ("/skill?lead=0", "simulated from observed weather"),
        ("/weather", "from 51 members of open-meteo-ifs"),
        ("/weather", &format!("Sat 16 AU SAUMON {rain_mm:.0} ")),
        ("/bulletin", "Unknown: these rivers may be in flood (1)"),
        ("/triggers", "Backtest it"),
        ("/desk", "Open the desk"),
    ] {
        let text = readable(&server.text(path));
        assert!(text.contains(expected), "{path} lacks {expected:?}: {text}");
        assert!(!["`", "_", "floodcast run", " --"].iter().any(|code| text.contains(code)), "{path}: {text}");
    }
    assert_eq!(server.text("/weather").matches("<td").count(), 7, "one cell for each heading");
    assert!(project.run("status").out.contains("`floodcast import rating`"));
}

#[test]
fn the_scores_of_a_replaced_emulator_are_not_shown_as_current() {
    let project = Project::demo();
    let texts = || {
        let server = project.serve();
        ["/weather", "/skill", "/gauges/fulda/skill"].map(|path| server.text(path).contains("been replaced"))
    };
    assert_eq!(texts(), [false; 3]);
    project.run("train weather --to 1983-12-31 --steps 5");
    assert_eq!(texts(), [true; 3]);
    assert!(!project.serve().text("/weather").contains("Scorecard 1"));
}

#[test]
fn the_table_of_scores_follows_a_renamed_or_removed_gauge() {
    let project = Project::demo();
    project.import("gauges", "id,name\nfulda,=Renamed\n");
    assert!(project.serve().text("/skill").contains("=Renamed"));
    project.run("remove baskatong --yes");
    let server = project.serve();
    assert!(!server.text("/skill").contains("baskatong"));
    let scores = crate::harness::rows(&server.text("/v1/export/scores?lead=0"));
    assert_eq!([&scores[1]["name"], &scores[1]["weather"]], ["'=Renamed", "observed"]);
}
