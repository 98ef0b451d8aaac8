//! The work that joins the crates: fitting thresholds, forecasting and scoring.

mod archive;
mod calibrate;
mod drawn;
mod evaluate;
mod forecast;
mod judge;
mod outlook;
mod prepare;
mod reforecast;
mod setup;

use anyhow::Result;
pub use archive::Loader;
pub use drawn::Order;
pub use evaluate::Scored;
pub use forecast::check_not_empty;
use gauges::{Bridged, COMPARED_DAYS, Date, Gauge, Period, Record};
use hydro::RiverModel;
pub use outlook::{FutureWeather, Outlook};
pub use reforecast::Scope;
use store::Store;

use crate::{operation::inbox::Refused, settings::Settings};

/// Gauges are worked on this many at a time, so that memory does not grow with their records.
const GAUGES_PER_CHUNK: usize = 64;

/// How forecasts are made. A run and a reforecast with the same `Cycle` give the same flows.
pub struct Cycle<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub model: RiverModel,
    pub outlook: Outlook,
    /// What a run takes, in turn, for a gauge that the outlook lacks. `None` if the user asked for that one.
    pub fallbacks: Option<Vec<Outlook>>,
    /// What the inbox has lately refused, the oldest first.
    pub refused_files: Vec<Refused>,
    /// Whether gauges may use their readings.
    pub assimilation: bool,
    /// Fit thresholds and climates anew even where the stored ones still hold.
    pub refit: bool,
}

impl Cycle<'_> {
    /// All that the shards of one piece of work must agree on.
    pub fn options(&self) -> String {
        let Outlook { members, seed, .. } = &self.outlook;
        let weather_model = self.outlook.model().map(|(hash, _)| hash);
        format!(
            "{} {} {weather_model:?} {members} {seed} {}",
            self.model.hash,
            self.outlook.name(),
            self.assimilation
        )
    }
}

/// How a run fills the last days of weather.
#[derive(Clone, Copy)]
pub struct Bridge {
    issue_date: Date,
    max_guessed_days: usize,
}

impl Bridge {
    /// The record holds the year before the issue date. The inner error is the gauge's, and not the store's.
    async fn over(
        self,
        store: &Store,
        record: &mut Record,
        source: &str,
    ) -> Result<Result<Vec<Bridged>, String>> {
        let mut recent = Period::before(self.issue_date, gauges::RECENT_DAYS).days();
        if record.archives.is_empty() && recent.any(|day| !record.day(source, day).is_known()) {
            record.archives =
                store.archives(&record.gauge.id, Period::before(self.issue_date, COMPARED_DAYS)).await?;
        }
        Ok(record.bridge(source, self.issue_date, self.max_guessed_days))
    }
}

pub async fn load_records(
    store: &Store,
    gauges: impl IntoIterator<Item = &Gauge>,
    period: Period,
) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for gauge in gauges {
        records.push(store.record(gauge, period).await?);
    }
    Ok(records)
}
