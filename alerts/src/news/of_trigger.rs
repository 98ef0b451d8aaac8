//! News of a trigger.

use gauges::{Date, ForecastDay, HighReading, InputSummary, Run, Severity, add_days};
use serde::{Deserialize, Serialize};

use super::{GaugeNews, News, NewsKind, Sight};
use crate::{
    Peak,
    trigger::{GaugeDay, Memory, PinnedFlow, Rule, Stage, Tally, Verdict, Verdicts},
};

/// Long enough to know what a whole season has had.
const KEPT_DAYS: i64 = 400;
/// So that a message stays short, and a webhook under 20 kB.
const MAX_GAUGES_TOLD: usize = 10;
const UNPINNED: &str = "today's forecast cannot be compared with the trigger's threshold: when you subscribed, the gauge had no record or thresholds for forecasts like it. Subscribe again, with a return period if it has no flow record";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Heard {
    /// What each day's forecast alone said.
    alone: Verdicts,
    pub latest: Verdict,
    /// The days on which an activation was told.
    told_on: Vec<Date>,
    /// For each gauge.
    #[serde(default)]
    memories: Vec<Memory>,
    /// The first day of the last activation whose threshold the subscriber knows the river to have passed.
    #[serde(default)]
    reached_since: Option<Date>,
}

/// What one run says of a stage.
pub struct Noted {
    /// For each gauge.
    verdicts: Vec<Verdict>,
    /// The days on which only values that have since been excluded had met it.
    retracted: Vec<Date>,
}

impl Heard {
    pub fn forget_after(&mut self, date: Date) {
        self.alone.retain(|&day, _| day <= date);
        self.told_on.retain(|&day| day <= date);
    }

    fn note(&mut self, stage: &Stage, sights: &[&Sight], run: &Run, date: Date) -> Noted {
        self.memories.resize(stage.flows.len(), Memory::default());
        let each = self.memories.iter_mut().zip(sights);
        let mut retracted: Vec<Date> =
            each.flat_map(|(memory, sight)| memory.take_retracted(&sight.gauge.station)).collect();
        retracted.retain(|&day| {
            self.memories.iter().filter(|memory| memory.was_met_on(day)).count() < stage.min_gauges
        });
        self.alone.retain(|day, _| !retracted.contains(day) && *day >= add_days(date, -KEPT_DAYS));
        self.told_on.retain(|&day| day >= add_days(date, -KEPT_DAYS));

        let each = stage.flows.iter().zip(sights).zip(&mut self.memories);
        let verdicts: Vec<Verdict> =
            each.map(|((flow, sight), memory)| stage.judge(flow, &gauge_day(sight, run), memory)).collect();
        let mut tally = Tally::default();
        for &verdict in &verdicts {
            tally.add(verdict);
        }
        // A later run of the day that knows less takes nothing back.
        let verdict = self.alone.entry(date).or_insert(Verdict::Unknown);
        *verdict = Some(tally.verdict(stage)).filter(|&new| new != Verdict::Unknown).unwrap_or(*verdict);
        Noted { verdicts, retracted }
    }
}

fn gauge_day<'a>(sight: &'a Sight, run: &Run) -> GaugeDay<'a> {
    GaugeDay::of(
        &sight.forecast,
        InputSummary::of(&sight.forecast, run.issue_date, &run.model),
        &sight.gauge.station,
    )
}

impl super::Heard {
    /// For a new subscriber this is also called for the days before the subscription, which the rule looks back on.
    /// `sights` are those of the rule's gauges.
    pub fn note_forecasts(&mut self, rule: &Rule, sights: &[&Sight], run: &Run, date: Date) -> Vec<Noted> {
        let new = Heard {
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
            .map(|(stage, heard)| heard.note(stage, sights, run, date))
            .collect()
    }

    /// `date` is the run's issue date, or today if the run is stale.
    pub fn of_trigger(&mut self, rule: &Rule, sights: &[&Sight], run: &Run, date: Date) -> Vec<News> {
        let noted = self.note_forecasts(rule, sights, run, date);
        let followed = rule.follow(&self.stages.iter().map(|heard| heard.alone.clone()).collect::<Vec<_>>());
        let mut news = Vec::new();
        if self.model.replace(run.model.clone()).is_some_and(|heard| heard != run.model) {
            news.push(News { trigger: Some(rule.name.clone()), ..News::new(NewsKind::ModelChanged) });
        }
        for (((stage, heard), (verdicts, activations)), noted) in
            rule.stages.iter().zip(&mut self.stages).zip(followed).zip(noted)
        {
            // A season's end does not bring forecasts back.
            let is_still_dark = heard.latest == Verdict::Unknown && heard.alone[&date] == Verdict::Unknown;
            let (verdict, mut kinds) =
                (if is_still_dark { Verdict::Unknown } else { verdicts[&date] }, Vec::new());
            match (heard.latest == Verdict::Unknown, verdict == Verdict::Unknown) {
                (false, true) => kinds.push(NewsKind::Unjudged),
                (true, false) => kinds.push(NewsKind::Judged),
                _ => {}
            }
            heard.latest = verdict;
            let is_taken_back = |day: &mut Date| {
                (*day == date || noted.retracted.contains(day))
                    && activations.iter().all(|own| own.last_met_on < *day)
            };
            match activations.iter().find(|own| (own.activated_on..=own.last_met_on).contains(&date)) {
                Some(now) if !heard.told_on.iter().any(|day| (now.activated_on..=date).contains(day)) => {
                    // One that has only lost its first days goes on, and is no second activation.
                    if heard.told_on.pop_if(|day| noted.retracted.contains(day)).is_none() {
                        kinds.push(NewsKind::Activated);
                    }
                    heard.told_on.push(date);
                }
                None if heard.told_on.pop_if(is_taken_back).is_some() => kinds.push(NewsKind::Deactivated),
                _ => {}
            }

            let each = || stage.flows.iter().zip(sights).zip(&noted.verdicts);
            let reached =
                each().filter(|((flow, sight), _)| reading_above(stage, flow, sight, date).is_some());
            let foreseen = activations.last().filter(|own| {
                date <= add_days(own.last_met_on, stage.max_lead_days as i64)
                    && heard.told_on.last() >= Some(&own.activated_on)
            });
            if let Some(activation) = foreseen.filter(|_| reached.count() >= stage.min_gauges)
                && heard.reached_since.replace(activation.activated_on) != Some(activation.activated_on)
                && !kinds.contains(&NewsKind::Activated)
            {
                kinds.push(NewsKind::TriggerReached);
            }

            news.extend(kinds.into_iter().map(|kind| {
                let shown = each().filter(|&((flow, sight), &own)| match kind {
                    NewsKind::Activated => own == Verdict::Met,
                    NewsKind::TriggerReached => reading_above(stage, flow, sight, date).is_some(),
                    _ => own == verdict,
                });
                let about =
                    |((flow, sight), &own): ((_, &&Sight), _)| gauge_news(stage, flow, sight, own, run);
                News {
                    gauges: shown.take(MAX_GAUGES_TOLD).map(about).collect(),
                    trigger: Some(rule.name.clone()),
                    stage: Some(stage.name.clone()),
                    ..News::new(kind)
                }
            }));
        }
        news
    }
}

/// Yesterday's or today's, if it is above the trigger's own threshold.
fn reading_above(stage: &Stage, flow: &PinnedFlow, sight: &Sight, date: Date) -> Option<HighReading> {
    let (forecast, threshold_m3s) = (&sight.forecast, flow.with_readings_m3s?);
    let mut readings = forecast.high_reading.map(|high| high.reading).into_iter().chain(forecast.reading);
    let reading = readings
        .find(|own| own.date >= add_days(date, -1) && f64::from(own.discharge_m3s) >= threshold_m3s)?;
    let return_period_years = stage.threshold.return_period_years();
    Some(HighReading { reading, severity: forecast.severity, return_period_years, threshold_m3s })
}

fn gauge_news(stage: &Stage, flow: &PinnedFlow, sight: &Sight, verdict: Verdict, run: &Run) -> GaugeNews {
    let (forecast, threshold_m3s) = (&sight.forecast, stage.threshold_m3s(flow, &gauge_day(sight, run)));
    let on_day = |day: &ForecastDay| {
        Some(Peak::on(day, run.issue_date, threshold_m3s?, stage.threshold.return_period_years()))
    };
    let window = forecast
        .days
        .iter()
        .rev()
        .filter(|day| (stage.min_lead_days..=stage.max_lead_days).contains(&day.lead_days));
    let cause = forecast
        .reason
        .as_ref()
        .filter(|_| forecast.severity == Severity::Unknown || verdict == Verdict::Unknown)
        .or(forecast.degraded.first());
    let otherwise = match (threshold_m3s, verdict) {
        (None, _) => Some(UNPINNED),
        (_, Verdict::Unknown) => Some("the forecast has fewer inputs than those of the last days"),
        _ => None,
    };
    // A small chance from a forecast that decides nothing would reassure.
    let peak = window
        .filter_map(on_day)
        .max_by(|a, b| a.probability.total_cmp(&b.probability))
        .filter(|_| verdict != Verdict::Unknown);
    GaugeNews {
        peak,
        reason: cause.map(ToString::to_string).or(otherwise.map(String::from)),
        high_reading: reading_above(stage, flow, sight, run.issue_date),
        ..sight.news(run.issue_date)
    }
}
