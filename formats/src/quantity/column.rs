//! The way from a table's cells to values in our unit.

use gauges::{
    Fit, Gauge, Sample, Series, Unit, Variable,
    steps::{Stamp, Step, Timing},
};

use super::{
    Convention, Quantity, check, checked_days,
    checks::doubtful_code,
    is_missing_code,
    stated::{has_multiplier, unit_above},
    stated_units,
};
use crate::{
    Error, Hints, Result,
    error::quoted,
    table::{Row, Table, column_called, flag, name_and_brackets, numbers},
};

/// So many lines are named for values that cannot be.
const LISTED_LINES: usize = 10;

/// One value's row and column, and when it was.
pub type Cell<'a> = (Row<'a>, usize, Stamp);

/// What a table calls a series.
pub struct Label {
    /// The column of its first value.
    pub index: usize,
    /// As the file has it, with any unit.
    pub written: String,
    /// As it is understood, which may be the user's name for it.
    pub name: String,
    /// Whether the table holds no other series.
    pub is_alone: bool,
}

impl Label {
    pub fn of(table: &Table, index: usize) -> Self {
        let (written, name) = (table.written[index].clone(), table.headings[index].clone());
        Self { index, written, name, is_alone: false }
    }
}

/// Who has said what a unit is.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    File,
    User,
    Publisher,
    Nobody,
}

/// A series of a table, and how its values become ours.
#[derive(Clone)]
pub struct Column {
    pub index: usize,
    pub heading: String,
    pub unit: Unit,
    basis: Basis,
    /// A unit in the user's name for it, which the file contradicts.
    overruled: Option<Unit>,
}

impl Column {
    /// The unit is the file's, else the user's, else the publisher's. Only weather may have none.
    pub fn new(table: &Table, quantity: Quantity, label: &Label, hints: &Hints) -> Result<Self> {
        let (variable, Label { index, written, name, .. }) = (quantity.variable, label);
        let refuse = |cause: String| {
            Err(table.error(table.header_line, format!("{} {cause}", column_called(written))))
        };
        let (texts, units) = (stated_units(written), Unit::listed(variable));
        let own =
            texts.iter().find_map(|text| Unit::of(variable, text)).filter(|_| !quantity.is_name(written));
        let own = quantity.unit_in(written).or(own).filter(|_| !has_multiplier(written));
        let named = quantity.unit_in(name).filter(|_| name != written);
        let has_brackets =
            !name_and_brackets(name).1.is_empty() && !quantity.is_name(name) || has_multiplier(written);
        // A flag must not turn `Q (m)` into a flow.
        if let Some(other) = texts.iter().find(|text| {
            own.is_none()
                && written.contains(['(', '['])
                && Unit::is_any(text)
                && Unit::of(variable, text).is_none()
        }) {
            return refuse(format!(
                "is in {}, which is no unit of {}; those are like {units}",
                quoted(other),
                quantity.name()
            ));
        } else if own.or(named).is_none() && has_brackets {
            let renaming = table.renaming(*index, &format!("{} (UNIT)", quantity.name()));
            return refuse(format!(
                "has a unit that is not one like {units}. Convert its values; or, if it is one of those, respell it with {renaming}"
            ));
        }
        let own = own.or_else(|| unit_above(table, quantity, name_and_brackets(written).0, label.is_alone));
        let (flag, given) = hints.unit(variable);
        let differs = |unit: &Unit| own.or(named).is_some_and(|own| !own.agrees_with(*unit));
        let (unit, basis) = match (own.or(named), given.filter(differs), named.filter(differs)) {
            (Some(own), Some(given), _) => {
                return refuse(format!(
                    "is in {own}, but {} says {given}; leave that flag out",
                    flag.unwrap_or_default()
                ));
            }
            // Our own column names end in a unit, and people use them just to name the variable.
            (Some(own), _, Some(named)) if name != variable.name() => {
                return refuse(format!(
                    "is in {own}, but its new name says {named}; leave the unit out of that name, or correct the file"
                ));
            }
            (Some(unit), ..) => (unit, if own.is_some() { Basis::File } else { Basis::User }),
            (None, ..) => match (given, Convention::of(table).unit(variable)) {
                (Some(unit), _) => (unit, Basis::User),
                (None, Some(unit)) => (unit, Basis::Publisher),
                (None, None) => (Unit::usual(variable)[0], Basis::Nobody),
            },
        };
        let column =
            Self { index: *index, heading: written.clone(), unit, basis, overruled: named.filter(differs) };
        if basis == Basis::Publisher && Convention::of(table).is_doubtful {
            let advice = column.advice(table, hints, &[unit, Unit::usual(variable)[0]]);
            return refuse(format!(
                "states no unit, and files of this layout are often in {unit}; pass {advice}"
            ));
        }
        Ok(column)
    }

    pub fn variable(&self) -> Variable {
        self.unit.variable()
    }

    pub fn is_unit_assumed(&self) -> bool {
        self.basis == Basis::Nobody
    }

    pub fn what(&self) -> String {
        column_called(&self.heading)
    }

    pub fn read_as(&self) -> String {
        let remark = match self.basis {
            Basis::Nobody => " (assumed)",
            Basis::Publisher => " (assumed from its publisher's layout)",
            Basis::File | Basis::User => "",
        };
        format!("{}{remark}", self.unit)
    }

    pub fn note(&self) -> String {
        format!("{} is {}, read as {}", self.what(), self.variable().name(), self.read_as())
    }

    fn refusal(&self, table: &Table, cause: &str) -> Error {
        table.error(table.header_line, format!("{} {cause}", self.what()))
    }

    /// The flags that would give it one of these units.
    pub fn advice(&self, table: &Table, hints: &Hints, units: &[Unit]) -> String {
        let with = |unit: &Unit| match hints.unit(self.variable()).0 {
            Some(flag)
                if table.spelling.renaming([self.heading.as_str()]).is_none()
                    || self.basis != Basis::User
                    || hints.unit(self.variable()).1.is_some() =>
            {
                format!("{flag} {}", unit.to_string().replace([' ', '°'], ""))
            }
            _ => table.renaming(self.index, &format!("{} ({unit})", Quantity::of(self.variable()).name())),
        };
        units.iter().map(with).collect::<Vec<_>>().join(" or ")
    }

    /// A flow or a level is never assumed to be in some unit. `fitting` are those to offer.
    pub fn require_unit(&self, table: &Table, hints: &Hints, fitting: &[Unit]) -> Result<()> {
        if self.is_unit_assumed() && !self.variable().is_weather() {
            let usual = Unit::usual(self.variable());
            let advice = self.advice(table, hints, if fitting.is_empty() { &usual } else { fitting });
            return Err(
                self.refusal(table, &format!("has no unit; pass {advice}, whichever its publisher uses"))
            );
        }
        Ok(())
    }

    /// Stops if the values do not suit a unit that nobody has stated, or are mostly impossible, while they suit another.
    fn check_unit(
        &self,
        table: &Table,
        written: &[Step],
        gauge: &Gauge,
        hints: &Hints,
    ) -> Result<Option<String>> {
        let (sample, unit) = (Sample::new(written, gauge), self.unit);
        let fitting = || sample.fitting_units(self.variable());
        if self.is_unit_assumed() && !self.variable().is_weather() {
            self.require_unit(table, hints, &fitting())?;
        }
        let fit = sample.fit(unit);
        // A counter's values are no amounts.
        let is_total = self.variable() == Variable::Precipitation && hints.step.steps.is_some();
        let is_doubted =
            fit == Fit::Impossible && written.len() > 1 || fit > Fit::Good && self.basis != Basis::File;
        let others = if is_doubted && !is_total { fitting() } else { Vec::new() };
        let Some(&other) = others.first() else { return Ok(None) };
        let highest = |unit: Unit| {
            let value = sample.quantile(unit, 1.0).unwrap_or_default();
            format!("{} {}", format!("{value:.2e}").parse::<f64>().unwrap_or(value), self.variable().unit())
        };
        let doubt = format!(
            "read as {unit}, its values reach {}, which does not suit this place, season and basin; as {other} they reach {}",
            highest(unit),
            highest(other)
        );
        let advice = self.advice(table, hints, &others);
        match (self.basis, fit) {
            (Basis::File, _) => Err(self.refusal(
                table,
                &format!("seems to state the wrong unit: {doubt}. Correct the file, or the gauge's area"),
            )),
            (Basis::User, Fit::Odd) => Ok(Some(format!("{} may be in another unit: {doubt}", self.what()))),
            (Basis::User, _) => Err(self.refusal(
                table,
                &format!("cannot be in the unit that was given: {doubt}. Pass {advice} instead"),
            )),
            (_, Fit::Odd) => Err(self.refusal(
                table,
                &format!(
                    "states no unit: {doubt}. Pass {advice}; or, if the values are right as they stand, {}",
                    self.advice(table, hints, &[unit])
                ),
            )),
            _ => Err(self.refusal(table, &format!("states no unit: {doubt}. Pass {advice}"))),
        }
    }

    /// As it is written, with NaN for the missing. `Err` for text that is no number.
    fn written(&self, table: &Table, text: &str) -> std::result::Result<f64, &'static str> {
        match table.parsed(text) {
            Err(_) if self.variable() == Variable::Precipitation && numbers::is_trace(text) => Ok(0.0),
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
        warnings.extend(self.check_unit(table, &steps, gauge, hints)?);
        warnings.extend(self.overruled.map(|named| {
            format!("{} is read as {}, as the file says, and not as {named}", self.what(), self.unit)
        }));

        // A counter may show any amount.
        let is_counter = is_rain && hints.step.steps == Some(gauges::steps::Steps::Running);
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
