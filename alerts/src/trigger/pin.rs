//! Converts a trigger's threshold to fixed flows at one gauge.

use std::collections::BTreeMap;

use gauges::{
    Calibration, Date, Flood, Gauge, OtherFlows, Reach, STEPS_PER_MAP, gumbel_variate,
    years_of_gumbel_variate,
};

use super::{ByGauge, PinError, PinnedFlow, Rule, Stage, Threshold};

/// The data needed to convert a trigger's threshold to a flow at one gauge.
#[derive(Default)]
pub struct TriggerGauge {
    pub gauge: Gauge,
    pub calibration: Option<Calibration>,
    pub has_readings: bool,
    pub other_models: BTreeMap<String, OtherFlows>,
    pub reach: Option<Reach>,
}

impl ByGauge {
    pub(super) fn of(&self, gauge_id: &str) -> Option<f64> {
        match self {
            Self::All(value) => Some(*value),
            Self::Each(values) => values.get(gauge_id).copied(),
        }
    }

    fn at(&self, gauge: &Gauge) -> Result<f64, PinError> {
        self.of(&gauge.id).ok_or(PinError::NotListed)
    }
}

fn positive(flow_m3s: f64) -> Result<f64, PinError> {
    Some(flow_m3s).filter(|flow| *flow > 0.0 && flow.is_finite()).ok_or(PinError::NotPositive)
}

impl Threshold {
    pub(crate) fn return_period_years(&self) -> Option<f64> {
        if let Self::ReturnPeriodYears(years) = self { Some(*years) } else { None }
    }

    /// `model` names another flow model, if the stage uses one.
    pub(crate) fn pin(&self, at: &TriggerGauge, model: Option<&str>) -> Result<PinnedFlow, PinError> {
        model.map_or_else(|| self.pin_for_floodcast(at), |name| self.pin_for_other_model(at, name))
    }

    fn of_flood(flood: Flood) -> Self {
        match flood {
            Flood::ReturnPeriodYears(years) => Self::ReturnPeriodYears(years),
            Flood::DischargeM3s(flow) => Self::DischargeM3s(ByGauge::All(flow)),
            Flood::LevelM(level) => Self::LevelM(ByGauge::All(level)),
        }
    }

    /// The real river's flow has the same return period as the model's, or the same ratio to its 2-year flow. A model
    /// without a simulation is taken to be unbiased.
    fn pin_for_other_model(&self, at: &TriggerGauge, name: &str) -> Result<PinnedFlow, PinError> {
        let flows = at.other_models.get(name).ok_or_else(|| PinError::NoOtherModel(name.into()))?;
        let fitted = at.calibration.as_ref().and_then(|own| own.record.as_ref().or(own.model.as_ref()).ok());
        let distribution = fitted.map(|thresholds| thresholds.distribution).unwrap_or_default();
        let real_m3s = |years| at.calibration.as_ref()?.return_level_m3s(years, true).ok();
        let (real, modelled) = match self {
            Self::ReturnPeriodYears(years) => {
                let modelled = flows.return_level_m3s(*years, distribution);
                (real_m3s(*years), modelled.map_err(|cause| PinError::NoOtherThresholds(name.into(), cause))?)
            }
            Self::DischargeM3s(given) => {
                let flow = given.at(&at.gauge)?;
                let two_year_m3s = flows.return_level_m3s(2.0, distribution);
                (two_year_m3s.map_or(Some(flow), |modelled| Some(flow * real_m3s(2.0)? / modelled)), flow)
            }
            Self::LevelM(_) => return Err(PinError::LevelOfOtherModel),
            Self::People(people) => return pin_people(people, at, Some(name)),
        };
        Ok(PinnedFlow {
            gauge_id: at.gauge.id.clone(),
            with_readings_m3s: real,
            without_readings_m3s: Some(positive(modelled)?),
        })
    }

    fn pin_for_floodcast(
        &self,
        at @ TriggerGauge { gauge, calibration, has_readings, .. }: &TriggerGauge,
    ) -> Result<PinnedFlow, PinError> {
        let flow = match self {
            Self::ReturnPeriodYears(years) => {
                let calibration = calibration.as_ref().ok_or(PinError::NotCalibrated)?;
                let [with, without] =
                    [true, false].map(|uses_readings| calibration.return_level_m3s(*years, uses_readings));
                with.clone().or(without.clone())?;
                let [with_readings_m3s, without_readings_m3s] =
                    [with, without].map(|flow| flow.ok().filter(|&flow| flow > 0.0));
                return Ok(PinnedFlow {
                    gauge_id: gauge.id.clone(),
                    with_readings_m3s,
                    without_readings_m3s,
                });
            }
            Self::People(people) => return pin_people(people, at, None),
            Self::DischargeM3s(flows) => flows.at(gauge)?,
            Self::LevelM(levels) => gauge
                .station
                .rating_on(Date::MAX)
                .ok_or(PinError::NoRating)?
                .discharge_m3s(levels.at(gauge)?)?,
        };
        let flow = positive(flow)?;
        let bias_factor = calibration.as_ref().and_then(|own| own.bias_factor(flow));
        let uses_readings = *has_readings
            && calibration.as_ref().is_none_or(|own| own.allows_readings(&gauge.station, Date::MAX));
        if bias_factor.is_none() && !uses_readings {
            return Err(PinError::NoBiasCorrection(flow as f32));
        }
        Ok(PinnedFlow {
            gauge_id: gauge.id.clone(),
            with_readings_m3s: Some(flow),
            without_readings_m3s: bias_factor.map(|factor| flow / factor),
        })
    }
}

impl Rule {
    pub fn counts_people(&self) -> bool {
        self.stages.iter().any(|stage| matches!(stage.threshold, Threshold::People(_)))
    }

    /// A number of people is what was agreed, so its flow follows the gauge's maps and population. If they can no longer
    /// judge it, the gauge gets no flow, and its verdict is unknown.
    pub fn follow_people(&mut self, at: &TriggerGauge) {
        for Stage { threshold, flows, model, .. } in &mut self.stages {
            let Threshold::People(people) = threshold else { continue };
            for flow in flows.iter_mut().filter(|flow| flow.gauge_id == at.gauge.id) {
                (flow.with_readings_m3s, flow.without_readings_m3s) =
                    pin_people(people, at, model.as_deref())
                        .map_or((None, None), |own| (own.with_readings_m3s, own.without_readings_m3s));
            }
        }
    }
}

/// Finds the smallest flood that reaches so many people. The gauge's maps must lie on both sides of it.
fn pin_people(people: &ByGauge, at: &TriggerGauge, model: Option<&str>) -> Result<PinnedFlow, PinError> {
    let (Reach { floods, population, .. }, people) =
        (at.reach.as_ref().ok_or(PinError::PeopleNotCounted)?, people.at(&at.gauge)?);
    let by_step = &population.as_ref().ok_or(PinError::PeopleNotCounted)?.people;
    let step = by_step.partition_point(|&count| (count as f64) < people);
    if step == 0 || step == by_step.len() {
        let [smallest, largest] =
            [(floods[0], by_step[0]), (floods[floods.len() - 1], by_step[by_step.len() - 1])];
        return Err(PinError::PeopleOutsideMaps { smallest, largest });
    }
    // A forecast takes the nearest step.
    let position = (step as f64 - 0.5) / STEPS_PER_MAP as f64;
    let between = |below: f64, above: f64| below + position.fract() * (above - below);
    let real_m3s = |flood| {
        Threshold::of_flood(flood).pin_for_floodcast(at)?.with_readings_m3s.ok_or(PinError::NoRealFlow)
    };
    match floods[position as usize..] {
        [Flood::ReturnPeriodYears(below), Flood::ReturnPeriodYears(above), ..] => {
            let years = years_of_gumbel_variate(between(gumbel_variate(below), gumbel_variate(above)));
            Threshold::ReturnPeriodYears(years).pin(at, model)
        }
        [below, above, ..] if model.is_none() => {
            Threshold::of_flood(Flood::DischargeM3s(between(real_m3s(below)?, real_m3s(above)?)))
                .pin(at, None)
        }
        _ => Err(PinError::PeopleOfOtherModel),
    }
}
