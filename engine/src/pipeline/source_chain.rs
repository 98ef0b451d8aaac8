//! Decides which sources of future weather a pipeline tries, and in which order.

use std::{cmp::Reverse, collections::BTreeSet, path::Path};

use gauges::{
    ALERT_WINDOW_DAYS, Date, ENSEMBLE_RESERVE_DAYS, Period, Variable, days_between, is_fetched_forecast,
};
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
    let (services, active) = weather_services(project, &stored, issue_date).await?;
    let mut names = project.settings.weather.clone();
    if names.is_empty() {
        names = active;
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
    if are_ensembles(names, services) {
        return Ok(SourceKind::Ensembles(names.clone()));
    }
    let is_only = |name: &String| names == std::slice::from_ref(name);
    Ok(match (project.seeds(model_file, names)?, model.archives().iter().position(is_only)) {
        (None, Some(index)) => SourceKind::Archived { name: names[0].clone(), index },
        (seeds, _) => SourceKind::Perturbed { names: names.clone(), seeds: seeds.map(Box::new) },
    })
}

fn are_ensembles(names: &[String], services: &[ForecastSource]) -> bool {
    names.iter().all(|name| services.iter().any(|service| service.is_ensemble && service.name == *name))
}

/// The stored sources, and the fetched ones even if they have never arrived, so that their absence is reported. Also
/// returns the names of the active ones, the best first: ensembles before single forecasts, and fetched before imported.
async fn weather_services(
    project: &Project,
    stored: &[ForecastSource],
    issue_date: Date,
) -> Result<(Vec<ForecastSource>, Vec<String>)> {
    let is_active = |source: &ForecastSource, days| {
        source.issued.overlap(Period { to: issue_date, ..Period::before(issue_date, days) }).is_some()
    };
    let (mut services, mut pooled, mut active) = (stored.to_vec(), Vec::new(), Vec::new());
    if project.store().await?.has_feeds().await? {
        for model in &project.settings.feeds.ensembles {
            let routes = [model.open_meteo_source(), model.open_data_source()];
            let is_used = |name: &&str| {
                stored.iter().any(|source| source.name == *name && is_active(source, ENSEMBLE_RESERVE_DAYS))
            };
            let used: Vec<&str> = routes.into_iter().filter(is_used).collect();
            pooled.extend(if used.is_empty() { &routes[..1] } else { &used });
        }
        let expected = pooled.iter().map(|&name| (name, true)).chain([(feeds::open_meteo::FORECAST, false)]);
        let issued = Period { from: issue_date, to: issue_date };
        services.extend(expected.map(|(name, is_ensemble)| ForecastSource {
            name: name.into(),
            issued,
            is_ensemble,
        }));
        active = vec![(pooled.join(","), true), (feeds::open_meteo::FORECAST.into(), false)];
    }
    let imported = stored.iter().filter(|source| !is_fetched_forecast(&source.name) || pooled.is_empty());
    active.extend(
        imported
            .filter(|source| is_active(source, EXPECTED_DAYS))
            .map(|source| (source.name.clone(), source.is_ensemble)),
    );
    active.sort_by_key(|(_, is_ensemble)| !is_ensemble);
    Ok((services, active.into_iter().map(|(name, _)| name).collect()))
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

/// Checks that these are different forecasts that the project has, and no more than two unless all are ensembles.
pub async fn check_archives(names: &[String], store: &Store) -> Result<()> {
    let stored = store.forecast_sources().await?;
    let imported: Vec<String> = stored.iter().map(|source| source.name.clone()).collect();
    if let Some(name) = names.iter().find(|name| !imported.contains(name)) {
        return Err(WeatherSourceError::UnknownForecast { name: name.clone(), imported }.into());
    }
    let are_different = BTreeSet::from_iter(names).len() == names.len();
    ensure!(
        are_different && (names.len() <= 2 || are_ensembles(names, &stored)),
        WeatherSourceError::TooManyForecasts
    );
    Ok(())
}
