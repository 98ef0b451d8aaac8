//! Fetches past weather, from the newest years back.

use feeds::open_meteo;
use gauges::{Date, Feed, Gauge, Period, add_days, days_between, new_year};

use super::{Fetcher, NEW_HISTORY_DAYS, Part};
use crate::{Project, Result};

/// The limit on points times days in one request. Two such requests fit into a minute's quota.
const HISTORY_VALUES_PER_REQUEST: usize = 20_000;
const HISTORY_DAYS_PER_REQUEST: usize = 3653;

/// The days of history that a project wants, without the newest days, which every fetch asks for.
pub fn wanted_history(project: &Project) -> Period {
    let today = project.clock.today();
    let from = add_days(today, -(365.25 * f64::from(project.settings.feeds.history_years)) as i64);
    Period { from: from.max(new_year(1940)), to: add_days(today, -1 - NEW_HISTORY_DAYS as i64) }
}

impl Fetcher<'_> {
    pub(super) async fn fill_history(&mut self, all: &mut [(Feed, Gauge)]) -> Result<()> {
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
            self.progress.note(format_args!(
                "fetching the rest of the weather history will use {:.0} Open-Meteo API calls",
                calls.sum::<f64>()
            ));
        }
        let task = self.progress.task("fetching history", requests.len());
        for (period, index) in requests {
            let (feed, gauge) = &mut all[index];
            if feed.attempts.get(Part::History(period).name()).is_none_or(|attempt| attempt.error.is_none()) {
                self.attempt(Part::History(period), gauge, feed).await?;
            }
            task.advance(1)?;
        }
        Ok(())
    }

    /// The missing days in periods of at most `days`, the newest first.
    async fn missing_history(&self, gauge: &Gauge, days: usize) -> Result<Vec<Period>> {
        // The record is read without the gauge's exclusions, so that excluded days are not fetched again.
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
}
