//! Reads a list of dated floods.

use gauges::Date;

use crate::{
    Document, FormatOptions, Result,
    table::{Table, is_named},
};

const START: [&str; 7] = ["date", "start", "startdate", "from", "began", "datum", "fecha"];
const END: [&str; 4] = ["end", "enddate", "to", "ended"];

/// Returns the first day of each flood, and its last day if the file gives one.
pub fn read_events(document: Document, format: &FormatOptions) -> Result<Vec<(Date, Option<Date>)>> {
    let mut table = Table::read(document, format, "date, and optionally end", |heading| {
        is_named(heading, &START) || is_named(heading, &END)
    })?;
    let start = table
        .first_named("date", &START)?
        .ok_or_else(|| table.error(table.header_line, "there is no column date"))?;
    let mut events: Vec<_> = table.dates(start)?.into_iter().map(|date| (date, None)).collect();
    if let Some(end) = table.first_named("end", &END)? {
        let ended: Vec<usize> =
            (0..events.len()).filter(|&index| !table.rows.row(index).text(end).is_empty()).collect();
        table.rows.retain(|row| !row.text(end).is_empty());
        for ((index, last), row) in ended.into_iter().zip(table.dates(end)?).zip(table.rows.iter()) {
            if last < events[index].0 {
                return Err(table.cell_error(row, end, "is before the flood's start"));
            }
            events[index].1 = Some(last);
        }
    }
    Ok(events)
}
