//! How a forecast is made: the models, and where its weather comes from.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use gauges::{Date, ENSEMBLE_DAYS, LEAD_DAYS, Period, Variable};
use hydro::RiverModel;
use store::{ForecastSource, Store};
use tracing::{info, warn};
use weather::{Emulator, Objective};

use crate::{
    cycle::{Cycle, FutureWeather, Outlook},
    output::counted,
    project::Project,
    settings::MEMBERS,
};

/// A source that has been silent for longer than this is no longer missed.
const MISSED_DAYS: usize = 365;

#[derive(Clone, PartialEq)]
pub enum WeatherSource {
    Emulator,
    Climatology,
    Observed,
    Imported(Vec<String>),
}

impl From<&str> for WeatherSource {
    fn from(name: &str) -> Self {
        match name {
            "emulator" => Self::Emulator,
            "climatology" => Self::Climatology,
            "observed" => Self::Observed,
            _ => Self::Imported(name.split(',').map(String::from).collect()),
        }
    }
}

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
        let weather = self.future_weather(project, source, &store.forecast_sources().await?, &model)?;
        note_errors(&weather);
        let outlook = self.outlook(project, weather, default_members)?;
        self.with(project, model, outlook, None).await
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
        let (model, sources) =
            (project.river_model(self.model.as_deref())?, outside_sources(project, issue_date).await?);
        let mut names = project.settings.weather.clone();
        if names.is_empty() {
            let recent =
                Period::before(issue_date, MISSED_DAYS).hull(Period { from: issue_date, to: issue_date });
            names.extend(
                sources
                    .iter()
                    .filter(|source| source.issued.overlap(recent).is_some())
                    .map(|source| source.name.clone()),
            );
            names.extend(project.model_path("weather").exists().then(|| "emulator".into()));
            names.push("climatology".into());
        }
        let mut chain = Vec::new();
        for name in &names {
            match self.future_weather(project, &name.as_str().into(), &sources, &model) {
                Ok(weather) => chain.push(weather),
                Err(error) => warn!("{name} weather cannot be used: {error:#}"),
            }
        }
        // An ensemble of a day or two ago still knows more than the emulator does.
        let older = |weather: &FutureWeather| match weather {
            FutureWeather::Ensemble { name, .. } => {
                Some(FutureWeather::Ensemble { name: name.clone(), max_age_days: ENSEMBLE_DAYS - LEAD_DAYS })
            }
            _ => None,
        };
        let older: Vec<_> = chain.iter().filter_map(older).collect();
        let outside = chain
            .iter()
            .rposition(|weather| !matches!(weather, FutureWeather::Emulator(_) | FutureWeather::Climatology));
        let place = outside.map_or(0, |last| last + 1);
        chain.splice(place..place, older);

        let outlooks =
            chain.into_iter().map(|weather| self.outlook(project, weather, project.settings.members));
        let mut outlooks: Vec<Outlook> = outlooks.collect::<Result<_>>()?;
        ensure!(!outlooks.is_empty(), "none of the weather in floodcast.toml can be used");
        self.with(project, model, outlooks.remove(0), Some(outlooks)).await
    }

    async fn with<'a>(
        &self,
        project: &'a Project,
        model: RiverModel,
        outlook: Outlook,
        fallbacks: Option<Vec<Outlook>>,
    ) -> Result<Cycle<'a>> {
        Ok(Cycle {
            store: project.store().await?,
            settings: &project.settings,
            model: if self.basic_inputs { model.with_basic_inputs() } else { model },
            outlook,
            fallbacks,
            refused_file: crate::operation::inbox::lately_refused(project),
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

    /// A single forecast's errors are taken from a seeds model, else from the river model, else from the default error model.
    fn future_weather(
        &self,
        project: &Project,
        source: &WeatherSource,
        known: &[ForecastSource],
        model: &RiverModel,
    ) -> Result<FutureWeather> {
        let names = match source {
            WeatherSource::Emulator => return emulator(project.emulator(self.weather_model.as_deref())?),
            WeatherSource::Climatology => return Ok(FutureWeather::Climatology),
            WeatherSource::Observed => return Ok(FutureWeather::Observed),
            WeatherSource::Imported(names) => names,
        };
        let is_only = |name: &String| names == std::slice::from_ref(name);
        if known.iter().any(|source| source.is_ensemble && is_only(&source.name)) {
            return Ok(FutureWeather::Ensemble { name: names[0].clone(), max_age_days: 0 });
        }
        Ok(
            match (
                project.seeds(self.weather_model.as_deref(), names)?,
                model.archives().iter().position(is_only),
            ) {
                (None, Some(index)) => FutureWeather::Archived { name: names[0].clone(), index },
                (seeds, _) => FutureWeather::Spread { names: names.clone(), seeds: seeds.map(Box::new) },
            },
        )
    }
}

/// Ensembles before single forecasts, and of each the fetched one first. That is missed even if it has never come.
async fn outside_sources(project: &Project, issue_date: Date) -> Result<Vec<ForecastSource>> {
    let (store, mut sources) = (project.store().await?, Vec::new());
    if store.has_feeds().await? {
        let fetched = [(project.settings.feeds.ensemble.name(), true), (feeds::open_meteo::FORECAST, false)];
        let issued = Period { from: issue_date, to: issue_date };
        sources.extend(fetched.map(|(name, is_ensemble)| ForecastSource {
            name: name.into(),
            issued,
            is_ensemble,
        }));
    }
    for source in store.forecast_sources().await? {
        sources
            .extend(sources.iter().all(|held: &ForecastSource| held.name != source.name).then_some(source));
    }
    sources.sort_by_key(|source| !source.is_ensemble);
    Ok(sources)
}

fn note_errors(weather: &FutureWeather) {
    let FutureWeather::Spread { names, seeds } = weather else { return };
    let listed = names.join(" and ");
    if let Some(seeds) = seeds {
        info!(
            "note: the seeds model {} draws the members around {listed} for its {} driven by {:?}, and the default error model for any other",
            seeds.hash,
            counted(seeds.card.domain.layout.cells(), "gauge"),
            seeds.card.domain.source
        );
    } else {
        info!(
            "note: the errors of {listed} have not been learned, so the default error model draws the members"
        );
    }
}

fn emulator(emulator: Emulator) -> Result<FutureWeather> {
    ensure!(
        emulator.card.objective != Objective::Mse,
        "an mse emulator gives one best guess, which the river model would take as certain; \
         train one with --objective crps, or store its forecasts with `import emulator` and run `train seeds`"
    );
    ensure!(
        Variable::WEATHER.iter().all(|&variable| emulator.card.domain.field_of(variable).is_some()),
        "the emulator lacks precipitation or temperature; name them when you run `floodcast import grid`, and train it again"
    );
    Ok(FutureWeather::Emulator(Box::new(emulator)))
}

/// One or two different archives that the project has.
pub async fn check_archives(names: &[String], store: &Store) -> Result<()> {
    let imported: Vec<String> =
        store.forecast_sources().await?.into_iter().map(|source| source.name).collect();
    if let Some(name) = names.iter().find(|name| !imported.contains(name)) {
        let known =
            ["emulator", "climatology", "observed"].into_iter().chain(imported.iter().map(String::as_str));
        bail!(
            "there is no imported forecast {name:?}; --weather takes {}",
            known.collect::<Vec<_>>().join(", ")
        );
    }
    ensure!(
        names.len() == 1 || names.len() == 2 && names[0] != names[1],
        "--weather takes one forecast, or two different ones"
    );
    Ok(())
}
