//! The rules of the forecaster's desk: what each action does, and how long it lasts.

use chrono::{DateTime, TimeDelta, Utc};
use gauges::{
    ActionKind, Date, Decision, DeskAction, Gauge, GaugeForecast, Note, Review, Severity, add_days,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The `[desk]` table of the settings.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeskSettings {
    /// Whether a new or higher alert waits for a forecaster before it is sent.
    pub review: bool,
    pub hold_minutes: u16,
    pub decision_days: u8,
}

impl Default for DeskSettings {
    fn default() -> Self {
        Self { review: false, hold_minutes: 60, decision_days: 3 }
    }
}

impl DeskSettings {
    fn timeout(self, now: DateTime<Utc>) -> DateTime<Utc> {
        now + TimeDelta::minutes(self.hold_minutes.into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogEntry {
    #[serde(flatten)]
    pub action: DeskAction,
    /// The name of the key, or of the person at the command line. Null if a hold timed out.
    pub by: Option<String>,
    pub reason: Option<String>,
    pub gauge_id: String,
    pub gauge_name: String,
    pub alert_id: Option<String>,
    /// The run that the action was taken on. Null if it changed only the record.
    pub run_id: Option<i64>,
    pub model_severity: Option<Severity>,
    /// The issued severity after the action.
    pub severity: Option<Severity>,
    /// The first day of the values that were accepted or rejected.
    pub from: Option<chrono::NaiveDate>,
    /// Their last day. Null if they have no end.
    pub to: Option<chrono::NaiveDate>,
}

impl LogEntry {
    pub fn new(action: DeskAction, gauge: &Gauge, reason: Option<&str>) -> Self {
        Self {
            action,
            by: None,
            reason: reason.map(String::from),
            gauge_id: gauge.id.clone(),
            gauge_name: gauge.name.clone(),
            alert_id: None,
            run_id: None,
            model_severity: None,
            severity: None,
            from: None,
            to: None,
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ActionError {
    #[error("it has no open alert")]
    NoAlert,
    #[error("its alert is at {}, so it can be raised only to a higher severity", .0.into_str())]
    NotHigher(Severity),
    #[error("its alert is at {}, so it can be lowered only to a lower severity; to end it, cancel it", .0.into_str())]
    NotLower(Severity),
    #[error("raising or lowering needs a severity: warning, danger or extreme. No other action takes one")]
    InvalidSeverity,
}

/// One action at one gauge.
pub struct Request<'a> {
    pub action: DeskAction,
    pub severity: Option<Severity>,
    pub reason: Option<&'a str>,
}

/// The desk's state after an action. `open_alert` is the severity of the gauge's open alert.
pub fn act(
    forecast: &GaugeForecast,
    open_alert: Option<Severity>,
    Request { action, severity, reason }: &Request,
    settings: DeskSettings,
) -> Result<Review, ActionError> {
    use ActionKind::{Annotate, Approve, Cancel, Hold, Lower, Raise, Release};
    let decided = match (action.kind, *severity, open_alert) {
        (Approve | Hold | Annotate | Lower | Cancel, _, None) => return Err(ActionError::NoAlert),
        (Raise | Lower, Some(Severity::Unknown | Severity::Normal) | None, _) => {
            return Err(ActionError::InvalidSeverity);
        }
        (Raise, Some(to), Some(from)) if to <= from => return Err(ActionError::NotHigher(from)),
        (Lower, Some(to), Some(from)) if to >= from => return Err(ActionError::NotLower(from)),
        (Raise | Lower, to, _) => to,
        (_, Some(_), _) => return Err(ActionError::InvalidSeverity),
        (Cancel, ..) => Some(Severity::Normal),
        // An approval renews the forecaster's own severity.
        (Approve, ..) => forecast.review().and_then(|review| Some(review.decision?.severity)),
        _ => None,
    };
    let last_date = add_days(action.at.date_naive(), i64::from(settings.decision_days) - 1);
    let mut review = Review {
        action: Some(*action),
        reason: reason.map(String::from),
        ..forecast.review().cloned().unwrap_or_else(|| Review::of(forecast))
    };
    if let Some(severity) = decided {
        let (seen_severity, seen_reading) = (forecast.severity, passed(forecast));
        review.decision = (severity != seen_severity).then_some(Decision {
            severity,
            seen_severity,
            seen_reading,
            last_date,
        });
    }
    if let (Approve | Annotate | Raise | Lower | Cancel, Some(text)) = (action.kind, &review.reason) {
        review.note = Some(Note { text: text.clone(), last_date });
    }
    match action.kind {
        Hold => review.held_until = Some(settings.timeout(action.at)),
        Approve | Raise | Lower | Cancel | Release => (review.held_until, review.is_withheld) = (None, false),
        _ => {}
    }
    Ok(review)
}

fn passed(forecast: &GaugeForecast) -> Option<Severity> {
    forecast.high_reading.map(|high| high.severity)
}

/// A decision ends when the model agrees with it, and when there is worse news than the forecaster saw.
fn still_applies(decision: Decision, forecast: &GaugeForecast, date: Date) -> bool {
    let (Decision { severity, seen_severity, seen_reading, last_date }, model) =
        (decision, forecast.severity);
    let is_overtaken = if severity > seen_severity {
        model >= severity
    } else {
        model > seen_severity || model != Severity::Unknown && model <= severity
    };
    date <= last_date && !is_overtaken && passed(forecast) <= seen_reading.max(Some(severity))
}

/// The desk's state in which a new live forecast is issued, if it has any. `before` is the state in the run before,
/// and `open_alert` the severity of the alert that was open then.
pub fn at_issue(
    forecast: &GaugeForecast,
    before: Option<&Review>,
    open_alert: Option<Severity>,
    issued_at: DateTime<Utc>,
    settings: DeskSettings,
) -> Option<Review> {
    let (before, date) = (before.cloned().unwrap_or_default(), issued_at.date_naive());
    let decision = before.decision.filter(|&decision| still_applies(decision, forecast, date));
    let mut review = Review { decision, ..Review::of(forecast) };
    let severity = review.severity();
    let stays_open = severity == Severity::Unknown && open_alert.is_some() && !forecast.withdraws_alert;
    let has_alert = severity.is_alert() || stays_open;
    let is_worse = severity.is_alert() && Some(severity) > open_alert;
    // A note may explain the decision, or reassure, so it ends with the decision and with worse news.
    let is_note_valid = decision == before.decision && !is_worse && (has_alert || decision.is_some());
    review.note = before.note.filter(|note| is_note_valid && date <= note.last_date);
    if has_alert {
        // A later run never extends a hold.
        review.held_until =
            before.held_until.or((settings.review && is_worse).then(|| settings.timeout(issued_at)));
        review.is_withheld = review.held_until.is_some() && (is_worse || before.is_withheld);
    }
    (review.decision.is_some() || review.note.is_some() || review.held_until.is_some()).then_some(review)
}

#[cfg(test)]
mod tests {
    use gauges::{
        HighReading, Reading,
        Severity::{Danger, Extreme, Normal, Unknown, Warning},
    };

    use super::*;

    const REVIEW: DeskSettings = DeskSettings { review: true, hold_minutes: 60, decision_days: 3 };

    fn time(minutes: i64) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH + TimeDelta::minutes(minutes)
    }

    fn model(severity: Severity) -> GaugeForecast {
        GaugeForecast { severity, ..GaugeForecast::default() }
    }

    fn acted(from: Severity, kind: ActionKind, severity: Option<Severity>) -> Result<Review, ActionError> {
        let request =
            Request { action: DeskAction { number: 1, kind, at: time(0) }, severity, reason: Some("why") };
        act(&model(from), Some(from).filter(|from| from.is_alert()), &request, REVIEW)
    }

    /// The issued severity of a forecast that many days later.
    fn later(review: &Review, forecast: &GaugeForecast, days: i64) -> Severity {
        let settings = DeskSettings::default();
        let open_alert = Some(review.severity()).filter(|severity| severity.is_alert());
        at_issue(forecast, Some(review), open_alert, time(1440 * days), settings)
            .map_or(forecast.severity, |review| review.severity())
    }

    #[test]
    fn a_cancelled_alert_comes_back_with_worse_news_or_after_three_days() {
        let cancelled = acted(Danger, ActionKind::Cancel, None).unwrap();
        let next_day =
            [Unknown, Normal, Warning, Danger, Extreme].map(|own| later(&cancelled, &model(own), 1));
        assert_eq!(next_day, [Unknown, Normal, Normal, Normal, Extreme]);
        assert_eq!([2, 3].map(|days| later(&cancelled, &model(Danger), days)), [Normal, Danger]);
        let reading = Reading { date: Date::MIN, discharge_m3s: 1.0 };
        let high = HighReading { reading, severity: Warning, return_period_years: None, threshold_m3s: 0.5 };
        assert_eq!(
            later(&cancelled, &GaugeForecast { high_reading: Some(high), ..model(Danger) }, 1),
            Danger
        );
    }

    #[test]
    fn a_cancelled_alert_without_a_forecast_is_unknown_and_not_normal() {
        let by_reading = GaugeForecast { reason: Some(gauges::Cause::NotInRun), ..model(Warning) };
        assert_eq!(later(&acted(Warning, ActionKind::Cancel, None).unwrap(), &by_reading, 1), Unknown);
    }

    #[test]
    fn a_note_ends_with_worse_news() {
        let (noted, settings) = (acted(Warning, ActionKind::Approve, None).unwrap(), DeskSettings::default());
        let has_note =
            |own| at_issue(&model(own), Some(&noted), Some(Warning), time(1440), settings).is_some();
        assert_eq!([Unknown, Warning, Extreme].map(has_note), [true, true, false]);
    }

    #[test]
    fn a_raised_alert_lasts_through_lower_and_missing_forecasts() {
        let raised = acted(Normal, ActionKind::Raise, Some(Danger)).unwrap();
        let next_day = [Unknown, Normal, Warning, Extreme].map(|own| later(&raised, &model(own), 1));
        assert_eq!((next_day, raised.model_severity), ([Danger, Danger, Danger, Extreme], Normal));
        assert_eq!(later(&raised, &model(Normal), 3), Normal);
    }

    #[test]
    fn an_action_that_does_not_fit_the_alert_is_refused() {
        for (from, kind, to, expected) in [
            (Normal, ActionKind::Approve, None, ActionError::NoAlert),
            (Danger, ActionKind::Raise, Some(Danger), ActionError::NotHigher(Danger)),
            (Warning, ActionKind::Lower, Some(Danger), ActionError::NotLower(Warning)),
            (Danger, ActionKind::Lower, Some(Normal), ActionError::InvalidSeverity),
            (Danger, ActionKind::Approve, Some(Warning), ActionError::InvalidSeverity),
        ] {
            assert_eq!(acted(from, kind, to), Err(expected));
        }
    }

    #[test]
    fn only_a_new_or_higher_alert_is_held_and_no_run_extends_the_hold() {
        let held = |own, before, open_alert| at_issue(&model(own), before, open_alert, time(30), REVIEW);
        for (own, open_alert) in
            [(Warning, Some(Warning)), (Warning, Some(Danger)), (Normal, None), (Unknown, None)]
        {
            assert_eq!(held(own, None, open_alert), None);
        }
        let first = at_issue(&model(Warning), None, None, time(0), REVIEW).unwrap();
        for own in [Warning, Extreme, Unknown] {
            let next = held(own, Some(&first), Some(Warning)).unwrap();
            assert_eq!((next.held_until, next.is_withheld), (Some(time(60)), true));
        }
        assert_eq!(held(Normal, Some(&first), Some(Warning)), None);
    }
}
