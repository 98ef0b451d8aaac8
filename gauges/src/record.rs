//! Everything observed at one gauge.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{Date, Gauge, Member, Series, Variable};

/// A gauge with its series, by source and variable.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub gauge: Gauge,
    pub sources: BTreeMap<String, BTreeMap<Variable, Series>>,
    /// Archived weather forecasts, by source and issue date. Temperature may be missing.
    pub archives: BTreeMap<String, BTreeMap<Date, Member>>,
}

impl Record {
    pub fn new(gauge: Gauge) -> Self {
        Self { gauge, ..Self::default() }
    }

    pub fn insert(&mut self, source: &str, variable: Variable, series: Series) {
        self.sources.entry(source.to_owned()).or_default().insert(variable, series);
    }

    pub fn series(&self, source: &str, variable: Variable) -> Option<&Series> {
        self.sources.get(source)?.get(&variable)
    }

    /// Precipitation and mean temperature, if the source has both.
    pub fn weather(&self, source: &str) -> Option<(&Series, &Series)> {
        self.series(source, Variable::Precipitation).zip(self.series(source, Variable::Temperature))
    }

    /// The gauge's flow. Its sources never disagree on a day, which imports see to.
    pub fn discharge_m3s(&self) -> Series {
        let flows = self.sources.values().filter_map(|series| series.get(&Variable::Discharge));
        flows.fold(Series::default(), |merged, flow| merged.or(flow))
    }

    /// The sources that have precipitation and temperature, the longest first.
    pub fn weather_sources(&self) -> Vec<&str> {
        let days =
            |source: &str| self.weather(source).map_or(0, |(rain, heat)| rain.count().min(heat.count()));
        let mut sources: Vec<&str> =
            self.sources.keys().map(String::as_str).filter(|s| days(s) > 0).collect();
        sources.sort_by_cached_key(|source| Reverse(days(source)));
        sources
    }
}
