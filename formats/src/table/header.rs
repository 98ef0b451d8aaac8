//! Finding the tables in a document: the separator and the header row.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};

use super::{
    Document, Row, Rows, Spelling, Table,
    dates::is_date,
    document::{Content, Sheet},
};
use crate::{Error, Result, error::quoted};

/// In rising order of preference: a file of one column must not be split at a decimal comma.
const SEPARATORS: [u8; 5] = [b' ', b',', b'|', b'\t', b';'];
/// How many rows may come before the header.
const MAX_TITLE_ROWS: usize = 100;
/// Dates are looked for in so many columns.
const DATE_COLUMNS: usize = 12;

/// Where a table starts, as the index of a row.
#[derive(Clone, Copy)]
pub(super) enum Start {
    Header(usize),
    /// It has no header, and dates in this column.
    Bare {
        row: usize,
        dates: usize,
    },
}

struct Found {
    start: Start,
    /// How many of its headings.
    known: usize,
    is_above_dates: bool,
}

fn rows(text: &str, separator: u8, mut rows: Rows, most: usize) -> Rows {
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    let mut cells = StringRecord::new();
    // Flexible reading of valid UTF-8 from memory has no way to fail.
    while rows.len() < most && reader.read_record(&mut cells).unwrap_or(false) {
        // The reader's position lies before any empty lines that it skipped.
        let (line, byte) = cells.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        let line = line + text.as_bytes()[byte..].iter().take_while(|&&b| b == b'\n').count();
        if separator != b' ' {
            rows.push(line, cells.iter().map(str::trim));
        } else if cells.as_slice().contains(['(', '[']) {
            rows.push(line, joined_words(&cells));
        } else {
            rows.push(line, cells.iter().flat_map(str::split_whitespace));
        }
    }
    rows
}

/// Between columns that are lined up with spaces, a unit in brackets belongs to the word before it.
fn joined_words(words: &StringRecord) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for word in words.iter().map(str::trim).filter(|word| !word.is_empty()) {
        match cells.last_mut() {
            Some(last) if word.starts_with(['(', '[']) && !last.ends_with([')', ']']) => *last += word,
            _ => cells.push(word.to_owned()),
        }
    }
    cells
}

/// The header is the early row with the most known headings. With fewer than two, it must stand right above the dates.
fn find(rows: &Rows, is_known: &impl Fn(&str) -> bool) -> Option<Found> {
    let early = || rows.iter().take(MAX_TITLE_ROWS).enumerate();
    let is_data = |row: Row| row.cells().take(DATE_COLUMNS).any(|cell| is_date(cell) && !is_known(cell));
    let known = |row: Row| if is_data(row) { 0 } else { row.cells().filter(|cell| is_known(cell)).count() };
    let (most, _, Reverse(best)) =
        early().map(|(index, row)| (known(row), row.width(), Reverse(index))).max()?;
    let by_headings = Some(Found { start: Start::Header(best), known: most, is_above_dates: false });
    if most > 1 {
        return by_headings;
    }
    let dated = |column| early().filter(move |(_, row)| row.width() > 1 && is_date(row.text(column)));
    let dates = (0..DATE_COLUMNS).max_by_key(|&column| (dated(column).count(), Reverse(column)))?;
    let Some((row, first)) = dated(dates).next() else { return by_headings.filter(|_| most > 0) };
    let is_headings = |index: usize| {
        let above = rows.row(index);
        above.width() >= first.filled_width()
            && !above.cells().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()) && !is_known(cell))
    };
    // Rows of units and statistics may lie between.
    let header = [
        Some(best).filter(|&best| most > 0 && best < row && row - best <= 3 && (best..row).all(is_headings)),
        row.checked_sub(1),
    ];
    let header = header.into_iter().flatten().find(|&index| is_headings(index));
    Some(Found {
        start: header.map_or(Start::Bare { row, dates }, Start::Header),
        known: most,
        is_above_dates: true,
    })
}

fn split(text: &str, is_known: &impl Fn(&str) -> bool) -> (Sheet, u8) {
    let rank = |&separator: &u8| {
        let early = rows(text, separator, Rows::default(), MAX_TITLE_ROWS);
        let Found { start, known, is_above_dates } = find(&early, is_known)?;
        // A title's words can pass for headings, so spaces count only where nothing else does.
        let (width, is_marked) =
            (if let Start::Header(row) = start { early.row(row).width() } else { 0 }, separator != b' ');
        let is_headed = known > 1 || is_above_dates && width > 0;
        Some((
            is_headed && is_marked,
            known > 1,
            is_above_dates,
            if is_above_dates { 0 } else { known },
            is_marked,
            if is_above_dates { 0 } else { width },
        ))
    };
    let best = SEPARATORS
        .into_iter()
        .filter_map(|separator| Some((rank(&separator)?, separator)))
        .max_by_key(|found| found.0);
    let separator = best.map_or(b',', |found| found.1);
    // Room is made at once, since growing would hold two copies.
    let [lines, separators] =
        [b'\n', separator].map(|mark| text.bytes().filter(|&byte| byte == mark).count() + 1);
    let room = Rows::with_capacity(text.len(), lines + separators, lines);
    (Sheet { rows: rows(text, separator, room, usize::MAX), ..Sheet::default() }, separator)
}

impl Table {
    /// The one table of a document, with every field in every row. See [`Self::read_all`].
    pub fn read(
        document: Document,
        spelling: &Spelling,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        Self::only(Self::read_all(document, spelling, expected, is_known)?)
    }

    pub fn only(mut tables: Vec<Self>) -> Result<Self> {
        if tables.len() > 1 {
            return Err(Self::too_many(&tables));
        }
        let table = tables.remove(0);
        table.check_widths(table.headings.iter().rposition(|heading| !heading.is_empty()).unwrap_or(0))?;
        Ok(table)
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

    /// At least one, each with a row or more. `expected` describes the headings that `is_known`.
    pub fn read_all(
        document: Document,
        spelling: &Spelling,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>> {
        let Document { path, content } = document;
        let is_known = |cell: &str| is_known(spelling.renaming([cell]).unwrap_or(cell));
        let (mut sheets, separator) = match content {
            Content::Sheets(sheets) => (sheets, None),
            Content::Text(text) => {
                let (sheet, separator) = split(&text, &is_known);
                (vec![sheet], Some(separator))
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
        let found: Vec<Option<Found>> = sheets.iter().map(|sheet| find(&sheet.rows, &is_known)).collect();
        // A sheet of notes may hold one known word, and is no table beside one with more.
        let Some(needed) = found.iter().flatten().map(|found| found.known.min(2)).max() else {
            return Err(match sheets.iter().find_map(|sheet| sheet.rows.first()) {
                Some(row) => {
                    let found = quoted(&row.cells().collect::<Vec<_>>().join(", "));
                    Error::at_line(
                        &path,
                        row.line,
                        format!("expected a header with {expected}, found {found}"),
                    )
                }
                None => Error::in_file(&path, "the file is empty"),
            });
        };
        let unheaded = sheets.iter().zip(&found).filter(|(_, found)| {
            found.as_ref().is_some_and(|found| found.is_above_dates && found.known < needed)
        });
        let notes: Vec<String> = unheaded
            .filter_map(|(sheet, _)| sheet.name.as_deref())
            .map(|name| {
                format!("sheet {} has dates but no header that is known, and is not used", quoted(name))
            })
            .collect();
        let tables = sheets.into_iter().zip(found).filter_map(|(sheet, found)| {
            let start = found.filter(|found| found.known >= needed)?.start;
            Some(Self::new(path.clone(), sheet, start, separator, spelling))
        });
        let (mut tables, empty): (Vec<_>, Vec<_>) =
            tables.collect::<Result<Vec<_>>>()?.into_iter().partition(|table| !table.rows.is_empty());
        if tables.is_empty() {
            let cause = if spelling.only.is_empty() {
                "no rows follow the header"
            } else {
                "no row has the text that is asked for"
            };
            Err(empty[0].error(empty[0].header_line, cause))
        } else {
            tables[0].notes.extend(notes);
            Ok(tables)
        }
    }
}
