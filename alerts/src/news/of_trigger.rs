//! News of a trigger.

use gauges::{Date, ForecastDay, Run, Severity, add_days};
use serde::{Deserialize, Serialize};

use super::{GaugeNews, News, NewsKind, Sight};
use crate::{
    Peak,
    trigger::{PinnedFlow, Rule, Stage, Tally, Verdict, Verdicts},
};

/// Long enough to know what a whole season has had.
const KEPT_DAYS: i64 = 400;
/// So that a message stays short, and a webhook under 20 kB.
const MAX_GAUGES_TOLD: usize = 10;
const UNPINNED: &str =
    "when you subscribed, the gauge had no threshold for forecasts like today's; subscribe again";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Heard {
    /// What each day's forecast alone said.
    alone: Verdicts,
    pub latest: Verdict,
    /// The days on which an activation was told.
    told_on: Vec<Date>,
}

impl super::Heard {
    /// For a new subscriber, a day before the subscription, which the rule looks back on.
    /// `sights` are those of the rule's gauges.
    pub fn note_forecasts(&mut self, rule: &Rule, sights: &[&Sight], date: Date) {
        self.stages.resize(
            rule.stages.len(),
            Heard { alone: Verdicts::new(), latest: Verdict::NotMet, told_on: Vec::new() },
        );
        for (stage, heard) in rule.stages.iter().zip(&mut self.stages) {
            let mut tally = Tally::default();
            stage
                .flows
                .iter()
                .zip(sights)
                .for_each(|(flow, sight)| tally.add(stage.of_forecast(flow, &sight.forecast)));
            // A later run of the day that knows less takes nothing back.
            let verdict = heard.alone.entry(date).or_insert(Verdict::Unknown);
            *verdict = Some(tally.verdict(stage)).filter(|&new| new != Verdict::Unknown).unwrap_or(*verdict);
            heard.alone.retain(|&day, _| day >= add_days(date, -KEPT_DAYS));
            heard.told_on.retain(|&day| day >= add_days(date, -KEPT_DAYS));
        }
    }

    /// `date` is the run's issue date, or today if the run is stale.
    pub fn of_trigger(&mut self, rule: &Rule, sights: &[&Sight], run: &Run, date: Date) -> Vec<News> {
        self.note_forecasts(rule, sights, date);
        let followed = rule.follow(&self.stages.iter().map(|heard| heard.alone.clone()).collect::<Vec<_>>());
        let mut news = Vec::new();
        if self.model.replace(run.model.clone()).is_some_and(|heard| heard != run.model) {
            news.push(News { trigger: Some(rule.name.clone()), ..News::new(NewsKind::ModelChanged) });
        }
        for ((stage, heard), (verdicts, activations)) in
            rule.stages.iter().zip(&mut self.stages).zip(followed)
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
            match activations
                .iter()
                .find(|activation| (activation.activated_on..=activation.last_met_on).contains(&date))
            {
                Some(now) if !heard.told_on.iter().any(|day| (now.activated_on..=date).contains(day)) => {
                    heard.told_on.push(date);
                    kinds.push(NewsKind::Activated);
                }
                None if heard.told_on.pop_if(|day| *day == date).is_some() => {
                    kinds.push(NewsKind::Deactivated);
                }
                _ => {}
            }
            news.extend(kinds.into_iter().map(|kind| {
                let shown = if kind == NewsKind::Activated { Verdict::Met } else { verdict };
                let each = stage
                    .flows
                    .iter()
                    .zip(sights)
                    .filter(|(flow, sight)| stage.of_forecast(flow, &sight.forecast) == shown);
                let gauges = each
                    .take(MAX_GAUGES_TOLD)
                    .map(|(flow, sight)| gauge_news(stage, flow, sight, run.issue_date))
                    .collect();
                News {
                    gauges,
                    trigger: Some(rule.name.clone()),
                    stage: Some(stage.name.clone()),
                    ..News::new(kind)
                }
            }));
        }
        news
    }
}

fn gauge_news(stage: &Stage, flow: &PinnedFlow, sight: &Sight, issue_date: Date) -> GaugeNews {
    let forecast = &sight.forecast;
    let on_day = |day: &ForecastDay| {
        let threshold_m3s = flow.discharge_m3s(forecast.reading.is_some())?;
        Some(Peak::on(day, issue_date, threshold_m3s, stage.threshold.return_period_years()))
    };
    let window = forecast
        .days
        .iter()
        .rev()
        .filter(|day| (stage.min_lead_days..=stage.max_lead_days).contains(&day.lead_days));
    let unpinned = flow.discharge_m3s(forecast.reading.is_some()).is_none().then(|| UNPINNED.into());
    let reason = forecast
        .reason
        .as_ref()
        .filter(|_| forecast.severity == Severity::Unknown)
        .or(forecast.degraded.first())
        .cloned()
        .or(unpinned);
    // A small chance from a forecast that decides nothing would reassure.
    let is_judged = stage.of_forecast(flow, forecast) != Verdict::Unknown;
    let peak = window
        .filter_map(on_day)
        .max_by(|a, b| a.probability.total_cmp(&b.probability))
        .filter(|_| is_judged);
    GaugeNews { peak, reason, high_reading: None, ..sight.news(issue_date) }
}
