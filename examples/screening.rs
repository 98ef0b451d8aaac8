//! How often does screening flag a real flood, and how often does it catch a fault? It prints the tables in
//! `docs/bad-data.md` for the gauges of a project.
//!
//!     cargo run --release --example screening -- PROJECT/floodcast.db 1989-10-01..1999-09-30

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use gauges::{
    Basis, Date, Period, Record, Series, Thresholds, Variable, add_days,
    frequency::{Distribution, low_flow_month},
    screening::{Fault, Norms, Suspect},
};
use rayon::prelude::*;

/// Of each kind of fault, at each gauge.
const FAULTS: usize = 10;
const STUCK_DAYS: i64 = 14;

/// By name: how many were flagged, and of how many.
type Counts = BTreeMap<&'static str, [usize; 2]>;

struct Trial<'a> {
    record: &'a Record,
    norms: Norms,
    counts: Counts,
}

impl Trial<'_> {
    fn count(&mut self, name: &'static str, is_flagged: bool) {
        let [flagged, all] = self.counts.entry(name).or_default();
        (*flagged, *all) = (*flagged + usize::from(is_flagged), *all + 1);
    }

    /// Whether `day` is suspect so many mornings later, once the first source of `variable` has these values.
    fn flags(&self, day: Date, mornings: i64, variable: Variable, changed: &[(Date, f32)]) -> bool {
        let (read, mut record) =
            (Period::before(add_days(day, mornings), 500), Record::new(self.record.gauge.clone()));
        let mut changed = Some(Series::from_days(changed));
        for (source, all) in &self.record.sources {
            for (&own, series) in all {
                let laid_over = changed.take_if(|_| own == variable).unwrap_or_default();
                record.insert(source, own, laid_over.or(&Series::new(read.from, series.window(read))));
            }
        }
        let is_it = |suspect: &Suspect| {
            suspect.date == day && (suspect.fault == Fault::Rain) == (variable == Variable::Precipitation)
        };
        record.screening(&self.norms, add_days(day, mornings)).suspects.iter().any(is_it)
    }

    fn count_wrong_balance(&mut self, name: &'static str, factor: f64) {
        let mut record = self.record.clone();
        record.gauge.area_km2 /= factor;
        self.count(
            name,
            Norms::fit(&record).balance.is_some_and(gauges::screening::WaterBalance::is_impossible),
        );
    }
}

/// Spread evenly, so that the choice needs no random numbers.
fn some_of(days: impl Iterator<Item = (Date, f32)>) -> Vec<(Date, f32)> {
    let days: Vec<_> = days.collect();
    days.iter().copied().step_by(days.len().div_ceil(FAULTS).max(1)).collect()
}

fn measure(record: &Record, period: Period) -> Counts {
    let (flow_m3s, mut trial) =
        (record.discharge_m3s(), Trial { record, norms: Norms::fit(record), counts: Counts::new() });
    let fitted = Thresholds::fit(Basis::Record, Distribution::Gumbel, &flow_m3s, low_flow_month(&flow_m3s));
    let flood_m3s = fitted.map_or(f32::INFINITY, |set| set.levels[0].discharge_m3s as f32);
    let (suspects, flow_m3s) = (record.suspects(), flow_m3s.within(&[period]));
    let is_suspect = |day, is_flow| suspects.iter().any(|own| own.date == day && own.is_flow() == is_flow);
    let flow = Variable::Discharge;

    for (day, value) in flow_m3s.days() {
        trial.count("real: any day's reading", is_suspect(day, true));
        if value > flood_m3s {
            trial.count("real: flood day, the next morning", trial.flags(day, 1, flow, &[]));
            trial.count("real: flood day, for good", is_suspect(day, true));
        }
    }
    trial.count_wrong_balance("real: water balance", 1.0);
    for (day, value) in some_of(flow_m3s.days_above(0.0)) {
        let spike = [(day, 100.0 * value)];
        trial.count("fault: reading times 100, the next morning", trial.flags(day, 1, flow, &spike));
        trial.count("fault: reading times 100, for good", trial.flags(day, 5, flow, &spike));
        if spike[0].1 > flood_m3s {
            trial.count(
                "fault: those above the 2-year flow, the next morning",
                trial.flags(day, 1, flow, &spike),
            );
        }
        let stuck: Vec<_> = (1..=STUCK_DAYS).map(|days| (add_days(day, days), value)).collect();
        trial.count("fault: stuck for 14 days", trial.flags(add_days(day, STUCK_DAYS), 1, flow, &stuck));
    }
    for (day, _) in some_of(flow_m3s.days_above(flood_m3s)) {
        let next = add_days(day, 1);
        trial.count("fault: zero after a flood day", trial.flags(next, 1, flow, &[(next, 0.0)]));
    }
    if let Some(rain) = record.sources.values().find_map(|all| all.get(&Variable::Precipitation)) {
        let (rain, variable) = (rain.within(&[period]), Variable::Precipitation);
        for (day, _) in rain.days_above(trial.norms.heavy_rain_mm) {
            trial.count("real: heavy rain, the next morning", trial.flags(day, 1, variable, &[]));
        }
        for (day, value) in some_of(rain.days_above(2.0)) {
            trial.count(
                "fault: rain over 2 mm times 100",
                trial.flags(day, 1, variable, &[(day, 100.0 * value)]),
            );
        }
    }
    trial.count_wrong_balance("fault: cfs read as m³/s", 1.0 / gauges::M3S_PER_CFS);
    trial.count_wrong_balance("fault: area times 10", 0.1);
    trial.counts
}

fn print(records: &[Record], period: Period) {
    let mut totals = Counts::new();
    for (name, [flagged, all]) in
        records.par_iter().flat_map(|record| measure(record, period)).collect::<Vec<_>>()
    {
        let total = totals.entry(name).or_default();
        *total = [total[0] + flagged, total[1] + all];
    }
    println!("{} gauges, {period}", records.len());
    for (name, [flagged, all]) in totals {
        println!("| {name} | {:.2} % ({flagged} of {all}) |", 100.0 * flagged as f64 / all as f64);
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let file = PathBuf::from(std::env::args_os().nth(1).context("name a project's floodcast.db")?);
    let period = std::env::args().nth(2).context("give the years")?.parse().map_err(anyhow::Error::msg)?;
    let (store, mut records) = (store::Store::open_file(&file).await?, Vec::new());
    for gauge in store.gauges().await? {
        records.push(store.record(&gauge, Period::ALL).await?);
    }
    print(&records, period);
    Ok(())
}
