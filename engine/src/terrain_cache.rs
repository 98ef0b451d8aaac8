//! Keeps the downloaded terrain data, unpacked.

use std::{fs, io::Write, path::PathBuf};

use feeds::TerrainFile;
use learn::Progress;

use crate::{About, Error, Project, Result};

pub(crate) struct Cache {
    folder: PathBuf,
    options: feeds::Options,
    pub progress: Progress,
}

impl Cache {
    /// Without a project, the user's own cache folder is used.
    pub fn of(project: &Project, progress: &Progress) -> Self {
        let own = dirs::cache_dir().filter(|_| !project.has_store()).map(|folder| folder.join("floodcast"));
        let folder = own.unwrap_or_else(|| project.folder.join("cache")).join("terrain");
        Self { folder, options: project.settings.feeds.clone(), progress: progress.clone() }
    }

    /// Where the contents of the file are, once it has been downloaded.
    pub fn folder_of(&self, file: TerrainFile) -> PathBuf {
        match file {
            TerrainFile::FineTile { region, .. } => self.folder.join(format!("{region}_{}", file.name())),
            _ => self.folder.join(file.name()),
        }
    }

    /// The `GeoTIFF` of a file that is one raster.
    pub async fn fetch_raster(&self, file: TerrainFile) -> Result<PathBuf> {
        Ok(self.fetch(file).await?.join(format!("{}.tif", file.name())))
    }

    /// `None` if the server has no such tile, as over the sea.
    pub async fn fetch_tile(&self, file: TerrainFile) -> Result<Option<PathBuf>> {
        match self.fetch_raster(file).await {
            Err(Error::Feed(feeds::Error::NotFound { .. })) => Ok(None),
            path => path.map(Some),
        }
    }

    /// Downloads the file if it is not there yet, and returns its folder. The folder appears whole or not at all.
    pub async fn fetch(&self, file: TerrainFile) -> Result<PathBuf> {
        let folder = self.folder_of(file);
        if folder.exists() {
            return Ok(folder);
        }
        let (mut download, name) = (file.download(&self.options).await?, file.file_name());
        fs::create_dir_all(&self.folder).in_file(&self.folder)?;
        let mut archive = tempfile::NamedTempFile::new_in(&self.folder).in_file(&self.folder)?;
        let bytes = download.announced_bytes().unwrap_or(file.max_bytes());
        self.progress.note(format_args!("downloading {name} into {}", self.folder.display()));
        let task = self.progress.task("downloading", bytes as usize);
        while let Some(part) = download.next().await? {
            archive.write_all(part.as_ref()).in_file(&self.folder)?;
            task.advance(part.as_ref().len())?;
        }
        let unpacked = tempfile::tempdir_in(&self.folder).in_file(&self.folder)?;
        if name == format!("{}.zip", file.name()) {
            formats::unzip(archive.into_file(), &name, unpacked.path(), file.max_bytes())?;
        } else {
            archive
                .persist(unpacked.path().join(name))
                .map_err(|failure| failure.error)
                .in_file(&self.folder)?;
        }
        // Another process may have been quicker.
        fs::rename(&unpacked, &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
            .in_file(&folder)?;
        Ok(folder)
    }
}
