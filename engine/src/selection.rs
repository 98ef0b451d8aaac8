//! The days and the gauges that an operation works on.

use std::{collections::HashSet, path::PathBuf, str::FromStr};

use gauges::{Date, Gauge, Period, Variable};
use serde::{Deserialize, Serialize};
use store::Store;

use crate::{Result, ensure};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SelectionError {
    #[error("--from {from} is after --to {to}")]
    DatesOutOfOrder { from: Date, to: Date },
    #[error("the project has {what} only within {stored}, and none on the dates asked for")]
    NoDataOnDates { what: String, stored: Period },
    #[error("the project has no {}; add it with `floodcast import`", .0.name())]
    NoData(Variable),
    #[error("expected a fold and the number of folds, like 1/4; there must be at least 2 folds")]
    InvalidFold,
    #[error("no gauges are selected; check that the project has gauges, and check --gauges and --holdout")]
    NoGaugesSelected,
}

/// The first and the last day. An end that is not given is that of the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dates {
    pub from: Option<Date>,
    pub to: Option<Date>,
}

impl Dates {
    pub fn period(self) -> Result<Period> {
        let (from, to) = (self.from.unwrap_or(Date::MIN), self.to.unwrap_or(Date::MAX));
        ensure!(from <= to, SelectionError::DatesOutOfOrder { from, to });
        Ok(Period { from, to })
    }

    /// Cuts the period to the days on which the project has `what`.
    pub(crate) fn within(self, stored: Period, what: &str) -> Result<Period> {
        Ok(self
            .period()?
            .overlap(stored)
            .ok_or_else(|| SelectionError::NoDataOnDates { what: what.to_owned(), stored })?)
    }

    /// Cuts the period to the years in which the store has this variable.
    pub(crate) async fn within_data(self, store: &Store, variable: Variable) -> Result<Period> {
        self.within(
            store.years_with(variable).await?.ok_or(SelectionError::NoData(variable))?,
            variable.name(),
        )
    }
}

/// By default all gauges.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GaugeSelection {
    /// A file with the ids of the gauges.
    pub gauges: Option<PathBuf>,
    /// Training leaves this fold out, and an evaluation scores only this fold.
    pub holdout: Option<Fold>,
}

/// Every `count`th gauge in order of id, starting at `index`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    index: usize,
    count: usize,
}

impl FromStr for Fold {
    type Err = SelectionError;

    /// N/N is 0/N, so that counting from 0 and counting from 1 both cover every fold.
    fn from_str(text: &str) -> Result<Self, SelectionError> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse::<usize>().ok().zip(count.parse::<usize>().ok()));
        let fold = numbers.filter(|&(index, count)| count >= 2 && index <= count);
        fold.map(|(index, count)| Self { index: index % count, count }).ok_or(SelectionError::InvalidFold)
    }
}

impl GaugeSelection {
    pub(crate) async fn for_training(&self, store: &Store) -> Result<Vec<Gauge>> {
        self.pick(store, false).await
    }

    pub(crate) async fn for_scoring(&self, store: &Store) -> Result<Vec<Gauge>> {
        self.pick(store, true).await
    }

    async fn pick(&self, store: &Store, in_fold: bool) -> Result<Vec<Gauge>> {
        let mut gauges = store.gauges().await?;
        if let Some(path) = &self.gauges {
            let known: HashSet<&str> = gauges.iter().map(|gauge| gauge.id.as_str()).collect();
            let listed = formats::read_gauge_ids(path, |id| known.contains(id))?;
            gauges.retain(|gauge| listed.contains(&gauge.id));
        }
        let is_taken = |position: usize| {
            self.holdout.is_none_or(|fold| (position % fold.count == fold.index) == in_fold)
        };
        let taken = gauges.into_iter().enumerate().filter(|(position, _)| is_taken(*position));
        let gauges: Vec<Gauge> = taken.map(|(_, gauge)| gauge).collect();
        ensure!(!gauges.is_empty(), SelectionError::NoGaugesSelected);
        Ok(gauges)
    }

    /// The end of an evaluation's default name, so that evaluations of different gauges do not replace each other.
    pub(crate) fn description(&self) -> String {
        let file = self
            .gauges
            .iter()
            .map(|path| format!(", gauges of {}", path.file_name().unwrap_or_default().display()));
        file.chain(self.holdout.map(|Fold { index, count }| format!(", fold {index}/{count}"))).collect()
    }
}
