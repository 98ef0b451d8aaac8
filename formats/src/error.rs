use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
};

/// What is wrong with a file, and where.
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

    /// The same, of the file as the user knows it.
    pub(crate) fn named(self, path: &Path) -> Self {
        Self { path: path.to_owned(), ..self }
    }

    pub(crate) fn at_line(path: &Path, line: usize, cause: impl Display) -> Self {
        // Formats that have no lines give their header the number 0.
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

/// A user's text, fit to be shown in a message: quoted, escaped and not too long.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
