//! Where a forecast's future weather comes from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gauges::{
    COMPARED_DAYS, Correction, Date, ENSEMBLE_DAYS, Gauge, LEAD_DAYS, Member, Period, Record, add_days,
    archived_member, climatology, corrected_weeks, distinct_members, ensemble_members, known_days,
    observed_member,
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
/// The oldest outside forecast that can stand in for today's. An ensemble is stored so much longer than a week.
const MAX_AGE_DAYS: usize = ENSEMBLE_DAYS - LEAD_DAYS;
/// Gauges times issue dates times members. They take 56 bytes each, and a member's noise as much as 100.
const MAX_WEEKS: usize = 64_000_000;

pub enum FutureWeather {
    Emulator(Box<Emulator>),
    /// The same dates in earlier years.
    Climatology,
    /// Perfect foresight, for scoring only.
    Observed,
    /// A weather service's members, if today's have the whole week.
    Ensemble(String),
    /// The newest forecast or ensemble of these sources that is not too old, for the days that it still covers.
    Latest(Vec<String>),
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

/// One gauge's days ahead.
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
            | FutureWeather::Ensemble(name)
            | FutureWeather::Unusable(name) => name.clone(),
            FutureWeather::Spread { names, .. } | FutureWeather::Latest(names) => names.join(","),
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
            FutureWeather::Ensemble(name) => {
                let ensembles = store.ensembles(&gauge.id, name, issue_dates).await?;
                let ensembles = outside.ensembles.entry(name.clone()).or_insert(ensembles);
                ensembles.values().any(|ensemble| is_small(&ensemble_members(ensemble, 0)))
            }
            FutureWeather::Latest(names) => {
                for name in names {
                    outside
                        .ensembles
                        .insert(name.clone(), store.ensembles(&gauge.id, name, earlier(MAX_AGE_DAYS)).await?);
                }
                true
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
            FutureWeather::Ensemble(_)
                | FutureWeather::Latest(_)
                | FutureWeather::Archived { .. }
                | FutureWeather::Spread { .. }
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
            FutureWeather::Spread { seeds: None, .. }
            | FutureWeather::Ensemble(_)
            | FutureWeather::Latest(_) => Ok(order.noise()),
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
            FutureWeather::Ensemble(name) => {
                of_ensemble(drawn, record, name, source, issue_date, 0).filter(is_whole).ok_or_else(lacking)
            }
            FutureWeather::Latest(names) => {
                let of_age = |age_days| match &names[..] {
                    [name] if record.ensembles.get(name).is_some_and(|all| !all.is_empty()) => {
                        of_ensemble(drawn, record, name, source, issue_date, age_days)
                    }
                    _ => of_single_forecasts(drawn, record, names, source, issue_date, age_days),
                };
                (0..=MAX_AGE_DAYS).find_map(of_age).ok_or_else(|| {
                    format!("{} has none of the {MAX_AGE_DAYS} days before either", self.name())
                })
            }
            FutureWeather::Archived { name, index } => archived_member(record, name, source, issue_date)
                .map(|week| Future { archive: Some(*index), ..plain(vec![week]) })
                .ok_or_else(lacking),
            FutureWeather::Spread { names, .. } => {
                let is_learned = self.model().is_some_and(|(_, domain)| domain.source == source);
                if let Some(members) = drawn.get(&record.gauge.id, issue_date).filter(|_| is_learned) {
                    return Ok(plain(members.clone()));
                }
                of_single_forecasts(drawn, record, names, source, issue_date, 0)
                    .filter(is_whole)
                    .ok_or_else(lacking)
            }
        }
    }
}

fn is_whole(future: &Future) -> bool {
    future.members.iter().all(|member| known_days(member) == LEAD_DAYS)
}

/// Copies of one forecast are no ensemble.
fn is_small(members: &[Member]) -> bool {
    distinct_members(members).len() < MIN_ENSEMBLE_MEMBERS
}

/// From the ensemble that was issued `age_days` before the issue date.
fn of_ensemble(
    drawn: &Drawn,
    record: &Record,
    name: &str,
    source: &str,
    issue_date: Date,
    age_days: usize,
) -> Option<Future> {
    let ensemble = record.ensembles.get(name)?.get(&add_days(issue_date, -(age_days as i64)))?;
    let (members, correction) =
        (ensemble_members(ensemble, age_days), Correction::of_forecast(record, name, source, issue_date));
    let corrected = |members: &[Member]| -> Vec<Member> {
        members.iter().map(|week| week.map(|day| Correction::apply(correction, day))).collect()
    };
    let members = if is_small(&members) {
        drawn.spread(&corrected(&distinct_members(&members)), age_days, record, source, issue_date)?
    } else {
        corrected(&members)
    };
    Some(Future { members, archive: None, correction, age_days })
}

fn of_single_forecasts(
    drawn: &Drawn,
    record: &Record,
    names: &[String],
    source: &str,
    issue_date: Date,
    age_days: usize,
) -> Option<Future> {
    let (weeks, correction) = corrected_weeks(record, names, source, issue_date, age_days);
    Some(Future {
        members: drawn.spread(&weeks, age_days, record, source, issue_date)?,
        archive: None,
        correction,
        age_days,
    })
}
