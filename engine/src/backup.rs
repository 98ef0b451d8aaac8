//! Copies a project: into a backup folder, or from SQLite into PostgreSQL.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use learn::Progress;
use store::Store;
use wording::counted;

use crate::{
    About, Project, Result, ensure,
    project::{COPIED_FILE, SETTINGS_FILE, STORE_FILE, open_postgres},
    settings::SettingsError,
};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BackupError {
    #[error("{} exists; a backup needs a new folder", .0.display())]
    FolderExists(PathBuf),
    #[error("there is no {}; name a project or a backup with -C", .0.display())]
    NoStoreFile(PathBuf),
    #[error("the database was copied, but another floodcast process still uses {}; anything that it writes \
         from now on will be missing from the copy", .0.display())]
    StoreInUse(PathBuf),
}

/// Copies the store as it is at one moment, with the models and the settings. The new folder is a project on SQLite.
pub async fn back_up(project: &Project, folder: &Path, progress: &Progress) -> Result<()> {
    let (store, target) = (project.store().await?, std::path::absolute(folder)?);
    ensure!(!target.exists(), BackupError::FolderExists(folder.to_owned()));
    let parent = target.with_file_name("");
    fs::create_dir_all(&parent)?;
    let unfinished = tempfile::Builder::new().prefix(".backup-").tempdir_in(parent)?;
    // The backup holds the subscribers' addresses and secrets.
    fs::set_permissions(&unfinished, fs::Permissions::from_mode(0o700))?;
    let copy = Store::open_file(&unfinished.path().join(STORE_FILE)).await?;
    let copied = copy_store(store, &copy, progress).await;
    copy.close().await;
    copied?;
    copy_files(project, unfinished.path(), progress).about("the project's files cannot be copied")?;
    Ok(fs::rename(unfinished.path(), &target)?)
}

/// Copies the folder's SQLite file into an empty database, whichever database the project is set to use.
pub async fn copy_to_postgres(project: &Project, url: &str, progress: &Progress) -> Result<()> {
    let path = project.folder.join(STORE_FILE);
    ensure!(path.exists(), BackupError::NoStoreFile(path));
    let (from, to) = (Store::open_file(&path).await?, open_postgres(url).await?);
    let copied = copy_store(&from, &to, progress).await;
    tokio::join!(from.close(), to.close());
    copied?;
    // The file is renamed, or a command that lacks the setting `database` would go on using it.
    if !project.is_backup {
        ensure!(!path.with_extension("db-wal").exists(), BackupError::StoreInUse(path));
        let kept = path.with_file_name(COPIED_FILE);
        fs::rename(&path, &kept)?;
        progress.note(format_args!("the old database file is kept as {}", kept.display()));
    }
    Ok(())
}

async fn copy_store(from: &Store, to: &Store, progress: &Progress) -> Result<()> {
    let on_table = |table: &str, rows: usize| {
        if rows > 0 {
            progress.note(format_args!("{table}: {}", counted(rows, "row")));
        }
        Ok(progress.check()?)
    };
    from.copy_to(to, on_table).await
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

fn is_inside_project(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn copy_files(project: &Project, to: &Path, progress: &Progress) -> Result<()> {
    let ca_file = project.settings.email.as_ref().and_then(|email| email.ca_file.as_deref());
    for name in ["models", "templates"]
        .map(Path::new)
        .into_iter()
        .chain(ca_file.filter(|file| is_inside_project(file)))
    {
        copy_tree(&project.folder.join(name), &to.join(name))?;
    }
    // The settings are written again without their comments, which could hold the live database's password.
    let path = project.settings_path();
    let text = if path.exists() { fs::read_to_string(path)? } else { String::new() };
    let mut settings: toml::Table = text.parse().map_err(|error| SettingsError::Syntax(Box::new(error)))?;
    settings.insert("database".into(), STORE_FILE.into());
    let inbox = settings.get_mut("inbox").and_then(toml::Value::as_table_mut);
    if let Some(inbox) = inbox.filter(|_| !is_inside_project(&project.settings.inbox.folder)) {
        inbox.remove("folder");
        progress.note(
            "note: the backup uses its own inbox folder, so that it does not take files from the live \
             project's inbox",
        );
    }
    Ok(fs::write(to.join(SETTINGS_FILE), settings.to_string())?)
}
