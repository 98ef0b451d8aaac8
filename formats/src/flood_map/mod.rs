//! Reads grids of water depth in any projection, and writes them as cloud-optimised `GeoTIFF`.

mod grid;

use std::{fs, io::Write, path::Path};

use gdal::{
    DriverManager, Metadata,
    raster::{Buffer, RasterCreationOptions},
};

pub use self::grid::MapGrid;
use crate::{Error, Result, raster::open_band};

/// One map then takes 100 MB of memory.
pub const MAX_MAP_CELLS: usize = 25_000_000;
/// What a written file has where there is no water.
const NO_DATA: f32 = -9999.0;
const M_PER_FT: f32 = 0.3048;
/// Every flood is shallower than this at its edge. A grid that is not holds the height above sea level.
const MAX_SHALLOWEST_M: f32 = 10.0;
/// No flood is mostly deeper than this. Such values stand for no data.
const DEEP_M: f32 = 50.0;
const MAX_DEPTH_M: f32 = 300.0;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum DepthUnit {
    M,
    Ft,
}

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
    pub fn read(path: &Path, unit: Option<DepthUnit>) -> Result<Self> {
        let (dataset, refusal) = (open_band(path)?, |cause: &str| Error::in_file(path, cause));
        let (columns, rows) = dataset.raster_size();
        if rows.saturating_mul(columns) > MAX_MAP_CELLS {
            return Err(refusal(&format!(
                "it has more than the limit of {MAX_MAP_CELLS} cells; cut it to the gauge's reach"
            )));
        }
        let (Ok(system), Ok(transform)) = (dataset.spatial_ref(), dataset.geo_transform()) else {
            return Err(refusal("it has no projection; is its .prj file missing?"));
        };
        let failed = |cause| Error::in_file(path, cause);
        let band = dataset.rasterband(1).map_err(failed)?;
        let stated = match band.unit().to_lowercase().as_str() {
            "m" | "metre" | "metres" | "meter" | "meters" => Some(DepthUnit::M),
            "ft" | "foot" | "feet" | "us survey foot" => Some(DepthUnit::Ft),
            "" => None,
            _ if unit.is_some() => None,
            _ => return Err(refusal("its depths have a unit other than m or ft")),
        };
        let unit = match (unit, stated) {
            (Some(given), Some(stated)) if given != stated => {
                return Err(refusal("it states another unit than --depth-unit"));
            }
            (None, None) if system.is_projected() && system.linear_units() < 0.5 => {
                return Err(refusal(
                    "its projection is in feet, so its depths may be too; pass --depth-unit ft or m",
                ));
            }
            _ => unit.or(stated),
        };
        let (scale, offset) = (band.scale().unwrap_or(1.0) as f32, band.offset().unwrap_or(0.0) as f32);
        let (missing, factor) = (
            band.no_data_value().map(|value| value as f32),
            if unit == Some(DepthUnit::Ft) { M_PER_FT } else { 1.0 },
        );
        let (_, mut depths_m) = band.read_band_as::<f32>().map_err(failed)?.into_shape_and_vec();
        for depth in &mut depths_m {
            *depth =
                if Some(*depth) == missing { 0.0 } else { (factor * (scale * *depth + offset)).max(0.0) };
        }
        let map = Self {
            grid: MapGrid { rows, columns, projection: system.to_wkt().map_err(failed)?, transform },
            depths_m,
        };
        map.check_depths().map_err(refusal)?;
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

    /// West, south, east and north, in degrees.
    pub fn bounds_deg(&self) -> Result<[f64; 4]> {
        self.grid.bounds_deg().map_err(in_map)
    }

    pub fn to_geotiff(&self) -> Result<Vec<u8>> {
        write_geotiff(
            &self.grid,
            "",
            vec![Band { description: "Depth".into(), unit: "m", values: self.depths_m.clone() }],
        )
    }

    pub fn from_geotiff(bytes: &[u8]) -> Result<Self> {
        let mut file = tempfile::NamedTempFile::new().map_err(in_map)?;
        file.write_all(bytes).map_err(in_map)?;
        Self::read(file.path(), Some(DepthUnit::M))
    }

    /// The cells of the first map, extended to cover all the others.
    pub fn common_grid(first: &Self, others: &[Self]) -> Result<MapGrid> {
        others.iter().try_fold(first.grid.clone(), |grid, map| grid.covering(&map.grid)).map_err(in_map)
    }

    /// NaN outside this map.
    pub fn depths_m_on(self, grid: &MapGrid) -> Result<Vec<f32>> {
        if self.grid == *grid {
            Ok(self.depths_m)
        } else {
            self.grid.resample(&self.depths_m, grid).map_err(in_map)
        }
    }
}

pub struct Band {
    pub description: String,
    pub unit: &'static str,
    /// Row by row. Zero is written as no data, so that a GIS shows the land beneath.
    pub values: Vec<f32>,
}

pub fn write_geotiff(grid: &MapGrid, description: &str, bands: Vec<Band>) -> Result<Vec<u8>> {
    let write = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let (size, memory) = ((grid.columns, grid.rows), DriverManager::get_driver_by_name("MEM")?);
        let mut dataset = memory.create_with_band_type::<f32, _>("", size.0, size.1, bands.len())?;
        dataset.set_projection(&grid.projection)?;
        dataset.set_geo_transform(&grid.transform)?;
        dataset.set_metadata_item("TIFFTAG_IMAGEDESCRIPTION", description, "")?;
        for (number, Band { description, unit, mut values }) in (1..).zip(bands) {
            values.iter_mut().filter(|value| **value == 0.0).for_each(|value| *value = NO_DATA);
            let mut band = dataset.rasterband(number)?;
            band.set_description(&description)?;
            band.set_metadata_item("units", unit, "")?;
            band.set_no_data_value(Some(NO_DATA.into()))?;
            band.write((0, 0), size, &mut Buffer::new(size, values))?;
        }
        let folder = tempfile::tempdir()?;
        let (path, options) =
            (folder.path().join("map.tif"), ["COMPRESS=DEFLATE", "LEVEL=1", "RESAMPLING=NEAREST"]);
        let driver = DriverManager::get_driver_by_name("COG")?;
        dataset.create_copy(&driver, &path, &RasterCreationOptions::from_iter(options))?.close()?;
        Ok(fs::read(path)?)
    };
    write().map_err(in_map)
}
