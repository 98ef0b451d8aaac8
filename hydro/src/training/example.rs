//! One training sequence and its targets.

use gauges::{Date, Moments, Period, add_days, archived_member};
use learn::Rng;
use rand::{Rng as _, seq::IndexedRandom};

use super::{SCORED_DAYS, TRAINED_LEAD_DAYS, withholding::Withholding};
use crate::{
    Basin,
    basin::MAX_GAP_DAYS,
    inputs::Inputs,
    sequence::{Branch, Sequence},
};

pub struct TrainingBasin<'a> {
    /// The basin without its flows outside the training periods, so none can leak into targets or readings.
    pub basin: Basin<'a>,
    pub scored_days: Vec<Date>,
    inputs: &'a Inputs,
    /// The possible forcing sources, with the period of each.
    sources: Vec<(&'a str, Period)>,
    pub flow_std: f32,
}

pub struct Example<'a> {
    pub basin: &'a TrainingBasin<'a>,
    pub sequence: Sequence<'a>,
    first_day: Date,
    /// The archive whose weather the forecasts use, on the days that it covers.
    archive: Option<usize>,
    flows: Vec<f32>,
    /// For each day, whether enough weather precedes it for a simulation.
    is_warm: Vec<bool>,
}

impl Example<'_> {
    /// The scaled flow `lead` days after `branch_day`, if it and all weather up to it are known.
    pub fn target(&self, branch_day: usize, lead: usize) -> Option<f32> {
        let has_weather = self.is_warm[branch_day]
            && self.sequence.weather[branch_day..=branch_day + lead].iter().all(|day| day.is_known());
        Some(self.flows[branch_day + lead]).filter(|flow| has_weather && !flow.is_nan())
    }

    pub fn branch(&self, branch_day: usize) -> Branch<'_> {
        let (TrainingBasin { basin, inputs, .. }, sequence) = (self.basin, &self.sequence);
        let issue_date = add_days(self.first_day, branch_day as i64 + 1);
        let archived = self.archive.and_then(|i| {
            archived_member(basin.record, &inputs.archives[i], basin.source, issue_date, TRAINED_LEAD_DAYS)
        });
        let archive = self.archive.filter(|_| archived.is_some());
        let observed = &sequence.weather[branch_day + 1..][..TRAINED_LEAD_DAYS];
        Branch { sequence, day: branch_day, weather: archived.map_or(observed.into(), Into::into), archive }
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
            .filter(move |&day| archived_member(record, archive, source, day, TRAINED_LEAD_DAYS).is_some())
    }

    /// Samples a sequence whose scored days include `day`.
    pub fn draw(&self, day: Date, archive: Option<usize>, is_portable: bool, rng: &mut Rng) -> Example<'_> {
        let from = add_days(day, -(rng.random_range(SCORED_DAYS) as i64));
        let days = Period { from, to: add_days(from, (SCORED_DAYS.end + TRAINED_LEAD_DAYS) as i64 - 1) };
        let withholding = Withholding::draw(is_portable, !self.inputs.sources.is_empty(), rng);
        // If the named sources are withheld, any source can be the forcing, since a user's will differ too.
        let covering = self
            .sources
            .iter()
            .filter(|(_, span)| withholding.withholds_named_sources && span.overlap(days) == Some(days));
        let source = covering.collect::<Vec<_>>().choose(rng).map_or(self.basin.source, |(source, _)| source);

        let mut sequence = Sequence::new(self.inputs, &self.basin, source, days);
        let flows = sequence.readings.clone();
        withholding.apply(&mut sequence, rng);
        let is_warm = sequence.weather.iter().scan((0, 0), |(total, running), day| {
            (*total, *running) = if day.is_known() { (*total + 1, *running + 1) } else { (*total, 0) };
            Some(*total + MAX_GAP_DAYS >= SCORED_DAYS.start && *running >= gauges::RECENT_DAYS)
        });
        Example { basin: self, first_day: from, archive, flows, is_warm: is_warm.collect(), sequence }
    }
}
