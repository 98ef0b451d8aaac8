//! Imports the files that have arrived in the inbox. One bad file holds up no other.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use formats::grid::{GridFiles, is_grid_file};
use learn::Progress;
use store::{Import, ImportCounts};
use wording::counted;

use crate::{
    About, Error, ErrorKind, Project, Result, ensure,
    import::{GridReport, SeriesReport, read_grids, read_series},
    inbox_folder::{self, is_zarr},
};

/// A file that changed less than this long ago may still be being written.
const QUIET: Duration = Duration::from_secs(2);
/// The day of a grid may be spread over files that arrive at different times, so grid files stay this long.
const GRIDS_STAY: Duration = Duration::from_hours(36);
/// How many refusals, and how many warnings, are reported one by one.
const LISTED: usize = 5;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum InboxError {
    #[error("there is no folder {}", .0.display())]
    NoInboxFolder(PathBuf),
}

#[derive(Default)]
pub struct InboxReport {
    pub imported_files: usize,
    pub counts: ImportCounts,
    /// Where each refused file is now, and why it was refused.
    pub refused: Vec<(PathBuf, Error)>,
    pub grids: Vec<GridReport>,
}

/// A failure that stops the import is a warning. The files that were not reached stay for the next run.
pub async fn import_inbox(project: &Project, progress: &Progress) -> InboxReport {
    let mut inbox =
        Inbox { project, progress, report: InboxReport::default(), series: SeriesReport::default() };
    let outcome = inbox.import_all().await;
    let Inbox { report, series: SeriesReport { mut warnings, .. }, .. } = inbox;
    let refusal = |(path, error): &(PathBuf, Error)| {
        format!("{error}. The file was not imported, and has been moved to {}", path.display())
    };
    let mut seen = BTreeSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    for (lines, noun) in
        [(report.refused.iter().map(refusal).collect(), "more refused file"), (warnings, "more warning")]
    {
        lines.iter().take(LISTED).for_each(|line| progress.warn(line));
        if lines.len() > LISTED {
            progress.warn(format_args!("the inbox has {}", counted(lines.len() - LISTED, noun)));
        }
    }
    if let Err(error) = outcome {
        progress.warn(format_args!("the inbox: {error}"));
    }
    report
}

struct Inbox<'a> {
    project: &'a Project,
    progress: &'a Progress,
    report: InboxReport,
    series: SeriesReport,
}

impl Inbox<'_> {
    async fn import_all(&mut self) -> Result<()> {
        let (settings, mut grids) = (&self.project.settings.inbox, Vec::new());
        for (arrived_at, path) in complete_files(self.project).await? {
            let alone = std::slice::from_ref(&path);
            if !is_grid_file(&path) && !is_zarr(&path) {
                let import = read_series(
                    self.project,
                    alone,
                    &settings.series_options,
                    &mut self.series,
                    self.progress,
                )
                .await;
                let refusal = self.commit(import, &path).await?;
                self.report.imported_files += usize::from(refusal.is_none());
                self.move_out(&path, refusal)?;
            } else if let Err(error) = GridFiles::open(alone, &settings.grid_options.read) {
                self.move_out(&path, Some(error.into()))?;
            } else {
                grids.push((arrived_at, path));
            }
        }
        self.import_grids(grids).await
    }

    /// All grid files are imported together. If the error names one file, the others are tried again without it.
    async fn import_grids(&mut self, mut grids: Vec<(SystemTime, PathBuf)>) -> Result<()> {
        while !grids.is_empty() {
            let paths: Vec<PathBuf> = grids.iter().map(|(_, path)| path.clone()).collect();
            let read =
                read_grids(self.project, &paths, &self.project.settings.inbox.grid_options, self.progress)
                    .await;
            let import = read.map(|(import, report)| {
                self.report.grids.push(report);
                import
            });
            let refusal = self.commit(import, &paths[0]).await?;
            if let Some(Error::InvalidFile(error)) = refusal.as_ref().map(Error::root)
                && let Some(index) = paths.iter().position(|path| path == error.path())
            {
                self.move_out(&grids.remove(index).1, refusal)?;
                continue;
            }
            match &refusal {
                Some(error) => self.progress.warn(format_args!(
                    "the inbox's grids are not imported, and are tried again next time: {error}"
                )),
                None => self.report.imported_files += paths.len(),
            }
            let refusal = refusal.map(std::sync::Arc::new);
            for (_, path) in grids
                .drain(..)
                .filter(|(arrived_at, _)| arrived_at.elapsed().unwrap_or_default() > GRIDS_STAY)
            {
                self.move_out(&path, refusal.clone().map(Error::Shared))?;
            }
        }
        Ok(())
    }

    /// Returns the file's own error, if it has one. If the store fails or the work is cancelled, the file is not at
    /// fault, and the whole inbox stops.
    async fn commit(&mut self, import: Result<Import>, path: &Path) -> Result<Option<Error>> {
        let committed = async {
            self.report.counts +=
                import?.finish(&path.display().to_string(), self.project.clock.now()).await?;
            Ok::<_, Error>(())
        };
        match committed.await {
            Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Cancelled) => Err(error),
            outcome => Ok(outcome.err()),
        }
    }

    fn move_out(&mut self, path: &Path, refusal: Option<Error>) -> Result<()> {
        let target = inbox_folder::move_out(self.project, path, refusal.as_ref())
            .about(format_args!("cannot move {}", path.display()))?;
        self.report.refused.extend(refusal.map(|error| (target, error)));
        Ok(())
    }
}

/// The waiting files, without those that are still being written.
async fn complete_files(project: &Project) -> Result<Vec<(SystemTime, PathBuf)>> {
    let inbox = inbox_folder::path(project);
    if !inbox.is_dir() {
        ensure!(project.settings.inbox.folder == Path::new("inbox"), InboxError::NoInboxFolder(inbox));
        return Ok(Vec::new());
    }
    let list = || inbox_folder::waiting_files(&inbox).in_file(&inbox);
    let mut files = list()?;
    if files.last().is_some_and(|(arrived_at, _)| arrived_at.elapsed().unwrap_or_default() < QUIET) {
        tokio::time::sleep(QUIET).await;
        let unchanged = list()?;
        files.retain(|file| unchanged.binary_search(file).is_ok());
    }
    Ok(files)
}
