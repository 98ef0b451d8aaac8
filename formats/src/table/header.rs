//! Finding the tables in a document: the separator, the header row and any row of units.

use std::{cmp::Reverse, path::PathBuf};

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{
    DecimalMark, Document, Row, Spelling, Table,
    document::{Content, Sheet},
    key,
};
use crate::{Error, Result, error::quoted, unit::is_unit};

/// In rising order of preference: a file of one column must not be split at a decimal comma.
const SEPARATORS: [u8; 5] = [b' ', b',', b'|', b'\t', b';'];
/// How many rows may come before the header.
const MAX_TITLE_ROWS: usize = 100;

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).trim(Trim::All).delimiter(separator);
    // Flexible reading of valid UTF-8 from memory has no way to fail.
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(std::result::Result::ok);
    let row = move |cells: StringRecord| {
        // The reader's position lies before any empty lines that it skipped.
        let (line, byte) = cells.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        let line = line + text.as_bytes()[byte..].iter().take_while(|&&b| b == b'\n').count();
        if separator == b' ' { Row::new(line, joined_words(&cells)) } else { Row { line, cells } }
    };
    records.map(row).filter(|row| row.filled_width() > 0)
}

/// Between columns that are lined up with spaces, a unit in brackets belongs to the word before it.
fn joined_words(words: &StringRecord) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for word in words.iter().filter(|word| !word.is_empty()) {
        match cells.last_mut() {
            Some(last) if word.starts_with(['(', '[']) && !last.ends_with([')', ']']) => *last += word,
            _ => cells.push(word.to_owned()),
        }
    }
    cells
}

impl Spelling {
    fn renamed<'a>(&'a self, heading: &'a str) -> &'a str {
        let renaming = self.column.iter().find(|(old, _)| old.to_lowercase() == heading.to_lowercase());
        renaming.map_or(heading, |(_, new)| new)
    }
}

impl Table {
    /// The one table of a document. See [`Self::read_all`].
    pub fn read(
        document: Document,
        spelling: &Spelling,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut tables = Self::read_all(document, spelling, expected, is_known)?;
        if tables.len() > 1 { Err(Self::too_many(&tables)) } else { Ok(tables.remove(0)) }
    }

    pub fn too_many(tables: &[Self]) -> Error {
        let names: Vec<String> =
            tables.iter().filter_map(|table| table.sheet.as_deref()).map(quoted).collect();
        let cause = if names.is_empty() {
            "it holds several sites; give one at a time".to_owned()
        } else {
            format!("the sheets {} all hold data; choose one with --sheet", names.join(", "))
        };
        Error::in_file(&tables[0].path, cause)
    }

    /// At least one. A header is the early row with the most headings that `is_known`, and
    /// `expected` describes it.
    pub fn read_all(
        document: Document,
        spelling: &Spelling,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>> {
        let Document { path, content } = document;
        let known = |row: &Row| row.cells.iter().filter(|cell| is_known(spelling.renamed(cell))).count();
        let rank = |row: &Row| (known(row), row.cells.len(), Reverse(row.line));
        let (mut sheets, separator) = match content {
            Content::Sheets(sheets) => (sheets, None),
            Content::Text(text) => {
                let best = |&separator: &u8| {
                    let (known, width, _) =
                        rows(&text, separator).take(MAX_TITLE_ROWS).map(|row| rank(&row)).max()?;
                    // A title's words can pass for headings, so spaces count only where nothing else does.
                    Some((separator != b' ' && known > 1, known, separator != b' ', width))
                };
                let separator = SEPARATORS.into_iter().max_by_key(best).unwrap_or(b',');
                (vec![Sheet { rows: rows(&text, separator).collect(), ..Sheet::default() }], Some(separator))
            }
        };
        if let Some(wanted) =
            spelling.sheet.as_ref().filter(|_| sheets.iter().any(|sheet| sheet.name.is_some()))
        {
            let names: Vec<String> =
                sheets.iter().filter_map(|sheet| sheet.name.as_deref()).map(quoted).collect();
            sheets.retain(|sheet| sheet.name.as_ref() == Some(wanted));
            if sheets.is_empty() {
                return Err(Error::in_file(
                    &path,
                    format!("there is no sheet {}, only {}", quoted(wanted), names.join(", ")),
                ));
            }
        }
        let header = |sheet: &Sheet| {
            let (index, row) =
                sheet.rows.iter().take(MAX_TITLE_ROWS).enumerate().max_by_key(|(_, row)| rank(row))?;
            Some((index, known(row)))
        };
        // A sheet of notes may hold one known word, and is no table beside one with more.
        let needed = sheets.iter().filter_map(|sheet| Some(header(sheet)?.1)).max().unwrap_or(0).min(2);
        if needed == 0 {
            return Err(match sheets.iter().find_map(|sheet| sheet.rows.first()) {
                Some(row) => {
                    let found = quoted(&row.cells.iter().collect::<Vec<_>>().join(", "));
                    Error::at_line(
                        &path,
                        row.line,
                        format!("expected a header with {expected}, found {found}"),
                    )
                }
                None => Error::in_file(&path, "the file is empty"),
            });
        }
        let headed = sheets
            .into_iter()
            .filter_map(|sheet| Some((header(&sheet).filter(|found| found.1 >= needed)?.0, sheet)));
        let tables =
            headed.map(|(index, sheet)| Self::under_header(path.clone(), sheet, index, separator, spelling));
        let (tables, empty): (Vec<_>, Vec<_>) =
            tables.collect::<Result<Vec<_>>>()?.into_iter().partition(|table| !table.rows.is_empty());
        if tables.is_empty() {
            Err(empty[0].error(empty[0].header_line, "no rows follow the header"))
        } else {
            Ok(tables)
        }
    }

    fn under_header(
        path: PathBuf,
        mut sheet: Sheet,
        index: usize,
        separator: Option<u8>,
        spelling: &Spelling,
    ) -> Result<Self> {
        let rows = sheet.rows.split_off(index + 1);
        let header = sheet.rows.remove(index);
        let mut table = Self {
            path,
            sheet: sheet.name,
            header_line: header.line,
            headings: header.cells.iter().map(|heading| spelling.renamed(heading).to_owned()).collect(),
            rows,
            spelling: spelling.clone(),
        };
        table.take_units_row();
        let is_rule = |row: &Row| row.cells.iter().all(|cell| cell.chars().all(|c| "-=".contains(c)));
        table.rows.retain(|row| !row.text(0).starts_with('#') && row.cells != header.cells && !is_rule(row));
        table.take_unit_column()?;
        let mut shown = sheet.decimal_mark;
        if let Some(separator) = separator {
            // In text, a field too many or too few may have shifted all the others.
            let width = header.filled_width();
            let is_ragged = |row: &&Row| row.filled_width() > header.cells.len() || row.cells.len() < width;
            if let Some(row) = table.rows.iter().find(is_ragged) {
                return Err(table.error(
                    row.line,
                    format!("this row has {} fields and the header {width}", row.cells.len()),
                ));
            }
            shown = DecimalMark::shown_by(table.rows.iter().flat_map(|row| &row.cells), separator);
        }
        table.spelling.decimal = spelling.decimal.or(shown);
        Ok(table)
    }

    /// It gives the unit of the column before it.
    fn take_unit_column(&mut self) -> Result<()> {
        let is_units =
            |heading: &String| super::is_named(heading, &["unit", "units", "einheit", "unite", "unidad"]);
        for column in
            (1..self.headings.len()).filter(|&column| is_units(&self.headings[column])).collect::<Vec<_>>()
        {
            let mut filled = self.rows.iter().filter(|row| !row.text(column).is_empty());
            let Some(unit) = filled.next().map(|row| row.text(column)) else { continue };
            if let Some(row) = filled.find(|row| key(row.text(column)) != key(unit)) {
                return Err(self.cell_error(
                    row,
                    column,
                    format!("is another unit than {}; give each its own file", quoted(unit)),
                ));
            }
            if !key(&self.headings[column - 1]).ends_with(&key(unit)) {
                self.headings[column - 1] = format!("{} ({unit})", self.headings[column - 1]);
            }
            self.headings[column].clear();
        }
        Ok(())
    }

    fn take_units_row(&mut self) {
        let is_units = |row: &Row| {
            let has_value = row.cells.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()));
            !has_value && (row.cells.iter().any(is_unit) || row.text(0) == "#")
        };
        if self.rows.first().is_some_and(is_units) {
            for (heading, unit) in self.headings.iter_mut().zip(&self.rows.remove(0).cells) {
                let says_it = heading
                    .split(['(', '[', '_', ' '])
                    .skip(1)
                    .map(key)
                    .collect::<String>()
                    .ends_with(&key(unit));
                if !heading.is_empty() && !says_it {
                    *heading = format!("{heading} ({unit})");
                }
            }
        }
    }
}
