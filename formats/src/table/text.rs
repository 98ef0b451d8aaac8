use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::{Error, Result};

const MAX_FILE_MB: u64 = 100;

/// A file's text, with the path that its errors will name.
pub struct TextFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_MB * 1_000_000);
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::in_file(path, error))? as u64 > limit {
        return Err(Error::in_file(path, format!("the file is larger than the limit of {MAX_FILE_MB} MB")));
    }
    Ok(bytes)
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(path, &read_bytes(path)?)
    }

    pub fn from_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
        if text.contains('\0') {
            return Err(Error::in_file(
                path.as_ref(),
                "this is not a text file; save it as xlsx, or as CSV in UTF-8",
            ));
        }
        Ok(Self { path: path.as_ref().to_owned(), text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }
}
