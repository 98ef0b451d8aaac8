//! Where results go: standard output, or a file that appears whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
pub use gauges::words::counted;
use tempfile::NamedTempFile;

/// As `println!`, but a closed pipe is an error and not a panic.
macro_rules! say {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(crate) use say;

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
                return Ok(Self::Stream(Box::new(File::create(path)?)));
            }
            let folder = std::path::absolute(path)?.with_file_name("");
            fs::create_dir_all(&folder)?;
            let draft =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            io::Result::Ok(Self::Draft(draft, path.to_owned()))
        };
        open().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn file_or_stdout(path: Option<&Path>) -> Result<Self> {
        path.map_or_else(|| Ok(Self::Stream(Box::new(io::stdout()))), Self::file)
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
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<[String; N]> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).fold(0, usize::max));
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        say!("{}", cells.join("  ").trim_end())
    })
}

/// A score for the terminal, with a dash for one that is not defined.
pub fn shown(value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map_or("-".into(), |value| format!("{value:.3}"))
}
