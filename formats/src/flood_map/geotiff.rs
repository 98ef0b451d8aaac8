//! Writes maps as `GeoTIFF` in memory, and reads them back.

use std::sync::atomic::{AtomicU64, Ordering};

use gdal::{
    Dataset, DriverManager, Metadata,
    raster::{Buffer, RasterCreationOptions},
    vsi,
};

use super::{MapGrid, in_map};
use crate::Result;

/// What a written file has where there is no water.
const NO_DATA: f32 = -9999.0;

pub struct Band {
    pub description: String,
    pub unit: &'static str,
    /// Row by row. Zero is written as no data, so that a GIS shows the land beneath.
    pub values: Vec<f32>,
}

#[derive(Clone, Copy)]
pub enum Layout {
    Plain,
    CloudOptimised,
}

/// A new name for a file in GDAL's memory.
fn memory_file() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("/vsimem/map-{}.tif", COUNT.fetch_add(1, Ordering::Relaxed))
}

pub fn write_geotiff(grid: &MapGrid, description: &str, bands: Vec<Band>, layout: Layout) -> Result<Vec<u8>> {
    let write = || -> gdal::errors::Result<_> {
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
        let (driver, options) = match layout {
            Layout::Plain => ("GTiff", "COMPRESS=DEFLATE ZLEVEL=1 TILED=YES SPARSE_OK=TRUE"),
            Layout::CloudOptimised => {
                ("COG", "COMPRESS=DEFLATE LEVEL=1 RESAMPLING=NEAREST NUM_THREADS=ALL_CPUS")
            }
        };
        let (path, options) = (memory_file(), options.split(' ').collect::<RasterCreationOptions>());
        dataset.create_copy(&DriverManager::get_driver_by_name(driver)?, &path, &options)?.close()?;
        vsi::get_vsi_mem_file_bytes_owned(path)
    };
    write().map_err(in_map)
}

/// The first band of what [`write_geotiff`] wrote.
pub fn read_geotiff(mut bytes: Vec<u8>) -> Result<(MapGrid, Vec<f32>)> {
    let mut read = || -> gdal::errors::Result<_> {
        let path = memory_file();
        let _file = vsi::create_mem_file_from_ref(&path, &mut bytes)?;
        let dataset = Dataset::open(&path)?;
        let (_, values) = dataset.rasterband(1)?.read_band_as::<f32>()?.into_shape_and_vec();
        Ok((MapGrid::of(&dataset)?, values.into_iter().map(|value| value.max(0.0)).collect()))
    };
    read().map_err(in_map)
}
