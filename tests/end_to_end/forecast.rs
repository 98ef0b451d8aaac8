use std::fmt::Write;

use gauges::Period;

use crate::harness::{Project, Row, asset, finish, number};

const FLOWS: [&str; 6] = ["mean_m3s", "q05_m3s", "q25_m3s", "q50_m3s", "q75_m3s", "q95_m3s"];

pub fn assert_same_flows(first: &[Row], second: &[Row]) {
    assert_eq!((first.len(), second.len()), (15, 15));
    for (first, second) in first.iter().zip(second) {
        for column in FLOWS.into_iter().chain(["p_exceed_2y"]) {
            let (a, b) = (number(first, column), number(second, column));
            assert!((a - b).abs() <= 1e-5 * a.max(1.0), "{column}: {first:?} against {second:?}");
        }
    }
}

fn storm(days: &str) -> String {
    let header = "date,discharge_m3s,precipitation_mm,temperature_c\n".to_owned();
    days.parse::<Period>().unwrap().days().fold(header, |mut text, day| {
        writeln!(text, "{day},900,80,20").unwrap();
        text
    })
}

/// The Fulda's file, with a column emptied on the dates for which `is_cut` is true.
fn fulda_without(column: usize, is_cut: impl Fn(&str) -> bool) -> String {
    let line = |(index, line): (usize, &str)| {
        let mut cells: Vec<&str> = line.split(',').collect();
        if index > 1 && is_cut(cells[0]) {
            cells[column] = "";
        }
        cells.join(",") + "\n"
    };
    asset("fulda.csv").lines().enumerate().map(line).collect()
}

#[test]
fn a_forecast_uses_no_data_from_its_issue_date_or_later() {
    for weather in ["emulator", "climatology"] {
        let forecast = format!("forecast --date 1986-03-10 --weather {weather}");
        let (untouched, changed) = (Project::demo(), Project::demo());
        for gauge in ["fulda", "au-saumon", "baskatong"] {
            changed.import(&format!("series --gauge {gauge}"), &storm("1986-03-10..1988-12-31"));
        }
        let flows = |project: &Project| {
            project.run(&forecast);
            project.forecast_of("fulda", "1986-03-10")
        };
        let before = flows(&untouched);
        assert_same_flows(&before, &flows(&changed));

        changed.import("series --gauge fulda", &storm("1986-03-09..1986-03-09"));
        assert!(number(&flows(&changed)[0], "q50_m3s") > 2.0 * number(&before[0], "q50_m3s"));
    }
}

#[test]
fn the_thread_count_does_not_change_a_forecast() {
    let [one, five] = ["1", "5"].map(|threads| {
        let project = Project::demo();
        finish(project.command("forecast --date 1985-04-01").env("RAYON_NUM_THREADS", threads), &[0]);
        project.forecast_of("au-saumon", "1985-04-01")
    });
    assert_same_flows(&one, &five);
}

#[test]
fn a_repeated_run_does_nothing_and_a_corrected_one_supersedes() {
    let project = Project::demo();
    let replay = || project.run("forecast --date 1984-02-05 --weather observed").out;
    assert!(replay().contains("unchanged: run 6"));
    project.import("series --gauge fulda", "date,precipitation_mm\n1984-02-04,30\n");
    assert!(replay().contains("supersedes run 6"));
}

#[test]
fn a_gauge_that_cannot_be_forecast_is_unknown_and_does_not_stop_the_others() {
    let project = Project::fulda();
    let gauges = ["bare", "gap", "short", "ungauged", "young"].map(|id| format!("{id},51,9.5,2976.41\n"));
    project.import("gauges", &format!("id,lat,lon,area_km2\n{}", gauges.concat()));
    project.import("series --gauge gap", &fulda_without(4, |date| &date[2..] == ".06.1988"));
    project.import(
        "series --gauge short",
        &fulda_without(4, |date| &date[6..] < "1982").replace(",Q", ",unused"),
    );
    project.import("series --gauge ungauged", &fulda_without(5, |_| true));
    project.import("series --gauge young", &fulda_without(5, |date| &date[6..] < "1986"));
    let warnings = project.run("forecast --date 1988-06-05 --weather climatology").err;

    for (gauge, severity, basis, days, reason) in [
        ("fulda", "normal", "record", 15, ""),
        ("ungauged", "normal", "model", 15, ""),
        ("young", "normal", "model", 15, ""),
        ("bare", "unknown", "", 0, "has no precipitation"),
        ("gap", "unknown", "record", 0, "4 of the last 14 days lack them, and at most 3"),
        ("short", "unknown", "", 15, "of the 8 needed"),
    ] {
        let rows = project.forecast_of(gauge, "1988-06-05");
        assert_eq!([&rows[0]["severity"], &rows[0]["basis"]], [severity, basis], "{gauge}");
        assert_eq!(rows.iter().filter(|row| !row["q50_m3s"].is_empty()).count(), days, "{gauge}");
        assert!(rows[0]["reason"].contains(reason) && warnings.contains(reason), "{gauge}: {rows:?}");
    }
    let young = project.serve().get("/v1/gauges/young/forecast");
    assert!(
        young["thresholds"]["scaled_by"].is_number() && young["inputs"]["reading"]["date"] == "1988-06-04"
    );
}

#[test]
fn a_regulated_river_is_unknown_and_not_always_in_flood() {
    let project = Project::with_gauge();
    project.import("series --gauge fulda", &fulda_without(5, |_| true));
    let days = "1979-01-01..1988-12-31".parse::<Period>().unwrap().days();
    let flows: Vec<String> =
        days.map(|day| format!("{day},{}\n", 40 + chrono::Datelike::year(&day) % 5)).collect();
    project.import("series --gauge fulda", &format!("date,discharge_m3s\n{}", flows.concat()));
    project.run("forecast --date 1984-06-05 --weather climatology");
    project.run("forecast --date 1984-06-06 --weather climatology --no-assimilation");
    for date in ["1984-06-05", "1984-06-06"] {
        let row = &project.forecast_of("fulda", date)[0];
        assert!(row["severity"] == "unknown" && row["reason"].contains("regulated"), "{row:?}");
    }
}

#[test]
fn one_flood_is_one_alert_that_opens_and_ends() {
    let mut project = Project::demo();
    let server = project.serve();
    let replayed = server.list("/v1/alerts?status=all&kind=replay", "alerts");
    assert!(!replayed.is_empty());
    let mut open = Vec::new();
    for day in "1984-02-02..1984-02-16".parse::<Period>().unwrap().days() {
        project.now = format!("{day}T06:00:00Z");
        assert!(project.run("forecast").out.contains("(live,"));
        open.extend(server.list("/v1/alerts?gauge=fulda", "alerts"));
    }
    assert!(open.len() > 1 && open.iter().all(|alert| alert["id"] == open[0]["id"]), "{open:?}");
    let alert = server.get(&format!("/v1/alerts/{}", open[0]["id"].as_str().unwrap()));
    assert_eq!([&alert["kind"], &alert["ending"]], ["live", "normal"]);
    assert!(alert["changes"].as_array().unwrap().len() > 1, "{alert}");
    assert_eq!(server.list("/v1/alerts?status=all&kind=replay", "alerts"), replayed);
}

#[test]
fn the_settings_choose_the_distribution_and_the_probability() {
    let project = Project::demo();
    project.write("floodcast.toml", "distribution = \"gev\"\nalert_probability = 0.5\nmembers = 9\n");
    project.run("forecast --date 1984-02-08");
    let forecast = project.serve().get("/v1/gauges/fulda/forecast?issued=1984-02-08");
    assert!(forecast["thresholds"]["distribution"] == "gev" && forecast["alert_probability"] == 0.5);
    assert_eq!(forecast["inputs"]["members"], 9);
}

#[test]
fn a_high_reading_is_never_normal_even_where_the_model_does_not_use_it() {
    let project = Project::fulda();
    project.import("gauges", "id,lat,lon,area_km2\nflow-only,51,9.5,2976.41\nnew,51,9.5,2976.41\n");
    project.import("series --gauge flow-only", &fulda_without(4, |_| true));
    project.import("series --gauge new", &fulda_without(5, |_| true));
    for gauge in ["fulda", "flow-only", "new"] {
        project.import(
            &format!("series --gauge {gauge}"),
            "date,discharge_m3s\n1988-11-30,700\n1988-12-01,900\n",
        );
    }
    project.run("forecast --date 1988-12-02 --weather climatology --no-assimilation");
    let server = project.serve();
    for gauge in ["fulda", "flow-only"] {
        let alert = &server.list(&format!("/v1/alerts?gauge={gauge}"), "alerts")[0];
        assert!(alert["severity"] == "extreme" && alert["high_reading"]["discharge_m3s"] == 900.0, "{alert}");
    }
    let new = server.get("/v1/gauges/new/forecast");
    assert!(new["severity"] == "unknown" && new["reason"].as_str().unwrap().contains("900 m³/s"), "{new}");
}

#[test]
fn correcting_a_typo_corrects_the_thresholds() {
    let project = Project::fulda();
    let severity_after = |flows: &str| {
        project.import("series --gauge fulda", &format!("date,discharge_m3s\n{flows}\n"));
        project.run("forecast --date 1988-12-20 --weather climatology");
        project.forecast_of("fulda", "1988-12-20")[0]["severity"].clone()
    };
    assert_eq!(severity_after("1988-03-18,968\n1988-12-18,200\n1988-12-19,260"), "normal");
    assert_eq!(severity_after("1988-03-18,268"), "warning");
}

#[test]
fn when_all_feeds_fail_gauges_turn_unknown_and_alerts_stay_listed() {
    let mut project = Project::fulda();
    project.import("series --gauge fulda", "date,discharge_m3s\n1988-12-30,700\n1988-12-31,900\n");
    project.now = "1989-01-01T06:00:00Z".into();
    project.run("forecast --weather climatology");
    project.now = "1989-01-05T06:00:00Z".into();
    assert!(project.refusal("forecast --weather climatology").contains("no gauge can be forecast"));
    let gauge = &project.serve().list("/v1/gauges?min_severity=danger", "features")[0]["properties"];
    assert_eq!(
        [&gauge["severity"], &gauge["issue_date"], &gauge["alert_id"]],
        ["unknown", "1989-01-05", "fulda-1"]
    );
}
