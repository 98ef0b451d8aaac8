//! Caravan (Kratzert et al. 2023), in its CSV or its NetCDF edition.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use gauges::{Date, Gauge, Record, Series, Variable, m3s_per_mm};

use super::{Basin, Found, files_below, hydroatlas, name_of, tables};
use crate::{Error, Result, arrays::Arrays, basins::read_basins};

/// The column name, source and variable of each series. Caravan's flow is in mm/day.
const COLUMNS: [(&str, &str, Variable); 5] = [
    ("streamflow", "caravan", Variable::Discharge),
    ("total_precipitation_sum", "era5-land", Variable::Precipitation),
    ("temperature_2m_mean", "era5-land", Variable::Temperature),
    ("temperature_2m_max", "era5-land", Variable::TemperatureMax),
    ("temperature_2m_min", "era5-land", Variable::TemperatureMin),
];
/// Daily rain is a difference of rounded totals, so it can be this far below zero.
const RAIN_ROUNDING_MM: f64 = 0.1;

pub fn find_basins(folder: &Path) -> Result<Found> {
    let files = files_below(folder)?;
    let (mut gauges, mut outlines, mut series) = (HashMap::new(), HashMap::new(), BTreeMap::new());
    for path in &files {
        let is_series = path.ancestors().skip(1).take(3).any(|up| name_of(up) == "timeseries");
        match name_of(path).rsplit_once('.') {
            Some((name, "csv")) if name.starts_with("attributes_other_") => {
                gauges.extend(tables::gauges(&tables::open(path, "gauge_id")?, "area")?);
            }
            // If both editions are present, the NetCDF file sorts last and is used.
            Some((id, "csv" | "nc")) if is_series => drop(series.insert(id, path.clone())),
            Some((_, "shp")) => outlines.extend(read_basins(path, &["gauge_id"])?),
            _ => {}
        }
    }
    let (mut attributes, mut found) = (hydroatlas::read(&files)?, Found::default());
    for (id, path) in series {
        found.needs_one_thread |= is_netcdf(&path);
        if let Some(gauge) = gauges.remove(id) {
            let gauge = Gauge { attributes: attributes.remove(id).unwrap_or_default(), ..gauge };
            found.basins.push(Basin::new(gauge, outlines.remove(id), move |gauge| read(gauge, &path)));
        } else {
            found.left_out.push(format!("{id} is in no attributes_other_*.csv"));
        }
    }
    if found.basins.is_empty() {
        let cause = "this is not Caravan: no gauge has both a file below timeseries and a row in attributes_other_*.csv";
        return Err(Error::in_file(folder, cause));
    }
    Ok(found)
}

fn is_netcdf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nc")
}

fn convert(gauge: &Gauge, variable: Variable, value: f64) -> std::result::Result<f64, gauges::ValueError> {
    let value = match variable {
        Variable::Discharge => value * m3s_per_mm(gauge.area_km2),
        Variable::Precipitation if value > -RAIN_ROUNDING_MM => value.max(0.0),
        _ => value,
    };
    variable.check(value, Some(gauge.area_km2))
}

fn read(gauge: &Gauge, path: &Path) -> Result<Record> {
    if is_netcdf(path) {
        return read_netcdf(gauge, path);
    }
    let table = tables::open(path, "date")?;
    let (dates, mut record) = (tables::dates(&table)?, Record::new(gauge.clone()));
    for (name, source, variable) in COLUMNS {
        record.insert(
            source,
            variable,
            tables::series(&table, &dates, name, |value| convert(gauge, variable, value))?,
        );
    }
    Ok(record)
}

fn read_netcdf(gauge: &Gauge, path: &Path) -> Result<Record> {
    let arrays = Arrays::open(path, "netCDF")?;
    let dates = arrays.dates("date")?;
    let mut record = Record::new(gauge.clone());
    for (name, source, variable) in COLUMNS {
        let day = |(&date, value): (&Date, f64)| match convert(gauge, variable, value) {
            Ok(value) => Ok((date, value as f32)),
            Err(cause) => Err(Error::in_file(path, format!("{name} of {date}, {value}, {cause}"))),
        };
        let days = dates
            .iter()
            .zip(arrays.numbers(name, &["date"], None)?)
            .filter(|(_, value)| !value.is_nan())
            .map(day);
        record.insert(source, variable, Series::from_days(&days.collect::<Result<Vec<_>>>()?));
    }
    Ok(record)
}
