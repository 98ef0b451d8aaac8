//! Asks a service for one part of one gauge's data.

use chrono::{DateTime, Utc};
use feeds::{
    EnsembleModel, StationId,
    open_meteo::{self, Weather},
};
use gauges::{
    ALERT_WINDOW_DAYS, Date, Feed, Gauge, Period, Record, Variable, add_days, days_between, ensemble_members,
    new_year, skill::ARCHIVED_WEATHER,
};
use store::{ImportCounts, Store};

use super::{FetchError, Fetcher, NEW_HISTORY_DAYS, Part, last_success};
use crate::{Result, ensure};

/// Provisional readings are revised for about a year.
const REVISED_DAYS: i64 = 400;
/// Hub'Eau keeps its real-time readings for a month.
const REAL_TIME_DAYS: i64 = 28;

/// What a request brought. It is stored even if the reply is then found incomplete.
pub(super) struct Arrived {
    pub record: Record,
    /// A source of readings, and the days whose values it has withdrawn, in order.
    withdrawn: Option<(&'static str, Vec<Date>)>,
    /// The stored flows of `GloFAS` are of another cell.
    pub replaces_glofas: bool,
}

impl Arrived {
    pub fn new(gauge: &Gauge) -> Self {
        Self { record: Record::new(gauge.clone()), withdrawn: None, replaces_glofas: false }
    }

    pub async fn store(self, store: &Store, part: Part, now: DateTime<Utc>) -> Result<ImportCounts> {
        let (mut import, id) = (store.begin_import().await?, &self.record.gauge.id);
        if self.replaces_glofas {
            import.erase_other_model(id, open_meteo::GLOFAS).await?;
        }
        import.put_series(&self.record).await?;
        if let Some((source, days)) = self.withdrawn.as_ref().filter(|(_, days)| !days.is_empty()) {
            import.erase(id, source, |day| days.binary_search(&day).is_ok()).await?;
        }
        Ok(import.finish(&format!("{} of {id}", part.name()), now).await?)
    }
}

pub(super) fn station_of(feed: &Feed) -> Result<StationId> {
    Ok(feed.station.as_deref().unwrap_or_default().parse().map_err(FetchError::from)?)
}

fn insert_past(record: &mut Record, source: &str, weather: &Weather, today: Date) {
    for (variable, series) in Variable::WEATHER.into_iter().zip(weather) {
        record.insert(
            source,
            variable,
            series.within(&[Period { from: Date::MIN, to: add_days(today, -1) }]),
        );
    }
}

pub(super) fn insert_future(
    record: &mut Record,
    name: &str,
    member: Option<u32>,
    weather: &Weather,
    today: Date,
) {
    for (variable, series) in Variable::WEATHER.into_iter().zip(weather) {
        record.insert_forecast(name, today, member, variable, series);
    }
}

impl Fetcher<'_> {
    /// Requests a part that is fetched for each gauge on its own.
    pub(super) async fn request(&self, part: Part, feed: &mut Feed, arrived: &mut Arrived) -> Result<()> {
        let (today, record) = (self.project.clock.today(), &mut arrived.record);
        let days_since_last =
            last_success(feed, part).map(|time| days_between(time.date_naive(), today).max(0));
        // The first fetch takes all recent days, so that their bias against the history is known at once.
        let past_days =
            days_since_last.map_or(usize::MAX, |days| days as usize + 6).min(open_meteo::MAX_PAST_DAYS);
        match part {
            Part::Readings => {
                // Version 0.1 kept no last day, and stored values that the agency marks as bad. So all are fetched again.
                let days_since_last = days_since_last.filter(|_| feed.last_daily_mean_on.is_some());
                let from =
                    days_since_last.map_or(new_year(1800), |days| add_days(today, -days - REVISED_DAYS));
                self.request_readings(feed, Period { from, to: add_days(today, -1) }, arrived).await?;
            }
            Part::RealTime => self.request_real_time(feed, record).await?,
            Part::Recent => {
                let weather = self.client.recent_and_forecast(feed, today, past_days).await?;
                insert_past(record, open_meteo::RECENT, &weather, today);
                insert_future(record, open_meteo::FORECAST, None, &weather, today);
                ensure!(
                    record.day(open_meteo::RECENT, add_days(today, -1)).is_known(),
                    FetchError::EmptyWeatherReply
                );
            }
            Part::Ensemble(model) => self.request_ensemble(model, feed, record).await?,
            Part::NewHistory | Part::History(_) => {
                let days = if let Part::History(days) = part {
                    days
                } else {
                    Period::before(today, NEW_HISTORY_DAYS)
                };
                let weather = self.client.history(feed, days, part != Part::NewHistory).await?;
                insert_past(record, open_meteo::HISTORY, &weather, today);
                ensure!(weather.iter().all(|series| series.count() > 0), FetchError::EmptyWeatherReply);
                // The requests go from the newest days back.
                feed.other_day_until = feed.other_day_until.min(Some(add_days(days.from, -1)));
            }
            Part::PreviousRuns(days) => {
                let forecasts = self.client.previous_runs(feed, days).await?;
                ensure!(!forecasts.is_empty(), FetchError::EmptyWeatherReply);
                record.archives.insert(ARCHIVED_WEATHER.into(), forecasts);
                feed.mark_fetched(ARCHIVED_WEATHER, days);
            }
            Part::Glofas => {
                let Some(cell) = feed.glofas_cell else { return Ok(()) };
                let flows = self.client.glofas_forecast(cell, today, past_days).await?;
                self.check_glofas_is_new(&record.gauge, &flows).await?;
                record.other_models.insert(open_meteo::GLOFAS.into(), flows);
            }
            Part::GlofasHistory => self.request_glofas_history(feed, arrived).await?,
            Part::Rain(_) | Part::RainHistory(_) => unreachable!("grids are fetched for all gauges at once"),
        }
        Ok(())
    }

    async fn request_readings(&self, feed: &mut Feed, days: Period, arrived: &mut Arrived) -> Result<()> {
        let station = station_of(feed)?;
        let readings = self.client.readings(&station, days, arrived.record.gauge.area_km2).await?;
        if let Some(first) = readings.impossible.first() {
            self.progress.warn(format_args!(
                "{station}: {first}. Number of impossible values that are left out: {}",
                readings.impossible.len()
            ));
        }
        let Some(period) = readings.discharge_m3s.period() else {
            return Err(FetchError::NoDailyFlow { station, from: days.from }.into());
        };
        feed.last_daily_mean_on = readings.withdrawn.last().copied().max(Some(period.to));
        arrived.record.insert(station.agency(), Variable::Discharge, readings.discharge_m3s);
        arrived.withdrawn = Some((station.agency(), readings.withdrawn));
        Ok(())
    }

    /// The days after the agency's last daily mean get a provisional one. The agency's own replaces it later.
    async fn request_real_time(&self, feed: &Feed, record: &mut Record) -> Result<()> {
        let (station, today) = (station_of(feed)?, self.project.clock.today());
        let from = feed.last_daily_mean_on.map_or(today, |last| add_days(last, 1));
        let days = Period { from: from.max(add_days(today, -REAL_TIME_DAYS)), to: add_days(today, -1) };
        let flows = self.client.real_time(&station, days, feed.day_start(), record.gauge.area_km2).await?;
        record.insert(station.agency(), Variable::Discharge, flows.daily_m3s);
        if !flows.readings.is_empty() {
            record.timed.insert((station.agency().into(), Variable::Discharge), flows.readings);
        }
        Ok(())
    }

    async fn request_ensemble(&self, model: EnsembleModel, feed: &Feed, record: &mut Record) -> Result<()> {
        let (name, today) = (model.open_meteo_source(), self.project.clock.today());
        for (number, weather) in self.client.ensemble(feed, today, model).await? {
            insert_future(record, name, Some(number), &weather, today);
        }
        let ensemble = record.ensembles.get(name).and_then(|all| all.get(&today));
        let has_members = ensemble.is_some_and(|all| !ensemble_members(all, 0, ALERT_WINDOW_DAYS).is_empty());
        ensure!(has_members, FetchError::EmptyWeatherReply);
        Ok(())
    }
}
