//! Imports gridded weather as daily basin means, and as a grid for the emulator.

use std::{collections::BTreeMap, path::PathBuf};

use formats::grid::{Forecast, GridFiles, Layer};
use gauges::{
    ALERT_WINDOW_DAYS, Date, Field, Footprint, Gauge, Grid, Moments, Period, Record, Series, Variable,
    footprint_mean,
};
use learn::{Progress, Task};
use store::{Import, Store, StoredGrid};

use super::{error::ImportError, stored_grid, write::put_record};
use crate::{Project, Result, ensure, import_options::GridImportOptions};

const DEFAULT_SOURCE: &str = "grid";

pub struct GridReport {
    pub variables: Vec<VariableSummary>,
    /// The stored grid, if the files had past weather.
    pub grid: Option<StoredGrid>,
}

/// One variable of one source and issue date, over all its members.
pub struct VariableSummary {
    pub source: String,
    pub field: Field,
    /// The unit in the file.
    pub file_unit: String,
    /// `None` for past weather.
    pub issue_date: Option<Date>,
    pub members: usize,
    /// The days that the files cover in full.
    pub period: Option<Period>,
    pub partial_days: usize,
    /// The least and the greatest value.
    pub range: Option<[f32; 2]>,
    /// The mean of the cells that were read, on each of the first days.
    pub first_means: Vec<f32>,
}

/// The gauges' basins on one grid.
struct BasinCells {
    grid: Grid,
    /// Each with the index of its gauge.
    footprints: Vec<(usize, Footprint)>,
    /// The cells of all footprints, in order.
    cells: Vec<usize>,
}

pub async fn read_grids(
    project: &Project,
    paths: &[PathBuf],
    options: &GridImportOptions,
    progress: &Progress,
) -> Result<(Import, GridReport)> {
    let files = GridFiles::open(paths, &options.read)?;
    for note in &files.notes {
        progress.warn(note);
    }
    check(&files, options)?;
    let store = project.store_or_new().await?;
    let (gauges, mut import) = (store.gauges().await?, store.begin_import().await?);
    let mut forecasts: Vec<Record> = gauges.iter().cloned().map(Record::new).collect();
    let (mut known_grids, mut summaries) = (Vec::<BasinCells>::new(), BTreeMap::new());
    let task =
        progress.task("importing", files.layers.iter().filter_map(Layer::period).map(Period::len_days).sum());
    for layer in &files.layers {
        let name = options
            .source
            .as_deref()
            .or(layer.forecast().map(|run| run.name.as_str()))
            .unwrap_or(DEFAULT_SOURCE);
        let key = (name, layer.forecast().map(Forecast::issue_date), &layer.field().name);
        let summary = summaries.entry(key).or_insert_with(|| VariableSummary::new(name, layer));
        summary.add_layer(layer);
        let Some(period) = layer.period() else { continue };
        let known = known_grids
            .iter()
            .position(|basins| basins.grid.is_same(layer.grid()))
            .unwrap_or(known_grids.len());
        if known == known_grids.len() {
            known_grids.push(BasinCells::new(store, &gauges, layer.grid(), progress).await?);
        }
        let basins = &known_grids[known];
        let stored =
            stored_grid::register(&mut import, name, layer, !basins.cells.is_empty(), progress).await?;
        let means = read_layer(&mut import, layer, basins, stored.as_ref(), summary, &task).await?;
        let Some(variable) = layer.field().variable else { continue };
        for (means, &(index, _)) in means.into_iter().zip(&basins.footprints) {
            let series = Series::new(period.from, means);
            if let Some(run) = layer.forecast() {
                forecasts[index].insert_forecast(name, run.issue_date(), run.member, variable, &series);
            } else {
                let mut record = Record::new(gauges[index].clone());
                record.insert(name, variable, series);
                put_record(&mut import, &record, project.clock.now()).await?;
            }
        }
    }
    drop(task);
    for record in &forecasts {
        put_record(&mut import, record, project.clock.now()).await?;
    }
    let has_past = files.layers.iter().any(|layer| layer.forecast().is_none());
    let grid = import.grid(options.source.as_deref().unwrap_or(DEFAULT_SOURCE)).await?.filter(|_| has_past);
    let report = GridReport { variables: summaries.into_values().collect(), grid };
    report.warn_of_gaps(progress);
    Ok((import, report))
}

/// Refuses wrong files before a project is created for them.
fn check(files: &GridFiles, options: &GridImportOptions) -> Result<()> {
    for asked in [&options.read.precipitation, &options.read.temperature].into_iter().flatten() {
        let is_it = |layer: &Layer| layer.field().name == *asked && layer.field().variable.is_some();
        ensure!(files.layers.iter().any(is_it), ImportError::NoSuchVariable(asked.clone()));
    }
    ensure!(files.layers.iter().any(|layer| layer.period().is_some()), ImportError::NoWholeDay);
    let mut models = files.layers.iter().filter_map(|layer| Some(&layer.forecast()?.name));
    let first = models.next();
    ensure!(options.source.is_none() || models.all(|name| Some(name) == first), ImportError::SeveralModels);
    Ok(())
}

/// Writes the layer's cells to the stored grid, if there is one. Returns the basin means `[footprints, days]`, which
/// are empty if the layer is not one of floodcast's variables.
async fn read_layer(
    import: &mut Import,
    layer: &Layer,
    basins: &BasinCells,
    stored: Option<&StoredGrid>,
    summary: &mut VariableSummary,
    task: &Task<'_>,
) -> Result<Vec<Vec<f32>>> {
    let is_variable = layer.field().variable.is_some();
    let cells: Vec<usize> = match stored {
        Some(_) => (0..basins.grid.cells()).collect(),
        None if is_variable => basins.cells.clone(),
        None => return Ok(Vec::new()),
    };
    let mut means = vec![Vec::new(); if is_variable { basins.footprints.len() } else { 0 }];
    for days in layer.runs(cells.len()) {
        let values = layer.read(days, &cells)?;
        summary.add_values(&values, cells.len());
        if let Some(stored) = stored {
            import.put_grid_days(stored, &layer.field().name, days, &values).await?;
        }
        for day in values.chunks(cells.len()) {
            for (means, (_, footprint)) in means.iter_mut().zip(&basins.footprints) {
                means.push(footprint_mean(footprint, |cell| day[cells.partition_point(|&read| read < cell)]));
            }
        }
        task.advance(days.len_days())?;
    }
    Ok(means)
}

impl BasinCells {
    async fn new(store: &Store, gauges: &[Gauge], grid: &Grid, progress: &Progress) -> Result<Self> {
        let mut footprints = Vec::new();
        for (index, gauge) in gauges.iter().enumerate() {
            footprints.extend(store.footprint(gauge, grid).await?.map(|footprint| (index, footprint)));
        }
        if let outside @ 1.. = gauges.len() - footprints.len() {
            progress
                .note(format_args!("note: basins that lie outside the grid: {outside} of {}", gauges.len()));
        }
        let mut cells: Vec<usize> =
            footprints.iter().flat_map(|(_, footprint)| footprint).map(|&(cell, _)| cell).collect();
        cells.sort_unstable();
        cells.dedup();
        Ok(Self { grid: grid.clone(), footprints, cells })
    }
}

impl VariableSummary {
    fn new(source: &str, layer: &Layer) -> Self {
        Self {
            source: source.to_owned(),
            field: layer.field().clone(),
            file_unit: layer.unit().to_owned(),
            issue_date: layer.forecast().map(Forecast::issue_date),
            members: 0,
            period: None,
            partial_days: 0,
            range: None,
            first_means: Vec::new(),
        }
    }

    fn add_layer(&mut self, layer: &Layer) {
        self.members += usize::from(layer.forecast().is_some_and(|run| run.member.is_some()));
        self.period = self.period.into_iter().chain(layer.period()).reduce(Period::hull);
        self.partial_days = self.partial_days.max(layer.partial_days);
    }

    /// `values` are `[days, cells]`.
    fn add_values(&mut self, values: &[f32], cells: usize) {
        const FIRST_DAYS: usize = 3;
        let known = values.iter().filter(|value| !value.is_nan()).map(|&value| [value; 2]);
        self.range = known.chain(self.range).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let days = values.chunks(cells).filter(|day| day.iter().any(|value| !value.is_nan()));
        let wanted = FIRST_DAYS - self.first_means.len();
        self.first_means.extend(days.take(wanted).map(|day| Moments::of(day.iter().copied()).mean));
    }
}

impl GridReport {
    fn warn_of_gaps(&self, progress: &Progress) {
        for VariableSummary { source, field, issue_date, period, .. } in &self.variables {
            let is_short = |&date: &Date| {
                period.is_none_or(|period| period.from > date || period.len_days() < ALERT_WINDOW_DAYS)
            };
            if let Some(date) = issue_date.filter(is_short) {
                progress.warn(format_args!(
                    "the {source} forecast for {date} has less than a week of {}; the flow forecast will \
                     end when the weather forecast ends",
                    field.name
                ));
            }
        }
        if self.variables.iter().any(|variable| variable.issue_date.is_none() && variable.partial_days > 0) {
            progress.warn("days that the files cover only in part are treated as missing");
        }
        for (variable, flag) in Variable::WEATHER.into_iter().zip(["precipitation", "temperature"]) {
            if self
                .grid
                .as_ref()
                .is_some_and(|grid| grid.fields.iter().all(|field| field.variable != Some(variable)))
            {
                progress.warn(format_args!(
                    "the grid has no {flag} yet, and river forecasts need it; if one of the grid's \
                     variables is the {flag}, name that variable with --{flag}"
                ));
            }
        }
    }
}
