//! Tables as people save them: text with any usual separator and encoding, a workbook, or a format of
//! series that is put into rows. They may have titles, comments, a units row, empty rows and closing notes.

pub mod agencies;
mod body;
pub mod dates;
mod document;
mod header;
pub mod numbers;
pub mod points;
mod rows;
mod spelling;
mod text;
mod waterml;
mod when;
mod workbook;
mod zrxp;

use std::{fmt::Display, path::PathBuf};

pub use dates::YEARS;
pub use document::Document;
pub(crate) use document::{Content, Sheet};
use gauges::{steps::Stamps, words::key};
pub use numbers::unambiguous;
pub use rows::{Row, Rows};
pub use spelling::{DateOrder, DecimalMark, Spelling, flag};
pub use text::TextFile;
pub use when::{When, is_time};

use crate::{Error, Result, error::quoted};

/// Of a column that does not say what it holds.
pub const VALUE_NAMES: [&str; 17] = [
    "value",
    "values",
    "datavalue",
    "obsvalue",
    "result",
    "valeur",
    "resultatobs",
    "resultatobselab",
    "wert",
    "messwert",
    "valor",
    "valore",
    "waarde",
    "verdi",
    "mean",
    "mittelwert",
    "moyenne",
];
/// Of a column that says what each row's value is.
pub const PARAMETER_NAMES: [&str; 13] = [
    "parameter",
    "param",
    "parametername",
    "parametercode",
    "parametertypename",
    "variable",
    "element",
    "observedproperty",
    "parametre",
    "parametro",
    "grandeur",
    "grandeurhydro",
    "grandeurhydroelab",
];
pub const UNIT_NAMES: [&str; 12] = [
    "unit",
    "units",
    "unitname",
    "unitofmeasure",
    "uom",
    "einheit",
    "parametereinheit",
    "unite",
    "unidad",
    "unidade",
    "eenheid",
    "enhet",
];

pub struct Table {
    path: PathBuf,
    /// Its name in a workbook.
    pub sheet: Option<String>,
    /// The cells of the rows above the header, and of any closing notes.
    pub preamble: Vec<Vec<String>>,
    pub header_line: usize,
    /// As the user has renamed them, with the unit from a units row or column added in brackets.
    pub headings: Vec<String>,
    /// The same, as the file has them.
    pub written: Vec<String>,
    pub rows: Rows,
    /// What was passed over, for the user to check.
    pub notes: Vec<String>,
    pub spelling: Spelling,
    pub stamps: Option<Stamps>,
    /// Set if it is from a text.
    separator: Option<u8>,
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
        "stationsid",
        "stationsnummer",
        "estacaocodigo",
    ];
    [&sure, further].concat()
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

    pub fn cell_error(&self, row: Row, column: usize, cause: impl Display) -> Error {
        self.error(
            row.line,
            format!("{} in {} {cause}", quoted(row.text(column)), column_called(&self.written[column])),
        )
    }

    /// `--column` with a new heading for one of this table's. One that is hard to type is given by its number.
    pub fn renaming(&self, column: usize, new: &str) -> String {
        let own = &self.written[column];
        let is_plain = (1..=60).contains(&own.len())
            && !own.contains(|c: char| c.is_control() || "'=\u{fffd}".contains(c))
            && !own.starts_with('-')
            && self.written.iter().filter(|other| other.to_lowercase() == own.to_lowercase()).count() == 1;
        flag("column", &format!("{}={new}", if is_plain { own.clone() } else { numbered(column) }))
    }

    /// The one column whose heading `is_wanted`, if any. `what` names it in the error for two.
    pub fn column(&self, what: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Option<usize>> {
        let mut found = (0..self.headings.len()).filter(|&column| is_wanted(&self.headings[column]));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(self.error(
                self.header_line,
                format!(
                    "columns {} and {} could both be the {what}; leave one out with {} or {}",
                    quoted(&self.written[first]),
                    quoted(&self.written[second]),
                    self.renaming(second, ""),
                    self.renaming(first, "")
                ),
            )),
            (first, _) => Ok(first),
        }
    }

    /// The column with the earliest of these names that the table has.
    pub fn first_named(&self, what: &str, names: &[&str]) -> Result<Option<usize>> {
        let own: Vec<String> =
            self.headings.iter().map(|heading| key(name_and_brackets(heading).0)).collect();
        let name = names.iter().find(|name| own.iter().any(|own| own == *name));
        name.map_or(Ok(None), |name| self.column(what, |heading| is_named(heading, &[name])))
    }

    /// A column's first cell that is not empty, among the first rows.
    pub fn first_text(&self, column: usize) -> &str {
        self.rows
            .iter()
            .take(1000)
            .map(|row| row.text(column))
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }

    /// `None` for an empty cell, or a word or the user's code that means missing.
    pub fn number(&self, row: Row, column: usize) -> Result<Option<f64>> {
        self.parsed(row.text(column)).map_err(|cause| self.cell_error(row, column, cause))
    }

    pub fn parsed(&self, text: &str) -> std::result::Result<Option<f64>, &'static str> {
        let codes = &self.spelling.missing;
        if codes.iter().any(|code| code == text) {
            return Ok(None);
        }
        let number = numbers::parse(text, self.spelling.decimal)?;
        Ok(number.filter(|&number| !codes.iter().any(|code| code.parse() == Ok(number))))
    }
}

/// For a message. A column with no heading of its own is called by its number.
pub fn column_called(heading: &str) -> String {
    let is_numbered = heading.strip_prefix("column ").is_some_and(|number| number.parse::<usize>().is_ok());
    if is_numbered { heading.to_owned() } else { format!("column {}", quoted(heading)) }
}

/// What any column can be called.
fn numbered(column: usize) -> String {
    format!("column {}", column + 1)
}
