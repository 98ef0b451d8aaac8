//! Files in the layouts that agencies publish. Each is read correctly, or is refused with advice on flags
//! that then give the correct values.

use std::{collections::BTreeMap, fmt::Write, process::Command};

use gauges::{Date, Variable};
use rayon::prelude::*;
use serde::Deserialize;

use crate::harness::{Project, Ran, finish, rows};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    text: String,
    /// Hourly rows to append, starting on 1 May 2020: the number of rows, and the values to cycle through.
    hourly: Option<(u32, String)>,
    #[serde(default)]
    flags: String,
    /// The exact flags that each successive error message must suggest.
    #[serde(default)]
    advice: Vec<String>,
    /// Text that the last import must print on stderr.
    #[serde(default)]
    says: String,
    /// By variable: the first date, and each day's value or a dash. If empty, the last import must fail.
    #[serde(default)]
    stored: BTreeMap<String, String>,
}

/// Imports through a shell, so that the suggested flags are parsed as if a user had pasted them.
fn import(project: &Project, flags: &str) -> (bool, Ran) {
    let command = project.command("import series file --gauge fulda");
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("\"$0\" \"$@\" {flags} && echo imported")]).arg(command.get_program());
    shell.args(command.get_args()).envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = finish(shell.current_dir(project.path("")), &[0, 1]);
    (ran.out.ends_with("imported\n"), ran)
}

fn stored(project: &Project) -> BTreeMap<String, String> {
    let days = rows(&project.run("export series --gauge fulda").out);
    let shown = |variable: Variable| {
        let value =
            |day: &crate::harness::Row| Some((day["date"].parse().ok()?, day[variable.name()].parse().ok()?));
        let values: BTreeMap<Date, f64> = days.iter().filter_map(value).collect();
        let (&first, &last) = (values.keys().next()?, values.keys().next_back()?);
        let each = first.iter_days().take_while(|&day| day <= last).map(|day| {
            values.get(&day).map_or("-".into(), |value| ((value * 1000.0).round() / 1000.0 + 0.0).to_string())
        });
        let runs: Vec<String> = each.collect();
        let runs = runs
            .chunk_by(|a, b| a == b)
            .map(|run| if run.len() > 3 { format!("{}*{}", run[0], run.len()) } else { run.join(" ") });
        Some((variable.name().to_owned(), format!("{first}: {}", runs.collect::<Vec<_>>().join(" "))))
    };
    Variable::ALL.into_iter().filter_map(shown).collect()
}

fn check(Case { mut text, hourly, mut flags, advice, says, stored: expected }: Case) -> Result<(), String> {
    if let Some((hours, values)) = hourly {
        for (hour, value) in (0..hours).zip(values.split(' ').cycle()) {
            writeln!(text, "2020-05-{:02} {:02}:00,{value}", 1 + hour / 24, hour % 24).unwrap();
        }
    }
    let project = Project::with_gauge();
    project.write("file", text);
    for flag in advice {
        let (is_imported, Ran { err, .. }) = import(&project, &flags);
        let error = err.lines().last().unwrap_or_default();
        if is_imported
            || !error.contains(&flag)
            || flags.split("--").skip(1).any(|given| error.contains(&format!("--{}", given.trim())))
        {
            return Err(format!(
                "with {flags:?} it should suggest {flag}, and no flag that was given:\n{err}"
            ));
        }
        // A suggested flag replaces the earlier one of that name, unless it can be repeated.
        let name =
            flag.split(' ').next().filter(|name| !["--column", "--missing"].contains(name)).unwrap_or("\n");
        let kept = flags
            .split("--")
            .skip(1)
            .map(|given| format!("--{given} "))
            .filter(|given| !given.starts_with(name));
        flags = kept.collect::<String>() + &flag;
    }
    let ((is_imported, Ran { err, .. }), found) = (import(&project, &flags), stored(&project));
    let is_right = is_imported != expected.is_empty() && found == expected && err.contains(&says);
    if is_right { Ok(()) } else { Err(format!("with {flags:?} it stored {found:?}:\n{err}")) }
}

#[test]
fn each_file_is_read_correctly_at_once_or_with_the_suggested_flags() {
    let cases: BTreeMap<String, Case> =
        toml::from_str(include_str!("../fixtures/agency-files.toml")).unwrap();
    assert!(!cases.is_empty());
    let failures: Vec<String> = cases
        .into_par_iter()
        .filter_map(|(name, case)| Some(format!("{name}: {}", check(case).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_dry_run_shows_what_an_import_does_and_stores_nothing() {
    let project = Project::with_gauge();
    project.write("file", "date,Q (l/s),remark\n2020-05-01,7250,a\n2020-05-02,31000,b\n2020-05-04,42,c\n");
    let (before, trial) = (project.stored(), project.run("import series file --gauge fulda --dry-run"));
    let line = trial.out.lines().nth(1).unwrap();
    for shown in
        ["discharge_m3s", "2020-05-01..2020-05-04", "31.00  0.042", "7.25, 31.00, 0.042", "Q (l/s)", "L/s"]
    {
        assert!(line.contains(shown), "{shown} in {line}");
    }
    assert!(trial.err.contains("\"remark\" is not used") && trial.out.contains("3 values added"));
    assert!(project.stored() == before && stored(&project).is_empty());
    assert_eq!(project.run("import series file --gauge fulda").out.lines().nth(1), Some(line));

    let empty = Project::on_sqlite();
    empty.write("file", "id,lat,lon,area_km2\na,1,1,10\n");
    assert!(empty.run("-C new import --dry-run gauges file").out.contains("1 gauge added"));
    assert!(!empty.path("new").exists());
}

#[test]
fn a_gauge_list_is_refused_if_no_column_is_known_or_a_mapping_changes_the_unit() {
    let project = Project::with_gauge();
    project.write("file", "id,minor_stage_ft,major_stage_ft\nfulda,9,15\n");
    assert!(project.refusal("import gauges file").contains("warning_ft, danger_ft and extreme_ft"));
    assert!(project.refusal("import gauges file --column minor_stage_ft=warning_m").contains("is in ft"));
    assert!(
        project.run("import gauges file --column minor_stage_ft=warning_ft").out.contains("1 gauge changed")
    );
}

#[test]
fn a_fit_that_misses_the_median_peak_is_warned_of() {
    let project = Project::empty();
    let warning = |largest: u32| {
        let peaks: Vec<String> =
            (20..34).chain([largest]).map(|peak| format!("{},{peak}", 1970 + peak % 50)).collect();
        project.write("peaks", format!("year,peak_m3s\n{}\nMean,25\n", peaks.join("\n")));
        project.run("frequency peaks").err.contains("far from the median peak, 27.00")
    };
    assert_eq!([40, 9040].map(warning), [false, true]);
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let error = Project::with_gauge().refusal("import series /dev/zero --gauge fulda");
    assert!(error.contains("line 1: the line is longer than the limit of 1 MB"), "{error}");
}

#[test]
fn a_running_rain_total_continues_from_one_file_to_the_next() {
    let project = Project::with_gauge();
    for day in 1..=3 {
        let hours = (0..24).map(|hour| format!("2020-05-0{day} {hour:02}:00,{}", 2400 + 24 * day + hour));
        project.import(
            "series --gauge fulda --steps running",
            &format!("time,rain\n{}", hours.collect::<Vec<_>>().join("\n")),
        );
    }
    assert_eq!(stored(&project)["precipitation_mm"], "2020-05-01: 24 24");
}

#[test]
fn a_day_on_which_the_clocks_go_back_may_be_split_over_files() {
    let hours: Vec<u32> = [0, 1, 2].into_iter().chain(2..24).collect();
    let project = Project::with_gauge();
    for (date, split) in [("2018-10-28", 12), ("2019-10-27", 2)] {
        for part in [&hours[..split], &hours[split..]] {
            let rows: Vec<String> =
                part.iter().map(|hour| format!("{date} {hour:02}:00,{}", 1 + hour % 2)).collect();
            project.import("series --gauge fulda", &format!("time,rain\n{}", rows.join("\n")));
        }
    }
    assert_eq!(stored(&project)["precipitation_mm"], "2018-10-28: 37 -*363 37");
}
