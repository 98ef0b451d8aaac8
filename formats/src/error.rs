use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
};

/// An error in a file, with its path and, if known, its line.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }

    /// Replaces the path with the one that the user gave, such as that of the ZIP archive that held the file.
    pub(crate) fn named(self, path: &Path) -> Self {
        Self { path: path.to_owned(), ..self }
    }

    pub(crate) fn at_line(path: &Path, line: usize, cause: impl Display) -> Self {
        // Line 0 means no line: formats without lines use that number for their header.
        Self { line: Some(line).filter(|&line| line > 0), ..Self::in_file(path, cause) }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map_or(String::new(), |line| format!(", line {line}"));
        write!(f, "{}{line}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for Error {}

/// Quotes, escapes and shortens a user's text for use in a message.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
