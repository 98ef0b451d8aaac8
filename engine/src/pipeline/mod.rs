//! The steps that turn a gauge's stored data into a forecast with a severity:
//!
//! ```text
//! calibrate -> load inputs -> check and fill them -> weather members -> river model -> upstream gauges -> assess
//! ```
//!
//! `run` takes one issue date through the steps, for live runs and replays. `reforecast` takes every day of a period
//! through the same steps, for evaluations and backtests. So what is scored is what is run.

mod assemble;
mod assess;
mod calibrate;
mod check;
mod chunk;
mod continuation;
mod exported;
mod gauge_members;
#[cfg(test)]
mod input_tests;
mod model_members;
mod options;
mod reforecast;
mod river;
mod run;
mod service_forecasts;
mod source_chain;
#[cfg(test)]
mod tests;
mod upstream;
mod weather_source;

use std::sync::Arc;

use gauges::{Date, Gauge, Period, Record};
use hydro::RiverModel;
use learn::Progress;
use store::Store;

pub use self::{
    model_members::MemberRequest,
    options::PipelineOptions,
    reforecast::{Gaps, Scope},
    source_chain::check_archives,
    weather_source::{WeatherSource, WeatherSourceError},
};
use crate::{Result, gap_filling::GapFilling, inbox_folder::RefusedFile, settings::Settings};

/// Gauges are processed this many at a time, so that memory does not grow with their records.
const GAUGES_PER_CHUNK: usize = 64;

/// The models and the choices behind forecasts. A run and a reforecast with the same pipeline give the same flows.
#[expect(clippy::struct_excessive_bools, reason = "the choices are independent")]
pub struct Pipeline<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub progress: &'a Progress,
    pub model: Arc<RiverModel>,
    /// At least one, the best first. Each gauge takes the first source that has a forecast for it.
    pub weather_sources: Vec<WeatherSource>,
    /// The user named the first source. The only fallback is then an older or shorter forecast of that source.
    is_weather_chosen: bool,
    /// The files that the inbox refused recently, the oldest first.
    refused_files: Vec<RefusedFile>,
    /// Whether gauges may use their readings.
    pub assimilation: bool,
    pub uses_upstream: bool,
    /// Fit thresholds and climate indices again, even where the stored ones are still valid.
    refit: bool,
}

impl Pipeline<'_> {
    pub fn best_source(&self) -> &WeatherSource {
        &self.weather_sources[0]
    }

    /// Everything that the shards of one run or one evaluation must agree on.
    pub fn fingerprint(&self) -> String {
        let source @ WeatherSource { members, seed, .. } = self.best_source();
        let weather_model = source.model().map(|(hash, _)| hash);
        format!(
            "{} {} {weather_model:?} {members} {seed} {} {}",
            self.model.hash,
            source.name(),
            self.assimilation,
            self.uses_upstream
        )
    }

    fn gap_filling(&self, issue_date: Date) -> GapFilling {
        GapFilling { issue_date, max_guessed_days: self.settings.max_guessed_days.into() }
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
