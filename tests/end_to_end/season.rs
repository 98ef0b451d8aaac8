//! A season of daily runs on real rivers, once with sound data and once with faults.

use std::collections::BTreeMap;

use gauges::{Date, Period, Severity, add_days};

use crate::{
    harness::{Project, Row, number, rows},
    pi_forecast::pi_forecast,
};

const RIVERS: [&str; 3] = ["fulda", "au-saumon", "baskatong"];
/// It has the Fulda's flood of February, and the spring floods of Québec.
const SEASON: &str = "1984-01-20..1984-05-05";

/// A day's flow and rain, with faults added on some dates.
fn faulty(id: &str, date: Date, [flow, rain]: [f64; 2]) -> [f64; 2] {
    let is_in = |days: &str| days.parse::<Period>().unwrap().contains(date);
    match id {
        "fulda" if is_in("1984-01-26..1984-01-26") => [100.0 * flow, rain],
        "fulda" if is_in("1984-02-09..1984-02-13") => [0.0, rain],
        "fulda" if is_in("1984-03-08..1984-03-08") => [flow, 639.0],
        "fulda" if is_in("1984-03-25..1984-04-10") => [21.5, rain],
        "au-saumon" if is_in("1984-02-01..1984-02-01") => [100.0 * flow, rain],
        "au-saumon" if is_in("1984-04-17..1984-04-19") => [0.0, rain],
        "baskatong" if is_in("1984-03-02..1984-03-02") => [flow, 450.0],
        _ => [flow, rain],
    }
}

/// The severities by issue date and gauge. The observed weather is used as the weather forecast.
fn season(has_faults: bool) -> BTreeMap<(Date, String), Severity> {
    let (mut project, mut severities) = (Project::demo(), BTreeMap::new());
    let records = RIVERS.map(|id| {
        let days =
            rows(&project.run(&format!("export series --gauge {id} --from 1984-01-01 --to 1984-06-30")).out);
        days.into_iter().map(|day| (day["date"].parse().unwrap(), day)).collect::<BTreeMap<Date, Row>>()
    });
    for today in SEASON.parse::<Period>().unwrap().days() {
        let (yesterday, is) =
            (add_days(today, -1), |days: &[&str]| has_faults && days.contains(&&today.to_string()[5..]));
        project.now = format!("{today}T09:00:00Z");
        for (id, record) in RIVERS.iter().zip(&records).filter(|_| has_faults) {
            let real = ["discharge_m3s", "precipitation_mm"].map(|name| number(&record[&yesterday], name));
            if let wrong @ [flow, rain] = faulty(id, yesterday, real)
                && wrong != real
            {
                project.import(
                    &format!("series --gauge {id}"),
                    &format!("date,q_m3s,rain\n{yesterday},{flow},{rain}\n"),
                );
            }
        }
        let days = if is(&["02-04", "04-05", "04-22"]) { 5 } else { 7 };
        let week = |record: &BTreeMap<Date, Row>| {
            let days = record.range(today..).take(days);
            vec![
                days.map(|(_, day)| ["precipitation_mm", "temperature_c"].map(|name| number(day, name)))
                    .collect(),
            ]
        };
        if !is(&["02-07", "03-15", "03-16", "03-17", "04-14", "04-26"]) {
            let forecasts: Vec<_> = RIVERS.into_iter().zip(records.iter().map(week)).collect();
            project.import("series --source nwp", &pi_forecast(today, &forecasts));
        }
        if is(&["02-08"]) {
            let now = std::mem::replace(&mut project.now, "1984-09-01T09:00:00Z".into());
            project.run("run");
            project.now = now;
        }
        project.run("run");
        for row in rows(&project.run("export forecast").out) {
            severities.insert((today, row["gauge_id"].clone()), row["severity"].parse().unwrap());
        }
    }
    severities
}

#[test]
fn a_season_with_faults_raises_the_same_alerts_or_says_unknown() {
    let (clean, faulted) = std::thread::scope(|scope| {
        let clean = scope.spawn(|| season(false));
        let faulted = season(true);
        (clean.join().unwrap(), faulted)
    });
    let count =
        |all: &BTreeMap<_, Severity>, is: fn(Severity) -> bool| all.values().filter(|&&own| is(own)).count();
    assert_eq!(clean.len(), RIVERS.len() * SEASON.parse::<Period>().unwrap().len_days());
    assert!(clean.keys().eq(faulted.keys()));
    let differing: Vec<_> =
        clean.iter().zip(faulted.values()).filter(|((_, clean), faulted)| clean != faulted).collect();
    assert!(differing.iter().all(|(_, faulted)| **faulted == Severity::Unknown), "{differing:?}");
    let (alerts, unknown) =
        (count(&clean, Severity::is_alert), count(&clean, |own| own == Severity::Unknown));
    assert!(alerts >= 4 && unknown == 0, "{alerts} alerts, {unknown} unknown");
    assert!((10..50).contains(&differing.len()), "{differing:?}");
}
