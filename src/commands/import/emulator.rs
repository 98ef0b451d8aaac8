//! `floodcast import emulator`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use gauges::Record;
use learn::Progress;
use store::Import;
use tracing::warn;

use crate::{commands::options::Dates, cycle::Order, project::Project};

/// Issue dates times gauges that are in memory at once.
const WEEKS_PER_CHUNK: usize = 1 << 20;

#[derive(Args)]
pub struct ImportEmulator {
    /// The archive's name
    #[arg(long, value_parser = super::source_name)]
    name: String,
    #[command(flatten)]
    dates: Dates,
    /// An emulator's file [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// Picks the member, unless the emulator gives one best guess
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl ImportEmulator {
    pub async fn run(&self, project: &Project) -> Result<Import> {
        let name = &self.name;
        let (loader, emulator) = (project.loader().await?, project.emulator(self.weather_model.as_deref())?);
        let (gauges, period) =
            (loader.store.gauges().await?, self.dates.within_weather(loader, &emulator.card.domain).await?);
        ensure!(!gauges.is_empty(), "the project has no gauges; add them with `floodcast import`");
        for shared in emulator.card.domain.periods.iter().filter_map(|trained| trained.overlap(period)) {
            warn!("the emulator was trained on {shared}, so its forecasts of those days are too good");
        }
        let (mut import, progress) =
            (loader.store.begin_import().await?, Progress::new("reforecasting", period.len_days()));
        for issue_dates in period.chunks(WEEKS_PER_CHUNK / gauges.len()) {
            let (drawn, _) = Order { loader, gauges: &gauges, issue_dates, members: 1, seed: self.seed }
                .uncorrected(&emulator)
                .await?;
            for gauge in &gauges {
                let weeks =
                    issue_dates.days().filter_map(|date| Some((date, drawn.get(&gauge.id, date)?[0])));
                import
                    .put_series(&Record {
                        archives: [(name.clone(), weeks.collect())].into(),
                        ..Record::new(gauge.clone())
                    })
                    .await?;
            }
            progress.advance(issue_dates.len_days());
        }
        Ok(import)
    }
}
