//! Trains the model that draws members around a weather service's single forecasts.

use gauges::Variable;
use learn::Progress;
use serde::{Deserialize, Serialize};
use weather::{Layout, Seeds};

use super::{
    TrainError, TrainOptions, TrainedModel, TrainingDays,
    destination::{Destination, DestinationOptions},
    weather::{plan, trained_model},
};
use crate::{
    Project, Result, ensure, models::ModelKind, pipeline::check_archives, weather_loader::WeatherLoader,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeedsOptions {
    pub options: TrainOptions,
    /// The names of one or two archives of forecasts. By default the project's only archive.
    pub weather: Vec<String>,
}

pub async fn train_seeds(
    project: &Project,
    options: &SeedsOptions,
    destination: &DestinationOptions,
    progress: &Progress,
) -> Result<TrainedModel> {
    let destination = Destination::open(project, ModelKind::Seeds, destination).await?;
    let (asked, loader) = (destination.options(options)?, WeatherLoader::new(project, progress).await?);
    let (store, mut names) = (loader.store, asked.weather.clone());
    if names.is_empty() {
        names = store.archive_names().await?;
        ensure!(names.len() == 1, TrainError::ArchiveNotNamed(names.len()));
    }
    check_archives(&names, store).await?;
    let source = asked.options.one_source(store).await?;
    let TrainingDays { span, periods } = asked.options.days(store, Variable::Precipitation).await?;

    // A gauge with no forecasts to learn from is left out, or the model would claim to have learned it.
    let (mut layout, fields) = loader.points(&source, &Variable::WEATHER, &periods).await?;
    if let Layout::Points(sites) = &mut layout {
        for site in std::mem::take(sites) {
            let archives = store.archives(&site.gauge_id, span).await?;
            let mut dates =
                names.iter().filter_map(|name| archives.get(name)).flat_map(|forecasts| forecasts.keys());
            if dates.any(|&date| periods.iter().any(|period| period.contains(date))) {
                sites.push(site);
            }
        }
    }
    ensure!(layout.cells() > 0, TrainError::NoForecastsToLearn { past_source: source, names });
    progress
        .note(format_args!("training on forecasts from {} and weather from {source}", names.join(" and ")));
    let forecasts = loader.forecasts(&layout, &names, &names, span).await?;
    let archive = loader.archive(&source, (layout, fields), span).await?;
    let bytes = weather::train_seeds(
        &archive,
        &names,
        &forecasts,
        &plan(&asked.options, periods, destination.begin(&asked)?, progress)?,
    )?;
    let Seeds { card, parameters, .. } = Seeds::from_bytes(&bytes)?;
    progress.note(format_args!("the model has {parameters} parameters"));
    Ok(trained_model(destination.finish(&bytes, progress)?, card.domain, card.training))
}
