//! Named arrays of a NetCDF file or a Zarr store.

mod time;

use std::{fs::File, io::Read, path::Path};

use gauges::{
    Date,
    steps::{DAY_SECONDS, Span, day_of},
};
use gdal::{
    Dataset, DatasetOptions, GdalOpenFlags,
    cpl::CslStringList,
    raster::{GdalDataType, Group, MDArray},
};

use self::time::TimeUnit;
use crate::{Error, Result};

/// CF's names for precipitation.
pub const RAIN_STANDARD_NAMES: [&str; 4] = [
    "precipitation_amount",
    "precipitation_flux",
    "lwe_precipitation_rate",
    "lwe_thickness_of_precipitation_amount",
];
/// Larger values are always fill values, such as the one in a NetCDF cell that was never written.
const LARGEST_VALUE: f64 = 1e19;

/// Reads the first 8 bytes, which identify the format. The result is empty if the file cannot be read.
pub fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    // Pipes are skipped, because the bytes read here could not be read again.
    let _ = path.is_file().then(|| File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)));
    start
}

pub fn is_netcdf(path: &Path) -> bool {
    let start = first_bytes(path);
    [b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"].iter().any(|mark| start.starts_with(*mark))
}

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

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path, cause)
    }

    /// Calls `read` with the root group, or with the group `Grid`, where IMERG keeps all its arrays.
    fn in_group<T>(&self, read: impl FnOnce(&Group) -> T) -> Result<T> {
        let root = self.dataset.root_group().map_err(|error| self.error(error))?;
        match &root.group_names(CslStringList::new())[..] {
            [name] if name == "Grid" => {
                Ok(read(&root.open_group(name, CslStringList::new()).map_err(|error| self.error(error))?))
            }
            _ => Ok(read(&root)),
        }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        self.in_group(|group| group.array_names(CslStringList::new()))
    }

    fn with_array<T>(&self, name: &str, read: impl FnOnce(&MDArray) -> gdal::errors::Result<T>) -> Result<T> {
        let outcome = self.in_group(|group| read(&group.open_md_array(name, CslStringList::new())?))?;
        outcome.map_err(|error| self.error(format!("{name}: {error}")))
    }

    /// The name and size of each dimension of an array.
    pub fn dimensions(&self, name: &str) -> Result<Vec<(String, usize)>> {
        self.with_array(name, |array| {
            Ok(array.dimensions()?.iter().map(|dimension| (dimension.name(), dimension.size())).collect())
        })
    }

    /// Calls `read` with the array and its shape. Fails unless the array has exactly these dimensions.
    fn with_dimensions<T>(
        &self,
        name: &str,
        dimensions: &[&str],
        read: impl FnOnce(&MDArray, Vec<usize>) -> gdal::errors::Result<T>,
    ) -> Result<T> {
        let found =
            self.dimensions(name).ok().filter(|found| found.iter().map(|each| &each.0).eq(dimensions));
        let found = found
            .ok_or_else(|| self.error(format!("there is no variable {name} by {}", dimensions.join(", "))))?;
        self.with_array(name, |array| read(array, found.iter().map(|each| each.1).collect()))
    }

    pub fn text_attribute(&self, name: &str, attribute: &str) -> Result<Option<String>> {
        self.with_array(name, |array| Ok(array.attribute(attribute).ok().map(|text| text.read_as_string())))
    }

    pub fn file_attribute(&self, attribute: &str) -> Result<Option<String>> {
        self.in_group(|group| group.attribute(attribute).ok().map(|text| text.read_as_string()))
    }

    pub fn is_numeric(&self, name: &str) -> Result<bool> {
        self.with_array(name, |array| Ok(array.datatype().class().is_numeric()))
    }

    /// Reads an array of strings or integers as text.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        Ok(if self.is_numeric(name)? {
            self.all_numbers(name)?.iter().map(f64::to_string).collect()
        } else {
            self.with_array(name, |array| {
                Ok(array.read_as_string_array()?.iter().map(|text| text.trim().into()).collect())
            })?
        })
    }

    /// Reads a whole array, such as a coordinate. The array may be a scalar.
    pub fn all_numbers(&self, name: &str) -> Result<Vec<f64>> {
        let size: Vec<usize> = self.dimensions(name)?.into_iter().map(|(_, size)| size).collect();
        self.unpacked(name, &vec![0; size.len()], size)
    }

    /// Reads a block of an array by the CF rules: scaled, offset, and with NaN for missing values.
    pub fn unpacked(&self, name: &str, start: &[usize], size: Vec<usize>) -> Result<Vec<f64>> {
        self.with_array(name, |array| {
            let number = |attribute| array.attribute(attribute).ok().map(|number| number.read_as_f64());
            let (scale, offset) =
                (number("scale_factor").unwrap_or(1.0), number("add_offset").unwrap_or(0.0));
            // If the file names no fill value, the NetCDF library's default marks the unwritten cells.
            let unwritten = match GdalDataType::try_from(array.datatype().numeric_datatype()) {
                Ok(GdalDataType::Int16) => Some(-32_767.0),
                Ok(GdalDataType::Int32) => Some(-2_147_483_647.0),
                _ => None,
            };
            // Codes are compared as f32, because an f32 array may have its code stored as f64.
            let codes = [array.no_data_value_as_double().or(unwritten), number("missing_value")]
                .map(|code| code.map(|code| code as f32));
            // The valid range is used only for unpacked arrays: NCEP breaks the CF rule and gives the range
            // of packed arrays in unpacked units.
            let range =
                array.attribute("valid_range").map(|range| range.read_as_f64_array()).unwrap_or_default();
            let limit = |name, end: usize| {
                number(name).or(range.get(end).copied()).filter(|_| (scale, offset) == (1.0, 0.0))
            };
            let valid = limit("valid_min", 0).unwrap_or(-LARGEST_VALUE)
                ..=limit("valid_max", 1).unwrap_or(LARGEST_VALUE);
            let values = array.read_as::<f64>(start.iter().map(|&index| index as u64).collect(), size)?;
            let is_missing = |value: f64| codes.contains(&Some(value as f32)) || !valid.contains(&value);
            Ok(values
                .into_iter()
                .map(|value| if is_missing(value) { f64::NAN } else { value * scale + offset })
                .collect())
        })
    }

    /// Fails if a classic NetCDF file is truncated. The library would read the missing end as zeros.
    pub fn check_length(&self) -> Result<()> {
        let (length, mut needed) = (self.path.metadata().map_err(|error| self.error(error))?.len(), 0_u64);
        let is_classic = first_bytes(self.path).starts_with(b"CDF");
        for name in self.names()?.iter().filter(|_| is_classic) {
            needed = needed.saturating_add(self.with_array(name, |array| {
                let kind = GdalDataType::try_from(array.datatype().numeric_datatype());
                Ok(array.num_elements().saturating_mul(kind.map_or(0, |kind| kind.bytes().into())))
            })?);
        }
        if needed > length {
            Err(self.error("it is cut short; was its download interrupted?"))
        } else {
            Ok(())
        }
    }

    /// Reads an array, with NaN for missing values. `part` selects a range of the first dimension.
    pub fn numbers(
        &self,
        name: &str,
        dimensions: &[&str],
        part: Option<std::ops::Range<usize>>,
    ) -> Result<Vec<f64>> {
        let mut size = self.with_dimensions(name, dimensions, |_, size| Ok(size))?;
        let (mut start, part) = (vec![0; size.len()], part.unwrap_or(0..size[0]));
        (start[0], size[0]) = (part.start, part.len());
        self.unpacked(name, &start, size)
    }

    /// The unit of an array, which must hold floats and have a fill value. Without a fill value, a missing
    /// chunk would be read as zeros.
    pub fn measured_unit(&self, name: &str, dimensions: &[&str]) -> Result<String> {
        let unit = self.with_dimensions(name, dimensions, |array, _| {
            let kind = GdalDataType::try_from(array.datatype().numeric_datatype());
            let is_plain =
                kind.is_ok_and(|kind| kind.is_floating()) && array.no_data_value_as_double().is_some();
            Ok(is_plain.then(|| array.unit()))
        })?;
        unit.ok_or_else(|| {
            self.error(format!("{name} must be unpacked floats, with a fill value such as NaN"))
        })
    }

    pub fn unit(&self, name: &str) -> Result<String> {
        self.with_array(name, |array| Ok(array.unit()))
    }

    /// Reads the array `name` as seconds since 1970, using the unit and calendar of the axis `time`.
    fn seconds(&self, time: &str, name: &str, dimensions: &[&str]) -> Result<Vec<i64>> {
        let calendar = self.text_attribute(time, "calendar")?.unwrap_or_default();
        let unit = TimeUnit::parse(&self.unit(time)?, &calendar).map_err(|cause| self.error(cause))?;
        let values = self.numbers(name, dimensions, None)?.into_iter();
        values.map(|value| unit.seconds(value).map_err(|cause| self.error(cause))).collect()
    }

    /// The span of each step of the coordinate `time`. A step without bounds has a span of zero length.
    pub fn spans(&self, time: &str, dimension: &str) -> Result<Vec<Span>> {
        let bounds = self.text_attribute(time, "bounds")?.unwrap_or_default();
        let ends = match self.dimensions(&bounds).as_deref() {
            Ok([(first, _), (second, 2)]) if first == dimension => {
                self.seconds(time, &bounds, &[first, second])?
            }
            _ => {
                return Ok(self
                    .seconds(time, time, &[dimension])?
                    .into_iter()
                    .map(|time| [time; 2])
                    .collect());
            }
        };
        if ends.chunks(2).any(|ends| ends[1] - ends[0] > DAY_SECONDS) {
            return Err(
                self.error("its time steps each stand for more than a day, and monthly means cannot be used")
            );
        }
        Ok(ends.as_chunks().0.to_vec())
    }

    pub fn dates(&self, name: &str) -> Result<Vec<Date>> {
        Ok(self.seconds(name, name, &[name])?.into_iter().map(day_of).collect())
    }
}
