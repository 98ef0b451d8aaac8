//! One training sequence, and what it should have predicted.

use std::ops::Range;

use gauges::{Date, LEAD_DAYS, Moments, Period, add_days, archived_member};
use learn::Rng;
use rand::{Rng as _, seq::IndexedRandom};

use super::withholding::Withholding;
use crate::{
    Basin,
    basin::MAX_GAP_DAYS,
    inputs::Inputs,
    sequence::{Branch, Sequence},
};

/// The days of a sequence that are scored; those before warm it up.
pub const SCORED: Range<usize> = 270..635;

pub struct TrainingBasin<'a> {
    /// With no flow outside the training periods, so that none can be a target or a reading.
    pub basin: Basin<'a>,
    pub scored_days: Vec<Date>,
    inputs: &'a Inputs,
    /// The sources that can drive it, with the days they span.
    sources: Vec<(&'a str, Period)>,
    pub flow_std: f32,
}

pub struct Example<'a> {
    pub basin: &'a TrainingBasin<'a>,
    pub sequence: Sequence<'a>,
    first_day: Date,
    /// Its forecasts take this archive's weather wherever there is any.
    archive: Option<usize>,
    flows: Vec<f32>,
    /// Whether enough weather leads up to a day for it to be simulated.
    is_warm: Vec<bool>,
}

impl Example<'_> {
    /// The scaled flow `lead` days after `eve`, if it is known and all weather up to it is too.
    pub fn target(&self, eve: usize, lead: usize) -> Option<f32> {
        let is_fair =
            self.is_warm[eve] && self.sequence.weather[eve..=eve + lead].iter().all(|day| day.is_known());
        Some(self.flows[eve + lead]).filter(|flow| is_fair && !flow.is_nan())
    }

    pub fn branch(&self, eve: usize) -> Branch<'_> {
        let (TrainingBasin { basin, inputs, .. }, sequence) = (self.basin, &self.sequence);
        let issue_date = add_days(self.first_day, eve as i64 + 1);
        let archived = self
            .archive
            .and_then(|i| archived_member(basin.record, &inputs.archives[i], basin.source, issue_date));
        let weather = archived.unwrap_or_else(|| std::array::from_fn(|day| sequence.weather[eve + 1 + day]));
        Branch { sequence, eve, weather, archive: archived.and(self.archive) }
    }
}

impl<'a> TrainingBasin<'a> {
    pub fn new(mut basin: Basin<'a>, inputs: &'a Inputs, periods: &[Period], sources: &'a [String]) -> Self {
        basin.discharge_m3s = basin.discharge_m3s.within(periods);
        let days = basin.discharge_m3s.days().map(|(day, _)| day);
        let span = |source: &'a String| Some((source.as_str(), basin.record.weather(source)?.0.period()?));
        Self {
            scored_days: days.filter(|&day| basin.weather_gap_days(add_days(day, 1)).is_ok()).collect(),
            inputs,
            sources: sources.iter().filter_map(span).collect(),
            flow_std: Moments::of(basin.discharge_m3s.values()).std / basin.unit_m3s(inputs) as f32,
            basin,
        }
    }

    /// The scored days on which this archive has a forecast.
    pub fn archived_days(&self, archive: &str) -> impl Iterator<Item = Date> {
        let Basin { record, source, .. } = self.basin;
        self.scored_days
            .iter()
            .copied()
            .filter(move |&day| archived_member(record, archive, source, day).is_some())
    }

    /// A sequence that scores `day`.
    pub fn draw(&self, day: Date, archive: Option<usize>, is_portable: bool, rng: &mut Rng) -> Example<'_> {
        let from = add_days(day, -(rng.random_range(SCORED) as i64));
        let days = Period { from, to: add_days(from, (SCORED.end + LEAD_DAYS) as i64 - 1) };
        let withholding = Withholding::draw(is_portable, !self.inputs.sources.is_empty(), rng);
        // With no source known by name, any may drive the basin: a user's will be yet another.
        let covering = self
            .sources
            .iter()
            .filter(|(_, span)| withholding.is_nameless && span.overlap(days) == Some(days));
        let source = covering.collect::<Vec<_>>().choose(rng).map_or(self.basin.source, |(source, _)| source);

        let mut sequence = Sequence::new(self.inputs, &self.basin, source, days);
        let flows = sequence.readings.clone();
        withholding.apply(&mut sequence, rng);
        let is_warm = sequence.weather.iter().scan((0, 0), |(total, running), day| {
            (*total, *running) = if day.is_known() { (*total + 1, *running + 1) } else { (*total, 0) };
            Some(*total + MAX_GAP_DAYS >= SCORED.start && *running >= gauges::RECENT_DAYS)
        });
        Example { basin: self, first_day: from, archive, flows, is_warm: is_warm.collect(), sequence }
    }
}
