//! Brings each added gauge's readings and weather up to date. The store knows what is missing, so a fetch that was
//! interrupted goes on where it stopped.

mod check;
mod ensemble_grids;
mod footprints;
mod glofas;
mod history;
mod part;
mod place;
mod plan;
mod rain_grids;
mod request;

use std::{collections::BTreeMap, time::Instant};

use chrono::TimeDelta;
use feeds::Client;
use gauges::{Date, Feed, Gauge, Record};
use learn::Progress;
use store::{ImportCounts, Store};
use wording::counted;

pub(crate) use self::place::weather_points;
pub use self::{
    check::{ServiceCheck, check_services},
    plan::FetchCost,
};
use self::{footprints::Footprints, part::Part};
use crate::{Error, ErrorKind, Project, Result, ensure, track_record};

const QUOTA_MEMO: &str = "quota";
/// Each fetch asks ERA5 for this many days. ERA5 has about the first ten of them.
const NEW_HISTORY_DAYS: usize = 13;
/// No weather model has a newer run sooner than this.
const FRESH: TimeDelta = TimeDelta::hours(2);

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FetchError {
    #[error("there is nothing to fetch; give a gauge its feeds with `floodcast add`")]
    NothingToFetch,
    #[error("not everything could be fetched; the next `floodcast fetch` or `run` goes on from here")]
    FetchIncomplete,
    #[error(transparent)]
    InvalidStation(#[from] feeds::StationIdError),
    #[error("{station} has no daily flow since {from}")]
    NoDailyFlow { station: feeds::StationId, from: Date },
    #[error("Open-Meteo's reply is filled with nulls")]
    EmptyWeatherReply,
    #[error("{0} is not the field that its index describes")]
    WrongField(String),
    #[error("the basin's mean on {date} {cause}")]
    ImpossibleWeather { date: Date, cause: gauges::ValueError },
    #[error("the archive has no rain for {0}")]
    NoRainGrid(Date),
    #[error("the service still gives the run that it gave on {0}")]
    OldGlofasRun(Date),
    #[error("not every service passed the check")]
    CheckFailed,
}

#[derive(Debug, Default)]
pub struct FetchReport {
    pub counts: ImportCounts,
    /// The ids of the gauges, by the part that failed and its error message.
    pub failures: BTreeMap<(&'static str, String), Vec<String>>,
    /// Whether a gauge lacks something that its forecast needs. History that waits for tomorrow's quota does not count.
    has_failed: bool,
}

impl FetchReport {
    pub fn check_complete(&self) -> Result<()> {
        ensure!(!self.has_failed, FetchError::FetchIncomplete);
        Ok(())
    }
}

/// Fetches for one gauge, or else for every gauge that has a feed. Then it updates the gauges' track records.
pub async fn fetch(project: &Project, gauge_id: Option<&str>, progress: &Progress) -> Result<FetchReport> {
    let (store, _lock) = (project.store().await?, project.lock(store::Task::Cycle, progress).await?);
    let is_wanted = |id: &str| gauge_id.is_none_or(|wanted| wanted == id);
    ensure!(store.feeds().await?.keys().any(|id| is_wanted(id)), FetchError::NothingToFetch);
    let report = Fetcher::new(project, progress).await?.fetch_everything(is_wanted).await?;
    track_record::update(project, is_wanted, Some(track_record::DAILY_BUDGET), progress).await?;
    Ok(report)
}

/// For the daily run, which holds the lock and goes on after any failure.
pub(crate) async fn fetch_for_today(project: &Project, progress: &Progress) -> Option<FetchReport> {
    let fetch = async || -> Result<_> {
        if !project.store().await?.has_feeds().await? {
            return Ok(None);
        }
        let mut fetcher = Fetcher::new(project, progress).await?;
        fetcher.fetch_for_today(&mut fetcher.feeds(|_| true).await?).await?;
        Ok(Some(fetcher.finish()))
    };
    let report = fetch().await.inspect_err(|error| progress.warn(error)).ok()??;
    report.check_complete().unwrap_or_else(|error| progress.warn(error));
    Some(report)
}

/// For the daily run, once its warnings are out. It must hold the lock. What does not fit into the daily budget is left
/// for the next day, so that the next run is not held up.
pub(crate) async fn fetch_archives(project: &Project, progress: &Progress) -> Result<()> {
    let mut fetcher = Fetcher::new(project, progress).await?;
    fetcher.deadline = Some(Instant::now() + track_record::DAILY_BUDGET);
    fetcher.fetch_archives(&mut fetcher.feeds(|_| true).await?).await?;
    fetcher.finish();
    Ok(())
}

/// Whether the last fetch lacked something that a retry may bring in time for today's forecast.
pub(crate) async fn is_incomplete(project: &Project) -> Result<bool> {
    let is_lacking = |feed: &Feed| {
        has_failed(feed, Part::Readings) || has_failed(feed, Part::Recent) || has_no_ensemble(project, feed)
    };
    Ok(project.store().await?.feeds().await?.values().any(is_lacking))
}

fn has_no_ensemble(project: &Project, feed: &Feed) -> bool {
    project.settings.feeds.ensembles.iter().all(|&model| has_failed(feed, Part::Ensemble(model)))
}

fn has_failed(feed: &Feed, part: Part) -> bool {
    feed.attempts.get(part.name()).is_some_and(|attempt| attempt.error.is_some())
}

fn last_success(feed: &Feed, part: Part) -> Option<chrono::DateTime<chrono::Utc>> {
    feed.attempts.get(part.name())?.succeeded_at
}

/// A gauge that has a feed.
struct FedGauge {
    gauge: Gauge,
    feed: Feed,
}

pub(crate) struct Fetcher<'a> {
    project: &'a Project,
    store: &'a Store,
    progress: &'a Progress,
    pub client: Client,
    footprints: Footprints,
    /// No request starts after this time.
    deadline: Option<Instant>,
    report: FetchReport,
}

impl<'a> Fetcher<'a> {
    pub async fn new(project: &'a Project, progress: &'a Progress) -> Result<Self> {
        let store = project.store().await?;
        let client = Client::new(
            project.settings.feeds.clone(),
            store.memo(QUOTA_MEMO).await?.unwrap_or_default(),
            project.clock,
        )?;
        Ok(Self {
            project,
            store,
            progress,
            client,
            footprints: Footprints::default(),
            deadline: None,
            report: FetchReport::default(),
        })
    }

    pub async fn save_quota(&self) -> Result<()> {
        Ok(self.store.put_memo(QUOTA_MEMO, &self.client.ledger()).await?)
    }

    pub async fn fetch_everything(mut self, is_wanted: impl Fn(&str) -> bool) -> Result<FetchReport> {
        let mut all = self.feeds(is_wanted).await?;
        self.fetch_for_today(&mut all).await?;
        self.fetch_archives(&mut all).await?;
        Ok(self.finish())
    }

    async fn feeds(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<FedGauge>> {
        let mut feeds = self.store.feeds().await?;
        let with_feed = |gauge: Gauge| {
            Some(FedGauge { feed: feeds.remove(&gauge.id).filter(|_| is_wanted(&gauge.id))?, gauge })
        };
        Ok(self.store.gauges().await?.into_iter().filter_map(with_feed).collect())
    }

    /// Fetches what today's forecast uses, and then the weather history that its thresholds need.
    async fn fetch_for_today(&mut self, all: &mut [FedGauge]) -> Result<()> {
        let options = &self.project.settings.feeds;
        let parts = Part::of_today(options);
        for each in all.iter_mut() {
            self.erase_weather_if_moved(each).await?;
            // Each fetch tries the archives afresh, and the settings may have dropped a part.
            each.feed.attempts.retain(|name, _| parts.iter().any(|part| part.name() == name));
        }
        self.save_feeds(&*all).await?;
        let uses_grids = plan::uses_grids(options, self.store.feeds().await?.values());
        for &part in &parts {
            match part {
                Part::Ensemble(model) if uses_grids => self.fetch_ensemble_grids(model, all).await?,
                Part::Rain(product) => self.fetch_new_rain(product, all).await?,
                _ => self.fetch_in_turn(part, all).await?,
            }
        }
        self.report.has_failed |= all.iter().any(|each| has_no_ensemble(self.project, &each.feed));
        self.fill_history(all).await
    }

    /// Fetches the long records that today's forecast can do without.
    async fn fetch_archives(&mut self, all: &mut [FedGauge]) -> Result<()> {
        let options = &self.project.settings.feeds;
        for &product in &options.rain {
            self.fill_rain_history(product, all).await?;
        }
        if options.archived_forecasts {
            self.fill_previous_runs(all).await?;
        }
        if options.glofas {
            self.fetch_in_turn(Part::GlofasHistory, all).await?;
        }
        Ok(())
    }

    /// If the quota is not enough for all gauges, those that have waited longest come first.
    async fn fetch_in_turn(&mut self, part: Part, all: &mut [FedGauge]) -> Result<()> {
        let mut due: Vec<&mut FedGauge> =
            all.iter_mut().filter(|each| self.is_due(part, &each.feed)).collect();
        due.sort_by_key(|each| last_success(&each.feed, part));
        let task = self.progress.task(part.name(), due.len());
        for each in due {
            self.attempt(part, each).await?;
            task.advance(1)?;
        }
        Ok(())
    }

    fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }

    fn is_due(&self, part: Part, feed: &Feed) -> bool {
        let now = self.project.clock.now();
        let is_fresh = last_success(feed, part)
            .is_some_and(|last| last.date_naive() == now.date_naive() && now - last < FRESH);
        match part {
            Part::Readings | Part::RealTime => feed.station.is_some(),
            Part::Glofas => feed.glofas_cell.is_some() && !is_fresh,
            Part::GlofasHistory => !feed.fetched.contains_key(feeds::open_meteo::GLOFAS),
            _ => !is_fresh,
        }
    }

    /// Stores what arrived for one gauge, and how the request went. After the deadline it does nothing.
    async fn attempt(&mut self, part: Part, each: &mut FedGauge) -> Result<()> {
        if !self.has_time() {
            return Ok(());
        }
        let mut arrived = request::Arrived::new(&each.gauge);
        let outcome = self.request(part, &mut each.feed, &mut arrived).await;
        self.save_quota().await?;
        self.report.counts += arrived.store(self.store, part, self.project.clock.now()).await?;
        self.record_outcome(part, &mut [each], outcome).await
    }

    /// Stores the gauges' feeds with the outcome of one part. Only a failure of the store is an error.
    async fn record_outcome(
        &mut self,
        part: Part,
        all: &mut [&mut FedGauge],
        outcome: Result<()>,
    ) -> Result<()> {
        let error = match outcome {
            Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Unavailable) => {
                return Err(error);
            }
            outcome => outcome.err(),
        };
        let waits_for_quota =
            matches!((part, &error), (Part::History(_), Some(Error::Feed(feeds::Error::Quota { .. }))));
        self.report.has_failed |= error.is_some() && part.is_essential() && !waits_for_quota;
        for FedGauge { gauge, feed } in all.iter_mut().map(|each| &mut **each) {
            let attempt = feed.attempts.entry(part.name().into()).or_default();
            attempt.error = error.as_ref().map(ToString::to_string);
            match &attempt.error {
                Some(cause) => self
                    .report
                    .failures
                    .entry((part.name(), cause.clone()))
                    .or_default()
                    .push(gauge.id.clone()),
                None => attempt.succeeded_at = Some(self.project.clock.now()),
            }
        }
        self.save_feeds(all.iter().map(|each| &**each)).await
    }

    async fn save_feeds<'g>(&self, all: impl IntoIterator<Item = &'g FedGauge>) -> Result<()> {
        let feeds: Vec<_> = all.into_iter().map(|each| (each.gauge.id.as_str(), &each.feed)).collect();
        Ok(self.store.put_feeds(&feeds).await?)
    }

    /// Stores what one grid gave each of some gauges.
    async fn store_records(
        &mut self,
        part: Part,
        records: impl Iterator<Item = Result<Record>>,
    ) -> Result<()> {
        let mut import = self.store.begin_import().await?;
        for record in records {
            import.put_series(&record?).await?;
        }
        self.report.counts += import.finish(part.name(), self.project.clock.now()).await?;
        Ok(())
    }

    fn finish(self) -> FetchReport {
        for ((part, cause), ids) in &self.report.failures {
            let gauges = if let [id] = &ids[..] { id.clone() } else { counted(ids.len(), "gauge") };
            self.progress.warn(format_args!("the {part} of {gauges} could not be fetched: {cause}"));
        }
        self.report
    }
}
