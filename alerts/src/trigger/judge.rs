//! Decides whether a stage is met at one gauge on one day. Live runs and backtests share this code.
//!
//! Any forecast can meet a trigger, but a degraded or doubtful one cannot show that it is not met.

use gauges::{
    Cause, Date, FlowDistribution, ForecastDay, GaugeForecast, InputSummary, Loss, Reforecast, Station,
    add_days, chance_on_any_day,
};
use serde::{Deserialize, Serialize};

use super::{PinnedFlow, Stage, Threshold, Verdict};
use crate::severity::near_alert_probability;

/// About the chance of passing a threshold on a day whose mean is at that threshold. Flows are skewed, so it is
/// below a half.
const CHANCE_AT_MEAN: f64 = 0.3;

pub struct GaugeDay<'a> {
    days: &'a [ForecastDay],
    /// The factor by which the forecast flows have been multiplied.
    bias_factor: f64,
    is_degraded: bool,
    inputs: InputSummary,
    station: &'a Station,
}

impl<'a> GaugeDay<'a> {
    pub fn of(forecast: &'a GaugeForecast, inputs: InputSummary, station: &'a Station) -> Self {
        Self {
            days: &forecast.days,
            bias_factor: forecast.levels.bias_factor.unwrap_or(1.0),
            is_degraded: is_degraded_for_triggers(forecast),
            inputs,
            station,
        }
    }

    /// Nothing is known about another model's inputs.
    pub fn of_other_model(days: &'a [ForecastDay], issue_date: Date, station: &'a Station) -> Self {
        let inputs = InputSummary { issue_date, ..InputSummary::default() };
        Self { days, bias_factor: 1.0, is_degraded: false, inputs, station }
    }

    /// `days` are the days of all reforecasts with the same issue date as `first`.
    pub fn of_reforecast(first: &Reforecast, days: &'a [ForecastDay], station: &'a Station) -> Self {
        let Reforecast { issue_date, reading_age_days, is_degraded, .. } = *first;
        let used_reading_on = reading_age_days.map(|age| add_days(issue_date, -i64::from(age)));
        let inputs = InputSummary { issue_date, used_reading_on, ..InputSummary::default() };
        Self { days, bias_factor: 1.0, is_degraded, inputs, station }
    }
}

/// Whether the forecast is too doubtful to show that a trigger is not met.
pub fn is_degraded_for_triggers(forecast: &GaugeForecast) -> bool {
    // These causes concern the gauge's alert levels. They do not affect a trigger, which has its own threshold.
    let is_doubted = forecast.reason.as_ref().is_some_and(|cause| {
        !matches!(
            cause,
            Cause::AlertHeld { .. }
                | Cause::NearAlert { .. }
                | Cause::UncorrectedFlow
                | Cause::NoThresholds(_)
        )
    });
    is_doubted || forecast.degraded.iter().any(keeps_from_clearing)
}

/// Whether this cause prevents a verdict of "not met". A short forecast does not: the days that it has are
/// reliable, and the missing days are already unknown. Nor does a forecast without upstream gauges, which is like that
/// of any other gauge.
pub fn keeps_from_clearing(cause: &Cause) -> bool {
    !matches!(cause, Cause::ShortForecast { .. } | Cause::NoUpstream(_))
}

/// The inputs of a gauge's forecasts of the last week, each with whether it met the stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputHistory(Vec<(InputSummary, bool)>);

impl InputHistory {
    /// Removes and returns the days on which the stage was met with values that the operator has since excluded.
    pub fn take_retracted(&mut self, station: &Station) -> Vec<Date> {
        let retracted = self.0.extract_if(.., |(inputs, was_met)| *was_met && inputs.is_retracted(station));
        retracted.map(|(inputs, _)| inputs.issue_date).collect()
    }

    pub fn was_met_on(&self, date: Date) -> bool {
        self.0.iter().any(|(inputs, was_met)| *was_met && inputs.issue_date == date)
    }
}

fn flow_at(days: &[ForecastDay], lead_days: usize) -> Option<&FlowDistribution> {
    days.iter().find(|day| day.lead_days == lead_days).map(|day| &day.flow)
}

impl Stage {
    /// The threshold as users know it: the real river's flow, or another model's own.
    pub fn stated_m3s(&self, flow: &PinnedFlow) -> Option<f64> {
        flow.with_readings_m3s.filter(|_| self.model.is_none()).or(flow.without_readings_m3s)
    }

    /// The threshold on the same scale as that day's forecast flows. `None` if the two cannot be compared.
    pub fn threshold_m3s(&self, flow: &PinnedFlow, day: &GaugeDay) -> Option<f64> {
        if self.model.is_some() {
            return flow.without_readings_m3s;
        }
        if day.inputs.used_reading_on.is_some() {
            return flow.with_readings_m3s;
        }
        // Subscriptions from schema 7 store the unscaled flow of the real river here if no record could scale it.
        let is_uncorrected = !matches!(self.threshold, Threshold::ReturnPeriodYears(_))
            && flow.without_readings_m3s == flow.with_readings_m3s;
        flow.without_readings_m3s.filter(|_| !is_uncorrected).map(|flow| flow * day.bias_factor)
    }

    /// Those of a forecast's days that lie in the stage's window.
    pub(crate) fn window<'a>(&self, days: &'a [ForecastDay]) -> &'a [ForecastDay] {
        let before = |lead: usize| days.partition_point(|day| day.lead_days < lead);
        &days[before(self.min_lead_days)..before(self.max_lead_days + 1)]
    }

    /// Whether enough consecutive days pass the threshold, each by its own chance or mean.
    fn daily_verdict(&self, days: &[ForecastDay], threshold_m3s: f64) -> Verdict {
        let passes = |flow: &FlowDistribution| match self.probability {
            Some(chance) => flow.exceedance(threshold_m3s) >= chance,
            None => f64::from(flow.mean_m3s) >= threshold_m3s,
        };
        let each: Vec<Verdict> = (self.min_lead_days..=self.max_lead_days)
            .map(|lead| Verdict::of(flow_at(days, lead).map(passes)))
            .collect();
        let passed = each.windows(self.days_running).filter_map(|run| run.iter().min()).max();
        passed.copied().unwrap_or(Verdict::Unknown)
    }

    /// A short forecast, or one of version 0.1, gives only a lower bound of the chance. It can show that the stage is
    /// met, but not that it is not.
    fn verdict_within(&self, days: &[ForecastDay], threshold_m3s: f64, chance: f64) -> Verdict {
        let window = self.window(days);
        let is_met = chance_on_any_day(window, threshold_m3s) >= chance;
        let is_whole =
            window.last().is_some_and(|day| day.lead_days == self.max_lead_days && day.highest.is_some());
        Verdict::of((is_met || is_whole).then_some(is_met))
    }

    /// The verdict from the forecast flows only, ignoring the quality of the inputs.
    pub fn flow_verdict(&self, flow: &PinnedFlow, day: &GaugeDay) -> Verdict {
        let Some(threshold_m3s) = self.threshold_m3s(flow, day) else { return Verdict::Unknown };
        let passed = match self.probability_within {
            Some(chance) => self.verdict_within(day.days, threshold_m3s, chance),
            None => self.daily_verdict(day.days, threshold_m3s),
        };
        let median = |lead| flow_at(day.days, lead).map(|flow| flow.quantile_m3s(0.5));
        let holds = || Some(median(self.max_lead_days)? >= median(self.max_lead_days - 1)?);
        passed.min(if self.not_falling { Verdict::of(holds()) } else { Verdict::Met })
    }

    /// The verdict from the flows and the quality of the inputs. Also records the day in `memory`.
    pub fn judge(&self, flow: &PinnedFlow, day: &GaugeDay, memory: &mut InputHistory) -> Verdict {
        memory.0.retain(|(inputs, _)| inputs.covers(day.inputs.issue_date));
        let could_decide = |loss: Loss| {
            let Some(threshold_m3s) = self.threshold_m3s(flow, day) else { return true };
            let required = self.probability.or(self.probability_within).unwrap_or(CHANCE_AT_MEAN);
            let near = near_alert_probability(required, loss);
            if self.probability_within.is_some() {
                return chance_on_any_day(self.window(day.days), threshold_m3s) >= near;
            }
            let mut up_to_last = day.days.iter().filter(|own| own.lead_days <= self.max_lead_days);
            up_to_last.any(|own| own.flow.exceedance(threshold_m3s) >= near)
        };
        let has_lost = |(earlier, was_met): &(InputSummary, bool)| {
            day.inputs
                .loss_since(earlier, *was_met, day.station)
                .is_some_and(|loss| *was_met || could_decide(loss))
        };
        let verdict = match self.flow_verdict(flow, day) {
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
