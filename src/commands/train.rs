//! `floodcast train`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand, value_parser};
use formats::camels_us::CLIMATE_SET;
use gauges::{Gauge, Period, Variable, add_days};
use hydro::RiverModel;
use learn::{Budget, Report};
use store::Store;
use weather::Emulator;

use super::options::{Dates, number_in};
use crate::{
    cycle::{load_archive, load_records},
    output::{Output, counted, say},
    project::Project,
};

/// Weather this long before the first training day warms the river model up.
const WARM_UP_DAYS: i64 = 730;

#[derive(Subcommand)]
pub enum Train {
    /// The river model, on every gauge that has flow and weather
    River {
        #[command(flatten)]
        options: Options,
        /// Learn from rain, mean temperature, area and readings alone, as the built-in model did
        #[arg(long)]
        basic_inputs: bool,
    },
    /// The weather emulator, on one source's weather at every gauge
    Weather(Options),
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    dates: Dates,
    /// Days to leave out, like 1989-10-01..1999-09-30; may be repeated
    #[arg(long, value_name = "FROM..TO")]
    skip: Vec<Period>,
    /// The weather sources to learn from [default: all for the river, the longest for the weather]
    #[arg(long, value_name = "SOURCES", value_delimiter = ',')]
    forcings: Vec<String>,
    /// Train for this long [default: 10 for the river, 5 for the weather]
    #[arg(long, value_name = "N", value_parser = number_in(0.0, 100_000.0))]
    minutes: Option<f64>,
    /// Train for this many steps instead; a seed then always gives the same model
    #[arg(long, value_name = "N", conflicts_with = "minutes", value_parser = value_parser!(u32).range(1..))]
    steps: Option<u32>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the model here, and leave the project's own as it is
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Train {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store().await?;
        let gauges = store.gauges().await?;
        match self {
            Self::River { options, basic_inputs } => river(project, &gauges, &options, basic_inputs).await,
            Self::Weather(options) => weather(project, &gauges, &options).await,
        }
    }
}

async fn river(project: &Project, gauges: &[Gauge], options: &Options, basic_inputs: bool) -> Result<()> {
    let store = project.store().await?;
    let (span, periods) = options.periods(store, Variable::Discharge).await?;
    // The CAMELS climate indices were computed over years that a user may want to test on.
    let sets = gauges
        .iter()
        .flat_map(|gauge| gauge.attributes.keys())
        .filter_map(|key| Some(key.split_once('.')?.0));
    let sets: BTreeSet<&str> = sets.filter(|&set| !basic_inputs && set != CLIMATE_SET).collect();
    let mut plan = hydro::Plan {
        periods,
        sources: options.sources(store).await?,
        names_sources: !basic_inputs,
        attribute_sets: sets.into_iter().map(String::from).collect(),
        config: hydro::Config::default(),
        budget: options.budget(10.0),
        seed: options.seed,
    };
    let destination = Destination::open(project, "river", options.out.as_deref())?;
    let records =
        load_records(store, gauges, Period { from: add_days(span.from, -WARM_UP_DAYS), ..span }).await?;
    plan.sources.retain(|source| records.iter().any(|record| record.weather(source).is_some()));
    eprintln!("training the river model on weather from {}", plan.sources.join(", "));
    let bytes = hydro::train(&records, &plan)?;
    let card = RiverModel::from_bytes(&bytes)?.card;
    destination.save(&bytes, card.gauges.len(), &card.periods, card.training)
}

async fn weather(project: &Project, gauges: &[Gauge], options: &Options) -> Result<()> {
    ensure!(options.forcings.len() <= 1, "the emulator learns from one source; give --forcings one name");
    let store = project.store().await?;
    let (span, periods) = options.periods(store, Variable::Precipitation).await?;
    let source = options.sources(store).await?.swap_remove(0);
    let destination = Destination::open(project, "weather", options.out.as_deref())?;
    let archive = load_archive(store, gauges, &source, span).await?;
    eprintln!("training the emulator on weather from {source}");
    let bytes = weather::train(
        archive,
        &weather::Plan { source, periods, budget: options.budget(5.0), seed: options.seed },
    )?;
    let emulator = Emulator::from_bytes(&bytes)?;
    destination.save(&bytes, emulator.gauge_ids().count(), &emulator.card.periods, emulator.card.training)
}

impl Options {
    /// From the first training day to the last, and what the skips leave of that.
    async fn periods(&self, store: &Store, variable: Variable) -> Result<(Period, Vec<Period>)> {
        let periods = self.dates.within_data(store, variable).await?.without(&self.skip);
        let Some(span) = periods.iter().copied().reduce(Period::hull) else {
            bail!("--skip leaves no day to train on")
        };
        Ok((span, periods))
    }

    /// At least one.
    async fn sources(&self, store: &Store) -> Result<Vec<String>> {
        let known = store.weather_sources().await?;
        ensure!(!known.is_empty(), "the project has no precipitation; add it with `floodcast import series`");
        for (index, name) in self.forcings.iter().enumerate() {
            ensure!(
                known.contains(name),
                "the project has no weather from {name:?}; it has {}",
                known.join(", ")
            );
            ensure!(!self.forcings[..index].contains(name), "--forcings names {name:?} twice");
        }
        Ok(if self.forcings.is_empty() { known } else { self.forcings.clone() })
    }

    fn budget(&self, default_minutes: f64) -> Budget {
        let time = Duration::from_secs_f64(60.0 * self.minutes.unwrap_or(default_minutes));
        self.steps.map_or(Budget::Time(time), |steps| Budget::Steps(steps as usize))
    }
}

struct Destination {
    path: PathBuf,
    is_projects_own: bool,
}

impl Destination {
    /// Fails now, and not after the training, if the file cannot be written.
    fn open(project: &Project, kind: &str, out: Option<&Path>) -> Result<Self> {
        let path = out.map_or_else(|| project.model_path(kind), Path::to_owned);
        Output::file(&path)?;
        Ok(Self { path, is_projects_own: out.is_none() })
    }

    fn save(&self, bytes: &[u8], gauges: usize, periods: &[Period], report: Report) -> Result<()> {
        // Stored runs name their model by its hash, so the one that is replaced is kept under it.
        if let Some(before) =
            fs::read(&self.path).ok().filter(|before| self.is_projects_own && before != bytes)
        {
            let kept = self.path.with_extension(format!("{}.safetensors", learn::file_hash(&before)));
            fs::copy(&self.path, &kept)?;
            eprintln!("the earlier model is kept as {}", kept.display());
        }
        let mut output = Output::file(&self.path)?;
        output.writer().write_all(bytes)?;
        output.finish()?;
        let periods = periods.iter().map(Period::to_string).collect::<Vec<_>>().join(" and ");
        say!(
            "Trained on {}, {periods}: {}, loss {:.4}",
            counted(gauges, "gauge"),
            counted(report.steps, "step"),
            report.loss
        )?;
        Ok(say!("Wrote model {} to {}", learn::file_hash(bytes), self.path.display())?)
    }
}
