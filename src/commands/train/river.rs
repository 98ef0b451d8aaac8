//! `floodcast train river`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use clap::{Args, value_parser};
use formats::datasets::camels_us::CLIMATE_SET;
use gauges::{Gauge, Period, Variable, add_days};
use hydro::{Design, Plan, RiverModel, Tuned};
use serde::{Deserialize, Serialize};

use super::{Options, destination::Destination};
use crate::{commands::selection::Selection, cycle::load_records, output::say, project::Project};

/// Weather this long before the first training day warms the model up.
const WARM_UP_DAYS: i64 = 730;

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct RiverOptions {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    selection: Selection,
    /// Fine-tune this model's file, or builtin. The result is kept only if it is better on the latest years
    #[arg(long, value_name = "FILE", conflicts_with_all = ["basic_inputs", "ensemble"])]
    init: Option<PathBuf>,
    /// Learn from rain, mean temperature, area and readings alone, as the built-in model did
    #[arg(long)]
    basic_inputs: bool,
    /// Train this many networks, one by one, into one model
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=32))]
    ensemble: Option<u8>,
}

impl RiverOptions {
    pub async fn run(&self, project: &Project, destination: &Destination) -> Result<()> {
        let store = project.store().await?;
        let base = self.init.as_deref().map(|path| project.river_model(Some(path))).transpose()?;
        let (span, periods) = self.options.periods(store, Variable::Discharge).await?;
        let mut sources = self.options.sources(store).await?;
        let gauges = self.selection.for_training(store).await?;
        let records =
            load_records(store, &gauges, Period { from: add_days(span.from, -WARM_UP_DAYS), ..span }).await?;
        sources.retain(|source| records.iter().any(|record| record.weather(source).is_some()));
        eprintln!("training the river model on weather from {}", sources.join(", "));

        let checkpoints = destination.begin(self)?;
        let plan = Plan {
            periods,
            sources,
            schedule: self.options.schedule(if base.is_some() { 1.0 } else { 10.0 }, &checkpoints),
        };
        let bytes = if let Some(base) = &base {
            let Tuned { held_aside, losses: [before, after], better } =
                hydro::fine_tune(base, &records, &plan)?;
            let Some(bytes) = better else {
                say!(
                    "Fine-tuning did not lower the loss of {before:.4} on {held_aside}, so no model was written"
                )?;
                return destination.drop_checkpoints();
            };
            say!(
                "Fine-tuning lowered the loss on {held_aside}, which was held aside, from {before:.4} to {after:.4}"
            )?;
            bytes
        } else {
            hydro::train(&records, &plan, &self.design(&gauges))?
        };
        let card = RiverModel::from_bytes(&bytes)?.card;
        destination.save(&bytes, card.data.gauges.len(), &card.data.periods, card.training)
    }

    fn design(&self, gauges: &[Gauge]) -> Design {
        let sets = gauges
            .iter()
            .flat_map(|gauge| gauge.attributes.keys())
            .filter_map(|key| Some(key.split_once('.')?.0));
        // The CAMELS climate indices were computed over years that a user may want to test on.
        let sets: BTreeSet<&str> = sets.filter(|&set| !self.basic_inputs && set != CLIMATE_SET).collect();
        Design {
            names_sources: !self.basic_inputs,
            attribute_sets: sets.into_iter().map(String::from).collect(),
            config: hydro::Config::default(),
            networks: self.ensemble.map_or(1, usize::from),
        }
    }
}
