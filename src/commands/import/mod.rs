//! `floodcast import`.

mod emulator;
mod grid;
mod guard;
mod report;
mod series;
mod station;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use formats::{
    Spelling,
    datasets::{self, Basin, Found, multimet},
};
use gauges::{Gauge, Record};
use learn::Progress;
use rayon::prelude::*;
use store::Outcome;
use tracing::{info, warn};

pub use self::{
    grid::GridOptions,
    guard::put_record,
    report::Report as SeriesReport,
    series::{SeriesOptions, named_after},
    station::put_listed,
};
use super::weather_sources::WeatherSource;
use crate::{
    output::{counted, say},
    project::Project,
};

/// Basins that are read side by side before they are written.
const BASINS_PER_CHUNK: usize = 16;

#[derive(Args)]
pub struct Import {
    #[command(subcommand)]
    what: What,
    /// Show how the files are read and what would change, and store nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(Subcommand)]
enum What {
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
    /// Gridded weather as daily basin means: ERA5, ERA5-Land, IMERG or any CF archive, and GRIB2 forecasts
    Grid {
        /// With any of the variables and time steps; give all of a day's files at once
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: GridOptions,
    },
    /// An emulator's forecast of each day, as an archive of forecasts that `train seeds` can learn
    Emulator(emulator::ImportEmulator),
    /// A table of id, name, lat, lon, `area_km2` and any official levels; or a Shapefile, GeoPackage or GeoJSON
    Gauges {
        file: PathBuf,
        #[command(flatten)]
        spelling: Spelling,
    },
    /// Flow, water level or weather: CSV, xlsx, GRDC, USGS RDB, ZRXP, WaterML 2.0, Delft-FEWS PI or NetCDF of points
    Series {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: SeriesOptions,
    },
    /// A table of water level and flow, which turns one into the other
    Rating(station::ImportRating),
    /// For each gauge, the polygon of the land that its CAP messages warn: a Shapefile, GeoPackage or GeoJSON with an id
    AlertAreas {
        file: PathBuf,
        #[command(flatten)]
        spelling: Spelling,
    },
}

impl Import {
    pub async fn run(self, project: &Project) -> Result<()> {
        // A trial must not leave a new project behind.
        let scratch = (self.dry_run && !project.has_store()).then(tempfile::tempdir).transpose()?;
        let trial = scratch
            .as_ref()
            .map(|folder| Project::open(folder.path().into(), project.log_format))
            .transpose()?;
        let (project, mut report) = (trial.as_ref().unwrap_or(project), SeriesReport::default());
        let read = self.what.read(project, &mut report).await;
        let is_unfinished = matches!(self.what, What::Series { .. }) && report.has_no_day();
        report.print(read.is_ok());
        let (import, path) = read?;
        if self.dry_run {
            let changes = changes(import.outcome()).unwrap_or_else(|| "no change".into());
            say!("Nothing is stored in a dry run. The import would give: {changes}");
            return Ok(());
        }
        let changes = changes(import.finish(&path.display().to_string(), project.clock.now()).await?);
        let unchanged = if is_unfinished {
            "No day is whole yet. The readings are kept, so that the next file can finish their day"
        } else {
            "Nothing changed: the project already holds all of it"
        };
        say!("{}", changes.as_deref().unwrap_or(unchanged));
        report.warn_of_suspects(project).await
    }
}

impl What {
    /// The import, which is not finished yet, and the file that it is logged under.
    async fn read(&self, project: &Project, report: &mut SeriesReport) -> Result<(store::Import, &Path)> {
        Ok(match self {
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
                (put_multimet(project, basins(project, found).await?, &parts).await?, dataset)
            }
            Self::Multimet { dataset } => {
                let store = project.store().await?;
                let parts = multimet::find_parts(dataset, &store.gauges().await?)?;
                ensure!(
                    !parts.is_empty(),
                    "{}: no timeseries.zarr below it has a gauge of the project",
                    dataset.display()
                );
                (put_multimet(project, store.begin_import().await?, &parts).await?, dataset)
            }
            Self::Hydroatlas { dataset } => {
                let store = project.store().await?;
                let gauges = datasets::hydroatlas::describe(dataset, store.gauges().await?)?;
                (put_gauges(store, &gauges).await?, dataset)
            }
            Self::Grid { files, options } => (options.import(project, files).await?, &files[0]),
            Self::Emulator(emulator) => (emulator.run(project).await?, Path::new("emulator")),
            Self::Gauges { file, spelling } => (station::import_gauges(project, file, spelling).await?, file),
            Self::Series { files, options } => (options.import(project, files, report).await?, &files[0]),
            Self::AlertAreas { file, spelling } => {
                (station::import_alert_areas(project, file, spelling).await?, file)
            }
            Self::Rating(rating) => (rating.run(project).await?, &rating.file),
        })
    }
}

pub fn changes(outcome: Outcome) -> Option<String> {
    let counts = [
        (outcome.gauges_added, "gauge", "added"),
        (outcome.gauges_changed, "gauge", "changed"),
        (outcome.outlines_written, "basin outline", "written"),
        (outcome.alert_areas_written, "alert area", "written"),
        (outcome.values_added, "value", "added"),
        (outcome.values_changed, "value", "changed"),
        (outcome.values_erased, "value", "taken back"),
        (outcome.timed_readings_added, "reading", "of the last hours kept"),
        (outcome.readings_replaced, "reading", "of another source replaced"),
    ];
    let said = counts
        .iter()
        .filter(|change| change.0 > 0)
        .map(|(count, noun, verb)| format!("{} {verb}", counted(*count, noun)));
    Some(said.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

/// One that `--weather` can take.
fn source_name(name: &str) -> Result<String, &'static str> {
    let is_free = WeatherSource::from(name) == WeatherSource::Imported(vec![name.to_owned()]);
    formats::plain_text(name)
        .ok()
        .filter(|name| is_free && !name.is_empty())
        .ok_or("expected a name without commas, other than emulator, climatology and observed")
}

async fn basins(project: &Project, found: Found) -> Result<store::Import> {
    found.left_out.iter().for_each(|reason| warn!("left out: {reason}"));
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
            put_record(&mut import, record, project.clock.now()).await?;
            if let Some(outline) = &basin.outline {
                import.put_outline(&record.gauge.id, outline).await?;
            }
        }
        progress.advance(basins.len());
    }
    Ok(import)
}

async fn put_multimet(
    project: &Project,
    mut import: store::Import,
    parts: &[multimet::Part],
) -> Result<store::Import> {
    let (progress, mut archives) = (Progress::new("importing MultiMet", parts.len()), BTreeSet::new());
    for part in parts {
        for record in part.read()? {
            put_record(&mut import, &record, project.clock.now()).await?;
            archives.extend(record.archives.into_keys());
        }
        progress.advance(1);
    }
    for name in archives {
        info!("{name} is an archive of forecasts; use it with --weather {name}");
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
        warn!(
            "the area of {} changes from {} to {} km²; if its flow was given in mm/day, import that again",
            gauge.id, before.area_km2, gauge.area_km2
        );
    }
    Ok(())
}
