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
    project.open_meteo_key = "paid";
    let services = Services::for_project(&mut project, "1998-03-13", "history_years = 2");
    services.fail("WQP", Fault::Reply(404, None, String::new()), 1);
    project.run("add usgs:0123 ea:3c5c-29 hubeau:K447001001");
    assert!(project.refusal("add ea:twin").contains("give one of twin_1, twin_2"));
    assert!(project.refusal("add ea:twin_1").contains("give --area-km2 or --basin"));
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

#[test]
fn weather_is_summed_over_the_gauges_own_day() {
    let mut project = Project::empty();
    let services = Services::for_project(
        &mut project,
        "1998-03-13",
        "history_years = 2\nensemble = 'gefs'\nglofas = false",
    );
    // The second place is in Bangladesh. The last is the first again, with another day.
    for (hour, gauge, command) in [
        (5, "camp", PLACE),
        (9, "tamar", "add ea:tamar"),
        (-6, "east", "add east --lat 24 --lon 90 --area-km2 300"),
        (-12, "camp", "add camp --day-start-utc -12"),
    ] {
        services.world().day_start_hour = hour;
        project.run(command);
        let truth = |date: &str| services.world().days[&date.parse().unwrap()];
        for (source, least_days) in [("open-meteo-era5", 720), ("open-meteo-recent", 91)] {
            let days = stored(&project, gauge, source);
            assert!(days.len() >= least_days, "{command}: {} days of {source}", days.len());
            for day in days {
                let [rain, heat, _] = truth(&day["date"]);
                let errors = [number(&day, "precipitation_mm") - rain, number(&day, "temperature_c") - heat];
                assert!(errors.iter().all(|error| error.abs() < 0.01), "{command}: {day:?}");
            }
        }
        let members = rows(&project.run(&format!("export weather --gauge {gauge}")).out);
        let middle: Vec<&Row> = members.iter().filter(|row| row["member"] == "15").collect();
        assert_eq!(middle.len(), 15);
        assert!(
            middle
                .iter()
                .all(|row| (number(row, "precipitation_mm") - truth(&row["valid_date"])[0]).abs() < 0.01)
        );
    }
}

#[test]
fn real_time_readings_bridge_late_daily_means_and_show_the_nights_rise() {
    for (station, source, hour) in
        [("usgs:0123", "usgs", 5), ("ea:tamar", "ea", 9), ("hubeau:K447001001", "hubeau", 5)]
    {
        let (mut project, today) = (Project::empty(), "1998-03-31".parse().unwrap());
        let services = Services::for_project(
            &mut project,
            "1998-03-31",
            "history_years = 2\nensemble = 'gefs'\nglofas = false",
        );
        let doubtful =
            if source == "usgs" { Vec::new() } else { vec![add_days(today, -20), add_days(today, -4)] };
        {
            let mut world = services.world();
            (world.day_start_hour, world.daily_delay_days, world.doubtful) = (hour, 12, doubtful.clone());
        }
        project.run(&format!("add {station} --id river"));
        let flows = stored(&project, "river", source);
        for date in Period::before(today, 25).days() {
            let flow = flows
                .iter()
                .find(|row| row["date"] == date.to_string())
                .map(|row| number(row, "discharge_m3s"));
            let truth = Some(services.world().days[&date][2]).filter(|_| !doubtful.contains(&date));
            assert!(
                flow.is_some() == truth.is_some()
                    && (flow.unwrap_or(0.0) - truth.unwrap_or(0.0)).abs() < 1e-3,
                "{station} {date}"
            );
        }
        project.run("forecast");
        let forecast = project.serve().get("/v1/gauges/river/forecast");
        // The English day has only just begun.
        let risen_on = if source == "ea" { "1998-03-30" } else { "1998-03-31" };
        assert_eq!(
            (&forecast["inputs"]["reading_age_days"], &forecast["high_reading"]["date"]),
            (&1.into(), &risen_on.into())
        );
    }
}

#[test]
fn the_check_reports_each_service_and_stores_no_data() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "2026-03-13", "history_years = 2");
    services.move_to_2020s();
    project.run("add usgs:0123");
    let before = project.run("export series --gauge 0123").out;
    services.go_to(&mut project, "2026-03-14".parse().unwrap());
    let report = project.run("fetch --check").out;
    assert!(report.lines().count() == 10 && report.lines().all(|line| line.starts_with("ok ")), "{report}");
    assert!(
        report.contains("AIFS ensemble: 51 members") && report.contains("m³/s on 2026-03-13"),
        "{report}"
    );

    services.fail("aifs", Fault::Nulls, 1);
    services.fail("continuous", Fault::Reply(403, None, String::new()), 1);
    let report = finish(&mut project.command("fetch --check"), &[1]).out;
    let failed: Vec<&str> = report.lines().filter(|line| line.starts_with("FAILED")).collect();
    assert!(failed.len() == 2 && failed[0].contains("403") && failed[1].contains("AIFS"), "{report}");
    assert_eq!(project.run("export series --gauge 0123").out, before);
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
            && services.count("/") == services.count("hydrosheds")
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
        (&"model".into(), &133.into(), &false.into())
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
    let services = Services::for_project(
        &mut project,
        "1998-03-13",
        "history_years = 2\ntimeout_seconds = 2\nensemble = 'gefs'",
    );
    assert!(project.refusal("add usgs:123").contains("leading zero"));
    assert!(project.refusal("add usgs:../x").contains("the station's code"));
    assert!(project.refusal("add camp").contains("--lat"));
    assert!(project.refusal("add camp --lat 45 --lon -71 --area-km2 20000").contains("needs its polygon"));

    services.fail(
        "open_meteo_ensemble",
        Fault::Reply(400, None, format!(r#"{{"reason": "the key {KEY} is invalid"}}"#)),
        1,
    );
    services.fail("forecast?", Fault::Silence, 1);
    services.fail(
        "forecast?",
        Fault::Reply(200, None, r#"{"hourly": {"time": [Unexpected error while streaming data"#.into()),
        1,
    );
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
    assert_eq!((services.count("open_meteo_ensemble"), services.count("forecast?")), (1, 3));
    assert!(services.world().asked.iter().skip(1).all(|asked| asked.contains(KEY)
        != ["nldi", "hydrosheds", "jrc", "ghs_pop"].iter().any(|open| asked.contains(open))));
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
    let errors = project.refusal("add usgs:01646500 --area-km2 330");
    assert!(errors.contains("Cannot initialize WeatherVariable"), "{errors}");
    let value = |gauge, source, date: &str, column| {
        number(stored(&project, gauge, source).iter().find(|row| row["date"] == date).unwrap(), column)
    };
    assert_eq!(stored(&project, "01646500", "usgs").len(), 11);
    assert!((value("01646500", "usgs", "2026-09-30", "discharge_m3s") - 2840.0 * M3S_PER_CFS).abs() < 1e-4);

    replay("measures?", 200, "uk-ea/measures.json");
    replay("maxeq-date=2026", 200, "uk-ea/readings-daily-flow.json");
    replay("obs_elab", 206, "hubeau/obs-elab-206.json");
    replay("obs_elab", 200, "hubeau/obs-elab-empty-200.json");
    project.refusal("add ea:3c5cba29-2321-4289-a1fd-c355e135f4cb --id tamar");
    replay("observations_tr", 206, "feeds/hubeau-observations-tr.json");
    replay("observations_tr", 200, "hubeau/obs-elab-empty-200.json");
    let loire = finish(
        project.command("add hubeau:K447001001 --id loire").env("FLOODCAST_NOW", "2026-08-27T09:30:00Z"),
        &[1],
    );
    assert!(loire.out.contains("2 readings of the last hours kept"), "{}", loire.out);
    assert_eq!(value("tamar", "ea", "2024-01-02", "discharge_m3s"), 99.138);
    assert_eq!(value("loire", "hubeau", "1900-01-02", "discharge_m3s"), 155.0);
}
