//! Options that several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, value_parser};
use formats::{DateOrder, DecimalMark, Spelling};
use gauges::{Date, Period, Variable, parse_date};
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum WeatherSource {
    /// The project's weather emulator
    Emulator,
    /// The same dates in earlier years
    Climatology,
    /// What really happened, which is perfect foresight; in `evaluate` only
    Observed,
}

#[derive(Args)]
pub struct CycleOptions {
    /// Where the next seven days' weather comes from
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
    /// Fit all thresholds anew, even those that still hold
    #[arg(long)]
    refit: bool,
}

impl CycleOptions {
    pub async fn cycle<'a>(&self, project: &'a Project, default_members: u16) -> Result<Cycle<'a>> {
        let store = project.store().await?;
        let members = self.members.unwrap_or(default_members).into();
        let (weather, members) = match self.weather {
            WeatherSource::Emulator => {
                (FutureWeather::Emulator(Box::new(project.emulator(self.weather_model.as_deref())?)), members)
            }
            WeatherSource::Climatology => (FutureWeather::Climatology, members),
            WeatherSource::Observed => (FutureWeather::Observed, 1),
        };
        Ok(Cycle {
            store,
            settings: project.settings,
            model: project.river_model(self.model.as_deref())?,
            outlook: Outlook { weather, members, seed: self.seed },
            assimilation: !self.no_assimilation,
            refit: self.refit,
        })
    }
}

/// Reads a number above `floor` and up to `ceiling`.
pub fn number_in(floor: f64, ceiling: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|&number| floor < number && number <= ceiling);
        number.ok_or_else(|| format!("expected a number above {floor} and up to {ceiling}"))
    }
}
