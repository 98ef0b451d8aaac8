//! Every operation on a floodcast project.
//!
//! An operation takes a [`Project`], plain options and a [`Progress`] handle, and returns a report as data. It never
//! prints and never exits. Notes and warnings go to the handle's observer. [`daily_run`] is a good place to start
//! reading.

pub mod add;
pub mod backtest;
pub mod backup;
pub mod basins;
pub mod bulletin;
pub mod cap;
pub mod daily_run;
pub mod deliveries;
pub mod desk;
pub mod evaluate_river;
pub mod evaluate_weather;
pub mod export;
pub mod export_flows;
pub mod fetch;
pub mod flood_maps;
pub mod forecast;
pub mod frequency;
pub mod import;
pub mod inbox;
pub mod jobs;
pub mod keys;
pub mod review;
pub mod schedule;
pub mod scores;
pub mod selected_run;
pub mod simulate;
pub mod status;
pub mod subscriptions;
pub mod track_record;
pub mod train;

mod commit;
#[cfg(test)]
mod database_tests;
mod gap_filling;
mod import_options;
mod inbox_folder;
#[cfg(test)]
mod migration_tests;
mod models;
mod output;
mod own_inputs;
mod pipeline;
mod project;
mod selection;
pub mod settings;
mod terrain_cache;
#[cfg(test)]
mod testing;
mod triggers;
mod weather_choice;
mod weather_loader;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use learn::{Cancelled, Observer, Progress, TaskObserver};

pub use self::{
    commit::IssuedRun,
    output::Output,
    pipeline::PipelineOptions,
    project::Project,
    selection::{Dates, Fold, GaugeSelection},
    weather_choice::WeatherChoice,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Error {
    #[error(transparent)]
    #[strum(transparent)]
    Add(#[from] add::AddError),
    #[error(transparent)]
    #[strum(transparent)]
    Backtest(#[from] backtest::BacktestError),
    #[error(transparent)]
    #[strum(transparent)]
    Backup(#[from] backup::BackupError),
    #[error(transparent)]
    #[strum(transparent)]
    Basin(#[from] basins::BasinError),
    #[error(transparent)]
    #[strum(transparent)]
    Desk(#[from] desk::DeskError),
    #[error(transparent)]
    #[strum(transparent)]
    DeskAction(#[from] alerts::desk::ActionError),
    #[error(transparent)]
    #[strum(transparent)]
    EvaluateRiver(#[from] evaluate_river::EvaluateRiverError),
    #[error(transparent)]
    #[strum(transparent)]
    EvaluateWeather(#[from] evaluate_weather::EvaluateWeatherError),
    #[error(transparent)]
    #[strum(transparent)]
    Export(#[from] export::ExportError),
    #[error(transparent)]
    #[strum(transparent)]
    Fetch(#[from] fetch::FetchError),
    #[error(transparent)]
    #[strum(transparent)]
    FloodMap(#[from] flood_maps::FloodMapError),
    #[error(transparent)]
    #[strum(transparent)]
    Forecast(#[from] forecast::ForecastError),
    #[error(transparent)]
    #[strum(transparent)]
    Frequency(#[from] frequency::FrequencyError),
    #[error(transparent)]
    #[strum(transparent)]
    Import(#[from] import::ImportError),
    #[error(transparent)]
    #[strum(transparent)]
    Inbox(#[from] inbox::InboxError),
    #[error(transparent)]
    #[strum(transparent)]
    Job(#[from] jobs::JobError),
    #[error(transparent)]
    #[strum(transparent)]
    Key(#[from] keys::KeyError),
    #[error(transparent)]
    #[strum(transparent)]
    Model(#[from] models::ModelError),
    #[error(transparent)]
    #[strum(transparent)]
    NotFound(#[from] selected_run::NotFound),
    #[error(transparent)]
    #[strum(transparent)]
    Output(#[from] output::OutputError),
    #[error(transparent)]
    #[strum(transparent)]
    Project(#[from] project::ProjectError),
    #[error(transparent)]
    #[strum(transparent)]
    Review(#[from] review::ReviewError),
    #[error(transparent)]
    #[strum(transparent)]
    Selection(#[from] selection::SelectionError),
    #[error(transparent)]
    #[strum(transparent)]
    Simulate(#[from] simulate::SimulateError),
    #[error(transparent)]
    #[strum(transparent)]
    Subscription(#[from] subscriptions::SubscriptionError),
    #[error(transparent)]
    #[strum(transparent)]
    Terrain(terrain::Error),
    #[error(transparent)]
    #[strum(transparent)]
    Train(#[from] train::TrainError),
    #[error(transparent)]
    #[strum(transparent)]
    Trigger(#[from] triggers::PinError),
    #[error(transparent)]
    #[strum(transparent)]
    WeatherData(#[from] weather_loader::WeatherDataError),
    #[error(transparent)]
    #[strum(transparent)]
    WeatherSource(#[from] pipeline::WeatherSourceError),

    #[error(transparent)]
    InvalidSettings(#[from] settings::SettingsError),
    #[error(transparent)]
    OutOfRange(#[from] settings::OutOfRange),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    InvalidFile(#[from] formats::Error),
    #[error(transparent)]
    Feed(#[from] feeds::Error),
    #[error(transparent)]
    Network(learn::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Delivery(#[from] notify::SetupError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// One error that applies to several files.
    #[error(transparent)]
    Shared(std::sync::Arc<Self>),
    /// Another error, with the file, database or gauge that it concerns.
    #[error("{subject}: {cause}")]
    About { subject: String, cause: Box<Self> },
}

/// What an interface needs to know to choose a status or an exception for an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The options or the data are wrong. The message tells the user what to change.
    Invalid,
    NotFound,
    /// The store cannot be used now. The same call may work later.
    Unavailable,
    Cancelled,
    /// The message may hold paths or SQL, and is for the operator alone.
    Internal,
}

impl Error {
    /// A name for programs. It stays the same when the message changes.
    pub fn code(&self) -> &'static str {
        self.root().into()
    }

    pub fn kind(&self) -> ErrorKind {
        match self.root() {
            Self::NotFound(_) => ErrorKind::NotFound,
            Self::Project(error) if error.is_not_found() => ErrorKind::NotFound,
            Self::FloodMap(error) if error.is_absence() => ErrorKind::NotFound,
            Self::Cancelled(_) => ErrorKind::Cancelled,
            Self::Store(store::Error::Database(_) | store::Error::Removed) => ErrorKind::Unavailable,
            Self::Store(store::Error::Damaged(_) | store::Error::NewerSchema(_))
            | Self::Project(_)
            | Self::Output(_)
            | Self::Delivery(_)
            | Self::Io(_)
            | Self::Json(_) => ErrorKind::Internal,
            _ => ErrorKind::Invalid,
        }
    }

    /// The fault in a trigger's definition, if that is the error.
    pub fn in_trigger(&self) -> Option<&alerts::trigger::TriggerError> {
        if let Self::Trigger(triggers::PinError::InvalidTrigger(error)) = self.root() {
            Some(error)
        } else {
            None
        }
    }

    fn root(&self) -> &Self {
        match self {
            Self::About { cause, .. } => cause.root(),
            Self::Shared(error) => error.root(),
            _ => self,
        }
    }
}

impl From<learn::Error> for Error {
    fn from(error: learn::Error) -> Self {
        match error {
            learn::Error::Cancelled(cancelled) => cancelled.into(),
            other => Self::Network(other),
        }
    }
}

impl From<terrain::Error> for Error {
    fn from(error: terrain::Error) -> Self {
        match error {
            terrain::Error::UnreadableDirections(cause) => cause
                .downcast()
                .map_or_else(|cause| Self::Terrain(terrain::Error::UnreadableDirections(cause)), |own| *own),
            other => Self::Terrain(other),
        }
    }
}

/// Adds the subject of an error to its message.
trait About<T>: Sized {
    fn about(self, subject: impl std::fmt::Display) -> Result<T>;

    fn in_file(self, path: &Path) -> Result<T> {
        self.about(path.display())
    }
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl std::fmt::Display) -> Result<T> {
        self.map_err(|error| Error::About { subject: subject.to_string(), cause: Box::new(error.into()) })
    }
}

/// Returns the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $error:expr $(,)?) => {
        let holds: bool = $condition;
        if !holds {
            return Err($error.into());
        }
    };
}
use ensure;

/// Where `floodcast init` wrote the settings.
pub async fn init(project: &Project) -> Result<PathBuf> {
    let path = project.settings_path();
    project.store_or_new().await?;
    std::fs::create_dir_all(inbox_folder::path(project))?;
    let write = |mut file| io::Write::write_all(&mut file, settings::TEMPLATE.as_bytes());
    std::fs::File::create_new(&path)
        .and_then(write)
        .about(format_args!("{} is left as it is", path.display()))?;
    Ok(path)
}
