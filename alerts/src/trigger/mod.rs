//! Trigger definitions, and their conversion to rules with fixed flows.

mod error;
mod judge;
mod pin;
mod rule;
mod season;
#[cfg(test)]
pub(crate) mod tests;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use gauges::{ALERT_WINDOW_DAYS, MAX_HORIZON_DAYS};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::rule::spells;
pub use self::{
    error::{PinError, TriggerError},
    judge::{GaugeDay, InputHistory, is_degraded_for_triggers, keeps_from_clearing},
    pin::TriggerGauge,
    rule::{Activation, PinnedFlow, Rule, Stage, Verdict, VerdictCounts, Verdicts},
    season::Season,
};

pub const MAX_GAUGES: usize = 50;
const MAX_STAGES: usize = 5;
const MAX_NAME_CHARS: usize = 200;
/// With this name, a stage uses floodcast although its trigger names another model.
const OWN_MODEL: &str = "floodcast";

/// A trigger as the user writes it. A stage inherits any setting that it does not give from its trigger.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trigger {
    pub name: String,
    pub gauges: Vec<String>,
    /// The name of another flow model to use in place of floodcast, like `glofas`. The threshold is then on that
    /// model's own scale.
    pub model: Option<String>,
    /// Give the threshold as exactly one of `return_period_years`, `discharge_m3s`, `level_m` and `people`.
    pub return_period_years: Option<f64>,
    pub discharge_m3s: Option<ByGauge>,
    pub level_m: Option<ByGauge>,
    /// The people in the flood of a gauge's reach. The gauge needs flood maps and a population grid.
    pub people: Option<ByGauge>,
    /// The required chance of passing the threshold on one day, from 0 to 1. Give exactly one of `probability`,
    /// `probability_within` and `mean`.
    pub probability: Option<f64>,
    /// The required chance of passing the threshold on any day from lead 1 to `max_lead_days`, from 0 to 1.
    pub probability_within: Option<f64>,
    /// If true, the forecast's mean must pass the threshold.
    pub mean: Option<bool>,
    /// The first lead to check. By default 1, the issue date.
    pub min_lead_days: Option<usize>,
    /// The last lead to check, up to 15. By default 7.
    pub max_lead_days: Option<usize>,
    /// The threshold must be passed on this many consecutive days of one forecast.
    pub days_running: Option<usize>,
    /// The condition must hold in the forecasts of this many consecutive issue dates.
    pub forecasts_running: Option<usize>,
    /// The condition must hold at this many of the gauges. By default 1.
    pub min_gauges: Option<usize>,
    /// The median must not fall on the last day of the window.
    pub not_falling: Option<bool>,
    /// The issue dates on which the trigger can fire.
    pub season: Option<Season>,
    pub once_per_season: Option<bool>,
    /// The trigger can fire again after it has not been met for this many days. By default 7.
    pub rearm_days: Option<usize>,
    #[schema(no_recursion)]
    pub stages: Vec<Self>,
    /// If true, this stage can fire only while the previous stage is active.
    pub requires_previous: Option<bool>,
}

/// One number for all gauges, or one for each by its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, or a number for each gauge's id")]
pub enum ByGauge {
    All(f64),
    Each(BTreeMap<String, f64>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    ReturnPeriodYears(f64),
    DischargeM3s(ByGauge),
    LevelM(ByGauge),
    People(ByGauge),
}

fn within(key: &'static str, value: usize, least: usize, most: usize) -> Result<usize, TriggerError> {
    if (least..=most).contains(&value) {
        Ok(value)
    } else {
        Err(TriggerError::OutOfRange { key, value, least, most })
    }
}

fn checked_chance(key: &'static str, chance: Option<f64>) -> Result<Option<f64>, TriggerError> {
    match chance {
        Some(value) if !(value > 0.0 && value < 1.0) => Err(TriggerError::Probability { key, value }),
        _ => Ok(chance),
    }
}

fn checked_name(name: &str) -> Result<String, TriggerError> {
    let is_plain =
        (1..=MAX_NAME_CHARS).contains(&name.trim().chars().count()) && !name.contains(char::is_control);
    if is_plain { Ok(name.trim().to_owned()) } else { Err(TriggerError::Name) }
}

impl Trigger {
    /// Checks the list of gauge ids. Call it before the gauges are looked up.
    pub fn check_gauges(&self) -> Result<(), TriggerError> {
        within(error::GAUGE_COUNT, self.gauges.len(), 1, MAX_GAUGES)?;
        if self.gauges.iter().collect::<BTreeSet<_>>().len() < self.gauges.len() {
            Err(TriggerError::RepeatedGauge)
        } else {
            Ok(())
        }
    }

    /// Validates the trigger and fixes its flows. `gauges` must match `self.gauges`, in the same order.
    pub fn rule(&self, gauges: &[TriggerGauge]) -> Result<Rule, TriggerError> {
        within("the number of stages", self.stages.len(), 0, MAX_STAGES)?;
        if self.once_per_season == Some(true) && self.season.is_none() {
            return Err(TriggerError::NoSeason);
        }
        let stage = |own: &Self| {
            if !own.gauges.is_empty()
                || !own.stages.is_empty()
                || own.season.is_some()
                || own.once_per_season.is_some()
                || own.rearm_days.is_some()
            {
                return Err(TriggerError::TriggerKeyInStage);
            }
            own.stage(self, gauges)
                .map_err(|cause| TriggerError::InStage { name: own.name.clone(), cause: cause.into() })
        };
        let stages: Vec<Stage> = if self.stages.is_empty() {
            vec![self.stage(self, gauges)?]
        } else {
            self.stages.iter().map(stage).collect::<Result<_, _>>()?
        };
        if stages[0].requires_previous || self.requires_previous.is_some() {
            return Err(TriggerError::NoPreviousStage);
        }
        Ok(Rule {
            name: checked_name(&self.name)?,
            season: self.season,
            once_per_season: self.once_per_season.unwrap_or(false),
            rearm_days: within("rearm_days", self.rearm_days.unwrap_or(ALERT_WINDOW_DAYS), 1, 300)?,
            stages,
        })
    }

    fn threshold(&self) -> Result<Option<Threshold>, TriggerError> {
        let given = [
            self.return_period_years.map(Threshold::ReturnPeriodYears),
            self.discharge_m3s.clone().map(Threshold::DischargeM3s),
            self.level_m.clone().map(Threshold::LevelM),
            self.people.clone().map(Threshold::People),
        ];
        match given.into_iter().flatten().collect::<Vec<_>>().as_slice() {
            [Threshold::ReturnPeriodYears(years)] if !(*years > 1.0 && *years <= 1000.0) => {
                Err(TriggerError::ReturnPeriod(*years))
            }
            [_, _, ..] => Err(TriggerError::SeveralThresholds),
            one => Ok(one.first().cloned()),
        }
    }

    /// How many of `probability`, `probability_within` and `mean` are given.
    fn criteria(&self) -> usize {
        self.probability.iter().chain(&self.probability_within).count() + usize::from(self.mean == Some(true))
    }

    fn stage(&self, whole: &Self, gauges: &[TriggerGauge]) -> Result<Stage, TriggerError> {
        let threshold = self.threshold()?.or(whole.threshold()?).ok_or(TriggerError::NoThreshold)?;
        let judging = if self.criteria() > 0 { self } else { whole };
        if judging.criteria() != 1 {
            return Err(TriggerError::ProbabilityOrMean);
        }
        let count = |pick: fn(&Self) -> Option<usize>, default| pick(self).or(pick(whole)).unwrap_or(default);
        let not_falling = self.not_falling.or(whole.not_falling).unwrap_or(false);
        let max_lead_days = within(
            "max_lead_days",
            count(|own| own.max_lead_days, ALERT_WINDOW_DAYS),
            1 + usize::from(not_falling),
            MAX_HORIZON_DAYS,
        )?;
        let min_lead_days = within("min_lead_days", count(|own| own.min_lead_days, 1), 1, max_lead_days)?;
        let days_running = count(|own| own.days_running, 1);
        match judging.probability_within {
            Some(_) if min_lead_days > 1 => return Err(TriggerError::LateWindow),
            Some(_) if days_running > 1 => return Err(TriggerError::SeveralDaysWithin),
            _ => {}
        }
        let model = self.model.clone().or(whole.model.clone()).filter(|name| name != OWN_MODEL);
        let pinned = |gauge: &TriggerGauge| {
            threshold
                .pin(gauge, model.as_deref())
                .map_err(|cause| TriggerError::AtGauge { id: gauge.gauge.id.clone(), cause })
        };
        Ok(Stage {
            name: checked_name(&self.name)?,
            flows: gauges.iter().map(pinned).collect::<Result<_, _>>()?,
            threshold,
            model,
            probability: checked_chance("probability", judging.probability)?,
            probability_within: checked_chance("probability_within", judging.probability_within)?,
            min_lead_days,
            max_lead_days,
            days_running: within("days_running", days_running, 1, 1 + max_lead_days - min_lead_days)?,
            forecasts_running: within(
                "forecasts_running",
                count(|own| own.forecasts_running, 1),
                1,
                ALERT_WINDOW_DAYS,
            )?,
            min_gauges: within("min_gauges", count(|own| own.min_gauges, 1), 1, gauges.len())?,
            not_falling,
            requires_previous: self.requires_previous.unwrap_or(false),
        })
    }
}
