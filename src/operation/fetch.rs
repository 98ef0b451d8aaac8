//! Bringing each added gauge's readings and weather up to date. What is missing is read from the store, so
//! a fetch that was cut short goes on where it stopped.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use feeds::{
    Client, StationId,
    open_meteo::{self, Weather},
};
use gauges::{Date, Feed, Gauge, Period, Record, Variable, add_days, days_between, ensemble_weeks, new_year};
use learn::Progress;
use store::{Outcome, Store};
use tracing::{info, warn};

use crate::{output::counted, project::Project};

const LEDGER: &str = "quota";
/// Provisional readings are revised for about a year.
const REVISED_DAYS: i64 = 400;
/// The days that are asked of ERA5 each time. It has about the first ten of them.
const NEW_HISTORY_DAYS: usize = 14;
/// No model has a newer run sooner than this.
const FRESH: TimeDelta = TimeDelta::hours(2);
/// Points times days in one request for history: two such fit into a minute's quota.
const HISTORY_VALUES_PER_REQUEST: usize = 20_000;
const HISTORY_DAYS_PER_REQUEST: usize = 3653;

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

/// The days of history that a project wants, less the newest.
pub fn wanted_history(project: &Project) -> Period {
    let today = project.clock.today();
    let from = add_days(today, -(365.25 * f64::from(project.settings.feeds.history_years)) as i64);
    Period { from: from.max(new_year(1940)), to: add_days(today, -1 - NEW_HISTORY_DAYS as i64) }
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
            import.finish("a changed basin", self.project.clock.now()).await?;
            feed.attempts.retain(|part, _| part == Part::Readings.name());
            feed.points = points;
            self.store.put_feed(&gauge.id, feed).await?;
        }
        Ok(())
    }

    async fn fill_history(&mut self, all: &mut [(Feed, Gauge)]) -> Result<()> {
        let mut requests = Vec::new();
        for (index, (feed, gauge)) in all.iter_mut().enumerate() {
            let days = (HISTORY_VALUES_PER_REQUEST / feed.points.len()).min(HISTORY_DAYS_PER_REQUEST);
            let missing = self.missing_history(gauge, days).await?;
            requests.extend(missing.into_iter().map(|period| (period, index)));
            if feed.attempts.remove(Part::History(Period::ALL).name()).is_some() {
                self.store.put_feed(&gauge.id, feed).await?;
            }
        }
        requests.sort_by_key(|(period, _)| std::cmp::Reverse(period.to));
        let calls = requests
            .iter()
            .map(|&(period, index)| open_meteo::history_calls(all[index].0.points.len(), period.len_days()));
        if !requests.is_empty() {
            info!("the history that is still missing costs {:.0} of Open-Meteo's calls", calls.sum::<f64>());
        }
        let progress = Progress::new("fetching history", requests.len());
        for (period, index) in requests {
            let (feed, gauge) = &mut all[index];
            if feed.attempts.get(Part::History(period).name()).is_none_or(|attempt| attempt.error.is_none()) {
                self.attempt(Part::History(period), gauge, feed).await?;
            }
            progress.advance(1);
        }
        Ok(())
    }

    /// In runs of at most so many days, the newest first.
    async fn missing_history(&self, gauge: &Gauge, days: usize) -> Result<Vec<Period>> {
        // A day that is excluded has been fetched all the same.
        let (bare, wanted) =
            (Gauge { id: gauge.id.clone(), ..Gauge::default() }, wanted_history(self.project));
        let record = self.store.record_from(&bare, open_meteo::HISTORY, wanted).await?;
        let missing: Vec<Date> =
            wanted.days().filter(|&day| !record.day(open_meteo::HISTORY, day).is_known()).collect();
        let mut runs: Vec<Period> = Vec::new();
        for &day in missing.iter().rev() {
            match runs.last_mut() {
                Some(run) if days_between(day, run.to) < days as i64 => run.from = day,
                _ => runs.push(Period { from: day, to: day }),
            }
        }
        Ok(runs)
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

    /// Fills the record, also where the reply is then found wanting. For readings, it gives their
    /// source and the days that have been taken back.
    async fn request(
        &mut self,
        part: Part,
        feed: &Feed,
        record: &mut Record,
    ) -> Result<Option<(String, Vec<Date>)>> {
        const NULLS: &str = "Open-Meteo's reply is filled with nulls";
        let today = self.project.clock.today();
        let last = feed
            .attempts
            .get(part.name())
            .and_then(|attempt| attempt.succeeded_at)
            .map(|time| time.date_naive());
        let past = [Period { from: Date::MIN, to: add_days(today, -1) }];
        let put_past = |record: &mut Record, source: &str, weather: &Weather| {
            for (variable, series) in Variable::WEATHER.into_iter().zip(weather) {
                record.insert(source, variable, series.within(&past));
            }
        };
        let put_future = |record: &mut Record, name: &str, member, weather: &Weather| {
            for (variable, series) in Variable::WEATHER.into_iter().zip(weather) {
                record.insert_forecast(name, today, member, variable, series);
            }
        };
        match part {
            Part::Readings => {
                let station: StationId =
                    feed.station.as_deref().unwrap_or_default().parse().map_err(anyhow::Error::msg)?;
                let from = last.map_or(new_year(1800), |last| add_days(last.min(today), -REVISED_DAYS));
                let readings =
                    self.client.readings(&station, Period { from, ..past[0] }, record.gauge.area_km2).await?;
                if let Some(first) = readings.impossible.first() {
                    warn!("{station}: {first}; such values are left out: {}", readings.impossible.len());
                }
                anyhow::ensure!(
                    readings.discharge_m3s.count() > 0,
                    "{station} has no daily flow since {from}"
                );
                record.insert(station.agency(), Variable::Discharge, readings.discharge_m3s);
                return Ok(Some((station.agency().to_owned(), readings.withdrawn)));
            }
            Part::Recent => {
                // At first as many as there are, which shows at once how they differ from the history.
                let days = last.map_or(i64::MAX, |last| days_between(last, today).max(0) + 5);
                let weather = self
                    .client
                    .recent_and_forecast(&feed.points, open_meteo::MAX_PAST_DAYS.min(days as usize))
                    .await?;
                put_past(record, open_meteo::RECENT, &weather);
                put_future(record, open_meteo::FORECAST, None, &weather);
                anyhow::ensure!(record.day(open_meteo::RECENT, past[0].to).is_known(), NULLS);
            }
            Part::Ensemble => {
                let name = self.project.settings.feeds.ensemble.name();
                for (number, weather) in self.client.ensemble(&feed.points).await? {
                    put_future(record, name, Some(number), &weather);
                }
                let weeks = record
                    .ensembles
                    .values()
                    .flat_map(BTreeMap::values)
                    .flat_map(|all| ensemble_weeks(all, 0));
                anyhow::ensure!(weeks.count() > 0, NULLS);
            }
            Part::NewHistory | Part::History(_) => {
                let period = if let Part::History(period) = part {
                    period
                } else {
                    Period::before(today, NEW_HISTORY_DAYS)
                };
                let weather = self.client.history(&feed.points, period, part != Part::NewHistory).await?;
                put_past(record, open_meteo::HISTORY, &weather);
                anyhow::ensure!(weather.iter().all(|series| series.count() > 0), NULLS);
            }
        }
        Ok(None)
    }
}
