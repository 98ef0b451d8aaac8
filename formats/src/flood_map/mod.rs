//! Grids of water depth, elevation and population in any projection.

mod geotiff;
mod grid;
mod source;

use std::path::Path;

pub use self::{
    geotiff::{Band, Layout, read_geotiff, write_geotiff},
    grid::{Conversion, MapGrid},
    source::{LengthUnit, MapRaster},
};
use crate::{Error, Result};

/// One map then takes 100 MB of memory.
pub const MAX_MAP_CELLS: usize = 25_000_000;
/// Every flood is shallower than this at its edge. A grid that is not holds the height above sea level.
const MAX_SHALLOWEST_M: f32 = 10.0;
/// No flood is mostly deeper than this. Such values stand for no data.
const DEEP_M: f32 = 50.0;
const MAX_DEPTH_M: f32 = 300.0;

pub struct DepthMap {
    pub grid: MapGrid,
    /// Row by row. Zero is dry.
    pub depths_m: Vec<f32>,
}

/// An error in a map that has no file of its own.
fn in_map(cause: impl std::fmt::Display) -> Error {
    Error::in_file(Path::new("the flood map"), cause)
}

impl DepthMap {
    /// A cell without data, or with a depth of zero or less, is dry. By default the unit is the file's, or else metres.
    pub fn read(path: &Path, unit: Option<LengthUnit>) -> Result<Self> {
        let raster = MapRaster::open(path)?;
        if raster.grid.cell_count() > MAX_MAP_CELLS {
            return Err(raster.error(format!(
                "it has more than the limit of {MAX_MAP_CELLS} cells; cut it to the gauge's reach"
            )));
        }
        let factor = raster.metres_per_unit(unit, "--depth-unit")?;
        let (grid, depths) = raster.read(raster.grid.clip([0.0, 0.0, f64::MAX, f64::MAX]), [1.0; 2])?;
        let map =
            Self { grid, depths_m: depths.into_iter().map(|depth| (factor * depth).max(0.0)).collect() };
        map.check_depths().map_err(|cause| raster.error(cause))?;
        Ok(map)
    }

    fn check_depths(&self) -> std::result::Result<(), &'static str> {
        let deep = self.wet_depths_m().filter(|&depth_m| depth_m > DEEP_M).count();
        match self.wet_depths_m().reduce(f32::min) {
            None => Err("it has no cell with water"),
            Some(shallowest_m) if shallowest_m > MAX_SHALLOWEST_M => {
                Err("it has no shallow water, so it seems to hold water levels and not depths")
            }
            _ if 2 * deep > self.wet_depths_m().count()
                || self.wet_depths_m().any(|depth_m| depth_m > MAX_DEPTH_M) =>
            {
                Err(
                    "it has impossible depths; check their unit, and that the file names its value for no data",
                )
            }
            _ => Ok(()),
        }
    }

    pub fn wet_depths_m(&self) -> impl Iterator<Item = f32> {
        self.depths_m.iter().copied().filter(|&depth_m| depth_m > 0.0)
    }

    pub fn to_geotiff(&self) -> Result<Vec<u8>> {
        let band = Band { description: "Depth".into(), unit: "m", values: self.depths_m.clone() };
        write_geotiff(&self.grid, "", vec![band], Layout::Plain)
    }

    pub fn from_geotiff(bytes: Vec<u8>) -> Result<Self> {
        read_geotiff(bytes).map(|(grid, depths_m)| Self { grid, depths_m })
    }

    /// NaN outside this map.
    pub fn depths_m_on(self, grid: &MapGrid) -> Result<Vec<f32>> {
        if self.grid == *grid {
            return Ok(self.depths_m);
        }
        let mut depths_m = vec![f32::NAN; grid.cell_count()];
        self.grid.copy_onto(&self.depths_m, grid, &mut depths_m)?;
        Ok(depths_m)
    }
}
