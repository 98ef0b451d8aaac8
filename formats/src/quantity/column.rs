//! Decides the unit of a series in a table, and checks that the values suit it.

use std::fmt::Display;

use gauges::{Fit, Gauge, Sample, Unit, Variable, steps::Step};
use wording::significant;

use super::{Convention, Quantity, names::has_multiplier, stated::unit_above, stated_units};
use crate::{
    Error, ReadOptions, Result,
    error::quoted,
    table::{Table, column_called, name_and_brackets},
};

/// The name of a series in a table.
pub struct Label {
    /// The index of the series' first value column.
    pub index: usize,
    /// The heading in the file, with any unit.
    pub written: String,
    /// The name that is interpreted. The user may have set it with `--column`.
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

/// Where a column's unit comes from.
#[derive(Clone, Copy, PartialEq)]
enum UnitSource {
    File,
    User,
    Publisher,
    Default,
}

/// A series in a table, with the unit of its values.
#[derive(Clone)]
pub struct Column {
    pub index: usize,
    pub heading: String,
    pub unit: Unit,
    unit_source: UnitSource,
    /// The unit in the user's new name for the column, if the file states a different one.
    pub(super) overruled: Option<Unit>,
}

impl Column {
    /// Takes the unit from the file, then the user, then the publisher. Only weather may have no unit.
    pub fn new(table: &Table, quantity: Quantity, label: &Label, options: &ReadOptions) -> Result<Self> {
        let (variable, Label { index, written, name, .. }) = (quantity.variable, label);
        let refuse = |cause: String| {
            Err(table.error(table.header_line, format!("{} {cause}", column_called(written))))
        };
        let (texts, units) = (stated_units(written), Unit::listed(variable));
        let stated =
            texts.iter().find_map(|text| Unit::of(variable, text)).filter(|_| !quantity.is_name(written));
        let stated = quantity.unit_in(written).or(stated).filter(|_| !has_multiplier(written));
        let named = quantity.unit_in(name).filter(|_| name != written);
        let has_brackets =
            !name_and_brackets(name).1.is_empty() && !quantity.is_name(name) || has_multiplier(written);
        // A flag must not turn `Q (m)` into a flow.
        if let Some(other) = texts.iter().find(|text| {
            stated.is_none()
                && written.contains(['(', '['])
                && Unit::is_any(text)
                && Unit::of(variable, text).is_none()
        }) {
            return refuse(format!(
                "is in {}, which is no unit of {}; those are like {units}",
                quoted(other),
                quantity.name()
            ));
        } else if stated.or(named).is_none() && has_brackets {
            let renaming = table.renaming(*index, &format!("{} (UNIT)", quantity.name()));
            return refuse(format!(
                "has a unit that is not one like {units}. Convert its values; or, if it is one of those, respell it with {renaming}"
            ));
        }
        if let Some((in_name, stated)) = quantity.repeated_unit(name).zip(stated)
            && !in_name.agrees_with(stated)
        {
            let renaming = table.renaming(*index, quantity.name());
            return refuse(format!(
                "names two units, {in_name} and {stated}. If it is in {stated}, pass {renaming}"
            ));
        }
        // The file's notes can be misread, so a unit in the user's new name takes precedence over them.
        let is_undecided = stated.is_none() && (named.is_none() || name == variable.name());
        let in_preamble = is_undecided
            .then(|| unit_above(table, quantity, name_and_brackets(written).0, label.is_alone))
            .flatten();
        let stated = stated.or(in_preamble);
        let (flag, given) = options.unit(variable);
        let differs = |unit: &Unit| stated.or(named).is_some_and(|stated| !stated.agrees_with(*unit));
        let (unit, unit_source) = match (stated.or(named), given.filter(differs), named.filter(differs)) {
            (Some(stated), Some(given), _) if in_preamble.is_some() => {
                let renaming = table.renaming(*index, &format!("{} ({given})", quantity.name()));
                return refuse(format!(
                    "is in {stated} by the file's notes, but {} says {given}. If the notes speak of this column, leave that flag out; if not, pass {renaming}",
                    flag.unwrap_or_default()
                ));
            }
            (Some(stated), Some(given), _) => {
                return refuse(format!(
                    "is in {stated}, but {} says {given}; leave that flag out",
                    flag.unwrap_or_default()
                ));
            }
            // floodcast's own column names end in a unit, but people use them only to name the variable.
            (Some(stated), _, Some(named)) if name != variable.name() => {
                return refuse(format!(
                    "is in {stated}, but its new name says {named}; leave the unit out of that name, or correct the file"
                ));
            }
            (Some(unit), ..) => (unit, if stated.is_some() { UnitSource::File } else { UnitSource::User }),
            (None, ..) => given
                .map(|unit| (unit, UnitSource::User))
                .or_else(|| Some((Convention::of(table).unit(variable)?, UnitSource::Publisher)))
                .unwrap_or_else(|| (Unit::usual(variable)[0], UnitSource::Default)),
        };
        let column = Self {
            index: *index,
            heading: written.clone(),
            unit,
            unit_source,
            overruled: named.filter(differs),
        };
        if unit_source == UnitSource::Publisher && Convention::of(table).is_ambiguous {
            let advice = column.advice(table, options, &[unit, Unit::usual(variable)[0]]);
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
        self.unit_source == UnitSource::Default
    }

    pub fn description(&self) -> String {
        column_called(&self.heading)
    }

    pub fn read_as(&self) -> String {
        let remark = match self.unit_source {
            UnitSource::Default => " (assumed)",
            UnitSource::Publisher => " (assumed from its publisher's layout)",
            UnitSource::File | UnitSource::User => "",
        };
        format!("{}{remark}", self.unit)
    }

    pub fn note(&self) -> String {
        format!("{} is {}, read as {}", self.description(), self.variable().name(), self.read_as())
    }

    pub fn error(&self, table: &Table, cause: impl Display) -> Error {
        table.error(table.header_line, format!("{} {cause}", self.description()))
    }

    /// Lists the flags that would give the column one of these units.
    pub fn advice(&self, table: &Table, options: &ReadOptions, units: &[Unit]) -> String {
        let with = |unit: &Unit| match options.unit(self.variable()).0 {
            Some(flag)
                if table.format.renaming([self.heading.as_str()]).is_none()
                    || self.unit_source != UnitSource::User
                    || options.unit(self.variable()).1.is_some() =>
            {
                format!("{flag} {}", unit.to_string().replace([' ', '°'], ""))
            }
            _ => table.renaming(self.index, &format!("{} ({unit})", Quantity::of(self.variable()).name())),
        };
        units.iter().map(with).collect::<Vec<_>>().join(" or ")
    }

    /// Refuses a flow or a level that has no unit. `fitting` gives the units to suggest.
    pub fn require_unit(
        &self,
        table: &Table,
        options: &ReadOptions,
        fitting: impl FnOnce() -> Vec<Unit>,
    ) -> Result<()> {
        if self.is_unit_assumed() && !self.variable().is_weather() {
            let (fitting, usual) = (fitting(), Unit::usual(self.variable()));
            let advice = self.advice(table, options, if fitting.is_empty() { &usual } else { &fitting });
            return Err(
                self.error(table, format!("has no unit; pass {advice}, whichever its publisher uses"))
            );
        }
        Ok(())
    }

    /// Checks the values against the unit, and may return a warning. Fails if they are mostly impossible, or
    /// if they suit another unit better than an assumed one.
    pub(super) fn check_unit(
        &self,
        table: &Table,
        written: &[Step],
        gauge: &Gauge,
        options: &ReadOptions,
    ) -> Result<Option<String>> {
        let (sample, unit) = (Sample::new(written, gauge), self.unit);
        let fitting = || sample.fitting_units(self.variable());
        self.require_unit(table, options, fitting)?;
        let fit = sample.fit(unit);
        if fit == Fit::Good {
            return Ok(None);
        }
        let others = fitting();
        let Some(&other) = others.first() else {
            let cause = format!(
                "has values of which most cannot be when read as {unit}; check its unit, and the gauge's area"
            );
            return if fit == Fit::Impossible && written.len() > 2 {
                Err(self.error(table, cause))
            } else {
                Ok(None)
            };
        };
        let highest = |unit: Unit| {
            let value = sample.quantile(unit, 1.0).unwrap_or_default();
            format!("{} {}", significant(value, 3), self.variable().unit())
        };
        let evidence = format!(
            "read as {unit}, its values reach {}, which does not suit this place, season and basin; as {other} they reach {}",
            highest(unit),
            highest(other)
        );
        let advice = self.advice(table, options, &others);
        match (self.unit_source, fit) {
            // A single odd value is more likely a typing error than a wrong unit.
            (UnitSource::File, _) if written.len() == 1 => Ok(None),
            (UnitSource::File | UnitSource::User, Fit::Odd) => {
                Ok(Some(format!("{} may be in another unit: {evidence}", self.description())))
            }
            (UnitSource::File, _) => Err(self.error(
                table,
                format!("seems to state the wrong unit: {evidence}. Correct the file, or the gauge's area"),
            )),
            (UnitSource::User, _) => Err(self.error(
                table,
                format!("cannot be in the unit that was given: {evidence}. Pass {advice} instead"),
            )),
            (_, Fit::Odd) => Err(self.error(
                table,
                format!(
                    "states no unit: {evidence}. Pass {advice}; or, if the values are right as they stand, {}",
                    self.advice(table, options, &[unit])
                ),
            )),
            _ => Err(self.error(table, format!("states no unit: {evidence}. Pass {advice}"))),
        }
    }
}
