//! Where a training's model goes, and its checkpoints until then.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use gauges::Period;
use learn::{Checkpoints, Report};
use serde::{Serialize, de::DeserializeOwned};
use tracing::info;

use crate::{
    output::{Output, counted, say},
    project::Project,
};

#[derive(Args)]
pub struct DestinationOptions {
    /// Write the model here, and leave the project's own as it is
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Go on with an interrupted training. Give the same options again, or none but --out
    #[arg(long)]
    pub resume: bool,
}

pub struct Destination {
    path: PathBuf,
    is_projects_own: bool,
    checkpoint_folder: PathBuf,
    resume: bool,
}

impl DestinationOptions {
    /// Fails now, and not after the training, if the file cannot be written.
    pub fn open(self, project: &Project, kind: &str) -> Result<Destination> {
        let is_projects_own = self.out.is_none();
        let path = self.out.unwrap_or_else(|| project.model_path(kind));
        Output::file(&path)?;
        let name = format!(
            "{kind}-{}",
            learn::file_hash(std::path::absolute(&path)?.as_os_str().as_encoded_bytes())
        );
        let checkpoint_folder =
            project.folder.join("checkpoints").join(if is_projects_own { kind } else { &name });
        Ok(Destination { path, is_projects_own, checkpoint_folder, resume: self.resume })
    }
}

impl Destination {
    fn options_path(&self) -> PathBuf {
        self.checkpoint_folder.join("options.json")
    }

    /// A bare `--resume` stands for the options of the interrupted training.
    pub fn recall<T: Default + PartialEq + DeserializeOwned>(&self, asked: T) -> Result<T> {
        if !self.resume || asked != T::default() {
            return Ok(asked);
        }
        let stored = fs::read(self.options_path())
            .with_context(|| format!("no training of {} was interrupted", self.path.display()))?;
        serde_json::from_slice(&stored).with_context(|| self.options_path().display().to_string())
    }

    pub fn begin(&self, options: &impl Serialize) -> Result<Checkpoints> {
        let mut output = Output::file(&self.options_path())?;
        serde_json::to_writer(output.writer(), options)?;
        output.finish()?;
        Ok(Checkpoints { folder: self.checkpoint_folder.clone(), resume: self.resume })
    }

    pub fn drop_checkpoints(&self) -> Result<()> {
        Ok(fs::remove_dir_all(&self.checkpoint_folder)?)
    }

    pub fn save(&self, bytes: &[u8], places: &str, periods: &[Period], report: Report) -> Result<()> {
        self.write(bytes)?;
        self.drop_checkpoints()?;
        let periods = periods.iter().map(Period::to_string).collect::<Vec<_>>().join(" and ");
        say!("Trained on {places}, {periods}: {}, loss {:.4}", counted(report.steps, "step"), report.loss);
        Ok(())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        // Stored runs name their model by its hash, so the one that is replaced is kept under it.
        if let Some(before) =
            self.is_projects_own.then(|| fs::read(&self.path).ok()).flatten().filter(|before| before != bytes)
        {
            let kept = self.path.with_extension(format!("{}.safetensors", learn::file_hash(&before)));
            fs::copy(&self.path, &kept)?;
            info!("the earlier model is kept as {}", kept.display());
        }
        let mut output = Output::file(&self.path)?;
        output.writer().write_all(bytes)?;
        output.finish()?;
        say!("Wrote model {} to {}", learn::file_hash(bytes), self.path.display());
        Ok(())
    }
}
