//! What can be told of columns whose headings we do not know, and the advice where nothing can.

use gauges::{Unit, Variable};

use super::spread::Spread;
use crate::{
    Error, Hints,
    error::quoted,
    quantity::{Label, Quantity, stated_units, variable_above},
    table::{Table, When, column_called, dates},
};

pub const EXPECTED: &str = "date and any of discharge_m3s, level_m, precipitation_mm and temperature_c";
/// Those that a column under no name of ours may hold.
pub const MAIN: [Variable; 4] =
    [Variable::Discharge, Variable::Level, Variable::Precipitation, Variable::Temperature];

/// What values under no name are: by a unit that only flows have, by the rows above the header, or by the one unit flag.
pub fn implied(table: &Table, label: &Label, hints: &Hints) -> Option<Quantity> {
    let mut flagged = MAIN.into_iter().filter(|&variable| hints.unit(variable).1.is_some());
    let is_flow = stated_units(&label.written).into_iter().any(Unit::is_flow);
    let by_unit = is_flow.then(|| Quantity::of(Variable::Discharge));
    by_unit
        .or_else(|| variable_above(table))
        .or_else(|| flagged.next().filter(|_| flagged.next().is_none()).map(Quantity::of))
}

/// Offers only the variables that any unit in `written` allows.
pub fn unnamed(what: &str, written: &str, renaming: impl Fn(&str) -> String) -> String {
    let units: Vec<&str> = stated_units(written).into_iter().filter(|text| Unit::is_any(text)).collect();
    let allowed = MAIN
        .into_iter()
        .filter(|&own| units.is_empty() || units.iter().any(|text| Unit::of(own, text).is_some()));
    let flags: Vec<String> = allowed.map(|own| renaming(Quantity::of(own).name())).collect();
    format!("{what} is not known; if it holds one of our variables, say which with {}", flags.join(" or "))
}

fn found(table: &Table) -> String {
    let shown: Vec<String> = table
        .written
        .iter()
        .filter(|heading| !heading.is_empty())
        .take(40)
        .map(|heading| quoted(heading))
        .collect();
    format!("expected the columns {EXPECTED}, found {}", shown.join(", "))
}

pub fn no_dates(table: &Table, spread: Option<&Spread>) -> Error {
    let cause = match spread {
        Some(Spread::Months(_)) => "it has a column for each month, and needs the columns year and day beside them; monthly values cannot be used".into(),
        Some(_) => "it has a column for each day, and needs a date, or a year and a month, beside them".into(),
        None => {
            let dated = (0..table.written.len()).filter(|&column| dates::is_date(table.first_text(column)));
            let flags: Vec<String> = dated.take(3).map(|column| table.renaming(column, "date")).collect();
            format!("{}; name the dates with {}", found(table), if flags.is_empty() { "--column 'HEADING=date', or name their parts so: year (of the calendar), month and day".into() } else { flags.join(" or ") })
        }
    };
    table.error(table.header_line, cause)
}

pub fn no_values(table: &Table, when: &When) -> Error {
    let has_numbers = |&column: &usize| {
        when.columns().all(|own| own != column)
            && table.parsed(table.first_text(column)).is_ok_and(|number| number.is_some())
    };
    let advice = match (0..table.written.len()).filter(has_numbers).collect::<Vec<_>>()[..] {
        [column] => unnamed(&column_called(&table.written[column]), &table.written[column], |new| table.renaming(column, new)),
        _ => "name each that you need with --column 'HEADING=NAME', where NAME is discharge, level, precipitation or temperature".into(),
    };
    table.error(table.header_line, format!("{}; {advice}", found(table)))
}
