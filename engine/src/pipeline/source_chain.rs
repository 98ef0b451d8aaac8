//! Decides which sources of future weather a pipeline tries, and in which order.

use std::{cmp::Reverse, path::Path};

use gauges::{ALERT_WINDOW_DAYS, Date, Period, Variable, days_between};
use hydro::RiverModel;
use learn::Progress;
use store::{ForecastSource, Store};
use weather::{Emulator, Objective};
use wording::counted;

use super::weather_source::{SourceKind, WeatherSourceError};
use crate::{Project, Result, WeatherChoice, ensure, models::ModelKind};

/// A source that has issued no forecast for longer than this is no longer expected.
const EXPECTED_DAYS: usize = 365;

/// The source that the user named, followed by its own older forecasts if it is a weather service.
pub async fn chosen(
    project: &Project,
    choice: &WeatherChoice,
    model_file: Option<&Path>,
    model: &RiverModel,
    progress: &Progress,
) -> Result<Vec<SourceKind>> {
    let store = project.store().await?;
    if let WeatherChoice::Imported(names) = choice {
        check_archives(names, store).await?;
    }
    let source = resolve(project, choice, model_file, &store.forecast_sources().await?, model)?;
    if !model.knows_forecast_errors() || matches!(source, SourceKind::Perturbed { seeds: Some(_), .. }) {
        note_error_model(&source, progress);
    }
    let older = source.older_forecasts();
    Ok([source].into_iter().chain(older).collect())
}

/// The sources of the settings. Without that setting: weather services, then the emulator, then climatology.
pub async fn best_first(
    project: &Project,
    issue_date: Date,
    model: &RiverModel,
    progress: &Progress,
) -> Result<Vec<SourceKind>> {
    let stored = project.store().await?.forecast_sources().await?;
    let services = weather_services(project, &stored, issue_date).await?;
    let mut names = project.settings.weather.clone();
    if names.is_empty() {
        let recent = Period { to: issue_date, ..Period::before(issue_date, EXPECTED_DAYS) };
        let active = services.iter().filter(|service| service.issued.overlap(recent).is_some());
        names.extend(active.map(|service| service.name.clone()));
        names.extend(project.model_path(ModelKind::Weather).exists().then(|| "emulator".into()));
        names.push("climatology".into());
    }
    let source = |name: &String| {
        resolve(project, &name.as_str().into(), None, &services, model).unwrap_or_else(|error| {
            progress.warn(format_args!("{name} weather cannot be used: {error}"));
            SourceKind::Unusable(name.clone())
        })
    };
    let mut chain: Vec<SourceKind> = names.iter().map(source).collect();

    // A short forecast, or one from a day or two ago, is still better than the emulator. The newest comes first.
    let last_issue_date = |source: &SourceKind| {
        let SourceKind::Latest(names) = source else { return None };
        let named = stored.iter().filter(|service| names.contains(&service.name));
        named.map(|service| service.issued.to.min(issue_date)).max()
    };
    let is_recent = |date| days_between(date, issue_date) < ALERT_WINDOW_DAYS as i64;
    let mut older: Vec<_> = chain.iter().filter_map(SourceKind::older_forecasts).collect();
    older.retain(|source| last_issue_date(source).is_some_and(is_recent));
    older.sort_by_key(|source| Reverse(last_issue_date(source)));
    let last_service =
        names.iter().rposition(|name| matches!(name.as_str().into(), WeatherChoice::Imported(_)));
    let position = last_service.map_or(0, |last| last + 1);
    chain.splice(position..position, older);
    Ok(chain)
}

/// The errors of a single forecast are taken from a seeds model if there is one, or else from the river model if it
/// has learned them, or else from the default error model.
fn resolve(
    project: &Project,
    choice: &WeatherChoice,
    model_file: Option<&Path>,
    services: &[ForecastSource],
    model: &RiverModel,
) -> Result<SourceKind> {
    let names = match choice {
        WeatherChoice::Emulator => return checked(project.emulator(model_file)?).map(SourceKind::Emulator),
        WeatherChoice::Climatology => return Ok(SourceKind::Climatology),
        WeatherChoice::Observed => return Ok(SourceKind::Observed),
        WeatherChoice::Simulated => return Ok(SourceKind::Simulated),
        WeatherChoice::Imported(names) => names,
    };
    let is_only = |name: &String| names == std::slice::from_ref(name);
    if services.iter().any(|service| service.is_ensemble && is_only(&service.name)) {
        return Ok(SourceKind::Ensemble(names[0].clone()));
    }
    Ok(match (project.seeds(model_file, names)?, model.archives().iter().position(is_only)) {
        (None, Some(index)) => SourceKind::Archived { name: names[0].clone(), index },
        (seeds, _) => SourceKind::Perturbed { names: names.clone(), seeds: seeds.map(Box::new) },
    })
}

/// Ensembles come before single forecasts, and fetched sources before imported ones. A fetched source is listed
/// even if it has never arrived, so that its absence is reported.
async fn weather_services(
    project: &Project,
    stored: &[ForecastSource],
    issue_date: Date,
) -> Result<Vec<ForecastSource>> {
    let mut services: Vec<ForecastSource> = Vec::new();
    if project.store().await?.has_feeds().await? {
        let fetched =
            [(project.settings.feeds.ensemble.into_str(), true), (feeds::open_meteo::FORECAST, false)];
        let issued = Period { from: issue_date, to: issue_date };
        services.extend(fetched.map(|(name, is_ensemble)| ForecastSource {
            name: name.into(),
            issued,
            is_ensemble,
        }));
    }
    for source in stored {
        if services.iter().all(|listed| listed.name != source.name) {
            services.push(source.clone());
        }
    }
    services.sort_by_key(|service| !service.is_ensemble);
    Ok(services)
}

fn note_error_model(source: &SourceKind, progress: &Progress) {
    let SourceKind::Perturbed { names, seeds } = source else { return };
    let names = names.join(" and ");
    progress.note(match seeds {
        Some(seeds) => format!(
            "note: the seeds model {} generates the members around {names} for the {} that it was trained \
             on, with weather from {:?}. Any other gauge uses the default error model",
            seeds.hash,
            counted(seeds.card.domain.layout.cells(), "gauge"),
            seeds.card.domain.source
        ),
        None => format!(
            "note: no seeds model has been trained for {names}, so the default error model generates the \
             members"
        ),
    });
}

/// The project's emulator, if it has one that can drive the river model.
pub fn usable_emulator(project: &Project) -> Option<Box<Emulator>> {
    project.emulator(None).and_then(checked).ok()
}

fn checked(emulator: Emulator) -> Result<Box<Emulator>> {
    ensure!(emulator.card.objective != Objective::Mse, WeatherSourceError::DeterministicEmulator);
    let has = |&variable| emulator.card.domain.field_of(variable).is_some();
    ensure!(Variable::WEATHER.iter().all(has), WeatherSourceError::EmulatorLacksVariables);
    Ok(Box::new(emulator))
}

/// Checks that these are one or two different forecasts that the project has.
pub async fn check_archives(names: &[String], store: &Store) -> Result<()> {
    let imported: Vec<String> =
        store.forecast_sources().await?.into_iter().map(|source| source.name).collect();
    if let Some(name) = names.iter().find(|name| !imported.contains(name)) {
        return Err(WeatherSourceError::UnknownForecast { name: name.clone(), imported }.into());
    }
    ensure!(
        names.len() == 1 || names.len() == 2 && names[0] != names[1],
        WeatherSourceError::TooManyForecasts
    );
    Ok(())
}
