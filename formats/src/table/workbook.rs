//! The sheets of an xlsx workbook, as rows of text.

use std::{collections::BTreeMap, error::Error, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use chrono::{Datelike, SubsecRound};

use super::{DecimalMark, Rows, Sheet, numbers::unambiguous};
use crate::dates::is_date;

const MAX_UNPACKED_MB: u128 = 500;
/// Empty cells count too, if a filled cell follows them in the row.
const MAX_CELLS: usize = 50_000_000;
/// A longer text counts as several cells towards the limit.
const BYTES_PER_CELL: usize = 20;

pub fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>, Box<dyn Error>> {
    let archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        return Err("it is another kind of ZIP archive; unpack it, and give the files that it holds".into());
    }
    if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_MB * 1_000_000) {
        return Err(format!("it unpacks to more than the limit of {MAX_UNPACKED_MB} MB").into());
    }
    let (mut book, mut sheets, mut cells_left) = (Xlsx::new(Cursor::new(bytes))?, Vec::new(), MAX_CELLS);
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    };
    let names: Vec<String> =
        book.sheets_metadata().iter().filter(is_shown).map(|sheet| sheet.name.clone()).collect();
    for name in names {
        let (mut cells, mut rows, mut text_cells) =
            (book.worksheet_cells_reader(&name)?, Rows::default(), Rows::default());
        let (mut line, mut texts, mut dates) = (0, Vec::new(), BTreeMap::<u32, DateColumn>::new());
        while let Some(cell) = cells.next_cell()? {
            let (text, (row, column)) = (text_of(cell.get_value()), cell.get_position());
            if text.is_empty() {
                continue;
            }
            if line != row as usize + 1 {
                rows.push(std::mem::replace(&mut line, row as usize + 1), texts.drain(..));
            }
            let skipped = (column as usize).saturating_sub(texts.len());
            // Long texts count extra, because many cells can refer to one shared string.
            cells_left = cells_left
                .checked_sub(skipped + text.len().div_ceil(BYTES_PER_CELL))
                .ok_or_else(|| format!("it has more than the limit of {MAX_CELLS} cells"))?;
            if matches!(cell.get_value(), DataRef::String(_) | DataRef::SharedString(_)) {
                text_cells.push(line, [&text]);
            }
            dates.entry(column).or_default().add(cell.get_value(), &text);
            texts.extend(std::iter::repeat_n(String::new(), skipped).chain([text]));
        }
        rows.push(line, texts);
        if let Some(text) = dates.into_values().find_map(DateColumn::half_swapped) {
            return Err(format!(
                "in the sheet {name:?}, dates such as {text} are text, and only those up to the 12th are date cells. \
                 The spreadsheet program has probably swapped the day and the month of those cells. Import the \
                 original file, or write all dates like 2024-01-31"
            )
            .into());
        }
        sheets.push(Sheet {
            name: Some(name),
            rows,
            decimal_mark: DecimalMark::infer(&text_cells, b';'),
            stamps: None,
        });
    }
    Ok(sheets)
}

/// A spreadsheet program that expects the other order of day and month swaps them where it can, and leaves the other
/// dates as text.
#[derive(Default)]
struct DateColumn {
    /// The first date that is text with the year last, and whose day is above 12.
    text: Option<String>,
    has_swappable_cell: bool,
    has_late_cell: bool,
}

impl DateColumn {
    fn add(&mut self, value: &DataRef, text: &str) {
        match value {
            DataRef::DateTime(time) if time.as_f64() >= 1.0 => {
                let date = time.as_datetime().unwrap_or_default();
                self.has_late_cell |= date.day() > 12;
                self.has_swappable_cell |= date.day() != date.month();
            }
            DataRef::String(_) | DataRef::SharedString(_) if self.text.is_none() && is_date(text) => {
                let parts = text.split(['/', '.', '-']).take(2).map(|part| part.parse::<u8>().ok());
                let is_late = parts
                    .collect::<Option<Vec<_>>>()
                    .is_some_and(|parts| parts.iter().any(|&part| part > 12));
                self.text = is_late.then(|| text.to_owned());
            }
            _ => {}
        }
    }

    fn half_swapped(self) -> Option<String> {
        self.text.filter(|_| self.has_swappable_cell && !self.has_late_cell)
    }
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => unambiguous(*number),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().to_owned()
        }
        DataRef::SharedString(text) => text.trim().to_owned(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) => {
            let form = if time.as_f64() < 1.0 { "%T" } else { "%F %T" };
            time.as_datetime().map_or_else(
                || time.as_f64().to_string(),
                |time| time.round_subsecs(0).format(form).to_string(),
            )
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
