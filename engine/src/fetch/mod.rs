//! Brings each added gauge's readings and weather up to date. What is missing is read from the store, so a fetch
//! that was interrupted goes on where it stopped.

mod history;
mod request;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use feeds::{Client, open_meteo};
use gauges::{Date, Feed, Gauge, Period, Record};
use learn::Progress;
use store::{ImportCounts, Store};
use wording::counted;

pub(crate) use self::history::wanted_history;
use crate::{Error, Project, Result, ensure};

const QUOTA_MEMO: &str = "quota";
/// Each fetch asks ERA5 for this many days. ERA5 has about the first ten of them.
const NEW_HISTORY_DAYS: usize = 14;
/// No weather model has a newer run sooner than this.
const FRESH: TimeDelta = TimeDelta::hours(2);
/// One point of weather represents about this much of a basin, which is a cell of ERA5 or a little less.
const KM2_PER_POINT: f64 = 500.0;
const MAX_POINTS: usize = 16;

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
}

/// One kind of request for one gauge.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Readings,
    Ensemble,
    Recent,
    NewHistory,
    History(Period),
}

impl Part {
    /// A stored feed holds its attempts under these names.
    fn name(self) -> &'static str {
        match self {
            Self::Readings => "readings",
            Self::Ensemble => "ensemble",
            Self::Recent => "recent weather",
            Self::NewHistory => "newest history",
            Self::History(_) => "history",
        }
    }
}

#[derive(Debug, Default)]
pub struct FetchReport {
    pub counts: ImportCounts,
    /// The ids of the gauges, by the part that failed and its error message.
    pub failures: BTreeMap<(&'static str, String), Vec<String>>,
    /// History that waits for tomorrow's quota does not count.
    has_failed: bool,
}

impl FetchReport {
    pub fn check_complete(&self) -> Result<()> {
        ensure!(!self.has_failed, FetchError::FetchIncomplete);
        Ok(())
    }
}

/// Fetches for one gauge, or else for every gauge that has a feed.
pub async fn fetch(project: &Project, gauge_id: Option<&str>, progress: &Progress) -> Result<FetchReport> {
    let (store, _lock) = (project.store().await?, project.lock(progress).await?);
    let is_wanted = |id: &str| gauge_id.is_none_or(|wanted| wanted == id);
    ensure!(store.feeds().await?.keys().any(|id| is_wanted(id)), FetchError::NothingToFetch);
    Fetcher::new(project, progress).await?.fetch(is_wanted).await
}

/// For the daily run, which holds the lock and goes on after any failure.
pub(crate) async fn fetch_all(project: &Project, progress: &Progress) -> Option<FetchReport> {
    let fetch = async || {
        if !project.store().await?.has_feeds().await? {
            return Ok(None);
        }
        Fetcher::new(project, progress).await?.fetch(|_| true).await.map(Some)
    };
    let report = fetch().await.inspect_err(|error| progress.warn(error)).ok()??;
    report.check_complete().unwrap_or_else(|error| progress.warn(error));
    Some(report)
}

/// Whether the last fetch lacked something that today's forecast needs.
pub(crate) async fn is_incomplete(store: &Store) -> Result<bool> {
    let has_failed = |feed: &Feed| {
        [Part::Readings, Part::Recent, Part::Ensemble]
            .iter()
            .any(|part| feed.attempts.get(part.name()).is_some_and(|attempt| attempt.error.is_some()))
    };
    Ok(store.feeds().await?.values().any(has_failed))
}

/// The longitude and latitude of the points whose weather is averaged for a basin.
pub(crate) fn weather_points(gauge: &Gauge, basin: Option<&geo::MultiPolygon>) -> Vec<[f64; 2]> {
    let count = ((gauge.area_km2 / KM2_PER_POINT).ceil() as usize).min(MAX_POINTS);
    let spread =
        basin.map(|basin| gauges::outline::spread_points(basin, count)).filter(|points| !points.is_empty());
    // The points are rounded as in a request, so that they compare equal on any machine.
    spread
        .unwrap_or_else(|| vec![[gauge.lon, gauge.lat]])
        .iter()
        .map(|point| point.map(|degrees| (degrees * 1e4).round() / 1e4))
        .collect()
}

pub(crate) struct Fetcher<'a> {
    project: &'a Project,
    store: &'a Store,
    progress: &'a Progress,
    pub client: Client,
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
        Ok(Self { project, store, progress, client, report: FetchReport::default() })
    }

    pub async fn save_quota(&self) -> Result<()> {
        Ok(self.store.put_memo(QUOTA_MEMO, &self.client.ledger).await?)
    }

    /// Fetches what today's forecast needs first, and then history from the newest years back.
    pub async fn fetch(mut self, is_wanted: impl Fn(&str) -> bool) -> Result<FetchReport> {
        let mut feeds = self.store.feeds().await?;
        let with_feed =
            |gauge: Gauge| Some((feeds.remove(&gauge.id).filter(|_| is_wanted(&gauge.id))?, gauge));
        let mut all: Vec<(Feed, Gauge)> =
            self.store.gauges().await?.into_iter().filter_map(with_feed).collect();
        for (feed, gauge) in &mut all {
            self.erase_weather_if_moved(gauge, feed).await?;
        }
        let parts = [Part::Readings, Part::Recent, Part::Ensemble, Part::NewHistory];
        let (now, task) = (self.project.clock.now(), self.progress.task("fetching", parts.len() * all.len()));
        for part in parts {
            let last_success =
                |feed: &Feed| feed.attempts.get(part.name()).and_then(|attempt| attempt.succeeded_at);
            // If the quota is not enough for all gauges, they take turns.
            all.sort_by_key(|(feed, _)| last_success(feed));
            for (feed, gauge) in &mut all {
                let is_fresh = last_success(feed)
                    .is_some_and(|last| last.date_naive() == now.date_naive() && now - last < FRESH);
                if if part == Part::Readings { feed.station.is_some() } else { !is_fresh } {
                    self.attempt(part, gauge, feed).await?;
                }
                task.advance(1)?;
            }
        }
        drop(task);
        self.fill_history(&mut all).await?;
        for ((part, cause), ids) in &self.report.failures {
            let gauges = if let [id] = &ids[..] { id.clone() } else { counted(ids.len(), "gauge") };
            self.progress.warn(format_args!("the {part} of {gauges} could not be fetched: {cause}"));
        }
        Ok(self.report)
    }

    /// If a gauge's place or basin has been corrected, the weather that was fetched before is of another place.
    async fn erase_weather_if_moved(&self, gauge: &Gauge, feed: &mut Feed) -> Result<()> {
        let points = weather_points(gauge, self.store.basin(&gauge.id).await?.as_ref());
        if points != feed.points {
            self.progress.note(format_args!(
                "note: the position or the basin of {} has changed, so its weather is fetched again",
                gauge.id
            ));
            let mut import = self.store.begin_import().await?;
            for source in [open_meteo::HISTORY, open_meteo::RECENT] {
                import.erase(&gauge.id, source, |_| true).await?;
            }
            import.erase_forecasts(&gauge.id, open_meteo::FORECAST).await?;
            import.finish("a changed basin", self.project.clock.now()).await?;
            feed.attempts.retain(|part, _| part == Part::Readings.name());
            feed.points = points;
            self.store.put_feed(&gauge.id, feed).await?;
        }
        Ok(())
    }

    /// Stores what arrived, and how the request went. Only a failure of the store is an error.
    async fn attempt(&mut self, part: Part, gauge: &Gauge, feed: &mut Feed) -> Result<()> {
        let (mut record, now) = (Record::new(gauge.clone()), self.project.clock.now());
        let fetched = self.request(part, feed, &mut record).await;
        self.save_quota().await?;
        let mut import = self.store.begin_import().await?;
        import.put_series(&record).await?;
        if let Some((source, withdrawn)) =
            fetched.as_ref().ok().and_then(Option::as_ref).filter(|(_, days)| !days.is_empty())
        {
            import.erase(&gauge.id, source, |day| withdrawn.binary_search(&day).is_ok()).await?;
        }
        self.report.counts += import.finish(&format!("{} of {}", part.name(), gauge.id), now).await?;

        let attempt = feed.attempts.entry(part.name().into()).or_default();
        attempt.error = fetched.as_ref().err().map(ToString::to_string);
        if let Err(error) = fetched {
            let waits_for_quota =
                matches!((part, &error), (Part::History(_), Error::Feed(feeds::Error::Quota { .. })));
            self.report.has_failed |= !waits_for_quota;
            self.report.failures.entry((part.name(), error.to_string())).or_default().push(gauge.id.clone());
        } else {
            attempt.succeeded_at = Some(now);
        }
        Ok(self.store.put_feed(&gauge.id, feed).await?)
    }
}
