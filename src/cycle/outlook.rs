//! Where a forecast's future weather comes from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gauges::{
    COMPARED_DAYS, Correction, Date, Gauge, Member, Period, Record, add_days, archived_member, climatology,
    corrected_weeks, days_between, ensemble_weeks, observed_member,
};
use hydro::hindcast_start;
use store::Store;
use weather::{Domain, Emulator, Layout, Seeds};

use super::{
    Bridge, Loader,
    drawn::{Drawn, Order, seasons_start},
};

/// Fewer past weeks than this would pass one year's weather off as a forecast.
const MIN_CLIMATOLOGY_MEMBERS: usize = 5;
/// Fewer members than this do not show an ensemble's spread, and are spread as single forecasts are.
const MIN_ENSEMBLE_MEMBERS: usize = 10;
/// Gauges times issue dates times members. They take 56 bytes each, and a member's noise as much as 100.
const MAX_WEEKS: usize = 64_000_000;

pub enum FutureWeather {
    Emulator(Box<Emulator>),
    /// The same dates in earlier years.
    Climatology,
    /// Perfect foresight, for scoring only.
    Observed,
    /// A weather service's members, from the newest of its ensembles that is not too old.
    Ensemble {
        name: String,
        max_age_days: usize,
    },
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
    /// It keeps its place among a run's sources, so that those after it count as fallbacks.
    Unusable(String),
}

pub struct Outlook {
    pub weather: FutureWeather,
    pub members: usize,
    pub seed: u64,
    /// For working copies of the weather.
    pub folder: PathBuf,
}

/// One gauge's coming week.
#[derive(Clone, Default)]
pub struct Future {
    pub members: Vec<Member>,
    /// As [`hydro::Request::archive`].
    pub archive: Option<usize>,
    pub correction: Option<Correction>,
    pub age_days: usize,
}

impl Outlook {
    pub fn name(&self) -> String {
        match &self.weather {
            FutureWeather::Archived { name, .. }
            | FutureWeather::Ensemble { name, .. }
            | FutureWeather::Unusable(name) => name.clone(),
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

    /// All that forecasts of these dates can read, with observations up to `last_day`.
    pub(super) async fn record(
        &self,
        store: &Store,
        gauge: &Gauge,
        issue_dates: Period,
        last_day: Date,
    ) -> Result<Record> {
        let earlier =
            |days: usize| Period { from: add_days(issue_dates.from, -(days as i64)), ..issue_dates };
        let mut outside = Record::default();
        let needs_seasons = match &self.weather {
            FutureWeather::Ensemble { name, max_age_days } => {
                let ensembles = store.ensembles(&gauge.id, name, earlier(*max_age_days)).await?;
                let ensembles = outside.ensembles.entry(name.clone()).or_insert(ensembles);
                ensembles
                    .values()
                    .any(|ensemble| ensemble_weeks(ensemble, *max_age_days).len() < MIN_ENSEMBLE_MEMBERS)
            }
            FutureWeather::Emulator(emulator) => matches!(emulator.card.domain.layout, Layout::Grid(_)),
            weather => matches!(weather, FutureWeather::Spread { .. }),
        };
        let from = match self.weather {
            FutureWeather::Climatology => Date::MIN,
            _ if needs_seasons => seasons_start(issue_dates.from),
            _ => hindcast_start(issue_dates.from),
        };
        if matches!(
            self.weather,
            FutureWeather::Ensemble { .. } | FutureWeather::Archived { .. } | FutureWeather::Spread { .. }
        ) {
            outside.archives = store.archives(&gauge.id, earlier(COMPARED_DAYS)).await?;
        }
        let Record { gauge, sources, .. } = store.record(gauge, Period { from, to: last_day }).await?;
        Ok(Record { gauge, sources, ..outside })
    }

    pub(super) async fn draw(
        &self,
        store: &Store,
        gauges: &[Gauge],
        issue_dates: Period,
        bridge: Option<Bridge>,
    ) -> Result<Drawn> {
        ensure!(
            gauges.len().max(100) * issue_dates.len_days() * self.members <= MAX_WEEKS,
            "gauges times members times a year's issue dates may come to {MAX_WEEKS}; take fewer --members, days or gauges"
        );
        let loader = Loader { store, folder: &self.folder, bridge };
        let order = Order { loader, gauges, issue_dates, members: self.members, seed: self.seed };
        match &self.weather {
            FutureWeather::Emulator(emulator) => order.emulated(emulator).await,
            FutureWeather::Spread { names, seeds: Some(seeds) } => order.seeded(seeds, names).await,
            FutureWeather::Spread { seeds: None, .. } | FutureWeather::Ensemble { .. } => Ok(order.noise()),
            _ => Ok(Drawn::default()),
        }
    }

    /// That of a gauge which is driven by `source`, or the reason that it has none.
    pub(super) fn future(
        &self,
        drawn: &Drawn,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Result<Future, String> {
        let lacking =
            || format!("{} has no whole forecast for this basin issued on {issue_date}", self.name());
        let plain = |members| Future { members, ..Future::default() };
        match &self.weather {
            FutureWeather::Emulator(emulator) => {
                drawn.emulated(&emulator.card.domain, record, source, issue_date).map(plain)
            }
            FutureWeather::Climatology => Some(plain(climatology(record, source, issue_date, self.members)))
                .filter(|future| future.members.len() >= MIN_CLIMATOLOGY_MEMBERS.min(self.members))
                .ok_or_else(|| {
                    "earlier years have too little weather at this season for a climatology".into()
                }),
            FutureWeather::Unusable(name) => {
                Err(format!("the model file for {name} weather is missing or refused"))
            }
            FutureWeather::Observed => Ok(plain(vec![observed_member(record, source, issue_date)])),
            FutureWeather::Ensemble { name, max_age_days } => {
                let correction = Correction::of_forecast(record, name, source, issue_date);
                let dates = add_days(issue_date, -(*max_age_days as i64))..=issue_date;
                let mut newest_first =
                    record.ensembles.get(name).into_iter().flat_map(|all| all.range(dates.clone()).rev());
                let whole = newest_first.find_map(|(&issued, ensemble)| {
                    let age_days = days_between(issued, issue_date) as usize;
                    let corrected = |week: Member| week.map(|day| Correction::apply(correction, day));
                    let mut members: Vec<Member> =
                        ensemble_weeks(ensemble, age_days).into_iter().map(corrected).collect();
                    if members.len() < MIN_ENSEMBLE_MEMBERS {
                        members = drawn.spread(&members, record, source, issue_date)?;
                    }
                    Some(Future { members, archive: None, correction, age_days })
                });
                whole.ok_or_else(lacking)
            }
            FutureWeather::Archived { name, index } => archived_member(record, name, source, issue_date)
                .map(|week| Future { archive: Some(*index), ..plain(vec![week]) })
                .ok_or_else(lacking),
            FutureWeather::Spread { names, .. } => {
                let is_learned = self.model().is_some_and(|(_, domain)| domain.source == source);
                if let Some(members) = drawn.get(&record.gauge.id, issue_date).filter(|_| is_learned) {
                    return Ok(plain(members.clone()));
                }
                let (weeks, correction) = corrected_weeks(record, names, source, issue_date);
                let members = drawn.spread(&weeks, record, source, issue_date).ok_or_else(lacking)?;
                Ok(Future { correction, ..plain(members) })
            }
        }
    }
}
