//! Infers the variable of a column with an unknown heading, or builds the advice for naming it.

use gauges::{Unit, Variable};

use super::spread::Spread;
use crate::{
    Error, ReadOptions, dates,
    error::quoted,
    quantity::{Label, Quantity, stated_units, variable_above},
    table::{Table, TimeColumns, column_called},
};

pub const EXPECTED: &str = "date and any of discharge_m3s, level_m, precipitation_mm and temperature_c";
/// The variables that a column with an unknown heading may hold.
pub const MAIN_VARIABLES: [Variable; 4] =
    [Variable::Discharge, Variable::Level, Variable::Precipitation, Variable::Temperature];

/// Infers the variable of an unnamed column: from a flow unit, the preamble, or the only unit flag given.
pub fn infer_quantity(table: &Table, label: &Label, options: &ReadOptions) -> Option<Quantity> {
    let mut flagged = MAIN_VARIABLES.into_iter().filter(|&variable| options.unit(variable).1.is_some());
    let is_flow = stated_units(&label.written).into_iter().any(Unit::is_flow);
    let by_unit = is_flow.then(|| Quantity::of(Variable::Discharge));
    by_unit
        .or_else(|| variable_above(table))
        .or_else(|| flagged.next().filter(|_| flagged.next().is_none()).map(Quantity::of))
}

/// The message for an unknown column. It suggests only the variables that fit any unit in `written`.
pub fn unknown_column_message(what: &str, written: &str, renaming: impl Fn(&str) -> String) -> String {
    let units: Vec<&str> = stated_units(written).into_iter().filter(|text| Unit::is_any(text)).collect();
    let allowed = MAIN_VARIABLES
        .into_iter()
        .filter(|&variable| units.is_empty() || units.iter().any(|text| Unit::of(variable, text).is_some()));
    let flags: Vec<String> = allowed.map(|variable| renaming(Quantity::of(variable).name())).collect();
    format!("{what} is not known; if it holds one of our variables, say which with {}", flags.join(" or "))
}

fn expected_and_found(table: &Table) -> String {
    let shown: Vec<String> = table
        .written
        .iter()
        .filter(|heading| !heading.is_empty())
        .take(40)
        .map(|heading| quoted(heading))
        .collect();
    format!("expected the columns {EXPECTED}, found {}", shown.join(", "))
}

pub fn no_dates_error(table: &Table, spread: Option<&Spread>) -> Error {
    let cause = match spread {
        Some(Spread::Months(_)) => "it has a column for each month, and needs the columns year and day beside them; monthly values cannot be used".into(),
        Some(_) => "it has a column for each day, and needs a date, or a year and a month, beside them".into(),
        None => {
            let dated = (0..table.written.len()).filter(|&column| dates::is_date(table.first_text(column)));
            let flags: Vec<String> = dated.take(3).map(|column| table.renaming(column, "date")).collect();
            format!("{}; name the dates with {}", expected_and_found(table), if flags.is_empty() { "--column 'HEADING=date', or name their parts so: year (of the calendar), month and day".into() } else { flags.join(" or ") })
        }
    };
    table.error(table.header_line, cause)
}

pub fn no_values_error(table: &Table, time_columns: &TimeColumns) -> Error {
    let has_numbers = |&column: &usize| {
        time_columns.columns().all(|used| used != column)
            && table.parsed(table.first_text(column)).is_ok_and(|number| number.is_some())
    };
    let advice = match (0..table.written.len()).filter(has_numbers).collect::<Vec<_>>()[..] {
        [column] => unknown_column_message(&column_called(&table.written[column]), &table.written[column], |new| table.renaming(column, new)),
        _ => "name each that you need with --column 'HEADING=NAME', where NAME is discharge, level, precipitation or temperature".into(),
    };
    table.error(table.header_line, format!("{}; {advice}", expected_and_found(table)))
}
