//! Notifications for a subscriber: the difference between the current state and what they were last told.

mod of_gauge;
mod of_trigger;
mod of_watch;

use std::collections::BTreeMap;

use chrono::NaiveDate;
use gauges::{
    ALERT_WINDOW_DAYS, Date, DeskAction, FloodedPeople, HighReading, ReviewFields, Run, Severity,
    days_between, screening::Suspect, skill::Confidence,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::of_gauge::GaugeSnapshot;
use crate::{Heights, Peak, bulletin::Bulletin, trigger::Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[strum(const_into_str)]
pub enum NewsKind {
    #[serde(rename = "alert.opened")]
    #[strum(serialize = "alert.opened")]
    Opened,
    #[serde(rename = "alert.rose")]
    #[strum(serialize = "alert.rose")]
    Rose,
    /// The river has really passed a level that was forecast.
    #[serde(rename = "alert.reached")]
    #[strum(serialize = "alert.reached")]
    Reached,
    #[serde(rename = "alert.fell")]
    #[strum(serialize = "alert.fell")]
    Fell,
    #[serde(rename = "alert.ended")]
    #[strum(serialize = "alert.ended")]
    Ended,
    /// The forecast that opened the alert was corrected on the same day, the values that caused the alert were
    /// excluded, or a forecaster cancelled the alert.
    #[serde(rename = "alert.withdrawn")]
    #[strum(serialize = "alert.withdrawn")]
    Withdrawn,
    /// A forecaster has acted on the alert, and its severity is as before.
    #[serde(rename = "alert.reviewed")]
    #[strum(serialize = "alert.reviewed")]
    Reviewed,
    /// A forecaster has accepted or rejected a suspect value at a gauge without an alert.
    #[serde(rename = "gauge.reviewed")]
    #[strum(serialize = "gauge.reviewed")]
    ValueReviewed,
    #[serde(rename = "bulletin.daily")]
    #[strum(serialize = "bulletin.daily")]
    Bulletin,
    /// A flood is possible, but is too unlikely or too far ahead for an alert.
    #[serde(rename = "watch.began")]
    #[strum(serialize = "watch.began")]
    WatchBegan,
    /// The watch is over, and did not become an alert.
    #[serde(rename = "watch.ended")]
    #[strum(serialize = "watch.ended")]
    WatchEnded,
    #[serde(rename = "gauge.dark")]
    #[strum(serialize = "gauge.dark")]
    Dark,
    /// A reading above an alert level is suspect. It could be a dam break.
    #[serde(rename = "gauge.suspect")]
    #[strum(serialize = "gauge.suspect")]
    Suspect,
    #[serde(rename = "gauge.back")]
    #[strum(serialize = "gauge.back")]
    Back,
    #[serde(rename = "trigger.activated")]
    #[strum(serialize = "trigger.activated")]
    Activated,
    /// The river has really passed the threshold of a stage that had fired.
    #[serde(rename = "trigger.reached")]
    #[strum(serialize = "trigger.reached")]
    TriggerReached,
    #[serde(rename = "trigger.withdrawn")]
    #[strum(serialize = "trigger.withdrawn")]
    Deactivated,
    #[serde(rename = "trigger.unknown")]
    #[strum(serialize = "trigger.unknown")]
    Unjudged,
    #[serde(rename = "trigger.back")]
    #[strum(serialize = "trigger.back")]
    Judged,
    #[serde(rename = "model.changed")]
    #[strum(serialize = "model.changed")]
    ModelChanged,
    #[serde(rename = "subscription.all_quiet")]
    #[strum(serialize = "subscription.all_quiet")]
    AllQuiet,
    #[serde(rename = "subscription.test")]
    #[strum(serialize = "subscription.test")]
    Test,
    #[serde(rename = "subscription.confirm")]
    #[strum(serialize = "subscription.confirm")]
    Confirm,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct News {
    pub kind: NewsKind,
    /// True if the news comes from a replay of a past date. Nobody should act on it.
    pub exercise: bool,
    /// True if that replay used the weather that really came, which no real forecast has.
    #[serde(default)]
    pub perfect_foresight: bool,
    pub issue_date: Option<NaiveDate>,
    /// The gauge that the news is about, or the relevant gauges of a trigger.
    pub gauges: Vec<GaugeNews>,
    pub trigger: Option<String>,
    pub stage: Option<String>,
    /// Set for `bulletin.daily`.
    #[serde(default)]
    pub bulletin: Option<Bulletin>,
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
    /// Set if `peak` is from another flow model. `confidence` and `severity` are always floodcast's own.
    #[serde(default)]
    pub model: Option<String>,
    /// For a trigger, the peak refers to the trigger's own threshold. For `watch.began`, it covers the days of the watch.
    pub peak: Option<Peak>,
    /// The peak's flows as water levels. Null if the gauge has no rating table.
    #[serde(default)]
    pub heights: Option<Heights>,
    /// From floodcast's own forecast of the first week. Null without flood maps and a population grid, and if the
    /// forecast is `unknown` or a forecaster has raised it.
    #[serde(default)]
    pub people: Option<FloodedPeople>,
    pub high_reading: Option<HighReading>,
    /// A suspect value that the forecast left out, and that no trusted value has followed yet.
    #[serde(default)]
    pub suspect: Option<Suspect>,
    pub degraded: bool,
    pub reason: Option<String>,
    /// A stable code for `reason`. It stays the same when the wording changes.
    pub reason_code: Option<String>,
    #[serde(flatten)]
    pub review: ReviewFields,
    /// The latest action of the forecaster's desk on this forecast.
    #[serde(default)]
    pub action: Option<DeskAction>,
}

impl News {
    /// Whether a week has passed since the forecast, and since any action on it. Exercises never expire.
    pub fn has_expired_by(&self, today: Date) -> bool {
        let acted_on = self.gauges.iter().filter_map(|gauge| Some(gauge.action?.at.date_naive())).max();
        let date = self.issue_date.max(acted_on).max(self.bulletin.as_ref().map(|bulletin| bulletin.date));
        !self.exercise && date.is_some_and(|date| days_between(date, today) >= ALERT_WINDOW_DAYS as i64)
    }

    pub fn new(kind: NewsKind) -> Self {
        Self {
            kind,
            exercise: false,
            perfect_foresight: false,
            issue_date: None,
            gauges: Vec::new(),
            trigger: None,
            stage: None,
            bulletin: None,
        }
    }

    /// Later news on the same topic supersedes this news. Any news supersedes an "all quiet", whose topic is empty.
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
            NewsKind::WatchBegan | NewsKind::WatchEnded => format!("watch {gauge}"),
            NewsKind::Dark | NewsKind::Back => format!("light {gauge}"),
            NewsKind::Suspect | NewsKind::ValueReviewed => format!("suspect {gauge}"),
            // It must not supersede the message that opened the alert.
            NewsKind::Reviewed => format!("review {gauge}"),
            NewsKind::TriggerReached => format!("reached {stage}"),
            NewsKind::Activated | NewsKind::Deactivated => format!("stage {stage}"),
            NewsKind::Unjudged | NewsKind::Judged => format!("judged {stage}"),
            NewsKind::Bulletin | NewsKind::ModelChanged | NewsKind::Test | NewsKind::Confirm => {
                self.kind.into_str().into()
            }
        };
        if self.exercise { format!("exercise {topic}") } else { topic }
    }
}

/// What a subscriber has been told so far, for one kind of run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubscriberState {
    /// Only the gauges that the subscriber knows to be alerting or `unknown`.
    gauges: BTreeMap<String, of_gauge::GaugeState>,
    watches: BTreeMap<String, of_watch::WatchState>,
    stages: Vec<of_trigger::StageState>,
    model: Option<String>,
    last_news_on: Option<Date>,
    /// The date of the last bulletin, and the issue date of its forecast.
    last_bulletin: Option<(Date, Date)>,
    /// The run whose held alerts the next bulletin waits for.
    bulletin_run_id: Option<i64>,
}

impl SubscriberState {
    /// The gauges that may have news even if they are now `normal`.
    pub fn followed_gauges(&self) -> impl Iterator<Item = &String> {
        self.gauges.keys().chain(self.watches.keys())
    }

    /// Reports once that the river model has changed. Version 0.1 recorded no model for a subscriber of alerts, so
    /// `previous_model`, that of the live run before this one, stands in for it.
    pub fn of_model(
        &mut self,
        model: &str,
        previous_model: Option<&str>,
        trigger: Option<&str>,
    ) -> Option<News> {
        let known = self.model.replace(model.to_owned());
        (known.as_deref().or(previous_model)? != model)
            .then(|| News { trigger: trigger.map(String::from), ..News::new(NewsKind::ModelChanged) })
    }

    /// A bulletin is due once a day, and again if the day's forecast follows one that was out of date.
    pub fn is_bulletin_due(&self, date: Date, run: &Run) -> bool {
        self.last_bulletin != Some((date, run.issue_date))
    }

    /// A bulletin waits for the holds of one run only, so that a series of runs cannot put it off.
    pub fn may_bulletin_wait_for(&mut self, run_id: i64) -> bool {
        *self.bulletin_run_id.get_or_insert(run_id) == run_id
    }

    pub fn of_bulletin(&mut self, bulletin: Bulletin) -> News {
        self.bulletin_run_id = None;
        self.last_bulletin = Some((bulletin.date, bulletin.issue_date));
        News { bulletin: Some(bulletin), ..News::new(NewsKind::Bulletin) }
    }

    /// Drops state dated after `date`. A run with a wrong clock leaves such state, which would block later news.
    pub fn forget_after(&mut self, date: Date) {
        self.gauges.values_mut().for_each(|state| state.forget_after(date));
        self.watches.values_mut().for_each(|state| state.forget_after(date));
        self.stages.iter_mut().for_each(|state| state.forget_after(date));
        self.last_news_on = self.last_news_on.map(|day| day.min(date));
    }

    /// Each stage's verdict on the last day that it was assessed.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.stages.iter().map(|stage| stage.latest).collect()
    }

    /// Dates the run's news. Adds an "all quiet" if there has been no news for a week, the subscriber knows of no
    /// alert, watch or `unknown` gauge, and every stage is not met.
    pub fn conclude(&mut self, news: &mut Vec<News>, run: &Run, wants_all_quiet: bool) {
        let last = *self.last_news_on.get_or_insert(run.issue_date);
        let is_quiet = self.followed_gauges().next().is_none()
            && self.stages.iter().all(|stage| stage.latest == Verdict::NotMet);
        if wants_all_quiet
            && is_quiet
            && news.is_empty()
            && days_between(last, run.issue_date) >= ALERT_WINDOW_DAYS as i64
        {
            news.push(News::new(NewsKind::AllQuiet));
        }
        for each in news {
            (each.exercise, each.issue_date) = (run.kind == gauges::RunKind::Replay, Some(run.issue_date));
            each.perfect_foresight = run.has_perfect_foresight();
            self.last_news_on = each.issue_date;
        }
    }
}
