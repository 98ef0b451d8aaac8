//! A trigger with fixed flows, and the logic that turns daily verdicts into activations.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use gauges::{Calibration, Date, add_days, days_between};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Season, Threshold};

/// Whether a condition is met. The values are ordered so that "and" is their minimum and "or" their maximum.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Verdict {
    #[strum(serialize = "not met")]
    NotMet,
    /// The data are missing, or too degraded to show that the condition is not met.
    Unknown,
    Met,
}

impl Verdict {
    pub fn of(is_met: Option<bool>) -> Self {
        is_met.map_or(Self::Unknown, |is_met| if is_met { Self::Met } else { Self::NotMet })
    }
}

/// A verdict for each day. A missing day is unknown.
pub type Verdicts = BTreeMap<Date, Verdict>;

/// Counts the gauges at which a stage is met and not met.
#[derive(Clone, Copy, Default)]
pub struct VerdictCounts {
    met: usize,
    not_met: usize,
}

impl VerdictCounts {
    pub fn add(&mut self, verdict: Verdict) {
        self.met += usize::from(verdict == Verdict::Met);
        self.not_met += usize::from(verdict == Verdict::NotMet);
    }

    /// The verdict is unknown only if the gauges with unknown verdicts could change it.
    pub fn verdict(self, stage: &Stage) -> Verdict {
        let (is_met, could_be_met) =
            (self.met >= stage.min_gauges, stage.flows.len() - self.not_met >= stage.min_gauges);
        Verdict::of((is_met == could_be_met).then_some(is_met))
    }
}

/// A trigger's threshold at one gauge. A forecast that used readings is compared with the flow of the real
/// river, and any other forecast with the equivalent flow of the model. That includes the forecasts of another model.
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
    /// There is at least one stage.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stage {
    pub name: String,
    pub threshold: Threshold,
    /// The other flow model that the stage uses. Null for floodcast.
    pub model: Option<String>,
    /// One for each gauge.
    pub flows: Vec<PinnedFlow>,
    /// The required chance on one day. If both chances are null, the forecast's mean must pass the threshold.
    pub probability: Option<f64>,
    /// The required chance on any day from lead 1 to `max_lead_days`.
    pub probability_within: Option<f64>,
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
    /// Brings the gauge's flows without readings to the scale of this calibration. That scale changes with the river
    /// model, its weather sources and its adaptation. The flows of the real river stay fixed.
    pub fn rescale(&mut self, gauge_id: &str, calibration: &Calibration) {
        let is_rescaled =
            |stage: &&mut Stage| stage.model.is_none() && !matches!(stage.threshold, Threshold::People(_));
        for Stage { threshold, flows, .. } in self.stages.iter_mut().filter(is_rescaled) {
            for flow in flows.iter_mut().filter(|flow| flow.gauge_id == gauge_id) {
                let rescaled = if let Threshold::ReturnPeriodYears(years) = *threshold {
                    let [real, model] = [true, false].map(|readings| {
                        calibration.return_level_m3s(years, readings).ok().filter(|&flow| flow > 0.0)
                    });
                    let drift = flow.with_readings_m3s.zip(real).map_or(1.0, |(pinned, now)| pinned / now);
                    model.map(|model| model * drift)
                } else {
                    flow.with_readings_m3s.and_then(|real| Some(real / calibration.bias_factor(real)?))
                };
                flow.without_readings_m3s = rescaled.or(flow.without_readings_m3s);
            }
        }
    }

    /// The other flow models that the stages use.
    pub fn other_models(&self) -> BTreeSet<&str> {
        self.stages.iter().filter_map(|stage| stage.model.as_deref()).collect()
    }

    pub fn season_of(&self, date: Date) -> Option<i32> {
        self.season.unwrap_or(Season::WHOLE_YEAR).year_of(date)
    }

    /// Returns each stage's daily verdicts and activations. `raw_verdicts` has each stage's verdicts from single
    /// forecasts, before the season, the previous stage and `forecasts_running` are applied.
    pub fn follow(&self, raw_verdicts: &[Verdicts]) -> Vec<(Verdicts, Vec<Activation>)> {
        let mut stages: Vec<(Verdicts, Vec<Activation>)> = Vec::new();
        for (stage, raw_verdicts) in self.stages.iter().zip(raw_verdicts) {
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
                let each = (0..stage.forecasts_running)
                    .map(|back| raw_verdicts.get(&add_days(date, -(back as i64))));
                each.map(|verdict| verdict.copied().unwrap_or(Verdict::Unknown))
                    .fold(is_allowed(date), Verdict::min)
            };
            let verdicts: Verdicts = raw_verdicts.keys().map(|&date| (date, running(date))).collect();
            let mut activations = spells(&verdicts, self.rearm_days);
            if self.once_per_season {
                activations.dedup_by_key(|activation| self.season_of(activation.activated_on));
            }
            stages.push((verdicts, activations));
        }
        stages
    }

    /// How many days before `date` can affect the rule's state on that date.
    pub fn lookback_days(&self, date: Date) -> usize {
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

/// Groups the days that are met into spells. A new spell starts after `apart_days` days that are not met.
/// Unknown days do not count, so that an outage does not split one flood in two, unless they last a month.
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
