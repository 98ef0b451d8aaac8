//! Reads windows of a raster file in longitude and latitude.

use std::path::{Path, PathBuf};

use gauges::{RasterGrid, Window};
use gdal::Dataset;

use crate::{Error, Result, gdal_files::open_band};

/// The rows and the columns of a global raster of one arc second fit.
const MAX_SIDE: usize = 1_300_000;

pub struct Raster {
    pub grid: RasterGrid,
    path: PathBuf,
    dataset: Dataset,
}

impl Raster {
    pub fn open(path: &Path) -> Result<Self> {
        let (dataset, refusal) = (open_band(path)?, |cause: &str| Error::in_file(path, cause));
        let (columns, rows) = dataset.raster_size();
        if rows.max(columns) > MAX_SIDE {
            return Err(refusal(&format!("it has more than the limit of {MAX_SIDE} rows or columns")));
        }
        let [west, width, row_skew, north, column_skew, height] =
            dataset.geo_transform().map_err(|_| refusal("it does not say where on the globe it lies"))?;
        let (rows, columns) = (rows as i32, columns as i32);
        let grid = RasterGrid { west, north, cell_width_deg: width, cell_height_deg: -height, rows, columns };
        let [east, south] = grid.position([rows.into(), columns.into()]);
        let is_on_globe = [-91.0, south, north, 91.0].is_sorted() && [-361.0, west, east, 361.0].is_sorted();
        let is_projected = dataset.spatial_ref().is_ok_and(|system| system.is_projected());
        if is_projected || !is_on_globe || [row_skew, column_skew] != [0.0; 2] {
            return Err(refusal(
                "its cells must be in degrees of longitude and latitude, with north at the top",
            ));
        }
        Ok(Self { grid, path: path.to_owned(), dataset })
    }

    /// Row by row. A value that is missing, or is not a whole number from 0 to 254, is given as 255.
    pub fn codes(&self, Window { north_west, rows, columns }: Window) -> Result<Vec<u8>> {
        let read = || -> gdal::errors::Result<_> {
            let (band, size) = (self.dataset.rasterband(1)?, (columns as usize, rows as usize));
            let values =
                band.read_as::<f32>((north_west.column as isize, north_west.row as isize), size, size, None)?;
            let missing = band.no_data_value().map_or(f32::NAN, |value| value as f32);
            let code = |&value: &f32| {
                if f32::from(value as u8) == value && value != missing { value as u8 } else { 255 }
            };
            Ok(values.data().iter().map(code).collect())
        };
        read().map_err(|cause| Error::in_file(&self.path, cause))
    }
}
