//! Archived weather forecasts: the real GraphCast ones of Caravan MultiMet.

use std::{fs, path::Path, process::Command};

use crate::{
    harness::{Project, Row, finish, number, rows},
    reference::{data_set, import},
};

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn multimet_is_read_as_zarr_python_reads_it() {
    let project = Project::in_2027();
    import(&project, "caravan");
    let days =
        rows(&project.run("export series --gauge hysets_01075000 --from 2016-04-19 --to 2016-04-19").out);
    let rain = days.iter().find(|day| day["source"] == "multimet-era5-land").unwrap();
    assert!((number(rain, "precipitation_mm") - 8.5148).abs() < 1e-4);

    let archives = project.with_store(async |store| {
        store.archives("lamah_1145", "2016-04-19..2016-04-19".parse().unwrap()).await.unwrap()
    });
    let weeks: Vec<_> = archives["graphcast"].values().collect();
    assert_eq!(weeks[0].len(), 10);
    // The store has -0.08875 at lead 3.
    let expected = [0.177_849_3, 0.040_619_526, 0.0, 3.747_226_7, 13.569_103, 2.720_019_8, 3.736_21];
    assert_eq!(
        weeks
            .iter()
            .map(|week| week[..7].iter().map(|day| day.precipitation_mm).collect::<Vec<_>>())
            .collect::<Vec<_>>(),
        [expected]
    );
}

fn copy(from: &Path, to: &Path) {
    finish(Command::new("cp").arg("-R").arg(from).arg(to), &[0]);
}

fn with_copy_of_caravan() -> Project {
    let project = Project::in_2027();
    copy(&data_set("caravan"), &project.path("caravan"));
    project
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn other_variables_and_units_are_not_read_as_rain_or_temperature() {
    let project = with_copy_of_caravan();
    let store = project.path("caravan/ERA5_LAND/timeseries.zarr");
    let rain = store.join("era5land_total_precipitation");
    fs::remove_file(store.join(".zmetadata")).unwrap();
    for (file, from, to, cause) in [
        (".zattrs", "{", r#"{"units": "m", "#, "is in \"m\""),
        (".zarray", r#""NaN""#, "null", "with a fill value"),
        (".zarray", "<f4", "<i4", "era5land_total_precipitation"),
    ] {
        let clean = fs::read_to_string(rain.join(file)).unwrap();
        fs::write(rain.join(file), clean.replacen(from, to, 1)).unwrap();
        assert!(project.refusal("import caravan caravan").contains(cause), "{to}");
        fs::write(rain.join(file), clean).unwrap();
    }
    copy(&rain, &store.join("era5land_dewpoint_temperature_2m"));
    project.run("import caravan caravan");
    let days = rows(&project.run("export series --gauge lamah_1145 --from 2016-04-19 --to 2016-04-19").out);
    assert_eq!(days.iter().find(|day| day["source"] == "multimet-era5-land").unwrap()["temperature_c"], "");
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn a_damaged_store_is_refused_and_not_read_as_dry_days() {
    let project = with_copy_of_caravan();
    let chunk = project.path("caravan/GRAPHCAST/timeseries.zarr/graphcast_total_precipitation/0.0.0");
    fs::write(&chunk, &fs::read(&chunk).unwrap()[..5000]).unwrap();
    assert!(project.refusal("import caravan caravan").contains("GRAPHCAST/timeseries.zarr"));
    assert!(project.refusal("export series --gauge lamah_1145").contains("no gauge"));
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn the_river_model_learns_a_forecasts_errors() {
    let project = Project::in_2027();
    import(&project, "caravan");
    assert!(project.refusal("forecast --date 2017-05-05 --weather gfs").contains("simulated, graphcast"));
    assert!(
        project
            .run("train river --to 2015-12-31 --steps 1 --out early")
            .err
            .contains("too few training days")
    );

    // One year of forecasts gives too few validation days, so earlier days are held out too.
    let tuned =
        project.run("train river --init builtin --from 2012-01-01 --to 2017-01-31 --steps 2 --out tuned");
    assert!(tuned.out.contains("..2016-01-09 and 2016-07-22..2017-01-31"), "{}", tuned.out);

    assert!(
        project
            .run("train river --from 2005-01-01 --to 2017-01-31 --steps 300")
            .out
            .contains("--weather graphcast")
    );
    project.write("flowing.txt", "lamah_1145\nhysets_01075000\n");
    let [observed, graphcast, climatology] = ["observed", "graphcast", "climatology"].map(|weather| {
        let scope = "--from 2017-02-10 --to 2017-12-31 --leads 3 --gauges flowing.txt";
        project.run(&format!(
            "evaluate river {scope} --weather {weather} --scores scores.csv --series {weather}.csv"
        ));
        project.table("scores.csv").iter().map(|gauge| number(gauge, "crps_m3s").ln()).sum::<f64>()
    });
    assert!(observed < climatology && graphcast < climatology, "{observed} {graphcast} {climatology}");
    let width = |file: &str| -> f64 {
        project.table(file).iter().map(|day| number(day, "q95_m3s") - number(day, "q05_m3s")).sum()
    };
    assert!(width("graphcast.csv") > width("observed.csv"));

    let issued = project.run("forecast --date 2017-05-05 --weather graphcast");
    assert!(
        issued.err.contains("camelsch_4003 is unknown: graphcast has no whole forecast"),
        "{}",
        issued.err
    );
    let is_same = |day: &Row| day["gauge_id"] == "lamah_1145" && day["issue_date"] == "2017-05-05";
    let reforecast = project.table("graphcast.csv").into_iter().find(is_same).unwrap();
    let live = &project.forecast_of("lamah_1145", "2017-05-05")[2];
    assert!((number(live, "q95_m3s") / number(&reforecast, "q95_m3s") - 1.0).abs() < 1e-5);
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn the_default_error_model_gives_graphcast_a_fair_spread_that_grows() {
    let project = Project::in_2027();
    import(&project, "caravan");
    project.run("evaluate weather --weather graphcast --from 2017-01-01 --to 2017-12-31 --members 16 --scores scores.csv");
    let rain: Vec<Row> =
        project.table("scores.csv").into_iter().filter(|row| row["variable"] == "precipitation_mm").collect();
    for lead in &rain {
        assert!(
            number(lead, "crps") < number(lead, "crps_climatology")
                && (0.9..1.4).contains(&number(lead, "spread_skill")),
            "{lead:?}"
        );
    }
    let spread = |lead: &Row| number(lead, "rmse") * number(lead, "spread_skill");
    assert!(rain.len() == 7 && spread(&rain[6]) > 1.3 * spread(&rain[0]));
}
