//! Work that is split over machines. Of the demo's gauges, `--shard 0/3` has the Fulda.

use std::{thread::sleep, time::Duration};

use serde_json::Value;

use crate::harness::{Project, Row, number, rows};

fn on_the_flood_day() -> Project {
    let mut project = Project::demo();
    project.now = "1984-02-09T06:00:00Z".into();
    project
}

fn assert_alike(ours: &[Row], theirs: &[Row], count: usize, columns: &[&str]) {
    assert_eq!((ours.len(), theirs.len()), (count, count));
    for (ours, theirs) in ours.iter().zip(theirs) {
        let is_near = |column: &&str| (number(ours, column) / number(theirs, column) - 1.0).abs() < 1e-5;
        assert!(
            ours["gauge_id"] == theirs["gauge_id"] && columns.iter().all(is_near),
            "{ours:?}\n{theirs:?}"
        );
    }
}

#[test]
fn shards_give_the_unsharded_run_which_appears_only_after_the_last_shard() {
    let [whole, split] = [(); 2].map(|()| on_the_flood_day());
    whole.run("forecast");
    let server = split.serve();
    for shard in [4, 0, 0, 3, 1] {
        assert!(split.run(&format!("forecast --shard {shard}/5")).out.contains("The run waits for"));
        assert!(server.get("/v1/alerts?kind=live")["run"].is_null());
    }
    assert!(split.run("forecast --shard 2/5").out.contains("1 danger"));
    let run = server.get("/v1/alerts")["run"].take();
    assert!(!run.is_null());
    assert_eq!(run, whole.serve().get("/v1/alerts")["run"]);
    let [ours, theirs] = [&split, &whole].map(|project| rows(&project.run("export forecast").out));
    assert_alike(&ours, &theirs, 3 * 15, &["mean_m3s", "q05_m3s", "q95_m3s"]);

    // Running a finished shard again changes nothing, and does not block a later correction.
    assert!(split.run("forecast --shard 1/5").out.contains("unchanged"));
    split.import("series --gauge au-saumon", "date,discharge_m3s\n1984-02-07,700\n1984-02-08,900\n");
    assert!(split.run("forecast --shard 1/5").out.contains("1 extreme"));
    assert!(split.run("forecast").out.contains("unchanged"));
    assert!(split.refusal("forecast --shard 5/5").contains("like 0/4"));
}

#[test]
fn at_the_deadline_missing_gauges_are_unknown_until_their_shard_comes() {
    let mut project = on_the_flood_day();
    project.run("forecast --shard 2/3");
    project.run("forecast --shard 1/3 --deadline-minutes 30");
    project.now = "1984-02-09T06:31:00Z".into();
    let server = project.serve();
    let fulda = || server.request("GET", "/v1/gauges/fulda/forecast?kind=live").2;
    let issued = (0..600)
        .map(|_| fulda())
        .inspect(|_| sleep(Duration::from_millis(100)))
        .find(|reply| reply["severity"] != Value::Null);
    let issued = issued.unwrap();
    assert!(
        issued["severity"] == "unknown" && issued["reason"].to_string().contains("did not finish in time"),
        "{issued}"
    );
    project.run("forecast --shard 0/3");
    assert!(fulda()["severity"] == "danger" && fulda()["complete"] == true);
}

#[test]
fn shards_give_the_unsharded_evaluation() {
    let project = Project::demo();
    let (server, command) =
        (project.serve(), "evaluate river --from 1986-01-01 --to 1986-12-31 --leads 1,4 --members 4");
    let scores = |name: &str| {
        let of_gauge = |id| {
            let all = server.list(&format!("/v1/gauges/{id}/skill"), "evaluations");
            all.iter()
                .find(|each| each["name"] == name)
                .map(|each| each["leads"][1]["crps_m3s"].as_f64().unwrap())
        };
        ["fulda", "au-saumon", "baskatong"].map(of_gauge)
    };
    project.run(&format!("{command} --name whole"));
    for shard in [0, 0, 2, 1] {
        assert_eq!(scores("split"), [None; 3]);
        project.run(&format!("{command} --name split --shard {shard}/3"));
    }
    assert!(project.run(&format!("{command} --name split --shard 1/3")).out.contains("are done"));
    let empty = "evaluate river --from 1975-01-01 --to 1975-01-02 --leads 0 --name split --shard 0/1";
    assert!(project.refusal(empty).contains("no day of"));
    assert!(
        scores("split").into_iter().zip(scores("whole")).all(|(ours, theirs)| (ours.unwrap()
            / theirs.unwrap()
            - 1.0)
            .abs()
            < 1e-5)
    );
}

#[test]
fn shards_give_the_unsharded_warnings() {
    let project = Project::demo();
    let command = "evaluate river --from 1984-01-01 --to 1985-12-31 --leads 1,7 --weather observed";
    for options in ["--name whole", "--name split --shard 1/2", "--name split --shard 0/2"] {
        project.run(&format!("{command} {options}"));
    }
    // The page and the export of any lead pool the warnings of all gauges.
    let [whole, split] = project.with_store(async |store| {
        let mut pooled = Vec::new();
        let all = store.evaluations().await.unwrap();
        for (id, ..) in all.into_iter().filter(|each| ["whole", "split"].contains(&each.1.name.as_str())) {
            pooled.push(store.score_table(id, &[], 1).await.unwrap().unwrap().totals.warnings().unwrap());
        }
        <[_; 2]>::try_from(pooled).unwrap()
    });
    assert!(whole.gauges > 1 && whole.forecast.floods > 0, "{whole:?}");
    assert_eq!(whole, split);
}

#[test]
fn members_that_are_trained_apart_join_into_the_same_ensemble() {
    let (project, train) = (Project::fulda(), "train river --to 1985-12-31 --steps 3 --cells 16");
    for options in [
        "--seed 0 --out a",
        "--seed 1 --out b",
        "--ensemble 2 --out together",
        "--skip 1985-01-01..1985-12-31 --out odd",
    ] {
        project.run(&format!("{train} {options}"));
    }
    project.run("train join a b --out joined");
    let [joined, together] = ["joined", "together"].map(|model| {
        project
            .run(&format!("evaluate river --from 1988-12-01 --leads 0 --model {model} --series series.csv"));
        project.table("series.csv")
    });
    assert_alike(&joined, &together, 31, &["mean_m3s", "q95_m3s"]);
    assert!(project.refusal("train join a odd").contains("other gauges, days or inputs"));
}

#[test]
fn an_earlier_days_run_that_comes_late_ends_no_alert() {
    let mut project = Project::demo();
    project.write("floodcast.toml", "deliver = false\nwebhooks.allow = ['127.0.0.1/32']");
    project.run("subscribe --gauge fulda --webhook http://127.0.0.1:1/");
    project.now = "1984-02-04T06:00:00Z".into();
    project.run("forecast --shard 0/3");
    project.now = "1984-02-09T06:00:00Z".into();
    project.run("forecast");
    assert!(project.run("forecast --gather").out.contains("Issued 1984-02-04"));
    assert_eq!(project.run("deliveries list").out.matches("alert.").collect::<Vec<_>>().len(), 1);
}

#[test]
fn a_late_shard_alerts_without_waiting_for_another() {
    let project = on_the_flood_day();
    project.run("forecast --shard 1/3");
    assert!(project.run("status").out.contains("1984-02-09 waits for shards"));
    project.run("forecast --gather");
    assert!(project.run("forecast --shard 0/3").out.contains("1 danger"));
}

#[test]
fn an_abandoned_set_of_shards_does_not_supersede_a_complete_run() {
    let project = on_the_flood_day();
    for shard in ["1/3", "0/2", "1/2"] {
        project.run(&format!("forecast --shard {shard}"));
    }
    let whole = project.run("export forecast").out;
    assert_eq!(rows(&whole).len(), 3 * 15);
    project.command("forecast --gather").output().unwrap();
    assert_eq!(project.run("export forecast").out, whole);
}

#[test]
fn an_evaluation_whose_shards_saw_different_data_can_be_run_again() {
    let project = Project::demo();
    let shard = |index| {
        project.run(&format!("evaluate river --from 1986-01-01 --to 1986-01-31 --leads 0 --shard {index}/2"))
    };
    shard(0);
    project.import("series --gauge fulda", "date,discharge_m3s\n1986-01-08,9\n");
    assert!(shard(1).err.contains("run all shards again"));
    assert!(shard(0).out.contains("waits for 1 more shard"));
    assert!(!shard(1).err.contains("run all shards again"));
}
