//! A bad value never raises, lowers or hides a warning.

use std::fmt::Write;

use gauges::Period;
use serde_json::{Value, json};

use crate::{
    harness::{Project, asset, number, rows},
    morning::{FORECAST, Fulda, rain, says},
    pi_forecast::pi_forecast,
};

const SPIKE: &str = "date,q_m3s\n1988-08-09,1500\n";

#[test]
fn a_spike_in_dry_weather_is_unknown_and_notified_until_it_is_confirmed_or_accepted() {
    let mut fulda = Fulda::new();
    let forecast = fulda.go_to("1988-08-10").series(SPIKE).after("run");
    assert!(
        forecast["severity"] == "unknown" && says(&forecast, "reason", "1500 m³/s on 1988-08-09 is suspect"),
        "{forecast}"
    );
    assert_eq!(fulda.kinds(), ["gauge.dark gauge.suspect", "trigger.unknown"]);
    assert_eq!(fulda.news()[0][1]["gauges"][0]["suspect"]["value"], 1500.0);

    let day =
        &rows(&fulda.project.run("export series --gauge fulda --from 1988-08-09 --to 1988-08-09").out)[0];
    assert_eq!([&day["discharge_m3s"], &day["suspect"]], ["1500", "spike"]);
    let observed = fulda.project.serve().get("/v1/gauges/fulda/observations?from=1988-08-09&limit=1");
    assert_eq!(observed["observations"][0]["suspect"], json!(["spike"]));
    assert!(fulda.project.run("accept --gauge fulda").out.contains("1988-08-09  spike"));

    assert_eq!(fulda.after("accept --gauge fulda --from 1988-08-09")["severity"], "extreme");
    fulda.project.run("accept --gauge fulda --from 1988-08-09 --undo");
    assert_eq!(
        fulda.go_to("1988-08-11").series("date,q_m3s\n1988-08-10,1400\n").after("run")["severity"],
        "extreme"
    );
}

#[test]
fn a_spike_of_years_ago_is_left_out_of_thresholds_scores_and_training() {
    let results = |fault: &str| {
        let project = Project::fulda();
        project.write("input.csv", "date,q_m3s\n1981-07-10,3000\n");
        project.run(fault);
        project.run("forecast --date 1988-08-10");
        project.run("evaluate river --from 1981-07-01 --to 1981-07-31 --leads 0 --no-assimilation --scores scores.csv");
        project.run("train river --steps 2 --cells 16 --out model");
        let two_year =
            project.serve().get(FORECAST)["thresholds"]["levels"][0]["discharge_m3s"].as_f64().unwrap();
        let score = project.table("scores.csv").remove(0);
        (
            two_year.round(),
            score["n_days"].clone(),
            score["nse"].clone(),
            std::fs::read(project.path("model")).unwrap(),
        )
    };
    let spiked = results("import series input.csv --gauge fulda");
    assert_eq!((spiked.0, spiked.1.as_str()), (235.0, "30"));
    assert!(spiked == results("exclude --gauge fulda --from 1981-07-10 --to 1981-07-10"));
}

#[test]
fn a_sensor_that_dies_or_sticks_at_the_peak_ends_no_alert() {
    for value in [0, 360] {
        let mut fulda = Fulda::new();
        assert_eq!(fulda.go_to("1984-02-09").after("run")["severity"], "danger");
        let mut forecast = Value::Null;
        for day in 10..22 {
            forecast = fulda
                .go_to(&format!("1984-02-{day}"))
                .series(&format!("date,q_m3s\n1984-02-{:02},{value}\n", day - 1))
                .after("run");
            assert_eq!(fulda.open_alerts()[0]["ending"], Value::Null);
        }
        assert!(forecast["severity"] == "unknown" && says(&forecast, "reason", "is suspect"), "{forecast}");
        let [alerts, _] = fulda.kinds();
        assert!(
            alerts.contains("alert.opened") && !alerts.contains("ended") && !alerts.contains("fell"),
            "{alerts}"
        );
    }
}

#[test]
fn rain_with_a_lost_decimal_point_is_suspect_and_a_storm_that_the_river_confirms_is_not() {
    let mut fulda = Fulda::new();
    let forecast = fulda.go_to("1988-08-10").series("date,rain\n1988-08-09,639\n").after("run");
    assert!(
        forecast["severity"] == "unknown" && says(&forecast, "reason", "639 mm on 1988-08-09 is suspect"),
        "{forecast}"
    );
    assert!(forecast["days"][0]["q95_m3s"].as_f64().unwrap() < 50.0);
    let later = fulda.go_to("1988-08-12").after("run");
    assert!(later["severity"] == "normal" && says(&later, "degraded_reasons", "639 mm"), "{later}");

    let record_flood =
        fulda.go_to("1988-09-10").series("date,rain,q_m3s\n1988-09-09,200,1100\n").after("run");
    assert_eq!(json!([record_flood["severity"], record_flood["inputs"]["suspects"]]), json!(["extreme", []]));
}

#[test]
fn running_totals_are_refused_and_identical_members_are_one_forecast() {
    let mut fulda = Fulda::new();
    fulda.go_to("1988-08-10");
    let totals =
        (1..=31).map(|n| rain(&[1.0, 3.0, 3.5, 7.0, 9.0, 9.5, 12.0].map(|mm| mm * f64::from(n)))).collect();
    fulda.project.write("eps.xml", pi_forecast("1988-08-10".parse().unwrap(), &[("fulda", totals)]));
    assert!(fulda.project.refusal("import series eps.xml --source nwp").contains("running totals"));

    let week = rain(&[2.0, 30.0, 12.0, 0.0, 4.0, 0.0, 1.0]);
    let copies = fulda.weather(vec![week.clone(); 31]).after("run");
    let single = Fulda::new().go_to("1988-08-10").weather(vec![week]).after("run");
    assert_eq!(copies["days"].as_array().unwrap().len(), 15);
    assert_eq!(
        copies["inputs"]["continuation"],
        serde_json::json!({"source": "emulator", "from_lead_days": 8})
    );
    assert_eq!(copies["days"], single["days"]);
}

#[test]
fn an_impossible_water_balance_is_reported_and_the_forecast_is_not_verified() {
    for (area_km2, factor) in [(2976.0, 35.3), (29760.0, 1.0)] {
        let mut project = Project::empty();
        project.import("gauges", &format!("id,lat,lon,area_km2\nfulda,51.19,9.5,{area_km2}\n"));
        let mut csv = String::from("date,temp,rain,q_m3s\n");
        for cells in asset("fulda.csv").lines().skip(2).map(|line| line.split(',').collect::<Vec<_>>()) {
            writeln!(
                csv,
                "{},{},{},{}",
                cells[0],
                cells[3],
                cells[4],
                factor * cells[5].parse::<f64>().unwrap()
            )
            .unwrap();
        }
        assert!(project.import("series --gauge fulda", &csv).err.contains("water balance is impossible"));
        project.run("train weather --steps 20 --to 1985-12-31");
        project.run("evaluate river --from 1987-01-01 --leads 1 --members 2");
        project.now = "1988-08-10T06:00:00Z".into();
        project.run("run");
        let forecast = project.serve().get(FORECAST);
        assert!(
            says(&forecast, "degraded_reasons", "water balance is impossible")
                && forecast["confidence"] != "verified",
            "{forecast}"
        );
        project.run("accept --gauge fulda --water-balance");
        project.run("run");
        assert_eq!(project.serve().get(FORECAST)["degraded"], false);
    }
}

#[test]
fn observations_in_the_future_are_refused() {
    let mut project = Project::with_gauge();
    project.now = "1988-08-10T12:00:00Z".into();
    project.write("input.csv", "date,q_m3s\n1988-08-10,15\n1988-08-11,16\n");
    assert!(
        project
            .refusal("import series input.csv --gauge fulda")
            .contains("1988-08-11, which is in the future")
    );
    project.run("import series input.csv --gauge fulda --skip-impossible");
    assert_eq!(rows(&project.run("export series --gauge fulda").out).len(), 1);
    // In New Zealand it is already the 11th.
    project.import("gauges", "id,lat,lon,area_km2\nwaikato,-37.8,175.3,8230\n");
    project.import("series --gauge waikato", "date,q_m3s\n1988-08-11,16\n");
}

#[test]
fn excluding_the_value_that_raised_an_alert_withdraws_it_on_that_day_or_the_next() {
    for (csv, what, days) in
        [(SPIKE, "readings", 0), (SPIKE, "readings", 1), ("date,rain\n1988-08-09,400\n", "precipitation", 0)]
    {
        let mut fulda = Fulda::new();
        fulda.go_to("1988-08-10").series(csv).after("run");
        assert_eq!(fulda.after("accept --gauge fulda --from 1988-08-09")["severity"], "extreme");
        let exclude = format!("exclude --gauge fulda --what {what} --from 1988-08-09 --to 1988-08-09");
        fulda.go_to(&format!("1988-08-1{days}")).after(&exclude);
        assert_eq!(fulda.after("run")["severity"], "normal");
        let ended = fulda.project.serve().list("/v1/alerts?status=all", "alerts");
        assert!(ended.len() == 1 && ended[0]["ending"] == "withdrawn", "{ended:?}");
        let [alerts, trigger] = fulda.kinds();
        assert!(
            alerts.ends_with("alert.withdrawn") && trigger.ends_with("trigger.withdrawn"),
            "{what} {days}: {alerts}; {trigger}"
        );
    }
}

#[test]
fn the_demo_rivers_own_records_have_no_suspect_flood() {
    let project = Project::demo();
    for id in ["fulda", "au-saumon", "baskatong"] {
        let days = rows(&project.run(&format!("export series --gauge {id}")).out);
        let days: Vec<_> = days.iter().filter(|day| !day["discharge_m3s"].is_empty()).collect();
        let highest = days.iter().map(|day| number(day, "discharge_m3s")).fold(0.0, f64::max);
        let suspect: Vec<_> = days.iter().filter(|day| !day["suspect"].is_empty()).collect();
        assert!(days.len() > "1979-01-01..1988-12-30".parse::<Period>().unwrap().len_days());
        assert!(
            200 * suspect.len() < days.len()
                && suspect.iter().all(|day| number(day, "discharge_m3s") < 0.2 * highest),
            "{id}: {suspect:?}"
        );
    }
}
