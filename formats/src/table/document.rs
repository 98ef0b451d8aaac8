//! A user's file, opened by what it holds and not by its name.

use std::path::{Path, PathBuf};

use super::{DecimalMark, Row, TextFile, agencies, text, workbook};
use crate::{Error, Result};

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
    pub rows: Vec<Row>,
    /// That of numbers which are held as text.
    pub decimal_mark: Option<DecimalMark>,
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(path, &text::read_bytes(path)?)
    }

    pub fn from_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = path.as_ref();
        let content = if bytes.starts_with(b"PK\x03\x04") {
            let refusal =
                |cause| Error::in_file(path, format!("it cannot be read as an xlsx workbook ({cause})"));
            Content::Sheets(workbook::sheets(bytes).map_err(refusal)?)
        } else {
            let text = TextFile::from_bytes(path, bytes)?.text;
            agencies::usgs_sheets(&text).map_or(Content::Text(text), Content::Sheets)
        };
        Ok(Self { path: path.to_owned(), content })
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }
}
