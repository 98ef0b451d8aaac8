//! Trains the weather emulator, on the project's grid or else on one source's weather at every gauge.

use gauges::{ALERT_WINDOW_DAYS, Field, MAX_HORIZON_DAYS, Period, Variable};
use learn::{Checkpoints, Progress};
use serde::{Deserialize, Serialize};
use weather::{BackboneKind, Design, Domain, Emulator, Layout, MAX_STEP_DAYS, Objective, Plan};

use super::{
    TrainError, TrainOptions, TrainedModel, TrainingDays,
    destination::{Destination, DestinationOptions, SavedModel},
};
use crate::{Project, Result, ensure, models::ModelKind, settings::within, weather_loader::WeatherLoader};

const DEFAULT_MINUTES: f64 = 5.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeatherOptions {
    pub options: TrainOptions,
    pub backbone: Option<BackboneKind>,
    pub objective: Option<Objective>,
    /// The channels in each cell, a multiple of 8.
    pub width: Option<u16>,
    /// The most steps in a roll-out.
    pub rollout: Option<u8>,
    pub max_step_days: Option<u8>,
    /// The weights of variables in the loss, by name.
    pub weights: Vec<(String, f32)>,
    /// The weight of heavy rain in the loss.
    pub storms: Option<f64>,
}

pub async fn train_weather(
    project: &Project,
    options: &WeatherOptions,
    destination: &DestinationOptions,
    progress: &Progress,
) -> Result<TrainedModel> {
    let destination = Destination::open(project, ModelKind::Weather, destination).await?;
    let (asked, loader) = (destination.options(options)?, WeatherLoader::new(project, progress).await?);
    let design = asked.design()?;
    let (source, shape, days) = training_data(loader, &asked.options, design.backbone).await?;
    progress.note(format_args!(
        "training the emulator ({}, {}) on weather from {source}",
        design.backbone.into_str(),
        design.objective.into_str()
    ));
    let archive = loader.archive(&source, shape, days.span).await?;
    let bytes = weather::train(
        &archive,
        &plan(&asked.options, days.periods, destination.begin(&asked)?, progress)?,
        &design,
    )?;
    let emulator = Emulator::from_bytes(&bytes)?;
    progress.note(format_args!("the model has {} parameters", emulator.parameters));
    note_weights(&emulator, progress);
    let card = emulator.card;
    Ok(trained_model(destination.finish(&bytes, progress)?, card.domain, card.training))
}

fn note_weights(emulator: &Emulator, progress: &Progress) {
    if emulator.card.objective == Objective::Mse {
        return;
    }
    if emulator.card.blend_weights.is_none() {
        progress
            .note("there are too few years to measure the emulator's skill, so it gets the default weights");
    }
    for variable in Variable::WEATHER {
        let Some(field) = emulator.card.domain.field_of(variable) else { continue };
        let percents =
            (1..=MAX_HORIZON_DAYS).map(|lead| format!("{:.0}", 100.0 * emulator.weight(field, lead)));
        progress.note(format_args!(
            "the emulator's weight against climatology for {}, from lead 1: {} %",
            variable.name(),
            percents.collect::<Vec<_>>().join(" ")
        ));
    }
}

impl WeatherOptions {
    fn design(&self) -> Result<Design> {
        let objective = self.objective.unwrap_or_default();
        ensure!(
            self.width.is_none_or(|width| width > 0 && width.is_multiple_of(8)),
            TrainError::InvalidWidth
        );
        ensure!(self.storms.is_none() || objective == Objective::Crps, TrainError::StormsWithoutCrps);
        Ok(Design {
            backbone: self.backbone.unwrap_or_default(),
            objective,
            width: self.width.map(usize::from),
            max_step_days: within(
                "max_step_days",
                self.max_step_days.map_or(1, usize::from),
                1..=MAX_STEP_DAYS,
            )?,
            rollout_steps: within("rollout", self.rollout.map_or(ALERT_WINDOW_DAYS, usize::from), 1..=14)?,
            loss_weights: self.weights.clone(),
            heavy_rain_weight: self.storms.unwrap_or(0.0),
        })
    }
}

/// The name of the source, its cells and fields, and the days to train on.
async fn training_data(
    loader: WeatherLoader<'_>,
    options: &TrainOptions,
    backbone: BackboneKind,
) -> Result<(String, (Layout, Vec<Field>), TrainingDays)> {
    let mut grids = loader.store.grids().await?;
    grids.retain(|grid| options.forcings.is_empty() || options.forcings == [grid.name.as_str()]);
    match grids.as_slice() {
        [] => {
            ensure!(backbone == BackboneKind::Graph, TrainError::BackboneNeedsGrid(backbone));
            let source = options.one_source(loader.store).await?;
            let days = options.days(loader.store, Variable::Precipitation).await?;
            let shape = loader.points(&source, &Variable::ALL, &days.periods).await?;
            Ok((source, shape, days))
        }
        [stored] => {
            let days = options.without_skipped(
                options.dates.within(stored.period, &format!("the grid {:?}", stored.name))?,
            )?;
            Ok((stored.name.clone(), (Layout::Grid(stored.grid.clone()), stored.fields.clone()), days))
        }
        [first, second, ..] => Err(TrainError::SeveralGrids(first.name.clone(), second.name.clone()).into()),
    }
}

pub fn plan<'a>(
    options: &TrainOptions,
    periods: Vec<Period>,
    checkpoints: &'a Checkpoints,
    progress: &'a Progress,
) -> Result<Plan<'a>> {
    let schedule = options.schedule(DEFAULT_MINUTES, checkpoints, progress)?;
    Ok(Plan { periods, schedule, may_end_early: options.minutes.is_none() })
}

pub fn trained_model(saved: SavedModel, domain: Domain, training: learn::Report) -> TrainedModel {
    let is_of_grid = matches!(domain.layout, Layout::Grid(_));
    TrainedModel { saved, places: domain.layout.cells(), is_of_grid, periods: domain.periods, training }
}
