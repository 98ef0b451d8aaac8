//! Where results go: standard output, or a file that appears whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, Result, ensure};
pub use gauges::words::counted;
use tempfile::NamedTempFile;

/// Endings that promise another format than CSV.
const OTHER_ENDINGS: [&str; 13] =
    ["nc", "nc4", "zarr", "xlsx", "xls", "ods", "parquet", "json", "geojson", "xml", "gpkg", "gz", "zip"];

/// The first failure to print a report. The work goes on, and the command fails once it is done.
pub static PRINT_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// As `println!`, but whatever happens to the output, the work and what it stores stay the same.
macro_rules! say {
    ($($text:tt)*) => { $crate::output::print_line(format_args!($($text)*)) };
}
pub(crate) use say;

pub fn print_line(text: std::fmt::Arguments) {
    if let Err(error) = writeln!(Stream(io::stdout()), "{text}") {
        PRINT_FAILURE.get_or_init(|| error);
    }
}

/// A reader that has gone, as `head` does, wants no more. That is no failure.
struct Stream<W>(W);

fn unless_closed<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(error) })
}

impl<W: Write> Write for Stream<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// It is opened before the work starts, so that a wrong path does not cost the work.
pub enum Output {
    Stream(Box<dyn Write>),
    Draft(NamedTempFile, PathBuf),
}

impl Output {
    pub fn file(path: &Path) -> Result<Self> {
        let open = || {
            // A link, a pipe or a device is written through, not replaced.
            if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
                return Ok(Self::Stream(Box::new(Stream(File::create(path)?))));
            }
            let folder = std::path::absolute(path)?.with_file_name("");
            fs::create_dir_all(&folder)?;
            let draft =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            io::Result::Ok(Self::Draft(draft, path.to_owned()))
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn csv(path: &Path) -> Result<Self> {
        ensure!(
            !OTHER_ENDINGS.contains(&ending(path).as_str()),
            "{} would hold CSV, and not what its name says; give it a name that ends in .csv",
            path.display()
        );
        Self::file(path)
    }

    pub fn csv_or_stdout(path: Option<&Path>) -> Result<Self> {
        path.map_or_else(|| Self::file_or_stdout(None), Self::csv)
    }

    pub fn file_or_stdout(path: Option<&Path>) -> Result<Self> {
        path.map_or_else(|| Ok(Self::Stream(Box::new(Stream(io::stdout())))), Self::file)
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stream(stream) => stream,
            Self::Draft(draft, _) => draft,
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer().flush()?;
        if let Self::Draft(draft, path) = self {
            draft.as_file().sync_all()?;
            draft.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// Prints rows under a header, in columns as wide as their widest cell.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).fold(0, usize::max));
    for row in &rows {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        say!("{}", cells.join("  ").trim_end());
    }
}

/// A score for the terminal, with a dash for one that is not defined.
pub fn shown(value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map_or("-".into(), |value| format!("{value:.3}"))
}
