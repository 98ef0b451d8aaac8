//! Importing what has arrived in the inbox folder.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use clap::Parser;
use formats::grid::{GridFiles, is_grid_file};
use store::Outcome;
use tracing::warn;

use crate::{
    commands::import::{GridOptions, SeriesOptions, SeriesReport, changes, named_after},
    output::{counted, say},
    project::Project,
};

const DONE: &str = "done";
const FAILED: &str = "failed";
/// A file that has changed since this long ago is still being written.
const QUIET: Duration = Duration::from_secs(2);
/// A day of a grid may be spread over files that arrive apart, so they stay until its others have come.
const GRIDS_STAY: Duration = Duration::from_hours(36);
/// Of the refusals, and of the warnings.
const LISTED: usize = 5;
const MAX_DEPTH: usize = 8;
const UNFINISHED: [&str; 6] = ["part", "tmp", "crdownload", "filepart", "idx", "index"];

/// Options in the settings, as they would stand on the command line.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Flags<Options: clap::Args> {
    #[command(flatten)]
    options: Options,
}

pub fn parsed<Options: clap::Args>(flags: &[String]) -> Result<Options, clap::Error> {
    Ok(Flags::try_parse_from(flags)?.options)
}

pub fn folder(project: &Project) -> PathBuf {
    project.folder.join(&project.settings.inbox.folder)
}

/// The files that could not be imported, and are still there.
pub fn failed(project: &Project) -> Vec<PathBuf> {
    let all =
        files(&folder(project).join(FAILED), MAX_DEPTH).unwrap_or_default().into_iter().map(|(_, path)| path);
    all.filter(|path| !path.to_string_lossy().ends_with(".why.txt")).collect()
}

/// A file that was refused since yesterday's cycle.
pub struct Refused {
    pub name: String,
    /// Set if it is named after one.
    pub gauge_id: Option<String>,
}

pub async fn lately_refused(project: &Project) -> Result<Vec<Refused>> {
    let is_new = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|about| arrived_at(&about).elapsed().unwrap_or_default() < Duration::from_hours(20))
    };
    let paths: Vec<PathBuf> = failed(project).into_iter().filter(is_new).collect();
    let gauges = if paths.is_empty() { Vec::new() } else { project.store().await?.gauges().await? };
    let refused = |path: &PathBuf| Refused {
        name: path.file_name().unwrap_or_default().display().to_string(),
        gauge_id: named_after(path, &gauges).map(|gauge| gauge.id.clone()),
    };
    Ok(paths.iter().map(refused).collect())
}

/// When it was last written or moved. A copy may keep the time at which its original was written.
fn arrived_at(about: &fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(about.ctime().max(0) as u64, about.ctime_nsec() as u32)
}

/// With the time that each last changed, the oldest first, so that a correction is imported last.
fn files(folder: &Path, depth: usize) -> io::Result<Vec<(SystemTime, PathBuf)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_unfinished = path.extension().is_some_and(|own| UNFINISHED.iter().any(|known| own == *known));
        match fs::metadata(&path) {
            _ if name.starts_with(['.', '~']) || is_unfinished || [DONE, FAILED].contains(&&*name) => {}
            Ok(about) if about.is_file() || is_zarr(&path) => found.push((arrived_at(&about), path)),
            Ok(about) if about.is_dir() && depth > 0 => found.extend(files(&path, depth - 1)?),
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

/// What the inbox's files came to.
#[derive(Default)]
struct Tally {
    imported: usize,
    outcome: Outcome,
    refusals: Vec<String>,
    series: SeriesReport,
}

impl Tally {
    fn print(mut self) {
        if self.imported + self.refusals.len() > 0 {
            let changes = changes(self.outcome).unwrap_or_else(|| "nothing new".into());
            say!(
                "Inbox: {} imported, {} refused; {changes}",
                counted(self.imported, "file"),
                self.refusals.len()
            );
        }
        let mut seen = BTreeSet::new();
        self.series.warnings.retain(|warning| seen.insert(warning.clone()));
        for (lines, noun) in [(self.refusals, "more refused file"), (self.series.warnings, "more warning")] {
            lines.iter().take(LISTED).for_each(|line| warn!("{line}"));
            if lines.len() > LISTED {
                warn!("the inbox has {}", counted(lines.len() - LISTED, noun));
            }
        }
    }
}

/// One bad file holds up no other.
pub async fn import(project: &Project) -> Result<()> {
    let mut tally = Tally::default();
    let outcome = import_all(project, &mut tally).await;
    tally.print();
    outcome
}

async fn import_all(project: &Project, tally: &mut Tally) -> Result<()> {
    let (inbox, settings) = (folder(project), &project.settings.inbox);
    if !inbox.is_dir() {
        anyhow::ensure!(settings.folder == Path::new("inbox"), "there is no folder {}", inbox.display());
        return Ok(());
    }
    let list = || files(&inbox, MAX_DEPTH).with_context(|| inbox.display().to_string());
    let mut arrived = list()?;
    if arrived.last().is_some_and(|(changed, _)| changed.elapsed().unwrap_or_default() < QUIET) {
        tokio::time::sleep(QUIET).await;
        let now = list()?;
        arrived.retain(|file| now.binary_search(file).is_ok());
    }
    let (series, grid): (SeriesOptions, GridOptions) =
        (parsed(&settings.series_options)?, parsed(&settings.grid_options)?);
    let mut grids = Vec::new();
    let mut put_away =
        |path: &Path, outcome: &Result<()>| {
            let target = put_away(project, path, outcome)
                .with_context(|| format!("cannot move {}", path.display()))?;
            tally.refusals.extend(outcome.as_ref().err().map(|error| {
                format!("{error:#}. That file is not imported, and is now {}", target.display())
            }));
            anyhow::Ok(())
        };
    for (changed, path) in arrived {
        let alone = std::slice::from_ref(&path);
        if !is_grid_file(&path) && !is_zarr(&path) {
            let import = series.import(project, alone, &mut tally.series).await;
            let outcome = commit(project, import, &path, &mut tally.outcome).await?;
            tally.imported += usize::from(outcome.is_ok());
            put_away(&path, &outcome)?;
        } else if let Err(error) = GridFiles::open(alone, &grid.hints) {
            put_away(&path, &Err(error.into()))?;
        } else {
            grids.push((changed, path));
        }
    }
    while !grids.is_empty() {
        let paths: Vec<PathBuf> = grids.iter().map(|(_, path)| path.clone()).collect();
        let outcome =
            commit(project, grid.import(project, &paths).await, &paths[0], &mut tally.outcome).await?;
        tally.imported += if outcome.is_ok() { paths.len() } else { 0 };
        let named = outcome
            .as_ref()
            .err()
            .and_then(|error| error.downcast_ref::<formats::Error>())
            .map(formats::Error::path);
        if let Some(bad) = paths.iter().position(|path| Some(path.as_path()) == named) {
            put_away(&grids.remove(bad).1, &outcome)?;
            continue;
        }
        if let Err(error) = &outcome {
            warn!("the inbox's grids are not imported, and are tried again next time: {error:#}");
        }
        for (_, path) in
            grids.drain(..).filter(|(changed, _)| changed.elapsed().unwrap_or_default() > GRIDS_STAY)
        {
            put_away(&path, &outcome)?;
        }
    }
    Ok(())
}

/// The inner error is the file's. If the store fails, the files stay for the next cycle.
async fn commit(
    project: &Project,
    import: Result<store::Import>,
    path: &Path,
    total: &mut Outcome,
) -> Result<Result<()>> {
    let committed = async {
        *total += import?.finish(&path.display().to_string(), project.clock.now()).await?;
        anyhow::Ok(())
    };
    match committed.await {
        Err(error)
            if matches!(error.downcast_ref(), Some(store::Error::Database(_) | store::Error::Removed)) =>
        {
            Err(error)
        }
        outcome => Ok(outcome),
    }
}

fn is_zarr(path: &Path) -> bool {
    path.extension().is_some_and(|own| own == "zarr")
}

/// Gives where it is now. Nothing is deleted or overwritten.
fn put_away(project: &Project, path: &Path, outcome: &Result<()>) -> io::Result<PathBuf> {
    let inbox = folder(project);
    let shelf = if outcome.is_ok() {
        inbox.join(DONE).join(project.clock.today().to_string())
    } else {
        inbox.join(FAILED)
    };
    let mut target = shelf.join(path.strip_prefix(&inbox).unwrap_or(path));
    fs::create_dir_all(target.with_file_name(""))?;
    let (stem, extension) =
        (path.file_stem().unwrap_or_default().display(), path.extension().unwrap_or_default().display());
    for copy in 2.. {
        if !target.exists() {
            break;
        }
        target.set_file_name(format!("{stem} ({copy}).{extension}"));
    }
    fs::rename(path, &target)?;
    if let Err(error) = outcome {
        fs::write(target.with_added_extension("why.txt"), format!("{error:#}\n"))?;
    }
    Ok(target)
}
