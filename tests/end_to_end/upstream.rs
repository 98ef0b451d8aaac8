//! A gauge that gets the Fulda's water two days later.

use serde_json::json;

use crate::harness::{Project, asset, number, rows};

/// It has the Fulda's weather, so the river model alone expects its floods too early.
fn nested() -> Project {
    let (project, days) = (Project::fulda(), rows(&asset("fulda.csv")));
    project.import("gauges", "id,lat,lon,area_km2,downstream_id\nmouth,51.4,9.6,3500,\nfulda,,,,mouth\n");
    let line = |days: &[crate::harness::Row]| {
        format!(
            "{},{},{},{}\n",
            days[2]["date"],
            1.2 * number(&days[0], "Q"),
            days[2]["Prec"],
            days[2]["tmean"]
        )
    };
    project.import(
        "series --gauge mouth",
        &format!(
            "date,q_m3s,precipitation_mm,temperature_c\n{}",
            days[1..].windows(3).map(line).collect::<String>()
        ),
    );
    project
}

#[test]
fn upstream_readings_lower_the_error_and_a_dead_gauge_gives_the_plain_forecast() {
    let mut project = nested();
    project.write("mouth.txt", "mouth\n");
    let crps = |options: &str| {
        project.run(&format!("evaluate river --from 1984-01-01 --to 1984-12-31 --leads 2 --weather observed --gauges mouth.txt --scores scores.csv{options}"));
        number(&project.table("scores.csv")[0], "crps_m3s")
    };
    let [with, without] = ["", " --no-upstream"].map(crps);
    assert!(with < 0.6 * without, "{with} against {without}");

    project.now = "1984-02-08T06:00:00Z".into();
    let medians = |command: &str| {
        project.run(&format!("{command} --members 5"));
        project
            .forecast_of("mouth", "1984-02-08")
            .iter()
            .map(|day| number(day, "q50_m3s"))
            .collect::<Vec<_>>()
    };
    let [plain, corrected] = ["forecast --no-upstream", "forecast"].map(medians);
    let inputs = &project.serve().get("/v1/gauges/mouth/forecast")["inputs"];
    assert_eq!(inputs["upstream"], json!([{"gauge_id": "fulda", "travel_days": 2.0}]));
    assert_ne!(plain, corrected);
    project.run("forecast --no-upstream --members 5");
    for shard in 0..4 {
        project.run(&format!("forecast --members 5 --shard {shard}/5"));
    }
    assert_eq!(medians("forecast --shard 4/5"), corrected);
    project.run("exclude --gauge fulda --from 1984-02-07 --to 1984-02-07");
    assert_eq!(medians("forecast"), plain);
    let codes = &project.serve().get("/v1/gauges/mouth/forecast")["degraded_codes"];
    assert!(codes.as_array().unwrap().contains(&json!("no_upstream")), "{codes}");

    project.write("input.csv", "id,downstream_id\nfulda,mouht\n");
    assert!(project.refusal("import gauges input.csv").contains("there is no other gauge with that id"));
}
