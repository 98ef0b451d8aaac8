//! Losing an input never lowers or ends an alert, or clears a trigger.

use std::{fmt::Write, fs};

use serde_json::{Value, json};

use crate::{
    harness::{Project, asset, number},
    morning::{FORECAST, Fulda, rain, says},
    pi_forecast::Days,
};

const STORM: [f64; 7] = [0.0, 60.0, 90.0, 40.0, 0.0, 0.0, 0.0];

/// Twelve members that agree on this rain.
fn ensemble(days: &[f64]) -> Vec<Days> {
    (0..12).map(|n| rain(&days.iter().map(|mm| mm + 0.1 * f64::from(n)).collect::<Vec<_>>())).collect()
}

#[test]
fn a_run_with_a_worse_weather_source_keeps_an_alert_and_its_trigger() {
    let mut fulda = Fulda::new();
    assert_eq!(fulda.go_to("1988-01-10").weather(ensemble(&STORM)).after("run")["severity"], "extreme");
    for (date, weather) in
        [("1988-01-10", "climatology"), ("1988-01-11", "climatology"), ("1988-01-12", "emulator")]
    {
        let forecast = fulda.go_to(date).after(&format!("forecast --weather {weather}"));
        assert!(
            forecast["severity"] == "unknown" && says(&forecast, "reason", "extreme alert is held"),
            "{forecast}"
        );
        let alerts = fulda.open_alerts();
        assert!(
            alerts[0]["severity"] == "extreme" && says(&alerts[0], "reason", "worse weather"),
            "{alerts:?}"
        );
    }
    assert_eq!(fulda.kinds(), ["alert.opened gauge.dark", "trigger.activated trigger.unknown"]);
    assert_eq!(fulda.go_to("1988-01-13").weather(ensemble(&[0.0; 7])).after("run")["severity"], "normal");
    assert_eq!(
        fulda.kinds(),
        ["alert.opened gauge.dark gauge.back alert.ended", "trigger.activated trigger.unknown trigger.back"]
    );
}

#[test]
fn an_emulator_that_is_gone_or_broken_ends_no_alert() {
    for is_gone in [true, false] {
        let mut fulda = Fulda::new();
        fulda.go_to("1984-02-09").after("run");
        let model = fulda.project.path("models/weather.safetensors");
        if is_gone { fs::remove_file(&model) } else { fs::write(&model, &fs::read(&model).unwrap()[..1000]) }
            .unwrap();
        let forecast = fulda.go_to("1984-02-14").after("run");
        assert!(
            forecast["severity"] == "unknown" && says(&forecast, "reason", "worse weather"),
            "{forecast}"
        );
        assert!(
            says(&forecast, "degraded_reasons", "fell back on climatology") && fulda.open_alerts().len() == 1
        );
    }
}

#[test]
fn yesterdays_forecast_and_a_short_one_are_used_for_the_days_that_they_cover() {
    for [week, five_days] in
        [[vec![rain(&STORM)], vec![rain(&STORM[..5])]], [ensemble(&STORM), ensemble(&STORM[..5])]]
    {
        let mut fulda = Fulda::new();
        // The river model trusts a single forecast only partly, so a lower chance must be enough.
        fulda.project.write("floodcast.toml", "members = 16\ndeliver = false\nalert_probability = 0.1");
        fulda.go_to("1988-01-10").weather(week).after("run");
        let shown = |forecast: Value| {
            json!([
                forecast["severity"],
                forecast["weather"],
                forecast["days"].as_array().unwrap().len(),
                forecast["degraded"]
            ])
        };
        for command in ["run", "forecast --weather nwp"] {
            assert_eq!(shown(fulda.go_to("1988-01-11").after(command)), json!(["extreme", "nwp", 6, true]));
        }
        let short = fulda.go_to("1988-02-20").weather(five_days).after("run");
        assert_eq!(short["degraded_reasons"], json!(["its weather covers only 5 of the 7 days ahead"]));
        assert_eq!(shown(short), json!(["extreme", "nwp", 5, true]));
        for format in ["csv", "geojson", "netcdf", "fews-xml"] {
            fulda.project.run(&format!("export forecast --format {format} --out short"));
        }
        let weather = fulda.project.run("export weather").out;
        assert!(weather.lines().count() > 1 && !weather.contains("NaN"), "{weather}");
    }
}

#[test]
fn a_degraded_forecast_fires_a_trigger_and_says_so() {
    for has_gap in [true, false] {
        let mut fulda = Fulda::new();
        if has_gap {
            fulda.project.run("exclude --gauge fulda --what precipitation --from 1984-02-01 --to 1984-02-01");
        } else {
            fulda.go_to("1983-06-01").weather(vec![rain(&[1.0; 7])]);
        }
        assert_eq!(fulda.go_to("1984-02-09").after("run")["degraded"], true);
        let [_, news] = fulda.news();
        assert!(
            news.len() == 1
                && news[0]["kind"] == "trigger.activated"
                && news[0]["gauges"][0]["degraded"] == true,
            "{news:?}"
        );
    }
}

#[test]
fn this_mornings_readings_raise_the_severity_and_one_spike_among_them_does_not() {
    let readings = |flow: &dyn Fn(u32) -> f64| {
        (0..32).fold(String::from("time,flow (m3/s)\n"), |mut csv, step| {
            writeln!(csv, "1988-08-10 {:02}:{:02},{}", step / 4, step % 4 * 15, flow(step)).unwrap();
            csv
        })
    };
    let mut fulda = Fulda::new();
    for (spike_at, expected) in [(10, "normal"), (31, "unknown")] {
        let csv = readings(&|step| if step == spike_at { 1500.0 } else { 15.0 });
        assert_eq!(fulda.go_to("1988-08-10").series(&csv).after("run")["severity"], expected);
    }
    let forecast = fulda.series(&readings(&|step| 15.0 + 15.0 * f64::from(step))).after("run");
    assert_eq!(
        json!([
            forecast["severity"],
            forecast["high_reading"]["date"],
            forecast["high_reading"]["discharge_m3s"]
        ]),
        json!(["extreme", "1988-08-10", 480.0])
    );
    assert_eq!(fulda.after("exclude --gauge fulda --from 1988-08-10")["severity"], "normal");
}

#[test]
fn an_official_warning_level_keeps_the_higher_fitted_levels_and_is_compared_with_corrected_flows() {
    let mut fulda = Fulda::new();
    fulda.project.import("gauges", "id,warning_m3s\nfulda,200\n");
    let forecast = fulda.go_to("1984-02-09").after("run");
    let levels = &forecast["thresholds"]["levels"];
    assert_eq!(
        json!([
            forecast["severity"],
            levels[0]["discharge_m3s"],
            levels[1]["return_period_years"],
            levels[2]["severity"]
        ]),
        json!(["danger", 200.0, 5.0, "extreme"])
    );

    let replay = "forecast --date 1984-02-08 --no-assimilation";
    let median = |project: &Project| {
        number(
            &crate::harness::rows(&project.run("export forecast --kind replay --date 1984-02-08").out)[0],
            "q50_m3s",
        )
    };
    fulda.project.run(replay);
    let (corrected, forecast) =
        (median(&fulda.project), fulda.project.serve().get(&format!("{FORECAST}?issued=1984-02-08")));
    fulda.project.import("gauges", "id,warning_m3s\nfulda,\n");
    fulda.project.run(replay);
    let (raw, factor) = (median(&fulda.project), forecast["inputs"]["bias_factor"].as_f64().unwrap());
    assert!(
        factor > 1.1 && corrected > 200.0 && (corrected / raw / factor - 1.0).abs() < 1e-5,
        "{raw} {corrected}"
    );
    assert!(forecast["severity"] != "unknown" && forecast["severity"] != "normal", "{forecast}");
}

#[test]
fn a_gauge_without_a_flow_record_cannot_use_a_threshold_given_as_a_flow() {
    let project = Project::with_gauge();
    project.import("series --gauge fulda --column Q=", &asset("fulda.csv"));
    project.import("gauges", "id,warning_m3s\nfulda,500\n");
    project.run("forecast --date 1984-02-08");
    assert!(says(&project.serve().get(FORECAST), "reason", "cannot be compared with the official levels"));
    project.write("trigger.toml", "name = 'act'\ngauges = ['fulda']\ndischarge_m3s = 100\nprobability = 0.5");
    let refusal = project.refusal("subscribe --trigger trigger.toml --webhook https://example.org");
    assert!(
        refusal.contains("100 m³/s cannot be judged there") && refusal.contains("return_period_years"),
        "{refusal}"
    );
}

#[test]
fn subscribers_are_notified_when_the_river_reaches_the_forecast_level() {
    let mut fulda = Fulda::new();
    fulda.go_to("1984-02-07").weather(vec![rain(&[60.0, 40.0, 5.0, 0.0, 0.0, 0.0, 0.0])]).after("run");
    fulda.go_to("1984-02-09").weather(vec![rain(&[60.0, 40.0, 5.0, 0.0, 0.0, 0.0, 0.0])]).after("run");
    assert_eq!(fulda.kinds(), ["alert.opened alert.reached", "trigger.activated trigger.reached"]);
}

#[test]
fn a_gauge_is_verified_only_for_the_weather_and_readings_that_were_scored() {
    let mut fulda = Fulda::new();
    let confidence =
        |fulda: &mut Fulda, command| fulda.go_to("1988-08-20").after(command)["confidence"].clone();
    assert_eq!(confidence(&mut fulda, "run"), "verified");
    assert_eq!(confidence(&mut fulda, "forecast --weather climatology"), "unverified");
    fulda.project.run("exclude --gauge fulda --from 1988-08-01");
    assert_eq!(confidence(&mut fulda, "run"), "unverified");
}

#[test]
fn a_training_basin_is_recognised_by_position_and_area_and_not_by_id() {
    let project = Project::empty();
    // The Piscataquis, which the built-in model knows as 01031500, and a German gauge with a Swiss one's id.
    project.import("gauges", "id,lat,lon,area_km2\nours,45.175,-69.315,772\n2009,51.19,9.5,2976\n");
    for id in ["ours", "2009"] {
        project.import(&format!("series --gauge {id}"), &asset("fulda.csv"));
    }
    project.run("evaluate river --from 1988-01-01 --leads 0 --scores scores.csv");
    let known: Vec<_> = project
        .table("scores.csv")
        .iter()
        .map(|row| format!("{} {}", row["gauge_id"], row["in_training"]))
        .collect();
    assert_eq!(known, ["2009 false", "ours true"]);
}
