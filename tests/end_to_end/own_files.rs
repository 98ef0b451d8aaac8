//! An agency's own files: water levels, official thresholds, broken sensors and other people's formats.

use std::fmt::Write;

use gauges::{M3S_PER_CFS, Period};
use serde_json::json;

use crate::{
    harness::{Project, asset, finish, number, rows},
    reference::sample,
};

const REPLAY: &str = "forecast --date 1984-02-08 --weather climatology";
/// A metre for each 100 m³/s, from 1 m.
const RATING: &str = "Level (cm);Flow (m³/s)\n100;0\n200;100\n300;200\n";

/// The Fulda, with its flow as levels.
fn with_levels() -> Project {
    let (project, mut levels) = (Project::with_gauge(), String::from("date,rain,temp,stage_m\n"));
    for line in asset("fulda.csv").lines().skip(2) {
        let cells: Vec<&str> = line.split(',').collect();
        writeln!(
            levels,
            "{},{},{},{:.4}",
            cells[0],
            cells[4],
            cells[3],
            1.0 + cells[5].parse::<f64>().unwrap() / 100.0
        )
        .unwrap();
    }
    assert!(project.import("series --gauge fulda", &levels).err.contains("give no flow until"));
    project
}

#[test]
fn levels_become_readings_and_thresholds_only_through_a_rating() {
    let project = with_levels();
    assert!(
        project
            .import("gauges", "id,warning_m,danger_level_cm\nfulda,2.2,9000\n")
            .err
            .contains("cannot be used yet")
    );
    project.run(REPLAY);
    let server = project.serve();
    let forecast = server.get("/v1/gauges/fulda/forecast");
    assert_eq!(
        (&forecast["inputs"]["reading"], &forecast["thresholds"]["basis"], &forecast["degraded"]),
        (&json!(null), &json!("model"), &json!(true))
    );

    project.write("rating.csv", RATING);
    assert!(project.refusal("import rating rating.csv --gauge fulda").contains("90 m is far outside"));
    project.import("gauges", "id,danger_m3s\nfulda,900\n");
    project.run("import rating rating.csv --gauge fulda");
    project.run(REPLAY);
    let forecast = server.get("/v1/gauges/fulda/forecast");
    assert_eq!(
        (&forecast["severity"], &forecast["thresholds"]["basis"], &forecast["degraded"]),
        (&json!("warning"), &json!("official"), &json!(false))
    );
    let level = &forecast["thresholds"]["levels"][0];
    assert!(level["level_m"] == 2.2 && (level["discharge_m3s"].as_f64().unwrap() - 120.0).abs() < 1e-6);
    assert!((forecast["inputs"]["reading"]["discharge_m3s"].as_f64().unwrap() - 162.0).abs() < 1e-3);
    let days = project.forecast_of("fulda", "1984-02-08");
    assert_eq!(days.len(), 15);
    for day in &days {
        assert!(
            (number(day, "q50_m") - 1.0 - number(day, "q50_m3s") / 100.0).abs() < 1e-3
                && day["basis"] == "official"
        );
        assert_eq!(day["beyond_rating"] == "true", number(day, "q95_m3s") > 200.0);
    }
    assert_eq!(days[0]["beyond_rating"], "true");
    project.write("input.csv", "date,stage_m\n1984-02-07,262\n");
    assert!(
        project.refusal("import series input.csv --gauge fulda").contains("check the unit and the datum")
    );
}

#[test]
fn excluded_days_stay_excluded_after_an_import_until_the_exclusion_is_undone() {
    let project = Project::fulda();
    let spike = "date,q_m3s\n1984-06-30,2000\n";
    let severity = || {
        project.run("forecast --date 1984-07-01 --weather climatology");
        project.forecast_of("fulda", "1984-07-01")[0]["severity"].clone()
    };
    project.run("exclude --gauge fulda --from 1984-06-29 --to 1984-07-05 --reason stuck");
    project.import("series --gauge fulda", spike);
    assert_eq!(severity(), "normal");
    assert!(
        project
            .run("exclude --gauge fulda --from 1984-06-30 --to 1984-06-30 --undo")
            .out
            .contains("1984-07-01  1984-07-05")
    );
    project.run("accept --gauge fulda --from 1984-06-30");
    assert_eq!(severity(), "extreme");
}

#[test]
fn a_fews_ensemble_of_hourly_rain_drives_the_forecast() {
    let (project, mut xml) = (
        Project::fulda(),
        String::from("<TimeSeries xmlns='http://www.wldelft.nl/fews/PI'><timeZone>0.0</timeZone>"),
    );
    for (member, (kind, parameter, unit)) in (1961..1973).flat_map(|member| {
        [("accumulative", "P.fc", "mm"), ("instantaneous", "T.fc", "oC")].map(|own| (member, own))
    }) {
        write!(
            xml,
            "<series><header><type>{kind}</type><locationId>fulda</locationId><parameterId>{parameter}</parameterId><ensembleId>EPS</ensembleId>\
             <ensembleMemberIndex>{member}</ensembleMemberIndex><forecastDate date='1984-02-07' time='12:00:00'/><missVal>NaN</missVal><units>{unit}</units></header>"
        )
        .unwrap();
        for (day, hour) in "1984-02-08..1984-02-15"
            .parse::<Period>()
            .unwrap()
            .days()
            .flat_map(|day| (0..24).map(move |hour| (day, hour)))
        {
            write!(
                xml,
                "<event date='{day}' time='{hour:02}:00:00' value='{}' flag='0'/>",
                f64::from(member - 1961) / 10.0
            )
            .unwrap();
        }
        xml += "</series>";
    }
    project.import("series --source eps", &(xml + "</TimeSeries>"));
    assert!(project.run("forecast --date 1984-02-08").out.contains("eps weather"));
    let members = rows(&project.run("export weather --date 1984-02-08").out);
    assert_eq!(
        (members.len(), number(&members[171], "precipitation_mm"), number(&members[171], "temperature_c")),
        (180, 26.4, 1.1)
    );
    let observed = rows(&project.run("export series --gauge fulda").out);
    assert_eq!(observed.len(), 3653);
    assert!(observed.iter().all(|row| row["source"] == "file"));
}

#[test]
#[ignore = "needs FLOODCAST_TEST_SAMPLES"]
fn agencies_own_files_are_read() {
    let project = Project::in_2027();
    let with_file =
        |command: &str, name: &str, code| finish(project.command(command).arg(sample(name)), &[code]);
    let series = |gauge: &str| rows(&project.run(&format!("export series --gauge {gauge}")).out);
    with_file("import series", "grdc/9999001_Q_Day.Cmd.txt", 0);
    assert_eq!(
        (series("9999001")[1]["date"].as_str(), number(&series("9999001")[1], "discharge_m3s")),
        ("2019-12-02", 41.665)
    );
    assert_eq!(project.serve().get("/v1/gauges/9999001")["properties"]["area_km2"], 2345.0);

    project.import("gauges", "id,lat,lon,area_km2\n02177000,34.8,-83.3,536\nFAKE1,1,1,100\ndelfzijl,53,7,100\nrwanda,-2,29,50\nsalvador,13.7,-89.6,50\n");
    with_file("import series", "usgs/legacy-daily.rdb", 0);
    assert!(
        series("02177000").len() == 31
            && (number(&series("02177000")[17], "discharge_m3s") - 1470.0 * M3S_PER_CFS).abs() < 1e-4
    );
    assert!(with_file("frequency", "usgs/legacy-peaks.rdb", 0).err.contains("20 annual peaks"));
    assert!(
        with_file("import series", "fews/ensemble.xml", 1).err.contains("it is a model's, and no reading")
    );
    assert!(with_file("import series", "fews/timeseries.json", 1).err.contains("its parameter is not known"));
    assert!(with_file("import series", "fews/timeseries.xml", 1).err.contains("no gauge \"CMB_03751-21\""));

    // ERA5-Land's rain at 00 UTC is the total of the day before. The later hours do not complete a day, and
    // a single temperature does not give a daily mean.
    with_file("import grid --source rwanda", "ecmwf/era5-land-20160101-hourly.nc", 0);
    with_file("import grid --source salvador", "ecmwf/era5-land-20251012-zipped.nc", 0);
    let shown = |gauge| {
        series(gauge)
            .iter()
            .map(|row| {
                format!("{} {:.5} {}", row["date"], row["precipitation_mm"], !row["temperature_c"].is_empty())
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(shown("rwanda"), ["2015-12-31 1.046 false", "2016-01-01  true"]);
    assert_eq!(shown("salvador"), ["2025-10-11 11.56 false"]);
    assert!(with_file("import grid", "ecmwf/ifs-20260716-12z-24h-tp.grib2", 1).err.contains("no whole day"));
}
