//! Imports files of flow, water level or weather.

use std::{collections::BTreeMap, path::PathBuf};

use formats::{Document, GaugeChoice, Origin, SeriesOptions, UnfinishedDays};
use gauges::{Date, Gauge, Moments, Period, Record, Series, Variable, screening::Norms};
use learn::Progress;
use rayon::prelude::*;
use store::Import;
use wording::{Describe, counted};

use super::{
    error::ImportError,
    station::put_listed,
    write::{last_observed, latest_date, put_record},
};
use crate::{About, Project, Result, ensure, import_options::SeriesImportOptions, inbox_folder::named_after};

/// The memo that holds the readings of days that a later file may finish.
const UNFINISHED_MEMO: &str = "unfinished days";
const FIRST_VALUES: usize = 3;
/// This many gauges are screened in parallel.
const GAUGES_PER_CHUNK: usize = 16;

#[derive(Default)]
pub struct SeriesReport {
    pub series: Vec<SeriesSummary>,
    pub has_forecasts: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// By gauge id, the days that the files covered.
    periods: BTreeMap<String, Period>,
}

/// One variable of one gauge and source, in floodcast's unit.
pub struct SeriesSummary {
    pub gauge_id: String,
    pub source: String,
    pub variable: Variable,
    pub period: Period,
    pub days_with_value: usize,
    pub longest_gap_days: usize,
    pub mean: f32,
    pub max: f32,
    pub min: f32,
    pub first_values: Vec<f32>,
    /// The column and the unit in the file. `None` for a mean temperature that was computed from the extremes.
    pub origin: Option<Origin>,
}

/// The report is filled even if the import fails.
pub async fn read_series(
    project: &Project,
    files: &[PathBuf],
    options: &SeriesImportOptions,
    report: &mut SeriesReport,
    progress: &Progress,
) -> Result<Import> {
    let only = if let Some(id) = &options.gauge { Some(project.gauge(id).await?) } else { None };
    let store = project.store_or_new().await?;
    let (mut gauges, mut import, now) =
        (store.gauges().await?, store.begin_import().await?, project.clock.now());
    let unfinished_before: UnfinishedDays = store.memo(UNFINISHED_MEMO).await?.unwrap_or_default();
    let mut unfinished = unfinished_before.clone();
    for path in files {
        progress.check()?;
        let document = Document::open(path)?;
        let is_new = |listed: &formats::ListedGauge| {
            only.is_none() && gauges.iter().all(|gauge| gauge.id != listed.id)
        };
        if let Some(listed) = formats::grdc_gauge(&document)?.filter(is_new) {
            gauges.push(put_listed(&mut import, store, &listed, progress).await?);
        }
        ensure!(!gauges.is_empty(), ImportError::NoGaugesForSeries);
        let gauge =
            only.as_ref().map_or_else(|| GaugeChoice::Named(named_after(path, &gauges)), GaugeChoice::Only);
        let (source, read) = (&options.source, &options.read);
        let file = formats::read_series(
            document,
            SeriesOptions {
                gauges: &gauges,
                gauge,
                source,
                read,
                unfinished: Some(&unfinished).filter(|_| !options.is_simulated),
            },
        )?;

        let prefix = if files.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
        report.notes.extend(file.notes.iter().map(|note| format!("{prefix}{note}")));
        report.warnings.extend(file.warnings.iter().map(|warning| format!("{prefix}{warning}")));
        for mut record in file.records {
            if options.is_simulated {
                record = as_simulation(record).in_file(path)?;
            }
            let latest = latest_date(&record.gauge, now);
            if read.skip_impossible && last_observed(&record) > Some(latest) {
                report
                    .warnings
                    .push(format!("{prefix}values after {latest} are in the future, and are left out"));
                record.sources = record.within(&[Period { from: Date::MIN, to: latest }]).sources;
                record.timed.clear();
            }
            report.add(&record, &file.origins);
            put_record(&mut import, &record, now).await.in_file(path)?;
        }
        unfinished.extend(file.unfinished);
    }
    if unfinished != unfinished_before {
        import.put_memo(UNFINISHED_MEMO, &unfinished).await?;
    }
    Ok(import)
}

/// Turns the flows of each source into the simulation of the model of that name.
fn as_simulation(read: Record) -> Result<Record> {
    let mut record = Record { other_models: read.other_models, ..Record::new(read.gauge) };
    for (source, mut variables) in read.sources {
        if let Some(flows) = variables.remove(&Variable::Discharge) {
            record.other_models.entry(source).or_default().simulated_m3s = flows;
        }
    }
    ensure!(!record.other_models.is_empty(), ImportError::NoSimulatedFlow);
    Ok(record)
}

impl SeriesReport {
    /// `origins` are by gauge id, source and variable.
    fn add(&mut self, record: &Record, origins: &BTreeMap<(String, String, Variable), Origin>) {
        let id = &record.gauge.id;
        self.warn_of_unrated_levels(record);
        for (source, variables) in &record.sources {
            for (&variable, series) in variables {
                let origin = origins.get(&(id.clone(), source.clone(), variable)).cloned();
                let Some(summary) = SeriesSummary::of(id, source, variable, series, origin) else { continue };
                let period = self.periods.entry(id.clone()).or_insert(summary.period);
                *period = period.hull(summary.period);
                self.series.push(summary);
            }
        }
        let single = record.archives.iter().map(|(name, forecasts)| (name, forecasts.len()));
        for (name, dates) in
            single.chain(record.ensembles.iter().map(|(name, ensembles)| (name, ensembles.len())))
        {
            self.has_forecasts = true;
            self.notes.push(format!("{id}: number of weather forecasts under the name {name}: {dates}"));
        }
        for (name, flows) in &record.other_models {
            self.has_forecasts = true;
            self.notes.push(format!(
                "{id}: the flow model {name} gets {} and {}",
                counted(flows.forecasts.len(), "forecast"),
                counted(flows.simulated_m3s.count(), "simulated day")
            ));
        }
    }

    fn warn_of_unrated_levels(&mut self, record: &Record) {
        let (Gauge { id, station, .. }, level_m) = (&record.gauge, record.readings(Variable::Level));
        let unrated = level_m.count() - station.rated(&level_m).count();
        if unrated > 0 && record.readings(Variable::Discharge).count() == 0 {
            self.warnings.push(format!(
                "{id}: water levels give no flow until you import a rating with `floodcast import \
                 rating`. Number of levels without a rating: {unrated}"
            ));
        }
        let is_beyond = |(day, flow): &(_, Result<f64, _>)| {
            station
                .rating_on(*day)
                .zip(flow.as_ref().ok())
                .is_some_and(|(rating, &flow)| !rating.covers(flow))
        };
        if let beyond @ 1.. = station.rated(&level_m).filter(is_beyond).count() {
            self.warnings.push(format!(
                "{id}: flows are extrapolated for water levels beyond the rating table. Number of such \
                 levels: {beyond}"
            ));
        }
    }

    /// Screens the imported days against each gauge's whole stored record.
    pub(super) async fn warn_of_suspects(&self, project: &Project, progress: &Progress) -> Result<()> {
        let store = project.store().await?;
        for periods in self.periods.iter().collect::<Vec<_>>().chunks(GAUGES_PER_CHUNK) {
            let mut records = Vec::new();
            for &(id, period) in periods {
                records.push((store.record_to_screen(&project.gauge(id).await?).await?, *period));
            }
            let warnings: Vec<String> = records
                .par_iter()
                .flat_map_iter(|(record, period)| screening_warnings(record, *period))
                .collect();
            for warning in warnings {
                progress.warn(warning);
            }
        }
        Ok(())
    }
}

fn screening_warnings(record: &Record, period: Period) -> impl Iterator<Item = String> {
    let (id, norms) = (&record.gauge.id, Norms::fit(record));
    let balance = norms
        .impossible_balance(&record.gauge.station)
        .map(|balance| format!("{id}: {}", balance.describe()));
    let mut suspects = record.screening(&norms, Date::MAX).suspects;
    suspects.retain(|suspect| period.contains(suspect.date));
    balance.into_iter().chain(suspects.last().map(|last| {
        format!(
            "{id}: {}. Suspect values: {}. They are stored but not used; `floodcast accept --gauge {id}` lists them",
            last.describe(),
            suspects.len()
        )
    }))
}

impl SeriesSummary {
    fn of(
        gauge_id: &str,
        source: &str,
        variable: Variable,
        series: &Series,
        origin: Option<Origin>,
    ) -> Option<Self> {
        let period = series.period()?;
        Some(Self {
            gauge_id: gauge_id.to_owned(),
            source: source.to_owned(),
            variable,
            period,
            days_with_value: series.count(),
            longest_gap_days: series.window(period).split(|value| !value.is_nan()).map(<[f32]>::len).max()?,
            mean: Moments::of(series.values()).mean,
            max: series.values().reduce(f32::max)?,
            min: series.values().reduce(f32::min)?,
            first_values: series.values().take(FIRST_VALUES).collect(),
            origin,
        })
    }
}
