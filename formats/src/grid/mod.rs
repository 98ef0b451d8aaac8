//! Gridded weather, as NetCDF, HDF5, Zarr or GRIB2, read as daily fields. A day may be spread over many files.

mod axes;
mod files;
mod grib;
mod layer;
mod netcdf;
mod rain;
#[cfg(test)]
mod tests;
pub(crate) mod time;
mod units;

use std::{path::PathBuf, rc::Rc};

use clap::Args;
use gauges::{
    Date, Field,
    steps::{DAY_SECONDS, Span, Stamps, Steps, day_of},
};

pub(crate) use self::rain::era5_doubt;
use self::{axes::Frame, units::Conversion};
pub use self::{
    files::{GridFiles, is_grid_file},
    layer::Layer,
};
use crate::{Result, hints::StepHints, quantity::is_missing_code};

/// A little more than a global grid of 0.1°.
const MAX_CELLS: usize = 7_000_000;

/// What the user says of files that do not say it themselves.
#[derive(Args, Clone, Default)]
pub struct GridHints {
    /// The variable that is precipitation, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    pub precipitation: Option<String>,
    /// The variable that is the temperature at 2 m, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    pub temperature: Option<String>,
    #[command(flatten)]
    pub step: StepHints,
}

/// One run of a weather model, or one of its members.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Forecast {
    pub name: String,
    /// In seconds since 1970.
    made_at: i64,
    pub member: Option<u32>,
}

impl Forecast {
    /// Its first whole day.
    pub fn issue_date(&self) -> Date {
        day_of(self.made_at + DAY_SECONDS - 1)
    }
}

/// One level of one variable in one file.
struct Part {
    path: PathBuf,
    /// As the user gave it: that of the archive, if it was unpacked from one.
    given_path: PathBuf,
    field: Field,
    unit: String,
    forecast: Option<Forecast>,
    frame: Rc<Frame>,
    conversion: Conversion,
    /// Of each step.
    spans: Vec<Span>,
    /// Set where the file has only times. The spans follow from those of all the files.
    steps: Option<(Steps, Stamps)>,
    /// A step without a span is known to be a moment, and not its day's mean.
    is_instant: bool,
    place: Place,
}

enum Place {
    Array(netcdf::Slice),
    Message(usize),
}

impl Part {
    /// `[steps, cells]`, in the file's unit.
    fn values(&self, steps: std::ops::Range<usize>, cells: &[usize]) -> Result<Vec<f64>> {
        let values = match &self.place {
            Place::Array(slice) => {
                netcdf::open(&self.path).and_then(|arrays| slice.values(&arrays, &self.frame, steps, cells))
            }
            Place::Message(index) => grib::values(&self.path, *index, &self.frame, cells),
        };
        let mut values = values.map_err(|error| error.named(&self.given_path))?;
        // Some archives use a code for a gap without naming it.
        if self.field.variable.is_some() {
            values.iter_mut().filter(|value| is_missing_code(**value)).for_each(|value| *value = f64::NAN);
        }
        Ok(values)
    }
}
