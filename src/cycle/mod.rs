//! The work that joins the crates: fitting thresholds, forecasting and scoring.

mod archive;
mod assemble;
mod calibrate;
mod check;
mod drawn;
mod evaluate;
mod forecast;
mod outlook;
mod prepare;
mod reforecast;
mod setup;

use anyhow::Result;
pub use archive::Loader;
use check::Bridge;
pub use drawn::Order;
pub use evaluate::Scored;
pub use forecast::check_not_empty;
use gauges::{Date, Gauge, Period, Record};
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
    /// What a run takes, in turn, for a gauge that the outlook lacks.
    pub fallbacks: Vec<Outlook>,
    /// The user asked for the outlook. Its only fallback is then an older or shorter forecast of its own source.
    pub is_weather_chosen: bool,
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

    fn outlooks(&self) -> impl Iterator<Item = &Outlook> {
        [&self.outlook].into_iter().chain(&self.fallbacks)
    }

    fn bridge(&self, issue_date: Date) -> Bridge {
        Bridge { issue_date, max_guessed_days: self.settings.max_guessed_days.into() }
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
