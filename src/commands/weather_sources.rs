//! From the names of sources to the weather that a forecast takes.

use std::{cmp::Reverse, path::Path};

use anyhow::{Result, bail, ensure};
use gauges::{Date, LEAD_DAYS, Period, Variable, days_between};
use hydro::RiverModel;
use store::{ForecastSource, Store};
use tracing::{info, warn};
use weather::{Emulator, Objective};

use crate::{cycle::FutureWeather, output::counted, project::Project};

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

/// What a run takes in turn, until a gauge has its week.
pub async fn chain(project: &Project, issue_date: Date, model: &RiverModel) -> Result<Vec<FutureWeather>> {
    let stored = project.store().await?.forecast_sources().await?;
    let sources = outside_sources(project, &stored, issue_date).await?;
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
        match future_weather(project, &name.as_str().into(), None, &sources, model) {
            Ok(weather) => chain.push(weather),
            Err(error) => {
                warn!("{name} weather cannot be used: {error:#}");
                chain.push(FutureWeather::Unusable(name.clone()));
            }
        }
    }
    // A short forecast, or one of a day or two ago, still knows more than the emulator does. The newest comes first.
    let last_issue = |weather: &FutureWeather| match weather {
        FutureWeather::Latest(names) => stored
            .iter()
            .filter(|own| names.contains(&own.name))
            .map(|own| own.issued.to.min(issue_date))
            .max(),
        _ => None,
    };
    let mut older: Vec<_> = chain.iter().filter_map(latest_of).collect();
    older.retain(|weather| {
        last_issue(weather).is_some_and(|date| days_between(date, issue_date) < LEAD_DAYS as i64)
    });
    older.sort_by_key(|weather| Reverse(last_issue(weather)));
    let outside = names.iter().rposition(|name| matches!(name.as_str().into(), WeatherSource::Imported(_)));
    let place = outside.map_or(0, |last| last + 1);
    chain.splice(place..place, older);
    Ok(chain)
}

/// What stands in for an outside forecast that is missing or short today.
pub fn latest_of(weather: &FutureWeather) -> Option<FutureWeather> {
    match weather {
        FutureWeather::Ensemble(name) | FutureWeather::Archived { name, .. } => {
            Some(FutureWeather::Latest(vec![name.clone()]))
        }
        FutureWeather::Spread { names, .. } => Some(FutureWeather::Latest(names.clone())),
        _ => None,
    }
}

/// A single forecast's errors are taken from a seeds model, else from the river model, else from the default error model.
pub fn future_weather(
    project: &Project,
    source: &WeatherSource,
    model_file: Option<&Path>,
    known: &[ForecastSource],
    model: &RiverModel,
) -> Result<FutureWeather> {
    let names = match source {
        WeatherSource::Emulator => return emulator(project.emulator(model_file)?),
        WeatherSource::Climatology => return Ok(FutureWeather::Climatology),
        WeatherSource::Observed => return Ok(FutureWeather::Observed),
        WeatherSource::Imported(names) => names,
    };
    let is_only = |name: &String| names == std::slice::from_ref(name);
    if known.iter().any(|source| source.is_ensemble && is_only(&source.name)) {
        return Ok(FutureWeather::Ensemble(names[0].clone()));
    }
    Ok(match (project.seeds(model_file, names)?, model.archives().iter().position(is_only)) {
        (None, Some(index)) => FutureWeather::Archived { name: names[0].clone(), index },
        (seeds, _) => FutureWeather::Spread { names: names.clone(), seeds: seeds.map(Box::new) },
    })
}

/// Ensembles before single forecasts, and of each the fetched one first. That is missed even if it has never come.
async fn outside_sources(
    project: &Project,
    stored: &[ForecastSource],
    issue_date: Date,
) -> Result<Vec<ForecastSource>> {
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
    for source in stored.iter().cloned() {
        sources
            .extend(sources.iter().all(|held: &ForecastSource| held.name != source.name).then_some(source));
    }
    sources.sort_by_key(|source| !source.is_ensemble);
    Ok(sources)
}

pub fn note_errors(weather: &FutureWeather) {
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
