//! `floodcast train river`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use clap::{Args, value_parser};
use formats::datasets::camels_us::CLIMATE_SET;
use gauges::{Gauge, Period, Variable, add_days};
use hydro::{Config, Design, InputGroups, Plan, RiverModel, Tuned};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::{Options, destination::Destination};
use crate::{
    commands::selection::Selection,
    cycle::load_records,
    output::{counted, say},
    project::Project,
};

/// Weather this long before the first training day warms the model up.
const WARM_UP_DAYS: i64 = 730;
const SEQUENCES_PER_STEP: u16 = 32;

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct RiverOptions {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    selection: Selection,
    /// Fine-tune this model's file, or builtin. The result is kept only if it is clearly better on the latest years
    #[arg(long, value_name = "FILE", conflicts_with_all = ["basic_inputs", "portable", "ensemble", "cells", "join"])]
    init: Option<PathBuf>,
    /// Learn from rain, mean temperature, area and readings alone
    #[arg(long)]
    basic_inputs: bool,
    /// Train for other basins and weather products than the project's, as the built-in model was
    #[arg(long, conflicts_with = "basic_inputs")]
    portable: bool,
    /// Sequences in each step. On a GPU, more cost little time [default: 32]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(2..=1024))]
    batch: Option<u16>,
    /// Cells in each LSTM [default: 128]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(16..=1024))]
    cells: Option<u16>,
    /// Train this many networks, one by one, into one model
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=32))]
    ensemble: Option<u8>,
    /// Keep this model's networks beside the new ones. It must have the same gauges, days and inputs
    #[arg(long, value_name = "FILE")]
    join: Option<PathBuf>,
}

impl RiverOptions {
    pub async fn run(&self, project: &Project, destination: &Destination) -> Result<()> {
        let store = project.store().await?;
        let base = self.init.as_deref().map(|path| project.river_model(Some(path))).transpose()?;
        let joined = self.join.as_deref().map(|path| project.river_model(Some(path))).transpose()?;
        let (span, periods) = self.options.periods(store, Variable::Discharge).await?;
        let mut sources = self.options.sources(store).await?;
        let gauges = self.selection.for_training(store).await?;
        let mut records =
            load_records(store, &gauges, Period { from: add_days(span.from, -WARM_UP_DAYS), ..span }).await?;
        for record in &mut records {
            record.archives = store.archives(&record.gauge.id, span).await?;
        }
        records.par_iter_mut().for_each(|record| record.mask(&record.within(&periods).suspects()));
        sources.retain(|source| {
            let mut all = records.iter().filter_map(|record| record.series(source, Variable::Precipitation));
            all.any(|rain| rain.within(&periods).count() > 0)
        });
        info!("training the river model on weather from {}", sources.join(", "));

        let checkpoints = destination.begin(self)?;
        let plan = Plan {
            periods,
            sources,
            sequences_per_step: self.batch.unwrap_or(SEQUENCES_PER_STEP).into(),
            schedule: self.options.schedule(if base.is_some() { 1.0 } else { 10.0 }, &checkpoints),
        };
        let bytes = if let Some(base) = &base {
            let Tuned { held_aside, test_days, losses: [before, after], better } =
                hydro::fine_tune(base, &records, &plan)?;
            let held_aside = held_aside.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
            let days = format!("{held_aside}, judged by {test_days} days that played no part in it");
            let Some(bytes) = better else {
                say!(
                    "Fine-tuning gave no clear gain on {days}: the loss went from {before:.4} to {after:.4}, so no model was written"
                );
                return destination.drop_checkpoints();
            };
            say!("Fine-tuning lowered the loss on {days}, from {before:.4} to {after:.4}");
            bytes
        } else {
            hydro::train(&records, &plan, &self.design(&gauges, joined.as_ref()))?
        };
        let model = RiverModel::from_bytes(&bytes)?;
        let card = &model.card;
        for name in store.archive_names().await? {
            if model.archives().contains(&name) {
                say!("The model has learned the forecasts of {name}; use them with --weather {name}");
            } else {
                warn!(
                    "too few training days have both a flow and a forecast of {name} to learn from; \
                     a new model needs half a year of them, and fine-tuning a year"
                );
            }
        }
        destination.save(&bytes, &counted(card.data.gauges.len(), "gauge"), &card.data.periods, card.training)
    }

    fn design<'a>(&self, gauges: &[Gauge], joined: Option<&'a RiverModel>) -> Design<'a> {
        let sets = gauges
            .iter()
            .flat_map(|gauge| gauge.attributes.keys())
            .filter_map(|key| Some(key.split_once('.')?.0));
        // The CAMELS climate indices were computed over years that a user may want to test on.
        let sets: BTreeSet<&str> = sets.filter(|&set| set != CLIMATE_SET).collect();
        let usual = Config::default();
        Design {
            groups: match (self.basic_inputs, self.portable) {
                (true, _) => InputGroups::Basic,
                (_, true) => InputGroups::Portable,
                _ => InputGroups::Named,
            },
            attribute_sets: sets.into_iter().map(String::from).collect(),
            config: Config { cells: self.cells.map_or(usual.cells, usize::from), ..usual },
            networks: self.ensemble.map_or(1, usize::from),
            joined,
        }
    }
}
