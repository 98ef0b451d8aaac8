//! The sheets of an xlsx workbook, as rows of text.

use std::{error::Error, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use chrono::SubsecRound;

use super::{DecimalMark, Row, document::Sheet, numbers::unambiguous};

const MAX_UNPACKED_MB: u128 = 500;
/// Empty ones before the last of a row count too.
const MAX_CELLS: usize = 50_000_000;

pub fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>, Box<dyn Error>> {
    let unpacked = zip::ZipArchive::new(Cursor::new(bytes))?.decompressed_size();
    if unpacked.is_some_and(|size| size > MAX_UNPACKED_MB * 1_000_000) {
        return Err(format!("it unpacks to more than the limit of {MAX_UNPACKED_MB} MB").into());
    }
    let (mut book, mut sheets, mut room) = (Xlsx::new(Cursor::new(bytes))?, Vec::new(), MAX_CELLS);
    let is_shown = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    };
    let names: Vec<String> =
        book.sheets_metadata().iter().filter(is_shown).map(|sheet| sheet.name.clone()).collect();
    for name in names {
        let (mut cells, mut rows, mut typed) =
            (book.worksheet_cells_reader(&name)?, Vec::<Row>::new(), Vec::new());
        while let Some(cell) = cells.next_cell()? {
            let (text, (row, column)) = (text_of(cell.get_value()), cell.get_position());
            if text.is_empty() {
                continue;
            }
            if rows.last().is_none_or(|last| last.line != row as usize + 1) {
                rows.push(Row::new(row as usize + 1, [""; 0]));
            }
            let Some(Row { cells, .. }) = rows.last_mut() else { continue };
            let skipped = (column as usize).saturating_sub(cells.len());
            room = room
                .checked_sub(skipped + 1)
                .ok_or_else(|| format!("it has more than the limit of {MAX_CELLS} cells"))?;
            cells.extend(std::iter::repeat_n("", skipped).chain([text.as_str()]));
            if matches!(cell.get_value(), DataRef::String(_) | DataRef::SharedString(_)) {
                typed.push(text);
            }
        }
        let decimal_mark = DecimalMark::shown_by(typed.iter().map(String::as_str), b';');
        sheets.push(Sheet { name: Some(name), rows, decimal_mark });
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
