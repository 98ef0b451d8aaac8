//! Reads gridded weather (NetCDF, HDF5, Zarr or GRIB2) as daily fields. A day may span many files.

mod axes;
mod files;
mod grib;
mod grib_message;
mod grib_product;
mod layer;
mod netcdf;
mod rain;
mod raster;
mod slice;
#[cfg(test)]
mod tests;
mod units;

use std::{path::PathBuf, rc::Rc};

use gauges::{
    Date, Field,
    steps::{DAY_SECONDS, Span, Stamps, Steps, day_of},
};

use self::{axes::GridLayout, units::Conversion};
pub use self::{
    files::{GridFiles, is_grid_file},
    grib_message::{GribGrid, GribMessage},
    layer::Layer,
    raster::RemoteRaster,
};
pub use crate::options::GridOptions;
use crate::{Result, quantity::is_missing_code};

/// A little more than a global grid of 0.1°.
const MAX_CELLS: usize = 7_000_000;

/// One run of a weather model, or one of its members.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Forecast {
    pub name: String,
    /// The run's start time, in seconds since 1970.
    made_at: i64,
    pub member: Option<u32>,
}

impl Forecast {
    /// The first day that the run covers in full.
    pub fn issue_date(&self) -> Date {
        day_of(self.made_at + DAY_SECONDS - 1)
    }
}

/// One level of one variable in one file.
struct Part {
    path: PathBuf,
    /// The path that the user gave. For a file from a ZIP archive, this is the archive's path.
    given_path: PathBuf,
    field: Field,
    unit: String,
    forecast: Option<Forecast>,
    layout: Rc<GridLayout>,
    conversion: Conversion,
    /// The time span of each step.
    spans: Vec<Span>,
    /// Set if the file has times but no bounds. The spans are then computed from the times of all the files.
    steps: Option<(Steps, Stamps)>,
    /// Whether a step without a span is known to be an instantaneous value, and not a daily mean.
    is_instant: bool,
    storage: Storage,
}

enum Storage {
    Array(slice::Slice),
    Message(usize),
}

impl Part {
    /// Reads values as `[steps, cells]`, in the file's unit.
    fn values(&self, steps: std::ops::Range<usize>, cells: &[usize]) -> Result<Vec<f64>> {
        let values = match &self.storage {
            Storage::Array(slice) => {
                netcdf::open(&self.path).and_then(|arrays| slice.values(&arrays, &self.layout, steps, cells))
            }
            Storage::Message(index) => grib::values(&self.path, *index, &self.layout, cells),
        };
        let mut values = values.map_err(|error| error.named(&self.given_path))?;
        // Some archives use a missing-value code without declaring it.
        if self.field.variable.is_some() {
            values.iter_mut().filter(|value| is_missing_code(**value)).for_each(|value| *value = f64::NAN);
        }
        Ok(values)
    }
}
