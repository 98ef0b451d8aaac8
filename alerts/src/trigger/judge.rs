//! One gauge's verdict on one day. Live runs and backtests both come through here.
//!
//! Any forecast can meet a trigger. Only a sound one can show that it is not met.

use gauges::{
    Cause, Date, FlowDistribution, ForecastDay, GaugeForecast, InputSummary, Loss, Reforecast, Station,
    add_days,
};
use serde::{Deserialize, Serialize};

use super::{PinnedFlow, Stage, Threshold, Verdict};
use crate::{DEFAULT_PROBABILITY, severity::near_chance};

pub struct GaugeDay<'a> {
    days: &'a [ForecastDay],
    /// What its flows have been multiplied by.
    bias_factor: f64,
    is_degraded: bool,
    inputs: InputSummary,
    station: &'a Station,
}

impl<'a> GaugeDay<'a> {
    pub fn of(forecast: &'a GaugeForecast, inputs: InputSummary, station: &'a Station) -> Self {
        // These are about the gauge's own alert levels, and a trigger has its own threshold.
        let is_doubted = forecast.reason.as_ref().is_some_and(|cause| {
            !matches!(
                cause,
                Cause::AlertHeld { .. }
                    | Cause::NearAlert { .. }
                    | Cause::UncorrectedFlow
                    | Cause::NoThresholds(_)
            )
        });
        Self {
            days: &forecast.days,
            bias_factor: forecast.bias_factor.unwrap_or(1.0),
            is_degraded: is_doubted || forecast.degraded.iter().any(keeps_from_clearing),
            inputs,
            station,
        }
    }

    /// `days` are those of the reforecasts with the issue date of `first`.
    pub fn of_reforecast(first: &Reforecast, days: &'a [ForecastDay], station: &'a Station) -> Self {
        let Reforecast { issue_date, reading_age_days, is_degraded, .. } = *first;
        let used_reading_on = reading_age_days.map(|age| add_days(issue_date, -i64::from(age)));
        let inputs = InputSummary { issue_date, used_reading_on, ..InputSummary::default() };
        Self { days, bias_factor: 1.0, is_degraded, inputs, station }
    }
}

/// A short forecast is sound for the days that it has. Those that it lacks are unknown anyway.
pub fn keeps_from_clearing(cause: &Cause) -> bool {
    !matches!(cause, Cause::ShortForecast { .. })
}

/// The inputs of a gauge's forecasts of the last week, each with whether it met the stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory(Vec<(InputSummary, bool)>);

impl Memory {
    /// The days on which the stage was met by values that the operator has since excluded. They are then forgotten.
    pub fn take_retracted(&mut self, station: &Station) -> Vec<Date> {
        let retracted = self.0.extract_if(.., |(inputs, was_met)| *was_met && inputs.is_retracted(station));
        retracted.map(|(inputs, _)| inputs.issue_date).collect()
    }

    pub fn was_met_on(&self, date: Date) -> bool {
        self.0.iter().any(|(inputs, was_met)| *was_met && inputs.issue_date == date)
    }
}

impl Stage {
    /// In the frame of that day's flows. `None` if those cannot be compared with the threshold.
    pub fn threshold_m3s(&self, flow: &PinnedFlow, day: &GaugeDay) -> Option<f64> {
        if day.inputs.used_reading_on.is_some() {
            return flow.with_readings_m3s;
        }
        // Subscriptions of schema 7 hold the real river's flow here where no record could scale it.
        let is_uncorrected = !matches!(self.threshold, Threshold::ReturnPeriodYears(_))
            && flow.without_readings_m3s == flow.with_readings_m3s;
        flow.without_readings_m3s.filter(|_| !is_uncorrected).map(|flow| flow * day.bias_factor)
    }

    /// By the flows alone, however they were made.
    pub fn by_flows(&self, flow: &PinnedFlow, day: &GaugeDay) -> Verdict {
        let Some(threshold_m3s) = self.threshold_m3s(flow, day) else { return Verdict::Unknown };
        let flow = |lead: usize| day.days.iter().find(|day| day.lead_days == lead).map(|day| &day.flow);
        let passes = |flow: &FlowDistribution| match self.probability {
            Some(chance) => flow.exceedance(threshold_m3s) >= chance,
            None => f64::from(flow.mean_m3s) >= threshold_m3s,
        };
        let each: Vec<Verdict> = (self.min_lead_days..=self.max_lead_days)
            .map(|lead| Verdict::of(flow(lead).map(passes)))
            .collect();
        let passed = each.windows(self.days_running).filter_map(|run| run.iter().min()).max();
        let median = |lead| flow(lead).map(|flow| flow.quantile_m3s(0.5));
        let holds = || Some(median(self.max_lead_days)? >= median(self.max_lead_days - 1)?);
        passed.copied().unwrap_or(Verdict::Unknown).min(if self.not_falling {
            Verdict::of(holds())
        } else {
            Verdict::Met
        })
    }

    /// The day is added to the `memory`.
    pub fn judge(&self, flow: &PinnedFlow, day: &GaugeDay, memory: &mut Memory) -> Verdict {
        memory.0.retain(|(inputs, _)| inputs.covers(day.inputs.issue_date));
        let could_decide = |loss: Loss| {
            let (chance, threshold) = (
                near_chance(self.probability.unwrap_or(DEFAULT_PROBABILITY), loss),
                self.threshold_m3s(flow, day),
            );
            let window = day.days.iter().filter(|own| own.lead_days <= self.max_lead_days);
            window
                .into_iter()
                .any(|own| threshold.is_none_or(|threshold| own.flow.exceedance(threshold) >= chance))
        };
        let has_lost = |(earlier, was_met): &(InputSummary, bool)| {
            day.inputs
                .loss_since(earlier, *was_met, day.station)
                .is_some_and(|loss| *was_met || could_decide(loss))
        };
        let verdict = match self.by_flows(flow, day) {
            Verdict::NotMet if day.is_degraded || memory.0.iter().any(has_lost) => Verdict::Unknown,
            verdict => verdict,
        };
        if verdict == Verdict::NotMet {
            memory.0.iter_mut().for_each(|(_, was_met)| *was_met = false);
        }
        let entry = (day.inputs.clone(), verdict == Verdict::Met);
        if verdict != Verdict::Unknown && !memory.0.contains(&entry) {
            memory.0.push(entry);
        }
        verdict
    }
}
