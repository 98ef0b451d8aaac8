//! Reads the flow and forcing files, which have a row for each day and whitespace between fields.

use std::path::Path;

use gauges::{Date, Series, Variable};

use crate::{Error, Result, TextFile, dates::YEARS, error::quoted};

const MISSING: f64 = -999.0;
/// Latitude, elevation and area come before a forcing file's header.
const FORCING_HEADER_LINE: usize = 4;
/// Year, month, day and hour. Some headers omit these names, so the fields are found by position.
const DATE_FIELDS: usize = 4;
const FORCING_COLUMNS: [(&str, Variable); 5] = [
    ("prcp(mm/day)", Variable::Precipitation),
    ("tmax(c)", Variable::TemperatureMax),
    ("tmin(c)", Variable::TemperatureMin),
    ("srad(w/m2)", Variable::Shortwave),
    ("vp(pa)", Variable::VapourPressure),
];

/// Rows are gauge, year, month, day, cubic feet per second, flag.
pub fn read_flow(path: &Path, area_km2: f64) -> Result<Series> {
    let convert = |_, cfs: f64| Variable::Discharge.check(cfs * gauges::M3S_PER_CFS, Some(area_km2));
    Ok(read_columns(&TextFile::open(path)?, 0, 1, &[4], convert)?.remove(0))
}

pub fn read_forcing(path: &Path) -> Result<Vec<(Variable, Series)>> {
    let file = TextFile::open(path)?;
    let header = file.text.lines().nth(FORCING_HEADER_LINE - 1).unwrap_or_default().to_lowercase();
    let names: Vec<&str> = header.split_whitespace().filter(|name| name.contains('(')).collect();
    let field = |&(name, _): &(&str, _)| {
        let absent = || Error::at_line(path, FORCING_HEADER_LINE, format!("there is no column {name}"));
        Ok(DATE_FIELDS + names.iter().position(|found| *found == name).ok_or_else(absent)?)
    };
    let fields: Vec<usize> = FORCING_COLUMNS.iter().map(field).collect::<Result<_>>()?;
    let convert = |column: usize, value| Variable::check(FORCING_COLUMNS[column].1, value, None);
    let columns = read_columns(&file, FORCING_HEADER_LINE, 0, &fields, convert)?;
    Ok(FORCING_COLUMNS.iter().map(|column| column.1).zip(columns).collect())
}

/// Reads a series for each `wanted` field. `convert` receives the index in `wanted` and the value.
fn read_columns(
    file: &TextFile,
    header_lines: usize,
    year_field: usize,
    wanted: &[usize],
    convert: impl Fn(usize, f64) -> std::result::Result<f64, gauges::ValueError>,
) -> Result<Vec<Series>> {
    let mut columns = vec![Vec::new(); wanted.len()];
    let mut last = None;
    for (index, line) in
        file.text.lines().enumerate().skip(header_lines).filter(|(_, line)| !line.trim().is_empty())
    {
        let refuse = |cause: String| Error::at_line(&file.path, index + 1, cause);
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        let whole = |offset: usize| fields.get(year_field + offset)?.parse::<u32>().ok();
        let date = whole(0)
            .filter(|year| YEARS.contains(year))
            .and_then(|year| Date::from_ymd_opt(year as i32, whole(1)?, whole(2)?));
        let date =
            date.ok_or_else(|| refuse(format!("there is no year, month and day in {}", quoted(line))))?;
        if last.replace(date).is_some_and(|last| last >= date) {
            return Err(refuse(format!("{date} is repeated or out of order")));
        }
        for (place, (&field, column)) in wanted.iter().zip(&mut columns).enumerate() {
            let text = fields
                .get(field)
                .ok_or_else(|| refuse(format!("the row ends after {} fields", fields.len())))?;
            let value: f64 = text.parse().map_err(|_| refuse(format!("{} is not a number", quoted(text))))?;
            if value != MISSING {
                let value =
                    convert(place, value).map_err(|cause| refuse(format!("{} {cause}", quoted(text))))?;
                column.push((date, value as f32));
            }
        }
    }
    last.ok_or_else(|| Error::in_file(&file.path, "the file has no rows"))?;
    Ok(columns.iter().map(|days| Series::from_days(days)).collect())
}
