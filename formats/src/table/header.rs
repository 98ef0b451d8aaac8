//! Finds the separator and the header row of each table in a document.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};

use super::{Content, Document, FormatOptions, Row, Rows, Sheet, Table};
use crate::{Error, Result, dates::is_date, error::quoted};

/// Later separators are preferred, so that a file of one column is not split at a decimal comma.
const SEPARATORS: [u8; 5] = [b' ', b',', b'|', b'\t', b';'];
/// How many rows may come before the header.
const MAX_TITLE_ROWS: usize = 100;
/// Dates are searched for in this many columns, from the left.
const DATE_COLUMNS: usize = 12;

/// Where a table starts, as the index of a row.
#[derive(Clone, Copy)]
pub(super) enum TableStart {
    Header(usize),
    /// The table has no header. `dates` is the column of its dates.
    NoHeader {
        row: usize,
        dates: usize,
    },
}

struct HeaderMatch {
    start: TableStart,
    /// The number of recognised headings.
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

/// Splits a space-separated row into cells. A unit in brackets stays with the word before it.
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

/// Finds the header: the early row with the most known headings. If it has fewer than two, it must be
/// directly above the dates.
fn find(rows: &Rows, is_known: &impl Fn(&str) -> bool) -> Option<HeaderMatch> {
    let early = || rows.iter().take(MAX_TITLE_ROWS).enumerate();
    let is_data = |row: Row| row.cells().take(DATE_COLUMNS).any(|cell| is_date(cell) && !is_known(cell));
    let known = |row: Row| if is_data(row) { 0 } else { row.cells().filter(|cell| is_known(cell)).count() };
    let (most, _, Reverse(best)) =
        early().map(|(index, row)| (known(row), row.width(), Reverse(index))).max()?;
    let by_headings =
        Some(HeaderMatch { start: TableStart::Header(best), known: most, is_above_dates: false });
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
    // Rows of units and statistics may lie between the header and the data.
    let header = [
        Some(best).filter(|&best| most > 0 && best < row && row - best <= 3 && (best..row).all(is_headings)),
        row.checked_sub(1),
    ];
    let header = header.into_iter().flatten().find(|&index| is_headings(index));
    Some(HeaderMatch {
        start: header.map_or(TableStart::NoHeader { row, dates }, TableStart::Header),
        known: most,
        is_above_dates: true,
    })
}

fn split(text: &str, is_known: &impl Fn(&str) -> bool) -> (Sheet, u8) {
    let rank = |&separator: &u8| {
        let early = rows(text, separator, Rows::default(), MAX_TITLE_ROWS);
        let HeaderMatch { start, known, is_above_dates } = find(&early, is_known)?;
        // A title's words can look like headings, so the space is chosen only if no other separator works.
        let (width, is_not_space) =
            (if let TableStart::Header(row) = start { early.row(row).width() } else { 0 }, separator != b' ');
        let has_header = known > 1 || is_above_dates && width > 0;
        Some((
            has_header && is_not_space,
            known > 1,
            is_above_dates,
            if is_above_dates { 0 } else { known },
            is_not_space,
            if is_above_dates { 0 } else { width },
        ))
    };
    let best = SEPARATORS
        .into_iter()
        .filter_map(|separator| Some((rank(&separator)?, separator)))
        .max_by_key(|found| found.0);
    let separator = best.map_or(b',', |found| found.1);
    // Allocate everything at once, because a growing buffer would briefly need two copies.
    let [lines, separators] =
        [b'\n', separator].map(|mark| text.bytes().filter(|&byte| byte == mark).count() + 1);
    let storage = Rows::with_capacity(text.len(), lines + separators, lines);
    (Sheet { rows: rows(text, separator, storage, usize::MAX), ..Sheet::default() }, separator)
}

impl Table {
    /// Reads a document that must hold one table, with no short rows. See [`Self::read_all`].
    pub fn read(
        document: Document,
        format: &FormatOptions,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        Self::only(Self::read_all(document, format, expected, is_known)?)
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

    /// Reads a document's tables. There is at least one, and none is empty. `is_known` recognises headings,
    /// and `expected` describes them in errors.
    pub fn read_all(
        document: Document,
        format: &FormatOptions,
        expected: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>> {
        let Document { path, content } = document;
        let is_known = |cell: &str| is_known(format.renaming([cell]).unwrap_or(cell));
        let (mut sheets, separator) = match content {
            Content::Sheets(sheets) => (sheets, None),
            Content::Text(text) => {
                let (sheet, separator) = split(&text, &is_known);
                (vec![sheet], Some(separator))
            }
        };
        if let Some(wanted) =
            format.sheet.as_ref().filter(|_| sheets.iter().any(|sheet| sheet.name.is_some()))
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
        let found: Vec<Option<HeaderMatch>> =
            sheets.iter().map(|sheet| find(&sheet.rows, &is_known)).collect();
        // A sheet of notes may contain one known word. It is ignored if another sheet has more.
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
            Some(Self::new(path.clone(), sheet, start, separator, format))
        });
        let (mut tables, empty): (Vec<_>, Vec<_>) =
            tables.collect::<Result<Vec<_>>>()?.into_iter().partition(|table| !table.rows.is_empty());
        if tables.is_empty() {
            let cause = if format.only.is_empty() {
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
