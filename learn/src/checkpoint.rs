//! Training state on disk, so that an interrupted training can resume.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{Error, ModelFile, Progress, Report, Result, Weights, file_hash};

const KIND: &str = "checkpoint";

pub struct Checkpoints {
    pub folder: PathBuf,
    /// Resume from a checkpoint of the same training, if there is one.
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
    /// The file name is a hash of the training's data and settings, so no other training can load it.
    pub fn new(checkpoints: &Checkpoints, identity: &impl Serialize) -> Result<Self> {
        let identity = serde_json::to_vec(identity).map_err(|error| Error::Data(error.to_string()))?;
        Ok(Self { path: checkpoints.folder.join(file_hash(&identity)), resume: checkpoints.resume })
    }

    pub fn load(&self, progress: &Progress) -> Result<Option<(Position, Weights)>> {
        match (self.resume, self.path.exists()) {
            (true, true) => {
                let bytes = fs::read(&self.path).map_err(|error| self.failed(error))?;
                let file = ModelFile::<Position>::decode(KIND, &bytes).map_err(|error| self.failed(error))?;
                progress.note(format_args!("going on from step {}", file.card.report.steps));
                return Ok(Some((file.card, file.weights)));
            }
            (true, false) => {
                progress.note("no checkpoint has these options and data; starting from the beginning");
            }
            (false, true) => {
                progress.note("this training was interrupted before; --resume would go on from there");
            }
            (false, false) => {}
        }
        Ok(None)
    }

    pub fn save(&self, position: Position, state: &Weights) -> Result<()> {
        let (bytes, temporary) =
            (ModelFile::encode(KIND, &position, state)?, self.path.with_extension("draft"));
        let write = || {
            let mut file = File::create(&temporary)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&temporary, &self.path)
        };
        write().map_err(|error| self.failed(error))
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::ModelFile(format!("{}: {cause}", self.path.display()))
    }
}
