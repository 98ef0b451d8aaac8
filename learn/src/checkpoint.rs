//! A training's state on disk, so that an interrupted one can go on.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tracing::info;

use crate::{Error, ModelFile, Report, Result, Weights, file_hash};

const KIND: &str = "checkpoint";

pub struct Checkpoints {
    pub folder: PathBuf,
    /// Go on from a checkpoint of the same training, if there is one.
    pub resume: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub report: Report,
    pub elapsed: Duration,
}

pub(crate) struct Checkpoint {
    path: PathBuf,
    resume: bool,
}

impl Checkpoint {
    /// The file is named after all that defines the training, so no other can be mistaken for it.
    pub fn new(checkpoints: &Checkpoints, identity: &impl Serialize) -> Result<Self> {
        let identity = serde_json::to_vec(identity).map_err(|error| Error::Data(error.to_string()))?;
        Ok(Self { path: checkpoints.folder.join(file_hash(&identity)), resume: checkpoints.resume })
    }

    pub fn load(&self) -> Result<Option<(Position, Weights)>> {
        match (self.resume, self.path.exists()) {
            (true, true) => {
                let bytes = fs::read(&self.path).map_err(|error| self.failed(error))?;
                let file = ModelFile::<Position>::decode(KIND, &bytes).map_err(|error| self.failed(error))?;
                info!("going on from step {}", file.card.report.steps);
                return Ok(Some((file.card, file.weights)));
            }
            (true, false) => {
                info!("no checkpoint has these options and data; starting from the beginning");
            }
            (false, true) => {
                info!("this training was interrupted before; --resume would go on from there");
            }
            (false, false) => {}
        }
        Ok(None)
    }

    pub fn save(&self, position: Position, state: &Weights) -> Result<()> {
        let (bytes, draft) = (ModelFile::encode(KIND, &position, state)?, self.path.with_extension("draft"));
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)
        };
        write().map_err(|error| self.failed(error))
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::ModelFile(format!("{}: {cause}", self.path.display()))
    }
}
