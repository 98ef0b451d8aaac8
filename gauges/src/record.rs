//! Everything observed at one gauge.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    Date, DayWeather, ENSEMBLE_RESERVE_DAYS, Ensemble, Gauge, MAX_HORIZON_DAYS, MIN_YEARS, Member,
    OtherFlows, Period, RECENT_DAYS, Series, TimedReading, Variable, days_between, valid_date,
};

/// A gauge with its series, by source and variable.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub gauge: Gauge,
    pub sources: BTreeMap<String, BTreeMap<Variable, Series>>,
    /// Archived weather forecasts, by source and issue date. Temperature may be missing.
    pub archives: BTreeMap<String, BTreeMap<Date, Member>>,
    /// The members of ensemble forecasts. For these, `archives` holds the ensemble mean.
    pub ensembles: BTreeMap<String, BTreeMap<Date, Ensemble>>,
    /// The flows of other models, by their names.
    pub other_models: BTreeMap<String, OtherFlows>,
    /// By source and variable: the latest flows and levels that came with a time of day.
    pub timed: BTreeMap<(String, Variable), Vec<TimedReading>>,
    /// The temperatures were not measured: see [`Record::use_temperature`].
    pub has_assumed_temperature: bool,
}

impl Record {
    pub fn new(gauge: Gauge) -> Self {
        Self { gauge, ..Self::default() }
    }

    pub fn insert(&mut self, source: &str, variable: Variable, series: Series) {
        self.sources.entry(source.to_owned()).or_default().insert(variable, series);
    }

    /// Adds the days from `issue_date` on of a single forecast, or of an ensemble's member, up to the horizon. A
    /// member also keeps the reserve days.
    pub fn insert_forecast(
        &mut self,
        name: &str,
        issue_date: Date,
        member: Option<u32>,
        variable: Variable,
        series: &Series,
    ) {
        let (days, most_days) = if let Some(member) = member {
            let ensemble = self.ensembles.entry(name.to_owned()).or_default().entry(issue_date).or_default();
            (ensemble.entry(member).or_default(), MAX_HORIZON_DAYS + ENSEMBLE_RESERVE_DAYS)
        } else {
            (
                self.archives.entry(name.to_owned()).or_default().entry(issue_date).or_default(),
                MAX_HORIZON_DAYS,
            )
        };
        // A forecast with no value still has one day, because a stored block cannot have a width of zero.
        let last_lead = (1..=most_days).rfind(|&lead| series.get(valid_date(issue_date, lead)).is_some());
        days.resize(days.len().max(last_lead.unwrap_or(1)), DayWeather::MISSING);
        for (day, date) in days.iter_mut().zip(issue_date.iter_days()) {
            *day.get_mut(variable) = series.get(date).unwrap_or(day.get(variable));
        }
    }

    /// A copy with only the observations in these periods.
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

    /// The user's own daily inputs, by name.
    pub fn own_inputs(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.sources.iter().filter_map(|(name, all)| Some((name.as_str(), all.get(&Variable::OwnInput)?)))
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

    /// Merges all sources of one of [`Variable::READINGS`]. Imports ensure that the sources agree on each day
    /// that is not excluded.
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

    /// The sources that have precipitation and temperature, the longest first. Sources that are long enough
    /// for thresholds and still up to date come before all others.
    pub fn weather_sources(&self) -> Vec<&str> {
        let extent = |source: &str| {
            let (rain, temperature) = self.weather(source)?;
            Some((rain.count().min(temperature.count()), rain.period()?.to.min(temperature.period()?.to)))
        };
        let mut sources: Vec<_> =
            self.sources.keys().filter_map(|source| Some((source.as_str(), extent(source)?))).collect();
        let is_long = |days: usize| days > 365 * (MIN_YEARS + 1);
        let newest = sources.iter().filter(|(_, (days, _))| is_long(*days)).map(|(_, (_, last))| *last).max();
        sources.sort_by_key(|&(_, (days, last))| {
            let is_up_to_date = newest.is_some_and(|newest| days_between(last, newest) < RECENT_DAYS as i64);
            Reverse((is_long(days) && is_up_to_date, days))
        });
        sources.into_iter().map(|(source, _)| source).collect()
    }
}
