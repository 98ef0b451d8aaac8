//! Parses and checks a column's cells, and converts them to floodcast's unit.

use gauges::{
    Gauge, Series, Variable,
    steps::{Stamp, Step, Steps, Timing, apparent_total},
};

use super::{Column, check, checked_days, checks::suspected_code, is_missing_code};
use crate::{
    Error, ReadOptions, Result,
    table::{NumberError, Row, Table, flag, numbers},
};

/// A message about invalid values lists at most this many line numbers.
const LISTED_LINES: usize = 10;

/// The row, column and time of one value.
pub type Cell<'a> = (Row<'a>, usize, Stamp);

impl Column {
    /// Parses a cell in the file's unit. A missing value is NaN.
    fn written(&self, table: &Table, text: &str) -> std::result::Result<f64, NumberError> {
        match table.parsed(text) {
            Err(_) if self.variable() == Variable::Precipitation && numbers::is_trace(text) => Ok(0.0),
            // In tenths of a degree, -99 is an ordinary frost and not a missing-value code.
            Ok(Some(-99.0)) if self.unit.is_fraction() && self.variable().is_temperature() => Ok(-99.0),
            number => Ok(number?.filter(|&value| !is_missing_code(value)).unwrap_or(f64::NAN)),
        }
    }

    /// Reads each cell's value in floodcast's unit. A missing value is NaN.
    pub fn steps<'a>(
        &self,
        table: &Table,
        cells: &(impl Iterator<Item = Cell<'a>> + Clone),
        count: usize,
        gauge: &Gauge,
        options: &ReadOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Step>> {
        if self.variable() == Variable::Discharge && self.unit.is_depth() && gauge.area_km2 == 0.0 {
            return Err(self.error(table, "is in mm, which needs the basin's area; pass --area-km2"));
        }
        let (mut steps, mut invalid) = (Vec::with_capacity(count), InvalidCells::default());
        let is_rain = self.variable() == Variable::Precipitation;
        let trace = options.trace.filter(|_| is_rain);
        for (index, (row, column, stamp)) in cells.clone().enumerate() {
            let value = match self.written(table, row.text(column)) {
                Err(cause) if cause != NumberError::Invalid => {
                    return Err(table.cell_error(row, column, cause));
                }
                Ok(value) if Some(value) == trace => Ok(0.0),
                value => {
                    value.inspect_err(|cause| invalid.add(index, row.line, f64::NAN, || cause.to_string()))
                }
            };
            steps.push(Step { stamp, value: value.unwrap_or(f64::NAN), line: row.line as u32 });
        }
        let cell = |index| cells.clone().nth(index).map(|(row, column, _)| (row, column));
        // If no value is a number, `--skip-impossible` would not help, so the advice is different.
        if let Some((row, column)) = invalid
            .first
            .as_ref()
            .filter(|_| invalid.count > 1 && steps.iter().all(|step| step.value.is_nan()))
            .and_then(|first| cell(first.0))
            && row.text(column).contains(|c: char| c.is_ascii_digit())
        {
            return Err(table.cell_error(row, column, "is not a number, nor is any other value there; keep just the numbers, and write any unit in the heading"));
        }
        let is_real = options.format.missing.iter().any(|code| code == "none");
        if let Some((row, column)) =
            suspected_code(&steps, self.variable()).filter(|_| !is_real).and_then(cell)
        {
            let code = flag("missing", row.text(column));
            return Err(table.cell_error(
                row,
                column,
                format!(
                    "looks like a code for a missing value; pass {code}, or --missing none if it is real"
                ),
            ));
        }
        // A running total can be any size. If the user has not declared it, `checked_days` refuses it.
        let is_counter = is_rain
            && options
                .step
                .steps
                .map_or_else(|| apparent_total(&steps).is_some(), |kind| kind == Steps::Running);
        if !is_counter {
            warnings.extend(self.check_unit(table, &steps, gauge, options)?);
        }
        warnings.extend(self.overruled.map(|named| {
            format!("{} is read as {}, as the file says, and not as {named}", self.description(), self.unit)
        }));

        let share = if is_counter { 1e-6 } else { self.unit.checked_share_of_day() };
        for (index, step) in steps.iter_mut().enumerate().filter(|(_, step)| !step.value.is_nan()) {
            let written = std::mem::replace(&mut step.value, f64::NAN);
            let value = self.unit.convert(written, Some(gauge.area_km2));
            match check(self.variable(), value * share, gauge, step.stamp.date) {
                Ok(_) => step.value = value + 0.0,
                Err(cause) => invalid
                    .add(index, step.line as usize, written, || format!("(read as {}) {cause}", self.unit)),
            }
        }
        if let Some((row, column)) = invalid.first.as_ref().and_then(|first| cell(first.0)) {
            let error = table.cell_error(
                row,
                column,
                invalid.cause(row.text(column), options.skip_impossible, is_rain && trace.is_none()),
            );
            if !options.skip_impossible {
                return Err(error);
            }
            warnings.push(error.to_string());
        }
        Ok(steps)
    }

    /// Combines steps into days. Two different values for one day are an error.
    pub fn days(&self, table: &Table, steps: Vec<Step>, gauge: &Gauge) -> Result<Series> {
        let days =
            checked_days(steps, (self.unit, Timing::default()), &self.description(), gauge, &mut Vec::new());
        match days.map_err(|cause| self.error(table, cause))? {
            (_, Some(conflict)) => Err(self.conflict(table, conflict, "keep one")),
            (series, None) => Ok(series),
        }
    }

    pub fn conflict(&self, table: &Table, [first, second]: [Step; 2], advice: &str) -> Error {
        let cause = format!(
            "{} has a second value for {}, after line {}; {advice}",
            self.description(),
            second.stamp.date,
            first.line
        );
        table.error(second.line as usize, cause)
    }
}

/// The cells that hold no number, or an impossible one.
#[derive(Default)]
struct InvalidCells {
    /// The index, value and cause of the first invalid cell.
    first: Option<(usize, f64, String)>,
    count: usize,
    /// How many cells have the same value as the first.
    same_as_first: usize,
    lines: Vec<String>,
}

impl InvalidCells {
    fn add(&mut self, index: usize, line: usize, written: f64, cause: impl FnOnce() -> String) {
        let first = self.first.get_or_insert_with(|| (index, written, cause()));
        self.same_as_first += usize::from(first.1 == written);
        self.count += 1;
        if self.lines.len() < LISTED_LINES {
            self.lines.push(line.to_string());
        }
    }

    fn cause(&self, first_text: &str, is_skipped: bool, may_be_trace: bool) -> String {
        let Some((_, written, cause)) = &self.first else { return String::new() };
        let is_word = written.is_nan() && !first_text.contains(|c: char| c.is_ascii_digit());
        let remedy = if is_skipped {
            "they are left out".into()
        } else if may_be_trace && [-1.0, -0.1].contains(written) {
            format!(
                "if that is the file's code for a dry day or a trace, pass --trace {written}; if it is a gap, pass {}",
                flag("missing", first_text)
            )
        } else if is_word || self.same_as_first > 1 {
            format!(
                "if that is the file's code for a gap, pass {}; to leave out all such values, pass --skip-impossible",
                flag("missing", first_text)
            )
        } else if written.is_nan() {
            "correct them, or to leave them out, pass --skip-impossible".into()
        } else {
            "to leave them out, pass --skip-impossible".to_owned()
        };
        let more = if self.count > self.lines.len() { ", ..." } else { "" };
        format!("{cause}. Such values: {}, on line {}{more}; {remedy}", self.count, self.lines.join(", "))
    }
}
