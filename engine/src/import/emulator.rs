//! Stores an emulator's forecast of each day as an archive of forecasts.

use std::path::PathBuf;

use gauges::{MAX_HORIZON_DAYS, Record};
use learn::Progress;
use store::Import;

use super::error::ImportError;
use crate::{Dates, Project, Result, ensure, pipeline::MemberRequest, weather_loader::WeatherLoader};

/// The limit on issue dates times gauges that are in memory at once.
const FORECASTS_PER_CHUNK: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct EmulatorImportOptions {
    /// The archive's name, as [`super::source_name`] returns it.
    pub name: String,
    pub dates: Dates,
    /// By default the project's own emulator.
    pub weather_model: Option<PathBuf>,
    /// Picks the member that is stored.
    pub seed: u64,
}

pub async fn read(project: &Project, options: &EmulatorImportOptions, progress: &Progress) -> Result<Import> {
    let loader = WeatherLoader::new(project, progress).await?;
    let emulator = project.emulator(options.weather_model.as_deref())?;
    let (gauges, domain) = (loader.store.gauges().await?, &emulator.card.domain);
    let period = loader.period_within(options.dates, domain).await?;
    ensure!(!gauges.is_empty(), ImportError::NoGaugesForEmulator);
    for shared in domain.periods.iter().filter_map(|trained| trained.overlap(period)) {
        progress.warn(format_args!(
            "the emulator was trained on {shared}, so its forecasts for those days are more accurate than \
             real forecasts would be"
        ));
    }
    let mut import = loader.store.begin_import().await?;
    let task = progress.task("reforecasting", period.len_days());
    for issue_dates in period.chunks(FORECASTS_PER_CHUNK / gauges.len()) {
        let request = MemberRequest {
            loader,
            gauges: &gauges,
            issue_dates,
            members: 1,
            horizon_days: MAX_HORIZON_DAYS,
            seed: options.seed,
        };
        let (drawn, _) = request.uncorrected(&emulator).await?;
        for gauge in &gauges {
            let forecasts =
                issue_dates.days().filter_map(|date| Some((date, drawn.get(&gauge.id, date)?[0].clone())));
            let archives = [(options.name.clone(), forecasts.collect())].into();
            import.put_series(&Record { archives, ..Record::new(gauge.clone()) }).await?;
        }
        task.advance(issue_dates.len_days())?;
    }
    Ok(import)
}
