//! `floodcast simulate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use formats::{Document, Hints, SeriesOptions, Whose, export::Csv};
use gauges::{FlowDistribution, Gauge, POSSIBLE_AREA_KM2, Period, Record, Series, add_days};
use hydro::Basin;
use tracing::{info, warn};

use super::options::number_in;
use crate::{
    output::{Output, counted},
    project::Project,
};

const SPIN_UP_DAYS: usize = 365;

#[derive(Args)]
pub struct Simulate {
    /// A year or more of precipitation and temperature, in any format of `import series`
    file: PathBuf,
    /// The basin's area
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: f64,
    /// The gauge to take from a file of several
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// A river model's file, or builtin [default: the project's own, else builtin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    hints: Hints,
}

impl Simulate {
    pub fn run(self, project: &Project) -> Result<()> {
        let model = project.river_model(self.model.as_deref())?;
        let gauge = Gauge { id: self.gauge.unwrap_or_default(), area_km2: self.area_km2, ..Gauge::default() };
        let options = SeriesOptions {
            gauges: std::slice::from_ref(&gauge),
            whose: Whose::Only(&gauge),
            source: "file",
            hints: &self.hints,
            unfinished: None,
        };
        let series = formats::read_series(Document::open(&self.file)?, options)?;
        series.warnings.iter().for_each(|warning| warn!("{warning}"));
        series.notes.iter().for_each(|note| info!("{note}"));

        let (record, file) = (&series.records[0], self.file.display());
        let source = model
            .weather_source(record)
            .with_context(|| format!("{file}: it needs both precipitation and temperature"))?;
        let climate = model
            .climate(record, source)
            .with_context(|| format!("{file}: it needs a year of precipitation and temperature"))?;
        if model.is_outside_training(&gauge, &climate) {
            warn!("the basin's area or climate lies outside what the model learned from");
        }
        let period = Basin::new(record, source, &climate).weather_period.unwrap_or(climate.period);
        let first_year = Period { to: add_days(period.from, SPIN_UP_DAYS as i64 - 1), ..period };
        let spun_up = with_year_before(record, first_year);
        let flows = model
            .simulate(&[Basin::new(&spun_up, source, &climate)], hydro::Mixture::distribution)?
            .swap_remove(0);
        let flows: std::collections::BTreeMap<_, FlowDistribution> = flows.into_iter().collect();

        let mut output = Output::csv_or_stdout(self.out.as_deref())?;
        let (mut csv, observed_m3s) = (Csv::simulation(output.writer())?, record.discharge_m3s());
        for day in period.days() {
            csv.simulation_row(day, flows.get(&day), observed_m3s.get(day), first_year.contains(day))?;
        }
        csv.finish()?;
        info!("{first_year} is spin-up: it starts from its own weather run once before, and is less sure");
        if let gaps @ 1.. = period.days().filter(|day| !flows.contains_key(day)).count() {
            warn!("{} in or after gaps in the weather are left empty", counted(gaps, "day"));
        }
        output.finish()
    }
}

/// The record with its first year repeated before it, which fills the basin's stores.
fn with_year_before(record: &Record, first_year: Period) -> Record {
    let mut longer = record.clone();
    for series in longer.sources.values_mut().flat_map(|source| source.values_mut()) {
        *series = series
            .or(&Series::new(Period::before(first_year.from, SPIN_UP_DAYS).from, series.window(first_year)));
    }
    longer
}
