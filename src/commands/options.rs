//! Options that several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use formats::{DateOrder, DecimalMark, Spelling};
use gauges::{Date, Period, Variable, parse_date};
use hydro::RiverModel;
use serde::{Deserialize, Serialize};
use store::Store;
use weather::{Domain, Emulator, Layout, Objective};

use crate::{
    cycle::{Cycle, FutureWeather, Loader, Outlook},
    output::counted,
    project::Project,
    settings::MEMBERS,
};

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct Dates {
    /// The first day [default: that of the data]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    /// The last day [default: that of the data]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    to: Option<Date>,
}

impl Dates {
    pub fn period(&self) -> Result<Period> {
        let (from, to) = (self.from.unwrap_or(Date::MIN), self.to.unwrap_or(Date::MAX));
        ensure!(from <= to, "--from {from} is after --to {to}");
        Ok(Period { from, to })
    }

    /// The period, cut to the days that the project has of `what`.
    pub fn within(&self, held: Period, what: &str) -> Result<Period> {
        self.period()?.overlap(held).with_context(|| {
            format!("the project has {what} only within {held}, and none on the dates asked for")
        })
    }

    /// Cut to the years in which the store has this variable.
    pub async fn within_data(&self, store: &Store, variable: Variable) -> Result<Period> {
        let (name, years) = (variable.name(), store.years_with(variable).await?);
        self.within(
            years.with_context(|| format!("the project has no {name}; add it with `floodcast import`"))?,
            name,
        )
    }

    /// Cut to the weather that a model reads.
    pub async fn within_weather(&self, loader: Loader<'_>, domain: &Domain) -> Result<Period> {
        let Domain { source, layout, fields, .. } = domain;
        match layout {
            Layout::Points(_) => self.within_data(loader.store, Variable::Precipitation).await,
            Layout::Grid(_) => self.within(
                loader.grid_of(source, layout, fields).await?.period,
                &format!("the grid {source:?}"),
            ),
        }
    }
}

#[derive(Args)]
pub struct SpellingOptions {
    /// For dates like 01/02/1984, where the file does not show the order: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// For numbers like 1,234, where the file does not show the decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl SpellingOptions {
    pub fn spelling(&self) -> Spelling {
        Spelling { date_order: self.date_order, decimal_mark: self.decimal }
    }
}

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

#[derive(Args)]
pub struct CycleOptions {
    /// Where the next seven days' weather comes from: emulator, climatology (the same dates in earlier
    /// years), one or two imported forecasts by name, or in `evaluate` observed (perfect foresight)
    #[arg(long, value_name = "SOURCE", default_value = "emulator")]
    pub weather: WeatherSource,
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
    pub async fn cycle<'a>(&self, project: &'a Project, default_members: u16) -> Result<Cycle<'a>> {
        let store = project.store().await?;
        let model = project.river_model(self.model.as_deref())?;
        let weather = match &self.weather {
            WeatherSource::Emulator => emulator(project.emulator(self.weather_model.as_deref())?)?,
            WeatherSource::Climatology => FutureWeather::Climatology,
            WeatherSource::Observed => FutureWeather::Observed,
            WeatherSource::Imported(names) => self.imported(names, project, &model).await?,
        };
        let is_single = matches!(weather, FutureWeather::Observed | FutureWeather::Archived { .. });
        let members = if is_single { 1 } else { self.members.unwrap_or(default_members).into() };
        ensure!(
            members > 1 || !matches!(weather, FutureWeather::Spread { .. }),
            "one member would pass an outside forecast off as certain; give more --members"
        );
        Ok(Cycle {
            store,
            settings: project.settings,
            model: if self.basic_inputs { model.with_basic_inputs() } else { model },
            outlook: Outlook { weather, members, seed: self.seed, folder: project.folder.clone() },
            assimilation: !self.no_assimilation,
            refit: self.refit,
        })
    }

    /// Errors are taken from a seeds model, else from the river model, else from the default error model.
    async fn imported(
        &self,
        names: &[String],
        project: &Project,
        model: &RiverModel,
    ) -> Result<FutureWeather> {
        check_archives(names, project.store().await?).await?;
        let (seeds, listed) = (project.seeds(self.weather_model.as_deref(), names)?, names.join(" and "));
        match (&seeds, model.archives().iter().position(|learned| names == [learned.as_str()])) {
            (None, Some(index)) => return Ok(FutureWeather::Archived { name: listed, index }),
            (Some(seeds), _) => eprintln!(
                "note: the seeds model {} draws the members around {listed} for its {} driven by {:?}, and the default error model for any other",
                seeds.hash,
                counted(seeds.card.domain.layout.cells(), "gauge"),
                seeds.card.domain.source
            ),
            (None, None) => eprintln!(
                "note: the errors of {listed} have not been learned, so the default error model draws the members"
            ),
        }
        Ok(FutureWeather::Spread { names: names.to_vec(), seeds: seeds.map(Box::new) })
    }
}

fn emulator(emulator: Emulator) -> Result<FutureWeather> {
    ensure!(
        emulator.card.objective != Objective::Mse,
        "an mse emulator gives one best guess, which the river model would take as certain; \
         train one with --objective crps, or store its forecasts with `import emulator` and run `train seeds`"
    );
    ensure!(
        [Variable::Precipitation, Variable::Temperature].iter().all(|&variable| emulator
            .card
            .domain
            .field_of(variable)
            .is_some()),
        "the emulator lacks precipitation or temperature; name them when you run `floodcast import grid`, and train it again"
    );
    Ok(FutureWeather::Emulator(Box::new(emulator)))
}

/// One or two different archives that the project has.
pub async fn check_archives(names: &[String], store: &Store) -> Result<()> {
    let imported = store.archive_names().await?;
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

/// Reads a number above `floor` and up to `ceiling`.
pub fn number_in(floor: f64, ceiling: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|&number| floor < number && number <= ceiling);
        number.ok_or_else(|| format!("expected a number above {floor} and up to {ceiling}"))
    }
}
