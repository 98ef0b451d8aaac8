//! `floodcast import`.

mod emulator;
mod grid;

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{Subcommand, builder::NonEmptyStringValueParser};
use formats::{
    FlowUnit, SeriesOptions, TextFile,
    datasets::{self, Basin, Found, multimet},
};
use gauges::{Gauge, Record};
use learn::Progress;
use rayon::prelude::*;

use super::options::SpellingOptions;
use crate::{
    output::{counted, say, table},
    project::Project,
};

/// Basins that are read side by side before they are written.
const BASINS_PER_CHUNK: usize = 16;

#[derive(Subcommand)]
pub enum Import {
    /// The CAMELS-US data set: gauges, flow, all forcings, attributes and basin outlines
    CamelsUs {
        #[arg(value_name = "DIR")]
        dataset: PathBuf,
    },
    /// The CAMELS-CH data set: its rivers, with their observed flow and weather
    CamelsCh {
        #[arg(value_name = "DIR")]
        dataset: PathBuf,
    },
    /// Caravan, as CSV or NetCDF: gauges, flow, ERA5-Land weather, HydroATLAS attributes and any MultiMet stores
    Caravan {
        #[arg(value_name = "DIR")]
        dataset: PathBuf,
    },
    /// Caravan's HydroATLAS attributes, for gauges that the project already has
    Hydroatlas {
        #[arg(value_name = "DIR")]
        dataset: PathBuf,
    },
    /// Caravan MultiMet's weather and archived forecasts, for gauges that the project already has
    Multimet {
        #[arg(value_name = "DIR")]
        dataset: PathBuf,
    },
    /// A CF NetCDF archive on a latitude-longitude grid, with any variables and levels, for the emulator
    Grid(grid::ImportGrid),
    /// An emulator's forecast of each day, as an archive of forecasts that `train seeds` can learn
    Emulator(emulator::ImportEmulator),
    /// A CSV with the columns id, name, lat, lon and `area_km2`
    Gauges {
        file: PathBuf,
        #[command(flatten)]
        spelling: SpellingOptions,
    },
    /// A CSV of one gauge's daily flow, weather or both
    Series {
        file: PathBuf,
        #[arg(long, value_name = "ID")]
        gauge: String,
        /// Where the values come from, unless a `source` column says so
        #[arg(long, value_name = "NAME", default_value = "file", value_parser = NonEmptyStringValueParser::new())]
        source: String,
        /// For a flow column whose heading has no unit: m3/s, L/s, cfs or mm/day
        #[arg(long, value_name = "UNIT")]
        flow_unit: Option<FlowUnit>,
        #[command(flatten)]
        spelling: SpellingOptions,
    },
}

impl Import {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (import, path) = match &self {
            Self::CamelsUs { dataset } => {
                (basins(project, datasets::camels_us::find_basins(dataset)?).await?, dataset)
            }
            Self::CamelsCh { dataset } => {
                (basins(project, datasets::camels_ch::find_basins(dataset)?).await?, dataset)
            }
            Self::Caravan { dataset } => {
                let found = datasets::caravan::find_basins(dataset)?;
                let gauges: Vec<Gauge> = found.basins.iter().map(|basin| basin.gauge.clone()).collect();
                let parts = multimet::find_parts(dataset, &gauges)?;
                (put_multimet(basins(project, found).await?, &parts).await?, dataset)
            }
            Self::Multimet { dataset } => {
                let store = project.store().await?;
                let parts = multimet::find_parts(dataset, &store.gauges().await?)?;
                ensure!(
                    !parts.is_empty(),
                    "{}: no timeseries.zarr below it has a gauge of the project",
                    dataset.display()
                );
                (put_multimet(store.begin_import().await?, &parts).await?, dataset)
            }
            Self::Hydroatlas { dataset } => {
                let store = project.store().await?;
                let gauges = datasets::hydroatlas::describe(dataset, store.gauges().await?)?;
                (put_gauges(store, &gauges).await?, dataset)
            }
            Self::Grid(grid) => (grid.run(project).await?, &grid.files[0]),
            Self::Emulator(emulator) => (emulator.run(project).await?, &PathBuf::from("emulator")),
            Self::Gauges { file, spelling } => {
                let gauges = formats::read_gauges(&TextFile::open(file)?, spelling.spelling())?;
                (put_gauges(project.store_or_new().await?, &gauges).await?, file)
            }
            Self::Series { file, gauge, source, flow_unit, spelling } => {
                let options = SeriesOptions { source, flow_unit: *flow_unit, spelling: spelling.spelling() };
                let series =
                    formats::read_series(&TextFile::open(file)?, &project.gauge(gauge).await?, options)?;
                series.notes.iter().for_each(|note| eprintln!("{note}"));
                describe(&series.record)?;
                let mut import = project.store().await?.begin_import().await?;
                import.put_series(&series.record).await?;
                (import, file)
            }
        };
        let outcome = import.finish(&path.display().to_string(), project.clock.now()).await?;
        let changes = [
            (outcome.gauges_added, "gauge", "added"),
            (outcome.gauges_changed, "gauge", "changed"),
            (outcome.outlines_written, "basin outline", "written"),
            (outcome.values_added, "value", "added"),
            (outcome.values_changed, "value", "changed"),
            (outcome.flows_replaced, "flow", "of another source replaced"),
        ];
        let changes = changes
            .iter()
            .filter(|change| change.0 > 0)
            .map(|(count, noun, verb)| format!("{} {verb}", counted(*count, noun)));
        let changes = changes.collect::<Vec<_>>().join(", ");
        Ok(say!(
            "{}",
            if changes.is_empty() {
                "Nothing changed: the project already holds all of it"
            } else {
                &changes
            }
        )?)
    }
}

async fn basins(project: &Project, found: Found) -> Result<store::Import> {
    found.left_out.iter().for_each(|reason| eprintln!("warning: left out: {reason}"));
    let mut import = project.store_or_new().await?.begin_import().await?;
    let progress = Progress::new("importing", found.basins.len());
    for basins in found.basins.chunks(BASINS_PER_CHUNK) {
        let records: formats::Result<Vec<Record>> = if found.needs_one_thread {
            basins.iter().map(Basin::read).collect()
        } else {
            basins.par_iter().map(Basin::read).collect()
        };
        for (basin, record) in basins.iter().zip(&records?) {
            put_gauge(&mut import, &record.gauge).await?;
            import.put_series(record).await?;
            if let Some(outline) = &basin.outline {
                import.put_outline(&record.gauge.id, outline).await?;
            }
        }
        progress.advance(basins.len());
    }
    Ok(import)
}

async fn put_multimet(mut import: store::Import, parts: &[multimet::Part]) -> Result<store::Import> {
    let (progress, mut archives) = (Progress::new("importing MultiMet", parts.len()), BTreeSet::new());
    for part in parts {
        for record in part.read()? {
            import.put_series(&record).await?;
            archives.extend(record.archives.into_keys());
        }
        progress.advance(1);
    }
    for name in archives {
        eprintln!("{name} is an archive of forecasts; use it with --weather {name}");
    }
    Ok(import)
}

async fn put_gauges(store: &store::Store, gauges: &[Gauge]) -> Result<store::Import> {
    let mut import = store.begin_import().await?;
    for gauge in gauges {
        put_gauge(&mut import, gauge).await?;
    }
    Ok(import)
}

async fn put_gauge(import: &mut store::Import, gauge: &Gauge) -> Result<()> {
    if let Some(before) = import.put_gauge(gauge).await?.filter(|before| before.area_km2 != gauge.area_km2) {
        eprintln!(
            "warning: the area of {} changes from {} to {} km²; if its flow was given in mm/day, import that again",
            gauge.id, before.area_km2, gauge.area_km2
        );
    }
    Ok(())
}

fn describe(record: &Record) -> std::io::Result<()> {
    let series = record.sources.iter().flat_map(|(source, all)| all.iter().map(move |one| (source, one)));
    let rows = series.filter_map(|(source, (variable, series))| {
        let period = series.period()?;
        let missing = period.len_days() - series.count();
        Some([
            source.escape_debug().to_string(),
            variable.name().into(),
            period.to_string(),
            series.count().to_string(),
            missing.to_string(),
        ])
    });
    table(["source", "variable", "period", "days", "missing"], rows)
}
