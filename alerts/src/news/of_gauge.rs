//! News of one gauge. Bad news goes out at once. Good news waits until it is clear or has held, so that a
//! river at a threshold does not flap.

use gauges::{
    Cause, Date, Gauge, GaugeForecast, Run, Severity, days_between, screening::Fault, skill::Confidence,
};
use serde::{Deserialize, Serialize};

use super::{GaugeNews, News, NewsKind};
use crate::{Alert, Ending, REOPEN_DAYS, peak};

/// A river is clearly under a level if its chance of passing is below this share of the one that alerts,
const CLEAR_CHANCE_SHARE: f64 = 1.0 / 3.0;
/// and its last reading below this share of the level.
const CLEAR_FLOW_SHARE: f64 = 0.8;

/// A gauge as one run has it.
pub struct Sight {
    pub gauge: Gauge,
    pub forecast: GaugeForecast,
    /// The one that is open on the issue date, or ends on it.
    pub alert: Option<Alert>,
    pub confidence: Confidence,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Heard {
    /// Its id and severity.
    alert: Option<(String, Severity)>,
    /// Since when the gauge has been lower than that, and the highest that it has been since.
    lower: Option<(Date, Severity)>,
    is_dark: bool,
    lit_since: Option<Date>,
    /// The highest level that the river is known to have passed during the alert.
    #[serde(default)]
    reached: Option<Severity>,
    /// The day of the suspect high reading that is in doubt.
    #[serde(default)]
    suspect_on: Option<Date>,
}

impl Sight {
    pub fn news(&self, issue_date: Date) -> GaugeNews {
        let Self { gauge, forecast, alert, confidence } = self;
        GaugeNews {
            gauge_id: gauge.id.clone(),
            name: gauge.name.clone(),
            lat: gauge.lat,
            lon: gauge.lon,
            confidence: *confidence,
            severity: forecast.severity,
            alert_id: alert.as_ref().map(|alert| alert.id.clone()),
            peak: peak(forecast, issue_date).filter(|_| forecast.severity != Severity::Unknown),
            high_reading: forecast.high_reading,
            suspect: if let Some(Cause::Suspect(suspect)) = &forecast.reason {
                Some(suspect.clone())
            } else {
                None
            },
            degraded: !forecast.degraded.is_empty(),
            reason: forecast.reason_text(),
        }
    }

    fn is_withdrawn(&self) -> bool {
        self.alert.as_ref().is_some_and(|alert| alert.ending == Some(Ending::Withdrawn))
    }

    /// The day of a suspect reading that would alert if it were true.
    fn suspect_flood_on(&self) -> Option<Date> {
        let Some(Cause::Suspect(suspect)) = &self.forecast.reason else { return None };
        let lowest = self.forecast.alert_levels().first().map_or(0.0, |level| level.discharge_m3s);
        (suspect.fault == Fault::Spike && f64::from(suspect.value) > lowest).then_some(suspect.date)
    }

    /// Of every level above its own severity, up to this one.
    fn is_clear_of(&self, severity: Severity, run: &Run) -> bool {
        let GaugeForecast { days, reading, .. } = &self.forecast;
        self.forecast
            .alert_levels()
            .iter()
            .filter(|level| level.severity > self.forecast.severity && level.severity <= severity)
            .all(|level| {
                days.iter().all(|day| {
                    day.flow.exceedance(level.discharge_m3s) < CLEAR_CHANCE_SHARE * run.alert_probability
                }) && reading.is_none_or(|reading| {
                    f64::from(reading.discharge_m3s) < CLEAR_FLOW_SHARE * level.discharge_m3s
                })
            })
    }
}

impl super::Heard {
    pub fn of_gauge(&mut self, sight: &Sight, run: &Run, min_severity: Severity) -> Vec<News> {
        let mut heard = self.gauges.remove(&sight.gauge.id).unwrap_or_default();
        let (date, is_unknown) = (run.issue_date, sight.forecast.severity == Severity::Unknown);
        let (mut about, mut kinds) = (sight.news(date), Vec::new());
        about.alert_id = about.alert_id.or(heard.alert.as_ref().map(|(id, _)| id.clone()));
        let mut news = Vec::new();
        match &sight.alert {
            // A new subscriber hears of an alert that is open, also while its gauge is dark.
            Some(open)
                if is_unknown
                    && heard.alert.is_none()
                    && open.ended_on.is_none()
                    && open.severity >= min_severity =>
            {
                heard.alert = Some((open.id.clone(), open.severity));
                let last = GaugeNews {
                    severity: open.severity,
                    peak: open.peak,
                    high_reading: open.high_reading,
                    ..about.clone()
                };
                news.push(News { gauges: vec![last], ..News::new(NewsKind::Opened) });
            }
            _ if is_unknown => {
                heard.lower = None;
                kinds.extend(heard.alert.take_if(|_| sight.is_withdrawn()).map(|_| NewsKind::Withdrawn));
            }
            _ => kinds.extend(heard.follow(sight, run, min_severity, &mut about)),
        }
        let passed =
            about.high_reading.map(|high| high.severity).filter(|&severity| severity >= min_severity);
        // A message of an alert that opens or rises gives the reading itself.
        let is_told = !news.is_empty() || matches!(kinds[..], [NewsKind::Opened | NewsKind::Rose]);
        if passed > heard.reached && heard.alert.is_some() && !is_told {
            kinds.insert(0, NewsKind::Reached);
        }
        heard.reached = heard.alert.as_ref().and(passed.max(heard.reached));
        if is_unknown {
            kinds.extend((!heard.is_dark).then_some(NewsKind::Dark));
            (heard.is_dark, heard.lit_since) = (true, None);
        } else if heard.is_dark && (*heard.lit_since.get_or_insert(date) < date || !kinds.is_empty()) {
            kinds.insert(0, NewsKind::Back);
            (heard.is_dark, heard.lit_since) = (false, None);
        }
        let suspect_on = sight.suspect_flood_on();
        if std::mem::replace(&mut heard.suspect_on, suspect_on) != suspect_on && suspect_on.is_some() {
            kinds.push(NewsKind::Suspect);
        }
        if heard != Heard::default() {
            self.gauges.insert(sight.gauge.id.clone(), heard);
        }
        news.extend(kinds.into_iter().map(|kind| News { gauges: vec![about.clone()], ..News::new(kind) }));
        news
    }
}

impl Heard {
    pub fn forget_after(&mut self, date: Date) {
        self.lower.take_if(|(since, _)| *since > date);
        self.lit_since.take_if(|since| *since > date);
    }

    fn follow(
        &mut self,
        sight: &Sight,
        run: &Run,
        min_severity: Severity,
        about: &mut GaugeNews,
    ) -> Option<NewsKind> {
        let (severity, id) = (sight.forecast.severity, about.alert_id.clone().unwrap_or_default());
        let Some((heard_id, heard)) = self.alert.clone() else {
            self.alert = (severity >= min_severity).then_some((id, severity));
            return self.alert.as_ref().map(|_| NewsKind::Opened);
        };
        if severity >= heard || severity >= min_severity && id != heard_id {
            let kind = if id == heard_id {
                (severity > heard).then_some(NewsKind::Rose)
            } else {
                Some(NewsKind::Opened)
            };
            self.reached = self.reached.filter(|_| id == heard_id);
            (self.alert, self.lower) = (Some((id, severity)), None);
            return kind;
        }
        let (since, highest) = self.lower.get_or_insert((run.issue_date, severity));
        *highest = severity.max(*highest);
        let is_withdrawn = sight.is_withdrawn();
        if !(is_withdrawn || sight.is_clear_of(heard, run)) {
            // By then an alert that has ended can no longer reopen.
            (days_between(*since, run.issue_date) >= REOPEN_DAYS).then_some(())?;
            if *highest > severity && *highest >= min_severity {
                // It has hovered at the next level down, and has yet to stay under that one.
                about.severity = *highest;
            }
        }
        self.alert = (about.severity >= min_severity).then_some((heard_id, about.severity));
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
mod tests {
    use gauges::{RunKind, Station, add_days, new_year};

    use super::*;
    use crate::severity::tests::Morning;

    /// A median for each day; NaN is dark. A median of 80 gives a warning, and one of 180 danger.
    fn told(medians: &[f32], min_severity: Severity) -> Vec<String> {
        let morning = |&median: &f32| Morning {
            lead_days: usize::from(!median.is_nan()),
            ..Morning::sound(median, 5.0)
        };
        told_of(&medians.iter().map(morning).collect::<Vec<_>>(), min_severity)
    }

    fn told_of(mornings: &[Morning], min_severity: Severity) -> Vec<String> {
        let (mut heard, mut told) = (super::super::Heard::default(), Vec::new());
        for (day, morning) in mornings.iter().enumerate() {
            let (forecast, _) = morning.assessed(day as i64, &[], &Station::default());
            let run = Run {
                kind: RunKind::Live,
                issue_date: add_days(new_year(2000), day as i64),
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
            };
            let sight =
                Sight { gauge: Gauge::default(), forecast, alert: None, confidence: Confidence::Poor };
            told.extend(
                heard
                    .of_gauge(&sight, &run, min_severity)
                    .iter()
                    .map(|news| format!("{day} {}", news.kind.name())),
            );
            assert_eq!(heard.of_gauge(&sight, &run, min_severity), [], "a repeated run is no news");
        }
        told
    }

    #[test]
    fn a_flood_is_told_once_at_each_change() {
        let flood = [10.0, 90.0, 90.0, 190.0, 190.0, 120.0, 10.0, 10.0];
        assert_eq!(
            told(&flood, Severity::Warning),
            ["1 alert.opened", "3 alert.rose", "5 alert.fell", "6 alert.ended"]
        );
        assert_eq!(told(&flood, Severity::Danger), ["3 alert.opened", "5 alert.fell"]);
    }

    #[test]
    fn a_forecast_level_is_told_again_once_the_river_passes_it() {
        let flood = [(190.0, 50.0), (190.0, 110.0), (190.0, 120.0), (190.0, 210.0), (190.0, 310.0)];
        let flood = flood.map(|(median, reading)| Morning::sound(median, reading));
        assert_eq!(
            told_of(&flood, Severity::Warning),
            ["0 alert.opened", "1 alert.reached", "3 alert.reached", "4 alert.rose"]
        );
        assert_eq!(told_of(&flood, Severity::Danger), ["0 alert.opened", "3 alert.reached", "4 alert.rose"]);
    }

    #[test]
    fn a_river_at_a_threshold_does_not_flap() {
        let hovering = [82.0, 78.0, 82.0, 78.0, 78.0, 82.0, 78.0, 78.0, 78.0];
        assert_eq!(told(&hovering, Severity::Warning), ["0 alert.opened", "8 alert.ended"]);
    }

    #[test]
    fn a_dark_gauge_ends_nothing_and_does_not_flap() {
        let dark = f32::NAN;
        assert_eq!(
            told(&[90.0, dark, 90.0, dark, dark, 90.0, 90.0], Severity::Warning),
            ["0 alert.opened", "1 gauge.dark", "6 gauge.back"]
        );
    }
}
