//! Reads a file that lists gauge ids.

use std::{collections::HashSet, path::Path};

use super::ID;
use crate::{
    Document, Error, FormatOptions, Result, TextFile,
    error::quoted,
    table::{Content, Table, is_named},
};

/// Reads one id from each line, or the id column of a table. An unknown id is an error.
pub fn read_gauge_ids(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<HashSet<String>> {
    let (file, is_id) = (TextFile::open(path)?, |heading: &str| is_named(heading, &ID));
    let listed: Vec<(usize, String)> = if file.text.split([',', ';', '\t', '|', '\n']).any(is_id) {
        let table = Table::read(
            Document { path: file.path, content: Content::Text(file.text) },
            &FormatOptions::default(),
            "id",
            is_id,
        )?;
        let column = table.first_named("id", &ID)?.unwrap_or_default();
        table.rows.iter().map(|row| (row.line, row.text(column).to_owned())).collect()
    } else {
        let lines = (1..).zip(file.text.lines().map(|line| line.trim().to_owned()));
        lines.filter(|(_, id)| !id.is_empty() && !id.starts_with('#')).collect()
    };
    match listed.iter().find(|(_, id)| !is_known(id)) {
        Some((line, id)) => {
            Err(Error::at_line(path, *line, format!("the project has no gauge {}", quoted(id))))
        }
        None => Ok(listed.into_iter().map(|(_, id)| id).collect()),
    }
}
