//! Reads a rating table.

use gauges::{Date, Gauge, Rating};

use crate::{
    Document, ReadOptions, Result,
    quantity::{Column, DAILY_FLOW, LEVEL},
    table::Table,
};

/// Returns the rating, and notes on how the columns were interpreted.
pub fn read_rating(
    document: Document,
    gauge: &Gauge,
    valid_from: Option<Date>,
    options: &ReadOptions,
) -> Result<(Rating, Vec<String>)> {
    let expected = "level_m and discharge_m3s";
    let table = Table::read(document, &options.format, expected, |heading| {
        LEVEL.is_heading(heading) || DAILY_FLOW.is_heading(heading)
    })?;
    let Some(columns) = LEVEL.find(&table, options)?.zip(DAILY_FLOW.find(&table, options)?) else {
        return Err(
            table.error(table.header_line, format!("expected the columns {expected}, each with its unit"))
        );
    };
    let (columns, mut rows) = (<[_; 2]>::from(columns), Vec::new());
    columns.iter().try_for_each(|column| column.require_unit(&table, options, Vec::new))?;
    for row in table.rows.iter() {
        let [level, flow] = columns.each_ref().map(|column| {
            let value = |written| {
                let value = column.unit.convert(written, Some(gauge.area_km2));
                column
                    .variable()
                    .check(value, Some(gauge.area_km2))
                    .map_err(|cause| table.cell_error(row, column.index, cause))
            };
            table.number(row, column.index)?.map(value).transpose()
        });
        rows.extend(level?.zip(flow?).map(<[f64; 2]>::from));
    }
    let rating = Rating::new(rows, valid_from).map_err(|cause| table.error(table.header_line, cause))?;
    Ok((rating, columns.iter().map(Column::note).collect()))
}
