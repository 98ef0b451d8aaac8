//! Builds a pipeline from a user's options.

use std::{path::PathBuf, sync::Arc};

use gauges::{ALERT_WINDOW_DAYS, Date, MAX_HORIZON_DAYS};
use hydro::RiverModel;
use learn::Progress;

use super::{
    Pipeline,
    continuation::LaterWeather,
    source_chain,
    weather_source::{SourceKind, WeatherSource, WeatherSourceError},
};
use crate::{
    Project, Result, WeatherChoice, ensure, inbox_folder,
    settings::{MEMBERS, within},
};

/// How forecasts are made. The default is what the daily run uses.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the options are independent")]
pub struct PipelineOptions {
    /// By default the best weather that each gauge has, or the emulator in an evaluation.
    pub weather: Option<WeatherChoice>,
    pub members: Option<u16>,
    pub seed: u64,
    /// The most leads to forecast, by default 15. A gauge gets fewer if its weather ends sooner. A run needs at
    /// least the alert window. An evaluation sets this to its last lead.
    pub horizon_days: Option<usize>,
    /// A river model's file, or `builtin`.
    pub model: Option<PathBuf>,
    /// The file of an emulator or a seeds model.
    pub weather_model: Option<PathBuf>,
    /// Draw members around a single forecast, even if the river model needs none.
    pub draws_members: bool,
    pub no_assimilation: bool,
    pub basic_inputs: bool,
    pub no_adaptation: bool,
    pub no_upstream: bool,
    /// The only sources of past weather that the river model reads, the main one first. By default it chooses.
    pub past_sources: Vec<String>,
    pub refit: bool,
}

impl PipelineOptions {
    fn horizon_days(&self, least_days: usize) -> Result<usize> {
        Ok(within(
            "horizon_days",
            self.horizon_days.unwrap_or(MAX_HORIZON_DAYS),
            least_days..=MAX_HORIZON_DAYS,
        )?)
    }

    fn restricted(&self, model: RiverModel) -> RiverModel {
        let model = if self.basic_inputs { model.with_basic_inputs() } else { model };
        let model = if self.no_adaptation { model.without_adaptation() } else { model };
        if self.past_sources.is_empty() { model } else { model.with_sources(&self.past_sources) }
    }

    /// For a run. Unless the user names a source, each gauge takes the best source that has a forecast for it.
    pub(crate) async fn for_run<'a>(
        &self,
        project: &'a Project,
        issue_date: Date,
        progress: &'a Progress,
    ) -> Result<Pipeline<'a>> {
        let is_replay = issue_date < project.clock.today();
        ensure!(
            is_replay || self.weather != Some(WeatherChoice::Observed),
            WeatherSourceError::ObservedInRun
        );
        ensure!(self.weather != Some(WeatherChoice::Simulated), WeatherSourceError::SimulatedInRun);
        self.horizon_days(ALERT_WINDOW_DAYS)?;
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
        let horizon_days = self.horizon_days(0)?.min(model.horizon_days());
        let keeps_single_forecasts = model.knows_forecast_errors() && !self.draws_members;
        let may_continue = horizon_days > ALERT_WINDOW_DAYS && sources.iter().any(SourceKind::is_outside);
        let later = may_continue.then(|| {
            Arc::new(LaterWeather { emulator: source_chain::usable_emulator(project), members, horizon_days })
        });
        let source = |kind: SourceKind| -> Result<WeatherSource> {
            let is_kept = keeps_single_forecasts && matches!(kind, SourceKind::Perturbed { seeds: None, .. });
            let is_single = is_kept
                || matches!(kind, SourceKind::Observed | SourceKind::Simulated | SourceKind::Archived { .. });
            ensure!(
                members > 1 || is_kept || !matches!(kind, SourceKind::Perturbed { .. }),
                WeatherSourceError::SingleMember
            );
            let members = if is_single { 1 } else { members };
            // An outside forecast is judged by how much of the alert window it covers, whatever the horizon.
            let horizon_days = horizon_days.max(if kind.is_outside() { ALERT_WINDOW_DAYS } else { 1 });
            let later = later.clone().filter(|_| kind.is_outside());
            Ok(WeatherSource {
                kind,
                members,
                horizon_days,
                later,
                seed: self.seed,
                keeps_single_forecasts,
                folder: project.folder.clone(),
            })
        };
        if !self.past_sources.is_empty() {
            let known = project.store().await?.weather_sources().await?;
            if let Some(name) = self.past_sources.iter().find(|name| !known.contains(name)) {
                return Err(WeatherSourceError::UnknownPastSource { name: name.clone(), known }.into());
            }
        }
        let weather_sources = sources.into_iter().map(source).collect::<Result<_>>()?;
        Ok(Pipeline {
            store: project.store().await?,
            settings: &project.settings,
            progress,
            model: self.restricted(model).into(),
            weather_sources,
            is_weather_chosen: false,
            refused_files: inbox_folder::recently_refused(project).await?,
            assimilation: !self.no_assimilation,
            uses_upstream: !(self.no_upstream || self.no_assimilation || self.basic_inputs),
            refit: self.refit,
        })
    }
}
