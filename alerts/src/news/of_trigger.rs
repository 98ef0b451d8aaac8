//! News of a trigger.

use gauges::{Cause, Date, ForecastDay, HighReading, InputSummary, Run, Severity, add_days};
use serde::{Deserialize, Serialize};
use wording::Describe;

use super::{GaugeNews, GaugeSnapshot, News, NewsKind};
use crate::{
    Peak,
    trigger::{GaugeDay, InputHistory, PinnedFlow, Rule, Stage, Threshold, Verdict, VerdictCounts, Verdicts},
};

/// Long enough to hold the verdicts of a whole season.
const KEPT_DAYS: i64 = 400;
/// Keeps a message short, and a webhook under 20 kB.
const MAX_GAUGES_PER_MESSAGE: usize = 10;
const UNPINNED: &str = "today's forecast cannot be compared with the trigger's threshold: when you subscribed, the gauge had no record or thresholds for forecasts like it. Subscribe again, with a return period if it has no flow record";
const PEOPLE_NOT_MAPPED: &str = "the gauge's flood maps and population cannot tell which of today's flows reaches the trigger's number of people";
const NO_OTHER_FORECAST: &str =
    "the trigger's flow model has no forecast for today, or one that is too short";
const OLD_FORECAST: &str = "the forecast was made by version 0.1, which gave no chance for several days together; the next forecast will have it";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StageState {
    /// Each day's verdict from that day's forecast only, before the rules that span several days.
    alone: Verdicts,
    pub latest: Verdict,
    /// The days on which the subscriber was told of an activation.
    told_on: Vec<Date>,
    /// One for each gauge.
    #[serde(default)]
    memories: Vec<InputHistory>,
    /// The first day of the latest activation for which the subscriber knows that the river passed the threshold.
    #[serde(default)]
    reached_since: Option<Date>,
}

/// One run's result for a stage.
pub struct StageUpdate {
    /// One for each gauge.
    verdicts: Vec<Verdict>,
    /// The days on which the stage was met only because of values that have since been excluded.
    retracted: Vec<Date>,
}

impl StageState {
    pub fn forget_after(&mut self, date: Date) {
        self.alone.retain(|&day, _| day <= date);
        self.told_on.retain(|&day| day <= date);
    }

    fn record_run(
        &mut self,
        stage: &Stage,
        snapshots: &[&GaugeSnapshot],
        run: &Run,
        date: Date,
    ) -> StageUpdate {
        self.memories.resize(stage.flows.len(), InputHistory::default());
        let each = self.memories.iter_mut().zip(snapshots);
        let mut retracted: Vec<Date> =
            each.flat_map(|(memory, snapshot)| memory.take_retracted(&snapshot.gauge.station)).collect();
        retracted.retain(|&day| {
            self.memories.iter().filter(|memory| memory.was_met_on(day)).count() < stage.min_gauges
        });
        self.alone.retain(|day, _| !retracted.contains(day) && *day >= add_days(date, -KEPT_DAYS));
        self.told_on.retain(|&day| day >= add_days(date, -KEPT_DAYS));

        let each = stage.flows.iter().zip(snapshots).zip(&mut self.memories);
        let verdicts: Vec<Verdict> = each
            .map(|((flow, snapshot), memory)| stage.judge(flow, &gauge_day(stage, snapshot, run), memory))
            .collect();
        let mut tally = VerdictCounts::default();
        for &verdict in &verdicts {
            tally.add(verdict);
        }
        // An `unknown` from a later run of the same day does not replace the earlier verdict.
        let verdict = self.alone.entry(date).or_insert(Verdict::Unknown);
        *verdict = Some(tally.verdict(stage)).filter(|&new| new != Verdict::Unknown).unwrap_or(*verdict);
        StageUpdate { verdicts, retracted }
    }
}

/// The days of the forecast that the stage uses.
fn days_of<'a>(stage: &Stage, snapshot: &'a GaugeSnapshot) -> &'a [ForecastDay] {
    let of_model = |name| snapshot.other_models.get(name).map_or(&[][..], Vec::as_slice);
    stage.model.as_ref().map_or(&snapshot.forecast.days, of_model)
}

fn gauge_day<'a>(stage: &Stage, snapshot: &'a GaugeSnapshot, run: &Run) -> GaugeDay<'a> {
    if stage.model.is_some() {
        return GaugeDay::of_other_model(days_of(stage, snapshot), run.issue_date, &snapshot.gauge.station);
    }
    GaugeDay::of(
        &snapshot.forecast,
        InputSummary::of(&snapshot.forecast, run.issue_date, &run.model),
        &snapshot.gauge.station,
    )
}

impl super::SubscriberState {
    /// Records one run's verdicts. For a new subscriber it is also called for the earlier days that the rule
    /// depends on. `snapshots` has one entry for each of the rule's gauges.
    pub fn record_verdicts(
        &mut self,
        rule: &Rule,
        snapshots: &[&GaugeSnapshot],
        run: &Run,
        date: Date,
    ) -> Vec<StageUpdate> {
        let new = StageState {
            alone: Verdicts::new(),
            latest: Verdict::NotMet,
            told_on: Vec::new(),
            memories: Vec::new(),
            reached_since: None,
        };
        self.stages.resize(rule.stages.len(), new);
        rule.stages
            .iter()
            .zip(&mut self.stages)
            .map(|(stage, state)| state.record_run(stage, snapshots, run, date))
            .collect()
    }

    /// `date` is the run's issue date, or today if the run is stale.
    pub fn of_trigger(
        &mut self,
        rule: &Rule,
        snapshots: &[&GaugeSnapshot],
        run: &Run,
        date: Date,
    ) -> Vec<News> {
        let updates = self.record_verdicts(rule, snapshots, run, date);
        let followed = rule.follow(&self.stages.iter().map(|state| state.alone.clone()).collect::<Vec<_>>());
        let mut news = Vec::new();
        for (((stage, state), (verdicts, activations)), updates) in
            rule.stages.iter().zip(&mut self.stages).zip(followed).zip(updates)
        {
            // A stage without usable forecasts stays `unknown`, even when its season ends.
            let is_still_unknown = state.latest == Verdict::Unknown && state.alone[&date] == Verdict::Unknown;
            let (verdict, mut kinds) =
                (if is_still_unknown { Verdict::Unknown } else { verdicts[&date] }, Vec::new());
            match (state.latest == Verdict::Unknown, verdict == Verdict::Unknown) {
                (false, true) => kinds.push(NewsKind::Unjudged),
                (true, false) => kinds.push(NewsKind::Judged),
                _ => {}
            }
            state.latest = verdict;
            let is_withdrawn = |day: &mut Date| {
                (*day == date || updates.retracted.contains(day))
                    && activations.iter().all(|own| own.last_met_on < *day)
            };
            match activations.iter().find(|own| (own.activated_on..=own.last_met_on).contains(&date)) {
                Some(now) if !state.told_on.iter().any(|day| (now.activated_on..=date).contains(day)) => {
                    // If only the first days of an activation were retracted, it continues and is not
                    // announced again.
                    if state.told_on.pop_if(|day| updates.retracted.contains(day)).is_none() {
                        kinds.push(NewsKind::Activated);
                    }
                    state.told_on.push(date);
                }
                None if state.told_on.pop_if(is_withdrawn).is_some() => kinds.push(NewsKind::Deactivated),
                _ => {}
            }

            let each = || stage.flows.iter().zip(snapshots).zip(&updates.verdicts);
            let reached =
                each().filter(|((flow, snapshot), _)| reading_above(stage, flow, snapshot, date).is_some());
            let announced = activations.last().filter(|own| {
                date <= add_days(own.last_met_on, stage.max_lead_days as i64)
                    && state.told_on.last() >= Some(&own.activated_on)
            });
            if let Some(activation) = announced.filter(|_| reached.count() >= stage.min_gauges)
                && state.reached_since.replace(activation.activated_on) != Some(activation.activated_on)
                && !kinds.contains(&NewsKind::Activated)
            {
                kinds.push(NewsKind::TriggerReached);
            }

            news.extend(kinds.into_iter().map(|kind| {
                let shown = each().filter(|&((flow, snapshot), &own)| match kind {
                    NewsKind::Activated => own == Verdict::Met,
                    NewsKind::TriggerReached => reading_above(stage, flow, snapshot, date).is_some(),
                    _ => own == verdict,
                });
                let about = |((flow, snapshot), &own): ((_, &&GaugeSnapshot), _)| {
                    gauge_news(stage, flow, snapshot, own, run)
                };
                News {
                    gauges: shown.take(MAX_GAUGES_PER_MESSAGE).map(about).collect(),
                    trigger: Some(rule.name.clone()),
                    stage: Some(stage.name.clone()),
                    ..News::new(kind)
                }
            }));
        }
        news
    }
}

/// Yesterday's or today's reading, if it is above the trigger's own threshold.
fn reading_above(
    stage: &Stage,
    flow: &PinnedFlow,
    snapshot: &GaugeSnapshot,
    date: Date,
) -> Option<HighReading> {
    let (forecast, threshold_m3s) = (&snapshot.forecast, flow.with_readings_m3s?);
    let mut readings =
        forecast.high_reading.map(|high| high.reading).into_iter().chain(forecast.inputs.reading);
    let reading = readings
        .find(|own| own.date >= add_days(date, -1) && f64::from(own.discharge_m3s) >= threshold_m3s)?;
    let return_period_years = stage.threshold.return_period_years();
    Some(HighReading { reading, severity: forecast.severity, return_period_years, threshold_m3s })
}

fn gauge_news(
    stage: &Stage,
    flow: &PinnedFlow,
    snapshot: &GaugeSnapshot,
    verdict: Verdict,
    run: &Run,
) -> GaugeNews {
    let (forecast, threshold_m3s) =
        (&snapshot.forecast, stage.threshold_m3s(flow, &gauge_day(stage, snapshot, run)));
    let window = stage.window(days_of(stage, snapshot));
    let lacks_highest = stage.probability_within.is_some() && window.iter().any(|day| day.highest.is_none());
    let cause = forecast
        .reason
        .as_ref()
        .filter(|_| forecast.severity == Severity::Unknown || verdict == Verdict::Unknown)
        .or(forecast.degraded.first())
        .filter(|_| stage.model.is_none());
    let otherwise = match (threshold_m3s, verdict) {
        (None, _) if matches!(stage.threshold, Threshold::People(_)) => {
            Some(("people_not_mapped", PEOPLE_NOT_MAPPED))
        }
        (None, _) => Some(("threshold_not_pinned", UNPINNED)),
        (_, Verdict::Unknown) if stage.model.is_some() => Some(("no_other_forecast", NO_OTHER_FORECAST)),
        (_, Verdict::Unknown) if window.last().is_none_or(|day| day.lead_days < stage.max_lead_days) => {
            Some(("short_forecast", "the forecast does not reach the trigger's last lead"))
        }
        (_, Verdict::Unknown) if lacks_highest => Some(("old_forecast", OLD_FORECAST)),
        (_, Verdict::Unknown) => {
            Some(("lost_input", "the forecast has fewer inputs than those of the last days"))
        }
        _ => None,
    };
    // Hide the peak if the verdict is unknown, because a low probability would falsely reassure.
    let peak = threshold_m3s.filter(|_| verdict != Verdict::Unknown).and_then(|threshold_m3s| {
        let peak_in = if stage.probability_within.is_some() { Peak::within } else { Peak::on_likeliest_day };
        peak_in(window, run.issue_date, threshold_m3s, stage.threshold.return_period_years())
    });
    let about = snapshot.news_of_peak(run.issue_date, peak);
    GaugeNews {
        heights: about.heights.filter(|_| stage.model.is_none()),
        // A trigger follows the model alone.
        action: None,
        model: stage.model.clone(),
        degraded: stage.model.is_none() && !forecast.degraded.is_empty(),
        reason: cause.map(Cause::describe).or(otherwise.map(|(_, text)| text.into())),
        reason_code: cause.map(Cause::code).or(otherwise.map(|(code, _)| code)).map(String::from),
        high_reading: reading_above(stage, flow, snapshot, run.issue_date),
        ..about
    }
}
