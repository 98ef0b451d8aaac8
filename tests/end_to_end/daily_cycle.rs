//! Daily runs, starting from an empty folder, as docs/your-rivers.md describes them.

use std::{fs, time::Duration};

use gauges::{Date, Period, Severity, add_days};
use serde_json::Value;

use crate::{
    harness::{Project, asset},
    services::{Fault, Services},
};

const FORECAST: &str = "/v1/gauges/0123/forecast";

fn severity(reply: &Value) -> Severity {
    reply["severity"].as_str().unwrap().parse().unwrap()
}

/// The severity of an observed flow, according to the forecast's thresholds.
fn severity_of(flow_m3s: f64, forecast: &Value) -> Severity {
    let levels = forecast["thresholds"]["levels"].as_array().unwrap();
    let is_above = |years: f64| {
        levels.iter().any(|level| {
            level["return_period_years"] == years && flow_m3s > level["discharge_m3s"].as_f64().unwrap()
        })
    };
    let passed = Severity::ALERTS.into_iter().zip([2.0, 5.0, 20.0]).rfind(|&(_, years)| is_above(years));
    passed.map_or(Severity::Normal, |(severity, _)| severity)
}

/// The Au Saumon's largest flood on record peaked on 31 March 1998.
#[test]
fn thirty_mornings_over_a_real_flood_with_failing_feeds() {
    let mut project = Project::empty();
    project.run("init");
    let services = Services::for_project(&mut project, "1998-03-13", "history_years = 20");
    let added = project.run("add usgs:0123").out;
    assert!(
        added.contains("weather at 2 points")
            && added.contains("208 calls for 20 years")
            && added.contains("ready"),
        "{added}"
    );

    let (truth, mut alert_ids) = (services.world().days.clone(), Vec::new());
    let outage = || Fault::Reply(503, None, String::new());
    for today in "1998-03-14..1998-04-12".parse::<Period>().unwrap().days() {
        services.go_to(&mut project, today);
        let (mut weather, mut is_degraded, mut reading_age) =
            ("open-meteo-ifs,open-meteo-aifs,open-meteo-gefs", false, 1);
        match today.to_string().as_str() {
            "1998-03-16" => services.fail(
                "ensemble",
                Fault::Reply(429, None, r#"{"reason": "Minutely API request limit exceeded."}"#.into()),
                2,
            ),
            "1998-03-18" => {
                services.fail("ensemble", Fault::Nulls, 3);
                (weather, is_degraded) = ("open-meteo", true);
            }
            "1998-03-20" => {
                services.fail("aifs", outage(), 99);
                weather = "open-meteo-ifs,open-meteo-gefs";
            }
            "1998-03-29" | "1998-03-30" => {
                services.fail("/", outage(), 99);
                (is_degraded, reading_age) = (true, if today.to_string().ends_with("29") { 2 } else { 3 });
            }
            _ => {}
        }
        project.run("run");
        let server = project.serve();
        let (forecast, alerts) = (server.get(FORECAST), server.list("/v1/alerts", "alerts"));
        let shown = (
            forecast["weather"].as_str(),
            forecast["degraded"].as_bool(),
            forecast["inputs"]["reading_age_days"].as_i64(),
        );
        assert_eq!(shown, (Some(weather), Some(is_degraded), Some(reading_age)), "{today}: {forecast}");
        assert_eq!((&forecast["kind"], &forecast["issue_date"]), (&"live".into(), &today.to_string().into()));
        assert_eq!(server.get("/v1/gauges/0123")["properties"]["degraded"], is_degraded);

        // It alerts whenever the river is or will soon be in flood, and never in a quiet week.
        let worst = |days: std::ops::RangeInclusive<i64>| {
            severity_of(days.map(|day| truth[&add_days(today, day)][2]).fold(0.0, f64::max), &forecast)
        };
        let open = alerts.iter().map(severity).max().unwrap_or(Severity::Normal);
        assert!(reading_age > 1 || open >= worst(-1..=-1), "{today}");
        assert!(open.is_alert() || !worst(0..=2).is_alert(), "{today} missed the flood");
        assert!(open == Severity::Normal || worst(-1..=6).is_alert(), "{today} was a false alarm");
        assert!(
            severity(&forecast) == open || severity(&forecast) == Severity::Unknown && reading_age > 1,
            "{today}"
        );
        assert!(alerts.iter().all(|alert| alert["degraded"] == is_degraded));
        alert_ids.extend(alerts.iter().map(|alert| alert["id"].clone()));

        if today.to_string() == "1998-04-10" {
            a_wrong_reading_is_revised(&project, &services, today);
        }
    }
    alert_ids.dedup();
    assert_eq!(alert_ids.len(), 1);
    assert!(project.run("run").out.contains("unchanged"));

    // The live forecasts have scored themselves, beside those of GloFAS, which was out of reach on two mornings.
    let skill = project.serve().get("/v1/gauges/0123/skill");
    let [ours, glofas] = ["as issued", "unknown"].map(|weather| {
        let mut all = skill["evaluations"].as_array().unwrap().iter();
        all.find(|each| each["weather"] == weather).unwrap_or_else(|| panic!("{skill}"))
    });
    let days = [&ours["leads"][0], &ours["leads"][6], &glofas["leads"][0]]
        .map(|lead| lead["n_days"].as_u64().unwrap());
    assert_eq!(days, [29, 23, 27]);
    assert_eq!(
        (&ours["floods_warned"]["forecast"]["floods"], &skill["confidence"]),
        (&1.into(), &"unverified".into())
    );
}

/// A spike raises an alert, and the corrected reading withdraws it.
fn a_wrong_reading_is_revised(project: &Project, services: &Services, today: Date) {
    let (yesterday, server) = (add_days(today, -1), project.serve());
    let real = services.world().days[&yesterday];
    for (flow_m3s, expected) in [(600.0, Severity::Extreme), (real[2], Severity::Normal)] {
        services.world().days.insert(yesterday, [real[0], real[1], flow_m3s]);
        assert!(project.run("run").out.contains("supersedes"));
        assert_eq!(severity(&server.get(FORECAST)), expected);
    }
    let ended = server.list("/v1/alerts?status=ended", "alerts");
    assert!(
        ended.iter().any(|alert| alert["ending"] == "withdrawn" && alert["opened_on"] == today.to_string())
    );
}

#[test]
fn a_long_outage_steps_down_to_unknown_and_leaves_the_alert_open() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "1998-03-31", "history_years = 12");
    project.run("add usgs:0123");
    project.run("train weather --steps 20");
    project.run("run");
    let (mut severities, mut shown) = (Vec::new(), Vec::new());
    for today in "1998-04-01..1998-04-04".parse::<Period>().unwrap().days() {
        services.go_to(&mut project, today);
        services.fail("open_meteo", Fault::Reply(500, None, String::new()), 99);
        services.fail("usgs", Fault::Reply(500, None, String::new()), 99);
        project.command("run").output().unwrap();
        let forecast = project.serve().get(FORECAST);
        severities.push(forecast["severity"].clone());
        shown.push(format!("{} {}", forecast["reason"], forecast["degraded_reasons"]));
    }
    // On the first morning, the last real-time reading is still new enough to show the flood.
    assert_eq!(severities, ["extreme", "unknown", "unknown", "unknown"], "{shown:#?}");
    let expected = [
        "weather that is 1 day old",
        "weather that is 2 days old",
        "fell back on emulator",
        "at most 3 can be bridged",
    ];
    assert!(shown.iter().zip(expected).all(|(shown, expected)| shown.contains(expected)), "{shown:#?}");
    let alerts = project.serve().list("/v1/alerts", "alerts");
    assert_eq!((alerts.len(), &alerts[0]["stale"]), (1, &true.into()));
    let status = project.run("status").out;
    assert!(
        status.contains("blocked")
            && status.contains("the last fetch of its GEFS ensemble failed: Open-Meteo answered 500"),
        "{status}"
    );
}

#[test]
fn the_server_makes_up_a_missed_scheduled_run_and_imports_the_inbox() {
    let mut project = Project::with_gauge();
    project.run("init");
    assert!(project.refusal("init").contains("left as it is"));
    let (fulda, today) = (asset("fulda.csv"), "1988-06-01");
    project.write("inbox/fulda.csv", &fulda[..fulda.find("31.05.1988").unwrap()]);
    project.write("inbox/fulda_2.csv", "date,rain,temp\n1988-05-31,-7,10\n");
    project.write("inbox/fulda_3.csv.part", "date,rain,te");
    project.now = format!("{today}T12:00:00Z");

    let server = project.serve();
    let issued = (0..600).map(|_| server.request("GET", "/v1/gauges/fulda/forecast")).find(|reply| {
        std::thread::sleep(Duration::from_millis(100));
        reply.0 == 200
    });
    let forecast = issued.unwrap().2;
    assert_eq!(
        (&forecast["issue_date"], &forecast["weather"], &forecast["degraded"]),
        (&today.into(), &"climatology".into(), &true.into())
    );
    assert_eq!(forecast["inputs"]["bridged"][0]["dates"], serde_json::json!(["1988-05-31"]));
    assert!(
        project.path(&format!("inbox/done/{today}/fulda.csv")).exists()
            && project.path("inbox/fulda_3.csv.part").exists()
    );
    assert!(
        fs::read_to_string(project.path("inbox/failed/fulda_2.csv.why.txt")).unwrap().contains("cannot be")
    );
    assert!(project.run("status").out.contains("fulda_2.csv was not imported"));
}

#[test]
fn fetched_weather_replaces_an_imported_source_that_has_ended() {
    let mut project = Project::empty();
    let services = Services::for_project(&mut project, "1998-07-20", "history_years = 12\nglofas = false");
    let own = asset("au-saumon.csv");
    project.import("gauges", "id,lat,lon,area_km2\n0123,-71.3,45.48,740\n");
    project.import("series --gauge 0123 --column Qo=", &own[..own.find("1998-07-15").unwrap()]);
    project.run("add --all");
    // After the position is corrected, weather must be fetched for the new position.
    project.import("gauges", "id,lat,lon\n0123,45.48,-71.3\n");
    for (today, source) in [("1998-07-21", "file"), ("1998-08-20", "open-meteo-era5")] {
        services.go_to(&mut project, today.parse().unwrap());
        project.run("run");
        assert_eq!(project.serve().get(FORECAST)["inputs"]["weather_source"], source);
        assert!(services.count("/open_meteo") > 0, "{today}");
        assert_eq!(services.count("latitude=45.48"), services.count("/open_meteo"));
    }
    let feeds = project.with_store(async |store| store.feeds().await.unwrap());
    assert_eq!(feeds["0123"].day_start, Some(gauges::DayStart::at_utc_hour(5)));
}

#[test]
fn partial_logger_files_join_into_days_and_a_gauge_whose_readings_stop_in_a_flood_is_unknown() {
    let (mut project, fulda) = (Project::with_gauge(), asset("fulda.csv"));
    project.import("series --gauge fulda", &fulda[..fulda.find("29.08.1988").unwrap()]);
    project.run("init");
    for day in [29, 30] {
        let hours = (9..33).map(|hour| format!("1988-08-{} {:02}:00,400\n", day + hour / 24, hour % 24));
        project.write(
            &format!("inbox/fulda-1988-08-{day}.csv"),
            format!("time,flow (m3/s)\n{}", hours.collect::<Vec<_>>().concat()),
        );
    }
    project.write("inbox/fulda_flow.csv", "date;flow (m3/s)\n01.09.1988;600\n");
    project.import("gauges", "id,lat,lon,area_km2\nwerra,51,10,100\n");
    project.write("inbox/werra.csv", "date;flow (m3/s)\n01.09.1988;6\n");
    let dry = "1988-08-29..1988-09-05".parse::<Period>().unwrap().days().map(|day| format!("{day},0,15\n"));
    project.write("inbox/fulda_weather.csv", format!("date,rain,temp\n{}", dry.collect::<Vec<_>>().concat()));
    project.now = "1988-09-06T06:00:00Z".into();
    project.run("run");
    let forecast = project.serve().get("/v1/gauges/fulda/forecast");
    assert_eq!(forecast["severity"], "unknown");
    assert!(
        forecast["reason"].to_string().contains("400 m³/s on 1988-08-30")
            && forecast["degraded_reasons"].to_string().contains("fulda_flow.csv"),
        "{forecast}"
    );
    assert!(project.refusal("remove fulda").contains("--yes"));
    project.run("remove fulda --yes");
    project.run("remove werra --yes");
    assert!(project.run("status").out.contains("no gauges"));
}

#[test]
fn a_gauge_without_feeds_is_not_degraded_and_a_moved_gauge_loses_its_old_weather() {
    let mut project = Project::empty();
    project.open_meteo_key = "paid";
    let services = Services::for_project(&mut project, "1998-07-20", "history_years = 12");
    project.import("gauges", "id,lat,lon,area_km2\nown,45.48,-71.3,740\n");
    let own = asset("au-saumon.csv");
    project.import("series --gauge own --column Qo=", &own[..own.find("1998-07-20").unwrap()]);
    project.run("train weather --steps 20");
    project.run("add usgs:0123");
    project.run("run");
    let own = project.serve().get("/v1/gauges/own/forecast");
    assert!(own["weather"] == "emulator" && own["degraded"] == false, "{own}");

    project.run("add camp --lat 45.48 --lon -71.3 --area-km2 300");
    project.import("gauges", "id,lat,lon\ncamp,46,-71\n");
    services.go_to(&mut project, "1998-07-21".parse().unwrap());
    project.run("run");
    let weather = |id| {
        project
            .command(&format!("export weather --date 1998-07-20 --weather open-meteo-gefs --gauge {id}"))
            .output()
            .unwrap()
            .status
            .success()
    };
    assert_eq!(["0123", "camp"].map(weather), [true, false]);
}

#[test]
fn a_rise_just_before_the_days_end_raises_an_alert() {
    let (mut project, fulda) = (Project::with_gauge(), asset("fulda.csv"));
    project.import("series --gauge fulda", &fulda[..fulda.find("30.08.1988").unwrap()]);
    project.now = "1988-08-30T01:00:00Z".into();
    let hours = (0..24).map(|hour| format!("1988-08-29 {hour:02}:00,{}\n", if hour < 22 { 10 } else { 260 }));
    project
        .import("series --gauge fulda", &format!("time,flow (m3/s)\n{}", hours.collect::<Vec<_>>().concat()));
    project.run("forecast");
    let forecast = project.serve().get("/v1/gauges/fulda/forecast");
    assert_eq!(
        (&forecast["severity"], &forecast["high_reading"]["discharge_m3s"]),
        (&"warning".into(), &260.0.into()),
        "{forecast}"
    );
}
