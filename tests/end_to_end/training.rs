//! The options of `train`.

use std::{fs, process::Stdio, thread::sleep, time::Duration};

use crate::harness::{Project, number};

fn has_checkpoint(project: &Project, kind: &str) -> bool {
    let files = fs::read_dir(project.path("checkpoints").join(kind)).into_iter().flatten();
    // A checkpoint is named by a hash. The options and all drafts have a dot in their names.
    files.flatten().any(|file| !file.file_name().to_string_lossy().contains('.'))
}

#[test]
fn a_killed_training_resumes_to_the_very_same_model() {
    let project = Project::fulda();
    assert!(project.refusal("train river --resume").contains("was interrupted"));
    for (kind, steps) in [("river", 30), ("weather", 200)] {
        let train = format!("train {kind} --to 1985-12-31 --seed 4 --steps {steps}");
        project.run(&format!("{train} --out whole"));
        let mut child = project.command(&train).stderr(Stdio::null()).spawn().unwrap();
        while !has_checkpoint(&project, kind) && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(5));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(project.run(&format!("train {kind} --resume")).err.contains("going on from step"));
        let read = |name: &str| fs::read(project.path(name)).unwrap();
        assert!(read(&format!("models/{kind}.safetensors")) == read("whole"), "{kind}");
        assert!(!has_checkpoint(&project, kind));
    }
}

#[test]
fn an_ensemble_pools_the_networks_of_its_seeds() {
    let project = Project::fulda();
    let [first, second, both] = ["--seed 7", "--seed 8", "--seed 7 --ensemble 2"].map(|options| {
        project.run(&format!("train river --to 1985-12-31 --steps 5 {options}"));
        project.run("evaluate river --from 1987-01-01 --to 1987-01-31 --weather climatology --leads 0,2 --series series.csv");
        project.table("series.csv")
    });
    assert_eq!([first.len(), second.len(), both.len()], [62; 3]);
    for ((first, second), both) in first.iter().zip(&second).zip(&both) {
        let mean = f64::midpoint(number(first, "mean_m3s"), number(second, "mean_m3s"));
        assert!(
            (number(both, "mean_m3s") / mean - 1.0).abs() < 1e-5 && first["mean_m3s"] != second["mean_m3s"]
        );
    }
}

#[test]
fn a_held_out_fold_is_not_trained_on_and_can_be_scored_alone() {
    let project = Project::demo();
    project.write("two.txt", "fulda\r\n\r\nbaskatong\r\n");
    project.write("typo.csv", "name;id\nFulda;fulda\nElbe;elbe\n");
    assert!(
        project
            .refusal("train river --gauges typo.csv")
            .contains("typo.csv, line 3: the project has no gauge \"elbe\"")
    );
    assert!(project.run("train river --steps 1 --holdout 2/3").out.contains("Trained on 2 gauges"));
    let scored = |selection: &str| -> Vec<String> {
        project.run(&format!(
            "evaluate river --from 1985-01-01 --to 1985-12-31 --leads 0 --scores scores.csv {selection}"
        ));
        project
            .table("scores.csv")
            .iter()
            .map(|row| format!("{} {}", row["gauge_id"], row["gauge_in_training"]))
            .collect()
    };
    assert_eq!(scored("--holdout 2/3"), ["fulda false"]);
    assert_eq!(scored("--gauges two.txt"), ["baskatong true", "fulda false"]);
}

/// The Fulda's weather, with half its flow and three days late. No model knows such a river before it is trained on it.
fn slow_river() -> Project {
    let (project, fulda) = (Project::with_gauge(), crate::harness::asset("fulda.csv"));
    project.import("series --gauge fulda --column Q=", &fulda);
    let days = &crate::harness::rows(&fulda)[1..];
    let flows: Vec<String> = days
        .windows(4)
        .map(|days| format!("{},{}\n", days[3]["date"], 0.5 * number(&days[0], "Q")))
        .collect();
    project.import("series --gauge fulda", &format!("date,discharge_m3s\n{}", flows.concat()));
    project
}

#[test]
fn fine_tuning_improves_the_built_in_model_on_later_years() {
    let project = slow_river();
    let score = || {
        project.run("evaluate river --from 1987-01-01 --leads 0 --no-assimilation --scores scores.csv");
        project.table("scores.csv").remove(0)
    };
    let before = score();
    assert!(
        Project::fulda()
            .run("train river --init builtin --to 1986-12-31 --steps 2")
            .out
            .contains("no clear gain")
    );
    assert!(
        project
            .run("train river --init builtin --to 1986-12-31 --steps 60")
            .out
            .contains("lowered the loss on 1985-")
    );
    let after = score();
    assert!(number(&after, "crps_m3s") < number(&before, "crps_m3s"), "{before:?} {after:?}");
    assert_eq!([&after["in_training"], &after["gauge_in_training"]], ["false", "true"]);
}

#[test]
fn fine_tuning_that_does_harm_is_not_kept() {
    let project = Project::fulda();
    // Until late in 1986 the gauge read a hundredth of the flow, so learning from it spoils the later years.
    let days = crate::harness::rows(&project.run("export series --gauge fulda --to 1986-09-30").out);
    let broken: Vec<String> = days
        .iter()
        .map(|row| format!("{},{}\n", row["date"], number(row, "discharge_m3s") / 100.0))
        .collect();
    project.import("series --gauge fulda", &format!("date,discharge_m3s\n{}", broken.concat()));
    assert!(project.run("train river --init builtin --steps 40").out.contains("no model was written"));
    assert!(!project.path("models/river.safetensors").exists());
    assert!(
        project.refusal("train river --init builtin --from 1988-01-01").contains("needs three years of flow")
    );
}

#[test]
fn a_gauge_is_driven_by_the_source_that_it_was_trained_on() {
    let project = slow_river();
    let days = crate::harness::rows(&project.run("export series --gauge fulda --to 1983-12-31").out);
    let line = |day: &crate::harness::Row| {
        format!("{},{},{}\n", day["date"], day["precipitation_mm"], day["temperature_c"])
    };
    project.import(
        "series --gauge fulda --source daymet",
        &format!("date,P,T\n{}", days.iter().map(line).collect::<String>()),
    );
    let driver = || {
        project.run("forecast --date 1983-06-01 --weather climatology");
        project.serve().get("/v1/gauges/fulda/forecast")["inputs"]["weather_source"].clone()
    };
    // A shorter source must not take the gauge over, unless the model was trained on it.
    assert_eq!(driver(), "file");
    for options in ["--basic-inputs --steps 1", "--init builtin --steps 20"] {
        project.run(&format!("train river --forcings daymet --to 1983-12-31 {options}"));
        assert_eq!(driver(), "daymet");
        fs::remove_file(project.path("models/river.safetensors")).unwrap();
    }
}

#[test]
fn networks_of_different_sizes_join_into_one_ensemble() {
    let project = Project::fulda();
    let [small, large, both] = ["--cells 16", "--cells 48", "--cells 48 --join 16"].map(|options| {
        let file = if options.ends_with("--cells 16") { "16" } else { "model" };
        project.run(&format!("train river --to 1985-12-31 --steps 5 {options} --out {file}"));
        project.run(&format!("evaluate river --from 1987-01-01 --to 1987-01-01 --weather observed --leads 2 --model {file} --series series.csv"));
        number(&project.table("series.csv")[0], "mean_m3s")
    });
    assert!(small != large && (both / small.midpoint(large) - 1.0).abs() < 1e-5);
    assert!(
        project
            .refusal("train river --to 1984-12-31 --steps 5 --join 16")
            .contains("other gauges, days or inputs")
    );
}
