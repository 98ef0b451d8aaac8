//! `floodcast copy`.

use std::fs;

use anyhow::{Result, ensure};
use clap::Args;
use store::Store;
use tracing::info;

use super::backup::note;
use crate::{
    output::say,
    project::{COPIED_FILE, Project, SETTINGS_FILE, STORE_FILE, open_postgres},
};

#[derive(Args)]
pub struct Copy {
    /// An empty database. Its password may come from PGPASSWORD instead
    #[arg(long, value_name = "URL")]
    to: String,
}

impl Copy {
    /// From the folder's file, whichever database the project is set to use.
    pub async fn run(self, project: &Project) -> Result<()> {
        let path = project.folder.join(STORE_FILE);
        ensure!(path.exists(), "there is no {}; name a project or a backup with -C", path.display());
        let (from, to) = (Store::open_file(&path).await?, open_postgres(&self.to).await?);
        let copied = from.copy_to(&to, note).await;
        tokio::join!(from.close(), to.close());
        copied?;
        // Or a command that lacks the setting would quietly go on with the old file.
        if !project.is_backup {
            let kept = path.with_file_name(COPIED_FILE);
            ensure!(
                !path.with_extension("db-wal").exists(),
                "it is copied, but another floodcast still uses {}; what that writes will not be in the copy",
                path.display()
            );
            fs::rename(&path, &kept)?;
            info!("the file is kept as {}", kept.display());
        }
        say!("Copied. To use it, set `database` in {SETTINGS_FILE}.");
        Ok(())
    }
}
