//! A researcher's own attributes and daily inputs, and the exports of the model's distributions.

use std::fmt::Write;

use crate::harness::{Project, Row, number, rows};

const FORECAST: &str =
    "export flows --date 1987-03-01 --weather climatology --members 2 --no-assimilation --quantiles 0.5";

fn stored_flows(project: &Project) -> Vec<Row> {
    rows(&project.run("export series --gauge fulda").out)
        .into_iter()
        .filter(|row| row["source"] == "file")
        .collect()
}

#[test]
fn a_model_learns_from_an_own_input_and_runs_without_it() {
    let project = Project::fulda();
    // An input that tells the flow, so that a short training must find it useful. Its values are tiny.
    let mut table = "date;Reservoir level (m)\n".to_owned();
    for row in stored_flows(&project).iter().filter(|row| row["date"].as_str() < "1988") {
        writeln!(table, "{};{:.2e}", row["date"], 1e-7 * number(row, "discharge_m3s").sqrt()).unwrap();
    }
    assert!(project.import("inputs --gauge fulda", &table).err.contains("named reservoir_level_m"));
    project.import("attributes", "gauge_id,Karst share\nfulda,0.2\n");
    let nse = |options: &str| {
        let trained =
            project.run(&format!("train river --to 1985-12-31 --steps 120 --cells 16 --batch 8{options}"));
        project.run("evaluate river --from 1986-01-01 --to 1987-12-31 --leads 0 --no-assimilation --scores scores.csv");
        (number(&project.table("scores.csv")[0], "nse"), trained.err)
    };
    let ((without, _), (with, notes)) = (nse(" --leave-out reservoir_level_m,own"), nse(""));
    assert!(notes.contains("your inputs reservoir_level_m, own.karst_share"), "{notes}");
    assert!(with > without + 0.04, "{with} {without}");

    // A forecast reads the input up to the day before its issue date, and no later.
    let before = project.run(FORECAST).out;
    project.import("inputs --gauge fulda", "date,reservoir_level_m\n1987-03-01,30\n");
    assert_eq!(project.run(FORECAST).out, before);
    project.import("inputs --gauge fulda", "date,reservoir_level_m\n1987-02-28,30\n");
    let changed = project.run(FORECAST).out;
    assert!(changed != before && changed == project.run(&format!("{FORECAST} --past-sources file")).out);
    let exclude = "exclude --gauge fulda --source reservoir_level_m --from 1987-02-28 --to 1987-02-28";
    assert!(project.refusal(exclude).contains("--what inputs"));
    project.run(&format!("{exclude} --what inputs"));
    assert_ne!(project.run(FORECAST).out, changed);

    assert!(!project.run("forecast --date 1987-03-01 --weather climatology").err.contains("is missing"));
    let masked = project.run("forecast --date 1988-06-01 --weather climatology");
    assert!(
        masked.err.contains("reservoir_level_m, which is missing at 1 gauge")
            && masked.out.contains("0 unknown")
    );
    assert!(
        project
            .run("evaluate river --from 1988-06-01 --to 1988-06-30 --leads 0")
            .err
            .contains("which is missing")
    );
    assert!(project.refusal("train river --leave-out snow").contains("[own, reservoir_level_m]"));
}

#[test]
fn an_unclear_table_of_own_inputs_is_refused() {
    let project = Project::with_gauge();
    for (what, table, cause) in [
        ("inputs", "date,snow\n1984-01-01,1\n", "pass --gauge"),
        ("inputs", "date,gauge,snow\n1984-01-01,elbe,1\n", "is not a gauge of the project"),
        ("inputs", "date,gauge,snow\n1984-01-01,fulda,1\n1984-01-01,fulda,2\n", "a second row, after line 2"),
        ("inputs", "date,gauge,snow,Snow\n1984-01-01,fulda,1,2\n", "two columns are named"),
        ("inputs", "date,gauge,snow\n2984-01-01,fulda,1\n", "2984"),
        ("inputs", "date,gauge,snow\n1983-12-31T23:00Z,fulda,1\n", "give local dates"),
        ("attributes", "id,rock\nfulda,granite\n", "columns of numbers, and found 0"),
        ("attributes", "id,karst,remark\nfulda,12 %,checked\n", "--column 'karst='"),
        ("inputs", "date,gauge,own_input\n1984-01-01,fulda,1\n", "own name"),
        ("attributes", "id,karst\nfulda,1\nfulda,2\n", "has a second row"),
    ] {
        project.write("own.csv", table);
        let refusal = project.refusal(&format!("import {what} own.csv"));
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn flows_are_exported_for_each_issue_date_and_any_quantile() {
    let (project, levels) =
        (Project::fulda(), (1..100).map(|percent| format!("0.{percent:02}")).collect::<Vec<_>>());
    let export = "export flows --date 1987-03-01 --last-date 1987-03-02 --weather climatology --quantiles";
    let all = rows(&project.run(&format!("{export} {}", levels.join(","))).out);
    assert_eq!((all.len(), all[29]["valid_date"].as_str()), (30, "1987-03-16"));
    assert!(
        (1..100)
            .map(|percent| number(&all[29], &format!("q{}_m3s", f64::from(percent) / 100.0)))
            .is_sorted_by(|a, b| a < b)
    );
    assert!(project.refusal(&format!("{export} 95")).contains("a quantile"));
    assert!(
        project
            .refusal("export mixture --date 1999-01-01 --weather climatology")
            .contains("no gauge can be forecast")
    );
}
