//! What a subscriber is told: the difference between how things stand and what they have heard.

mod of_gauge;
mod of_trigger;

use std::collections::BTreeMap;

use chrono::NaiveDate;
use gauges::{
    Date, HighReading, LEAD_DAYS, Run, Severity, days_between, screening::Suspect, skill::Confidence,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::of_gauge::Sight;
use crate::{Peak, trigger::Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum NewsKind {
    #[serde(rename = "alert.opened")]
    Opened,
    #[serde(rename = "alert.rose")]
    Rose,
    /// The river has really passed a level that was forecast.
    #[serde(rename = "alert.reached")]
    Reached,
    #[serde(rename = "alert.fell")]
    Fell,
    #[serde(rename = "alert.ended")]
    Ended,
    /// The forecast that opened it was corrected on the same day, or the values that it rested on were excluded.
    #[serde(rename = "alert.withdrawn")]
    Withdrawn,
    #[serde(rename = "gauge.dark")]
    Dark,
    /// A reading above an alert level is suspect. It could be a dam break.
    #[serde(rename = "gauge.suspect")]
    Suspect,
    #[serde(rename = "gauge.back")]
    Back,
    #[serde(rename = "trigger.activated")]
    Activated,
    /// The river has really passed the threshold of a stage that had fired.
    #[serde(rename = "trigger.reached")]
    TriggerReached,
    #[serde(rename = "trigger.withdrawn")]
    Deactivated,
    #[serde(rename = "trigger.unknown")]
    Unjudged,
    #[serde(rename = "trigger.back")]
    Judged,
    #[serde(rename = "model.changed")]
    ModelChanged,
    #[serde(rename = "subscription.all_quiet")]
    AllQuiet,
    #[serde(rename = "subscription.test")]
    Test,
    #[serde(rename = "subscription.confirm")]
    Confirm,
}
gauges::named!(NewsKind {
    Opened => "alert.opened", Rose => "alert.rose", Fell => "alert.fell", Ended => "alert.ended",
    Withdrawn => "alert.withdrawn", Dark => "gauge.dark", Back => "gauge.back", Activated => "trigger.activated",
    Deactivated => "trigger.withdrawn", Unjudged => "trigger.unknown", Judged => "trigger.back",
    ModelChanged => "model.changed", AllQuiet => "subscription.all_quiet", Test => "subscription.test",
    Confirm => "subscription.confirm", Reached => "alert.reached", Suspect => "gauge.suspect",
    TriggerReached => "trigger.reached"
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct News {
    pub kind: NewsKind,
    /// It comes from a replay of a past date, and nobody is to act on it.
    pub exercise: bool,
    pub issue_date: Option<NaiveDate>,
    /// The one that it is about, or a trigger's.
    pub gauges: Vec<GaugeNews>,
    pub trigger: Option<String>,
    pub stage: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GaugeNews {
    pub gauge_id: String,
    pub name: String,
    pub lat: f64,
    pub lon: f64,
    pub confidence: Confidence,
    pub severity: Severity,
    pub alert_id: Option<String>,
    /// For a trigger, that of its own threshold.
    pub peak: Option<Peak>,
    pub high_reading: Option<HighReading>,
    /// A value that the forecast left out, and that nothing trusted has followed yet.
    #[serde(default)]
    pub suspect: Option<Suspect>,
    pub degraded: bool,
    pub reason: Option<String>,
}

impl News {
    /// Its forecast's week is over.
    pub fn has_expired_by(&self, today: Date) -> bool {
        !self.exercise && self.issue_date.is_some_and(|date| days_between(date, today) >= LEAD_DAYS as i64)
    }

    pub fn new(kind: NewsKind) -> Self {
        Self { kind, exercise: false, issue_date: None, gauges: Vec::new(), trigger: None, stage: None }
    }

    /// Later news on the same topic overtakes it. Any news overtakes an "all quiet", whose topic is empty.
    pub fn topic(&self) -> String {
        let (gauge, stage) = (
            self.gauges.first().map_or("", |gauge| &gauge.gauge_id),
            self.stage.as_deref().unwrap_or_default(),
        );
        let topic = match self.kind {
            NewsKind::AllQuiet => return String::new(),
            NewsKind::Opened
            | NewsKind::Rose
            | NewsKind::Reached
            | NewsKind::Fell
            | NewsKind::Ended
            | NewsKind::Withdrawn => {
                format!("alert {gauge}")
            }
            NewsKind::Dark | NewsKind::Back => format!("light {gauge}"),
            NewsKind::Suspect => format!("suspect {gauge}"),
            NewsKind::TriggerReached => format!("reached {stage}"),
            NewsKind::Activated | NewsKind::Deactivated => format!("stage {stage}"),
            NewsKind::Unjudged | NewsKind::Judged => format!("judged {stage}"),
            NewsKind::ModelChanged | NewsKind::Test | NewsKind::Confirm => self.kind.name().into(),
        };
        if self.exercise { format!("exercise {topic}") } else { topic }
    }
}

/// What a subscriber has heard, of one kind of run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    /// Only those that are alerting or dark, as far as the subscriber knows.
    gauges: BTreeMap<String, of_gauge::Heard>,
    stages: Vec<of_trigger::Heard>,
    model: Option<String>,
    last_news_on: Option<Date>,
}

impl Heard {
    /// The gauges that have news even if they are `normal`.
    pub fn troubled_gauges(&self) -> impl Iterator<Item = &String> {
        self.gauges.keys()
    }

    /// Drops what a run under a wrong clock has left, which would otherwise hold later news back.
    pub fn forget_after(&mut self, date: Date) {
        self.gauges.values_mut().for_each(|heard| heard.forget_after(date));
        self.stages.iter_mut().for_each(|heard| heard.forget_after(date));
        self.last_news_on = self.last_news_on.map(|day| day.min(date));
    }

    /// Of each stage, on the last day that it was judged.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.stages.iter().map(|stage| stage.latest).collect()
    }

    /// Notes the day's news, and adds an "all quiet" if there has been none for a week and there is no trouble.
    pub fn conclude(&mut self, news: &mut Vec<News>, run: &Run, wants_all_quiet: bool) {
        let last = *self.last_news_on.get_or_insert(run.issue_date);
        let is_quiet =
            self.gauges.is_empty() && self.stages.iter().all(|stage| stage.latest == Verdict::NotMet);
        if wants_all_quiet
            && is_quiet
            && news.is_empty()
            && days_between(last, run.issue_date) >= LEAD_DAYS as i64
        {
            news.push(News::new(NewsKind::AllQuiet));
        }
        for each in news {
            (each.exercise, each.issue_date) = (run.kind == gauges::RunKind::Replay, Some(run.issue_date));
            self.last_news_on = each.issue_date;
        }
    }
}
