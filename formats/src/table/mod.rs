//! Reads tables: text with any common separator and encoding, workbooks, and series formats that are
//! converted to rows. They may have titles, comments, a units row, empty rows and closing notes.

pub mod agencies;
mod body;
mod document;
mod header;
pub mod numbers;
pub mod points;
mod rows;
mod sheet;
mod text;
mod time_columns;
mod waterml;
mod workbook;
mod zrxp;

use std::{fmt::Display, path::PathBuf};

pub(crate) use crate::{
    flags::flag,
    options::{DateOrder, DecimalMark, FormatOptions},
};
pub(crate) use document::Content;
pub use document::Document;
use gauges::{names::key, steps::Stamps};
pub use numbers::{NumberError, unambiguous};
pub use rows::{Row, Rows};
pub(crate) use sheet::Sheet;
pub use text::TextFile;
pub use time_columns::{TimeColumns, is_time};

use crate::{Error, Result, error::quoted};

/// Headings of a value column that do not name a variable.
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
/// Headings of a column that names the variable of each row.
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
    /// The name of the sheet, if the table is from a workbook.
    pub sheet: Option<String>,
    /// The cells of the rows above the header, and of any closing notes.
    pub preamble: Vec<Vec<String>>,
    pub header_line: usize,
    /// The headings after the user's renaming, with any unit from a units row or column added in brackets.
    pub headings: Vec<String>,
    /// The headings before renaming, also with their units.
    pub written: Vec<String>,
    pub rows: Rows,
    /// Remarks for the user about what was skipped.
    pub notes: Vec<String>,
    pub format: FormatOptions,
    pub stamps: Option<Stamps>,
    /// Set if the table is from delimited text.
    separator: Option<u8>,
}

/// The headings that always mean a gauge id, followed by `further`. Earlier ones are preferred.
pub fn id_headings(further: &[&'static str]) -> Vec<&'static str> {
    let certain = [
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
    [&certain, further].concat()
}

/// Splits a heading into its name and the rest, which starts at the first bracket.
pub fn name_and_brackets(heading: &str) -> (&str, &str) {
    let (name, rest) = heading.split_at(heading.find(['(', '[']).unwrap_or(heading.len()));
    (name.trim(), rest)
}

/// Whether a heading is one of `names`, ignoring any brackets after the name.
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
            .is_some_and(|extension| ["shp", "zip"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    pub fn cell_error(&self, row: Row, column: usize, cause: impl Display) -> Error {
        self.error(
            row.line,
            format!("{} in {} {cause}", quoted(row.text(column)), column_called(&self.written[column])),
        )
    }

    /// The `--column` flag that would rename a column. A heading that is hard to type is given by its number.
    pub fn renaming(&self, column: usize, new: &str) -> String {
        let heading = &self.written[column];
        let is_plain = (1..=60).contains(&heading.len())
            && !heading.contains(|c: char| c.is_control() || "'=\u{fffd}".contains(c))
            && !heading.starts_with('-')
            && self.written.iter().filter(|other| other.to_lowercase() == heading.to_lowercase()).count()
                == 1;
        flag("column", &format!("{}={new}", if is_plain { heading.clone() } else { numbered(column) }))
    }

    /// Finds the column whose heading `is_wanted`. Two matches are an error, which calls the column `what`.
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

    /// Finds the column for the first of `names` that the table has.
    pub fn first_named(&self, what: &str, names: &[&str]) -> Result<Option<usize>> {
        let keys: Vec<String> =
            self.headings.iter().map(|heading| key(name_and_brackets(heading).0)).collect();
        let name = names.iter().find(|name| keys.iter().any(|key| key == *name));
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

    /// Parses a cell. `None` if it is empty, or holds a word or a `--missing` code for a missing value.
    pub fn number(&self, row: Row, column: usize) -> Result<Option<f64>> {
        self.parsed(row.text(column)).map_err(|cause| self.cell_error(row, column, cause))
    }

    pub fn parsed(&self, text: &str) -> std::result::Result<Option<f64>, NumberError> {
        let codes = &self.format.missing;
        if codes.iter().any(|code| code == text) {
            return Ok(None);
        }
        let number = numbers::parse(text, self.format.decimal)?;
        Ok(number.filter(|&number| !codes.iter().any(|code| code.parse() == Ok(number))))
    }
}

/// Names a column in a message: by its heading, or by its number if it has none.
pub fn column_called(heading: &str) -> String {
    let is_numbered = heading.strip_prefix("column ").is_some_and(|number| number.parse::<usize>().is_ok());
    if is_numbered { heading.to_owned() } else { format!("column {}", quoted(heading)) }
}

/// The name, like `column 2`, that works for any column.
fn numbered(column: usize) -> String {
    format!("column {}", column + 1)
}
