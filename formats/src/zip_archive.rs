//! Unpacks a downloaded ZIP archive.

use std::{fs::File, path::Path};

use crate::{Error, Result};

/// `name` stands for the archive in an error.
pub fn unzip(archive: File, name: &str, folder: &Path, max_bytes: u64) -> Result<()> {
    let failed = |cause| Error::in_file(Path::new(name), format!("it cannot be unpacked: {cause}"));
    let mut archive = zip::ZipArchive::new(archive).map_err(|cause| failed(cause.to_string()))?;
    if archive.decompressed_size().is_none_or(|bytes| bytes > max_bytes.into()) {
        return Err(failed(format!("it holds more than the limit of {} MB", max_bytes / 1_000_000)));
    }
    archive.extract(folder).map_err(|cause| failed(cause.to_string()))
}
