//! `floodcast train`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand, value_parser};
use engine::train::{
    self, DestinationOptions, FineTuning, RiverOptions, RiverTraining, SavedModel, SeedsOptions,
    TrainOptions, TrainedModel, WeatherOptions,
};
use gauges::{Period, parse_name};
use weather::{BackboneKind, MAX_STEP_DAYS, Objective};
use wording::counted;

use super::{
    Context,
    options::{DateArgs, SelectionArgs, number_in},
};
use crate::output::say;

#[derive(Subcommand)]
pub enum Train {
    /// Train the river model, on every gauge that has flow and weather
    River(RiverArgs),
    /// Train the weather emulator, on the project's grid or else on one source's weather at every gauge
    Weather(WeatherArgs),
    /// Train a model that draws members around a weather service's forecasts, from its archive and the observed weather
    Seeds {
        #[command(flatten)]
        common: CommonArgs,
        /// The names of one or two archives of forecasts [default: the project's archive, if it has only one]
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        weather: Vec<String>,
    },
    /// Make one ensemble of river models that were trained separately, with the same options except --seed
    Join {
        #[arg(value_name = "FILE", num_args = 2.., required = true)]
        models: Vec<PathBuf>,
        /// Write the model to this file, and leave the project's own model as it is
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct CommonArgs {
    #[command(flatten)]
    dates: DateArgs,
    /// Days to leave out, like 1989-10-01..1999-09-30. This option can be repeated
    #[arg(long, value_name = "FROM..TO")]
    skip: Vec<Period>,
    /// The weather sources to learn from [default: for the river model, all; for a weather model, the grid or else the longest source]
    #[arg(long, value_name = "SOURCES", value_delimiter = ',')]
    forcings: Vec<String>,
    /// Train each network for this many minutes [default: 10 for the river model, 1 for fine-tuning, up to 5 for a weather model]
    #[arg(long, value_name = "N", value_parser = number_in(0.001, 100_000.0))]
    minutes: Option<f64>,
    /// Train for this many steps instead. The same seed then always gives the same model
    #[arg(long, value_name = "N", conflicts_with = "minutes", value_parser = value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// The seed of the first weights and of the batches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the model to this file, and leave the project's own model as it is
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Continue an interrupted training. Give the same options again, or only --out
    #[arg(long)]
    resume: bool,
}

#[derive(Args)]
pub struct RiverArgs {
    #[command(flatten)]
    common: CommonArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Fine-tune the model in this file, or builtin. The result is kept only if it is clearly better on the latest years
    #[arg(long, value_name = "FILE", conflicts_with_all = ["basic_inputs", "portable", "ensemble", "cells", "join", "leave_out"])]
    init: Option<PathBuf>,
    /// Learn only from rain, mean temperature, the basin's area and readings
    #[arg(long)]
    basic_inputs: bool,
    /// Train for use on other basins and other weather products, as the built-in model was trained
    #[arg(long, conflicts_with = "basic_inputs")]
    portable: bool,
    /// The number of sequences in each step. On a GPU, more sequences cost little time [default: 32]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(2..=1024))]
    batch: Option<u16>,
    /// The number of cells in each LSTM [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(16..=1024))]
    cells: Option<u16>,
    /// Train this many networks, one after another, and store them as one model
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=32))]
    ensemble: Option<u8>,
    /// Add the networks of this model to the new ones. It must have the same gauges, days and inputs
    #[arg(long, value_name = "FILE")]
    join: Option<PathBuf>,
    /// Do not learn from these of your own daily inputs, or from these attribute sets. Your own attributes are the set `own`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    leave_out: Vec<String>,
}

#[derive(Args)]
pub struct WeatherArgs {
    #[command(flatten)]
    common: CommonArgs,
    /// The network: graph, or on a grid also swin, unetr or afno [default: graph]
    #[arg(long, value_parser = parse_name::<BackboneKind>)]
    backbone: Option<BackboneKind>,
    /// The loss: mse (a single forecast), crps or diffusion [default: crps]
    #[arg(long, value_parser = parse_name::<Objective>)]
    objective: Option<Objective>,
    /// The number of channels in each cell, a multiple of 8 [default: 32 to 128, depending on the number of variables]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(8..=512))]
    width: Option<u16>,
    /// The largest number of steps in a roll-out, in the last part of the training [default: 7]
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u8).range(1..=14))]
    rollout: Option<u8>,
    /// Also learn steps of up to this many days, for `evaluate weather --step-days` [default: 1]
    #[arg(long, value_name = "DAYS", value_parser = value_parser!(u8).range(1..=MAX_STEP_DAYS as i64))]
    max_step_days: Option<u8>,
    /// The weights of variables in the loss, like zg500=2,pr=1 [default: 2 for precipitation and temperature, 0.3 for others]
    #[arg(long, value_name = "NAME=WEIGHT", value_delimiter = ',', value_parser = loss_weight)]
    weights: Vec<(String, f32)>,
    /// Add heavy rain to the crps loss, with a weight such as 1. Use this if the members' storms are too weak
    #[arg(long, value_name = "WEIGHT", value_parser = number_in(0.0, 10.0))]
    storms: Option<f64>,
}

fn loss_weight(text: &str) -> Result<(String, f32)> {
    let (name, weight) = text.rsplit_once('=').context("expected a variable and its weight, like zg500=2")?;
    Ok((name.trim().to_owned(), number_in(0.0, 1000.0)(weight)? as f32))
}

impl CommonArgs {
    fn split(self) -> (TrainOptions, DestinationOptions) {
        let Self { dates, skip, forcings, minutes, steps, seed, out, resume } = self;
        (
            TrainOptions { dates: dates.into(), skip, forcings, minutes, steps, seed },
            DestinationOptions { out, resume },
        )
    }
}

impl Train {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        match self {
            Self::River(RiverArgs {
                common,
                selection,
                init,
                basic_inputs,
                portable,
                batch,
                cells,
                ensemble,
                join,
                leave_out,
            }) => {
                let ((options, destination), selection) = (common.split(), selection.into());
                let options = RiverOptions {
                    options,
                    selection,
                    init,
                    basic_inputs,
                    portable,
                    batch,
                    cells,
                    ensemble,
                    join,
                    leave_out,
                };
                print_river(&train::train_river(project, &options, &destination, progress).await?);
            }
            Self::Weather(WeatherArgs {
                common,
                backbone,
                objective,
                width,
                rollout,
                max_step_days,
                weights,
                storms,
            }) => {
                let (options, destination) = common.split();
                let options = WeatherOptions {
                    options,
                    backbone,
                    objective,
                    width,
                    rollout,
                    max_step_days,
                    weights,
                    storms,
                };
                print_model(&train::train_weather(project, &options, &destination, progress).await?);
            }
            Self::Seeds { common, weather } => {
                let (options, destination) = common.split();
                print_model(
                    &train::train_seeds(project, &SeedsOptions { options, weather }, &destination, progress)
                        .await?,
                );
            }
            Self::Join { models, out } => print_saved(&train::join(project, &models, out, progress).await?),
        }
        Ok(())
    }
}

fn listed(periods: &[Period]) -> String {
    periods.iter().map(Period::to_string).collect::<Vec<_>>().join(" and ")
}

fn print_saved(SavedModel { path, hash }: &SavedModel) {
    say!("Wrote model {hash} to {}", path.display());
}

fn print_model(TrainedModel { saved, places, is_of_grid, periods, training }: &TrainedModel) {
    print_saved(saved);
    let places = counted(*places, if *is_of_grid { "cell" } else { "gauge" });
    say!(
        "Trained on {places}, {}: {}, loss {:.4}",
        listed(periods),
        counted(training.steps, "step"),
        training.loss
    );
}

fn print_river(RiverTraining { fine_tuning, model, learned_archives }: &RiverTraining) {
    if let Some(FineTuning { held_out, test_days, loss_before: before, loss_after: after }) = fine_tuning {
        let days = format!("{}, judged by {test_days} days that played no part in it", listed(held_out));
        if model.is_some() {
            say!("Fine-tuning lowered the loss on {days}, from {before:.4} to {after:.4}");
        } else {
            say!(
                "Fine-tuning gave no clear gain on {days}: the loss went from {before:.4} to {after:.4}, so no model was written"
            );
        }
    }
    for name in learned_archives {
        say!("The model has learned the forecasts of {name}; use them with --weather {name}");
    }
    model.iter().for_each(print_model);
}
