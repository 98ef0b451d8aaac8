//! Puts gauges and their data into a project. An import is one transaction: it is stored whole or not at all.

mod basins;
mod datasets;
mod emulator;
mod error;
mod grid;
mod own_inputs;
mod series;
mod station;
mod stored_grid;
mod write;

use std::path::{Path, PathBuf};

use formats::{FormatOptions, ReadOptions};
use gauges::Date;
use learn::Progress;
use store::{Import, ImportCounts, Task};

pub use self::{
    basins::BasinImportOptions,
    datasets::DatasetKind,
    emulator::EmulatorImportOptions,
    error::ImportError,
    grid::{GridReport, VariableSummary},
    series::{SeriesReport, SeriesSummary},
    station::RatingReport,
};
pub(crate) use self::{grid::read_grids, series::read_series, station::put_listed};
use crate::{
    Project, Result,
    flood_maps::{self, AssetInput, FloodMapImportOptions},
};
pub use crate::{
    import_options::{GridImportOptions, SeriesImportOptions},
    weather_choice::source_name,
};

pub enum ImportInput {
    Basins(BasinImportOptions),
    Dataset {
        kind: DatasetKind,
        folder: PathBuf,
    },
    /// At least one file.
    Grid {
        files: Vec<PathBuf>,
        options: GridImportOptions,
    },
    Emulator(EmulatorImportOptions),
    FloodMap(FloodMapImportOptions),
    Assets(AssetInput),
    Gauges {
        file: PathBuf,
        format: FormatOptions,
    },
    /// At least one file.
    Series {
        files: Vec<PathBuf>,
        options: SeriesImportOptions,
    },
    /// The table is valid from the date `from`, or else from the start of the record.
    Rating {
        file: PathBuf,
        gauge: String,
        from: Option<Date>,
        read: ReadOptions,
    },
    OwnAttributes {
        file: PathBuf,
        format: FormatOptions,
    },
    OwnSeries {
        file: PathBuf,
        gauge: Option<String>,
        format: FormatOptions,
    },
    AlertAreas {
        file: PathBuf,
        format: FormatOptions,
    },
}

pub struct ImportOptions {
    pub input: ImportInput,
    /// Report what would change, and store nothing.
    pub dry_run: bool,
}

pub struct ImportReport {
    pub counts: ImportCounts,
    pub details: ImportDetails,
}

/// How the files were understood, so that a wrong unit is seen at once.
pub enum ImportDetails {
    None,
    Series(SeriesReport),
    Grid(GridReport),
    Rating(RatingReport),
}

pub async fn import(project: &Project, options: &ImportOptions, progress: &Progress) -> Result<ImportReport> {
    // A dry run must not leave a new project behind.
    let scratch = (options.dry_run && !project.has_store()).then(tempfile::tempdir).transpose()?;
    let trial = scratch.as_ref().map(|folder| Project::open(folder.path().into())).transpose()?;
    let project = trial.as_ref().unwrap_or(project);

    // What is derived from flood maps must not miss another process's change.
    let _lock = match options.input {
        ImportInput::FloodMap(_) | ImportInput::Assets(_) => {
            Some(project.lock(Task::FloodMaps, progress).await?)
        }
        _ => None,
    };
    let (import, details) = read(project, &options.input, progress).await?;
    progress.check()?;
    if options.dry_run {
        return Ok(ImportReport { counts: import.outcome(), details });
    }
    let counts =
        import.finish(&options.input.logged_path().display().to_string(), project.clock.now()).await?;
    if let ImportDetails::Series(report) = &details {
        report.warn_of_suspects(project, progress).await?;
    }
    Ok(ImportReport { counts, details })
}

/// Returns the import before it is committed.
async fn read(
    project: &Project,
    input: &ImportInput,
    progress: &Progress,
) -> Result<(Import, ImportDetails)> {
    let plain = |import| (import, ImportDetails::None);
    Ok(match input {
        ImportInput::Basins(options) => plain(basins::read(project, options, progress).await?),
        ImportInput::Dataset { kind, folder } => {
            plain(datasets::read(project, *kind, folder, progress).await?)
        }
        ImportInput::Emulator(options) => plain(emulator::read(project, options, progress).await?),
        ImportInput::FloodMap(options) => plain(flood_maps::read(project, options, progress).await?),
        ImportInput::Assets(input) => plain(flood_maps::read_assets(project, input, progress).await?),
        ImportInput::Gauges { file, format } => {
            plain(station::read_gauges(project, file, format, progress).await?)
        }
        ImportInput::AlertAreas { file, format } => {
            plain(station::read_alert_areas(project, file, format).await?)
        }
        ImportInput::OwnAttributes { file, format } => {
            plain(own_inputs::read_attributes(project, file, format, progress).await?)
        }
        ImportInput::OwnSeries { file, gauge, format } => {
            plain(own_inputs::read_series(project, file, gauge.as_deref(), format, progress).await?)
        }
        ImportInput::Grid { files, options } => {
            let (import, report) = read_grids(project, files, options, progress).await?;
            (import, ImportDetails::Grid(report))
        }
        ImportInput::Rating { file, gauge, from, read } => {
            let (import, report) = station::read_rating(project, file, gauge, *from, read, progress).await?;
            (import, ImportDetails::Rating(report))
        }
        ImportInput::Series { files, options } => {
            let mut report = SeriesReport::default();
            let import = read_series(project, files, options, &mut report, progress).await;
            // The notes on how a file was read often explain its error, so they are given first.
            for note in &report.notes {
                progress.note(note);
            }
            for warning in &report.warnings {
                progress.warn(warning);
            }
            (import?, ImportDetails::Series(report))
        }
    })
}

impl ImportInput {
    /// The name under which the store logs the import.
    fn logged_path(&self) -> &Path {
        match self {
            Self::Dataset { folder: path, .. }
            | Self::Gauges { file: path, .. }
            | Self::FloodMap(FloodMapImportOptions { file: path, .. })
            | Self::Rating { file: path, .. }
            | Self::OwnAttributes { file: path, .. }
            | Self::OwnSeries { file: path, .. }
            | Self::AlertAreas { file: path, .. } => path,
            Self::Grid { files, .. } | Self::Series { files, .. } => {
                files.first().map_or(Path::new(""), PathBuf::as_path)
            }
            Self::Assets(_) => Path::new("people"),
            Self::Basins(_) => Path::new("basins"),
            Self::Emulator(_) => Path::new("emulator"),
        }
    }
}
