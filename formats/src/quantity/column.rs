//! The way from a table's column to our daily values.

use gauges::{Gauge, Series, Variable};

use super::{check, finished, is_missing_code};
use crate::{
    Hints, Result,
    daily::{Reading, whole_days},
    error::quoted,
    table::{Row, Stamp, Table},
    unit::Unit,
};

/// These may be codes or real values.
const DOUBTFUL_CODES: [f64; 8] = [99.99, 999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99_999.0];

/// A column of a table, and how its values become ours.
#[derive(Clone, Copy)]
pub struct Column {
    pub index: usize,
    pub variable: Variable,
    pub unit: Unit,
    is_unit_assumed: bool,
}

impl Column {
    /// `own` is the heading's unit if it has one, and an error if that is not the variable's.
    pub fn new(
        table: &Table,
        index: usize,
        variable: Variable,
        own: Option<std::result::Result<Unit, ()>>,
        hints: &Hints,
    ) -> Result<Self> {
        let refuse = |cause: String| {
            Err(table.error(table.header_line, format!("column {} {cause}", quoted(&table.headings[index]))))
        };
        let ((flag, given), units) = (hints.unit(variable), Unit::listed(variable));
        let unit = match (own, given) {
            (Some(Ok(own)), Some(given)) if !own.agrees_with(given) => {
                return refuse(format!("is in {}, but {flag} says {}", own.name, given.name));
            }
            (Some(Ok(unit)), _) | (None, Some(unit)) => unit,
            // A flag must not turn `Q (m)` into a flow.
            (Some(Err(())), _) => {
                return refuse(format!(
                    "has a unit that is not one of {units}. Convert its values; or, if it is one of those, respell it with --column 'HEADING=NAME (UNIT)'"
                ));
            }
            (None, None) if variable.is_weather() => Unit::all(variable)[0],
            (None, None) => return refuse(format!("has no unit; pass {flag} with one of {units}")),
        };
        Ok(Self { index, variable, unit, is_unit_assumed: own.is_none() && given.is_none() })
    }

    pub fn note(&self, table: &Table) -> String {
        let (heading, assumed) =
            (quoted(&table.headings[self.index]), if self.is_unit_assumed { " (assumed)" } else { "" });
        format!("column {heading} is {}, read as {}{assumed}", self.variable.name(), self.unit.name)
    }

    /// Each row's value in our unit, with NaN for the missing.
    pub fn values(
        &self,
        table: &Table,
        rows: &[(&Row, Stamp)],
        gauge: &Gauge,
        hints: &Hints,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Reading>> {
        if self.variable == Variable::Discharge && self.unit.is_depth() && gauge.area_km2 == 0.0 {
            let heading = quoted(&table.headings[self.index]);
            return Err(table.error(
                table.header_line,
                format!("column {heading} is in mm, which needs the basin's area; pass --area-km2"),
            ));
        }
        let number = |(row, _): &(&Row, Stamp)| {
            Ok(table.number(row, self.index)?.filter(|&value| !is_missing_code(value)))
        };
        let written: Vec<Option<f64>> = rows.iter().map(number).collect::<Result<_>>()?;
        if let Some(index) = doubtful_code(&written).filter(|_| hints.spelling.missing.is_empty()) {
            let cause = "looks like a code for a missing value; pass it to --missing, or --missing none if it is real";
            return Err(table.cell_error(rows[index].0, self.index, cause));
        }
        let (mut readings, mut impossible) = (Vec::with_capacity(rows.len()), Vec::new());
        for (&(row, stamp), written) in rows.iter().zip(written) {
            let value = written
                .map_or(f64::NAN, |written| self.unit.convert(self.variable, written, Some(gauge.area_km2)));
            let refusal = written.and_then(|_| {
                check(self.variable, value / self.unit.steps_per_day(), gauge, stamp.date).err()
            });
            readings.push(Reading {
                stamp,
                value: if refusal.is_some() { f64::NAN } else { value + 0.0 },
                line: row.line,
            });
            impossible.extend(refusal.map(|cause| (row, cause)));
        }
        if let Some((row, cause)) = impossible.first() {
            let lines: Vec<String> =
                impossible.iter().take(10).map(|(row, _)| row.line.to_string()).collect();
            let more = if impossible.len() > lines.len() { ", ..." } else { "" };
            let remedy = if hints.skip_impossible {
                "they are left out"
            } else {
                "to leave them out, pass --skip-impossible"
            };
            let cause = format!(
                "(read as {}) {cause}. Such values: {}, on line {}{more}; {remedy}",
                self.unit.name,
                impossible.len(),
                lines.join(", ")
            );
            let error = table.cell_error(row, self.index, cause);
            if !hints.skip_impossible {
                return Err(error);
            }
            warnings.push(error.to_string());
        }
        Ok(readings)
    }

    pub fn days(
        &self,
        table: &Table,
        readings: Vec<Reading>,
        gauge: &Gauge,
        hints: &Hints,
        warnings: &mut Vec<String>,
    ) -> Result<Series> {
        let heading = quoted(&table.headings[self.index]);
        let is_a_month_apart = |[a, b]: &[Reading; 2]| {
            (28..=31).contains(&gauges::days_between(a.stamp.date, b.stamp.date).abs())
        };
        if readings.len() > 2 && readings.array_windows().all(is_a_month_apart) {
            return Err(table.error(
                table.header_line,
                format!("column {heading} has a value a month, and daily ones are needed"),
            ));
        }
        let days = whole_days(readings, (self.variable, self.unit), hints.stamps, hints.duplicates).map_err(|[first, second]| {
            let cause = format!("column {heading} has a second value for {}, after line {}; pass --duplicates first, last or mean", second.stamp.date, first.line);
            table.error(second.line, cause)
        })?;
        finished(days, (self.variable, self.unit), &format!("column {heading}"), gauge, warnings)
            .map_err(|cause| table.error(table.header_line, cause))
    }
}

/// Where a row of nines stands out as the column's largest value, by recurring or by its size.
fn doubtful_code(written: &[Option<f64>]) -> Option<usize> {
    let values = || written.iter().flatten().copied();
    let largest = values().reduce(f64::max).filter(|largest| DOUBTFUL_CODES.contains(largest))?;
    let next = values().filter(|&value| value < largest).reduce(f64::max);
    let stands_out = match next {
        Some(next) => largest > 2.0 * next || values().filter(|&value| value == largest).count() > 1,
        None => largest >= 9999.0,
    };
    written.iter().position(|&value| value == Some(largest)).filter(|_| stands_out)
}
