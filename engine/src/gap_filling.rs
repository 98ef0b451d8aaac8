//! Fills the last days of a gauge's weather, for the river model and the weather models alike.

use gauges::{Bridged, COMPARED_DAYS, Date, MissingInput, Period, RECENT_DAYS, Record};
use store::Store;

use crate::Result;

#[derive(Clone, Copy)]
pub struct GapFilling {
    pub issue_date: Date,
    pub max_guessed_days: usize,
}

impl GapFilling {
    /// The record must hold the year before the issue date. Stored weather forecasts are read only if there is a
    /// gap. The outer error is the store's, and the inner error says why the gauge's weather cannot be filled.
    pub async fn fill(
        self,
        store: &Store,
        record: &mut Record,
        source: &str,
    ) -> Result<Result<Vec<Bridged>, MissingInput>> {
        let mut recent = Period::before(self.issue_date, RECENT_DAYS).days();
        if record.archives.is_empty() && recent.any(|day| !record.day(source, day).is_known()) {
            record.archives =
                store.archives(&record.gauge.id, Period::before(self.issue_date, COMPARED_DAYS)).await?;
        }
        Ok(record.bridge(source, self.issue_date, self.max_guessed_days))
    }
}
