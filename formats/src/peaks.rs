//! Reads the input of a flood frequency analysis: a flow series, or a list of annual peaks.

use std::collections::HashMap;

use gauges::{Date, Gauge, Series, steps::Stamp};

use crate::{
    Document, Error, GaugeChoice, ReadOptions, Result, SeriesOptions, fews,
    quantity::{Convention, DAILY_FLOW, PEAK_FLOW},
    read_series,
    series::{GAUGE_NAMES, is_series_heading, with_grdc_flows},
    table::{Table, TimeColumns, is_named},
};

/// No river has more annual peaks than this, so a longer table must hold daily values.
const MAX_PEAKS: usize = 1000;
const YEAR_NAMES: [&str; 3] = ["wateryear", "year", "wy"];
const EXPECTED: &str = "date and discharge_m3s, or peak_m3s";

pub enum Flows {
    DailyM3s(Series),
    PeaksM3s(Vec<f64>),
}

/// Reads flows, and returns them with any warnings. A flow column with dates is a daily series. A column that
/// is named as peaks, or has no dates, holds annual peaks. The gauge's id and area may be unset.
pub fn read_flows(document: Document, gauge: &Gauge, options: &ReadOptions) -> Result<(Flows, Vec<String>)> {
    let is_known = |heading: &str| {
        is_series_heading(heading) || PEAK_FLOW.is_heading(heading) || is_named(heading, &YEAR_NAMES)
    };
    if !fews::is_xml_or_json(&document) {
        let mut tables =
            Table::read_all(with_grdc_flows(document.clone())?, &options.format, EXPECTED, is_known)?;
        Convention::name_columns(&mut tables[0]);
        let is_spread = tables[0].headings.len() > 12
            && tables[0]
                .headings
                .iter()
                .any(|heading| TimeColumns::is_heading(heading) && !TimeColumns::is_year_heading(heading));
        let has_flow = tables[0].headings.iter().any(|heading| DAILY_FLOW.is_heading(heading));
        let has_peaks = tables[0].headings.iter().any(|heading| PEAK_FLOW.is_heading(heading));
        if tables[0].time_columns()?.is_none() && (has_flow || !is_spread) || has_peaks && !has_flow {
            return read_peaks(&Table::only(tables)?, has_peaks, gauge, options);
        }
    }
    let (path, gauges) = (document.path.clone(), std::slice::from_ref(gauge));
    let file = read_series(
        document,
        SeriesOptions {
            gauges,
            gauge: GaugeChoice::Only(gauge),
            source: "file",
            read: options,
            unfinished: None,
        },
    )?;
    let flows = Some(file.records[0].discharge_m3s()).filter(|flows| flows.count() > 0);
    let flows = flows
        .ok_or_else(|| Error::in_file(&path, format!("it has no flow; expected the columns {EXPECTED}")))?;
    Ok((Flows::DailyM3s(flows), file.warnings))
}

fn read_peaks(
    table: &Table,
    is_named_peaks: bool,
    gauge: &Gauge,
    options: &ReadOptions,
) -> Result<(Flows, Vec<String>)> {
    let column = if is_named_peaks { PEAK_FLOW } else { DAILY_FLOW }.find(table, options)?;
    let column =
        column.ok_or_else(|| table.error(table.header_line, format!("expected the columns {EXPECTED}")))?;
    let mut rows: Vec<_> = table.rows.iter().collect();
    if let Some(ids) = table.first_named("gauge", &GAUGE_NAMES[..GAUGE_NAMES.len() - 1])? {
        rows.retain(|row| gauge.id.is_empty() || row.text(ids) == gauge.id);
        if let Some(row) = rows.iter().find(|row| row.text(ids) != rows[0].text(ids)) {
            return Err(table.cell_error(*row, ids, "is a second gauge; choose one with --gauge"));
        }
    }
    if let Some(row) = rows.get(MAX_PEAKS) {
        return Err(table.error(
            row.line,
            format!("more than {MAX_PEAKS} annual peaks; a daily series needs a date column"),
        ));
    }
    if let Some(years) = table.headings.iter().position(|heading| is_named(heading, &YEAR_NAMES)) {
        let mut lines = HashMap::new();
        for &row in &rows {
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
    let undated = Stamp::start_of(Date::default());
    let (cells, mut warnings) = (rows.iter().map(|&row| (row, column.index, undated)), table.notes.clone());
    if table.preamble.iter().flatten().any(|cell| cell == "[AM Rejected]") {
        warnings
            .push("the file lists rejected years; their peaks are used unless you delete those rows".into());
    }
    let peaks = column.steps(table, &cells, rows.len(), gauge, options, &mut warnings)?;
    Ok((
        Flows::PeaksM3s(peaks.iter().map(|peak| peak.value).filter(|peak| !peak.is_nan()).collect()),
        warnings,
    ))
}
