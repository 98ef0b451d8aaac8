//! An agency's mornings: an observer's water levels against the official levels, and gaps that must not look like calm.

use crate::morning::{Fulda, says};

/// On a quiet summer day. The official levels are 130 and 190 m³/s.
fn fulda() -> Fulda {
    let mut fulda = Fulda::new();
    fulda.project.import("rating --gauge fulda", "level_m,discharge_m3s\n0,0\n1,20\n3,130\n4,190\n6,400\n");
    fulda.project.import("gauges", "id,warning_level_m,danger_level_m\nfulda,3,4\n");
    fulda.go_to("1988-08-10");
    fulda
}

#[test]
fn todays_level_counts_without_a_time_and_can_be_corrected() {
    let mut fulda = fulda();
    assert_ne!(fulda.series("date,level_m\n1988-08-10,4.2\n").after("run")["severity"], "normal");
    assert_eq!(fulda.after("accept --gauge fulda --from 1988-08-10")["issue_date"], "1988-08-10");
    assert_eq!(fulda.after("run")["severity"], "danger");
    let bulletin = fulda.project.run("bulletin").out;
    assert!(bulletin.contains("carried 211 m³/s") && !bulletin.contains("Likeliest day"), "{bulletin}");
    assert_eq!(
        fulda.series("date,level_m\n1988-08-10,0.8\n").after("run")["high_reading"],
        serde_json::Value::Null
    );
}

#[test]
fn yesterdays_peak_counts_although_its_daily_mean_is_low() {
    let csv = "time,level_m\n1988-08-09 00:00,0.8\n1988-08-09 06:00,2.2\n1988-08-09 12:00,4.2\n1988-08-09 18:00,2\n1988-08-10 00:00,1\n";
    let mut fulda = fulda();
    fulda.series(csv).project.run("accept --gauge fulda --from 1988-08-09");
    assert_eq!(fulda.after("run")["severity"], "danger");
}

#[test]
fn a_high_level_beside_a_low_flow_is_not_normal() {
    let forecast = fulda().series("date,level_m\n1988-08-09,4.2\n").after("run");
    assert_eq!([&forecast["severity"], &forecast["reason_code"]], ["unknown", "level_above_flow"]);
}

#[test]
fn official_levels_that_no_flood_can_reach_hide_no_flood() {
    let mut fulda = fulda();
    fulda.project.import("gauges", "id,warning_level_m,danger_level_m\nfulda,13,14\n");
    let forecast = fulda.go_to("1984-02-09").after("run");
    assert_eq!(forecast["high_reading"]["return_period_years"], 5.0);
    assert!(says(&forecast, "degraded_reasons", "another datum"), "{forecast}");
}

#[test]
fn a_trigger_is_listed_as_unknown_once_its_forecast_is_out_of_date() {
    let mut fulda = fulda();
    fulda.project.run("forecast");
    assert!(fulda.project.run("subscription list").out.contains("not met"));
    assert!(fulda.go_to("1988-08-20").project.run("subscription list").out.contains("unknown"));
}

#[test]
fn the_bulletin_counts_the_degraded_forecasts_of_its_region() {
    let counts =
        |fulda: &Fulda, command: &str| fulda.project.run(command).out.contains("could miss a flood: 1.");
    let mut fulda = fulda();
    fulda.project.import("gauges", "id,lat,lon,area_km2\nfar,10.5,10.5,100\n");
    fulda.project.run("forecast");
    assert!(!counts(&fulda, "bulletin"));
    // The weather record ends with 1988.
    fulda.go_to("1989-01-04").project.run("forecast");
    assert!(counts(&fulda, "bulletin") && !counts(&fulda, "bulletin --bbox 10,10,11,11"));
}
