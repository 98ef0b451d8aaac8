//! Trains a project's models.

mod destination;
mod river;
mod seeds;
mod weather;

use std::time::Duration;

use gauges::{Period, Variable};
use learn::{Budget, Checkpoints, Progress, Schedule};
use serde::{Deserialize, Serialize};
use store::Store;
use wording::counted;

pub use self::{
    destination::{DestinationOptions, SavedModel},
    river::{FineTuning, RiverOptions, RiverTraining, join, train_river},
    seeds::{SeedsOptions, train_seeds},
    weather::{WeatherOptions, train_weather},
};
use crate::{Dates, Result, ensure, settings::within};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TrainError {
    #[error("the training data has no daily input or attribute set {name:?} to leave out; it has [{known}]")]
    UnknownInput { name: String, known: String },
    #[error("--skip leaves no day to train on")]
    NoTrainingDays,
    #[error("the project has no precipitation; add it with `floodcast import series`")]
    NoPrecipitation,
    #[error("the project has no weather from {name:?}; it has {}", known.join(", "))]
    UnknownForcing { name: String, known: Vec<String> },
    #[error("--forcings names {0:?} twice")]
    RepeatedForcing(String),
    #[error("a weather model learns from one source; give --forcings one name")]
    SeveralForcings,
    #[error("the project has the grids {0:?} and {1:?}; choose one with --forcings")]
    SeveralGrids(String, String),
    #[error("--width must be a multiple of 8")]
    InvalidWidth,
    #[error("--storms can be used only with --objective crps")]
    StormsWithoutCrps,
    #[error("the backbone {} needs a grid; add one with `floodcast import grid`, or use graph", .0.into_str())]
    BackboneNeedsGrid(::weather::BackboneKind),
    #[error("the project has {} of forecasts; name one or two with --weather", counted(*.0, "archive"))]
    ArchiveNotNamed(usize),
    #[error("no gauge has both observed weather from {past_source:?} and forecasts from {} in the training \
         period", names.join(" or "))]
    NoForecastsToLearn { past_source: String, names: Vec<String> },
}

/// What every training takes. An interrupted training keeps its options as JSON, under these names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainOptions {
    pub dates: Dates,
    /// Periods to leave out.
    pub skip: Vec<Period>,
    /// The weather sources to learn from.
    pub forcings: Vec<String>,
    /// How long each network trains.
    pub minutes: Option<f64>,
    /// Instead of `minutes`. A seed then always gives the same model.
    pub steps: Option<u32>,
    pub seed: u64,
}

pub struct TrainedModel {
    pub saved: SavedModel,
    /// How many gauges, or cells of a grid, the model learned from.
    pub places: usize,
    pub is_of_grid: bool,
    pub periods: Vec<Period>,
    pub training: learn::Report,
}

/// The days to train on.
struct TrainingDays {
    /// From the first day to the last.
    span: Period,
    /// What is left of the span without the skipped periods.
    periods: Vec<Period>,
}

impl TrainOptions {
    async fn days(&self, store: &Store, variable: Variable) -> Result<TrainingDays> {
        self.without_skipped(self.dates.within_data(store, variable).await?)
    }

    fn without_skipped(&self, period: Period) -> Result<TrainingDays> {
        let periods = period.without(&self.skip);
        let span = periods.iter().copied().reduce(Period::hull).ok_or(TrainError::NoTrainingDays)?;
        Ok(TrainingDays { span, periods })
    }

    async fn one_source(&self, store: &Store) -> Result<String> {
        ensure!(self.forcings.len() <= 1, TrainError::SeveralForcings);
        Ok(self.sources(store).await?.swap_remove(0))
    }

    /// At least one source.
    async fn sources(&self, store: &Store) -> Result<Vec<String>> {
        let known = store.weather_sources().await?;
        ensure!(!known.is_empty(), TrainError::NoPrecipitation);
        for (index, name) in self.forcings.iter().enumerate() {
            ensure!(known.contains(name), TrainError::UnknownForcing { name: name.clone(), known });
            ensure!(!self.forcings[..index].contains(name), TrainError::RepeatedForcing(name.clone()));
        }
        // The fetched last days serve only to fill the end of the history.
        let usual = known.iter().filter(|&name| name != feeds::open_meteo::RECENT || known.len() == 1);
        Ok(if self.forcings.is_empty() { usual.cloned().collect() } else { self.forcings.clone() })
    }

    fn schedule<'a>(
        &self,
        default_minutes: f64,
        checkpoints: &'a Checkpoints,
        progress: &'a Progress,
    ) -> Result<Schedule<'a>> {
        let budget = match self.steps {
            Some(steps) => Budget::Steps(within("steps", steps, 1..=u32::MAX)? as usize),
            None => Budget::Time(Duration::from_secs_f64(
                60.0 * within("minutes", self.minutes.unwrap_or(default_minutes), 0.001..=100_000.0)?,
            )),
        };
        Ok(Schedule { budget, seed: self.seed, checkpoints: Some(checkpoints), progress })
    }
}
