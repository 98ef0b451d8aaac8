//! Trains, fine-tunes or joins river models.

use std::{collections::BTreeSet, path::PathBuf};

use formats::datasets::camels_us::CLIMATE_SET;
use gauges::{Gauge, OWN_SET, Period, Record, Variable, add_days};
use hydro::{Config, Design, FineTuningResult, InputGroups, Plan, RiverModel};
use learn::Progress;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use store::Store;

use super::{
    TrainError, TrainOptions, TrainedModel, TrainingDays,
    destination::{Destination, DestinationOptions, SavedModel},
};
use crate::{GaugeSelection, Project, Result, models::ModelKind, pipeline::load_records, settings::within};

/// The weather of this many days before the first training day warms the model up.
const WARM_UP_DAYS: i64 = 730;
const DEFAULT_BATCH: u16 = 32;
const DEFAULT_MINUTES: f64 = 10.0;
const DEFAULT_FINE_TUNING_MINUTES: f64 = 1.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RiverOptions {
    pub options: TrainOptions,
    pub selection: GaugeSelection,
    /// The file of a model to fine-tune, or `builtin`.
    pub init: Option<PathBuf>,
    /// Learn from rain, mean temperature, area and readings alone.
    pub basic_inputs: bool,
    /// Train for other basins and weather products than the project's.
    pub portable: bool,
    /// The sequences in each step.
    pub batch: Option<u16>,
    /// The cells of each LSTM.
    pub cells: Option<u16>,
    /// How many networks to train.
    pub ensemble: Option<u8>,
    /// A model whose networks are kept beside the new ones.
    pub join: Option<PathBuf>,
    /// The own daily inputs and the attribute sets that a new model does not read.
    #[serde(default)]
    pub leave_out: Vec<String>,
}

pub struct RiverTraining {
    pub fine_tuning: Option<FineTuning>,
    /// `None` if fine-tuning gave no clear gain.
    pub model: Option<TrainedModel>,
    /// The archives of weather forecasts whose errors the model has learned.
    pub learned_archives: Vec<String>,
}

pub struct FineTuning {
    pub held_out: Vec<Period>,
    /// How many of the held-out days the result was judged on.
    pub test_days: usize,
    pub loss_before: f32,
    pub loss_after: f32,
}

pub async fn train_river(
    project: &Project,
    options: &RiverOptions,
    destination: &DestinationOptions,
    progress: &Progress,
) -> Result<RiverTraining> {
    let destination = Destination::open(project, ModelKind::River, destination).await?;
    let (store, river) = (project.store().await?, destination.options(options)?);
    let load =
        |path: &Option<PathBuf>| path.as_deref().map(|path| project.river_model(Some(path))).transpose();
    let (base, joined) = (load(&river.init)?, load(&river.join)?);
    let days = river.options.days(store, Variable::Discharge).await?;
    let mut sources = river.options.sources(store).await?;
    let gauges = river.selection.for_training(store).await?;
    let mut records = screened_records(store, &gauges, &days).await?;
    if base.as_ref().map_or(river.portable, RiverModel::reads_any_rain) {
        records.iter_mut().for_each(Record::complete_temperature);
    }
    sources.retain(|source| {
        let mut all = records.iter().filter_map(|record| record.series(source, Variable::Precipitation));
        all.any(|rain| rain.within(&days.periods).count() > 0)
    });
    progress.note(format_args!("training the river model on weather from {}", sources.join(", ")));

    let default_minutes = if base.is_some() { DEFAULT_FINE_TUNING_MINUTES } else { DEFAULT_MINUTES };
    let plan = Plan {
        periods: days.periods,
        sources,
        sequences_per_step: within("batch", river.batch.unwrap_or(DEFAULT_BATCH), 2..=1024)?.into(),
        schedule: river.options.schedule(default_minutes, destination.begin(&river)?, progress)?,
    };
    let (fine_tuning, bytes) = match &base {
        Some(base) => {
            let FineTuningResult { held_out, test_days, losses: [loss_before, loss_after], improved_model } =
                hydro::fine_tune(base, &records, &plan)?;
            (Some(FineTuning { held_out, test_days, loss_before, loss_after }), improved_model)
        }
        None => (
            None,
            Some(hydro::train(&records, &plan, &river.design(&records, &plan.periods, joined.as_ref())?)?),
        ),
    };
    let Some(bytes) = bytes else {
        destination.delete_checkpoints()?;
        return Ok(RiverTraining { fine_tuning, model: None, learned_archives: Vec::new() });
    };
    let model = RiverModel::from_bytes(&bytes)?;
    let (learned_archives, unlearned): (Vec<_>, Vec<_>) =
        store.archive_names().await?.into_iter().partition(|name| model.archives().contains(name));
    for name in unlearned {
        progress.warn(format_args!(
            "too few training days have both a flow and a forecast of {name} to learn from; \
             a new model needs half a year of them, and fine-tuning a year"
        ));
    }
    report_own_inputs(&model, &records, base.is_some(), progress);
    let (data, training) = (model.card.data, model.card.training);
    let saved = destination.finish(&bytes, progress)?;
    let model =
        TrainedModel { saved, places: data.gauges.len(), is_of_grid: false, periods: data.periods, training };
    Ok(RiverTraining { fine_tuning, model: Some(model), learned_archives })
}

fn report_own_inputs(model: &RiverModel, records: &[Record], is_fine_tuned: bool, progress: &Progress) {
    let read: Vec<&str> = model.own_inputs().chain(model.attributes(OWN_SET)).collect();
    if !read.is_empty() {
        progress.note(format_args!("the model reads your inputs {}", read.join(", ")));
    }
    let is_own = |key: &&str| key.split_once('.').is_some_and(|(set, _)| set == OWN_SET);
    let attributes =
        records.iter().flat_map(|record| record.gauge.attributes.keys().map(String::as_str)).filter(is_own);
    let mut all = records.iter().flat_map(Record::own_inputs).map(|(name, _)| name).chain(attributes);
    if let Some(name) = all.find(|name| is_fine_tuned && !read.contains(name)) {
        progress.warn(format_args!(
            "fine-tuning cannot add an input such as {name}; to use it, train a new model"
        ));
    }
}

/// Makes one ensemble of river models that were trained separately on the same data.
pub async fn join(
    project: &Project,
    files: &[PathBuf],
    out: Option<PathBuf>,
    progress: &Progress,
) -> Result<SavedModel> {
    within("the number of models", files.len(), 2..=usize::MAX)?;
    let destination =
        Destination::open(project, ModelKind::River, &DestinationOptions { out, resume: false }).await?;
    let models: Vec<_> = files.iter().map(|path| project.river_model(Some(path))).collect::<Result<_>>()?;
    destination.write(&RiverModel::encode_ensemble(&models[0], &models[1..])?, progress)
}

/// Screening sees only the training days, so that no other year affects the model.
async fn screened_records(store: &Store, gauges: &[Gauge], days: &TrainingDays) -> Result<Vec<Record>> {
    let mut records =
        load_records(store, gauges, Period { from: add_days(days.span.from, -WARM_UP_DAYS), ..days.span })
            .await?;
    for record in &mut records {
        record.archives = store.archives(&record.gauge.id, days.span).await?;
    }
    records.par_iter_mut().for_each(|record| record.mask(&record.within(&days.periods).suspects()));
    Ok(records)
}

impl RiverOptions {
    fn design<'a>(
        &self,
        records: &[Record],
        periods: &[Period],
        joined: Option<&'a RiverModel>,
    ) -> Result<Design<'a>> {
        let sets = records
            .iter()
            .flat_map(|record| record.gauge.attributes.keys())
            .filter_map(|key| Some(key.split_once('.')?.0));
        // The CAMELS climate indices were computed over years that a user may want to test on.
        let sets: BTreeSet<&str> = sets.filter(|&set| set != CLIMATE_SET).collect();
        let own = records
            .iter()
            .flat_map(Record::own_inputs)
            .filter(|(_, series)| series.within(periods).count() > 0);
        let own: BTreeSet<&str> = own.map(|(name, _)| name).collect();
        if let Some(name) =
            self.leave_out.iter().find(|name| !sets.contains(name.as_str()) && !own.contains(name.as_str()))
        {
            let known = sets.union(&own).copied().collect::<Vec<_>>().join(", ");
            return Err(TrainError::UnknownInput { name: name.clone(), known }.into());
        }
        let kept = |names: BTreeSet<&str>| {
            names
                .into_iter()
                .map(String::from)
                .filter(|name| !self.basic_inputs && !self.leave_out.contains(name))
                .collect()
        };
        let usual = Config::default();
        Ok(Design {
            groups: match (self.basic_inputs, self.portable) {
                (true, _) => InputGroups::Basic,
                (_, true) => InputGroups::Portable,
                _ => InputGroups::Named,
            },
            attribute_sets: kept(sets),
            own_inputs: kept(own),
            config: Config {
                cells: within("cells", self.cells.map_or(usual.cells, usize::from), 16..=1024)?,
                ..usual
            },
            networks: within("ensemble", self.ensemble.unwrap_or(1), 1..=32)?.into(),
            joined,
        })
    }
}
