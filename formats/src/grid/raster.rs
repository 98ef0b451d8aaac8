//! One band of a raster in longitude and latitude, read from a web server by byte range.

use std::path::PathBuf;

use gauges::Grid;
use gdal::Dataset;

use super::axes::GridLayout;
use crate::{Error, Result, gdal_files::open_remote, quantity::is_missing_code};

pub struct RemoteRaster {
    name: PathBuf,
    dataset: Dataset,
    layout: GridLayout,
}

impl RemoteRaster {
    /// Reads the header of a `GeoTIFF`.
    pub fn open(url: &str, timeout_seconds: f64) -> Result<Self> {
        let name = PathBuf::from(url.rsplit('/').next().unwrap_or_default());
        let open = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let dataset = open_remote(url, timeout_seconds)?;
            let ([west, width, _, north, _, height], (columns, rows)) =
                (dataset.geo_transform()?, dataset.raster_size());
            let centres = |edge: f64, step: f64, count: usize| -> Vec<f64> {
                (0..count).map(|index| edge + step * (index as f64 + 0.5)).collect()
            };
            let layout = GridLayout::new(&centres(north, height, rows), &centres(west, width, columns))?;
            Ok((dataset, layout))
        };
        let (dataset, layout) = open().map_err(|cause| Error::in_file(&name, cause))?;
        Ok(Self { name, dataset, layout })
    }

    pub fn grid(&self) -> &Grid {
        &self.layout.grid
    }

    /// The values of these cells. A missing value is NaN. Only their rows are downloaded.
    pub fn values(&self, cells: &[usize]) -> Result<Vec<f32>> {
        let read = || -> gdal::errors::Result<Vec<f32>> {
            let (band, mut values) = (self.dataset.rasterband(1)?, Vec::new());
            let is_missing =
                |value: f32| band.no_data_value() == Some(value.into()) || is_missing_code(value.into());
            for cells in cells.chunk_by(|&a, &b| self.layout.in_file(a)[0] == self.layout.in_file(b)[0]) {
                let [rows, columns] = self.layout.window(cells);
                let size = (columns.len(), 1);
                let row =
                    band.read_as::<f32>((columns.start as isize, rows.start as isize), size, size, None)?;
                let each = cells.iter().map(|&cell| row.data()[self.layout.in_file(cell)[1] - columns.start]);
                values.extend(each.map(|value| if is_missing(value) { f32::NAN } else { value }));
            }
            Ok(values)
        };
        read().map_err(|cause| Error::in_file(&self.name, cause))
    }
}
