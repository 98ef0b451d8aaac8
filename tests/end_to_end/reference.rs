//! Checks against data that is not in the repository. `.ci/run` says where it lies, and runs them.

use std::{fs, path::PathBuf};

use gauges::frequency::{Distribution, Fit, LMoments};

use crate::harness::{Project, Ran, finish, number, rows};

const M3S_PER_CFS: f64 = 0.3048 * 0.3048 * 0.3048;

fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

pub fn sample(name: &str) -> PathBuf {
    folder("FLOODCAST_TEST_SAMPLES").join(name)
}

pub fn data_set(name: &str) -> PathBuf {
    folder("FLOODCAST_TEST_DATA_SETS").join(name)
}

pub fn import(project: &Project, name: &str) -> Ran {
    finish(project.command(&format!("import {name}")).arg(data_set(name)), &[0])
}

#[test]
#[ignore = "needs FLOODCAST_TEST_SAMPLES"]
fn flood_frequency_matches_published_and_independent_values() {
    let (folder, project) = (sample("flood-frequency"), Project::empty());
    let read = |name: &str| rows(&fs::read_to_string(folder.join(format!("{name}.csv"))).unwrap());
    let mut checked = 0;
    for expected in read("expected") {
        let (series, quantity) = (&expected["series"], expected["quantity"].as_str());
        let distribution = match expected["method"].as_str() {
            "gev-lmoments" | "sample" => Distribution::Gev,
            "gumbel-lmoments" => Distribution::Gumbel,
            "lp3-moments" => Distribution::Lp3,
            _ => continue,
        };
        let peaks = read(series);
        let (column, unit_m3s) =
            if peaks[0].contains_key("peak_cfs") { ("peak_cfs", M3S_PER_CFS) } else { ("peak_m3s", 1.0) };
        let peaks: Vec<f64> = peaks.iter().map(|row| number(row, column)).collect();
        let value = match (quantity, Fit::new(distribution, &peaks).unwrap()) {
            ("n" | "t4", _) => continue,
            ("l1", _) => LMoments::of(&peaks).l1,
            ("l2", _) => LMoments::of(&peaks).l2,
            ("t3", _) => LMoments::of(&peaks).t3,
            ("xi", Fit::Gev { location: value, .. } | Fit::Gumbel { location: value, .. })
            | ("alpha", Fit::Gev { scale: value, .. } | Fit::Gumbel { scale: value, .. })
            | ("k", Fit::Gev { shape: value, .. })
            | ("mean_log10", Fit::Lp3 { mean_log10: value, .. })
            | ("sd_log10", Fit::Lp3 { sd_log10: value, .. })
            | ("skew_log10", Fit::Lp3 { skew_log10: value, .. }) => value,
            _ => {
                let mut command =
                    project.command(&format!("frequency --distribution {}", distribution.into_str()));
                let levels = rows(&finish(command.arg(folder.join(format!("{series}.csv"))), &[0]).out);
                let level =
                    levels.iter().find(|level| level["return_period_years"] == quantity[1..]).unwrap();
                assert!(
                    ["lower_m3s", "discharge_m3s", "upper_m3s"].map(|name| number(level, name)).is_sorted()
                );
                number(level, "discharge_m3s") / unit_m3s
            }
        };
        let truth = number(&expected, "value");
        assert!((value - truth).abs() <= 1e-5 * (1.0 + truth.abs()), "{value} against {expected:?}");
        checked += 1;
    }
    assert!(checked > 100, "{checked}");
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn the_whole_chain_runs_on_camels() {
    let project = Project::empty();
    assert!(import(&project, "camels-us").out.starts_with("11 gauges added, 11 basin outlines written"));
    assert!(import(&project, "camels-us").out.starts_with("Nothing changed"));

    // The first line of this gauge's flow file has 395 cubic feet per second.
    let series = rows(&project.run("export series --gauge 01022500").out);
    let first_flow = series.iter().find(|row| row["source"] == "usgs").unwrap();
    assert!((number(first_flow, "discharge_m3s") - 395.0 * M3S_PER_CFS).abs() < 1e-5);
    assert!(
        ["daymet", "maurer", "nldas"].iter().all(|source| series.iter().any(|row| row["source"] == *source))
    );

    project.run("train weather --from 1999-10-01 --to 2014-12-31 --steps 500");
    project.run("train river --from 1999-10-01 --to 2008-09-30 --steps 400");
    project.run("forecast --date 1996-01-19");
    project.run("evaluate river --from 1981-10-01 --to 1989-09-30 --weather observed --leads 0 --no-assimilation --scores scores.csv");
    let nse =
        gauges::skill::median(project.table("scores.csv").iter().map(|row| number(row, "nse"))).unwrap();
    assert!(nse > 0.5, "{nse}");

    let server = project.serve();
    let gauge = server.get("/v1/gauges/01022500");
    let corner = &gauge["properties"]["basin"]["coordinates"][0][0][0];
    for axis in 0..2 {
        assert!(
            (corner[axis].as_f64().unwrap() - gauge["geometry"]["coordinates"][axis].as_f64().unwrap()).abs()
                < 1.0
        );
    }
    assert_eq!(server.get("/v1/gauges/01022500/forecast")["days"][6]["valid_date"], "1996-01-25");
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn a_broken_camels_file_is_named_and_nothing_is_stored() {
    let project = Project::with_gauge();
    let copy = std::process::Command::new("cp")
        .arg("-R")
        .arg(data_set("camels-us"))
        .arg(project.path("camels"))
        .status();
    assert!(copy.unwrap().success());
    let last =
        |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).max().unwrap();
    let flow = last(last(project.path("camels/usgs_streamflow")));
    fs::write(&flow, "1 1980 01 01 3.0 A\n1 1980 01 02 lots A\n").unwrap();
    assert!(
        project
            .refusal("import camels-us camels")
            .contains("_streamflow_qc.txt, line 2: \"lots\" is not a number")
    );
    assert!(project.refusal("export series --gauge 01022500").contains("no gauge"));
}

#[test]
#[ignore = "needs FLOODCAST_TEST_DATA_SETS"]
fn camels_ch_caravan_and_hydroatlas_import_with_their_units() {
    let project = Project::in_2027();
    let swiss = import(&project, "camels-ch");
    assert!(
        swiss.out.starts_with("51 gauges added") && swiss.err.contains("2004 is a lake"),
        "{}",
        swiss.err
    );
    assert!(import(&project, "hydroatlas").out.starts_with("51 gauges changed"));
    let caravan = import(&project, "caravan");
    assert!(caravan.out.starts_with("4 gauges added") && caravan.err.lines().count() == 1, "{}", caravan.err);
    for name in ["camels-ch", "hydroatlas", "caravan"] {
        assert!(import(&project, name).out.starts_with("Nothing changed"), "{name}");
    }
    // As the files have them; Caravan's flow is in mm/day. The NetCDF values were read with netCDF4.
    for (gauge, date, flow_m3s, rain_mm, temperature_c) in [
        ("2009", "1981-01-02", 49.614, 6.92, -8.52),
        ("camelsch_4003", "1981-01-01", 2.85 * 47.111_726 / 86.4, 7.02, -1.55),
        ("lamah_1145", "2005-08-23", 5.94 * 131.721_091 / 86.4, 7.61, 14.99),
    ] {
        let days =
            rows(&project.run(&format!("export series --gauge {gauge} --from {date} --to {date}")).out);
        for (column, expected) in
            [("discharge_m3s", flow_m3s), ("precipitation_mm", rain_mm), ("temperature_c", temperature_c)]
        {
            let day = days.iter().find(|day| !day[column].is_empty()).unwrap();
            assert!((number(day, column) - expected).abs() < 1e-4, "{gauge}: {day:?}");
        }
    }
    assert_eq!(project.serve().get("/v1/gauges/2009")["properties"]["name"], "Rhône at Porte du Scex");
    project.run("train river --steps 2");
}
