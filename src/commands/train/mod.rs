//! `floodcast train`.

mod destination;
mod river;
mod seeds;
mod weather;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand, value_parser};
use gauges::{Period, Variable};
use learn::{Budget, Checkpoints, Schedule};
use serde::{Deserialize, Serialize};
use store::Store;

use self::destination::DestinationOptions;
use super::options::{Dates, number_in};
use crate::project::Project;

#[derive(Subcommand)]
pub enum Train {
    /// The river model, on every gauge that has flow and weather
    River {
        #[command(flatten)]
        options: river::RiverOptions,
        #[command(flatten)]
        destination: DestinationOptions,
    },
    /// The weather emulator, on the project's grid or else on one source's weather at every gauge
    Weather {
        #[command(flatten)]
        options: weather::WeatherOptions,
        #[command(flatten)]
        destination: DestinationOptions,
    },
    /// A model that draws members around outside forecasts, from their archive and what then happened
    Seeds {
        #[command(flatten)]
        options: seeds::SeedsOptions,
        #[command(flatten)]
        destination: DestinationOptions,
    },
    /// Make one ensemble of river models that were trained apart, with the same options but for --seed
    Join {
        #[arg(value_name = "FILE", num_args = 2.., required = true)]
        models: Vec<PathBuf>,
        /// Write the model here, and leave the project's own as it is
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    #[command(flatten)]
    dates: Dates,
    /// Days to leave out, like 1989-10-01..1999-09-30; may be repeated
    #[arg(long, value_name = "FROM..TO")]
    skip: Vec<Period>,
    /// The weather sources to learn from [default: all for the river; for the weather, the grid or else the longest]
    #[arg(long, value_name = "SOURCES", value_delimiter = ',')]
    forcings: Vec<String>,
    /// Train each network for this long [default: 10 for the river, 1 to fine-tune, up to 5 for the weather]
    #[arg(long, value_name = "N", value_parser = number_in(0.001, 100_000.0))]
    minutes: Option<f64>,
    /// Train for this many steps instead; a seed then always gives the same model
    #[arg(long, value_name = "N", conflicts_with = "minutes", value_parser = value_parser!(u32).range(1..))]
    steps: Option<u32>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Train {
    pub async fn run(self, project: &Project) -> Result<()> {
        project.store().await?;
        match self {
            Self::River { options, destination } => {
                let destination = destination.open(project, "river")?;
                destination.recall(options)?.run(project, &destination).await
            }
            Self::Join { models, out } => {
                let destination = DestinationOptions { out, resume: false };
                let models: Vec<_> =
                    models.iter().map(|path| project.river_model(Some(path))).collect::<Result<_>>()?;
                destination
                    .open(project, "river")?
                    .write(&hydro::RiverModel::joined(&models[0], &models[1..])?)
            }
            Self::Weather { options, destination } => {
                let destination = destination.open(project, "weather")?;
                destination.recall(options)?.run(project, &destination).await
            }
            Self::Seeds { options, destination } => {
                let destination = destination.open(project, "seeds")?;
                destination.recall(options)?.run(project, &destination).await
            }
        }
    }
}

impl Options {
    /// From the first training day to the last, and what the skips leave of that.
    async fn periods(&self, store: &Store, variable: Variable) -> Result<(Period, Vec<Period>)> {
        self.less_skipped(self.dates.within_data(store, variable).await?)
    }

    fn less_skipped(&self, period: Period) -> Result<(Period, Vec<Period>)> {
        let periods = period.without(&self.skip);
        let Some(span) = periods.iter().copied().reduce(Period::hull) else {
            bail!("--skip leaves no day to train on")
        };
        Ok((span, periods))
    }

    async fn one_source(&self, store: &Store) -> Result<String> {
        ensure!(self.forcings.len() <= 1, "a weather model learns from one source; give --forcings one name");
        Ok(self.sources(store).await?.swap_remove(0))
    }

    /// At least one.
    async fn sources(&self, store: &Store) -> Result<Vec<String>> {
        let known = store.weather_sources().await?;
        ensure!(!known.is_empty(), "the project has no precipitation; add it with `floodcast import series`");
        for (index, name) in self.forcings.iter().enumerate() {
            ensure!(
                known.contains(name),
                "the project has no weather from {name:?}; it has {}",
                known.join(", ")
            );
            ensure!(!self.forcings[..index].contains(name), "--forcings names {name:?} twice");
        }
        // The fetched last days only bridge the history.
        let usual = known.iter().filter(|&name| name != feeds::open_meteo::RECENT || known.len() == 1);
        Ok(if self.forcings.is_empty() { usual.cloned().collect() } else { self.forcings.clone() })
    }

    fn schedule<'a>(&self, default_minutes: f64, checkpoints: &'a Checkpoints) -> Schedule<'a> {
        let time = Duration::from_secs_f64(60.0 * self.minutes.unwrap_or(default_minutes));
        let budget = self.steps.map_or(Budget::Time(time), |steps| Budget::Steps(steps as usize));
        Schedule { budget, seed: self.seed, checkpoints: Some(checkpoints) }
    }
}
