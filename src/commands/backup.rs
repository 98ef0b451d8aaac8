//! `floodcast backup`.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use store::Store;
use tracing::info;

use crate::{
    output::{counted, say},
    project::{Project, SETTINGS_FILE, STORE_FILE},
};

pub fn note(table: &str, rows: usize) {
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
        copy_files(project, draft.path()).context("the project's files cannot be copied")?;
        fs::rename(draft.path(), &to)?;
        say!("Backed up to {}", self.to.display());
        Ok(())
    }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::read_dir(from)?.try_for_each(|entry| {
            entry.and_then(|entry| copy_tree(&entry.path(), &to.join(entry.file_name())))
        })
    } else if from.exists() {
        fs::create_dir_all(to.with_file_name(""))?;
        fs::copy(from, to).map(drop)
    } else {
        Ok(())
    }
}

fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn copy_files(project: &Project, to: &Path) -> Result<()> {
    let authority = project.settings.email.as_ref().and_then(|email| email.ca_file.as_deref());
    let authority = authority.filter(|file| is_inside(file));
    for name in ["models", "templates"].map(Path::new).into_iter().chain(authority) {
        copy_tree(&project.folder.join(name), &to.join(name))?;
    }
    // They are written anew, since a comment could hold the live database's password.
    let path = project.settings_path();
    let mut settings: toml::Table =
        if path.exists() { fs::read_to_string(path)?.parse()? } else { toml::Table::new() };
    settings.insert("database".into(), STORE_FILE.into());
    if let Some(inbox) = settings
        .get_mut("inbox")
        .and_then(toml::Value::as_table_mut)
        .filter(|_| !is_inside(&project.settings.inbox.folder))
    {
        inbox.remove("folder");
        info!("note: the copy has an inbox of its own, so that it takes no file from the live one");
    }
    Ok(fs::write(to.join(SETTINGS_FILE), settings.to_string())?)
}
