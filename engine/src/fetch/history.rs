//! Fetches past weather and past weather forecasts, from the newest years back.

use feeds::open_meteo;
use gauges::{Date, Feed, Gauge, Period, add_days, days_between, new_year, skill::ARCHIVED_WEATHER};

use super::{FedGauge, Fetcher, NEW_HISTORY_DAYS, Part, has_failed};
use crate::{Project, Result, track_record::archived_period};

/// The limits on points times days in one request. Two such requests fit into a minute's quota.
const HISTORY_VALUES_PER_REQUEST: usize = 20_000;
const PREVIOUS_RUNS_VALUES_PER_REQUEST: usize = 2900;
const HISTORY_DAYS_PER_REQUEST: usize = 3653;
const PREVIOUS_RUNS_DAYS_PER_REQUEST: usize = 366;

/// The days of history that a project wants, without the newest days, which every fetch asks for.
pub fn wanted_history(project: &Project) -> Period {
    let today = project.clock.today();
    let from = add_days(today, -(365.25 * f64::from(project.settings.feeds.history_years)) as i64);
    Period { from: from.max(new_year(1940)), to: add_days(today, -1 - NEW_HISTORY_DAYS as i64) }
}

impl Fetcher<'_> {
    pub(super) async fn fill_history(&mut self, all: &mut [FedGauge]) -> Result<()> {
        let mut requests = Vec::new();
        for (index, FedGauge { gauge, feed }) in all.iter().enumerate() {
            let days = (HISTORY_VALUES_PER_REQUEST / feed.points.len()).min(HISTORY_DAYS_PER_REQUEST);
            requests.extend(
                self.missing_history(gauge, feed, days).await?.into_iter().map(|period| (period, index)),
            );
        }
        self.fill(Part::History, open_meteo::history_calls, requests, all).await
    }

    pub(super) async fn fill_previous_runs(&mut self, all: &mut [FedGauge]) -> Result<()> {
        let Some(wanted) = archived_period(self.project.clock.today()) else { return Ok(()) };
        let mut requests = Vec::new();
        for (index, FedGauge { feed, .. }) in all.iter().enumerate() {
            let days =
                (PREVIOUS_RUNS_VALUES_PER_REQUEST / feed.points.len()).min(PREVIOUS_RUNS_DAYS_PER_REQUEST);
            let missing =
                feed.unfetched(ARCHIVED_WEATHER, wanted).into_iter().flat_map(|period| period.chunks(days));
            requests.extend(missing.map(|period| (period, index)));
        }
        self.fill(Part::PreviousRuns, open_meteo::previous_runs_calls, requests, all).await
    }

    /// Each request has its days and the index of its gauge. A gauge's first failure ends its requests.
    async fn fill(
        &mut self,
        part: fn(Period) -> Part,
        calls: fn(usize, usize) -> f64,
        mut requests: Vec<(Period, usize)>,
        all: &mut [FedGauge],
    ) -> Result<()> {
        let name = part(Period::ALL).name();
        if !requests.is_empty() {
            let each =
                requests.iter().map(|&(days, index)| calls(all[index].feed.points.len(), days.len_days()));
            self.progress.note(format_args!(
                "fetching the rest of the {name} will use {:.0} Open-Meteo API calls",
                each.sum::<f64>()
            ));
        }
        requests.sort_by_key(|(days, _)| std::cmp::Reverse(days.to));
        let task = self.progress.task(name, requests.len());
        for (days, index) in requests {
            if !has_failed(&all[index].feed, part(days)) {
                self.attempt(part(days), &mut all[index]).await?;
            }
            task.advance(1)?;
        }
        Ok(())
    }

    /// The missing days in periods of at most `days`, the newest first.
    async fn missing_history(&self, gauge: &Gauge, feed: &Feed, days: usize) -> Result<Vec<Period>> {
        // The record is read without the gauge's exclusions, so that excluded days are not fetched again.
        let (bare, wanted) =
            (Gauge { id: gauge.id.clone(), ..Gauge::default() }, wanted_history(self.project));
        let record = self.store.record_from(&bare, open_meteo::HISTORY, wanted).await?;
        let is_missing =
            |day| Some(day) <= feed.other_day_until || !record.day(open_meteo::HISTORY, day).is_known();
        let missing: Vec<Date> = wanted.days().filter(|&day| is_missing(day)).collect();
        let mut runs: Vec<Period> = Vec::new();
        for &day in missing.iter().rev() {
            match runs.last_mut() {
                Some(run) if days_between(day, run.to) < days as i64 => run.from = day,
                _ => runs.push(Period { from: day, to: day }),
            }
        }
        Ok(runs)
    }
}
