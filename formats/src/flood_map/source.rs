//! Reads windows of a raster in any projection, from a file or from a web server.

use std::path::{Path, PathBuf};

use gdal::{Dataset, raster::ResampleAlg};

use super::MapGrid;
use crate::{
    Error, Result,
    gdal_files::{open_band, open_remote},
};

/// A global grid of 3 arc seconds fits.
const MAX_CELLS: usize = 100_000_000_000;
/// The most cells that are read for one reach.
const MAX_WINDOW_CELLS: usize = 2_000_000_000;
/// GDAL's default is a twentieth of the machine's memory.
const CACHE_MB: &str = "200";

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LengthUnit {
    M,
    Ft,
}

pub struct MapRaster {
    pub grid: MapGrid,
    name: PathBuf,
    dataset: Dataset,
}

impl MapRaster {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path.to_owned(), open_band(path)?)
    }

    pub fn open_url(url: &str, timeout_seconds: f64) -> Result<Self> {
        let name = PathBuf::from(url.rsplit('/').next().unwrap_or_default());
        let dataset = open_remote(url, timeout_seconds).map_err(|cause| Error::in_file(&name, cause))?;
        Self::new(name, dataset)
    }

    fn new(name: PathBuf, dataset: Dataset) -> Result<Self> {
        gdal::config::set_config_option("GDAL_CACHEMAX", CACHE_MB)
            .map_err(|cause| Error::in_file(&name, cause))?;
        let grid = MapGrid::of(&dataset)
            .map_err(|_| Error::in_file(&name, "it has no projection; is its .prj file missing?"))?;
        if grid.cell_count() > MAX_CELLS {
            return Err(Error::in_file(&name, format!("it has more than the limit of {MAX_CELLS} cells")));
        }
        Ok(Self { grid, name, dataset })
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(&self.name, cause)
    }

    /// The metres in one unit of its values. By default the unit is the file's, or else metres. `option` gives the unit.
    pub fn metres_per_unit(&self, given: Option<LengthUnit>, option: &str) -> Result<f32> {
        let band = self.dataset.rasterband(1).map_err(|cause| self.error(cause))?;
        let stated = match band.unit().to_lowercase().as_str() {
            "m" | "metre" | "metres" | "meter" | "meters" => Some(LengthUnit::M),
            "ft" | "foot" | "feet" | "us survey foot" => Some(LengthUnit::Ft),
            "" => None,
            _ if given.is_some() => None,
            _ => return Err(self.error("its values have a unit other than m or ft")),
        };
        let is_in_feet = self
            .dataset
            .spatial_ref()
            .is_ok_and(|system| system.is_projected() && system.linear_units() < 0.5);
        match (given, stated) {
            (Some(given), Some(stated)) if given != stated => {
                Err(self.error(format!("it states another unit than {option}")))
            }
            (None, None) if is_in_feet => Err(self.error(format!(
                "its projection is in feet, so its values may be too; pass {option} ft or m"
            ))),
            _ => Ok(if given.or(stated) == Some(LengthUnit::Ft) { 0.3048 } else { 1.0 }),
        }
    }

    /// The values of [`MapGrid::window`], row by row, with NaN for no data. Joined cells have their mean. The bounds
    /// must lie on the raster.
    pub fn read(&self, bounds: [f64; 4], joined: [f64; 2]) -> Result<(MapGrid, Vec<f32>)> {
        let grid = self.grid.window(bounds, joined);
        let size = (grid.columns * joined[0] as usize, grid.rows * joined[1] as usize);
        if size.0 * size.1 > MAX_WINDOW_CELLS {
            return Err(self
                .error(format!("the reach covers more than the limit of {MAX_WINDOW_CELLS} of its cells")));
        }
        let read = || -> gdal::errors::Result<_> {
            let (band, corner) = (self.dataset.rasterband(1)?, (bounds[0] as isize, bounds[1] as isize));
            let values =
                band.read_as::<f32>(corner, size, (grid.columns, grid.rows), Some(ResampleAlg::Average))?;
            let (scale, offset) = (band.scale().unwrap_or(1.0) as f32, band.offset().unwrap_or(0.0) as f32);
            let missing = band.no_data_value().map(|value| value as f32);
            let value = |value| if Some(value) == missing { f32::NAN } else { scale * value + offset };
            Ok(values.into_shape_and_vec().1.into_iter().map(value).collect())
        };
        let values =
            if grid.cell_count() == 0 { Vec::new() } else { read().map_err(|cause| self.error(cause))? };
        Ok((grid, values))
    }

    /// Writes its values into those cells of another grid where it has any. Smaller cells are averaged.
    pub fn read_onto(&self, target: &MapGrid, values: &mut [f32]) -> Result<()> {
        let [left, top, right, bottom] = target.bounds_on(&self.grid)?;
        let joined = [(right - left) / target.columns as f64, (bottom - top) / target.rows as f64];
        let bounds = self.grid.clip([left, top, right, bottom].map(f64::round));
        // A rest that is too narrow for a joined cell would be left out.
        let is_whole = bounds == [left, top, right, bottom].map(f64::round);
        let (grid, own) =
            self.read(bounds, joined.map(|count| if is_whole { count.round().max(1.0) } else { 1.0 }))?;
        grid.copy_onto(&own, target, values)
    }
}
