//! Tables as people save them: text with any usual separator and encoding, or a workbook, with titles,
//! comments, a units row or empty rows.

pub mod agencies;
pub mod dates;
mod document;
mod header;
mod numbers;
mod spelling;
mod text;
mod workbook;

use std::{borrow::Cow, fmt::Display, path::PathBuf};

use csv::StringRecord;
pub use dates::{Stamp, YEARS};
pub use document::Document;
pub(crate) use document::{Content, Sheet};
use gauges::Date;
pub use numbers::unambiguous;
pub use spelling::{DateOrder, DecimalMark, Spelling};
pub use text::TextFile;

use crate::{Error, Result, error::quoted};

/// In falling order of preference: a `Date` beside a `Time` or a `Day` is not in doubt.
const DATE_NAMES: [&str; 13] = [
    "date",
    "datetime",
    "timestamp",
    "dateutc",
    "datetimeutc",
    "datum",
    "fecha",
    "dateheure",
    "zeitpunkt",
    "yyyymmdd",
    "data",
    "time",
    "day",
];
const TIME_NAMES: [&str; 11] = [
    "time",
    "timeutc",
    "timegmt",
    "timelocal",
    "localtime",
    "hour",
    "hhmm",
    "uhrzeit",
    "zeit",
    "heure",
    "hora",
];
const PART_NAMES: [&[&str]; 3] = [
    &["year", "yr", "yyyy", "jahr", "annee", "ano"],
    &["month", "mnth", "mon", "mo", "mm", "monat", "mois", "mes"],
    &["day", "dy", "dd", "tag", "jour", "dia"],
];

#[derive(Clone)]
pub struct Row {
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    pub fn new(line: usize, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { line, cells: cells.into_iter().collect() }
    }

    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter()
    }

    fn filled_width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }
}

pub struct Table {
    path: PathBuf,
    /// Its name in a workbook.
    pub sheet: Option<String>,
    pub header_line: usize,
    /// As written, with the unit from a units row added in brackets.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    pub spelling: Spelling,
}

/// Where a table says when: a date or its year, month and day, and perhaps a time.
pub struct When {
    date: Vec<usize>,
    time: Option<usize>,
}

impl When {
    pub fn has(&self, column: usize) -> bool {
        self.date.contains(&column) || self.time == Some(column)
    }

    pub fn is_timed(&self, row: &Row) -> bool {
        self.time.is_some_and(|column| !row.text(column).is_empty()) || row.text(self.date[0]).contains(':')
    }

    pub fn is_heading(heading: &str) -> bool {
        is_named(heading, &DATE_NAMES) || PART_NAMES.iter().any(|names| is_named(heading, names))
    }
}

/// The headings that can only be a gauge's id, and then these, in falling order of preference.
pub fn id_headings(further: &[&'static str]) -> Vec<&'static str> {
    let sure = [
        "gaugeid",
        "stationid",
        "siteid",
        "siteno",
        "stationno",
        "stationnumber",
        "stationcode",
        "codestation",
    ];
    [&sure, further].concat()
}

/// A heading or unit with case, accents, spaces and punctuation taken out: `Q (m³/s)` is `qm3s`.
pub fn key(heading: &str) -> String {
    let plain = |letter| match letter {
        // In a file of little but numbers, ³ and ² look the same as these signs of Central Europe's code page.
        '³' | 'ł' => '3',
        '²' | '˛' => '2',
        '¹' => '1',
        'é' | 'è' | 'ê' => 'e',
        'á' | 'ã' | 'ä' => 'a',
        'ó' | 'ö' => 'o',
        'û' | 'ü' => 'u',
        'í' => 'i',
        'ç' => 'c',
        'ñ' => 'n',
        other => other,
    };
    heading.to_lowercase().replace('ß', "ss").chars().map(plain).filter(char::is_ascii_alphanumeric).collect()
}

/// A heading's name, and what stands in brackets behind it.
pub fn name_and_brackets(heading: &str) -> (&str, &str) {
    let (name, rest) = heading.split_at(heading.find(['(', '[']).unwrap_or(heading.len()));
    (name.trim(), rest)
}

/// Whether a heading is one of `names`, whatever stands in brackets behind it.
pub fn is_named(heading: &str, names: &[&str]) -> bool {
    names.contains(&key(name_and_brackets(heading).0).as_str())
}

impl Table {
    pub fn error(&self, line: usize, cause: impl Display) -> Error {
        let sheet =
            self.sheet.as_deref().map_or(String::new(), |name| format!("in sheet {}, ", quoted(name)));
        Error::at_line(&self.path, line, format!("{sheet}{cause}"))
    }

    pub fn is_shapefile(&self) -> bool {
        self.path
            .extension()
            .is_some_and(|own| ["shp", "zip"].iter().any(|known| own.eq_ignore_ascii_case(known)))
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
                    "columns {} and {} could both be the {what}; rename one, or leave it out with --column 'HEADING='",
                    quoted(first),
                    quoted(second)
                ),
            )),
            (first, _) => Ok(first.map(|(column, _)| column)),
        }
    }

    /// The column with the earliest of these names that the table has.
    pub fn first_named(&self, what: &str, names: &[&str]) -> Result<Option<usize>> {
        let mut found = names.iter().map(|name| self.column(what, |heading| is_named(heading, &[name])));
        found.find_map(Result::transpose).transpose()
    }

    /// `None` for an empty cell, or a word or the user's code that means missing.
    pub fn number(&self, row: &Row, column: usize) -> Result<Option<f64>> {
        let (text, codes) = (row.text(column), &self.spelling.missing);
        if codes.iter().any(|code| code == text) {
            return Ok(None);
        }
        let number = numbers::parse(text, self.spelling.decimal)
            .map_err(|cause| self.cell_error(row, column, cause))?;
        Ok(number.filter(|&number| !codes.iter().any(|code| code.parse() == Ok(number))))
    }

    pub fn when(&self) -> Result<Option<When>> {
        let parts = PART_NAMES.iter().map(|names| self.first_named("date", names));
        let parts: Option<Vec<usize>> = parts.collect::<Result<_>>()?;
        let date = match (self.first_named("date", &DATE_NAMES[..DATE_NAMES.len() - 3])?, parts) {
            (None, Some(parts)) => Some(parts),
            _ => self.first_named("date", &DATE_NAMES)?.map(|column| vec![column]),
        };
        let time = self.first_named("time", &TIME_NAMES)?;
        Ok(date.map(|date| When { time: time.filter(|time| !date.contains(time)), date }))
    }

    /// Those of every row. One date that shows the order of day and month settles it for all.
    pub fn stamps(&self, when: &When) -> Result<Vec<Stamp>> {
        let written = |row| match when.date[..] {
            [column] => Cow::from(Row::text(row, column)),
            _ => when.date.iter().map(|&column| row.text(column)).collect::<Vec<_>>().join("-").into(),
        };
        let Spelling { date_order, first_year, .. } = self.spelling;
        let order = date_order
            .or_else(|| self.rows.iter().find_map(|row| DateOrder::shown_by(&written(row), first_year)));
        let stamp = |row| {
            let stamp = dates::parse(&written(row), order, first_year).map_err(|cause| {
                self.error(
                    row.line,
                    format!(
                        "{} in column {} {cause}",
                        quoted(&written(row)),
                        quoted(&self.headings[when.date[0]])
                    ),
                )
            })?;
            let Some(column) = when.time.filter(|&column| !key(row.text(column)).is_empty()) else {
                return Ok(stamp);
            };
            let time = dates::time_of_day(row.text(column));
            let (second, zone_seconds) =
                time.ok_or_else(|| self.cell_error(row, column, "is not a time like 06:30"))?;
            Ok(Stamp { second, zone_seconds, ..stamp })
        };
        self.rows.iter().map(stamp).collect()
    }

    pub fn dates(&self, column: usize) -> Result<Vec<Date>> {
        Ok(self.stamps(&When { date: vec![column], time: None })?.iter().map(|stamp| stamp.date).collect())
    }
}
