//! Simulates the flow of a basin from one file of daily weather. It needs no store.

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use formats::{Document, GaugeChoice, ReadOptions, SeriesOptions, export::Csv};
use gauges::{
    Date, FlowDistribution, Gauge, MissingInput, POSSIBLE_AREA_KM2, Period, Record, Series, add_days,
};
use hydro::{Basin, Mixture};
use learn::Progress;
use wording::counted;

use crate::{About, Project, Result, own_inputs::MaskedInputs, settings::within};

const SPIN_UP_DAYS: usize = 365;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SimulateError {
    #[error("it needs both precipitation and temperature")]
    NoWeather,
    #[error("it needs a year of precipitation and temperature")]
    ShortWeatherRecord,
}

#[derive(Clone, Debug)]
pub struct SimulateOptions {
    pub file: PathBuf,
    pub area_km2: f64,
    /// The gauge to take from a file of several.
    pub gauge_id: Option<String>,
    /// A river model's file, or `builtin`.
    pub model: Option<PathBuf>,
    pub read: ReadOptions,
}

pub struct Simulation {
    pub period: Period,
    /// The first year, whose flows are less sure.
    pub spin_up: Period,
    /// Days in or after a gap in the weather have none.
    pub flows: BTreeMap<Date, FlowDistribution>,
    pub observed_m3s: Series,
}

pub fn simulate(project: &Project, options: &SimulateOptions, progress: &Progress) -> Result<Simulation> {
    let (model, file) = (project.river_model(options.model.as_deref())?, &options.file);
    let area_km2 = within("area_km2", options.area_km2, POSSIBLE_AREA_KM2)?;
    let gauge = Gauge { id: options.gauge_id.clone().unwrap_or_default(), area_km2, ..Gauge::default() };
    let series_options = SeriesOptions {
        gauges: std::slice::from_ref(&gauge),
        gauge: GaugeChoice::Only(&gauge),
        source: "file",
        read: &options.read,
        unfinished: None,
    };
    let series = formats::read_series(Document::open(file)?, series_options)?;
    for warning in &series.warnings {
        progress.warn(warning);
    }
    for note in &series.notes {
        progress.note(note);
    }

    let record = &series.records[0];
    let driver = model.driver(record).map_err(|missing| match missing {
        MissingInput::NoWeather => SimulateError::NoWeather,
        _ => SimulateError::ShortWeatherRecord,
    });
    let driver = driver.in_file(file)?;
    if driver.outside_training {
        progress.warn("the basin's area or climate is outside the range that the model was trained on");
    }
    let period = Basin::of_driver(record, &driver).weather_period.unwrap_or(driver.climate.period);
    let mut masked = MaskedInputs::default();
    masked.count(&model, record, period);
    masked.warn(progress);
    let spin_up = Period { to: add_days(period.from, SPIN_UP_DAYS as i64 - 1), ..period };
    let spun_up = with_year_before(record, spin_up);
    let flows = model.simulate(&[Basin::of_driver(&spun_up, &driver)], Mixture::distribution)?.swap_remove(0);
    let flows: BTreeMap<_, _> = flows.into_iter().filter(|(day, _)| period.contains(*day)).collect();

    progress.note(format_args!(
        "{spin_up} is the spin-up period, so its flows are less reliable: there is no earlier weather, \
         and the model warms up on a copy of this period's weather"
    ));
    if let gaps @ 1.. = period.len_days() - flows.len() {
        progress
            .warn(format_args!("{} in or after gaps in the weather are left empty", counted(gaps, "day")));
    }
    Ok(Simulation { period, spin_up, flows, observed_m3s: record.discharge_m3s() })
}

/// Repeats the record's first year before it, so that the model starts with filled soil and snow.
fn with_year_before(record: &Record, first_year: Period) -> Record {
    let mut longer = record.clone();
    for series in longer.sources.values_mut().flat_map(|source| source.values_mut()) {
        *series = series
            .or(&Series::new(Period::before(first_year.from, SPIN_UP_DAYS).from, series.window(first_year)));
    }
    longer
}

impl Simulation {
    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        let mut csv = Csv::simulation(out)?;
        for day in self.period.days() {
            csv.simulation_row(
                day,
                self.flows.get(&day),
                self.observed_m3s.get(day),
                self.spin_up.contains(day),
            )?;
        }
        Ok(csv.finish()?)
    }
}
