//! Asking a service for one part of a gauge's data.

use std::collections::BTreeMap;

use anyhow::Result;
use feeds::{
    StationId,
    open_meteo::{self, Weather},
};
use gauges::{Date, Feed, Period, Record, Variable, add_days, days_between, ensemble_members, new_year};
use tracing::warn;

use super::{Fetcher, NEW_HISTORY_DAYS, Part};

/// Provisional readings are revised for about a year.
const REVISED_DAYS: i64 = 400;

impl Fetcher<'_> {
    /// Fills the record, also where the reply is then found wanting. For readings, it gives their
    /// source and the days that have been taken back.
    pub(super) async fn request(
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
                    .flat_map(|all| ensemble_members(all, 0));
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
