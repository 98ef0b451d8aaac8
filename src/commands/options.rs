//! Options that several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use formats::{DateOrder, DecimalMark, Spelling};
use gauges::{Date, Period, Variable, parse_date};
use hydro::RiverModel;
use serde::{Deserialize, Serialize};
use store::Store;

use crate::{
    cycle::{Cycle, FutureWeather, Outlook},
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

    /// The period, cut to the years in which the store has this variable.
    pub async fn within_data(&self, store: &Store, variable: Variable) -> Result<Period> {
        let (asked, name) = (self.period()?, variable.name());
        let years = store.years_with(variable).await?;
        let years =
            years.with_context(|| format!("the project has no {name}; add it with `floodcast import`"))?;
        asked.overlap(years).with_context(|| {
            format!("the project has {name} only within {years}, and none on the dates asked for")
        })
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
    Imported(String),
}

impl From<&str> for WeatherSource {
    fn from(name: &str) -> Self {
        match name {
            "emulator" => Self::Emulator,
            "climatology" => Self::Climatology,
            "observed" => Self::Observed,
            _ => Self::Imported(name.to_owned()),
        }
    }
}

#[derive(Args)]
pub struct CycleOptions {
    /// Where the next seven days' weather comes from: emulator, climatology (the same dates in earlier
    /// years), the name of an imported forecast, or in `evaluate` observed (perfect foresight)
    #[arg(long, value_name = "SOURCE", default_value = "emulator")]
    pub weather: WeatherSource,
    /// Weather members [default: 50, or the project's setting; 16 in `evaluate`]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(MEMBERS))]
    members: Option<u16>,
    /// Seeds the emulator's members
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A river model's file, or builtin [default: the project's own, else builtin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// An emulator's file [default: the project's own]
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
        let members = self.members.unwrap_or(default_members).into();
        let model = project.river_model(self.model.as_deref())?;
        let (weather, members) = match &self.weather {
            WeatherSource::Emulator => {
                (FutureWeather::Emulator(Box::new(project.emulator(self.weather_model.as_deref())?)), members)
            }
            WeatherSource::Climatology => (FutureWeather::Climatology, members),
            WeatherSource::Observed => (FutureWeather::Observed, 1),
            WeatherSource::Imported(name) => (archived(name, store, &model).await?, 1),
        };
        Ok(Cycle {
            store,
            settings: project.settings,
            model: if self.basic_inputs { model.with_basic_inputs() } else { model },
            outlook: Outlook { weather, members, seed: self.seed },
            assimilation: !self.no_assimilation,
            refit: self.refit,
        })
    }
}

async fn archived(name: &str, store: &Store, model: &RiverModel) -> Result<FutureWeather> {
    let imported = store.archive_names().await?;
    let known =
        ["emulator", "climatology", "observed"].into_iter().chain(imported.iter().map(String::as_str));
    ensure!(
        imported.iter().any(|known| known == name),
        "there is no weather {name:?}; --weather takes {}",
        known.collect::<Vec<_>>().join(", ")
    );
    let index = model.archives().iter().position(|learned| learned == name).with_context(|| {
        format!(
            "the river model has not learned how far {name} errs, and would take it as certain; \
             run `floodcast train river --init builtin` on years with both its forecasts and flows"
        )
    })?;
    Ok(FutureWeather::Archived { name: name.to_owned(), index })
}

/// Reads a number above `floor` and up to `ceiling`.
pub fn number_in(floor: f64, ceiling: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|&number| floor < number && number <= ceiling);
        number.ok_or_else(|| format!("expected a number above {floor} and up to {ceiling}"))
    }
}
