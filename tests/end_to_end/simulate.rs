use std::fs;

use crate::{
    evaluate::nse,
    harness::{Project, Row, asset, number, rows},
};

fn simulate(project: &Project, text: &str, options: &str) -> Vec<Row> {
    project.write("weather.csv", text);
    rows(&project.run(&format!("simulate weather.csv {options}")).out)
}

#[test]
fn simulating_a_file_gives_every_day_and_matches_a_project() {
    let bare = Project::empty();
    let days = simulate(&bare, &asset("fulda.csv"), "--area-km2 2976.41");
    assert_eq!(fs::read_dir(bare.path("")).unwrap().count(), 1);
    assert_eq!((days.len(), days.iter().filter(|day| day["spin_up"] == "true").count()), (3653, 365));
    let pairs: Vec<_> =
        days.iter().map(|day| (number(day, "mean_m3s"), number(day, "observed_m3s"))).collect();
    assert!(nse(&pairs) > 0.0, "{}", nse(&pairs));

    let project = Project::fulda();
    project.run(
        "evaluate river --from 1984-02-08 --to 1984-02-08 --leads 0 --no-assimilation --no-adaptation --series series.csv",
    );
    let flood = days.iter().find(|day| day["date"] == "1984-02-08").unwrap();
    assert!(
        (number(flood, "q95_m3s") / number(&project.table("series.csv")[0], "q95_m3s") - 1.0).abs() < 1e-5
    );
}

#[test]
fn extra_weather_variables_are_used_unless_basic_inputs_are_asked_for() {
    let project = Project::fulda();
    let [further, basic] = ["", " --basic-inputs"].map(|option| {
        project.run(&format!("evaluate river --from 1984-06-01 --to 1984-06-01 --leads 0 --no-assimilation --series day.csv{option}"));
        number(&project.table("day.csv")[0], "mean_m3s")
    });
    let line = |day: &Row| format!("{},{},{}\n", day["date"], day["precipitation_mm"], day["temperature_c"]);
    let bare: String = rows(&project.run("export series --gauge fulda").out).iter().map(line).collect();
    let days = simulate(&project, &format!("date,P,T\n{bare}"), "--area-km2 2976.41");
    let bare = number(days.iter().find(|day| day["date"] == "1984-06-01").unwrap(), "mean_m3s");
    assert!(
        (basic / bare - 1.0).abs() < 1e-5 && (further / bare - 1.0).abs() > 1e-3,
        "{further} {basic} {bare}"
    );
}

#[test]
fn a_gap_stays_empty_and_too_little_weather_is_refused() {
    let (project, fulda) = (Project::empty(), asset("fulda.csv"));
    let with_gap: Vec<&str> = fulda.lines().filter(|line| !line.starts_with("01.06.1984")).collect();
    let days = simulate(&project, &with_gap.join("\n"), "--area-km2 2976.41");
    let empty: Vec<&str> =
        days.iter().filter(|day| day["mean_m3s"].is_empty()).map(|day| day["date"].as_str()).collect();
    assert_eq!((empty.len(), empty[0]), (14, "1984-06-01"));
    project.write("short.csv", with_gap[..200].join("\n"));
    assert!(project.refusal("simulate short.csv --area-km2 3000").contains("short.csv: it needs a year"));
}

/// An LSTM alone saturates, and would give a record storm no more than the floods it has seen.
#[test]
fn on_a_wet_basin_runoff_keeps_growing_up_to_three_times_the_wettest_day() {
    const STORM: &str = "1990-10-24";
    let (project, days) = (Project::empty(), rows(&asset("au-saumon.csv")));
    let wettest_mm = days.iter().map(|day| number(day, "P")).fold(0.0, f64::max);
    // Over 86.4 km², 1 m³/s is 1 mm a day; this is ten times that.
    let week_runoff_mm = |rain_mm: f64| -> f64 {
        let line = |day: &Row| {
            format!(
                "{},{},{}\n",
                day["Date"],
                if day["Date"] == STORM { rain_mm } else { number(day, "P") },
                day["T"]
            )
        };
        let flows = simulate(
            &project,
            &format!("date,P,T\n{}", days.iter().map(line).collect::<String>()),
            "--area-km2 864",
        );
        flows
            .iter()
            .skip_while(|day| day["date"] != STORM)
            .take(7)
            .map(|day| number(day, "mean_m3s") / 10.0)
            .sum()
    };
    let runoffs = [1, 2, 3, 4, 5, 6].map(|halves| week_runoff_mm(0.5 * wettest_mm * f64::from(halves)));
    let slopes: Vec<f64> = runoffs.windows(2).map(|pair| (pair[1] - pair[0]) / (0.5 * wettest_mm)).collect();
    assert!(slopes.iter().all(|slope| (0.3..1.5).contains(slope)), "{slopes:?}");
}
