//! A user's file, opened by what it holds and not by its name.

use std::path::{Path, PathBuf};

use gauges::steps::Stamps;

use super::{DecimalMark, Rows, TextFile, agencies, points, text, waterml, workbook, zrxp};
use crate::{Error, Result, arrays::is_netcdf};

/// Of a station, a parameter or a unit, which [`Sheet::of_series`] repeats on every row.
pub const MAX_NAME_CHARS: usize = 60;

#[derive(Clone)]
pub struct Document {
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    /// Its separator is not known until its header is found.
    Text(String),
    Sheets(Vec<Sheet>),
}

#[derive(Clone, Default)]
pub(crate) struct Sheet {
    /// A workbook's sheets have names.
    pub name: Option<String>,
    pub rows: Rows,
    /// That of numbers which are held as text.
    pub decimal_mark: Option<DecimalMark>,
    /// Set if the format says which end of its step a time is.
    pub stamps: Option<Stamps>,
}

impl Sheet {
    /// For a format that we put under headings ourselves.
    pub fn headed(line: usize, headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut sheet = Self { decimal_mark: Some(DecimalMark::Point), ..Self::default() };
        sheet.rows.push(line, headings);
        sheet
    }

    /// For one series of a format that describes each. An empty station is that of no station.
    pub fn of_series(line: usize, station: &str, is_utc: bool) -> Self {
        Self::headed(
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

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        let content = if is_netcdf(path) {
            Content::Sheets(points::sheets(path)?)
        } else {
            content(path, text::read_bytes(path)?)?
        };
        Ok(Self { path: path.to_owned(), content })
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }
}

fn content(path: &Path, bytes: Vec<u8>) -> Result<Content> {
    let refusal = |format: &str, cause: &dyn std::fmt::Display| {
        Error::in_file(path, format!("it cannot be read as {format} ({cause})"))
    };
    if bytes.starts_with(b"PK\x03\x04") {
        let sheets = workbook::sheets(&bytes).map_err(|cause| refusal("an xlsx workbook", &cause))?;
        return Ok(Content::Sheets(sheets));
    }
    let text = TextFile::from_bytes(path, bytes)?.text;
    let waterml = waterml::sheets(&text).transpose().map_err(|cause| refusal("WaterML 2.0", &cause))?;
    let sheets = waterml.or_else(|| agencies::usgs_sheets(&text)).or_else(|| zrxp::sheets(&text));
    Ok(sheets.map_or(Content::Text(text), Content::Sheets))
}
