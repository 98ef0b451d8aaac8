//! Tables as people save them: any usual separator and encoding, with titles, comments, a units
//! row or empty rows.

mod dates;
mod numbers;
mod text;

use std::{fmt::Display, path::PathBuf};

use csv::{ReaderBuilder, StringRecord, Trim};
pub use dates::{DateOrder, YEARS};
use gauges::Date;
pub use numbers::DecimalMark;
pub use text::TextFile;

use crate::{Error, Result, error::quoted};

/// In rising order of preference: a file of one column must not be split at a decimal comma.
const SEPARATORS: [u8; 4] = [b',', b'|', b'\t', b';'];
/// How many rows may come before the header.
const MAX_TITLE_ROWS: usize = 100;

/// What the user says of a file that is ambiguous in itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
}

pub struct Row {
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.cells == other.cells
    }

    fn filled_width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }
}

pub struct Table {
    path: PathBuf,
    pub header_line: usize,
    /// As written, with the unit from a units row added in brackets.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    spelling: Spelling,
}

/// A heading or unit with case, spaces and punctuation taken out: `Q (m³/s)` is `qm3s`.
pub fn key(heading: &str) -> String {
    // In a file of little but numbers, ³ and ² look the same as these signs of Central Europe's code page.
    let plain =
        heading.to_lowercase().replace(['³', 'ł'], "3").replace(['²', '˛'], "2").replace(['é', 'è'], "e");
    plain.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
    // Flexible reading of valid UTF-8 from memory has no way to fail.
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(std::result::Result::ok);
    let row = |cells: StringRecord| {
        // The reader's position lies before any empty lines that it skipped.
        let (line, byte) = cells.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        Row { line: line + text.as_bytes()[byte..].iter().take_while(|&&b| b == b'\n').count(), cells }
    };
    records.map(row).filter(|row| row.filled_width() > 0)
}

impl Table {
    /// The header is the early row with the most headings that `is_known`. `expected` describes it.
    pub fn read(
        file: &TextFile,
        spelling: Spelling,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let known = |row: &Row| row.cells.iter().filter(|cell| is_known(cell)).count();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            rows(&file.text, separator).take(MAX_TITLE_ROWS).map(move |row| (separator, row))
        });
        let best =
            candidates.max_by_key(|(_, row)| (known(row), row.cells.len(), std::cmp::Reverse(row.line)));
        let Some((separator, header)) = best.filter(|(_, row)| known(row) > 0) else {
            return Err(match file.text.lines().enumerate().find(|(_, line)| !line.trim().is_empty()) {
                Some((index, line)) => Error::at_line(
                    &file.path,
                    index + 1,
                    format!("expected a header with {expected}, found {}", quoted(line)),
                ),
                None => Error::in_file(&file.path, "the file is empty"),
            });
        };
        let mut table = Self {
            path: file.path.clone(),
            header_line: header.line,
            headings: header.cells.iter().map(str::to_owned).collect(),
            rows: rows(&file.text, separator).filter(|row| row.line > header.line).collect(),
            spelling,
        };
        table.take_units_row();
        table.rows.retain(|row| !row.text(0).starts_with('#') && row.cells != header.cells);
        let width = header.filled_width();
        if let Some(row) =
            table.rows.iter().find(|row| row.filled_width() > header.cells.len() || row.cells.len() < width)
        {
            return Err(table
                .error(row.line, format!("this row has {} fields and the header {width}", row.cells.len())));
        }
        if table.rows.is_empty() {
            return Err(table.error(header.line, "no rows follow the header"));
        }
        let cells = table.rows.iter().flat_map(|row| &row.cells);
        table.spelling.decimal_mark =
            spelling.decimal_mark.or_else(|| DecimalMark::shown_by(cells, separator));
        Ok(table)
    }

    fn take_units_row(&mut self) {
        let is_units = |row: &Row| {
            let has_value = row.cells.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()));
            !has_value && row.cells.iter().any(crate::quantity::is_unit)
        };
        if self.rows.first().is_some_and(is_units) {
            for (heading, unit) in self.headings.iter_mut().zip(&self.rows.remove(0).cells) {
                if !key(unit).is_empty() && !key(heading).ends_with(&key(unit)) {
                    *heading = format!("{heading} ({unit})");
                }
            }
        }
    }

    pub fn error(&self, line: usize, cause: impl Display) -> Error {
        Error::at_line(&self.path, line, cause)
    }

    pub fn cell_error(&self, row: &Row, column: usize, cause: impl Display) -> Error {
        self.error(
            row.line,
            format!("{} in column {} {cause}", quoted(row.text(column)), quoted(&self.headings[column])),
        )
    }

    /// The one column whose heading `is_wanted`, if any. `what` names it in the error for two.
    pub fn column(&self, what: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Option<usize>> {
        let mut found = self.headings.iter().enumerate().filter(|(_, heading)| is_wanted(heading));
        match (found.next(), found.next()) {
            (Some((_, first)), Some((_, second))) => Err(self.error(
                self.header_line,
                format!(
                    "columns {} and {} could both be the {what}; rename one",
                    quoted(first),
                    quoted(second)
                ),
            )),
            (first, _) => Ok(first.map(|(column, _)| column)),
        }
    }

    /// `None` for an empty cell or a word that means missing.
    pub fn number(&self, row: &Row, column: usize) -> Result<Option<f64>> {
        numbers::parse(row.text(column), self.spelling.decimal_mark)
            .map_err(|cause| self.cell_error(row, column, cause))
    }

    /// The date of every row. One date that shows the order of day and month settles it for all.
    pub fn dates(&self, column: usize) -> Result<Vec<Date>> {
        let order = self
            .spelling
            .date_order
            .or_else(|| self.rows.iter().find_map(|row| DateOrder::shown_by(row.text(column))));
        let parse = |row: &Row| {
            dates::parse(row.text(column), order).map_err(|cause| self.cell_error(row, column, cause))
        };
        self.rows.iter().map(parse).collect()
    }
}

/// Whether a heading is one of `names`, whatever stands in brackets behind it.
pub fn is_named(heading: &str, names: &[&str]) -> bool {
    names.contains(&key(heading.split(['(', '[']).next().unwrap_or_default()).as_str())
}
