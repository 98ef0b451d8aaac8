//! Builds a pipeline from a user's options.

use std::path::PathBuf;

use gauges::{ALERT_WINDOW_DAYS, DEFAULT_HORIZON_DAYS, Date, MAX_HORIZON_DAYS};
use hydro::RiverModel;
use learn::Progress;

use super::{
    Pipeline, source_chain,
    weather_source::{SourceKind, WeatherSource, WeatherSourceError},
};
use crate::{
    Project, Result, WeatherChoice, ensure, inbox_folder,
    settings::{MEMBERS, within},
};

/// How forecasts are made. The default is what the daily run uses.
#[derive(Clone, Debug, Default)]
pub struct PipelineOptions {
    /// By default the best weather that each gauge has, or the emulator in an evaluation.
    pub weather: Option<WeatherChoice>,
    pub members: Option<u16>,
    pub seed: u64,
    /// The most leads to forecast, from 7 to 15. A gauge gets fewer if its weather ends sooner. By default 7.
    pub horizon_days: Option<usize>,
    /// A river model's file, or `builtin`.
    pub model: Option<PathBuf>,
    /// The file of an emulator or a seeds model.
    pub weather_model: Option<PathBuf>,
    pub no_assimilation: bool,
    pub basic_inputs: bool,
    pub refit: bool,
}

impl PipelineOptions {
    pub(crate) fn horizon_days(&self) -> Result<usize> {
        let days = self.horizon_days.unwrap_or(DEFAULT_HORIZON_DAYS);
        Ok(within("horizon_days", days, ALERT_WINDOW_DAYS..=MAX_HORIZON_DAYS)?)
    }

    /// For a run. Unless the user names a source, each gauge takes the best source that has a forecast for it.
    pub(crate) async fn for_run<'a>(
        &self,
        project: &'a Project,
        issue_date: Date,
        progress: &'a Progress,
    ) -> Result<Pipeline<'a>> {
        ensure!(self.weather != Some(WeatherChoice::Observed), WeatherSourceError::ObservedInRun);
        if self.weather.is_some() || self.weather_model.is_some() {
            return self.with_one_source(project, project.settings.members, progress).await;
        }
        let model = project.river_model(self.model.as_deref())?;
        let sources = source_chain::best_first(project, issue_date, &model, progress).await?;
        self.pipeline(project, model, sources, project.settings.members, progress).await
    }

    /// With the source that the user named, or else the emulator.
    pub(crate) async fn with_one_source<'a>(
        &self,
        project: &'a Project,
        default_members: u16,
        progress: &'a Progress,
    ) -> Result<Pipeline<'a>> {
        let model = project.river_model(self.model.as_deref())?;
        let choice = self.weather.as_ref().unwrap_or(&WeatherChoice::Emulator);
        let sources =
            source_chain::chosen(project, choice, self.weather_model.as_deref(), &model, progress).await?;
        Ok(Pipeline {
            is_weather_chosen: true,
            ..self.pipeline(project, model, sources, default_members, progress).await?
        })
    }

    async fn pipeline<'a>(
        &self,
        project: &'a Project,
        model: RiverModel,
        sources: Vec<SourceKind>,
        default_members: u16,
        progress: &'a Progress,
    ) -> Result<Pipeline<'a>> {
        let members = usize::from(within("members", self.members.unwrap_or(default_members), MEMBERS)?);
        let horizon_days = self.horizon_days()?;
        let source = |kind: SourceKind| -> Result<WeatherSource> {
            let is_single = matches!(kind, SourceKind::Observed | SourceKind::Archived { .. });
            ensure!(
                members > 1 || !matches!(kind, SourceKind::Perturbed { .. }),
                WeatherSourceError::SingleMember
            );
            let members = if is_single { 1 } else { members };
            Ok(WeatherSource { kind, members, horizon_days, seed: self.seed, folder: project.folder.clone() })
        };
        Ok(Pipeline {
            store: project.store().await?,
            settings: &project.settings,
            progress,
            model: if self.basic_inputs { model.with_basic_inputs() } else { model },
            weather_sources: sources.into_iter().map(source).collect::<Result<_>>()?,
            is_weather_chosen: false,
            refused_files: inbox_folder::recently_refused(project).await?,
            assimilation: !self.no_assimilation,
            refit: self.refit,
        })
    }
}
