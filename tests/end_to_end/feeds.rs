//! `add` and `fetch` against the local services.

use std::fs;

use gauges::{M3S_PER_CFS, Period, add_days};

use crate::{
    harness::{Project, Row, finish, number, rows},
    reference::sample,
    services::{Fault, Services},
};

const PLACE: &str = "add camp --lat 45.48 --lon -71.3 --area-km2 300";

fn stored(project: &Project, gauge: &str, source: &str) -> Vec<Row> {
    rows(&project.run(&format!("export series --gauge {gauge}")).out)
        .into_iter()
        .filter(|row| row["source"] == source)
        .collect()
}

#[test]
fn each_agency_gives_the_whole_record_in_our_unit() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "1998-03-13", "history_years = 2");
    project.run("add usgs:0123 ea:3c5c-29 hubeau:K447001001");
    let truth: Vec<_> = services
        .world()
        .days
        .range(..services_today())
        .map(|(date, day)| (date.to_string(), day[2]))
        .collect();
    for (gauge, source) in [("0123", "usgs"), ("3c5c-29", "ea"), ("K447001001", "hubeau")] {
        let flows = stored(&project, gauge, source);
        assert_eq!(flows.len(), truth.len(), "{source}");
        assert!(
            flows.iter().zip(&truth).all(|(row, (date, flow))| row["date"] == *date
                && (number(row, "discharge_m3s") - flow).abs() < 1e-3)
        );
    }
    assert!(project.serve().get("/v1/gauges/0123")["properties"]["basin"].is_object());

    // A reply of nulls deletes nothing, but a value that the agency withdraws because of ice is deleted.
    services.fail("daily", Fault::Nulls, 9);
    assert!(project.refusal("fetch --gauge 0123").contains("has no daily flow"));
    services.go_to(&mut project, services_today());
    services.world().days.get_mut(&"1998-01-20".parse().unwrap()).unwrap()[2] = f64::NAN;
    assert!(project.run("fetch --gauge 0123").out.contains("Fetched: 1 value taken back"));
    assert_eq!(stored(&project, "0123", "usgs").len(), truth.len() - 1);
}

fn services_today() -> gauges::Date {
    "1998-03-13".parse().unwrap()
}

#[test]
fn history_is_fetched_newest_first_and_resumes_when_the_quota_resets() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "1998-03-13", "history_years = 22");
    assert!(
        project.run(&format!("{PLACE} --dry-run")).out.contains("115 calls for 22 years")
            && services.count("/") == 0
    );
    services.fail(
        "end_date=1988",
        Fault::Reply(429, None, r#"{"reason": "Daily API request limit exceeded."}"#.into()),
        1,
    );
    let added = project.run(PLACE);
    assert!(
        added.err.contains("spent until 1998-03-14 00:00 UTC") && added.out.contains("ready"),
        "{}{}",
        added.out,
        added.err
    );
    assert!(stored(&project, "camp", "open-meteo-era5")[0]["date"].starts_with("1988-02"));

    let asked = services.count("/");
    project.run("fetch");
    assert_eq!(services.count("/"), asked);
    services.go_to(&mut project, add_days(services_today(), 1));
    project.run("run");
    assert_eq!(services.count("archive"), 3);
    let forecast = project.serve().get("/v1/gauges/camp/forecast");
    assert_eq!(
        (&forecast["thresholds"]["basis"], &forecast["members"], &forecast["degraded"]),
        (&"model".into(), &31.into(), &false.into())
    );
    assert!(forecast["thresholds"]["years"].as_i64() >= Some(19));
}

#[test]
fn forecasts_that_are_twice_too_wet_are_corrected_once_they_overlap_the_history() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "1997-05-01", "history_years = 3\nensemble = 'ifs'");
    services.world().wetness = 2.0;
    project.run(PLACE);
    let mut factors = Vec::new();
    for today in "1997-05-01..1997-09-30".parse::<Period>().unwrap().days().step_by(7) {
        services.go_to(&mut project, today);
        project.run("run");
        let inputs = project.serve().get("/v1/gauges/camp/forecast")["inputs"].take();
        assert!(inputs["bridged"][0]["correction"]["precipitation_factor"].as_f64().unwrap() < 0.65);
        factors.push(inputs["correction"]["precipitation_factor"].as_f64());
    }
    assert!(
        factors[..9].iter().all(Option::is_none) && (0.5..0.54).contains(&factors[21].unwrap()),
        "{factors:?}"
    );
    let members = rows(&project.run("export weather").out);
    let truth: f64 =
        members[..7].iter().map(|row| services.world().days[&row["valid_date"].parse().unwrap()][0]).sum();
    let first_week = members.iter().filter(|row| number(row, "lead_days") <= 7.0);
    let mean = first_week.map(|row| number(row, "precipitation_mm")).sum::<f64>() / 51.0;
    assert!((mean / truth - 1.0).abs() < 0.08, "{mean} for {truth}");
}

#[test]
fn errors_name_their_cause_and_never_show_an_api_key() {
    const KEY: &str = "s3cr3t-key";
    let mut project = Project::empty();
    let services =
        Services::for_project(&mut project, "1998-03-13", "history_years = 2\ntimeout_seconds = 2");
    assert!(project.refusal("add usgs:123").contains("leading zero"));
    assert!(project.refusal("add usgs:../x").contains("the station's code"));
    assert!(project.refusal("add camp").contains("--lat"));
    assert!(project.refusal("add camp --lat 45 --lon -71 --area-km2 20000").contains("needs its polygon"));

    services.fail(
        "ensemble",
        Fault::Reply(400, None, format!(r#"{{"reason": "the key {KEY} is invalid"}}"#)),
        1,
    );
    services.fail("forecast?", Fault::Silence, 1);
    services.fail("archive", Fault::Reply(200, None, " ".repeat(100_000_001)), 1);
    services.fail("daily/", Fault::Reply(429, Some("3000"), String::new()), 1);
    let ran = finish(
        project.command("add usgs:0123").env("USGS_API_KEY", KEY).env("OPEN_METEO_API_KEY", KEY),
        &[1],
    );
    for cause in [
        "400 Bad Request: the key [key] is invalid",
        "larger than the limit of 100 MB",
        "the USGS is spent until 1998-03-13 10:20",
    ] {
        assert!(ran.err.contains(cause), "{}", ran.err);
    }
    assert_eq!((services.count("ensemble"), services.count("forecast?")), (1, 2));
    assert!(services.world().asked.iter().skip(1).all(|asked| asked.contains(KEY) != asked.contains("nldi")));
    let store = project.stored();
    assert!([ran.out, ran.err, store].iter().all(|text| !text.contains(KEY)));
}

#[test]
#[ignore = "needs FLOODCAST_TEST_SAMPLES"]
fn recorded_replies_are_read() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "2026-10-01", "history_years = 2");
    let replay = |address: &str, status, name: &str| {
        services.fail(address, Fault::Reply(status, None, fs::read_to_string(sample(name)).unwrap()), 1);
    };
    replay("monitoring-locations", 403, "usgs/error-403.json");
    assert!(project.refusal("add usgs:01646500").contains("An invalid api_key"));
    replay("monitoring-locations", 200, "usgs/monitoring-location.json");
    replay("basin", 200, "usgs/nldi-basin.json");
    let refusal = project.refusal("add usgs:01646500");
    assert!(
        refusal.contains("does not match the gauge's area")
            && refusal.contains("29940 km² needs its polygon"),
        "{refusal}"
    );

    replay("monitoring-locations", 200, "usgs/monitoring-location.json");
    replay("basin", 200, "usgs/nldi-basin.json");
    for page in 1..=3 {
        replay("daily/", 200, &format!("usgs/daily-page{page}.json"));
    }
    replay("ensemble", 400, "open-meteo/error-400.json");
    replay("forecast?", 200, "open-meteo/forecast-daily.json");
    replay("archive", 200, "open-meteo/archive-daily.json");
    replay("archive", 200, "open-meteo/forecast-all-null.json");
    let errors = project.refusal("add usgs:01646500 --area-km2 330");
    assert!(
        errors.contains("Cannot initialize WeatherVariable") && errors.contains("filled with nulls"),
        "{errors}"
    );
    let value = |gauge, source, date: &str, column| {
        number(stored(&project, gauge, source).iter().find(|row| row["date"] == date).unwrap(), column)
    };
    assert_eq!(stored(&project, "01646500", "usgs").len(), 11);
    assert!((value("01646500", "usgs", "2026-09-30", "discharge_m3s") - 2840.0 * M3S_PER_CFS).abs() < 1e-4);
    assert_eq!(value("01646500", "open-meteo-era5", "2025-11-01", "precipitation_mm"), 6.1);
    assert_eq!(value("01646500", "open-meteo-recent", "2026-03-07", "precipitation_mm"), 38.608);
    assert!((value("01646500", "open-meteo-recent", "2026-03-07", "temperature_c") - 10.472).abs() < 1e-3);

    replay("measures?", 200, "uk-ea/measures.json");
    replay("maxeq-date=2026", 200, "uk-ea/readings-daily-flow.json");
    replay("obs_elab", 206, "hubeau/obs-elab-206.json");
    replay("obs_elab", 200, "hubeau/obs-elab-empty-200.json");
    project.refusal("add ea:3c5cba29-2321-4289-a1fd-c355e135f4cb --id tamar");
    project.refusal("add hubeau:K447001001 --id loire");
    assert_eq!(value("tamar", "ea", "2024-01-02", "discharge_m3s"), 99.138);
    assert_eq!(value("loire", "hubeau", "1900-01-02", "discharge_m3s"), 155.0);
}
