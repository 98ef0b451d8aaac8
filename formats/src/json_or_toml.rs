//! Documents that users may write as JSON or as TOML, such as triggers.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::{Error, Result, table::TextFile};

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
}

/// The text is JSON if it starts with a brace.
pub fn parse_json_or_toml<T: DeserializeOwned>(text: &str) -> std::result::Result<T, SyntaxError> {
    Ok(if text.trim_start().starts_with('{') { serde_json::from_str(text)? } else { toml::from_str(text)? })
}

/// The file may have any usual encoding.
pub fn read_json_or_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json_or_toml(&TextFile::open(path)?.text).map_err(|error| Error::in_file(path, error))
}
