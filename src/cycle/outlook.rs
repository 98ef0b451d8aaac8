//! Where a forecast's future weather comes from.

use std::collections::BTreeMap;

use anyhow::Result;
use gauges::{Date, Gauge, Member, Period, Record, archived_member, climatology, observed_member};
use hydro::{Basin, hindcast_start};
use rayon::prelude::*;
use store::Store;
use weather::{Archive, Emulator};

use super::load_records;

/// Fewer past weeks than this would pass one year's weather off as a forecast.
const MIN_CLIMATOLOGY_MEMBERS: usize = 5;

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
}

pub struct Outlook {
    pub weather: FutureWeather,
    pub members: usize,
    pub seed: u64,
}

/// The emulator's members by issue date and gauge. They are drawn for the whole domain at once.
#[derive(Default)]
pub struct Drawn<'a>(BTreeMap<Date, BTreeMap<&'a str, Vec<Member>>>);

pub async fn load_archive(store: &Store, gauges: &[Gauge], source: &str, period: Period) -> Result<Archive> {
    let mut archive = Archive::default();
    for gauge in gauges {
        archive.add(&store.record(gauge, period).await?, source);
    }
    Ok(archive)
}

impl Outlook {
    pub fn name(&self) -> &str {
        match &self.weather {
            FutureWeather::Archived { name, .. } => name,
            FutureWeather::Emulator(_) => "emulator",
            FutureWeather::Climatology => "climatology",
            FutureWeather::Observed => "observed",
        }
    }

    pub fn emulator(&self) -> Option<&Emulator> {
        if let FutureWeather::Emulator(emulator) = &self.weather { Some(emulator) } else { None }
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
        let reads_all = matches!(self.weather, FutureWeather::Climatology);
        let from = if reads_all { Date::MIN } else { hindcast_start(issue_dates.from) };
        let mut records = load_records(store, gauges, Period { from, to: last_day }).await?;
        for record in records.iter_mut().filter(|_| self.archive().is_some()) {
            record.archives = store.archives(&record.gauge.id, issue_dates).await?;
        }
        Ok(records)
    }

    pub(super) async fn draw(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
    ) -> Result<Drawn<'_>> {
        let Some(emulator) = self.emulator() else { return Ok(Drawn::default()) };
        let read = Period::before(issue_dates.from, 2).hull(Period::before(issue_dates.to, 2));
        let archive = load_archive(store, gauges, emulator.source(), read).await?;
        let draw = |date| Ok((date, emulator.forecast(&archive, date, self.members, self.seed)?));
        Ok(Drawn(issue_dates.days().collect::<Vec<_>>().into_par_iter().map(draw).collect::<Result<_>>()?))
    }

    /// The basin's members, or the reason that it has none.
    pub(super) fn members(
        &self,
        drawn: &Drawn,
        basin: &Basin,
        issue_date: Date,
    ) -> Result<Vec<Member>, String> {
        match &self.weather {
            FutureWeather::Emulator(emulator) if emulator.source() != basin.source => Err(format!(
                "the gauge's weather is from {:?} and the emulator's from {:?}; train the emulator with --forcings {0}",
                basin.source,
                emulator.source()
            )),
            FutureWeather::Emulator(_) => {
                let members =
                    drawn.0.get(&issue_date).and_then(|gauges| gauges.get(basin.record.gauge.id.as_str()));
                members.cloned().ok_or_else(|| {
                    "the emulator was trained without this gauge; run `floodcast train weather` again".into()
                })
            }
            FutureWeather::Climatology => {
                Some(climatology(basin.record, basin.source, issue_date, self.members))
                    .filter(|members| members.len() >= MIN_CLIMATOLOGY_MEMBERS.min(self.members))
                    .ok_or_else(|| {
                        "earlier years have too little weather at this season for a climatology".into()
                    })
            }
            FutureWeather::Observed => Ok(vec![observed_member(basin.record, basin.source, issue_date)]),
            FutureWeather::Archived { name, .. } => {
                archived_member(basin.record, name, basin.source, issue_date)
                    .map(|week| vec![week])
                    .ok_or_else(|| {
                        format!("{name} has no whole forecast for this basin issued on {issue_date}")
                    })
            }
        }
    }
}
