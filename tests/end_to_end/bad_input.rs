use std::{fs, process::Stdio};

use crate::harness::Project;

#[test]
fn each_refusal_names_its_cause() {
    let project = Project::fulda();
    project.write("short.csv", "peak_m3s\n1\n2\n3\n");
    project.write("gauges.csv", "id,lat,lon,area_km2\na,1,1,1\nb,1,east,1\n");
    project.write("cut.safetensors", &include_bytes!("../../assets/river.safetensors")[..50_000]);
    for (arguments, cause) in [
        ("import gauges gauges.csv", "gauges.csv, line 3: \"east\" in column \"lon\" is not a number"),
        ("import gauges absent.csv", "absent.csv: No such file"),
        ("import series short.csv --gauge elbe", "no gauge \"elbe\""),
        ("import camels-us .", "this is not CAMELS-US"),
        ("frequency short.csv", "short.csv: it has 3 annual peaks; at least 8"),
        ("frequency short.csv --return-periods 1", "above 1"),
        ("train river --from 1990-01-01 --to 1980-01-01", "is after --to"),
        ("train river --from 2001-01-01", "only within 1979-01-01..1988-12-31"),
        ("train river --forcings era5", "no weather from \"era5\"; it has file"),
        ("train river --minutes NaN", "above 0"),
        ("train river --to 1979-03-01", "a year of precipitation and temperature"),
        ("train weather --backbone swin", "needs a grid"),
        ("train weather --weights snow=2", "no \"snow\" to give a weight"),
        ("train seeds", "0 archives"),
        ("import grid short.csv", "short.csv: it cannot be read as netCDF"),
        ("train weather --to 1979-03-01", "no gauge has 365 days"),
        ("train weather --out short.csv/model", "cannot write short.csv/model"),
        (
            "forecast --date 1984-02-08 --weather emulator",
            "run `floodcast train weather`, or pass --weather climatology",
        ),
        ("forecast --date 84-02-08", "a real date like"),
        ("forecast --weather observed", "only for a replay"),
        ("forecast --date 2020-06-01 --weather observed", "only for a replay"),
        ("forecast --date 1984-02-08 --weather simulated", "`floodcast evaluate river` only"),
        ("forecast --date 2020-06-02 --weather climatology", "today is 2020-06-01"),
        (
            "forecast --weather climatology",
            "fulda: source \"file\" has no precipitation and temperature from 2020-05-02 to 2020-05-31",
        ),
        ("forecast --weather climatology --model cut.safetensors", "cut.safetensors: it is not a whole"),
        ("evaluate river --leads 16", "0..=15"),
        ("evaluate river --leads 0 --to 1979-06-01", "no day of 1979-01-01..1979-06-01"),
        ("export forecast", "no forecast"),
        ("serve --listen nonsense", "cannot listen on nonsense"),
        ("demo --no-serve", "has gauges of its own"),
    ] {
        let message = project.refusal(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn a_wrong_setting_is_refused_by_name() {
    let project = Project::empty();
    for (text, cause) in [
        ("alert_probabilty = 0.5", "unknown field `alert_probabilty`"),
        ("alert_probability = 30", "alert_probability = 30: expected a number from 0.01 to 0.99"),
        ("[feeds.urls]\nusg = 'http://127.0.0.1'", "unknown field `usg`"),
        ("weather = ['observed']", "not known when a forecast is issued"),
        ("weather = ['simulated']", "not known when a forecast is issued"),
        ("schedule = 'mornings'", "like \"30 9 * * *\""),
        ("inbox.series_options = ['--unit']", "'--unit'"),
    ] {
        project.write("floodcast.toml", text);
        let message = project.refusal("forecast");
        assert!(["floodcast.toml", cause].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn a_mistyped_folder_does_not_become_an_empty_project() {
    let project = Project::empty();
    for command in
        ["serve --listen 127.0.0.1:0", "forecast", "export forecast", "train river", "run", "fetch", "status"]
    {
        assert!(project.refusal(&format!("-C typo {command}")).contains("there is no typo"));
    }
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);
}

#[test]
fn a_closed_output_pipe_is_not_an_error() {
    let project = Project::fulda();
    let mut export = project.command("export series --gauge fulda");
    let mut child = export.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
