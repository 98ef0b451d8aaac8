//! Reads the tables of published data sets, which have fixed headings.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use gauges::{Date, Gauge, Series};

use super::name_of;
use crate::{
    DecimalMark, Document, Error, FormatOptions, Result,
    table::{Row, Table},
};

/// Finds the file with this name among `files`. `folder` is named in the error.
pub fn find<'a>(folder: &Path, files: &'a [PathBuf], name: &str) -> Result<&'a Path> {
    let path = files.iter().find(|path| name_of(path) == name);
    path.map(PathBuf::as_path).ok_or_else(|| Error::in_file(folder, format!("there is no {name} below it")))
}

/// Opens a table whose header is the row that contains the heading `key`.
pub fn open(path: &Path, key: &str) -> Result<Table> {
    let format = FormatOptions { decimal: Some(DecimalMark::Point), ..FormatOptions::default() };
    Table::read(Document::open(path)?, &format, key, |heading| heading == key)
}

pub fn column(table: &Table, name: &str) -> Result<usize> {
    let found = table.column(name, |heading| heading == name)?;
    found.ok_or_else(|| table.error(table.header_line, format!("there is no column {name}")))
}

pub fn gauge_id<'a>(table: &Table, row: Row<'a>) -> Result<&'a str> {
    Ok(row.text(column(table, "gauge_id")?))
}

/// Reads the gauges, keyed by id. A gauge without a `gauge_name` is named by its id.
pub fn gauges(table: &Table, area_km2_heading: &str) -> Result<HashMap<String, Gauge>> {
    let names = column(table, "gauge_name").ok();
    let gauge = |row: Row| {
        let required = |name, allowed: std::ops::RangeInclusive<f64>| {
            let value = table.number(row, column(table, name)?)?.filter(|value| allowed.contains(value));
            value.ok_or_else(|| table.error(row.line, format!("{name} is missing or out of range")))
        };
        let id = gauge_id(table, row)?;
        let name = names.map(|column| row.text(column)).filter(|name| !name.is_empty()).unwrap_or(id);
        let (lat, lon) = (required("gauge_lat", -90.0..=90.0)?, required("gauge_lon", -180.0..=180.0)?);
        let area_km2 = required(area_km2_heading, gauges::POSSIBLE_AREA_KM2)?;
        Ok((
            id.to_owned(),
            Gauge { id: id.to_owned(), name: name.to_owned(), lat, lon, area_km2, ..Gauge::default() },
        ))
    };
    table.rows.iter().map(gauge).collect()
}

/// Reads the date of each row. The dates must increase.
pub fn dates(table: &Table) -> Result<Vec<Date>> {
    let column = column(table, "date")?;
    let dates = table.dates(column)?;
    match dates.windows(2).position(|pair| pair[0] >= pair[1]) {
        Some(before) => {
            Err(table.cell_error(table.rows.row(before + 1), column, "is repeated or out of order"))
        }
        None => Ok(dates),
    }
}

/// Reads one column. `convert` converts a value to floodcast's unit, or says why it is impossible.
pub fn series(
    table: &Table,
    dates: &[Date],
    heading: &str,
    convert: impl Fn(f64) -> std::result::Result<f64, gauges::ValueError>,
) -> Result<Series> {
    let (column, mut days) = (column(table, heading)?, Vec::new());
    for (row, &date) in table.rows.iter().zip(dates) {
        if let Some(value) = table.number(row, column)? {
            days.push((date, convert(value).map_err(|cause| table.cell_error(row, column, cause))? as f32));
        }
    }
    Ok(Series::from_days(&days))
}
