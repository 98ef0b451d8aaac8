//! News of one gauge. A rise in severity is sent at once. A fall is sent only when it is large or has lasted,
//! so that a river near a threshold does not cause a stream of messages.

use std::collections::BTreeMap;

use gauges::{
    ActionKind, Cause, Date, ForecastDay, Gauge, GaugeForecast, Run, Severity, days_between,
    screening::Fault, skill::Confidence,
};
use serde::{Deserialize, Serialize};
use wording::Reasons;

use super::{GaugeNews, News, NewsKind};
use crate::{Alert, Ending, Peak, REOPEN_DAYS, peak};

/// A river is clearly below a level only if its chance of passing it in the alert window is below this share of the
/// alert probability.
const CLEAR_CHANCE_SHARE: f64 = 1.0 / 3.0;
/// To be clearly below a level, the last reading must also be below this share of the level.
const CLEAR_FLOW_SHARE: f64 = 0.8;

/// A gauge and its results in one run.
pub struct GaugeSnapshot {
    pub gauge: Gauge,
    /// With its issued severity.
    pub forecast: GaugeForecast,
    /// The alert that is open on the issue date, or ends on it.
    pub alert: Option<Alert>,
    pub confidence: Confidence,
    /// By name: the forecasts of that issue date by the other models that a trigger uses.
    pub other_models: BTreeMap<String, Vec<ForecastDay>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct GaugeState {
    /// The id and severity of the alert that the subscriber was last told about.
    alert: Option<(String, Severity)>,
    /// The date since which the severity has been below that of `alert`, and the highest severity since then.
    lower: Option<(Date, Severity)>,
    /// The subscriber was told that the gauge is `unknown`.
    is_dark: bool,
    /// The date since which that gauge has had a known severity again.
    lit_since: Option<Date>,
    /// The highest level that the river is known to have passed during the alert.
    #[serde(default)]
    reached: Option<Severity>,
    /// The date of the suspect high reading that is still unresolved.
    #[serde(default)]
    suspect_on: Option<Date>,
    /// The number of the desk's latest action on the current forecast.
    #[serde(default)]
    action: Option<i64>,
}

impl GaugeSnapshot {
    pub fn news(&self, issue_date: Date) -> GaugeNews {
        let is_known = self.forecast.severity != Severity::Unknown;
        self.news_of_peak(issue_date, peak(&self.forecast, issue_date).filter(|_| is_known))
    }

    pub fn news_of_peak(&self, issue_date: Date, peak: Option<Peak>) -> GaugeNews {
        let Self { gauge, forecast, alert, confidence, .. } = self;
        GaugeNews {
            gauge_id: gauge.id.clone(),
            model: None,
            name: gauge.name.clone(),
            lat: gauge.lat,
            lon: gauge.lon,
            confidence: *confidence,
            severity: forecast.severity,
            alert_id: alert.as_ref().map(|alert| alert.id.clone()),
            peak,
            heights: peak.zip(gauge.station.rating_on(issue_date)).map(|(peak, rating)| peak.heights(rating)),
            people: forecast.people.filter(|_| forecast.has_sure_flows()),
            high_reading: forecast.high_reading,
            suspect: if let Some(Cause::Suspect(suspect)) = &forecast.reason {
                Some(suspect.clone())
            } else {
                None
            },
            degraded: !forecast.degraded.is_empty(),
            reason: forecast.reason_text(),
            reason_code: forecast.reason.as_ref().map(|cause| cause.code().into()),
            review: forecast.review_fields(),
            action: forecast.review().and_then(|review| review.action),
        }
    }

    /// For an alert that stays open at an `unknown` gauge: what its last forecast said.
    pub fn news_of_open_alert(&self, issue_date: Date, alert: &Alert) -> GaugeNews {
        let Alert { severity, peak, high_reading, .. } = *alert;
        GaugeNews { severity, high_reading, ..self.news_of_peak(issue_date, peak) }
    }

    fn is_withdrawn(&self) -> bool {
        let ending = self.alert.as_ref().and_then(|alert| alert.ending);
        matches!(ending, Some(Ending::Withdrawn | Ending::Cancelled))
    }

    /// Whether the model could not assess the gauge, whatever a forecaster has decided.
    fn is_dark(&self) -> bool {
        let model_severity = self.forecast.review().map(|review| review.model_severity);
        self.forecast.severity == Severity::Unknown || model_severity == Some(Severity::Unknown)
    }

    /// Whether a forecaster has set the severity. Such a fall is sent at once.
    fn is_decided(&self) -> bool {
        self.forecast.review().is_some_and(|review| {
            review.decision.is_some() || review.action.is_some_and(|action| action.kind == ActionKind::Lower)
        })
    }

    /// The day of a suspect reading that would alert if it were true.
    fn suspect_flood_on(&self) -> Option<Date> {
        let Some(Cause::Suspect(suspect)) = &self.forecast.reason else { return None };
        let lowest = self.forecast.levels.alerting().first().map_or(0.0, |level| level.discharge_m3s);
        (suspect.fault == Fault::Spike && f64::from(suspect.value) > lowest).then_some(suspect.date)
    }

    /// Whether the river is clearly below every level above its current severity, up to `severity`.
    fn is_clearly_below(&self, severity: Severity, run: &Run) -> bool {
        let (clear_chance, reading) =
            (CLEAR_CHANCE_SHARE * run.alert_probability, self.forecast.inputs.reading);
        self.forecast
            .levels
            .alerting()
            .iter()
            .filter(|level| level.severity > self.forecast.severity && level.severity <= severity)
            .all(|level| {
                self.forecast.chance_in_alert_window(level.discharge_m3s) < clear_chance
                    && reading.is_none_or(|reading| {
                        f64::from(reading.discharge_m3s) < CLEAR_FLOW_SHARE * level.discharge_m3s
                    })
            })
    }
}

impl super::SubscriberState {
    pub fn of_gauge(&mut self, snapshot: &GaugeSnapshot, run: &Run, min_severity: Severity) -> Vec<News> {
        let mut state = self.gauges.remove(&snapshot.gauge.id).unwrap_or_default();
        let (date, was_in_doubt) = (run.issue_date, state.is_dark || state.suspect_on.is_some());
        let mut about = snapshot.news(date);
        about.alert_id = about.alert_id.or(state.alert.as_ref().map(|(id, _)| id.clone()));
        let mut news = Vec::new();
        if snapshot.forecast.is_withheld() {
            // No message may give away an alert that waits for review.
            let severity = state.alert.as_ref().map_or(Severity::Unknown, |(_, severity)| *severity);
            let alert_id = state.alert.as_ref().map(|(id, _)| id.clone());
            about = GaugeNews { severity, alert_id, ..snapshot.news_of_peak(date, None) };
        } else {
            news = state.alert_news(snapshot, run, min_severity, &mut about);
            news.extend(state.action_news(snapshot, &about, was_in_doubt).filter(|_| news.is_empty()));
        }
        let news_of = |kind| News { gauges: vec![about.clone()], ..News::new(kind) };
        if snapshot.is_dark() {
            news.extend((!state.is_dark).then(|| news_of(NewsKind::Dark)));
            (state.is_dark, state.lit_since) = (true, None);
        } else if state.is_dark && (*state.lit_since.get_or_insert(date) < date || !news.is_empty()) {
            news.insert(0, news_of(NewsKind::Back));
            (state.is_dark, state.lit_since) = (false, None);
        }
        let suspect_on = snapshot.suspect_flood_on();
        if std::mem::replace(&mut state.suspect_on, suspect_on) != suspect_on && suspect_on.is_some() {
            news.push(news_of(NewsKind::Suspect));
        }
        if (GaugeState { action: None, ..state.clone() }) != GaugeState::default() {
            self.gauges.insert(snapshot.gauge.id.clone(), state);
        }
        news
    }

    /// A bulletin reports every fall at once. So the subscriber knows of it, and a rise back is news.
    pub fn note_fall(
        &mut self,
        GaugeSnapshot { gauge, forecast, .. }: &GaugeSnapshot,
        min_severity: Severity,
    ) {
        let (Some(state), severity) = (self.gauges.get_mut(&gauge.id), forecast.severity) else { return };
        if severity != Severity::Unknown && !forecast.is_withheld() {
            let known = state.alert.take().filter(|_| severity >= min_severity);
            state.alert = known.map(|(id, known)| (id, known.min(severity)));
            (state.lower, state.reached) = (None, state.alert.as_ref().and(state.reached));
        }
    }
}

impl GaugeState {
    pub fn has_alert(&self) -> bool {
        self.alert.is_some()
    }

    pub fn forget_after(&mut self, date: Date) {
        self.lower.take_if(|(since, _)| *since > date);
        self.lit_since.take_if(|since| *since > date);
    }

    fn alert_news(
        &mut self,
        snapshot: &GaugeSnapshot,
        run: &Run,
        min_severity: Severity,
        about: &mut GaugeNews,
    ) -> Vec<News> {
        let news_of = |kind, about| News { gauges: vec![about], ..News::new(kind) };
        let mut news = Vec::new();
        if snapshot.forecast.severity == Severity::Unknown {
            let kind = self.update_unassessed_alert(snapshot, min_severity);
            let open = snapshot.alert.as_ref().filter(|alert| alert.ended_on.is_none());
            let last =
                || open.map_or(about.clone(), |open| snapshot.news_of_open_alert(run.issue_date, open));
            news.extend(kind.map(|kind| news_of(kind, last())));
        } else if let Some(kind) = self.update_alert(snapshot, run, min_severity, about) {
            news.push(news_of(kind, about.clone()));
        }
        let passed =
            about.high_reading.map(|high| high.severity).filter(|&severity| severity >= min_severity);
        // The message for an alert that opens or rises already includes the reading.
        let includes_reading = news.iter().any(|each| matches!(each.kind, NewsKind::Opened | NewsKind::Rose));
        if passed > self.reached && self.alert.is_some() && !includes_reading {
            news.insert(0, news_of(NewsKind::Reached, about.clone()));
        }
        self.reached = self.alert.as_ref().and(passed.max(self.reached));
        news
    }

    /// An open alert can be news while its gauge is `unknown`: to a new subscriber, after a hold, or after an action.
    fn update_unassessed_alert(
        &mut self,
        snapshot: &GaugeSnapshot,
        min_severity: Severity,
    ) -> Option<NewsKind> {
        self.lower = None;
        let Some(open) = snapshot.alert.as_ref().filter(|alert| alert.ended_on.is_none()) else {
            return self.alert.take_if(|_| snapshot.is_withdrawn()).map(|_| NewsKind::Withdrawn);
        };
        let kind = match self.alert {
            None if open.severity >= min_severity => NewsKind::Opened,
            Some((_, known)) if open.severity > known => NewsKind::Rose,
            Some((_, known)) if open.severity < known && snapshot.is_decided() => NewsKind::Fell,
            _ => return None,
        };
        self.alert = (open.severity >= min_severity).then(|| (open.id.clone(), open.severity));
        Some(kind)
    }

    /// Reports an action of the desk once, to a subscriber who knows of the alert or of the doubt that it is about.
    fn action_news(
        &mut self,
        snapshot: &GaugeSnapshot,
        about: &GaugeNews,
        was_in_doubt: bool,
    ) -> Option<News> {
        let known = std::mem::replace(&mut self.action, about.action.map(|action| action.number));
        // The end of a hold is news only through the alert that it lets out.
        let action = about
            .action
            .filter(|action| Some(action.number) != known && action.kind != ActionKind::Release)?;
        let is_of_value = matches!(action.kind, ActionKind::AcceptReading | ActionKind::RejectReading);
        let (kind, severity) = match &self.alert {
            // The subscriber may still know the alert at a higher severity, while its fall has not lasted.
            Some((_, known)) if !is_of_value || snapshot.forecast.severity.is_alert() => {
                (NewsKind::Reviewed, *known)
            }
            _ if is_of_value && was_in_doubt => (NewsKind::ValueReviewed, about.severity),
            _ => return None,
        };
        Some(News { gauges: vec![GaugeNews { severity, ..about.clone() }], ..News::new(kind) })
    }

    fn update_alert(
        &mut self,
        snapshot: &GaugeSnapshot,
        run: &Run,
        min_severity: Severity,
        about: &mut GaugeNews,
    ) -> Option<NewsKind> {
        let (severity, id) = (snapshot.forecast.severity, about.alert_id.clone().unwrap_or_default());
        let Some((known_id, state)) = self.alert.clone() else {
            self.alert = (severity >= min_severity).then_some((id, severity));
            return self.alert.as_ref().map(|_| NewsKind::Opened);
        };
        if severity >= state || severity >= min_severity && id != known_id {
            let kind = if id == known_id {
                (severity > state).then_some(NewsKind::Rose)
            } else {
                Some(NewsKind::Opened)
            };
            self.reached = self.reached.filter(|_| id == known_id);
            (self.alert, self.lower) = (Some((id, severity)), None);
            return kind;
        }
        let (since, highest) = self.lower.get_or_insert((run.issue_date, severity));
        *highest = severity.max(*highest);
        let is_withdrawn = snapshot.is_withdrawn();
        if !(is_withdrawn || snapshot.is_decided() || snapshot.is_clearly_below(state, run)) {
            // Wait until an alert that has ended can no longer reopen.
            (days_between(*since, run.issue_date) >= REOPEN_DAYS).then_some(())?;
            if *highest > severity && *highest >= min_severity {
                // The river has recently been at a level in between, so report that level for now.
                about.severity = *highest;
            }
        }
        self.alert = (about.severity >= min_severity).then_some((known_id, about.severity));
        self.lower = None;
        Some(if is_withdrawn {
            NewsKind::Withdrawn
        } else if about.severity.is_alert() {
            NewsKind::Fell
        } else {
            NewsKind::Ended
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use gauges::{RunKind, Station, add_days, new_year};

    use super::*;
    use crate::{severity::tests::RunInputs, trigger::tests::independent_days};

    pub fn run_on(day: i64) -> Run {
        Run {
            kind: RunKind::Live,
            issue_date: add_days(new_year(2000), day),
            issued_at: chrono::DateTime::UNIX_EPOCH,
            model: String::new(),
            weather: String::new(),
            weather_model: None,
            members: 1,
            seed: 0,
            assimilation: true,
            alert_probability: 0.3,
            complete: true,
            degraded_gauges: 0,
        }
    }

    pub fn snapshot_of(forecast: GaugeForecast) -> GaugeSnapshot {
        GaugeSnapshot {
            gauge: Gauge::default(),
            forecast,
            alert: None,
            confidence: Confidence::Poor,
            other_models: BTreeMap::new(),
        }
    }

    /// The news for one forecast median a day. NaN means no forecast, 80 gives `warning` and 180 `danger`.
    fn news_for_medians(medians: &[f32], min_severity: Severity) -> Vec<String> {
        let run_inputs = |&median: &f32| RunInputs {
            lead_days: usize::from(!median.is_nan()),
            ..RunInputs::complete(median, 5.0)
        };
        news_for_runs(&medians.iter().map(run_inputs).collect::<Vec<_>>(), min_severity)
    }

    fn news_for_runs(runs: &[RunInputs], min_severity: Severity) -> Vec<String> {
        let (mut state, mut lines) = (super::super::SubscriberState::default(), Vec::new());
        for (day, run_inputs) in runs.iter().enumerate() {
            let (forecast, _) = run_inputs.assessed(day as i64, &[], &Station::default());
            let (run, snapshot) = (run_on(day as i64), snapshot_of(forecast));
            lines.extend(
                state
                    .of_gauge(&snapshot, &run, min_severity)
                    .iter()
                    .map(|news| format!("{day} {}", news.kind.into_str())),
            );
            assert_eq!(state.of_gauge(&snapshot, &run, min_severity), [], "a repeated run is no news");
        }
        lines
    }

    #[test]
    fn each_change_of_severity_is_reported_once() {
        let flood = [10.0, 90.0, 90.0, 190.0, 190.0, 120.0, 10.0, 10.0];
        assert_eq!(
            news_for_medians(&flood, Severity::Warning),
            ["1 alert.opened", "3 alert.rose", "5 alert.fell", "6 alert.ended"]
        );
        assert_eq!(news_for_medians(&flood, Severity::Danger), ["3 alert.opened", "5 alert.fell"]);
    }

    #[test]
    fn a_forecast_level_is_reported_again_when_a_reading_passes_it() {
        let flood = [(190.0, 50.0), (190.0, 110.0), (190.0, 120.0), (190.0, 210.0), (190.0, 310.0)];
        let flood = flood.map(|(median, reading)| RunInputs::complete(median, reading));
        assert_eq!(
            news_for_runs(&flood, Severity::Warning),
            ["0 alert.opened", "1 alert.reached", "3 alert.reached", "4 alert.rose"]
        );
        assert_eq!(
            news_for_runs(&flood, Severity::Danger),
            ["0 alert.opened", "3 alert.reached", "4 alert.rose"]
        );
    }

    #[test]
    fn a_river_near_a_threshold_opens_only_one_alert() {
        let hovering = [82.0, 78.0, 82.0, 78.0, 78.0, 82.0, 78.0, 78.0, 78.0];
        assert_eq!(news_for_medians(&hovering, Severity::Warning), ["0 alert.opened", "8 alert.ended"]);
    }

    #[test]
    fn a_river_is_clearly_lower_only_if_the_chance_of_the_whole_week_is_low() {
        let (normal, _) = RunInputs::complete(10.0, 5.0).assessed(0, &[], &Station::default());
        let is_clear = |median| {
            let forecast = GaugeForecast { days: independent_days(&[median; 7]), ..normal.clone() };
            snapshot_of(forecast).is_clearly_below(Severity::Warning, &run_on(0))
        };
        // The chances on one day are 1 % and 4 %.
        assert_eq!([51.0, 54.0].map(is_clear), [true, false]);
    }

    #[test]
    fn missing_forecasts_keep_the_alert_open_and_are_reported_once() {
        let missing = f32::NAN;
        assert_eq!(
            news_for_medians(&[90.0, missing, 90.0, missing, missing, 90.0, 90.0], Severity::Warning),
            ["0 alert.opened", "1 gauge.dark", "6 gauge.back"]
        );
    }
}
