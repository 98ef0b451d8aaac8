//! `floodcast train seeds`.

use super::weather::{covered, plan};
use super::{Options, destination::Destination};
use crate::{commands::weather_sources::check_archives, output::counted, project::Project};
use anyhow::{Context, Result, ensure};
use clap::Args;
use gauges::Variable;
use serde::{Deserialize, Serialize};
use tracing::info;
use weather::{Layout, Seeds};

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct SeedsOptions {
    #[command(flatten)]
    options: Options,
    /// The one or two archives of forecasts to draw members around [default: the project's only one]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    weather: Vec<String>,
}

impl SeedsOptions {
    pub async fn run(&self, project: &Project, destination: &Destination) -> Result<()> {
        let (options, loader) = (&self.options, project.loader().await?);
        let held = loader.store.archive_names().await?;
        let names = Some(&self.weather)
            .filter(|names| !names.is_empty())
            .or(Some(&held).filter(|held| held.len() == 1));
        let names = names.with_context(|| {
            format!(
                "the project has {} of forecasts; name one or two with --weather",
                counted(held.len(), "archive")
            )
        })?;
        check_archives(names, loader.store).await?;
        let (source, (span, periods)) = (
            options.one_source(loader.store).await?,
            options.periods(loader.store, Variable::Precipitation).await?,
        );

        // A gauge with no forecasts to learn from must not pass for one that was learned.
        let (mut layout, fields) = loader.points(&source, &Variable::WEATHER, &periods).await?;
        if let Layout::Points(sites) = &mut layout {
            for site in std::mem::take(sites) {
                let archives = loader.store.archives(&site.gauge_id, span).await?;
                let mut dates =
                    names.iter().filter_map(|name| archives.get(name)).flat_map(|weeks| weeks.keys());
                if dates.any(|&date| periods.iter().any(|period| period.contains(date))) {
                    sites.push(site);
                }
            }
        }
        ensure!(
            layout.cells() > 0,
            "no gauge has both {source:?} and forecasts from {} in the training period",
            names.join(" or ")
        );
        info!("training on forecasts from {} and weather from {source}", names.join(" and "));
        let forecasts = loader.forecasts(&layout, names, names, span).await?;
        let (archive, checkpoints) =
            (loader.archive(&source, (layout, fields), span).await?, destination.begin(self)?);
        let bytes = weather::train_seeds(&archive, names, &forecasts, &plan(options, periods, &checkpoints))?;
        let Seeds { card, parameters, .. } = Seeds::from_bytes(&bytes)?;
        info!("it has {parameters} parameters");
        destination.save(&bytes, &covered(&card.domain), &card.domain.periods, card.training)
    }
}
