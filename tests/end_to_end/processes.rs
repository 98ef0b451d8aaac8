//! Wrong clocks, closed outputs and concurrent commands must not damage the stored data.

use std::{fs, process::Stdio};

use crate::{
    harness::{Project, asset, rows},
    morning::{FORECAST, Fulda, says},
};

#[test]
fn a_run_with_the_clock_ahead_is_stale_and_does_not_block_later_alerts() {
    // The first date is within the record, at low flow. The second is after its end, so it has no weather.
    for ahead in ["1984-08-01", "1991-01-01"] {
        let mut fulda = Fulda::new();
        let settings = fs::read_to_string(fulda.project.path("floodcast.toml")).unwrap();
        fulda.project.write("floodcast.toml", format!("keep_forecast_days = 14\n{settings}"));
        fulda.go_to("1984-02-05").after("run");
        fulda.go_to(ahead).project.command("run").output().unwrap();
        let served = fulda.go_to("1984-02-06").project.serve().get(FORECAST);
        assert!(
            served["stale"] == true && served["severity"] == "unknown" && says(&served, "reason", "clock"),
            "{served}"
        );

        assert!(fulda.go_to("1984-02-09").project.run("run").err.contains("set aside"));
        let (server, [alerts, trigger]) = (fulda.project.serve(), fulda.kinds());
        assert!(server.get(FORECAST)["severity"] == "danger" && fulda.open_alerts().len() == 1);
        assert!(
            alerts.ends_with("alert.opened") && trigger.ends_with("trigger.activated"),
            "{alerts}; {trigger}"
        );
        assert_eq!(server.get(&format!("{FORECAST}?issued=1984-02-05&kind=live"))["severity"], "normal");
    }
}

#[test]
fn a_run_with_the_clock_behind_ends_no_alert() {
    let mut fulda = Fulda::new();
    for day in 6..=9 {
        fulda.go_to(&format!("1984-02-0{day}")).after("run");
    }
    let told = fulda.kinds();
    assert!(told[0].contains("alert.opened"), "{told:?}");
    assert!(fulda.go_to("1983-08-01").project.run("run").err.contains("seems to be behind"));
    assert!(fulda.go_to("1984-02-09").open_alerts().len() == 1 && fulda.kinds() == told);
}

#[test]
fn a_closed_or_full_output_changes_nothing_that_is_stored() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let mut project = Project::with_gauge();
    fs::create_dir(project.path("inbox")).unwrap();
    project.write("fulda.csv", asset("fulda.csv"));
    project.write("inbox/fulda.csv", "date,q_m3s\n1988-08-09,16\n");
    for (command, now) in [
        ("import series fulda.csv", "2020-01-01"),
        ("run", "1988-08-10"),
        ("evaluate river --from 1988-01-01 --leads 0 --series /dev/stdout", "2020-01-01"),
    ] {
        project.now = format!("{now}T06:00:00Z");
        assert!(
            project.command(command).stdout(closed()).stderr(closed()).status().unwrap().success(),
            "{command}"
        );
    }
    assert!(project.path("inbox/done/1988-08-10/fulda.csv").exists());
    assert_eq!(project.serve().get("/v1/gauges/fulda/skill")["evaluations"][0]["leads"][0]["n_days"], 366);

    project.write("fulda.csv", "date,q_m3s\n1989-01-01,16\n");
    let full = project
        .command("import series fulda.csv")
        .stdout(fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert!(!full.status.success() && String::from_utf8_lossy(&full.stderr).contains("the work is done"));
    assert_eq!(rows(&project.run("export series --gauge fulda").out).len(), 3654);
}

#[test]
fn a_gauge_that_is_removed_during_an_evaluation_is_left_out_of_it() {
    let project = Project::demo();
    // The evaluation cannot end before its rows have been read.
    let mut command =
        project.command("evaluate river --from 1986-01-01 --to 1986-12-31 --name late --series /dev/stdout");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    project.run("remove baskatong --yes");
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    assert!(says(&project.serve().get("/v1/gauges/fulda/skill"), "evaluations", "\"late\""));
}

#[test]
fn an_output_file_extension_must_match_the_format() {
    let project = Project::demo();
    for command in [
        "evaluate river --series x.nc",
        "evaluate river --scores x.xlsx",
        "export series --gauge fulda --out x.nc",
    ] {
        assert!(project.refusal(command).contains("ends in .csv"), "{command}");
    }
    assert!(project.refusal("export forecast --format csv --out x.nc").contains("different formats"));
    project.run("export forecast --out x.nc");
    assert!(fs::read(project.path("x.nc")).unwrap().starts_with(b"CDF"));
}

#[test]
fn a_run_of_many_gauges_prints_a_summary() {
    let mut project = Project::empty();
    fs::create_dir(project.path("inbox")).unwrap();
    let ids: Vec<String> = (0..30).map(|number| format!("g{number}")).collect();
    project.import(
        "gauges",
        &ids.iter().fold("id,lat,lon,area_km2".to_owned(), |csv, id| csv + "\n" + id + ",51,9,2976"),
    );
    for id in &ids[..25] {
        project.write(&format!("inbox/{id}.csv"), asset("fulda.csv"));
    }
    project.now = "1989-01-01T06:00:00Z".into();
    let ran = project.run("run");
    let said = ran.out + &ran.err;
    assert!(
        said.lines().count() < 12
            && said.contains("25 files imported")
            && said.contains("g25 is unknown")
            && said.contains("and 1 more"),
        "{said}"
    );
}
