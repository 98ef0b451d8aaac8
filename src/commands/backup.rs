//! `floodcast backup` and `floodcast copy`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::backup::{back_up, copy_to_postgres};

use super::Context;
use crate::output::say;

#[derive(Args)]
pub struct Backup {
    /// A new folder. It becomes a project of its own, on SQLite
    #[arg(value_name = "DIR")]
    to: PathBuf,
}

#[derive(Args)]
pub struct Copy {
    /// The URL of an empty database. Its password can be given in PGPASSWORD instead
    #[arg(long, value_name = "URL")]
    to: String,
}

impl Backup {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        back_up(project, &self.to, progress).await?;
        say!("Backed up to {}", self.to.display());
        Ok(())
    }
}

impl Copy {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        copy_to_postgres(project, &self.to, progress).await?;
        say!("Copied. To use it, set `database` in floodcast.toml.");
        Ok(())
    }
}
