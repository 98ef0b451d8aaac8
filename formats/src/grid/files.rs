//! Detects the format of grid files, and groups their contents into layers.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
    rc::Rc,
};

use tempfile::TempDir;

use super::axes::GridLayout;
use super::{GridOptions, Layer, Part, grib, netcdf};
use crate::{
    Error, Result,
    arrays::{Arrays, first_bytes, is_netcdf},
    table::points::has_points,
};

const MAX_UNPACKED_GB: u128 = 50;

pub struct GridFiles {
    /// Past weather first, then forecasts from the oldest run on.
    pub layers: Vec<Layer>,
    /// Remarks for the user about how the files were read.
    pub notes: BTreeSet<String>,
    _unpacked: Vec<TempDir>,
}

/// Whether a file is GRIB, NetCDF or a ZIP archive. Workbooks and NetCDF files of points do not count.
pub fn is_grid_file(path: &Path) -> bool {
    let start = first_bytes(path);
    let is_workbook = || {
        File::open(path)
            .ok()
            .and_then(|file| zip::ZipArchive::new(file).ok()?.index_for_name("xl/workbook.xml"))
            .is_some()
    };
    let is_of_points =
        || Arrays::open(path, "netCDF").and_then(|arrays| has_points(&arrays)).unwrap_or(false);
    start.starts_with(b"GRIB")
        || is_netcdf(path) && !is_of_points()
        || start.starts_with(b"PK\x03\x04") && !is_workbook()
}

/// Extracts the grid files of a ZIP archive. The Climate Data Store sends these even under other extensions.
fn unpack(path: &Path, into: &Path) -> std::result::Result<Vec<PathBuf>, Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(File::open(path)?)?;
    if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_GB * 1_000_000_000) {
        return Err(format!("it unpacks to more than the limit of {MAX_UNPACKED_GB} GB").into());
    }
    let mut paths = Vec::new();
    for index in 0..archive.len() {
        let unpacked = into.join(index.to_string());
        std::io::copy(&mut archive.by_index(index)?, &mut File::create(&unpacked)?)?;
        paths.extend(Some(unpacked).filter(|path| is_netcdf(path) || is_grid_file(path)));
    }
    if paths.is_empty() { Err("this ZIP archive holds no NetCDF or GRIB file".into()) } else { Ok(paths) }
}

impl GridFiles {
    /// Reads the metadata of the files. [`Layer::read`] reads the values later.
    pub fn open(paths: &[PathBuf], options: &GridOptions) -> Result<Self> {
        let (mut files, mut unpacked) = (Vec::new(), Vec::new());
        for path in paths {
            if first_bytes(path).starts_with(b"PK\x03\x04") {
                let folder = TempDir::new().map_err(|error| Error::in_file(path, error))?;
                let parts = unpack(path, folder.path()).map_err(|cause| Error::in_file(path, cause))?;
                files.extend(parts.into_iter().map(|part| (part, path)));
                unpacked.push(folder);
            } else {
                files.push((path.clone(), path));
            }
        }
        let (mut notes, mut grib_layouts, mut layouts) =
            (BTreeSet::new(), Vec::new(), Vec::<Rc<GridLayout>>::new());
        let mut groups: BTreeMap<_, Vec<Part>> = BTreeMap::new();
        for (path, given) in &files {
            let parts = match first_bytes(path)[..] {
                [b'G', b'R', b'I', b'B', _, _, _, 1] => {
                    Err(Error::in_file(path, "it is GRIB1, which cannot be read; ask for it as NetCDF"))
                }
                [b'G', b'R', b'I', b'B', ..] => grib::parts(path, &mut grib_layouts),
                _ => netcdf::parts(path, options, &mut notes),
            };
            let parts = parts.map_err(|error| error.named(given))?;
            if parts.is_empty() {
                notes.insert(format!("{} has no precipitation or 2 m temperature", given.display()));
            }
            for mut part in parts {
                part.given_path.clone_from(given);
                let grid = layouts
                    .iter()
                    .position(|layout| layout.grid.is_same(&part.layout.grid))
                    .unwrap_or_else(|| {
                        layouts.push(part.layout.clone());
                        layouts.len() - 1
                    });
                // Share one layout between the parts, because there can be thousands of files.
                if layouts[grid].has_order_of(&part.layout) {
                    part.layout = layouts[grid].clone();
                }
                groups
                    .entry((part.forecast.clone(), grid, part.field.name.clone(), part.conversion.is_amount))
                    .or_default()
                    .push(part);
            }
        }
        Ok(Self {
            layers: groups.into_values().map(Layer::new).collect::<Result<_>>()?,
            notes,
            _unpacked: unpacked,
        })
    }
}
