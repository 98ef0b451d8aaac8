//! Named arrays of a NetCDF file or a Zarr store.

use std::path::Path;

use chrono::Datelike;
use gauges::{Date, add_days};
use gdal::{
    Dataset, DatasetOptions, GdalOpenFlags,
    cpl::CslStringList,
    raster::{GdalDataType, Group, MDArray},
};

use crate::{Error, Result, table::YEARS};

pub struct Arrays<'a> {
    path: &'a Path,
    dataset: Dataset,
}

impl<'a> Arrays<'a> {
    /// `driver` is GDAL's name for the format.
    pub fn open(path: &'a Path, driver: &str) -> Result<Self> {
        let options = DatasetOptions {
            open_flags: GdalOpenFlags::GDAL_OF_MULTIDIM_RASTER,
            allowed_drivers: Some(&[driver]),
            ..DatasetOptions::default()
        };
        let dataset = Dataset::open_ex(path, options)
            .map_err(|error| Error::in_file(path, format!("it cannot be read as {driver} ({error})")))?;
        Ok(Self { path, dataset })
    }

    pub fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path, cause)
    }

    fn group(&self) -> Result<Group<'_>> {
        self.dataset.root_group().map_err(|error| self.refusal(error))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.group()?.array_names(CslStringList::new()))
    }

    /// Gives `read` the array and its size, if it has exactly these dimensions.
    fn with<T>(
        &self,
        name: &str,
        dimensions: &[&str],
        read: impl FnOnce(&MDArray, Vec<usize>) -> gdal::errors::Result<T>,
    ) -> Result<T> {
        let absent = || self.refusal(format!("there is no variable {name} by {}", dimensions.join(", ")));
        let group = self.group()?;
        let array = group.open_md_array(name, CslStringList::new()).map_err(|_| absent())?;
        let found = array.dimensions().map_err(|error| self.refusal(error))?;
        if !found.iter().map(gdal::raster::Dimension::name).eq(dimensions.iter().copied()) {
            return Err(absent());
        }
        let size = found.iter().map(gdal::raster::Dimension::size).collect();
        read(&array, size).map_err(|error| self.refusal(format!("{name}: {error}")))
    }

    /// The values, with NaN for the missing. `part` narrows the first dimension.
    pub fn numbers(
        &self,
        name: &str,
        dimensions: &[&str],
        part: Option<std::ops::Range<usize>>,
    ) -> Result<Vec<f64>> {
        self.with(name, dimensions, |array, mut size| {
            let (mut start, part) = (vec![0; size.len()], part.unwrap_or(0..size[0]));
            (start[0], size[0]) = (part.start as u64, part.len());
            let (values, fill) = (array.read_as::<f64>(start, size)?, array.no_data_value_as_double());
            Ok(values.into_iter().map(|value| if Some(value) == fill { f64::NAN } else { value }).collect())
        })
    }

    /// The unit of an array that holds plain measurements. Packed integers would be read unscaled,
    /// and without a fill value a missing chunk would be read as zeros.
    pub fn measured_unit(&self, name: &str, dimensions: &[&str]) -> Result<String> {
        let unit = self.with(name, dimensions, |array, _| {
            let kind = GdalDataType::try_from(array.datatype().numeric_datatype());
            let is_plain =
                kind.is_ok_and(|kind| kind.is_floating()) && array.no_data_value_as_double().is_some();
            Ok(is_plain.then(|| array.unit()))
        })?;
        unit.ok_or_else(|| {
            self.refusal(format!("{name} must be unpacked floats, with a fill value such as NaN"))
        })
    }

    /// Those along a dimension of the same name, as are the next two.
    pub fn labels(&self, name: &str) -> Result<Vec<String>> {
        self.with(name, &[name], |array, _| array.read_as_string_array())
    }

    pub fn unit(&self, name: &str) -> Result<String> {
        self.with(name, &[name], |array, _| Ok(array.unit()))
    }

    pub fn dates(&self, name: &str) -> Result<Vec<Date>> {
        let unit = self.unit(name)?;
        let origin = unit.strip_prefix("days since ").and_then(|time| time.get(..10)?.parse::<Date>().ok());
        let date = |days: f64| {
            let date = add_days(origin?, Some(days).filter(|days| days.abs() < 1e6)?.floor() as i64);
            YEARS.contains(&(date.year() as u32)).then_some(date)
        };
        let dates: Option<Vec<Date>> = self.numbers(name, &[name], None)?.into_iter().map(date).collect();
        dates.ok_or_else(|| self.refusal(format!("its dates, in {unit:?}, are not days from 1700 to 2200")))
    }
}
