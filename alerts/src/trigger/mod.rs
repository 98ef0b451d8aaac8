//! A written trigger, and the rule with fixed flows that it comes to.

mod judge;
mod rule;
mod season;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::{BTreeMap, BTreeSet};

use gauges::{Calibration, Date, Gauge, LEAD_DAYS};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::rule::spells;
pub use self::{
    judge::{GaugeDay, Memory, keeps_from_clearing},
    rule::{Activation, PinnedFlow, Rule, Stage, Tally, Verdict, Verdicts},
    season::Season,
};

pub const MAX_GAUGES: usize = 50;
const MAX_STAGES: usize = 5;
const MAX_NAME_CHARS: usize = 200;

/// As it is written. A stage takes from its trigger whatever it does not say itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trigger {
    pub name: String,
    pub gauges: Vec<String>,
    /// The threshold is one of these three.
    pub return_period_years: Option<f64>,
    pub discharge_m3s: Option<ByGauge>,
    pub level_m: Option<ByGauge>,
    /// The chance of passing it on a day, from 0 to 1; or else `mean`.
    pub probability: Option<f64>,
    /// The forecast's mean must pass it.
    pub mean: Option<bool>,
    /// By default 1, the issue date.
    pub min_lead_days: Option<usize>,
    /// By default 7.
    pub max_lead_days: Option<usize>,
    /// On so many days in a row of one forecast.
    pub days_running: Option<usize>,
    /// In the forecasts of so many days in a row.
    pub forecasts_running: Option<usize>,
    /// At so many of the gauges; by default at any one.
    pub min_gauges: Option<usize>,
    /// The median must not fall on the last day of the window.
    pub not_falling: Option<bool>,
    /// The issue dates on which it can fire.
    pub season: Option<Season>,
    pub once_per_season: Option<bool>,
    /// It can fire again once it has not been met for so many days; by default 7.
    pub rearm_days: Option<usize>,
    #[schema(no_recursion)]
    pub stages: Vec<Self>,
    /// A stage that can fire only while the one before is active.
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
}

/// What a gauge's thresholds are pinned from.
pub struct Frame {
    pub gauge: Gauge,
    pub calibration: Option<Calibration>,
    pub has_readings: bool,
}

impl Threshold {
    pub(crate) fn return_period_years(&self) -> Option<f64> {
        if let Self::ReturnPeriodYears(years) = self { Some(*years) } else { None }
    }

    pub(crate) fn pin(
        &self,
        Frame { gauge, calibration, has_readings }: &Frame,
    ) -> Result<PinnedFlow, String> {
        let own = |values: &ByGauge| match values {
            ByGauge::All(value) => Ok(*value),
            ByGauge::Each(values) => values.get(&gauge.id).copied().ok_or("it has no threshold of its own"),
        };
        let flow = match self {
            Self::ReturnPeriodYears(years) => {
                let calibration = calibration
                    .as_ref()
                    .ok_or("it has no thresholds yet; run `floodcast forecast` or `evaluate river` first")?;
                let [with, without] =
                    [true, false].map(|uses_readings| calibration.return_level_m3s(*years, uses_readings));
                with.as_ref().or(without.as_ref())?;
                let [with_readings_m3s, without_readings_m3s] =
                    [with, without].map(|flow| flow.ok().filter(|&flow| flow > 0.0));
                return Ok(PinnedFlow {
                    gauge_id: gauge.id.clone(),
                    with_readings_m3s,
                    without_readings_m3s,
                });
            }
            Self::DischargeM3s(flows) => own(flows)?,
            Self::LevelM(levels) => gauge
                .station
                .rating_on(Date::MAX)
                .ok_or("it has no rating table")?
                .discharge_m3s(own(levels)?)?,
        };
        let flow = Some(flow)
            .filter(|flow| *flow > 0.0 && flow.is_finite())
            .ok_or("its threshold must be a flow above zero")?;
        let bias_factor = calibration.as_ref().and_then(|own| own.bias_factor(flow));
        let uses_readings = *has_readings
            && calibration.as_ref().is_none_or(|own| own.allows_readings(&gauge.station, Date::MAX));
        if bias_factor.is_none() && !uses_readings {
            return Err(format!(
                "{} m³/s cannot be judged there. It has less than a year of flow record, so the model's flows cannot be \
                 corrected, and may be far off. Use a return period instead, like return_period_years = 5",
                flow as f32
            ));
        }
        Ok(PinnedFlow {
            gauge_id: gauge.id.clone(),
            with_readings_m3s: Some(flow),
            without_readings_m3s: bias_factor.map(|factor| flow / factor),
        })
    }
}

fn within(key: &str, value: usize, least: usize, most: usize) -> Result<usize, String> {
    if (least..=most).contains(&value) {
        Ok(value)
    } else {
        Err(format!("{key} = {value}: expected {least} to {most}"))
    }
}

fn checked_name(name: &str) -> Result<String, String> {
    let is_plain =
        (1..=MAX_NAME_CHARS).contains(&name.trim().chars().count()) && !name.contains(char::is_control);
    if is_plain {
        Ok(name.trim().to_owned())
    } else {
        Err(format!(
            "a trigger and each stage need a name, of one line and up to {MAX_NAME_CHARS} characters"
        ))
    }
}

impl Trigger {
    /// Before its gauges are looked up.
    pub fn check_gauges(&self) -> Result<(), String> {
        within("the number of gauges", self.gauges.len(), 1, MAX_GAUGES)?;
        if self.gauges.iter().collect::<BTreeSet<_>>().len() < self.gauges.len() {
            Err("gauges names one twice".into())
        } else {
            Ok(())
        }
    }

    /// `frames` are those of its gauges, in their order.
    pub fn rule(&self, frames: &[Frame]) -> Result<Rule, String> {
        within("the number of stages", self.stages.len(), 0, MAX_STAGES)?;
        if self.once_per_season == Some(true) && self.season.is_none() {
            return Err(
                "once_per_season needs a season; for a whole year, give from = \"01-01\" and to = \"12-31\""
                    .into(),
            );
        }
        let stage = |own: &Self| {
            if !own.gauges.is_empty()
                || !own.stages.is_empty()
                || own.season.is_some()
                || own.once_per_season.is_some()
                || own.rearm_days.is_some()
            {
                return Err("gauges, season, once_per_season, rearm_days and stages belong to the whole trigger, above its stages".into());
            }
            own.stage(self, frames).map_err(|cause| format!("in stage {:?}: {cause}", own.name))
        };
        let stages: Vec<Stage> = if self.stages.is_empty() {
            vec![self.stage(self, frames)?]
        } else {
            self.stages.iter().map(stage).collect::<Result<_, _>>()?
        };
        if stages[0].requires_previous || self.requires_previous.is_some() {
            return Err("requires_previous belongs to a stage after the first".into());
        }
        Ok(Rule {
            name: checked_name(&self.name)?,
            season: self.season,
            once_per_season: self.once_per_season.unwrap_or(false),
            rearm_days: within("rearm_days", self.rearm_days.unwrap_or(LEAD_DAYS), 1, 300)?,
            stages,
        })
    }

    fn threshold(&self) -> Result<Option<Threshold>, String> {
        let given = [
            self.return_period_years.map(Threshold::ReturnPeriodYears),
            self.discharge_m3s.clone().map(Threshold::DischargeM3s),
            self.level_m.clone().map(Threshold::LevelM),
        ];
        match given.into_iter().flatten().collect::<Vec<_>>().as_slice() {
            [Threshold::ReturnPeriodYears(years)] if !(*years > 1.0 && *years <= 1000.0) => {
                Err(format!("return_period_years = {years}: expected above 1 and up to 1000"))
            }
            [_, _, ..] => Err("give only one of return_period_years, discharge_m3s and level_m".into()),
            one => Ok(one.first().cloned()),
        }
    }

    fn stage(&self, whole: &Self, frames: &[Frame]) -> Result<Stage, String> {
        let threshold = self
            .threshold()?
            .or(whole.threshold()?)
            .ok_or("give a threshold: return_period_years, discharge_m3s or level_m")?;
        let judging = if self.probability.is_some() || self.mean == Some(true) { self } else { whole };
        let probability = match (judging.probability, judging.mean.unwrap_or(false)) {
            (Some(chance), false) if chance > 0.0 && chance < 1.0 => Some(chance),
            (Some(chance), false) => {
                return Err(format!("probability = {chance}: expected between 0 and 1, like 0.5"));
            }
            (None, true) => None,
            _ => return Err("give either a probability or mean = true".into()),
        };
        let count = |pick: fn(&Self) -> Option<usize>, default| pick(self).or(pick(whole)).unwrap_or(default);
        let not_falling = self.not_falling.or(whole.not_falling).unwrap_or(false);
        let max_lead_days = within(
            "max_lead_days",
            count(|own| own.max_lead_days, LEAD_DAYS),
            1 + usize::from(not_falling),
            LEAD_DAYS,
        )?;
        let min_lead_days = within("min_lead_days", count(|own| own.min_lead_days, 1), 1, max_lead_days)?;
        let pinned = |frame: &Frame| {
            threshold.pin(frame).map_err(|cause| format!("gauge {:?}: {cause}", frame.gauge.id))
        };
        Ok(Stage {
            name: checked_name(&self.name)?,
            flows: frames.iter().map(pinned).collect::<Result<_, _>>()?,
            threshold,
            probability,
            min_lead_days,
            max_lead_days,
            days_running: within(
                "days_running",
                count(|own| own.days_running, 1),
                1,
                1 + max_lead_days - min_lead_days,
            )?,
            forecasts_running: within(
                "forecasts_running",
                count(|own| own.forecasts_running, 1),
                1,
                LEAD_DAYS,
            )?,
            min_gauges: within("min_gauges", count(|own| own.min_gauges, 1), 1, frames.len())?,
            not_falling,
            requires_previous: self.requires_previous.unwrap_or(false),
        })
    }
}
