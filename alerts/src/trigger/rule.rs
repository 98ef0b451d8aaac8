//! A trigger with its flows fixed, and when it fires, given each day's verdicts.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use gauges::{Date, add_days, days_between};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Season, Threshold};

/// In this order, "and" is the least of some verdicts and "or" the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NotMet,
    /// The data to judge it are missing, or too degraded to show that it is not met.
    Unknown,
    Met,
}
gauges::named!(Verdict { NotMet => "not met", Unknown => "unknown", Met => "met" });

impl Verdict {
    pub fn of(is_met: Option<bool>) -> Self {
        is_met.map_or(Self::Unknown, |is_met| if is_met { Self::Met } else { Self::NotMet })
    }
}

/// By day. One that is not there is unknown.
pub type Verdicts = BTreeMap<Date, Verdict>;

/// How some gauges stand.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    met: usize,
    not_met: usize,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        self.met += usize::from(verdict == Verdict::Met);
        self.not_met += usize::from(verdict == Verdict::NotMet);
    }

    /// It is unknown only if the gauges that are could change it.
    pub fn verdict(self, stage: &Stage) -> Verdict {
        let (surely, perhaps) =
            (self.met >= stage.min_gauges, stage.flows.len() - self.not_met >= stage.min_gauges);
        Verdict::of((surely == perhaps).then_some(surely))
    }
}

/// A forecast is held against the flow in its own frame: the real river's if it used readings, else the model's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PinnedFlow {
    pub gauge_id: String,
    pub with_readings_m3s: Option<f64>,
    pub without_readings_m3s: Option<f64>,
}

/// A trigger with every default filled in and its flows fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    pub name: String,
    pub season: Option<Season>,
    pub once_per_season: bool,
    pub rearm_days: usize,
    /// At least one.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stage {
    pub name: String,
    pub threshold: Threshold,
    /// One for each gauge.
    pub flows: Vec<PinnedFlow>,
    /// Null if it is the mean that must pass the threshold.
    pub probability: Option<f64>,
    pub min_lead_days: usize,
    pub max_lead_days: usize,
    pub days_running: usize,
    pub forecasts_running: usize,
    pub min_gauges: usize,
    pub not_falling: bool,
    pub requires_previous: bool,
}

/// The issue dates on which a stage was first and last met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Activation {
    pub activated_on: NaiveDate,
    pub last_met_on: NaiveDate,
}

impl Rule {
    pub fn season_of(&self, date: Date) -> Option<i32> {
        self.season.unwrap_or(Season::WHOLE_YEAR).year_of(date)
    }

    /// From what each day's forecast alone says of each stage, to how the stage stood on that day and when it fired.
    pub fn follow(&self, alone: &[Verdicts]) -> Vec<(Verdicts, Vec<Activation>)> {
        let mut stages: Vec<(Verdicts, Vec<Activation>)> = Vec::new();
        for (stage, alone) in self.stages.iter().zip(alone) {
            let is_allowed = |date: Date| {
                let is_active = |earlier: &Activation| {
                    earlier.activated_on <= date
                        && days_between(earlier.last_met_on, date) <= self.rearm_days as i64
                };
                let previous = stages.last().filter(|_| stage.requires_previous);
                let before = previous.map_or(Verdict::Met, |(verdicts, activations)| {
                    if activations.iter().any(is_active) {
                        Verdict::Met
                    } else {
                        verdicts.get(&date).copied().unwrap_or(Verdict::Unknown).min(Verdict::Unknown)
                    }
                });
                before.min(Verdict::of(Some(self.season_of(date).is_some())))
            };
            let running = |date: Date| {
                let each =
                    (0..stage.forecasts_running).map(|back| alone.get(&add_days(date, -(back as i64))));
                each.map(|verdict| verdict.copied().unwrap_or(Verdict::Unknown))
                    .fold(is_allowed(date), Verdict::min)
            };
            let verdicts: Verdicts = alone.keys().map(|&date| (date, running(date))).collect();
            let mut activations = spells(&verdicts, self.rearm_days);
            if self.once_per_season {
                activations.dedup_by_key(|activation| self.season_of(activation.activated_on));
            }
            stages.push((verdicts, activations));
        }
        stages
    }

    /// How many days before this one bear on how it stands then.
    pub fn memory_days(&self, date: Date) -> usize {
        let running = self.stages.iter().map(|stage| stage.forecasts_running).max().unwrap_or(1);
        let is_in_season = |&days: &i64| {
            self.once_per_season
                && self
                    .season_of(date)
                    .is_some_and(|year| self.season_of(add_days(date, -days)) == Some(year))
        };
        (self.rearm_days + running).max((1..=366).take_while(is_in_season).count() + running)
    }
}

/// The days that are met, joined where fewer than `apart_days` between them are not. An unknown day parts
/// nothing, or an outage would make two floods of one; but a month of them does.
pub(crate) fn spells(verdicts: &Verdicts, apart_days: usize) -> Vec<Activation> {
    let (mut spells, mut quiet_days): (Vec<Activation>, _) = (Vec::new(), 0);
    for (&date, &verdict) in verdicts {
        quiet_days += usize::from(verdict == Verdict::NotMet);
        if verdict != Verdict::Met {
            continue;
        }
        match spells.last_mut() {
            Some(spell)
                if quiet_days < apart_days
                    && days_between(spell.last_met_on, date) <= apart_days as i64 + 30 =>
            {
                spell.last_met_on = date;
            }
            _ => spells.push(Activation { activated_on: date, last_met_on: date }),
        }
        quiet_days = 0;
    }
    spells
}
