//! The options of a forecast, and the cycle that they make.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use gauges::Date;
use hydro::RiverModel;

use super::weather_sources::{self, WeatherSource, check_archives, future_weather, latest_of, note_errors};
use crate::{
    cycle::{Cycle, FutureWeather, Outlook},
    project::Project,
    settings::MEMBERS,
};

#[derive(Args, Default)]
pub struct CycleOptions {
    /// Where the next seven days' weather comes from: emulator, climatology (the same dates in earlier
    /// years), one or two outside forecasts by name, or in `evaluate` observed (perfect foresight) [default:
    /// the best that each gauge has; emulator in `evaluate`]
    #[arg(long, value_name = "SOURCE")]
    pub weather: Option<WeatherSource>,
    /// Weather members [default: 50, or the project's setting; 16 in `evaluate`]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(MEMBERS))]
    members: Option<u16>,
    /// Seeds the members' random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A river model's file, or builtin [default: the project's own, else builtin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The file of an emulator or a seeds model [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// Use no gauge readings
    #[arg(long)]
    no_assimilation: bool,
    /// Use only one source's precipitation and mean temperature, the area and readings
    #[arg(long)]
    basic_inputs: bool,
    /// Fit all thresholds anew, even those that still hold
    #[arg(long)]
    refit: bool,
}

impl CycleOptions {
    /// With one source of weather, by default the emulator.
    pub async fn cycle<'a>(&self, project: &'a Project, default_members: u16) -> Result<Cycle<'a>> {
        let (model, source) = (
            project.river_model(self.model.as_deref())?,
            self.weather.as_ref().unwrap_or(&WeatherSource::Emulator),
        );
        let store = project.store().await?;
        if let WeatherSource::Imported(names) = source {
            check_archives(names, store).await?;
        }
        let weather = future_weather(
            project,
            source,
            self.weather_model.as_deref(),
            &store.forecast_sources().await?,
            &model,
        )?;
        note_errors(&weather);
        let latest =
            latest_of(&weather).map(|weather| self.outlook(project, weather, default_members)).transpose()?;
        let outlook = self.outlook(project, weather, default_members)?;
        Ok(Cycle {
            is_weather_chosen: true,
            ..self.with(project, model, outlook, Vec::from_iter(latest)).await?
        })
    }

    /// For a run. Unless a source is asked for, each gauge takes the first that has its week.
    pub async fn run_cycle<'a>(&self, project: &'a Project, issue_date: Date) -> Result<Cycle<'a>> {
        ensure!(
            self.weather != Some(WeatherSource::Observed),
            "observed weather is not known when a forecast is issued; it is for `floodcast evaluate river` only"
        );
        if self.weather.is_some() || self.weather_model.is_some() {
            return self.cycle(project, project.settings.members).await;
        }
        let model = project.river_model(self.model.as_deref())?;
        let chain = weather_sources::chain(project, issue_date, &model).await?;
        let outlooks =
            chain.into_iter().map(|weather| self.outlook(project, weather, project.settings.members));
        let mut outlooks: Vec<Outlook> = outlooks.collect::<Result<_>>()?;
        self.with(project, model, outlooks.remove(0), outlooks).await
    }

    async fn with<'a>(
        &self,
        project: &'a Project,
        model: RiverModel,
        outlook: Outlook,
        fallbacks: Vec<Outlook>,
    ) -> Result<Cycle<'a>> {
        Ok(Cycle {
            store: project.store().await?,
            settings: &project.settings,
            model: if self.basic_inputs { model.with_basic_inputs() } else { model },
            outlook,
            fallbacks,
            is_weather_chosen: false,
            refused_files: crate::operation::inbox::lately_refused(project).await?,
            assimilation: !self.no_assimilation,
            refit: self.refit,
        })
    }

    fn outlook(&self, project: &Project, weather: FutureWeather, default_members: u16) -> Result<Outlook> {
        let is_single = matches!(weather, FutureWeather::Observed | FutureWeather::Archived { .. });
        let members = if is_single { 1 } else { self.members.unwrap_or(default_members).into() };
        ensure!(
            members > 1 || !matches!(weather, FutureWeather::Spread { .. }),
            "one member would pass an outside forecast off as certain; give more --members"
        );
        Ok(Outlook { weather, members, seed: self.seed, folder: project.folder.clone() })
    }
}
