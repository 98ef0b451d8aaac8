//! Replays a trigger over past forecasts, and compares its activations with the floods that happened.

mod estimate;
mod notes;
mod outcome;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use gauges::{Date, Period, Reforecast, Series, Station, add_days, skill::Evaluation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    estimate::Estimate,
    outcome::{Floods, Scores, StageOutcome},
};
use crate::trigger::{
    GaugeDay, InputHistory, Rule, Stage, Threshold, TriggerGauge, Verdict, VerdictCounts, Verdicts, spells,
};

/// Floods are separate if this many days lie between them. It is the same for every trigger, so that a
/// trigger cannot change the floods that it is scored against.
pub const FLOODS_APART_DAYS: usize = 7;

const SWEPT_YEARS: [f64; 7] = [1.25, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0];
/// The sweep multiplies the threshold by these factors if it is a flow or a water level.
const SWEPT_FACTORS: [f64; 7] = [0.6, 0.7, 0.8, 0.9, 1.0, 1.2, 1.5];
const SWEPT_CHANCES: [f64; 6] = [0.1, 0.2, 0.3, 0.5, 0.7, 0.9];

/// A flood that is known from a source other than the gauge's record.
#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub date: chrono::NaiveDate,
    pub end: Option<chrono::NaiveDate>,
}

#[derive(Serialize, ToSchema)]
pub struct Backtest {
    /// The trigger, with its thresholds converted to fixed flows.
    pub trigger: Rule,
    /// The trigger in sentences.
    pub description: Vec<String>,
    /// The source of the floods: `record` or `events`. If there is neither, it is null, and so are the hits,
    /// misses and false alarms.
    pub truth: Option<&'static str>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The same backtest with observed weather in place of forecasts. Live runs are expected to score between
    /// the two results.
    pub perfect_foresight: Option<Outcome>,
    /// Scores of the last stage with other thresholds and probabilities. Empty unless a sweep was requested.
    pub sweep: Vec<SweepRow>,
    pub notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Outcome {
    /// The weather of the reforecasts.
    pub weather: String,
    pub evaluation: Evaluation,
    /// The issue dates that were replayed.
    pub period: Period,
    /// The outcome of the last stage.
    #[serde(flatten)]
    pub last: StageOutcome,
    pub earlier_stages: Vec<StageOutcome>,
}

impl Outcome {
    pub fn stages(&self) -> impl Iterator<Item = &StageOutcome> {
        self.earlier_stages.iter().chain([&self.last])
    }
}

#[derive(Serialize, ToSchema)]
pub struct SweepRow {
    /// Null where the trigger's threshold is a flow or a level.
    pub return_period_years: Option<f64>,
    /// The threshold at the first gauge.
    pub discharge_m3s: Option<f64>,
    /// The chance on one day. Both chances are null if the stage uses the mean.
    pub probability: Option<f64>,
    /// The chance on any day of the window.
    pub probability_within: Option<f64>,
    /// Floods from the record are those above this row's own threshold.
    #[serde(flatten)]
    pub scores: Scores,
}

/// Collects the daily verdicts of each stage of a rule, one gauge at a time.
pub struct Replay {
    pub rule: Rule,
    period: Period,
    /// Indexed by `[stage][day]`. The first tally is what a live run would have decided. The second uses only
    /// the flows, and shows which days had a forecast that could have fired the trigger.
    tallies: Vec<Vec<[VerdictCounts; 2]>>,
}

impl Replay {
    pub fn new(rule: Rule, period: Period) -> Self {
        Self {
            tallies: vec![vec![[VerdictCounts::default(); 2]; period.len_days()]; rule.stages.len()],
            rule,
            period,
        }
    }

    /// One replay for each threshold and probability that the sweep tries in the last stage.
    pub fn swept(rule: &Rule, gauges: &[TriggerGauge], period: Period) -> Vec<Self> {
        let Some((last, earlier)) = rule.stages.split_last() else { return Vec::new() };
        let at = |step: usize| {
            let mut stage = last.clone();
            if let Threshold::ReturnPeriodYears(years) = &mut stage.threshold {
                *years = SWEPT_YEARS[step];
                stage.flows = gauges
                    .iter()
                    .map(|gauge| stage.threshold.pin(gauge, stage.model.as_deref()).ok())
                    .collect::<Option<_>>()?;
            } else {
                let flows = stage
                    .flows
                    .iter_mut()
                    .flat_map(|flow| [&mut flow.with_readings_m3s, &mut flow.without_readings_m3s]);
                flows.flatten().for_each(|flow| *flow *= SWEPT_FACTORS[step]);
            }
            Some(stage)
        };
        let chances = if last.probability.or(last.probability_within).is_some() {
            SWEPT_CHANCES.map(Some).to_vec()
        } else {
            vec![None]
        };
        let stages = (0..SWEPT_YEARS.len()).filter_map(at).flat_map(|stage| {
            chances.iter().map(move |&chance| Stage {
                probability: stage.probability.and(chance),
                probability_within: stage.probability_within.and(chance),
                ..stage.clone()
            })
        });
        let needed = if last.requires_previous { earlier } else { &[] };
        stages
            .map(|stage| Self::new(Rule { stages: [needed, &[stage]].concat(), ..rule.clone() }, period))
            .collect()
    }

    /// Adds all reforecasts of one gauge by floodcast, or by another model. They must be in order of issue date.
    pub fn add(&mut self, gauge: usize, model: Option<&str>, reforecasts: &[Reforecast]) {
        // Reforecasts already leave out the excluded values, so no verdict needs to be retracted.
        let (mut days, station) = (Vec::new(), Station::default());
        let mut memories = vec![InputHistory::default(); self.rule.stages.len()];
        for issue in reforecasts
            .chunk_by(|a, b| a.issue_date == b.issue_date)
            .filter(|issue| self.period.contains(issue[0].issue_date))
        {
            days.clear();
            days.extend(issue.iter().map(|reforecast| reforecast.day));
            let index = gauges::days_between(self.period.from, issue[0].issue_date) as usize;
            let day = GaugeDay::of_reforecast(&issue[0], &days, &station);
            for ((stage, tallies), memory) in self
                .rule
                .stages
                .iter()
                .zip(&mut self.tallies)
                .zip(&mut memories)
                .filter(|((stage, _), _)| stage.model.as_deref() == model)
            {
                let ([live, flow_verdict], flow) = (&mut tallies[index], &stage.flows[gauge]);
                let verdict = stage.judge(flow, &day, memory);
                live.add(verdict);
                flow_verdict.add(if verdict == Verdict::Unknown {
                    stage.flow_verdict(flow, &day)
                } else {
                    verdict
                });
            }
        }
    }

    /// `floods_of` gives the floods that a stage should warn of.
    fn stages(
        &self,
        floods_of: impl Fn(&Stage) -> Option<Floods>,
        tolerance_days: usize,
    ) -> Vec<StageOutcome> {
        let [live, flow_verdict] = [0, 1].map(|way| {
            let alone = |(stage, tallies): (&Stage, &Vec<[VerdictCounts; 2]>)| {
                self.period.days().zip(tallies).map(|(date, both)| (date, both[way].verdict(stage))).collect()
            };
            self.rule
                .follow(&self.rule.stages.iter().zip(&self.tallies).map(alone).collect::<Vec<Verdicts>>())
        });
        let each = self.rule.stages.iter().zip(live.into_iter().zip(flow_verdict));
        each.map(|(stage, ((_, activations), (verdicts, _)))| {
            StageOutcome::new(
                &self.rule,
                stage,
                &verdicts,
                &activations,
                floods_of(stage).as_ref(),
                tolerance_days,
            )
        })
        .collect()
    }

    pub fn outcome(
        &self,
        evaluation: Evaluation,
        floods_of: impl Fn(&Stage) -> Option<Floods>,
        tolerance_days: usize,
    ) -> Outcome {
        let mut earlier_stages = self.stages(floods_of, tolerance_days);
        let last = earlier_stages.remove(earlier_stages.len() - 1);
        Outcome { weather: evaluation.weather.clone(), evaluation, period: self.period, last, earlier_stages }
    }

    pub fn sweep_row(
        &self,
        floods_of: impl Fn(&Stage) -> Option<Floods>,
        tolerance_days: usize,
    ) -> Option<SweepRow> {
        let stage = self.rule.stages.last()?;
        Some(SweepRow {
            return_period_years: stage.threshold.return_period_years(),
            discharge_m3s: stage.stated_m3s(&stage.flows[0]),
            probability: stage.probability,
            probability_within: stage.probability_within,
            scores: self.stages(floods_of, tolerance_days).pop()?.scores,
        })
    }
}

impl Floods {
    /// Assumes that there was no flood on any day that the events do not list.
    pub fn of_events(events: &[Event]) -> Self {
        let mut periods: Vec<Period> = events
            .iter()
            .map(|event| Period { from: event.date, to: event.end.unwrap_or(event.date).max(event.date) })
            .collect();
        periods.sort_by_key(|period| period.from);
        periods.dedup_by(|later, first| {
            let is_same = later.from <= add_days(first.to, 1);
            if is_same {
                *first = first.hull(*later);
            }
            is_same
        });
        Self { periods, days: None }
    }

    /// Finds the periods in which the recorded flows met the stage's condition. Returns `None` if the records
    /// are too incomplete to decide any day.
    pub fn of_records(stage: &Stage, records: &[Series], period: Period) -> Option<Self> {
        // Several gauges count together if they pass within one window of leads.
        let window = if stage.min_gauges > 1 { stage.max_lead_days - stage.min_lead_days } else { 0 } as i64;
        let (mut tallies, running) = (BTreeMap::<Date, VerdictCounts>::new(), stage.days_running as i64);
        for (flow, record) in stage.flows.iter().zip(records) {
            let above = |date| {
                Verdict::of(
                    record
                        .get(date)
                        .zip(flow.with_readings_m3s)
                        .map(|(flow, threshold)| f64::from(flow) >= threshold),
                )
            };
            for date in period.days() {
                let from = |start: i64| {
                    (start..start + running)
                        .map(|day| above(add_days(date, day)))
                        .fold(Verdict::Met, Verdict::min)
                };
                tallies
                    .entry(date)
                    .or_default()
                    .add((1 - running - window..=0).map(from).fold(Verdict::NotMet, Verdict::max));
            }
        }
        let days: Verdicts = tallies.into_iter().map(|(date, tally)| (date, tally.verdict(stage))).collect();
        let periods = spells(&days, FLOODS_APART_DAYS)
            .iter()
            .map(|spell| Period { from: spell.activated_on, to: spell.last_met_on })
            .collect();
        days.values().any(|&day| day != Verdict::Unknown).then_some(Self { periods, days: Some(days) })
    }
}
