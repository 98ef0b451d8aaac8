use std::{
    borrow::Cow,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::{Error, Result};

const MAX_FILE_MB: u64 = 100;
const MAX_LINE_BYTES: usize = 1_000_000;
/// The encoding is guessed from up to this many lines that are not pure ASCII.
const GUESSED_LINES: usize = 1000;

/// A file's text, with the path that its errors will name.
pub struct TextFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// Reads a file, and stops with an error as soon as the file or a line exceeds its size limit.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::in_file(path, error);
    let file = File::open(path).map_err(failed)?;
    let (size, limit) = (file.metadata().map_err(failed)?.len(), MAX_FILE_MB * 1_000_000);
    let (mut bytes, mut line_start) = (Vec::with_capacity(size.min(limit) as usize + 1), 0);
    loop {
        if size.max(bytes.len() as u64) > limit {
            return Err(Error::in_file(
                path,
                format!("the file is larger than the limit of {MAX_FILE_MB} MB"),
            ));
        }
        let (read_before, room) = (bytes.len(), MAX_LINE_BYTES + 1 - (bytes.len() - line_start));
        if (&file).take(room as u64).read_to_end(&mut bytes).map_err(failed)? == 0 {
            return Ok(bytes);
        }
        match bytes[read_before..].iter().rposition(|byte| b"\r\n".contains(byte)) {
            _ if !has_lines(&bytes) => line_start = bytes.len(),
            Some(end) => line_start = read_before + end + 1,
            None if bytes.len() - line_start > MAX_LINE_BYTES => {
                let line = bytes.split(|&byte| byte == b'\n').count();
                return Err(Error::at_line(path, line, "the line is longer than the limit of 1 MB"));
            }
            None => {}
        }
    }
}

/// Whether the line limit applies. Workbooks, XML and JSON need no line breaks.
fn has_lines(bytes: &[u8]) -> bool {
    let first = bytes.iter().take(100).find(|byte| byte.is_ascii_graphic());
    !bytes.starts_with(b"PK\x03\x04") && !matches!(first, Some(b'<' | b'{'))
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(path, read_bytes(path)?)
    }

    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        let blocks = bytes.chunks(MAX_LINE_BYTES).position(|block| !block.is_ascii());
        let rest = blocks.map_or(&[][..], |block| &bytes[(block * MAX_LINE_BYTES).saturating_sub(1)..]);
        for line in
            rest.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()).take(GUESSED_LINES)
        {
            detector.feed(line, false);
        }
        detector.feed(b"", true);
        let mut bytes = match detector.guess(None, Utf8Detection::Allow).decode(&bytes).0 {
            Cow::Borrowed(same) if same.len() == bytes.len() => bytes,
            text => text.into_owned().into_bytes(),
        };
        // Line endings are converted in place, because a copy of a large file would double the memory.
        if bytes.contains(&b'\r') {
            let mut before = 0;
            bytes.retain_mut(|byte| {
                let is_second_half = (std::mem::replace(&mut before, *byte), *byte) == (b'\r', b'\n');
                *byte = if *byte == b'\r' { b'\n' } else { *byte };
                !is_second_half
            });
        }
        let text = String::from_utf8(bytes).map_err(|error| Error::in_file(path, error))?;
        if text.contains('\0') {
            return Err(Error::in_file(path, "this is not a text file; save it as xlsx, or as CSV in UTF-8"));
        }
        Ok(Self { path: path.to_owned(), text })
    }
}
