//! Reads a user's own inputs to the river model. Each column of numbers is one input, and its heading is its name.

use std::collections::{BTreeMap, HashMap};

use gauges::{Date, Gauge, OWN_SET, Record, Series, Variable};

use crate::{
    Document, FormatOptions, Result,
    error::quoted,
    quantity::{is_local_midnight, is_missing_code},
    series::GAUGE_NAMES,
    table::{Row, Table, TimeColumns, is_named},
};

const MAX_COLUMNS: usize = 256;

/// A heading in lower case, with `_` between its words: `Snow (mm)` is `snow_mm`.
fn input_name(heading: &str) -> String {
    let words = heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// The columns that hold any number and are not `taken`, by name.
fn input_columns(table: &Table, taken: &[usize]) -> Result<BTreeMap<String, usize>> {
    let (mut columns, error) = (BTreeMap::new(), |cause: String| table.error(table.header_line, cause));
    for (column, heading) in table.headings.iter().enumerate().filter(|(column, _)| !taken.contains(column)) {
        let name = input_name(heading);
        if name == Variable::OwnInput.name() {
            return Err(error(format!(
                "give the column {name} the input's own name, as in {}",
                table.renaming(column, "snow_mm")
            )));
        }
        let has_number = table
            .rows
            .iter()
            .any(|row| row.text(column).starts_with(|c: char| c.is_ascii_digit() || "-−+.,".contains(c)));
        if !name.is_empty() && has_number && columns.insert(name.clone(), column).is_some() {
            return Err(error(format!(
                "two columns are named {}; rename one with {}",
                quoted(&name),
                table.renaming(column, "NAME")
            )));
        }
    }
    if !(1..=MAX_COLUMNS).contains(&columns.len()) {
        return Err(error(format!(
            "expected 1 to {MAX_COLUMNS} columns of numbers, and found {}",
            columns.len()
        )));
    }
    Ok(columns)
}

fn value(table: &Table, row: Row, column: usize) -> Result<Option<f32>> {
    let number = table.parsed(row.text(column)).map_err(|cause| {
        table.cell_error(
            row,
            column,
            format!("{cause}; to leave the column out, pass {}", table.renaming(column, "")),
        )
    })?;
    let checked = number
        .filter(|&number| !is_missing_code(number))
        .map(|number| Variable::OwnInput.check(number, None));
    Ok(checked.transpose().map_err(|cause| table.cell_error(row, column, cause))?.map(|number| number as f32))
}

fn gauge_of<'a>(
    table: &Table,
    row: Row,
    column: usize,
    known: &HashMap<&str, &'a Gauge>,
) -> Result<&'a Gauge> {
    known
        .get(row.text(column))
        .copied()
        .ok_or_else(|| table.cell_error(row, column, "is not a gauge of the project"))
}

fn by_id(gauges: &[Gauge]) -> HashMap<&str, &Gauge> {
    gauges.iter().map(|gauge| (gauge.id.as_str(), gauge)).collect()
}

/// Reads a table with a row for each gauge. Returns the names, and those gauges with the attributes added.
pub fn read_own_attributes(
    document: Document,
    gauges: &[Gauge],
    format: &FormatOptions,
) -> Result<(Vec<String>, Vec<Gauge>)> {
    let table = Table::read(document, format, "gauge_id and the attributes", |heading| {
        is_named(heading, &GAUGE_NAMES)
    })?;
    let ids = table
        .first_named("gauge", &GAUGE_NAMES)?
        .ok_or_else(|| table.error(table.header_line, "there is no column gauge_id"))?;
    let (columns, known, mut listed) = (input_columns(&table, &[ids])?, by_id(gauges), BTreeMap::new());
    for row in table.rows.iter() {
        let mut gauge = gauge_of(&table, row, ids, &known)?.clone();
        for (name, &column) in &columns {
            gauge
                .attributes
                .extend(value(&table, row, column)?.map(|value| (format!("{OWN_SET}.{name}"), value)));
        }
        if listed.insert(row.text(ids), gauge).is_some() {
            return Err(table.cell_error(row, ids, "has a second row; keep one"));
        }
    }
    Ok((columns.into_keys().collect(), listed.into_values().collect()))
}

/// Reads a table with a row for each gauge and day. `only` is the gauge to read, which a table without ids needs.
pub fn read_own_series(
    document: Document,
    gauges: &[Gauge],
    only: Option<&Gauge>,
    format: &FormatOptions,
) -> Result<(Vec<String>, Vec<Record>)> {
    let is_known = |heading: &str| TimeColumns::is_heading(heading) || is_named(heading, &GAUGE_NAMES);
    let table = Table::read(document, format, "date and the inputs", is_known)?;
    let times =
        table.time_columns()?.ok_or_else(|| table.error(table.header_line, "there is no column date"))?;
    let ids = table.first_named("gauge", &GAUGE_NAMES)?;
    let columns = input_columns(&table, &times.columns().chain(ids).collect::<Vec<_>>())?;
    let (known, mut rows) = (by_id(gauges), BTreeMap::<&str, (&Gauge, BTreeMap<Date, Row>)>::new());
    for (row, stamp) in table.rows.iter().zip(table.stamps(&times)?) {
        let gauge = match (ids, only) {
            (Some(ids), Some(only)) if row.text(ids) != only.id => continue,
            (_, Some(only)) => only,
            (Some(ids), None) => gauge_of(&table, row, ids, &known)?,
            (None, None) => {
                return Err(
                    table.error(table.header_line, "it does not say which gauge it is of; pass --gauge")
                );
            }
        };
        // A value that is dated a day early would let the model see tomorrow.
        if is_local_midnight(stamp, gauge) && times.is_utc(&table) {
            let cause =
                "its time is the river's midnight written in UTC, so its day is unclear; give local dates";
            return Err(table.error(row.line, cause));
        }
        if let Some(first) =
            rows.entry(&gauge.id).or_insert_with(|| (gauge, BTreeMap::new())).1.insert(stamp.date, row)
        {
            let cause =
                format!("{} has a second row, after line {}; give one value a day", stamp.date, first.line);
            return Err(table.error(row.line, cause));
        }
    }
    if rows.is_empty() {
        return Err(table.error(table.header_line, "it has no row of that gauge"));
    }
    let mut records = Vec::new();
    for (gauge, days) in rows.into_values() {
        let mut record = Record::new(gauge.clone());
        for (name, &column) in &columns {
            let day = |(&date, &row)| Ok(value(&table, row, column)?.map(|value| (date, value)));
            let values: Vec<(Date, f32)> =
                days.iter().map(day).filter_map(Result::transpose).collect::<Result<_>>()?;
            record.insert(name, Variable::OwnInput, Series::from_days(&values));
        }
        records.push(record);
    }
    Ok((columns.into_keys().collect(), records))
}
