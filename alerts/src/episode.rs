//! An alert is an episode: it opens, changes severity and ends, under one id.

use chrono::NaiveDate;
use gauges::{
    ALERT_WINDOW_DAYS, DeskAction, GaugeForecast, HighReading, Review, RunKind, Severity, add_days,
    days_between,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Peak, peak};

/// An alert that comes back this soon after it ended is the same flood, and keeps its id.
pub const REOPEN_DAYS: i64 = 2;

/// What was issued for a gauge: by one run, or by one action of the forecaster's desk on that run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GaugeResult {
    pub run_id: i64,
    pub issue_date: NaiveDate,
    pub action: Option<DeskAction>,
    pub severity: Severity,
    pub peak: Option<Peak>,
    pub rarity: i64,
    pub high_reading: Option<HighReading>,
    /// Set if the alert ends because it should never have been raised.
    pub retraction: Option<Ending>,
    /// A forecaster has set the severity.
    pub is_decided: bool,
    /// The alert waits for a forecaster's review.
    pub is_withheld: bool,
}

impl GaugeResult {
    /// The run's own result, and then one for each action on it.
    pub fn all_of(run_id: i64, issue_date: NaiveDate, forecast: &GaugeForecast) -> Vec<Self> {
        let actions = forecast.reviews.iter().filter_map(|review| Some(Some(review.action?.number)));
        let result =
            |number| Self::of(run_id, issue_date, &forecast.clone().after_action(number).as_issued());
        [None].into_iter().chain(actions).map(result).collect()
    }

    /// The forecast must have its issued severity.
    pub fn of(run_id: i64, issue_date: NaiveDate, forecast: &GaugeForecast) -> Self {
        let (GaugeForecast { severity, high_reading, withdraws_alert, .. }, review) =
            (forecast, forecast.review());
        let cancelled = review.is_some_and(Review::is_cancelled).then_some(Ending::Cancelled);
        Self {
            run_id,
            issue_date,
            action: review.and_then(|review| review.action),
            severity: *severity,
            peak: peak(forecast, issue_date),
            rarity: forecast.rarity(),
            high_reading: *high_reading,
            retraction: cancelled.or((*withdraws_alert && !severity.is_alert()).then_some(Ending::Withdrawn)),
            is_decided: review.is_some_and(|review| review.decision.is_some()),
            is_withheld: forecast.is_withheld(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub run_id: i64,
    pub issue_date: NaiveDate,
    pub severity: Severity,
    /// True if a forecaster set this severity in place of the model's.
    #[serde(default)]
    pub by_forecaster: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// A forecast found the river normal.
    Normal,
    /// A later run of the same date corrected the run that opened the alert, or the values that caused the
    /// alert were excluded.
    Withdrawn,
    /// The alert came from a replay, and no date in the following week was replayed.
    Lapsed,
    /// A forecaster cancelled the alert.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Ended,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    /// The id stays the same from the day the alert opens, also after it has ended.
    pub id: String,
    pub gauge_id: String,
    pub kind: RunKind,
    /// The latest severity. An alert that has ended keeps its last one.
    pub severity: Severity,
    pub worst_severity: Severity,
    /// The issue date of the first forecast that alerted.
    pub opened_on: NaiveDate,
    /// The issue date of the latest forecast that alerted. A run that cannot assess the gauge leaves the
    /// alert open and does not change this date.
    pub confirmed_on: NaiveDate,
    pub ended_on: Option<NaiveDate>,
    pub ending: Option<Ending>,
    /// The peak in the forecast issued on `confirmed_on`.
    pub peak: Option<Peak>,
    /// Set if the river was already above an alert level on `confirmed_on` or the day before.
    pub high_reading: Option<HighReading>,
    /// Orders the alerts of one severity. It is higher the rarer and the likelier the flood is.
    #[serde(default)]
    pub rarity: i64,
    /// The opening and each change of severity, including a return to `normal`.
    pub changes: Vec<Change>,
}

impl Alert {
    /// The severity at the end of a day, if the alert was in force then.
    pub fn severity_on(&self, date: NaiveDate) -> Option<Severity> {
        let last = self.changes.iter().rfind(|change| change.issue_date <= date)?;
        Some(last.severity)
            .filter(|severity| severity.is_alert() && self.ended_on.is_none_or(|end| end > date))
    }

    /// The issue date and the id of the run that opened the alert.
    pub fn first_run(&self) -> (NaiveDate, i64) {
        (self.opened_on, self.changes.first().map_or(0, |change| change.run_id))
    }
}

/// Builds a gauge's alerts from the results of runs of one kind, sorted by issue date and then by run.
///
/// An alert's id comes from its lowest run id. Run ids only grow, so replaying an earlier date can extend an
/// alert backwards but does not rename it.
pub fn episodes(gauge_id: &str, kind: RunKind, history: &[GaugeResult]) -> Vec<Alert> {
    let mut episodes: Vec<Episode> = Vec::new();
    for (index, &judgement) in history.iter().enumerate() {
        let GaugeResult { issue_date: date, severity, retraction, .. } = judgement;
        let previous_date = history[index.saturating_sub(1)].issue_date;
        // A later result of the same date supersedes a retraction only if that result alerts.
        let mut later = history[index + 1..].iter().take_while(|next| next.issue_date == date);
        let is_superseded = later.any(|next| retraction.is_none() || next.severity.is_alert());
        if let Some(open) = episodes.last_mut().filter(|episode| episode.end.is_none()) {
            if kind == RunKind::Replay && days_between(previous_date, date) > ALERT_WINDOW_DAYS as i64 {
                open.end = Some((add_days(previous_date, ALERT_WINDOW_DAYS as i64), Ending::Lapsed));
            } else if (severity == Severity::Normal || retraction.is_some()) && !is_superseded {
                let is_corrected = open.judgements[0].issue_date == date;
                let ending =
                    retraction.unwrap_or(if is_corrected { Ending::Withdrawn } else { Ending::Normal });
                open.end = Some((date, ending));
                open.judgements.push(judgement);
            }
        }
        match episodes.last_mut() {
            _ if !severity.is_alert() => {}
            Some(episode) if episode.can_continue_on(date) => {
                episode.end = None;
                episode.judgements.push(judgement);
            }
            _ => episodes.push(Episode { judgements: vec![judgement], end: None }),
        }
    }
    episodes.iter().filter_map(|episode| episode.alert(gauge_id, kind)).collect()
}

struct Episode {
    /// The results that alerted, and those that ended the episode.
    judgements: Vec<GaugeResult>,
    end: Option<(NaiveDate, Ending)>,
}

impl Episode {
    fn can_continue_on(&self, date: NaiveDate) -> bool {
        self.end.is_none_or(|(ended_on, ending)| {
            matches!(ending, Ending::Normal | Ending::Cancelled)
                && days_between(ended_on, date) <= REOPEN_DAYS
        })
    }

    fn alert(&self, gauge_id: &str, kind: RunKind) -> Option<Alert> {
        let alerting = || self.judgements.iter().filter(|judgement| judgement.severity.is_alert());
        let (first, last) = (alerting().next()?, alerting().next_back()?);
        let change = |j: &GaugeResult| Change {
            run_id: j.run_id,
            issue_date: j.issue_date,
            severity: j.severity,
            by_forecaster: j.is_decided,
        };
        let mut changes: Vec<Change> = self.judgements.iter().map(change).collect();
        changes.dedup_by_key(|change| change.severity);
        Some(Alert {
            id: format!("{gauge_id}-{}", alerting().map(|judgement| judgement.run_id).min()?),
            gauge_id: gauge_id.to_owned(),
            kind,
            severity: last.severity,
            worst_severity: alerting().map(|judgement| judgement.severity).max()?,
            opened_on: first.issue_date,
            confirmed_on: last.issue_date,
            ended_on: self.end.map(|end| end.0),
            ending: self.end.map(|end| end.1),
            peak: last.peak,
            high_reading: last.high_reading,
            rarity: last.rarity,
            changes,
        })
    }
}

#[cfg(test)]
mod tests {
    use gauges::{
        Severity::{Danger, Normal, Unknown, Warning},
        new_year,
    };

    use super::*;

    fn day(number: i64) -> NaiveDate {
        add_days(new_year(2000), number)
    }

    /// Builds alerts from (run id, day, severity) tuples.
    fn alerts(kind: RunKind, history: &[(i64, i64, Severity)]) -> Vec<Alert> {
        let judgement = |&(run_id, number, severity): &_| GaugeResult {
            run_id,
            issue_date: day(number),
            severity,
            ..GaugeResult::default()
        };
        episodes("g", kind, &history.iter().map(judgement).collect::<Vec<_>>())
    }

    #[test]
    fn one_flood_is_one_alert_even_across_a_gap_in_the_data() {
        let history = [
            (1, 1, Normal),
            (2, 2, Warning),
            (3, 3, Danger),
            (4, 4, Unknown),
            (5, 5, Danger),
            (6, 6, Warning),
            (7, 7, Normal),
            (8, 10, Warning),
        ];
        let [first, second] = &alerts(RunKind::Live, &history)[..] else { panic!("expected two alerts") };
        assert_eq!((first.id.as_str(), first.opened_on, first.ended_on), ("g-2", day(2), Some(day(7))));
        assert_eq!(
            first.changes.iter().map(|change| change.severity).collect::<Vec<_>>(),
            [Warning, Danger, Warning, Normal]
        );
        assert_eq!((first.worst_severity, second.id.as_str(), second.ended_on), (Danger, "g-8", None));

        let during_gap = &alerts(RunKind::Live, &history[..4])[0];
        assert_eq!(
            (during_gap.severity, during_gap.confirmed_on, during_gap.ended_on),
            (Danger, day(3), None)
        );
    }

    #[test]
    fn an_alert_that_comes_back_within_two_days_is_the_same() {
        let [alert] =
            &alerts(RunKind::Live, &[(1, 1, Danger), (2, 2, Normal), (3, 3, Normal), (4, 4, Warning)])[..]
        else {
            panic!("expected one alert")
        };
        assert_eq!((alert.id.as_str(), alert.ended_on, alert.changes[1].severity), ("g-1", None, Normal));
        assert_eq!(
            [0, 1, 3, 4].map(|number| alert.severity_on(day(number))),
            [None, Some(Danger), None, Some(Warning)]
        );
    }

    #[test]
    fn replaying_an_earlier_date_keeps_the_id() {
        let alert = &alerts(RunKind::Replay, &[(2, 18, Warning), (1, 19, Danger)])[0];
        assert_eq!((alert.id.as_str(), alert.opened_on, alert.severity), ("g-1", day(18), Danger));
    }

    #[test]
    fn a_correction_keeps_an_alert_or_withdraws_it() {
        let kept = alerts(RunKind::Live, &[(1, 1, Danger), (2, 2, Normal), (3, 2, Danger)]);
        assert_eq!((kept.len(), kept[0].id.as_str(), kept[0].ending), (1, "g-1", None));
        let withdrawn = alerts(RunKind::Live, &[(1, 1, Danger), (2, 1, Normal)]);
        assert_eq!(withdrawn[0].ending, Some(Ending::Withdrawn));
    }

    #[test]
    fn only_replayed_alerts_lapse() {
        let history = [(1, 1, Warning), (2, 100, Warning)];
        assert_eq!(alerts(RunKind::Live, &history).len(), 1);
        let replayed = alerts(RunKind::Replay, &history);
        assert_eq!((replayed[0].ended_on, replayed[0].ending), (Some(day(8)), Some(Ending::Lapsed)));
        assert_eq!(replayed[1].opened_on, day(100));
    }
}
