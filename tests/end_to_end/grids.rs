//! The emulator on a real grid: the Iberia reanalysis, and three French rivers under it.

use std::fs;

use crate::{
    harness::{Project, Row, finish, number, rows},
    reference::data_set,
};

const RIVERS: [&str; 3] = ["K134181001", "K265401001", "K731261001"];

fn iberia() -> Project {
    let project = Project::empty();
    finish(project.command("import grid").arg(data_set("iberia/ncep-daily.nc")), &[0]);
    project
}

fn score<'a>(scores: &'a [Row], variable: &str, lead: &str) -> &'a Row {
    scores.iter().find(|row| row["variable"] == variable && row["lead_days"] == lead).unwrap()
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn every_backbone_and_objective_beats_persistence_and_climatology() {
    let project = iberia();
    for options in [
        "--backbone graph --storms 1",
        "--backbone swin",
        "--backbone unetr",
        "--backbone afno",
        "--objective mse",
        "--objective diffusion",
    ] {
        project.run(&format!(
            "train weather --from 1985-01-01 --to 1994-12-31 --steps 300 --rollout 1 {options}"
        ));
        project.run(
            "evaluate weather --from 1996-01-01 --to 1998-12-31 --every 5 --leads 1 --scores scores.csv",
        );
        let scores = project.table("scores.csv");
        let height = score(&scores, "zg500", "1");
        let baseline = number(height, "rmse_persistence").min(number(height, "rmse_climatology"));
        assert!(number(height, "rmse") < 0.95 * baseline, "{options}: {height:?}");
        assert_eq!(height["spread_skill"].is_empty(), options.ends_with("mse"));
    }
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn steps_of_several_days_work_only_if_the_emulator_was_trained_on_them() {
    let project = iberia();
    project
        .run("train weather --from 1985-01-01 --to 1994-12-31 --steps 300 --objective mse --max-step-days 3");
    let evaluate =
        "evaluate weather --from 1996-01-01 --to 1998-12-31 --every 5 --leads 1,3,4 --scores scores.csv";
    assert!(project.refusal(&format!("{evaluate} --step-days 4")).contains("--max-step-days 4"));
    let [short, long] = [1, 3].map(|days| {
        project.run(&format!("{evaluate} --step-days {days}"));
        project.table("scores.csv")
    });
    assert_eq!(score(&short, "zg500", "1"), score(&long, "zg500", "1"));
    let [short, long] = [&short, &long].map(|scores| score(scores, "zg500", "3"));
    assert!(short != long && number(long, "rmse") < number(long, "rmse_climatology"), "{long:?}");
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn a_grid_forecast_is_corrected_to_the_climate_of_each_basin() {
    let project = iberia();
    project.import("gauges", &fs::read_to_string(data_set("iberia/gauges.csv")).unwrap());
    for river in RIVERS {
        project.import(
            &format!("series --gauge {river}"),
            &fs::read_to_string(data_set(&format!("iberia/basins/{river}.csv"))).unwrap(),
        );
    }
    project.import("gauges", "id,name,lat,lon,area_km2\nfulda,Fulda,51.19,9.5,2976.41\n");
    project.import("series --gauge fulda", &crate::harness::asset("fulda.csv"));
    project.run("train weather --from 1979-01-01 --to 1987-12-31 --steps 700");
    assert!(
        project
            .refusal("export weather --date 1988-06-01 --gauge fulda --weather emulator")
            .contains("outside the emulator's grid")
    );
    assert!(
        project
            .refusal("forecast --date 2011-03-01 --weather emulator")
            .contains("\"grid\" has no precipitation and temperature here on 2011-02-28")
    );

    // The Couze Pavin lies in the mountains, and its cell has a fraction of its rain.
    let mean = |days: &[Row], column: &str| {
        days.iter().map(|day| number(day, column)).sum::<f64>() / days.len() as f64
    };
    let members = |date: String| {
        rows(&project.run(&format!("export weather --date {date} --gauge {} --members 100", RIVERS[1])).out)
    };
    let drawn: Vec<Row> = (1..=12)
        .flat_map(|month| members(format!("2010-{month:02}-10")))
        .filter(|day| day["lead_days"] == "7")
        .collect();
    let observed = rows(&project.run(&format!("export series --gauge {} --to 2009-12-31", RIVERS[1])).out);
    let observed: Vec<Row> = observed.into_iter().filter(|day| day["source"] == "file").collect();
    let rain = mean(&drawn, "precipitation_mm") / mean(&observed, "precipitation_mm");
    let heat = mean(&drawn, "temperature_c") - mean(&observed, "temperature_c");
    assert!((0.75..1.3).contains(&rain) && heat.abs() < 1.0, "{rain} {heat}");

    project.run("forecast --date 2003-12-03 --members 16 --no-adaptation");
    project.run(
        "evaluate river --from 2003-11-20 --to 2003-12-31 --leads 3 --series series.csv --no-adaptation",
    );
    let is_same = |day: &Row| day["gauge_id"] == RIVERS[0] && day["issue_date"] == "2003-12-03";
    let reforecast = project.table("series.csv").into_iter().find(is_same).unwrap();
    assert!(
        (number(&project.forecast_of(RIVERS[0], "2003-12-03")[2], "q95_m3s")
            / number(&reforecast, "q95_m3s")
            - 1.0)
            .abs()
            < 1e-5
    );

    let before = members("2005-07-01".into());
    project.import(
        &format!("series --gauge {}", RIVERS[1]),
        "date,precipitation_mm\n2005-07-01,300\n2006-07-01,300\n",
    );
    assert!(before == members("2005-07-01".into()), "later weather reached a forecast");
}
