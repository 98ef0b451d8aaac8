//! Prints what an import read and what it changed.

use engine::import::{GridReport, ImportDetails, ImportReport, RatingReport, SeriesSummary, VariableSummary};
use gauges::Variable;
use store::{ImportCounts, StoredGrid};
use wording::counted;

use crate::output::{say, table};

pub fn print_import(ImportReport { counts, details }: &ImportReport, is_dry_run: bool) {
    let mut unchanged = "Nothing changed: the project already holds all of it";
    match details {
        ImportDetails::None => {}
        ImportDetails::Grid(report) => print_grid(report),
        ImportDetails::Rating(report) => print_rating(report),
        ImportDetails::Series(report) if !report.series.is_empty() => print_series(&report.series),
        ImportDetails::Series(report) if report.has_forecasts => {}
        ImportDetails::Series(_) => {
            unchanged =
                "No day is whole yet. The readings are kept, so that the next file can finish their day";
        }
    }
    if is_dry_run {
        say!("Nothing is stored in a dry run. The import would give: {}", changes(*counts, "no change"));
    } else {
        say!("{}", changes(*counts, unchanged));
    }
}

pub fn changes(counts: ImportCounts, if_none: &str) -> String {
    let all = [
        (counts.gauges_added, "gauge", "added"),
        (counts.gauges_changed, "gauge", "changed"),
        (counts.outlines_written, "basin outline", "written"),
        (counts.alert_areas_written, "alert area", "written"),
        (counts.flood_maps_written, "flood map", "written"),
        (counts.reaches_written, "flood area", "updated"),
        (counts.values_added, "value", "added"),
        (counts.values_changed, "value", "changed"),
        (counts.values_erased, "value", "taken back"),
        (counts.timed_readings_added, "reading", "of the last hours kept"),
        (counts.readings_replaced, "reading", "of another source replaced"),
    ];
    let parts: Vec<String> = all
        .iter()
        .filter(|change| change.0 > 0)
        .map(|(count, noun, verb)| format!("{} {verb}", counted(*count, noun)))
        .collect();
    if parts.is_empty() { if_none.into() } else { parts.join(", ") }
}

/// Two decimals, or more for a small value, so that rain in metres does not show as zero.
fn number(value: f32) -> String {
    let decimals = if value == 0.0 { 2.0 } else { (1.0 - value.abs().log10().floor()).clamp(2.0, 8.0) };
    format!("{value:.*}", decimals as usize)
}

fn numbers(values: &[f32]) -> String {
    values.iter().copied().map(number).collect::<Vec<_>>().join(", ")
}

fn print_series(all: &[SeriesSummary]) {
    let row = |series: &SeriesSummary| {
        let origin = series.origin.as_ref();
        [
            series.gauge_id.clone(),
            series.source.escape_debug().to_string(),
            series.variable.name().into(),
            series.period.to_string(),
            series.days_with_value.to_string(),
            (series.period.len_days() - series.days_with_value).to_string(),
            series.longest_gap_days.to_string(),
            number(series.mean),
            number(series.max),
            number(series.min),
            numbers(&series.first_values),
            origin.map_or("the midpoint of the extremes".into(), |origin| {
                origin.heading.escape_debug().take(40).collect()
            }),
            origin.map_or(series.variable.unit().into(), |origin| origin.unit.clone()),
        ]
    };
    let header = [
        "gauge",
        "source",
        "variable",
        "period",
        "days",
        "missing",
        "longest_gap",
        "mean",
        "max",
        "min",
        "first_values",
        "column",
        "read_as",
    ];
    table(header, all.iter().map(row));
}

pub fn print_grid(report: &GridReport) {
    let row = |variable: &VariableSummary| {
        let members = if variable.members > 0 {
            format!(", {}", counted(variable.members, "member"))
        } else {
            String::new()
        };
        [
            variable.source.clone(),
            variable.field.name.escape_debug().to_string(),
            variable.file_unit.escape_debug().to_string(),
            variable.field.variable.map_or("-", Variable::name).into(),
            variable.issue_date.map_or("past".into(), |date| format!("forecast for {date}{members}")),
            variable.period.map_or("-".into(), |period| period.to_string()),
            variable.partial_days.to_string(),
            variable.range.map_or("-".into(), |[least, _]| number(least)),
            variable.range.map_or("-".into(), |[_, most]| number(most)),
            numbers(&variable.first_means),
        ]
    };
    let header = [
        "source",
        "variable",
        "unit",
        "read_as",
        "kind",
        "whole_days",
        "partial_days",
        "min",
        "max",
        "first_values",
    ];
    table(header, report.variables.iter().map(row));
    if let Some(StoredGrid { name, grid, period, .. }) = &report.grid {
        let [[west, south], [east, north]] =
            [0, grid.cells() - 1].map(|cell| grid.centre(cell).map(|degrees| degrees as f32));
        let (rows, columns) = (grid.lats.len(), grid.lons.len());
        say!(
            "The grid {name:?} has {rows} x {columns} cells, {south} to {north}° N and {west} to {east}° E, {period}"
        );
    }
}

fn print_rating(RatingReport { lowest, highest, rated_levels }: &RatingReport) {
    let [[low_m, low_m3s], [high_m, high_m3s]] = [lowest, highest].map(|row| row.map(|value| value as f32));
    say!(
        "The table runs from {low_m} m ({low_m3s} m³/s) to {high_m} m ({high_m3s} m³/s). Stored levels that now give a flow: {rated_levels}"
    );
}
