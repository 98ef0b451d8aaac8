//! Why an import is refused although its file could be read.

use std::path::PathBuf;

use gauges::{Date, Field, OfficialLevelError, RatingError, ValueError};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ImportError {
    #[error("--simulated is for daily flows, and the file has none")]
    NoSimulatedFlow,
    #[error("the project has no gauges; import them first, or name the project's folder with -C")]
    NoGaugesForSeries,
    #[error("the project has no gauges; add them with `floodcast import`")]
    NoGaugesForEmulator,
    #[error("{}: no timeseries.zarr in this folder or its subfolders contains any of the project's gauges", .0.display())]
    NoGaugesInMultimet(PathBuf),
    #[error(
        "{id} has observations up to {last}, which is in the future: today is {today}. Check the dates, \
         the order of day and month, and this machine's clock. Do not import forecasts as observations"
    )]
    ObservationInFuture { id: String, last: Date, today: Date },
    #[error(
        "the precipitation of the forecast {name:?} at {id} never decreases from one day to the next, so \
         the values look like running totals since the start of the forecast. Give the amount for each \
         time step instead"
    )]
    RunningTotals { id: String, name: String },

    #[error(transparent)]
    IncompleteGauge(#[from] formats::ListedGaugeError),
    #[error("the official levels of {id} cannot be used: {cause}")]
    UnusableOfficialLevels { id: String, cause: OfficialLevelError },
    #[error("the downstream_id of {id} is {downstream:?}, but there is no other gauge with that id")]
    UnknownDownstream { id: String, downstream: String },
    #[error("{id} lies {distance_km:.0} km from its polygon; are lat and lon swapped?")]
    FarFromBasin { id: String, distance_km: f64 },
    #[error("{0} has no polygon")]
    NoAlertArea(String),
    #[error("the alert area of {id} lies {distance_km:.0} km from the gauge; are lat and lon swapped?")]
    FarFromAlertArea { id: String, distance_km: f64 },
    #[error("the rating in {} does not fit the water level stored for {date}: {cause}. If that level is \
         wrong, run `floodcast exclude` first", file.display())]
    RatingMissesLevel { file: PathBuf, date: Date, cause: RatedLevelError },
    #[error("{} does not fit the official levels: {cause}", file.display())]
    RatingMissesOfficialLevels { file: PathBuf, cause: OfficialLevelError },

    #[error("no file has a variable {0:?} with a single level")]
    NoSuchVariable(String),
    #[error("the files cover no whole day, from 00 to 24 UTC; give all of a day's steps at once")]
    NoWholeDay,
    #[error("the files come from several weather models; leave out --source, or import one model at a time")]
    SeveralModels,
    #[error("no gauge of the project lies in the grid of {field}, and the grid itself is not kept: {reason}")]
    NothingToKeep { field: String, reason: GridNotKept },
    #[error(
        "the files have {} in {:?}, but the stored grid {grid:?} has {} in {:?}; use the same variable \
         options as in the earlier import, or import the files under another --source",
        new.name, new.unit, stored.name, stored.unit
    )]
    FieldDiffers { grid: String, new: Box<Field>, stored: Box<Field> },
}

/// Why a stored water level gives no possible flow with a new rating table.
#[derive(Debug, thiserror::Error)]
pub enum RatedLevelError {
    #[error(transparent)]
    Rating(#[from] RatingError),
    #[error("its flow {0}")]
    Flow(ValueError),
}

/// Why only the basin means of a grid are stored, and not its cells.
#[derive(Debug, thiserror::Error)]
pub enum GridNotKept {
    #[error("it is a forecast")]
    Forecast,
    #[error("it has too many cells for the emulator")]
    TooManyCells,
    #[error("its cells are not those of the stored grid {0:?}; to keep it, import it under another --source")]
    OtherCells(String),
}
