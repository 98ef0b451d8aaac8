//! Where a forecast's future weather comes from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gauges::{Date, Gauge, Member, Period, Record, archived_member, climatology, observed_member};
use hydro::{Basin, hindcast_start};
use store::Store;
use weather::{Domain, Emulator, Layout, Seeds};

use super::{
    Loader,
    drawn::{Drawn, Order, seasons_start},
    load_records,
};

/// Fewer past weeks than this would pass one year's weather off as a forecast.
const MIN_CLIMATOLOGY_MEMBERS: usize = 5;
/// Gauges times issue dates times members. They take 56 bytes each, and a member's noise as much as 100.
const MAX_WEEKS: usize = 64_000_000;

pub enum FutureWeather {
    Emulator(Box<Emulator>),
    /// The same dates in earlier years.
    Climatology,
    /// Perfect foresight, for scoring only.
    Observed,
    /// A weather service's one forecast, whose errors the river model has learned as its archive `index`.
    Archived {
        name: String,
        index: usize,
    },
    /// Members around outside forecasts: the seeds model's where it has any, else the default error model's.
    Spread {
        names: Vec<String>,
        seeds: Option<Box<Seeds>>,
    },
}

pub struct Outlook {
    pub weather: FutureWeather,
    pub members: usize,
    pub seed: u64,
    /// For working copies of the weather.
    pub folder: PathBuf,
}

impl Outlook {
    pub fn name(&self) -> String {
        match &self.weather {
            FutureWeather::Archived { name, .. } => name.clone(),
            FutureWeather::Spread { names, .. } => names.join(","),
            FutureWeather::Emulator(_) => "emulator".into(),
            FutureWeather::Climatology => "climatology".into(),
            FutureWeather::Observed => "observed".into(),
        }
    }

    /// The hash and the domain of the weather model, if there is one.
    pub fn model(&self) -> Option<(&String, &Domain)> {
        match &self.weather {
            FutureWeather::Emulator(emulator) => Some((&emulator.hash, &emulator.card.domain)),
            FutureWeather::Spread { seeds: Some(seeds), .. } => Some((&seeds.hash, &seeds.card.domain)),
            _ => None,
        }
    }

    pub(super) fn archive(&self) -> Option<usize> {
        if let FutureWeather::Archived { index, .. } = self.weather { Some(index) } else { None }
    }

    /// All that forecasts of these dates can read, with observations up to `last_day`.
    pub(super) async fn records(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
        last_day: Date,
    ) -> Result<Vec<Record>> {
        let is_spread = matches!(self.weather, FutureWeather::Spread { .. });
        let from = if matches!(self.weather, FutureWeather::Climatology) {
            Date::MIN
        } else if is_spread
            || self.model().is_some_and(|(_, domain)| matches!(domain.layout, Layout::Grid(_)))
        {
            seasons_start(issue_dates.from)
        } else {
            hindcast_start(issue_dates.from)
        };
        let mut records = load_records(store, gauges, Period { from, to: last_day }).await?;
        for record in records.iter_mut().filter(|_| is_spread || self.archive().is_some()) {
            record.archives = store.archives(&record.gauge.id, issue_dates).await?;
        }
        Ok(records)
    }

    pub(super) async fn draw(&self, store: &Store, gauges: &[Gauge], issue_dates: Period) -> Result<Drawn> {
        ensure!(
            gauges.len().max(100) * issue_dates.len_days() * self.members <= MAX_WEEKS,
            "gauges times members times a year's issue dates may come to {MAX_WEEKS}; take fewer --members, days or gauges"
        );
        let order = Order {
            loader: Loader { store, folder: &self.folder },
            gauges,
            issue_dates,
            members: self.members,
            seed: self.seed,
        };
        match &self.weather {
            FutureWeather::Emulator(emulator) => order.emulated(emulator).await,
            FutureWeather::Spread { names, seeds: Some(seeds) } => order.seeded(seeds, names).await,
            FutureWeather::Spread { seeds: None, .. } => Ok(order.noise()),
            _ => Ok(Drawn::default()),
        }
    }

    /// The basin's members, or the reason that it has none.
    pub(super) fn members(
        &self,
        drawn: &Drawn,
        basin: &Basin,
        issue_date: Date,
    ) -> Result<Vec<Member>, String> {
        let Basin { record, source, .. } = *basin;
        let lacking =
            || format!("{} has no whole forecast for this basin issued on {issue_date}", self.name());
        match &self.weather {
            FutureWeather::Emulator(emulator) => {
                drawn.emulated(&emulator.card.domain, record, source, issue_date)
            }
            FutureWeather::Climatology => Some(climatology(record, source, issue_date, self.members))
                .filter(|members| members.len() >= MIN_CLIMATOLOGY_MEMBERS.min(self.members))
                .ok_or_else(|| {
                    "earlier years have too little weather at this season for a climatology".into()
                }),
            FutureWeather::Observed => Ok(vec![observed_member(record, source, issue_date)]),
            FutureWeather::Archived { name, .. } => {
                archived_member(record, name, source, issue_date).map(|week| vec![week]).ok_or_else(lacking)
            }
            FutureWeather::Spread { names, .. } => {
                let learned = drawn
                    .get(&record.gauge.id, issue_date)
                    .filter(|_| self.model().is_some_and(|(_, domain)| domain.source == source));
                learned
                    .cloned()
                    .or_else(|| drawn.spread(names, record, source, issue_date))
                    .ok_or_else(lacking)
            }
        }
    }
}
