//! Opens a user's file. The format is detected from the content, and not from the file name.

use std::path::{Path, PathBuf};

use super::{Sheet, TextFile, agencies, points, text, waterml, workbook, zrxp};
use crate::{Error, Result, arrays::is_netcdf};

#[derive(Clone)]
pub struct Document {
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    /// Delimited text. The separator is not known until the header is found.
    Text(String),
    Sheets(Vec<Sheet>),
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
    let error = |format: &str, cause: &dyn std::fmt::Display| {
        Error::in_file(path, format!("it cannot be read as {format} ({cause})"))
    };
    if bytes.starts_with(b"PK\x03\x04") {
        let sheets = workbook::sheets(&bytes).map_err(|cause| error("an xlsx workbook", &cause))?;
        return Ok(Content::Sheets(sheets));
    }
    let text = TextFile::from_bytes(path, bytes)?.text;
    let waterml = waterml::sheets(&text).transpose().map_err(|cause| error("WaterML 2.0", &cause))?;
    let sheets = waterml.or_else(|| agencies::usgs_sheets(&text)).or_else(|| zrxp::sheets(&text));
    Ok(sheets.map_or(Content::Text(text), Content::Sheets))
}
