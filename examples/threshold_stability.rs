//! How far do thresholds from a short record land from those of a long one? This decides the
//! default distribution. It prints the table in `docs/benchmarks.md`.
//!
//!     cargo run --release --example threshold_stability -- CAMELS_US_DIR

use std::path::PathBuf;

use anyhow::{Context, Result};
use gauges::{
    Period,
    frequency::{Distribution, Fit, annual_maxima, low_flow_month},
    skill::median,
};
use rayon::prelude::*;

/// The river model's test years take no part in choosing a setting.
const TEST_YEARS: &str = "1989-10-01..1999-09-30";
const MIN_YEARS: usize = 20;
const SHORT_YEARS: usize = 8;

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name the CAMELS-US folder")?);
    let kept = Period::ALL.without(&[TEST_YEARS.parse().map_err(anyhow::Error::msg)?]);
    let maxima = |basin: &formats::datasets::Basin| {
        let flow = basin.read()?.discharge_m3s().within(&kept);
        Ok(annual_maxima(&flow, low_flow_month(&flow)).iter().map(|year| year.discharge_m3s).collect())
    };
    let mut records: Vec<Vec<f64>> = formats::datasets::camels_us::find_basins(&folder)?
        .basins
        .par_iter()
        .map(maxima)
        .collect::<Result<_>>()?;
    records.retain(|years| years.len() >= MIN_YEARS);

    println!("{} gauges, every run of {SHORT_YEARS} years against the other years\n", records.len());
    println!(
        "| Distribution | Return period | Median gap | Gaps over 50 % | Other years above the level | Expected |"
    );
    println!("| --- | --- | --- | --- | --- | --- |");
    for period_years in [2.0, 5.0, 20.0] {
        for distribution in [Distribution::Gumbel, Distribution::Gev, Distribution::Lp3] {
            let level =
                |years: &[f64]| Fit::new(distribution, years).ok().map(|fit| fit.return_level(period_years));
            let (mut gaps, mut above, mut years) = (Vec::new(), 0, 0);
            for record in &records {
                for (start, short) in record.windows(SHORT_YEARS).enumerate() {
                    let others = [&record[..start], &record[start + SHORT_YEARS..]].concat();
                    if let (Some(short), Some(long)) = (level(short), level(&others)) {
                        gaps.push((short / long - 1.0).abs());
                        above += others.iter().filter(|&&flow| flow > short).count();
                        years += others.len();
                    }
                }
            }
            let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
            println!(
                "| {} | {period_years} | {:.1} % | {:.1} % | {:.1} % | {} % |",
                distribution.into_str(),
                100.0 * median(gaps.iter().copied()).unwrap_or(f64::NAN),
                percent(gaps.iter().filter(|&&gap| gap > 0.5).count(), gaps.len()),
                percent(above, years),
                100.0 / period_years
            );
        }
    }
    Ok(())
}
