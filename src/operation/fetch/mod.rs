//! Bringing each added gauge's readings and weather up to date. What is missing is read from the store, so
//! a fetch that was cut short goes on where it stopped.

mod history;
mod request;

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use feeds::{
    Client,
    open_meteo::{self},
};
use gauges::{Feed, Gauge, Period, Record};
use learn::Progress;
use store::{Outcome, Store};
use tracing::{info, warn};

pub use self::history::wanted_history;
use crate::{output::counted, project::Project};

const LEDGER: &str = "quota";
/// The days that are asked of ERA5 each time. It has about the first ten of them.
const NEW_HISTORY_DAYS: usize = 14;
/// No model has a newer run sooner than this.
const FRESH: TimeDelta = TimeDelta::hours(2);

/// One point of weather stands for about this much of a basin, which is a cell of ERA5 or a little less.
const KM2_PER_POINT: f64 = 500.0;
const MAX_POINTS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Readings,
    Ensemble,
    Recent,
    NewHistory,
    History(Period),
}

impl Part {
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

#[derive(Default)]
pub struct Report {
    pub outcome: Outcome,
    /// By part and cause, the gauges that it befell.
    failures: BTreeMap<(&'static str, String), Vec<String>>,
    /// Whether anything failed but history that waits for the quota.
    pub has_failed: bool,
}

impl Report {
    pub fn warn(&self) {
        for ((part, cause), ids) in &self.failures {
            let whose = if let [id] = &ids[..] { id.clone() } else { counted(ids.len(), "gauge") };
            warn!("the {part} of {whose} could not be fetched: {cause}");
        }
    }
}

pub struct Fetcher<'a> {
    project: &'a Project,
    store: &'a Store,
    pub client: Client,
    report: Report,
}

pub fn weather_points(gauge: &Gauge, basin: Option<&geo::MultiPolygon>) -> Vec<[f64; 2]> {
    let count = ((gauge.area_km2 / KM2_PER_POINT).ceil() as usize).min(MAX_POINTS);
    let spread =
        basin.map(|basin| gauges::outline::spread_points(basin, count)).filter(|points| !points.is_empty());
    // Rounded as they are asked for, so that they compare equal on any machine.
    spread
        .unwrap_or_else(|| vec![[gauge.lon, gauge.lat]])
        .iter()
        .map(|point| point.map(|degrees| (degrees * 1e4).round() / 1e4))
        .collect()
}

/// Whether the last fetch lacked something that today's forecast needs.
pub async fn is_incomplete(store: &Store) -> Result<bool> {
    let has_failed = |feed: &Feed| {
        [Part::Readings, Part::Recent, Part::Ensemble]
            .iter()
            .any(|part| feed.attempts.get(part.name()).is_some_and(|attempt| attempt.error.is_some()))
    };
    Ok(store.feeds().await?.values().any(has_failed))
}

impl<'a> Fetcher<'a> {
    pub async fn new(project: &'a Project, store: &'a Store) -> Result<Self> {
        let ledger = store.memo(LEDGER).await?.unwrap_or_default();
        let client = Client::new(project.settings.feeds.clone(), ledger, project.clock)?;
        Ok(Self { project, store, client, report: Report::default() })
    }

    pub async fn save_ledger(&self) -> Result<()> {
        Ok(self.store.put_memo(LEDGER, &self.client.ledger).await?)
    }

    /// What today's forecast needs comes first, then history from the newest years back.
    pub async fn fetch(mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Report> {
        let mut feeds = self.store.feeds().await?;
        let fed = |gauge: Gauge| Some((feeds.remove(&gauge.id).filter(|_| is_wanted(&gauge.id))?, gauge));
        let mut all: Vec<(Feed, Gauge)> = self.store.gauges().await?.into_iter().filter_map(fed).collect();
        for (feed, gauge) in &mut all {
            self.follow_basin(gauge, feed).await?;
        }
        let parts = [Part::Readings, Part::Recent, Part::Ensemble, Part::NewHistory];
        let (now, progress) = (self.project.clock.now(), Progress::new("fetching", parts.len() * all.len()));
        for part in parts {
            let last = |feed: &Feed| feed.attempts.get(part.name()).and_then(|attempt| attempt.succeeded_at);
            // Where the quota does not reach all gauges, they take turns.
            all.sort_by_key(|(feed, _)| last(feed));
            for (feed, gauge) in &mut all {
                let is_fresh = last(feed)
                    .is_some_and(|last| last.date_naive() == now.date_naive() && now - last < FRESH);
                if if part == Part::Readings { feed.station.is_some() } else { !is_fresh } {
                    self.attempt(part, gauge, feed).await?;
                }
                progress.advance(1);
            }
        }
        drop(progress);
        self.fill_history(&mut all).await?;
        Ok(self.report)
    }

    /// The weather of a place that has since been corrected is not this basin's.
    async fn follow_basin(&self, gauge: &Gauge, feed: &mut Feed) -> Result<()> {
        let points = weather_points(gauge, self.store.basin(&gauge.id).await?.as_ref());
        if points != feed.points {
            info!("note: the place or the basin of {} has changed, so its weather is fetched anew", gauge.id);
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

    /// Stores what came and how it went. Only a failure of the store is an error.
    async fn attempt(&mut self, part: Part, gauge: &Gauge, feed: &mut Feed) -> Result<()> {
        let (mut record, now) = (Record::new(gauge.clone()), self.project.clock.now());
        let fetched = self.request(part, feed, &mut record).await;
        self.save_ledger().await?;
        let mut import = self.store.begin_import().await?;
        import.put_series(&record).await?;
        if let Some((source, days)) =
            fetched.as_ref().ok().and_then(Option::as_ref).filter(|(_, days)| !days.is_empty())
        {
            import.erase(&gauge.id, source, |day| days.binary_search(&day).is_ok()).await?;
        }
        self.report.outcome += import.finish(&format!("{} of {}", part.name(), gauge.id), now).await?;

        let attempt = feed.attempts.entry(part.name().into()).or_default();
        attempt.error = fetched.as_ref().err().map(ToString::to_string);
        if let Err(error) = fetched {
            let waits =
                matches!((part, error.downcast_ref()), (Part::History(_), Some(feeds::Error::Quota { .. })));
            self.report.has_failed |= !waits;
            self.report.failures.entry((part.name(), error.to_string())).or_default().push(gauge.id.clone());
        } else {
            attempt.succeeded_at = Some(now);
        }
        Ok(self.store.put_feed(&gauge.id, feed).await?)
    }
}
