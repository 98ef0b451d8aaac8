//! `floodcast import grid`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use formats::grid::{GridFiles, GridHints, Layer};
use gauges::{Field, Footprint, Gauge, Grid, LEAD_DAYS, Period, Record, Series, footprint_mean};
use learn::Progress;
use store::{Import, Store, StoredGrid};
use tracing::{info, warn};
use weather::MAX_VALUES_PER_DAY;

use super::{
    put_record,
    report::{first_values, shown},
    source_name,
};
use crate::{
    output::{counted, say, table},
    project::Project,
};

#[derive(Args)]
pub struct GridOptions {
    /// The name in the project [default: grid; for a forecast its model's, such as gfs, gefs, ifs or ifs-ens]
    #[arg(long, value_name = "NAME", value_parser = source_name)]
    source: Option<String>,
    #[command(flatten)]
    pub hints: GridHints,
}

/// The gauges' basins on one grid.
struct Cover {
    grid: Grid,
    /// By the gauge's index.
    footprints: Vec<(usize, Footprint)>,
    /// All that they hold, in order.
    cells: Vec<usize>,
}

impl Cover {
    async fn new(store: &Store, gauges: &[Gauge], grid: &Grid) -> Result<Self> {
        let mut footprints = Vec::new();
        for (index, gauge) in gauges.iter().enumerate() {
            footprints.extend(store.footprint(gauge, grid).await?.map(|footprint| (index, footprint)));
        }
        if footprints.len() < gauges.len() {
            info!(
                "note: basins that lie outside the grid: {} of {}",
                gauges.len() - footprints.len(),
                gauges.len()
            );
        }
        let mut cells: Vec<usize> =
            footprints.iter().flat_map(|(_, footprint)| footprint).map(|&(cell, _)| cell).collect();
        cells.sort_unstable();
        cells.dedup();
        Ok(Self { grid: grid.clone(), footprints, cells })
    }
}

/// What is said of one variable, in all its layers.
#[derive(Default)]
struct Shown<'a> {
    layers: Vec<&'a Layer>,
    range: Option<[f32; 2]>,
    /// Of the cells that were read, on each of the first days.
    first_means: Vec<f32>,
}

impl Shown<'_> {
    /// `[days, cells]`.
    fn add(&mut self, values: &[f32], cells: usize) {
        let known = values.iter().filter(|value| !value.is_nan()).map(|&value| [value; 2]);
        self.range = known.chain(self.range).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let days = values.chunks(cells).filter(|day| day.iter().any(|value| !value.is_nan()));
        self.first_means.extend(days.take(3).map(|day| gauges::Moments::of(day.iter().copied()).mean));
    }
}

impl GridOptions {
    pub async fn import(&self, project: &Project, paths: &[PathBuf]) -> Result<Import> {
        let files = GridFiles::open(paths, &self.hints)?;
        self.check(&files)?;
        let store = project.store_or_new().await?;
        let (gauges, mut import) = (store.gauges().await?, store.begin_import().await?);
        let mut records: Vec<Record> = gauges.iter().cloned().map(Record::new).collect();
        let (mut covers, mut rows) = (Vec::<Cover>::new(), BTreeMap::new());
        let progress = Progress::new(
            "importing",
            files.layers.iter().filter_map(Layer::period).map(Period::len_days).sum(),
        );
        for layer in &files.layers {
            let name =
                self.source.as_deref().or(layer.forecast().map(|run| run.name.as_str())).unwrap_or("grid");
            let key = (name, layer.forecast().map(formats::grid::Forecast::issue_date), &layer.field().name);
            let shown: &mut Shown = rows.entry(key).or_default();
            shown.layers.push(layer);
            let Some(period) = layer.period() else { continue };
            if !covers.iter().any(|cover| cover.grid.is_same(layer.grid())) {
                covers.push(Cover::new(store, &gauges, layer.grid()).await?);
            }
            let Some(cover) = covers.iter().find(|cover| cover.grid.is_same(layer.grid())) else { continue };
            let stored = kept_grid(&mut import, name, layer, !cover.cells.is_empty()).await?;
            let cells: Vec<usize> = match (&stored, layer.field().variable) {
                (Some(_), _) => (0..cover.grid.cells()).collect(),
                (None, Some(_)) => cover.cells.clone(),
                (None, None) => continue,
            };
            let mut means =
                vec![Vec::new(); if layer.field().variable.is_some() { cover.footprints.len() } else { 0 }];
            for days in layer.runs(cells.len()) {
                let values = layer.read(days, &cells)?;
                shown.add(&values, cells.len());
                if let Some(stored) = &stored {
                    import.put_grid_days(stored, &layer.field().name, days, &values).await?;
                }
                for day in values.chunks(cells.len()) {
                    for (means, (_, footprint)) in means.iter_mut().zip(&cover.footprints) {
                        means.push(footprint_mean(footprint, |cell| {
                            day[cells.partition_point(|&own| own < cell)]
                        }));
                    }
                }
                progress.advance(days.len_days());
            }
            for (means, &(index, _)) in means.into_iter().zip(&cover.footprints) {
                let (series, Some(variable)) = (Series::new(period.from, means), layer.field().variable)
                else {
                    continue;
                };
                if let Some(run) = layer.forecast() {
                    records[index].insert_forecast(name, run.issue_date(), run.member, variable, &series);
                } else {
                    let mut record = Record::new(gauges[index].clone());
                    record.insert(name, variable, series);
                    put_record(&mut import, &record, project.clock.now()).await?;
                }
            }
        }
        drop(progress);
        for record in &records {
            put_record(&mut import, record, project.clock.now()).await?;
        }
        print_layers(rows);
        describe_grid(&mut import, self.source.as_deref().unwrap_or("grid"), &files).await?;
        Ok(import)
    }

    /// A wrong file is refused before any project is made.
    fn check(&self, files: &GridFiles) -> Result<()> {
        files.notes.iter().for_each(|note| warn!("{note}"));
        for asked in [&self.hints.precipitation, &self.hints.temperature].into_iter().flatten() {
            let is_it = |layer: &Layer| layer.field().name == *asked && layer.field().variable.is_some();
            ensure!(files.layers.iter().any(is_it), "no file has a variable {asked:?} with a single level");
        }
        ensure!(
            files.layers.iter().any(|layer| layer.period().is_some()),
            "the files cover no whole day, from 00 to 24 UTC; give all of a day's steps at once"
        );
        let mut models = files.layers.iter().filter_map(|layer| Some(&layer.forecast()?.name));
        let first = models.next();
        ensure!(
            self.source.is_none() || models.all(|name| Some(name) == first),
            "the files are of several models; leave out --source, or give one model at a time"
        );
        Ok(())
    }
}

/// Past weather is kept whole for the emulator, unless it is too large for that or has other cells than its name's.
async fn kept_grid(
    import: &mut Import,
    name: &str,
    layer: &Layer,
    has_basins: bool,
) -> Result<Option<StoredGrid>> {
    let (field, Some(period)) = (layer.field(), layer.period()) else { return Ok(None) };
    let fresh =
        || StoredGrid { name: name.to_owned(), grid: layer.grid().clone(), fields: Vec::new(), period };
    let mut stored = import.grid(name).await?.unwrap_or_else(fresh);
    let obstacle = if layer.forecast().is_some() {
        Some("it is a forecast".to_owned())
    } else if 2 * layer.grid().cells() > MAX_VALUES_PER_DAY {
        Some("it has too many cells for the emulator".to_owned())
    } else {
        (!stored.grid.is_same(layer.grid())).then(|| {
            format!("its cells are not those of the grid {name:?}, for which it would need another --source")
        })
    };
    if let Some(obstacle) = obstacle {
        ensure!(
            has_basins,
            "no gauge of the project lies in the grid of {}, and the grid itself is not kept: {obstacle}",
            field.name
        );
        if layer.forecast().is_none() && field.variable.is_some() {
            info!("note: only the basins' means of {} are kept: {obstacle}", field.name);
        }
        return Ok(None);
    }
    stored.period = stored.period.hull(period);
    let is_rival =
        |held: &&Field| held.name == field.name || held.variable.is_some() && held.variable == field.variable;
    match stored.fields.iter().find(is_rival).cloned() {
        None => stored.fields.push(field.clone()),
        Some(held) if held == *field => {}
        // It was stored before it was named as precipitation or temperature, and so in another unit.
        Some(held) if held.variable.is_none() && field.variable.is_some() => {
            warn!("{} is stored anew as {}; import any other files of it again", held.name, field.unit);
            import.drop_grid_field(&mut stored, &held.name).await?;
            stored.fields.push(field.clone());
        }
        Some(held) => bail!(
            "the files have {} in {:?} where the grid {name:?} has {} in {:?}; name it as before, or give it another --source",
            field.name,
            field.unit,
            held.name,
            held.unit
        ),
    }
    import.put_grid(&stored).await?;
    Ok(Some(stored))
}

/// By name, issue date and variable; a forecast has a layer for each member.
fn print_layers(layers: BTreeMap<(&str, Option<gauges::Date>, &String), Shown>) {
    let mut rows = Vec::new();
    for ((name, issue_date, variable), Shown { layers, range, first_means }) in layers {
        let period = layers.iter().filter_map(|layer| layer.period()).reduce(Period::hull);
        if let Some(date) = issue_date
            .filter(|&date| period.is_none_or(|period| period.from > date || period.len_days() < LEAD_DAYS))
        {
            warn!(
                "{name} for {date} has no whole week of {variable}; the flow forecast will end where it does"
            );
        }
        let members =
            layers.iter().filter(|layer| layer.forecast().is_some_and(|run| run.member.is_some())).count();
        rows.push([
            name.to_owned(),
            variable.escape_debug().to_string(),
            layers[0].unit().escape_debug().to_string(),
            layers[0].field().variable.map_or("-", gauges::Variable::name).into(),
            issue_date.map_or("past".into(), |date| {
                format!(
                    "forecast for {date}{}",
                    if members > 0 { format!(", {}", counted(members, "member")) } else { String::new() }
                )
            }),
            period.map_or("-".into(), |period| period.to_string()),
            layers.iter().map(|layer| layer.partial_days).max().unwrap_or(0).to_string(),
            range.map_or("-".into(), |[least, _]| shown(least)),
            range.map_or("-".into(), |[_, most]| shown(most)),
            first_values(first_means.into_iter()),
        ]);
    }
    if rows.iter().any(|row| row[4] == "past" && row[6] != "0") {
        warn!("days that the files cover only in part are missing");
    }
    table(
        [
            "source",
            "variable",
            "unit",
            "read_as",
            "kind",
            "whole_days",
            "partial_days",
            "min",
            "max",
            "first_values",
        ],
        rows,
    );
}

async fn describe_grid(import: &mut Import, name: &str, files: &GridFiles) -> Result<()> {
    let is_past = files.layers.iter().any(|layer| layer.forecast().is_none());
    let Some(StoredGrid { grid, fields, period, .. }) = import.grid(name).await?.filter(|_| is_past) else {
        return Ok(());
    };
    let [[west, south], [east, north]] =
        [0, grid.cells() - 1].map(|cell| grid.centre(cell).map(|degrees| degrees as f32));
    let (rows, columns) = (grid.lats.len(), grid.lons.len());
    say!(
        "The grid {name:?} has {rows} x {columns} cells, {south} to {north}° N and {west} to {east}° E, {period}"
    );
    for (variable, flag) in gauges::Variable::WEATHER.into_iter().zip(["precipitation", "temperature"]) {
        if !fields.iter().any(|field| field.variable == Some(variable)) {
            warn!(
                "it has no {flag} yet, which rivers need; if one of its variables is that, name it with --{flag}"
            );
        }
    }
    Ok(())
}
