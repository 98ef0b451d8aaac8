//! `floodcast train weather`.

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use gauges::{Period, Variable};
use learn::Checkpoints;
use serde::{Deserialize, Serialize};
use tracing::info;
use weather::{BackboneKind, Design, Domain, Emulator, Layout, MAX_STEP_DAYS, Objective, Plan};

use super::{Options, destination::Destination};
use crate::{commands::options::number_in, output::counted, project::Project};

const DEFAULT_MINUTES: f64 = 5.0;

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct WeatherOptions {
    #[command(flatten)]
    options: Options,
    /// graph or, on a grid, swin, unetr or afno [default: graph]
    #[arg(long)]
    backbone: Option<BackboneKind>,
    /// mse (one best guess), crps or diffusion [default: crps]
    #[arg(long)]
    objective: Option<Objective>,
    /// Channels in each cell, a multiple of 8 [default: 32 to 128, by the number of variables]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(8..=512))]
    width: Option<u16>,
    /// The most steps in a roll-out, in the last part of the training [default: 7]
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u8).range(1..=14))]
    rollout: Option<u8>,
    /// Also learn steps of up to this many days, for `evaluate weather --step-days` [default: 1]
    #[arg(long, value_name = "DAYS", value_parser = value_parser!(u8).range(1..=MAX_STEP_DAYS as i64))]
    max_step_days: Option<u8>,
    /// Variables' weights in the loss, like zg500=2,pr=1 [default: 2 for precipitation and temperature, else 0.3]
    #[arg(long, value_name = "NAME=WEIGHT", value_delimiter = ',', value_parser = loss_weight)]
    weights: Vec<(String, f32)>,
    /// Score crps members on heavy rain too, with a weight such as 1. Use it if their storms are too weak
    #[arg(long, value_name = "WEIGHT", value_parser = number_in(0.0, 10.0))]
    storms: Option<f64>,
}

fn loss_weight(text: &str) -> Result<(String, f32), String> {
    let (name, weight) = text.rsplit_once('=').ok_or("expected a variable and its weight, like zg500=2")?;
    Ok((name.trim().to_owned(), number_in(0.0, 1000.0)(weight)? as f32))
}

pub fn plan<'a>(options: &Options, periods: Vec<Period>, checkpoints: &'a Checkpoints) -> Plan<'a> {
    Plan {
        periods,
        schedule: options.schedule(DEFAULT_MINUTES, checkpoints),
        may_end_early: options.minutes.is_none(),
    }
}

pub fn covered(domain: &Domain) -> String {
    counted(domain.layout.cells(), if matches!(domain.layout, Layout::Grid(_)) { "cell" } else { "gauge" })
}

impl WeatherOptions {
    pub async fn run(&self, project: &Project, destination: &Destination) -> Result<()> {
        let (options, loader, backbone) =
            (&self.options, project.loader().await?, self.backbone.unwrap_or_default());
        ensure!(self.width.unwrap_or(0).is_multiple_of(8), "--width must be a multiple of 8");
        ensure!(
            self.storms.is_none() || self.objective.unwrap_or_default() == Objective::Crps,
            "--storms is for --objective crps"
        );
        let mut grids = loader.store.grids().await?;
        grids.retain(|grid| options.forcings.is_empty() || options.forcings == [grid.name.as_str()]);
        let (source, shape, (span, periods)) = match grids.as_slice() {
            [] => {
                ensure!(
                    backbone == BackboneKind::Graph,
                    "the backbone {} needs a grid; add one with `floodcast import grid`, or use graph",
                    backbone.name()
                );
                let (source, (span, periods)) = (
                    options.one_source(loader.store).await?,
                    options.periods(loader.store, Variable::Precipitation).await?,
                );
                let shape = loader.points(&source, &Variable::ALL, &periods).await?;
                (source, shape, (span, periods))
            }
            [stored] => {
                let days = options.less_skipped(
                    options.dates.within(stored.period, &format!("the grid {:?}", stored.name))?,
                )?;
                (stored.name.clone(), (Layout::Grid(stored.grid.clone()), stored.fields.clone()), days)
            }
            [first, second, ..] => bail!(
                "the project has the grids {:?} and {:?}; choose one with --forcings",
                first.name,
                second.name
            ),
        };
        let design = Design {
            backbone,
            objective: self.objective.unwrap_or_default(),
            width: self.width.map(usize::from),
            max_step_days: self.max_step_days.map_or(1, usize::from),
            rollout_steps: self.rollout.map_or(gauges::LEAD_DAYS, usize::from),
            loss_weights: self.weights.clone(),
            storms: self.storms.unwrap_or(0.0),
        };
        info!(
            "training the emulator ({}, {}) on weather from {source}",
            backbone.name(),
            design.objective.name()
        );
        let (archive, checkpoints) = (loader.archive(&source, shape, span).await?, destination.begin(self)?);
        let bytes = weather::train(&archive, &plan(options, periods, &checkpoints), &design)?;
        let Emulator { card, parameters, .. } = Emulator::from_bytes(&bytes)?;
        info!("it has {parameters} parameters");
        destination.save(&bytes, &covered(&card.domain), &card.domain.periods, card.training)
    }
}
