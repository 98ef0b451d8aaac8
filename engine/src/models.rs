//! Finds and loads a project's models.

use std::{
    fs,
    path::{Path, PathBuf},
};

use gauges::Period;
use hydro::RiverModel;
use weather::{Emulator, Seeds};

use crate::{About, Project, Result, ensure};

const BUILT_IN_MODEL: &[u8] = include_bytes!("../../assets/river.safetensors");
/// The places of the training gauges of version 0.1's built-in model. Models that were fine-tuned from it lack them.
const FIRST_BUILT_IN_PLACES: &str = include_str!("../../assets/river-places.json");
pub const BUILT_IN_NAME: &str = "builtin";

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ModelError {
    #[error(
        "the project has no weather emulator; run `floodcast train weather`, or pass --weather climatology"
    )]
    NoEmulator,
    #[error("the seeds model {} was trained only on forecasts from {}; choose those with --weather, or run \
         `floodcast train seeds`", path.display(), learned.join(" and "))]
    ForecastNotLearned { path: PathBuf, learned: Vec<String> },
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ModelKind {
    River,
    Weather,
    Seeds,
}

impl Project {
    pub(crate) fn model_path(&self, kind: ModelKind) -> PathBuf {
        self.folder.join("models").join(format!("{kind}.safetensors"))
    }

    /// The file that was asked for, or else the project's own if it exists.
    fn model_file(&self, kind: ModelKind, asked: Option<&Path>) -> Option<PathBuf> {
        asked.map(Path::to_owned).or_else(|| Some(self.model_path(kind)).filter(|path| path.exists()))
    }

    /// The model that was asked for, or else the project's own, or else the built-in model.
    pub(crate) fn river_model(&self, asked: Option<&Path>) -> Result<RiverModel> {
        let mut model = match self.model_file(ModelKind::River, asked) {
            Some(path) if path != Path::new(BUILT_IN_NAME) => load(&path, RiverModel::from_bytes)?,
            _ => RiverModel::from_bytes(BUILT_IN_MODEL)?,
        };
        model.card.fill_places(&serde_json::from_str(FIRST_BUILT_IN_PLACES)?);
        Ok(model)
    }

    pub(crate) fn emulator(&self, asked: Option<&Path>) -> Result<Emulator> {
        load(&self.model_file(ModelKind::Weather, asked).ok_or(ModelError::NoEmulator)?, Emulator::from_bytes)
    }

    /// The seeds model that was asked for, or else the project's own if it has learned the named forecasts.
    pub(crate) fn seeds(&self, asked: Option<&Path>, names: &[String]) -> Result<Option<Seeds>> {
        let Some(path) = self.model_file(ModelKind::Seeds, asked) else { return Ok(None) };
        let seeds = load(&path, Seeds::from_bytes)?;
        let has_learned = names.iter().all(|name| seeds.card.forecasts.contains(name));
        ensure!(
            has_learned || asked.is_none(),
            ModelError::ForecastNotLearned { path, learned: seeds.card.forecasts }
        );
        Ok(has_learned.then_some(seeds))
    }
}

/// The name under which a model's calibrations are stored. Those for scoring a period have a name of their own.
pub(crate) fn calibration_key(model: &str, scored: Option<Period>) -> String {
    scored.map_or_else(|| model.to_owned(), |period| format!("{model} without {period}"))
}

fn load<Model>(path: &Path, decode: fn(&[u8]) -> learn::Result<Model>) -> Result<Model> {
    decode(&fs::read(path).in_file(path)?).in_file(path)
}
