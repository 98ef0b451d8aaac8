//! Everything observed at one gauge.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    Date, DayWeather, ENSEMBLE_DAYS, Ensemble, Gauge, LEAD_DAYS, MIN_YEARS, Member, Period, RECENT_DAYS,
    Series, Variable, days_between, screening::TimedReading,
};

/// A gauge with its series, by source and variable.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub gauge: Gauge,
    pub sources: BTreeMap<String, BTreeMap<Variable, Series>>,
    /// Archived weather forecasts, by source and issue date. Temperature may be missing.
    pub archives: BTreeMap<String, BTreeMap<Date, Member>>,
    /// The members of those that are ensembles, whose archive is their mean.
    pub ensembles: BTreeMap<String, BTreeMap<Date, Ensemble>>,
    /// By source and variable: the latest flows and levels that came with a time of day.
    pub timed: BTreeMap<(String, Variable), Vec<TimedReading>>,
}

impl Record {
    pub fn new(gauge: Gauge) -> Self {
        Self { gauge, ..Self::default() }
    }

    pub fn insert(&mut self, source: &str, variable: Variable, series: Series) {
        self.sources.entry(source.to_owned()).or_default().insert(variable, series);
    }

    /// Adds the days from `issue_date` on of a single forecast, or of an ensemble's member.
    pub fn insert_forecast(
        &mut self,
        name: &str,
        issue_date: Date,
        member: Option<u32>,
        variable: Variable,
        series: &Series,
    ) {
        let days: &mut [DayWeather] = if let Some(member) = member {
            let ensemble = self.ensembles.entry(name.to_owned()).or_default().entry(issue_date).or_default();
            ensemble.entry(member).or_insert([DayWeather::MISSING; ENSEMBLE_DAYS])
        } else {
            let archive = self.archives.entry(name.to_owned()).or_default();
            archive.entry(issue_date).or_insert([DayWeather::MISSING; LEAD_DAYS])
        };
        for (day, date) in days.iter_mut().zip(issue_date.iter_days()) {
            *day.get_mut(variable) = series.get(date).unwrap_or(day.get(variable));
        }
    }

    /// The gauge with its observations of these periods alone.
    pub fn within(&self, periods: &[Period]) -> Self {
        let kept = |all: &BTreeMap<Variable, Series>| {
            all.iter().map(|(&own, series)| (own, series.within(periods))).collect()
        };
        Self {
            sources: self.sources.iter().map(|(name, all)| (name.clone(), kept(all))).collect(),
            ..Self::new(self.gauge.clone())
        }
    }

    pub fn series(&self, source: &str, variable: Variable) -> Option<&Series> {
        self.sources.get(source)?.get(&variable)
    }

    /// Precipitation and mean temperature, if the source has both.
    pub fn weather(&self, source: &str) -> Option<(&Series, &Series)> {
        self.series(source, Variable::Precipitation).zip(self.series(source, Variable::Temperature))
    }

    pub fn day(&self, source: &str, date: Date) -> DayWeather {
        let [precipitation_mm, temperature_c] = Variable::WEATHER.map(|variable| {
            self.series(source, variable).and_then(|series| series.get(date)).unwrap_or(f32::NAN)
        });
        DayWeather { precipitation_mm, temperature_c }
    }

    /// One of [`Variable::READINGS`]. Imports see to it that its sources agree on each day that is not excluded.
    pub fn readings(&self, variable: Variable) -> Series {
        let each = self.sources.values().filter_map(|series| series.get(&variable));
        each.fold(Series::default(), |merged, series| merged.or(series))
    }

    /// The gauge's flow: as given, or else from its level and rating table.
    pub fn discharge_m3s(&self) -> Series {
        let (given, level_m) = (self.readings(Variable::Discharge), self.readings(Variable::Level));
        let rated: Vec<_> = self
            .gauge
            .station
            .rated(&level_m)
            .filter_map(|(day, flow)| Some((day, flow.ok()? as f32)))
            .collect();
        if rated.is_empty() { given } else { given.or(&Series::from_days(&rated)) }
    }

    /// The sources that have precipitation and temperature, the longest first. Of those long enough
    /// for thresholds, any that are kept up come before any that have ended.
    pub fn weather_sources(&self) -> Vec<&str> {
        let extent = |source: &str| {
            let (rain, heat) = self.weather(source)?;
            Some((rain.count().min(heat.count()), rain.period()?.to.min(heat.period()?.to)))
        };
        let mut sources: Vec<_> =
            self.sources.keys().filter_map(|source| Some((source.as_str(), extent(source)?))).collect();
        let is_long = |days: usize| days > 365 * (MIN_YEARS + 1);
        let newest = sources.iter().filter(|(_, (days, _))| is_long(*days)).map(|(_, (_, last))| *last).max();
        sources.sort_by_key(|&(_, (days, last))| {
            let is_kept_up = newest.is_some_and(|newest| days_between(last, newest) < RECENT_DAYS as i64);
            Reverse((is_long(days) && is_kept_up, days))
        });
        sources.into_iter().map(|(source, _)| source).collect()
    }
}
