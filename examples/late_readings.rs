//! Is a late reading ever worse than none, and what does losing a weather source cost? It prints
//! the table in `docs/benchmarks.md`.
//!
//!     cargo run --release --example late_readings -- CAMELS_US_DIR MODEL_FILE

use std::path::Path;

use anyhow::{Context, Result, bail};
use gauges::{Date, Driver, Period, Record, add_days, m3s_per_mm, observed_member, valid_date};
use hydro::{Basin, Request, RiverModel};
use rayon::prelude::*;

const TEST_YEARS: &str = "1989-10-01..1999-09-30";
const EVERY_NTH_BASIN: usize = 5;
const EVERY_NTH_DAY: usize = 29;
const LEADS: [usize; 3] = [1, 3, 7];
/// A label, the age of the newest reading in days, and whether the other weather sources are there.
const CASES: [(&str, Option<i64>, bool); 5] = [
    ("Readings 1 day old", Some(1), true),
    ("Readings 3 days old", Some(3), true),
    ("Readings 7 days old", Some(7), true),
    ("No readings", None, true),
    ("No readings, and Daymet alone", None, false),
];

fn main() -> Result<()> {
    let [_, folder, model] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("expected CAMELS_US_DIR MODEL_FILE")
    };
    let model = RiverModel::from_bytes(&std::fs::read(model)?)?;
    let found = formats::datasets::camels_us::find_basins(Path::new(folder))?.basins;
    let records: Vec<Record> = found
        .par_iter()
        .step_by(EVERY_NTH_BASIN)
        .map(formats::datasets::Basin::read)
        .collect::<Result<_, _>>()?;
    let mut daymet_alone = records.clone();
    for record in &mut daymet_alone {
        record.sources.retain(|source, _| source == "daymet" || source == "usgs");
    }
    let dates: Vec<Date> = TEST_YEARS.parse::<Period>()?.days().step_by(EVERY_NTH_DAY).collect();

    println!("Mean CRPS in mm/day of {} basins and {} issue dates\n", records.len(), dates.len());
    println!("| Inputs | Lead 1 | Lead 3 | Lead 7 |\n| --- | --- | --- | --- |");
    for (label, age_days, has_all_sources) in CASES {
        let records = if has_all_sources { &records } else { &daymet_alone };
        let drivers: Option<Vec<Driver>> = records.iter().map(|record| model.driver(record).ok()).collect();
        let drivers = drivers.context("a basin has no weather")?;
        let basins: Vec<Basin> =
            records.iter().zip(&drivers).map(|(record, driver)| Basin::of_driver(record, driver)).collect();
        let mut scores = Vec::new();
        for &date in &dates {
            scores.extend(crps_mm(&model, &basins, date, age_days)?);
        }
        let mean = |lead: usize| {
            format!("{:.4}", scores.iter().map(|leads| leads[lead]).sum::<f64>() / scores.len() as f64)
        };
        println!("| {label} | {} |", [0, 1, 2].map(mean).join(" | "));
    }
    Ok(())
}

/// At each of the [`LEADS`], under observed weather, for the basins that have a flow on all of them.
fn crps_mm(
    model: &RiverModel,
    basins: &[Basin],
    issue_date: Date,
    age_days: Option<i64>,
) -> Result<Vec<[f64; 3]>> {
    let known = [Period { from: Date::MIN, to: add_days(issue_date, -age_days.unwrap_or(1)) }];
    let mut late = basins.to_vec();
    for basin in &mut late {
        basin.discharge_m3s = basin.discharge_m3s.within(&known);
    }
    let members: Vec<_> = basins
        .iter()
        .map(|basin| [observed_member(basin.record, basin.source, issue_date, LEADS[2])])
        .collect();
    let request = |(basin, members): (usize, _)| Request {
        basin,
        issue_date,
        uses_readings: age_days.is_some(),
        members,
        archive: None,
        correlations: &[],
    };
    let requests: Vec<Request> = members.iter().map(|one| &one[..]).enumerate().map(request).collect();
    let flows =
        model.predict(&late, &requests, |flows| LEADS.map(|lead| flows.daily[lead].distribution()))?;
    let scores = basins.iter().zip(flows).filter_map(|(basin, flows)| {
        let crps = |index: usize| {
            let observed_m3s = basin.discharge_m3s.get(valid_date(issue_date, LEADS[index]))?;
            Some(flows[index].crps_m3s(observed_m3s) / m3s_per_mm(basin.record.gauge.area_km2))
        };
        Some([crps(0)?, crps(1)?, crps(2)?])
    });
    Ok(scores.collect())
}
