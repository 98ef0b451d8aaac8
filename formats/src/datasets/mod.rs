//! Reads published data sets of basins, in their publishers' folder layouts.

pub mod camels_ch;
pub mod camels_us;
pub mod caravan;
pub mod hydroatlas;
pub mod multimet;
mod tables;

use std::{
    fs,
    path::{Path, PathBuf},
};

use gauges::{Gauge, Record};
use geo::MultiPolygon;

use crate::{Error, Result};

const MAX_FOLDER_DEPTH: usize = 6;

type Reader = Box<dyn Fn(&Gauge) -> Result<Record> + Sync>;

/// A basin whose series are read on demand, to save memory.
pub struct Basin {
    pub gauge: Gauge,
    pub outline: Option<MultiPolygon>,
    reader: Reader,
}

#[derive(Default)]
pub struct Found {
    pub basins: Vec<Basin>,
    /// A message for each skipped basin, with its id and the reason.
    pub left_out: Vec<String>,
    /// Set for NetCDF files: the library silences HDF5's diagnostics only on the first thread that uses it.
    pub needs_one_thread: bool,
}

impl Basin {
    fn new(
        gauge: Gauge,
        outline: Option<MultiPolygon>,
        reader: impl Fn(&Gauge) -> Result<Record> + Sync + 'static,
    ) -> Self {
        Self { gauge, outline, reader: Box::new(reader) }
    }

    pub fn read(&self) -> Result<Record> {
        (self.reader)(&self.gauge)
    }
}

/// The ids that a gauge may have in Caravan, which adds a prefix to CAMELS-US and CAMELS-CH ids.
fn caravan_ids(gauge: &Gauge) -> impl Iterator<Item = String> {
    ["", "camels_", "camelsch_"].into_iter().map(|prefix| format!("{prefix}{}", gauge.id))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Lists the files in a folder and its subfolders, sorted. Hidden files are skipped.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![(folder.to_owned(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(|error| Error::in_file(&folder, error))? {
            let path = entry.map_err(|error| Error::in_file(&folder, error))?.path();
            match (name_of(&path).starts_with('.'), path.is_dir()) {
                (false, false) => files.push(path),
                (false, true) if depth < MAX_FOLDER_DEPTH => folders.push((path, depth + 1)),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}
