//! Missing or broken data must never be shown as "no flood".

use crate::harness::{Project, asset, rows};

const FORECAST: &str = "/v1/gauges/fulda/forecast";

#[test]
fn a_high_reading_that_raises_no_alert_is_remembered_when_the_sensor_stops() {
    for (column, value, cause) in
        [("discharge_m3s", 900, "900 m³/s on 1988-08-01"), ("level_m", 7, "7 m on 1988-08-01")]
    {
        let project = Project::with_gauge();
        project.import("series --gauge fulda --column Q=", &asset("fulda.csv"));
        project.import("gauges", "id,danger_level_m\nfulda,5\n");
        project.import("series --gauge fulda", &format!("date,{column}\n1988-08-01,{value}\n"));
        let on = |date| {
            project.run(&format!("forecast --date {date}"));
            project.serve().get(FORECAST)
        };
        let forecast = on("1988-08-04");
        assert!(
            forecast["severity"] == "unknown" && forecast["reason"].to_string().contains(cause),
            "{forecast}"
        );
        assert_eq!(on("1988-08-20")["severity"], "normal");
    }
}

#[test]
fn a_gauge_that_is_removed_and_imported_again_alerts_again() {
    let project = Project::fulda();
    project.run("forecast --date 1984-02-09");
    project.run("remove fulda --yes");
    project.import("gauges", "id,name,lat,lon,area_km2\nfulda,Fulda,51.19,9.5,2976.41\n");
    project.import("series --gauge fulda", &asset("fulda.csv"));
    project.run("forecast --date 1984-02-09");
    assert_eq!(project.serve().list("/v1/alerts", "alerts").len(), 1);
}

#[test]
fn an_excluded_sensor_does_not_erase_the_readings_that_replace_it() {
    let project = Project::with_gauge();
    project.import("series --gauge fulda --source sensor", "date,q_m3s\n1988-08-01,3\n");
    project.run("exclude --gauge fulda --source sensor --from 1988-08-01 --to 1988-08-09");
    for (source, flow) in [("observer", 400), ("sensor", 3)] {
        project.import(
            &format!("series --gauge fulda --source {source}"),
            &format!("date,q_m3s\n1988-08-02,{flow}\n"),
        );
    }
    assert_eq!(rows(&project.run("export series --gauge fulda").out)[0]["discharge_m3s"], "400");
}

#[test]
fn hourly_logger_files_and_daily_observer_files_both_give_daily_totals() {
    let project = Project::with_gauge();
    let send = |source: &str, time: String| {
        project.import(
            &format!("series --gauge fulda --source {source}"),
            &format!("time,rain\n1988-08-{time},2\n"),
        );
    };
    for hour in (0..51).chain([50, 100]) {
        send("logger", format!("{:02} {:02}:00", 1 + hour / 24, hour % 24));
    }
    for time in ["01 09:00", "02 08:10"] {
        send("observer", time.into());
    }
    let days = rows(&project.run("export series --gauge fulda").out);
    let days = days.iter().filter(|day| !day["precipitation_mm"].is_empty());
    let days: Vec<_> =
        days.map(|day| format!("{} {} {}", day["source"], day["date"], day["precipitation_mm"])).collect();
    assert_eq!(
        days,
        ["logger 1988-08-01 48", "logger 1988-08-02 48", "observer 1988-08-01 2", "observer 1988-08-02 2"]
    );
}

#[test]
fn a_past_days_alerts_come_with_that_days_unknown_gauges() {
    let project = Project::demo();
    project.run("exclude --gauge baskatong --from 1984-01-01 --to 1984-01-19 --what precipitation");
    project.run("forecast --date 1984-01-20");
    project.run("exclude --gauge baskatong --from 1984-01-01 --to 1984-01-19 --what precipitation --undo");
    let server = project.serve();
    let unknown =
        |days| server.get(&format!("/collections/alerts/items?datetime={days}"))["unknown_gauges"].clone();
    assert_eq!(["1984-01-20", "1984-01-20/9999-12-31"].map(unknown), [1, 0]);
}
