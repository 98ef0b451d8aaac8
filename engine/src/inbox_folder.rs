//! The inbox folder: which files wait in it, and where they go once they are handled.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use gauges::Gauge;

use crate::{Error, Project, Result};

const DONE: &str = "done";
const FAILED: &str = "failed";
const MAX_DEPTH: usize = 8;
/// The extensions of downloads in progress, and of index files.
const IGNORED_EXTENSIONS: [&str; 6] = ["part", "tmp", "crdownload", "filepart", "idx", "index"];
/// A file that was refused less than this long ago arrived after yesterday's run.
const RECENT: Duration = Duration::from_hours(20);

pub struct RefusedFile {
    pub name: String,
    /// Set if the file is named after a gauge.
    pub gauge_id: Option<String>,
}

pub fn path(project: &Project) -> PathBuf {
    project.folder.join(&project.settings.inbox.folder)
}

/// The files that wait to be imported, each with the time that it arrived. The oldest comes first, so that a
/// correction is imported last.
pub fn waiting_files(inbox: &Path) -> io::Result<Vec<(SystemTime, PathBuf)>> {
    files(inbox, MAX_DEPTH)
}

/// The files that could not be imported, and that nobody has removed yet.
pub fn failed_files(project: &Project) -> Vec<PathBuf> {
    let all =
        files(&path(project).join(FAILED), MAX_DEPTH).unwrap_or_default().into_iter().map(|(_, path)| path);
    all.filter(|path| !path.to_string_lossy().ends_with(".why.txt")).collect()
}

pub async fn recently_refused(project: &Project) -> Result<Vec<RefusedFile>> {
    let is_recent = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|metadata| arrived_at(&metadata).elapsed().unwrap_or_default() < RECENT)
    };
    let paths: Vec<PathBuf> = failed_files(project).into_iter().filter(is_recent).collect();
    let gauges = if paths.is_empty() { Vec::new() } else { project.store().await?.gauges().await? };
    let refused = |path: &PathBuf| RefusedFile {
        name: path.file_name().unwrap_or_default().display().to_string(),
        gauge_id: named_after(path, &gauges).map(|gauge| gauge.id.clone()),
    };
    Ok(paths.iter().map(refused).collect())
}

/// When the file was last written or moved. The modification time will not do, because a copy may keep it.
fn arrived_at(metadata: &fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

fn files(folder: &Path, depth: usize) -> io::Result<Vec<(SystemTime, PathBuf)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_ignored = path
            .extension()
            .is_some_and(|extension| IGNORED_EXTENSIONS.iter().any(|ignored| extension == *ignored));
        match fs::metadata(&path) {
            _ if name.starts_with(['.', '~']) || is_ignored || [DONE, FAILED].contains(&&*name) => {}
            Ok(metadata) if metadata.is_file() || is_zarr(&path) => found.push((arrived_at(&metadata), path)),
            Ok(metadata) if metadata.is_dir() && depth > 0 => found.extend(files(&path, depth - 1)?),
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

pub fn is_zarr(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zarr")
}

/// Moves a file to `done/`, or to `failed/` with a note of its error. Nothing is deleted or overwritten.
/// Returns the new path.
pub fn move_out(project: &Project, file: &Path, error: Option<&Error>) -> io::Result<PathBuf> {
    let inbox = path(project);
    let folder = if error.is_none() {
        inbox.join(DONE).join(project.clock.today().to_string())
    } else {
        inbox.join(FAILED)
    };
    let mut target = folder.join(file.strip_prefix(&inbox).unwrap_or(file));
    fs::create_dir_all(target.with_file_name(""))?;
    let (stem, extension) =
        (file.file_stem().unwrap_or_default().display(), file.extension().unwrap_or_default().display());
    for copy in 2.. {
        if !target.exists() {
            break;
        }
        target.set_file_name(format!("{stem} ({copy}).{extension}"));
    }
    fs::rename(file, &target)?;
    if let Some(error) = error {
        fs::write(target.with_added_extension("why.txt"), format!("{error}\n"))?;
    }
    Ok(target)
}

/// The gauge that a file is named after, as in `fulda.csv`, `fulda_2027-01-01.csv` or `fulda/today.csv`.
pub fn named_after<'a>(path: &Path, gauges: &'a [Gauge]) -> Option<&'a Gauge> {
    let stem = path.file_stem()?.to_str()?;
    let is_common_word = |word: &str| {
        ["", "t", "z", "flow", "level", "rain", "weather", "daily"].contains(&word.to_lowercase().as_str())
    };
    let is_date = |rest: &str| {
        rest.is_empty()
            || (rest.starts_with(['_', ' ', '.']) || rest.starts_with('-') && rest.len() > 8)
                && rest.split(|c: char| !c.is_alphabetic()).all(is_common_word)
    };
    let by_name = gauges.iter().filter(|gauge| stem.strip_prefix(&gauge.id).is_some_and(is_date));
    let folder = path.parent().and_then(Path::file_name);
    gauges
        .iter()
        .find(|gauge| folder.is_some_and(|name| *name == *gauge.id))
        .or(by_name.max_by_key(|gauge| gauge.id.len()))
}
