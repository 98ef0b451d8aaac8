//! Builds a table from a sheet, and removes the rows that are not data.

use std::path::PathBuf;

use gauges::{Unit, names::key};

use super::{
    DecimalMark, FormatOptions, PARAMETER_NAMES, Row, Sheet, Table, TimeColumns, UNIT_NAMES, VALUE_NAMES,
    header::TableStart, is_named, is_time, numbered, numbers::is_number,
};
use crate::{Result, dates::is_date, error::quoted};

const MAX_CLOSING_ROWS: usize = 100;
const SUMMARY_WORDS: [&str; 8] = ["mean", "average", "total", "sum", "max", "maximum", "min", "minimum"];

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn is_summary(text: &str) -> bool {
    SUMMARY_WORDS.contains(&key(text).as_str())
}

fn is_unit(text: &str) -> bool {
    Unit::is_any(text) || ["km2", "mi2", "ha"].contains(&key(text).as_str())
}

/// Appends the unit in brackets, unless the heading already ends with that unit.
fn with_unit(heading: &str, unit: &str) -> String {
    let end: String = heading.split(['(', '[', '_', ' ']).skip(1).map(key).collect();
    if heading.is_empty() || end.ends_with(&key(unit)) {
        heading.to_owned()
    } else {
        format!("{heading} ({unit})")
    }
}

impl Table {
    pub(super) fn new(
        path: PathBuf,
        Sheet { name, mut rows, decimal_mark, stamps }: Sheet,
        start: TableStart,
        separator: Option<u8>,
        format: &FormatOptions,
    ) -> Result<Self> {
        let (TableStart::Header(row) | TableStart::NoHeader { row, .. }) = start;
        let (header_line, preamble) = (rows.row(row).line, rows.take(0..row));
        let written = match start {
            TableStart::Header(_) => rows.take(0..1).remove(0),
            TableStart::NoHeader { .. } => (0..rows.row(0).filled_width()).map(numbered).collect(),
        };
        let is_rule = |row: Row| row.cells().all(|cell| cell.bytes().all(|byte| b"-=".contains(&byte)));
        let is_words =
            |row: Row| !row.cells().any(|cell| starts_with_digit(cell) && !is_unit(cell) || is_date(cell));
        let has_units =
            rows.first().is_some_and(|row| is_words(row) && (row.cells().any(is_unit) || row.text(0) == "#"));
        let units = rows.take(0..usize::from(has_units)).pop().unwrap_or_default();
        // One more row of words may come before the dated rows. It names each column's statistic.
        if rows.len() > 1 && is_words(rows.row(0)) && rows.row(1).cells().any(is_date) {
            rows.take(0..1);
        }
        // Yearbooks have rows with monthly summaries below the days.
        if let Some(days) = written
            .iter()
            .position(|heading| TimeColumns::is_day_heading(heading))
            .filter(|_| written.len() > 12)
        {
            rows.retain(|row| starts_with_digit(row.text(days)) || !is_summary(row.text(days)));
        }
        rows.retain(|row| !row.text(0).starts_with('#') && !row.cells().eq(&written) && !is_rule(row));
        let mut table = Self {
            path,
            sheet: name,
            preamble,
            header_line,
            headings: written.clone(),
            written,
            rows,
            notes: Vec::new(),
            format: format.clone(),
            stamps,
            separator,
        };
        table.drop_closing_notes();
        if let TableStart::NoHeader { dates, .. } = start {
            table.name_headerless_columns(dates);
        }
        table.keep_asked_rows()?;
        table.rename(units)?;
        let inferred_mark =
            separator.map_or(decimal_mark, |separator| DecimalMark::infer(&table.rows, separator));
        table.format.decimal = format.decimal.or(inferred_mark);
        Ok(table)
    }

    /// Removes text rows after the last date, such as a disclaimer or a mean. A row with a mistyped or
    /// truncated date is kept.
    fn drop_closing_notes(&mut self) {
        let Some(first) = self.rows.first() else { return };
        let columns = || 0..self.written.len();
        let dated = |column: &usize| is_date(first.text(*column));
        let column = columns()
            .filter(dated)
            .find(|&column| TimeColumns::is_heading(&self.written[column]))
            .or_else(|| columns().find(dated));
        let Some(column) =
            column.or_else(|| columns().find(|&column| TimeColumns::is_year_heading(&self.written[column])))
        else {
            return;
        };
        // A row with an empty date may share the date of the row above.
        let is_dated = |row: Row| match row.text(column) {
            "" => row.cells().any(|cell| is_number(cell) || is_time(cell)) && !row.cells().any(is_summary),
            text => is_date(text) || text.len() == 4 && is_number(text),
        };
        let undated = self.rows.iter().rev().take(MAX_CLOSING_ROWS).take_while(|&row| !is_dated(row)).count();
        let is_words = |&index: &usize| {
            let row = self.rows.row(index);
            let first = row.cells().find(|cell| !cell.is_empty());
            !starts_with_digit(row.text(column)) && first.is_some_and(|cell| !is_number(cell))
        };
        if let Some(start) = (1.max(self.rows.len() - undated)..self.rows.len()).find(is_words) {
            let line = self.rows.row(start).line;
            let notes = self.rows.take(start..self.rows.len());
            let words = quoted(notes[0].join(" ").trim());
            self.preamble.extend(notes);
            self.notes.push(format!("the closing notes from line {line} on hold no values: {words}"));
        }
    }

    /// Names the columns of a table without a header. If only one column has numbers, it is named `value`.
    fn name_headerless_columns(&mut self, dates: usize) {
        let widest = self.rows.iter().map(Row::filled_width).max().unwrap_or(0).min(self.written.len() + 1);
        let has_numbers = |&column: &usize| {
            column > dates && self.rows.iter().take(1000).any(|row| is_number(row.text(column)))
        };
        let numbers: Vec<usize> = (0..widest).filter(has_numbers).collect();
        self.written = (0..widest.max(self.written.len())).map(numbered).collect();
        self.headings.clone_from(&self.written);
        "date".clone_into(&mut self.headings[dates]);
        if let [column] = numbers[..] {
            "value".clone_into(&mut self.headings[column]);
        }
        if let Some(&last) = numbers.last() {
            self.headings[last + 1..].fill(String::new());
        }
    }

    fn keep_asked_rows(&mut self) -> Result<()> {
        for (heading, text) in &self.format.only {
            let is_match = |&column: &usize| {
                [&self.written[column], &numbered(column)]
                    .iter()
                    .any(|original| original.to_lowercase() == heading.to_lowercase())
            };
            let column = (0..self.written.len()).find(is_match);
            let column = column.ok_or_else(|| {
                self.error(
                    self.header_line,
                    format!("there is no column {} to choose rows by", quoted(heading)),
                )
            })?;
            self.rows.retain(|row| row.text(column) == text);
        }
        Ok(())
    }

    /// Adds the units to the headings, and applies the user's `--column` names.
    fn rename(&mut self, mut units: Vec<String>) -> Result<()> {
        units.resize(self.written.len(), String::new());
        let renamed = |column: usize, units: &[String]| {
            let original = &self.written[column];
            self.format
                .renaming([original.as_str(), &with_unit(original, &units[column]), &numbered(column)])
                .map(String::from)
        };
        let names: Vec<String> = (0..units.len())
            .map(|column| renamed(column, &units).unwrap_or_else(|| self.headings[column].clone()))
            .collect();
        let has = |wanted: &[&str]| names.iter().position(|name| is_named(name, wanted));
        let (values, has_parameters) = (has(&VALUE_NAMES), has(&PARAMETER_NAMES).is_some());
        // In a table with a parameter column, the units are read later, for each parameter.
        let unit_columns: Vec<usize> = (1..names.len())
            .filter(|&column| is_named(&names[column], &UNIT_NAMES) && !has_parameters)
            .collect();
        for &column in &unit_columns {
            let values = values.filter(|_| unit_columns.len() == 1).unwrap_or(column - 1);
            self.one_unit(column, self.rows.iter())?.clone_into(&mut units[values]);
        }
        let mut headings = Vec::new();
        for (column, name) in names.iter().enumerate() {
            let new = renamed(column, &units);
            // A unit in the user's name is not merged with the file's unit, so that the two can be compared.
            let has_unit = new.as_ref().is_some_and(|new| new.split_once(['(', '[', '_']).is_some());
            let name = new.as_ref().unwrap_or(name);
            headings.push(match () {
                () if unit_columns.binary_search(&column).is_ok() => String::new(),
                () if has_unit => name.clone(),
                () => with_unit(name, &units[column]),
            });
        }
        self.headings = headings;
        self.written =
            self.written.iter().zip(&units).map(|(original, unit)| with_unit(original, unit)).collect();
        Ok(())
    }

    /// The unit that a unit column gives for these rows, or an empty string. Fails if the rows disagree.
    pub fn one_unit<'a>(&self, column: usize, rows: impl Iterator<Item = Row<'a>>) -> Result<&'a str> {
        let mut filled = rows.filter(|row| !row.text(column).is_empty());
        let unit = filled.next().map_or("", |row| row.text(column));
        match filled.find(|row| row.text(column) != unit && key(row.text(column)) != key(unit)) {
            Some(row) => Err(self.cell_error(
                row,
                column,
                format!("is another unit than {}; give each its own file", quoted(unit)),
            )),
            None => Ok(unit),
        }
    }

    /// Refuses a text row with too many or too few fields, because its values may be in the wrong columns. A
    /// row may omit unused columns at its end, unless the separator is a space.
    pub fn check_widths(&self, last_used: usize) -> Result<()> {
        let Some(separator) = self.separator else { return Ok(()) };
        let width = self.headings.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);
        let needed = if separator == b' ' { width } else { last_used + 1 };
        let is_ragged = |row: &Row| {
            row.width() < needed
                || row.width() > self.written.len() && row.filled_width() > self.written.len()
        };
        let Some(row) = self.rows.iter().find(is_ragged) else { return Ok(()) };
        let advice = if separator == b' ' {
            "; spaces do not show which is empty, so save the file with commas"
        } else {
            ""
        };
        Err(self.error(
            row.line,
            format!("this row has {} fields and the header {}{advice}", row.width(), width.max(needed)),
        ))
    }
}
