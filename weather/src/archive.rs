//! Past weather on disk, so that an archive may be larger than memory.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use gauges::{Date, Field, Period, add_days, days_between};
use learn::{Error, Result};

use crate::Layout;

/// One row of values per day, in an anonymous temporary file that is deleted on drop.
pub struct DailyFile {
    file: File,
    width: usize,
    period: Period,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Data(format!("the working copy of the weather failed: {error}"))
}

impl DailyFile {
    pub fn new(folder: &Path, first_day: Date, width: usize) -> Result<Self> {
        let period = Period { from: first_day, to: add_days(first_day, -1) };
        Ok(Self { file: tempfile::tempfile_in(folder).map_err(failed)?, width, period })
    }

    pub fn period(&self) -> Period {
        self.period
    }

    fn offset(&self, date: Date) -> u64 {
        (days_between(self.period.from, date) as usize * self.width * size_of::<f32>()) as u64
    }

    /// Adds the next days, `[days, width]`.
    pub fn append(&mut self, rows: &[f32]) -> Result<()> {
        for row in rows.chunks_exact(self.width) {
            self.period.to = add_days(self.period.to, 1);
            let bytes: Vec<u8> = row.iter().flat_map(|value| value.to_le_bytes()).collect();
            self.file.write_all_at(&bytes, self.offset(self.period.to)).map_err(failed)?;
        }
        Ok(())
    }

    /// One day's row. It is all NaN for a date outside the period.
    pub fn get(&self, date: Date) -> Result<Vec<f32>> {
        if !self.period.contains(date) {
            return Ok(vec![f32::NAN; self.width]);
        }
        let mut bytes = vec![0; self.width * size_of::<f32>()];
        self.file.read_exact_at(&mut bytes, self.offset(date)).map_err(failed)?;
        Ok(bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect())
    }
}

/// One source's weather.
pub struct Archive {
    pub source: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
    /// Each day is `[cells, fields]`, in the fields' units.
    pub days: DailyFile,
}
