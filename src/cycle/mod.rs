//! The work that joins the crates: fitting thresholds, forecasting and scoring.

mod archive;
mod calibrate;
mod drawn;
mod evaluate;
mod forecast;
mod judge;
mod outlook;
mod reforecast;
mod setup;

use anyhow::Result;
pub use archive::Loader;
pub use drawn::Order;
pub use evaluate::Scored;
use gauges::{Gauge, Period, Record};
use hydro::RiverModel;
pub use outlook::{FutureWeather, Outlook};
pub use reforecast::Scope;
use store::Store;

use crate::settings::Settings;

/// Gauges are worked on this many at a time, so that memory does not grow with their records.
const GAUGES_PER_CHUNK: usize = 64;

/// How forecasts are made. A run and a reforecast with the same `Cycle` give the same flows.
pub struct Cycle<'a> {
    pub store: &'a Store,
    pub settings: Settings,
    pub model: RiverModel,
    pub outlook: Outlook,
    /// Whether gauges may use their readings.
    pub assimilation: bool,
    /// Fit thresholds and climates anew even where the stored ones still hold.
    pub refit: bool,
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
