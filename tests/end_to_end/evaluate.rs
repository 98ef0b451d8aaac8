use crate::{
    forecast::assert_same_flows,
    harness::{Project, Row, number},
};

pub fn nse(pairs: &[(f64, f64)]) -> f64 {
    let mean = pairs.iter().map(|(_, observed)| observed).sum::<f64>() / pairs.len() as f64;
    let squares =
        |forecast: &dyn Fn(f64) -> f64| pairs.iter().map(|&(f, o)| (forecast(f) - o).powi(2)).sum::<f64>();
    1.0 - squares(&|forecast| forecast) / squares(&|_| mean)
}

#[test]
fn a_reforecast_is_the_forecast_of_that_day() {
    let project = Project::demo();
    // The period runs over New Year, where the hindcast restarts.
    let leads = (1..=15).map(|lead| lead.to_string()).collect::<Vec<_>>().join(",");
    project.run(&format!(
        "evaluate river --from 1983-12-20 --to 1984-02-21 --leads {leads} --members 50 --no-adaptation --series series.csv"
    ));
    for date in ["1983-12-30", "1984-02-07"] {
        project.run(&format!("forecast --date {date} --no-adaptation"));
        let is_wanted = |row: &Row| row["gauge_id"] == "fulda" && row["issue_date"] == date;
        let reforecast: Vec<Row> = project.table("series.csv").into_iter().filter(is_wanted).collect();
        assert_same_flows(&reforecast, &project.forecast_of("fulda", date));
    }
}

#[test]
fn the_scores_follow_from_the_series() {
    let project = Project::fulda();
    project.run("evaluate river --from 1985-01-01 --to 1986-12-31 --weather observed --leads 0,3,7 --scores scores.csv --series series.csv");
    let (scores, series) = (project.table("scores.csv"), project.table("series.csv"));
    assert_eq!(scores.len(), 3);
    for score in &scores {
        let days = series.iter().filter(|row| row["lead_days"] == score["lead_days"]);
        let pairs: Vec<_> = days.map(|row| (number(row, "mean_m3s"), number(row, "observed_m3s"))).collect();
        assert_eq!((pairs.len(), number(score, "n_days")), (730, 730.0));
        assert!((nse(&pairs) - number(score, "nse")).abs() < 1e-5, "{score:?}");
    }
}

#[test]
fn floods_warned_of_in_time_come_first_and_agree_everywhere() {
    let project = Project::fulda();
    project.write("floodcast.toml", "alert_probability = 0.2\n");
    let evaluate = |options: &str| {
        project
            .run(&format!(
                "evaluate river --from 1984-01-01 --weather observed --scores scores.csv {options}"
            ))
            .out
    };
    let printed = evaluate("--leads 1,7 --sweep");
    assert!(printed.starts_with("Floods warned of in time, with the weather that really came"), "{printed}");
    let row = |name: &str| {
        let line = printed.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(row("forecast "), row("0.2 "));
    assert_eq!(["forecast ", "persistence ", "climatology "].map(|name| row(name)[0]), ["4"; 3]);

    let (server, scores) = (project.serve(), project.table("scores.csv").remove(0));
    let headline = &server.get("/v1/gauges/fulda/skill")["floods_warned"];
    assert!(headline["weather"] == "observed" && headline["alert_probability"] == 0.2, "{headline}");
    let warned = headline["forecast"]["warned_2d"]["share"].as_f64().unwrap();
    assert_eq!([number(&scores, "floods"), number(&scores, "warned_2d")], [4.0, warned]);
    assert_eq!(row("forecast ")[4], format!("{:.0}", 100.0 * warned));

    assert!(evaluate("--leads 1,4").starts_with("Floods warned of in time were not scored"));
    assert_eq!(project.table("scores.csv")[0]["warned_0d"], "");
    assert!(server.get("/v1/gauges/fulda/skill")["floods_warned"].is_null());
}

#[test]
fn scoring_training_years_warns_and_verifies_nothing() {
    let project = Project::fulda();
    project.run("train river --to 1983-12-31 --steps 2");
    let evaluate =
        |from: &str| project.run(&format!("evaluate river --from {from} --leads 0 --scores scores.csv")).err;
    assert!(
        evaluate("1983-06-01").contains("warning: the river model was trained on 1983-06-01..1983-12-31")
    );
    assert_eq!(project.table("scores.csv")[0]["in_training"], "true");
    project.run("forecast --date 1988-01-01 --weather climatology");
    assert_eq!(project.serve().get("/v1/gauges/fulda/skill")["confidence"], "unverified");
    assert!(!evaluate("1984-01-01").contains("trained on"));
}

#[test]
fn another_model_is_scored_on_the_days_that_both_have() {
    let project = Project::fulda();
    let days = crate::harness::rows(&project.run("export series --gauge fulda --from 1986-01-01").out);
    let line = |day: &Row| format!("fulda,{},{}\n", day["date"], day["discharge_m3s"]);
    project.write(
        "oracle.csv",
        format!("gauge_id,date,discharge_m3s\n{}", days.iter().map(line).collect::<String>()),
    );
    let evaluate = |from: &str, options: &str| {
        project.run(&format!("evaluate river --from {from} --to 1986-12-31 --weather observed --leads 1,2 --no-adaptation --scores scores.csv {options}"));
        project.table("scores.csv").remove(1)
    };
    let one_year = evaluate("1986-01-01", "--series own.csv");
    let both = evaluate("1985-01-01", "--name two --compare oracle=oracle.csv --compare own=own.csv");
    assert_eq!(
        ["n_days", "n_days_oracle", "nse_oracle"].map(|name| number(&both, name)),
        [730.0, 365.0, 1.0]
    );
    assert!(number(&both, "nse_minus_own").abs() < 1e-6);
    assert!((number(&both, "nse_minus_oracle") - (number(&one_year, "nse") - 1.0)).abs() < 1e-6);

    project.write("typo.csv", "gauge_id,date,discharge_m3s\nfulda,1986-01-01,9\nFulda,1986-01-02,9\n");
    let warnings =
        project.run("evaluate river --from 1986-01-01 --leads 0 --name two --compare own=typo.csv").err;
    assert!(warnings.contains("typo.csv, line 3: \"Fulda\""), "{warnings}");

    let skill = project.serve().get("/v1/gauges/fulda/skill");
    let names: Vec<&str> =
        skill["evaluations"].as_array().unwrap().iter().map(|each| each["name"].as_str().unwrap()).collect();
    assert!(names.len() == 4 && names.contains(&"two") && names.contains(&"oracle beside two"), "{names:?}");
}
