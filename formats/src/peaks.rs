//! A file for flood frequency: a daily flow series, or a list of annual peaks.

use std::collections::HashMap;

use gauges::Series;

use crate::{
    FlowUnit, Result, Spelling, TextFile,
    quantity::{DAILY_FLOW, PEAK_FLOW},
    series::{daily_values, date_column, is_series_heading},
    table::{Table, is_named},
};

/// No river has a longer list of annual peaks, so more rows than this are days.
const MAX_PEAKS: usize = 1000;
const YEAR_NAMES: [&str; 3] = ["wateryear", "year", "wy"];

pub enum FlowFile {
    DailyM3s(Series),
    PeaksM3s(Vec<f64>),
}

/// A flow column beside dates is daily. One that is named as peaks, or has no dates, is annual.
pub fn read_flows(
    file: &TextFile,
    flow_unit: Option<FlowUnit>,
    area_km2: Option<f64>,
    spelling: Spelling,
) -> Result<FlowFile> {
    let expected = "date and discharge_m3s, or peak_m3s";
    let is_known = |heading: &str| {
        is_series_heading(heading) || PEAK_FLOW.is_heading(heading) || is_named(heading, &YEAR_NAMES)
    };
    let table = Table::read(file, spelling, expected, is_known)?;
    let is_daily = |_: &usize| table.headings.iter().any(|heading| DAILY_FLOW.is_heading(heading));
    let dates = date_column(&table)?.filter(is_daily);
    let is_peaks = dates.is_none() && table.headings.iter().any(|heading| PEAK_FLOW.is_heading(heading));
    let column = if is_peaks { PEAK_FLOW } else { DAILY_FLOW }.find(&table, flow_unit, area_km2)?;
    let column =
        column.ok_or_else(|| table.error(table.header_line, format!("expected the columns {expected}")))?;
    if let Some(dates) = dates {
        let rows: Vec<_> = table.rows.iter().zip(table.dates(dates)?).collect();
        return Ok(FlowFile::DailyM3s(daily_values(&table, &column, &rows)?));
    }
    if let Some(row) = table.rows.get(MAX_PEAKS) {
        return Err(table.error(
            row.line,
            format!("more than {MAX_PEAKS} annual peaks; a daily series needs a date column"),
        ));
    }
    if let Some(years) = table.headings.iter().position(|heading| is_named(heading, &YEAR_NAMES)) {
        let mut lines = HashMap::new();
        for row in &table.rows {
            if !row.text(years).starts_with(|c: char| c.is_ascii_digit()) {
                return Err(table.cell_error(row, years, "is not a year"));
            }
            if let Some(line) = lines.insert(row.text(years), row.line) {
                return Err(table.cell_error(
                    row,
                    years,
                    format!("is also on line {line}; give one peak a year"),
                ));
            }
        }
    }
    let peaks = table.rows.iter().filter_map(|row| column.value(&table, row).transpose());
    Ok(FlowFile::PeaksM3s(peaks.collect::<Result<_>>()?))
}
