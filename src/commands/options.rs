//! Options that several commands share.

use anyhow::{Context, Result, ensure};
use clap::Args;
use gauges::{Date, Period, Variable, parse_date};
use serde::{Deserialize, Serialize};
use store::Store;
use weather::{Domain, Layout};

use crate::cycle::Loader;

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

/// Reads a number above `floor` and up to `ceiling`.
pub fn number_in(floor: f64, ceiling: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|&number| floor < number && number <= ceiling);
        number.ok_or_else(|| format!("expected a number above {floor} and up to {ceiling}"))
    }
}
