//! Where a result is written: a stream, or a file that appears whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{Result, ensure};

/// File extensions that name a format other than CSV.
const OTHER_EXTENSIONS: [&str; 13] =
    ["nc", "nc4", "zarr", "xlsx", "xls", "ods", "parquet", "json", "geojson", "xml", "gpkg", "gz", "zip"];

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OutputError {
    #[error("cannot write {}: {}", .0.display(), .1)]
    CannotWrite(PathBuf, io::Error),
    #[error("the output is CSV, but the name {} suggests another format; give a name that ends in .csv", .0.display())]
    NotCsvName(PathBuf),
}

/// In lower case, and empty if the path has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Open it before the work starts, so that a wrong path does not waste the work.
pub struct Output(Target);

enum Target {
    Stream(Box<dyn Write + Send>),
    /// A temporary file, and the path that it gets when it is finished.
    File(NamedTempFile, PathBuf),
}

impl Output {
    pub fn stream(stream: impl Write + Send + 'static) -> Self {
        Self(Target::Stream(Box::new(stream)))
    }

    pub fn file(path: &Path) -> Result<Self> {
        let open = || {
            // A link, a pipe or a device is written to, and not replaced.
            if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
                return Ok(Self::stream(File::create(path)?));
            }
            let folder = std::path::absolute(path)?.with_file_name("");
            fs::create_dir_all(&folder)?;
            let file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            Ok(Self(Target::File(file, path.to_owned())))
        };
        Ok(open().map_err(|error| OutputError::CannotWrite(path.to_owned(), error))?)
    }

    pub fn csv(path: &Path) -> Result<Self> {
        ensure!(
            !OTHER_EXTENSIONS.contains(&extension(path).as_str()),
            OutputError::NotCsvName(path.to_owned())
        );
        Self::file(path)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        if let Target::File(file, path) = self.0 {
            file.as_file().sync_all()?;
            file.persist(&path).map_err(|failure| OutputError::CannotWrite(path, failure.error))?;
        }
        Ok(())
    }

    /// A reader that has closed its pipe, as `head` does, wants no more. That is not a failure.
    fn unless_closed<T>(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<T>,
        if_closed: T,
    ) -> io::Result<T> {
        let result = match &mut self.0 {
            Target::Stream(stream) => write(stream),
            Target::File(file, _) => write(file),
        };
        result.or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(if_closed) } else { Err(error) },
        )
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(|target| target.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(|target| target.flush(), ())
    }
}
