//! Floods warned of in time: how many floods had an alert before they began, and how many alerts were false.

mod baselines;
mod count;
mod river;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{count::count_warnings, river::River};
pub use self::{
    count::{WARNING_DAYS, YearCounts},
    summary::{WarningRates, WarningSummary},
};
use super::{Score, Truth};
use crate::{ALERT_WINDOW_DAYS, Date, Period, Reforecast, add_days, valid_date};

/// The return period of the flow that makes a flood.
pub const FLOOD_YEARS: f64 = 2.0;

/// One gauge's floods and alerts. They are kept by year, so that gauges can be pooled with a fair interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WarningCounts {
    pub alert_probability: f64,
    pub forecast: Vec<YearCounts>,
    pub persistence: Vec<YearCounts>,
    /// Null if the record has too few years outside the scored period.
    pub climatology: Option<Vec<YearCounts>>,
}

impl WarningCounts {
    /// The counts among one gauge's scores.
    pub fn of(scores: &[Score]) -> Option<&Self> {
        scores.iter().find_map(|score| score.warnings.as_ref())
    }

    /// Adds up the gauges of one evaluation. Returns `None` if there are none.
    pub fn pooled<'a>(gauges: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let gauges: Vec<&Self> = gauges.into_iter().collect();
        let sum = |pick: fn(&Self) -> Option<&Vec<YearCounts>>| {
            let mut all = gauges.iter().copied().filter_map(pick).peekable();
            all.peek().is_some().then(|| YearCounts::by_year(all.flatten().copied()))
        };
        Some(Self {
            alert_probability: gauges.first()?.alert_probability,
            forecast: sum(|gauge| Some(&gauge.forecast))?,
            persistence: sum(|gauge| Some(&gauge.persistence))?,
            climatology: sum(|gauge| gauge.climatology.as_ref()),
        })
    }
}

/// A forecast's chance of a flood on any day up to a lead.
#[derive(Clone, Copy)]
struct Chance {
    lead_days: usize,
    within: f64,
}

/// One gauge's chances of a flood within the week, beside what the river did.
pub struct WeekChances<'a> {
    river: River<'a>,
    by_issue_date: BTreeMap<Date, Chance>,
    /// The valid dates of the evaluation.
    scored: Period,
    /// The days on which a flood or an alert must start to be counted.
    counted: Period,
}

impl<'a> WeekChances<'a> {
    /// `level_m3s` gives the 2-year level that a live run would have compared a reforecast with.
    /// `leads` are those that were asked for. Returns `None` if they lack the end of the week, if the record has no
    /// 2-year flow, or if no observed day has a forecast that could alert.
    pub fn new(
        reforecasts: &[Reforecast],
        leads: &[usize],
        level_m3s: impl Fn(&Reforecast) -> Option<f64>,
        truth: &Truth<'a>,
    ) -> Option<Self> {
        if !leads.contains(&ALERT_WINDOW_DAYS) {
            return None;
        }
        let river =
            River { flow_m3s: truth.observed_m3s, level_m3s: truth.thresholds?.discharge_m3s(FLOOD_YEARS)? };
        // The period cuts its last forecasts short. They still reach its last day if no lead was left out.
        let has_every_lead = (1..=ALERT_WINDOW_DAYS).all(|lead| leads.contains(&lead));
        let is_usable = |date| has_every_lead || valid_date(date, ALERT_WINDOW_DAYS) <= truth.scored.to;
        let mut last_days: BTreeMap<Date, &Reforecast> = BTreeMap::new();
        for each in reforecasts {
            if (1..=ALERT_WINDOW_DAYS).contains(&each.day.lead_days) && is_usable(each.issue_date) {
                let last = last_days.entry(each.issue_date).or_insert(each);
                *last = std::cmp::max_by_key(*last, each, |each| each.day.lead_days);
            }
        }
        let chance = |(date, each): (Date, &Reforecast)| {
            let within = each.day.chance_within(level_m3s(each)?)?;
            Some((date, Chance { lead_days: each.day.lead_days, within }))
        };
        let by_issue_date: BTreeMap<Date, Chance> = last_days.into_iter().filter_map(chance).collect();
        let (first, last) = (*by_issue_date.keys().next()?, *by_issue_date.keys().next_back()?);
        let earliest_flood = add_days(first, WARNING_DAYS[WARNING_DAYS.len() - 1] as i64);
        let counted = Period { from: earliest_flood.max(truth.scored.from), to: last };
        let is_observed = counted.from <= counted.to && counted.days().any(|day| river.is_outside_flood(day));
        is_observed.then_some(Self { river, by_issue_date, scored: truth.scored, counted })
    }

    /// The counts of the forecast alone. A day without a forecast warns of nothing.
    pub fn counts_at(&self, alert_probability: f64) -> Vec<YearCounts> {
        let alerts = |date| self.by_issue_date.get(&date).is_some_and(|day| day.within >= alert_probability);
        count_warnings(self.river, self.counted, alerts)
    }

    pub fn counts(&self, alert_probability: f64) -> WarningCounts {
        let (river, counted) = (self.river, self.counted);
        let climatology = baselines::climatology(river, self.scored);
        WarningCounts {
            alert_probability,
            forecast: self.counts_at(alert_probability),
            persistence: count_warnings(river, counted, |date| baselines::persistence_alerts(river, date)),
            climatology: climatology
                .map(|chance| count_warnings(river, counted, |date| chance(date) >= alert_probability)),
        }
    }

    /// For each issue date outside a flood: the stated chance, and whether a flood came in the days that it covers.
    pub fn outcomes(&self) -> impl Iterator<Item = (f64, bool)> {
        let days = self.by_issue_date.range(self.counted.from..);
        days.filter(|(date, _)| self.river.is_outside_flood(**date)).filter_map(|(&from, chance)| {
            let days = Period { from, to: valid_date(from, chance.lead_days) };
            Some((chance.within, self.river.passes_level(days)?))
        })
    }
}
