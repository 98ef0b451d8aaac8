//! `floodcast backup` and `floodcast copy`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use store::Store;
use tracing::info;

use crate::{
    output::{counted, say},
    project::{Project, SETTINGS_FILE, STORE_FILE, open_postgres},
};

fn note(table: &str, rows: usize) {
    if rows > 0 {
        info!("{table}: {}", counted(rows, "row"));
    }
}

#[derive(Args)]
pub struct Backup {
    /// A new folder. It becomes a project of its own, on SQLite
    #[arg(value_name = "DIR")]
    to: PathBuf,
}

impl Backup {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, to) = (project.store().await?, std::path::absolute(&self.to)?);
        ensure!(!to.exists(), "{} exists; a backup needs a new folder", self.to.display());
        let parent = to.with_file_name("");
        fs::create_dir_all(&parent)?;
        let draft = tempfile::Builder::new().prefix(".backup-").tempdir_in(parent)?;
        // It holds the subscribers' addresses and secrets.
        fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let copy = Store::open_file(&draft.path().join(STORE_FILE)).await?;
        let copied = store.copy_to(&copy, note).await;
        copy.close().await;
        copied?;
        copy_files(&project.folder, draft.path()).context("the project's files cannot be copied")?;
        fs::rename(draft.path(), &to)?;
        Ok(say!("Backed up to {}", self.to.display())?)
    }
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for folder in ["models", "templates"].into_iter().filter(|folder| from.join(folder).exists()) {
        fs::create_dir(to.join(folder))?;
        for entry in fs::read_dir(from.join(folder))? {
            let name = Path::new(folder).join(entry?.file_name());
            if from.join(&name).is_file() {
                fs::copy(from.join(&name), to.join(&name))?;
            }
        }
    }
    if from.join(SETTINGS_FILE).exists() {
        let text = fs::read_to_string(from.join(SETTINGS_FILE))?;
        // With this key, the backup would open the live database and not itself.
        let mut settings: toml::Table = text.parse()?;
        fs::write(
            to.join(SETTINGS_FILE),
            settings.remove("database").map_or(text, |_| settings.to_string()),
        )?;
    }
    Ok(())
}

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
        Ok(say!("Copied. To use it, set `database` in {SETTINGS_FILE}, or FLOODCAST_DATABASE_URL.")?)
    }
}
