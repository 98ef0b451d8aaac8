//! Where a training writes its model, and its checkpoints until then.

use std::{fs, io::Write, path::PathBuf};

use learn::{Checkpoints, Progress};
use serde::{Serialize, de::DeserializeOwned};

use crate::{About, Output, Project, Result, models::ModelKind};

#[derive(Clone, Debug, Default)]
pub struct DestinationOptions {
    /// Write the model to this file, and leave the project's own model as it is.
    pub out: Option<PathBuf>,
    /// Go on with an interrupted training. With default options, it uses the options that it was started with.
    pub resume: bool,
}

pub struct SavedModel {
    pub path: PathBuf,
    pub hash: String,
}

pub struct Destination {
    path: PathBuf,
    is_projects_own: bool,
    checkpoints: Checkpoints,
}

impl Destination {
    /// Fails now, and not after the training, if the file cannot be written.
    pub async fn open(project: &Project, kind: ModelKind, options: &DestinationOptions) -> Result<Self> {
        project.store().await?;
        let (is_projects_own, path) =
            (options.out.is_none(), options.out.clone().unwrap_or_else(|| project.model_path(kind)));
        Output::file(&path)?;
        let path_hash = learn::file_hash(std::path::absolute(&path)?.as_os_str().as_encoded_bytes());
        let name = if is_projects_own { kind.to_string() } else { format!("{kind}-{path_hash}") };
        let checkpoints =
            Checkpoints { folder: project.folder.join("checkpoints").join(name), resume: options.resume };
        Ok(Self { path, is_projects_own, checkpoints })
    }

    fn options_path(&self) -> PathBuf {
        self.checkpoints.folder.join("options.json")
    }

    /// The options that were asked for, or those of the interrupted training if it is resumed without any.
    pub fn options<T: Clone + Default + PartialEq + DeserializeOwned>(&self, asked: &T) -> Result<T> {
        if !self.checkpoints.resume || *asked != T::default() {
            return Ok(asked.clone());
        }
        let stored = fs::read(self.options_path()).about(format_args!(
            "there is nothing to resume: no training of {} was interrupted",
            self.path.display()
        ))?;
        serde_json::from_slice(&stored).in_file(&self.options_path())
    }

    /// Keeps the options, so that the training can be resumed.
    pub fn begin(&self, options: &impl Serialize) -> Result<&Checkpoints> {
        let mut output = Output::file(&self.options_path())?;
        serde_json::to_writer(&mut output, options)?;
        output.finish()?;
        Ok(&self.checkpoints)
    }

    pub fn delete_checkpoints(&self) -> Result<()> {
        Ok(fs::remove_dir_all(&self.checkpoints.folder)?)
    }

    /// Writes the model of a finished training.
    pub fn finish(&self, bytes: &[u8], progress: &Progress) -> Result<SavedModel> {
        let saved = self.write(bytes, progress)?;
        self.delete_checkpoints()?;
        Ok(saved)
    }

    pub fn write(&self, bytes: &[u8], progress: &Progress) -> Result<SavedModel> {
        // Stored runs name their model by its hash, so a model that is replaced is kept under that hash.
        if let Some(before) =
            self.is_projects_own.then(|| fs::read(&self.path).ok()).flatten().filter(|before| before != bytes)
        {
            let kept = self.path.with_extension(format!("{}.safetensors", learn::file_hash(&before)));
            fs::copy(&self.path, &kept)?;
            progress.note(format_args!("the earlier model is kept as {}", kept.display()));
        }
        let mut output = Output::file(&self.path)?;
        output.write_all(bytes)?;
        output.finish()?;
        Ok(SavedModel { path: self.path.clone(), hash: learn::file_hash(bytes) })
    }
}
