//! Asks a service for one part of a gauge's data.

use std::collections::BTreeMap;

use feeds::{
    StationId,
    open_meteo::{self, Weather},
};
use gauges::{Date, Feed, Period, Record, Variable, add_days, days_between, ensemble_members, new_year};

use super::{FetchError, Fetcher, NEW_HISTORY_DAYS, Part};
use crate::{Result, ensure};

/// Provisional readings are revised for about a year.
const REVISED_DAYS: i64 = 400;

impl Fetcher<'_> {
    /// Puts what arrived into the record, even if the reply is then found incomplete. For readings, returns their
    /// source and the days that the agency has withdrawn.
    pub(super) async fn request(
        &mut self,
        part: Part,
        feed: &Feed,
        record: &mut Record,
    ) -> Result<Option<(String, Vec<Date>)>> {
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
                    feed.station.as_deref().unwrap_or_default().parse().map_err(FetchError::from)?;
                let from = last.map_or(new_year(1800), |last| add_days(last.min(today), -REVISED_DAYS));
                let readings =
                    self.client.readings(&station, Period { from, ..past[0] }, record.gauge.area_km2).await?;
                if let Some(first) = readings.impossible.first() {
                    self.progress.warn(format_args!(
                        "{station}: {first}. Number of impossible values that are left out: {}",
                        readings.impossible.len()
                    ));
                }
                ensure!(readings.discharge_m3s.count() > 0, FetchError::NoDailyFlow { station, from });
                record.insert(station.agency(), Variable::Discharge, readings.discharge_m3s);
                return Ok(Some((station.agency().to_owned(), readings.withdrawn)));
            }
            Part::Recent => {
                // The first fetch takes all recent days, so that their bias against the history is known at once.
                let days = last.map_or(i64::MAX, |last| days_between(last, today).max(0) + 5);
                let weather = self
                    .client
                    .recent_and_forecast(&feed.points, open_meteo::MAX_PAST_DAYS.min(days as usize))
                    .await?;
                put_past(record, open_meteo::RECENT, &weather);
                put_future(record, open_meteo::FORECAST, None, &weather);
                ensure!(record.day(open_meteo::RECENT, past[0].to).is_known(), FetchError::EmptyWeatherReply);
            }
            Part::Ensemble => {
                let name = self.project.settings.feeds.ensemble.into_str();
                for (number, weather) in self.client.ensemble(&feed.points).await? {
                    put_future(record, name, Some(number), &weather);
                }
                let members = record
                    .ensembles
                    .values()
                    .flat_map(BTreeMap::values)
                    .flat_map(|all| ensemble_members(all, 0, open_meteo::FORECAST_DAYS));
                ensure!(members.count() > 0, FetchError::EmptyWeatherReply);
            }
            Part::NewHistory | Part::History(_) => {
                let period = if let Part::History(period) = part {
                    period
                } else {
                    Period::before(today, NEW_HISTORY_DAYS)
                };
                let weather = self.client.history(&feed.points, period, part != Part::NewHistory).await?;
                put_past(record, open_meteo::HISTORY, &weather);
                ensure!(weather.iter().all(|series| series.count() > 0), FetchError::EmptyWeatherReply);
            }
        }
        Ok(None)
    }
}
