//! A series of a table, and the unit that it is in.

use gauges::{Fit, Gauge, Sample, Unit, Variable, steps::Step, words::significant};

use super::{
    Convention, Quantity,
    stated::{has_multiplier, unit_above},
    stated_units,
};
use crate::{
    Error, Hints, Result,
    error::quoted,
    table::{Table, column_called, name_and_brackets},
};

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
    pub(super) overruled: Option<Unit>,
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
        // Notes can be misread, so a unit that the user spells out in a new name comes before theirs.
        let is_open = own.is_none() && (named.is_none() || name == variable.name());
        let noted = is_open
            .then(|| unit_above(table, quantity, name_and_brackets(written).0, label.is_alone))
            .flatten();
        let own = own.or(noted);
        let (flag, given) = hints.unit(variable);
        let differs = |unit: &Unit| own.or(named).is_some_and(|own| !own.agrees_with(*unit));
        let (unit, basis) = match (own.or(named), given.filter(differs), named.filter(differs)) {
            (Some(own), Some(given), _) if noted.is_some() => {
                let renaming = table.renaming(*index, &format!("{} ({given})", quantity.name()));
                return refuse(format!(
                    "is in {own} by the file's notes, but {} says {given}. If the notes speak of this column, leave that flag out; if not, pass {renaming}",
                    flag.unwrap_or_default()
                ));
            }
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
            (None, ..) => given
                .map(|unit| (unit, Basis::User))
                .or_else(|| Some((Convention::of(table).unit(variable)?, Basis::Publisher)))
                .unwrap_or_else(|| (Unit::usual(variable)[0], Basis::Nobody)),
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

    pub(super) fn refusal(&self, table: &Table, cause: &str) -> Error {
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
    pub fn require_unit(
        &self,
        table: &Table,
        hints: &Hints,
        fitting: impl FnOnce() -> Vec<Unit>,
    ) -> Result<()> {
        if self.is_unit_assumed() && !self.variable().is_weather() {
            let (fitting, usual) = (fitting(), Unit::usual(self.variable()));
            let advice = self.advice(table, hints, if fitting.is_empty() { &usual } else { &fitting });
            return Err(
                self.refusal(table, &format!("has no unit; pass {advice}, whichever its publisher uses"))
            );
        }
        Ok(())
    }

    /// Stops if the values do not suit a unit that nobody has stated, or are mostly impossible, while they suit another.
    pub(super) fn check_unit(
        &self,
        table: &Table,
        written: &[Step],
        gauge: &Gauge,
        hints: &Hints,
    ) -> Result<Option<String>> {
        let (sample, unit) = (Sample::new(written, gauge), self.unit);
        let fitting = || sample.fitting_units(self.variable());
        self.require_unit(table, hints, fitting)?;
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
                Err(self.refusal(table, &cause))
            } else {
                Ok(None)
            };
        };
        let highest = |unit: Unit| {
            let value = sample.quantile(unit, 1.0).unwrap_or_default();
            format!("{} {}", significant(value, 3), self.variable().unit())
        };
        let doubt = format!(
            "read as {unit}, its values reach {}, which does not suit this place, season and basin; as {other} they reach {}",
            highest(unit),
            highest(other)
        );
        let advice = self.advice(table, hints, &others);
        match (self.basis, fit) {
            // One value is likelier a slip than a wrong unit.
            (Basis::File, _) if written.len() == 1 => Ok(None),
            (Basis::File | Basis::User, Fit::Odd) => {
                Ok(Some(format!("{} may be in another unit: {doubt}", self.what())))
            }
            (Basis::File, _) => Err(self.refusal(
                table,
                &format!("seems to state the wrong unit: {doubt}. Correct the file, or the gauge's area"),
            )),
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
}
