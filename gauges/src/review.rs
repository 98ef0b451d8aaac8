//! What the forecaster's desk has decided about a gauge. It is kept beside the model's verdict, and never replaces it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Date, GaugeForecast, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ActionKind {
    Approve,
    Hold,
    Annotate,
    Raise,
    Lower,
    Cancel,
    AcceptReading,
    RejectReading,
    /// An acceptance or a rejection was taken back.
    UndoReading,
    /// A hold timed out. No person does this.
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeskAction {
    /// Its number in the desk's log.
    pub number: i64,
    pub kind: ActionKind,
    pub at: DateTime<Utc>,
}

/// A severity that a forecaster has set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// `normal` cancels the alert.
    pub severity: Severity,
    /// The model's severity in the forecast that the forecaster saw.
    pub seen_severity: Severity,
    /// The highest level that a reading had passed in that forecast.
    pub seen_reading: Option<Severity>,
    pub last_date: Date,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub last_date: Date,
}

/// The desk's state for one gauge: either when a run was issued, or after one action on that run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub model_severity: Severity,
    /// Something keeps the forecast from showing that the river is `normal`.
    pub is_in_doubt: bool,
    /// `None` for the state in which the run was issued.
    pub action: Option<DeskAction>,
    /// The reason that was given for `action`.
    pub reason: Option<String>,
    pub decision: Option<Decision>,
    pub note: Option<Note>,
    /// Until then, a new or higher alert is not sent.
    pub held_until: Option<DateTime<Utc>>,
    /// Such an alert is waiting now.
    pub is_withheld: bool,
}

impl Review {
    /// The state before any decision or hold.
    pub fn of(forecast: &GaugeForecast) -> Self {
        let is_in_doubt = forecast.severity == Severity::Unknown || forecast.reason.is_some();
        Self { model_severity: forecast.severity, is_in_doubt, ..Self::default() }
    }

    /// The severity that is issued. Cancelling an alert does not show that a river in doubt is `normal`.
    pub fn severity(&self) -> Severity {
        match self.decision {
            Some(decision) if self.is_in_doubt && !decision.severity.is_alert() => Severity::Unknown,
            Some(decision) => decision.severity,
            None => self.model_severity,
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.decision.is_some_and(|decision| !decision.severity.is_alert())
            || self.action.is_some_and(|action| action.kind == ActionKind::Cancel)
    }
}

/// What the forecaster's desk has added. The fields are flat, so that a GIS can show them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReviewFields {
    /// The model's own severity, if a forecaster has set another. Otherwise null.
    pub model_severity: Option<Severity>,
    pub forecaster_note: Option<String>,
    /// Set while the alert waits for a forecaster's review. Messages and CAP follow by this time at the latest.
    pub held_until: Option<DateTime<Utc>>,
}

impl GaugeForecast {
    pub fn review(&self) -> Option<&Review> {
        self.reviews.last()
    }

    pub fn issued_severity(&self) -> Severity {
        self.review().map_or(self.severity, Review::severity)
    }

    /// Whether the forecast's flows stand for the flood. They do not if a forecaster expects worse than the model.
    pub fn has_sure_flows(&self) -> bool {
        self.severity != Severity::Unknown
            && self.review_fields().model_severity.is_none_or(|own| own >= self.severity)
    }

    pub fn is_withheld(&self) -> bool {
        self.review().is_some_and(|review| review.is_withheld)
    }

    /// The forecast with the issued severity in place of the model's.
    pub fn as_issued(self) -> Self {
        let severity = self.issued_severity();
        Self { severity, watch: self.watch.filter(|_| !severity.is_alert()), ..self }
    }

    /// The forecast as it stood after the action with this number, or else when its run was issued.
    pub fn after_action(mut self, number: Option<i64>) -> Self {
        self.reviews.retain(|review| review.action.map(|action| action.number) <= number);
        self
    }

    pub fn review_fields(&self) -> ReviewFields {
        self.review().map_or_else(ReviewFields::default, |review| ReviewFields {
            model_severity: review.decision.map(|_| review.model_severity),
            forecaster_note: review.reason.clone().or(review.note.as_ref().map(|note| note.text.clone())),
            held_until: review.held_until,
        })
    }
}
