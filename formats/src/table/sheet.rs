//! The rows of one sheet, before its header is found.

use gauges::steps::Stamps;

use super::{DecimalMark, Rows};

/// Limits a station, parameter or unit name, because [`Sheet::of_series`] sheets repeat it on every row.
pub const MAX_NAME_CHARS: usize = 60;

#[derive(Clone, Default)]
pub(crate) struct Sheet {
    /// Set only for the sheets of a workbook.
    pub name: Option<String>,
    pub rows: Rows,
    /// The decimal mark of numbers that are stored as text.
    pub decimal_mark: Option<DecimalMark>,
    /// Set if the format says whether a time marks the start or the end of its step.
    pub stamps: Option<Stamps>,
}

impl Sheet {
    /// Starts a sheet with the given header, for a format that floodcast converts to rows.
    pub fn with_header(line: usize, headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut sheet = Self { decimal_mark: Some(DecimalMark::Point), ..Self::default() };
        sheet.rows.push(line, headings);
        sheet
    }

    /// Starts a sheet for one series of a format like WaterML or ZRXP. `station` is empty if none is named.
    pub fn of_series(line: usize, station: &str, is_utc: bool) -> Self {
        Self::with_header(
            line,
            [
                if station.is_empty() { "" } else { "station_id" },
                "parameter",
                "unit",
                if is_utc { "date (UTC)" } else { "date" },
                "value",
            ],
        )
    }
}
