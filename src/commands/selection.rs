//! Which gauges a training or an evaluation takes.

use std::{collections::HashSet, path::PathBuf, str::FromStr};

use anyhow::{Result, ensure};
use clap::Args;
use gauges::Gauge;
use serde::{Deserialize, Serialize};
use store::Store;

#[derive(Args, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Only the gauges in this file: an id on each line, or a table with an id column
    #[arg(long, value_name = "FILE")]
    gauges: Option<PathBuf>,
    /// Fold K of N, which is every Nth gauge: `train` leaves it out, and `evaluate` scores it alone
    #[arg(long, value_name = "K/N")]
    holdout: Option<Fold>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Fold {
    index: usize,
    count: usize,
}

impl FromStr for Fold {
    type Err = &'static str;

    /// N/N is 0/N, so that counting from 0 and from 1 both cover every fold.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse::<usize>().ok().zip(count.parse::<usize>().ok()));
        let fold = numbers.filter(|&(index, count)| count >= 2 && index <= count);
        fold.map(|(index, count)| Self { index: index % count, count })
            .ok_or("expected a fold like 1/4, of at least 2")
    }
}

impl Selection {
    pub async fn for_training(&self, store: &Store) -> Result<Vec<Gauge>> {
        self.pick(store, false).await
    }

    pub async fn for_scoring(&self, store: &Store) -> Result<Vec<Gauge>> {
        self.pick(store, true).await
    }

    async fn pick(&self, store: &Store, in_fold: bool) -> Result<Vec<Gauge>> {
        let mut gauges = store.gauges().await?;
        if let Some(path) = &self.gauges {
            let known: HashSet<&str> = gauges.iter().map(|gauge| gauge.id.as_str()).collect();
            let listed = formats::read_gauge_ids(path, |id| known.contains(id))?;
            gauges.retain(|gauge| listed.contains(&gauge.id));
        }
        let is_taken =
            |place: usize| self.holdout.is_none_or(|fold| (place % fold.count == fold.index) == in_fold);
        let gauges: Vec<Gauge> = gauges
            .into_iter()
            .enumerate()
            .filter(|(place, _)| is_taken(*place))
            .map(|(_, gauge)| gauge)
            .collect();
        ensure!(!gauges.is_empty(), "there is no gauge to work on");
        Ok(gauges)
    }

    /// For an evaluation's default name, so that those of different gauges are kept side by side.
    pub fn description(&self) -> String {
        let file = self
            .gauges
            .iter()
            .map(|path| format!(", gauges of {}", path.file_name().unwrap_or_default().display()));
        file.chain(self.holdout.map(|Fold { index, count }| format!(", fold {index}/{count}"))).collect()
    }
}
