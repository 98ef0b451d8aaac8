//! The sheets of an xlsx workbook, as rows of text.

use std::{error::Error, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use chrono::SubsecRound;

use super::{DecimalMark, Rows, Sheet, numbers::unambiguous};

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
        let (mut line, mut texts) = (0, Vec::new());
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
            texts.extend(std::iter::repeat_n(String::new(), skipped).chain([text]));
        }
        rows.push(line, texts);
        sheets.push(Sheet {
            name: Some(name),
            rows,
            decimal_mark: DecimalMark::infer(&text_cells, b';'),
            stamps: None,
        });
    }
    Ok(sheets)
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
