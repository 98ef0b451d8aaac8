//! The way from a column's cells to values in our unit.

use gauges::{
    Gauge, Series, Variable,
    steps::{Stamp, Step, Steps, Timing, apparent_total},
};

use super::{Column, check, checked_days, checks::doubtful_code, is_missing_code};
use crate::{
    Error, Hints, Result,
    table::{Row, Table, flag, numbers},
};

/// So many lines are named for values that cannot be.
const LISTED_LINES: usize = 10;

/// One value's row and column, and when it was.
pub type Cell<'a> = (Row<'a>, usize, Stamp);

impl Column {
    /// As it is written, with NaN for the missing. `Err` for text that is no number.
    fn written(&self, table: &Table, text: &str) -> std::result::Result<f64, &'static str> {
        match table.parsed(text) {
            Err(_) if self.variable() == Variable::Precipitation && numbers::is_trace(text) => Ok(0.0),
            // In tenths, it is an ordinary frost.
            Ok(Some(-99.0)) if self.unit.is_fraction() && self.variable().is_temperature() => Ok(-99.0),
            number => Ok(number?.filter(|&value| !is_missing_code(value)).unwrap_or(f64::NAN)),
        }
    }

    /// Each cell's value in our unit, with NaN for the missing.
    pub fn steps<'a>(
        &self,
        table: &Table,
        cells: &(impl Iterator<Item = Cell<'a>> + Clone),
        count: usize,
        gauge: &Gauge,
        hints: &Hints,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Step>> {
        if self.variable() == Variable::Discharge && self.unit.is_depth() && gauge.area_km2 == 0.0 {
            return Err(self.refusal(table, "is in mm, which needs the basin's area; pass --area-km2"));
        }
        let (mut steps, mut refused) = (Vec::with_capacity(count), Refused::default());
        let is_rain = self.variable() == Variable::Precipitation;
        let trace = hints.trace.filter(|_| is_rain);
        for (index, (row, column, stamp)) in cells.clone().enumerate() {
            let value = match self.written(table, row.text(column)) {
                Err(cause) if cause != numbers::NO_NUMBER => return Err(table.cell_error(row, column, cause)),
                Ok(value) if Some(value) == trace => Ok(0.0),
                value => {
                    value.inspect_err(|cause| refused.add(index, row.line, f64::NAN, || (*cause).into()))
                }
            };
            steps.push(Step { stamp, value: value.unwrap_or(f64::NAN), line: row.line as u32 });
        }
        let cell = |index| cells.clone().nth(index).map(|(row, column, _)| (row, column));
        // Leaving out every value is no remedy.
        if let Some((row, column)) = refused
            .first
            .as_ref()
            .filter(|_| refused.count > 1 && steps.iter().all(|step| step.value.is_nan()))
            .and_then(|first| cell(first.0))
            && row.text(column).contains(|c: char| c.is_ascii_digit())
        {
            return Err(table.cell_error(row, column, "is not a number, nor is any other value there; keep just the numbers, and write any unit in the heading"));
        }
        let is_real = hints.spelling.missing.iter().any(|code| code == "none");
        if let Some((row, column)) =
            doubtful_code(&steps, self.variable()).filter(|_| !is_real).and_then(cell)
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
        // A counter may show any amount. One that is not declared is refused when its days are made.
        let is_counter = is_rain
            && hints
                .step
                .steps
                .map_or_else(|| apparent_total(&steps).is_some(), |kind| kind == Steps::Running);
        if !is_counter {
            warnings.extend(self.check_unit(table, &steps, gauge, hints)?);
        }
        warnings.extend(self.overruled.map(|named| {
            format!("{} is read as {}, as the file says, and not as {named}", self.what(), self.unit)
        }));

        let share = if is_counter { 1e-6 } else { self.unit.checked_share_of_day() };
        for (index, step) in steps.iter_mut().enumerate().filter(|(_, step)| !step.value.is_nan()) {
            let written = std::mem::replace(&mut step.value, f64::NAN);
            let value = self.unit.convert(written, Some(gauge.area_km2));
            match check(self.variable(), value * share, gauge, step.stamp.date) {
                Ok(_) => step.value = value + 0.0,
                Err(cause) => refused
                    .add(index, step.line as usize, written, || format!("(read as {}) {cause}", self.unit)),
            }
        }
        if let Some((row, column)) = refused.first.as_ref().and_then(|first| cell(first.0)) {
            let error = table.cell_error(
                row,
                column,
                refused.cause(row.text(column), hints.skip_impossible, is_rain && trace.is_none()),
            );
            if !hints.skip_impossible {
                return Err(error);
            }
            warnings.push(error.to_string());
        }
        Ok(steps)
    }

    /// Of a table that has one series for each day.
    pub fn days(&self, table: &Table, steps: Vec<Step>, gauge: &Gauge) -> Result<Series> {
        let days = checked_days(steps, (self.unit, Timing::default()), &self.what(), gauge, &mut Vec::new());
        match days.map_err(|cause| table.error(table.header_line, cause))? {
            (_, Some(clash)) => Err(self.clash(table, clash, "keep one")),
            (series, None) => Ok(series),
        }
    }

    pub fn clash(&self, table: &Table, [first, second]: [Step; 2], advice: &str) -> Error {
        let cause = format!(
            "{} has a second value for {}, after line {}; {advice}",
            self.what(),
            second.stamp.date,
            first.line
        );
        table.error(second.line as usize, cause)
    }
}

/// The cells that hold no number, or one that cannot be.
#[derive(Default)]
struct Refused {
    /// Its place among the cells, its value and the cause.
    first: Option<(usize, f64, String)>,
    count: usize,
    /// How many have the first one's value.
    alike: usize,
    lines: Vec<String>,
}

impl Refused {
    fn add(&mut self, index: usize, line: usize, written: f64, cause: impl FnOnce() -> String) {
        let first = self.first.get_or_insert_with(|| (index, written, cause()));
        self.alike += usize::from(first.1 == written);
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
        } else if is_word || self.alike > 1 {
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
