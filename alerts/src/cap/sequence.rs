//! Which CAP messages an alert has: one from each run that assesses its gauge, and one from each action of the
//! forecaster's desk. A message never changes, so an alert that reopens is cancelled and then raised again.

use chrono::{DateTime, Utc};
use gauges::{ALERT_WINDOW_DAYS, ActionKind, Run, Severity, valid_date};

use crate::GaugeResult;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MessageId {
    pub run_id: i64,
    /// The number of the desk's action, if one caused the message.
    pub action: Option<i64>,
    pub sent_at: DateTime<Utc>,
}

impl MessageId {
    pub fn of(run: &Run, result: &GaugeResult) -> Self {
        Self {
            run_id: result.run_id,
            action: result.action.map(|action| action.number),
            sent_at: result.action.map_or(run.issued_at, |action| action.at),
        }
    }
}

#[derive(Debug)]
pub struct Message {
    pub id: MessageId,
    pub result: GaugeResult,
    /// The earlier messages that this one supersedes and that have not expired.
    pub earlier: Vec<MessageId>,
}

impl Message {
    pub fn is_cancel(&self) -> bool {
        !self.result.severity.is_alert()
    }
}

/// Returns the messages in order. `history` holds the gauge's results during an alert, each with its run.
pub fn messages<'a>(history: impl IntoIterator<Item = (&'a Run, GaugeResult)>) -> Vec<Message> {
    let (mut messages, mut active, mut in_force) = (Vec::new(), Vec::new(), None::<GaugeResult>);
    for (run, mut result) in history {
        if result.severity == Severity::Unknown && result.retraction.is_none() {
            // An action at an `unknown` gauge repeats the alert that is in force.
            let (Some(_), Some(GaugeResult { severity, peak, high_reading, .. })) = (result.action, in_force)
            else {
                continue;
            };
            result = GaugeResult { severity, peak, high_reading, ..result };
        }
        let releases_nothing = result.action.is_some_and(|action| action.kind == ActionKind::Release)
            && in_force.is_some_and(|before| !before.is_withheld);
        in_force = result.severity.is_alert().then_some(result);
        if result.is_withheld || releases_nothing {
            continue;
        }
        let (id, last) = (MessageId::of(run, &result), active.last().copied());
        active.retain(|&earlier @ (date, _)| {
            Some(earlier) == last || valid_date(date, ALERT_WINDOW_DAYS) >= result.issue_date
        });
        if result.severity.is_alert() || !active.is_empty() {
            messages.push(Message { id, result, earlier: active.iter().map(|&(_, id)| id).collect() });
        }
        if result.severity.is_alert() { active.push((result.issue_date, id)) } else { active.clear() }
    }
    messages
}
