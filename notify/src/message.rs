//! Formats news as text in the subscriber's language.

use alerts::{
    cap::escaped,
    news::{GaugeNews, News, NewsKind},
};
use gauges::{ActionKind, FloodedPeople, Severity};
use wording::RoughCount;

use crate::phrases::Language;

#[derive(Clone, Copy)]
pub struct MessageFormatter<'a> {
    pub(crate) phrases: &'a Language,
    pub(crate) public_url: &'a str,
}

/// Formats a flow to about three significant digits, which is more than the accuracy of any forecast.
pub(crate) fn format_flow(m3s: f64) -> String {
    format!("{m3s:.*}", if m3s < 1.0 { 3 } else { usize::from(m3s < 100.0) })
}

fn is_cancelled(gauge: &GaugeNews) -> bool {
    gauge.review.model_severity.is_some()
        || gauge.action.is_some_and(|action| action.kind == ActionKind::Cancel)
}

impl MessageFormatter<'_> {
    /// Fills in the placeholders of the phrase `key`. It makes one pass, so braces in a gauge's name are not
    /// expanded.
    pub fn phrase(self, key: &str, values: &[(&str, &str)]) -> String {
        let mut parts = self.phrases.get(key).map_or(key, String::as_str).split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts.filter_map(|part| part.split_once('}')).fold(start, |text, (name, rest)| {
            text + values.iter().find(|value| value.0 == name).map_or("", |value| value.1) + rest
        })
    }

    pub fn link(self, news: &News) -> String {
        if let Some(bulletin) = &news.bulletin {
            return format!("{}/bulletin?issued={}", self.public_url, bulletin.issue_date);
        }
        let date = news
            .issue_date
            .filter(|_| news.exercise)
            .map_or(String::new(), |date| format!("?issued={date}&kind=replay"));
        match &news.gauges[..] {
            [gauge] => format!("{}/gauges/{}{date}", self.public_url, escaped(&gauge.gauge_id)),
            _ => format!("{}/{date}", self.public_url),
        }
    }

    /// `key` is a kind of news, or `alert` for an ongoing alert.
    pub fn headline(self, key: &str, news: &News, is_overtaken: bool) -> String {
        let headline = news
            .bulletin
            .as_ref()
            .map_or_else(|| self.plain_headline(key, news), |own| self.bulletin_headline(own));
        let marks =
            [("overtaken", is_overtaken), ("exercise", news.exercise)].into_iter().filter(|mark| mark.1);
        marks.fold(headline, |headline, (key, _)| self.phrase(key, &[("headline", &headline)]))
    }

    fn plain_headline(self, key: &str, news: &News) -> String {
        let first = news.gauges.first();
        let high = first.and_then(|gauge| gauge.high_reading);
        let severity = match high {
            Some(high) if news.kind == NewsKind::Reached => Some(high.severity),
            _ => first.map(|gauge| gauge.severity),
        };
        let is_now = high.is_some_and(|high| Some(high.severity) == severity)
            || !severity.is_some_and(Severity::is_alert) && news.trigger.is_none();
        let peak = news.gauges.iter().filter_map(|gauge| gauge.peak).min_by_key(|peak| peak.valid_date);
        let when = match peak {
            Some(peak) if !is_now => {
                let key = if peak.probability_within.is_some() { "on_likeliest_day" } else { "on_day" };
                self.phrase(key, &[("date", &peak.valid_date.to_string())])
            }
            _ => self.phrase("now", &[]),
        };
        let until = peak.and_then(|peak| peak.within_until).map(|date| date.to_string()).unwrap_or_default();
        let key = match news.kind {
            NewsKind::Dark if first.is_some_and(|gauge| gauge.alert_id.is_some()) => "dark_in_alert",
            NewsKind::Withdrawn if first.is_some_and(is_cancelled) => "cancelled",
            NewsKind::ModelChanged if news.trigger.is_none() => "model_changed_for_alerts",
            _ => key,
        };
        let suspect = first.and_then(|gauge| gauge.suspect.as_ref());
        let (date, flow_text) = suspect
            .map(|suspect| (suspect.date.to_string(), format_flow(suspect.value.into())))
            .unwrap_or_default();
        let stage = news.stage.iter().filter(|&stage| Some(stage) != news.trigger.as_ref());
        let trigger = news.trigger.iter().chain(stage).cloned().collect::<Vec<_>>().join(", ");
        self.phrase(
            key,
            &[
                ("gauge", first.map_or("", |gauge| &gauge.name)),
                ("severity", &self.phrase(severity.map_or("", |severity| severity.into_str()), &[])),
                ("trigger", &trigger),
                ("when", &when),
                ("until", &until),
                ("date", &date),
                ("flow", &flow_text),
            ],
        )
    }

    pub fn text(self, news: &News) -> String {
        let issued = news
            .issue_date
            .filter(|_| !news.gauges.is_empty() || news.bulletin.is_some())
            .map(|date| self.phrase("issued", &[("date", &date.to_string())]));
        let link =
            (news.kind != NewsKind::Confirm).then(|| self.phrase("link", &[("link", &self.link(news))]));
        news.gauges
            .iter()
            .flat_map(|gauge| self.gauge_lines(gauge))
            .chain(news.bulletin.iter().flat_map(|bulletin| self.bulletin_lines(bulletin)))
            .chain(issued)
            .chain(news.perfect_foresight.then(|| self.phrase("perfect_foresight", &[])))
            .chain(link)
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(crate) fn level(self, years: Option<f64>, threshold_m3s: f64) -> String {
        let key = if years.is_some() { "level_of_years" } else { "level_of_flow" };
        self.phrase(
            key,
            &[("years", &years.unwrap_or_default().to_string()), ("flow", &format_flow(threshold_m3s))],
        )
    }

    pub(crate) fn reading_line(self, gauge: &GaugeNews) -> Option<String> {
        let high = gauge.high_reading?;
        let (date, flow) = (high.reading.date.to_string(), format_flow(high.reading.discharge_m3s.into()));
        let level = self.level(high.return_period_years, high.threshold_m3s);
        Some(self.phrase("reading", &[("date", &date), ("flow", &flow), ("level", &level)]))
    }

    pub(crate) fn people_sentence(self, people: FloodedPeople) -> String {
        let [likely, possible] = RoughCount::pair(people).map(|rough| match &rough {
            RoughCount::About(count) | RoughCount::AtLeast(count) => {
                self.phrase((&rough).into(), &[("count", count)])
            }
            _ => self.phrase(rough.into(), &[]),
        });
        let key = if people.possible.people.is_some() { "people" } else { "people_unmapped" };
        self.phrase(key, &[("likely", &likely), ("possible", &possible)])
    }

    /// Without an alert, a flood that is too small for the maps is no news.
    pub(crate) fn people_line(self, gauge: &GaugeNews) -> Option<String> {
        let people = gauge.people.filter(|own| own.possible.people.is_some() || gauge.severity.is_alert());
        people.map(|people| self.people_sentence(people))
    }

    /// The model's own verdict if a forecaster has set another, and the forecaster's note.
    pub(crate) fn review_lines(self, GaugeNews { review, .. }: &GaugeNews) -> [Option<String>; 2] {
        let verdict =
            |own: Severity| self.phrase("model_verdict", &[("severity", &self.phrase(own.into_str(), &[]))]);
        [
            review.model_severity.map(verdict),
            review.forecaster_note.as_ref().map(|note| self.phrase("note", &[("note", note)])),
        ]
    }

    pub(crate) fn doubt_lines(self, gauge: &GaugeNews) -> [Option<String>; 2] {
        [
            gauge.reason.as_ref().map(|reason| self.phrase("reason", &[("reason", reason)])),
            gauge.degraded.then(|| self.phrase("degraded", &[])),
        ]
    }

    fn gauge_lines(self, gauge: &GaugeNews) -> impl Iterator<Item = String> {
        let level = |years, threshold_m3s| self.level(years, threshold_m3s);
        let [lat, lon] = [gauge.lat, gauge.lon].map(|degrees| format!("{degrees:.3}"));
        let ([verdict, note], [reason, degraded]) = (self.review_lines(gauge), self.doubt_lines(gauge));
        let height = gauge.heights.map(|heights| {
            let [height, threshold] =
                [heights.q50_m, heights.threshold_m].map(|metres| format!("{metres:.2}"));
            self.phrase("height", &[("height", &height), ("threshold", &threshold)])
        });
        let chance_within = gauge.peak.and_then(|peak| {
            let (percent, until) =
                (wording::percent(peak.probability_within?), peak.within_until?.to_string());
            let level = level(peak.return_period_years, peak.threshold_m3s);
            Some(self.phrase("chance_within", &[("level", &level), ("until", &until), ("percent", &percent)]))
        });
        let chance = gauge.peak.map(|peak| {
            let percent = wording::percent(peak.probability);
            let (date, level) =
                (peak.valid_date.to_string(), level(peak.return_period_years, peak.threshold_m3s));
            self.phrase(
                "chance",
                &[
                    ("date", &date),
                    ("level", &level),
                    ("percent", &percent),
                    ("flow", &format_flow(peak.q50_m3s.into())),
                ],
            )
        });
        [
            Some(self.phrase("place", &[("gauge", &gauge.name), ("lat", &lat), ("lon", &lon)])),
            gauge.action.map(|action| self.phrase(&format!("action_{}", action.kind.into_str()), &[])),
            note,
            verdict,
            self.reading_line(gauge),
            chance_within,
            chance,
            height,
            gauge.heights.filter(|heights| heights.beyond_rating).map(|_| self.phrase("beyond_rating", &[])),
            self.people_line(gauge),
            reason,
            degraded,
            match &gauge.model {
                Some(model) => Some(self.phrase("other_model", &[("model", model)])),
                None => gauge.peak.map(|_| self.phrase(gauge.confidence.into_str(), &[])),
            },
        ]
        .into_iter()
        .flatten()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::Phrases;

    #[test]
    fn headline_says_now_or_gives_the_peak_date() {
        let (phrases, _) = Phrases::load(Path::new("nowhere"));
        let headline = |kind: NewsKind, passed: Option<&str>| {
            let high = passed.map(|severity| {
                serde_json::json!({"date": "1984-02-08", "discharge_m3s": 300, "severity": severity, "threshold_m3s": 235})
            });
            let gauge = serde_json::json!({
                "gauge_id": "f", "name": "Fulda", "lat": 51, "lon": 9, "confidence": "poor", "severity": "danger", "degraded": false,
                "peak": {"lead_days": 3, "valid_date": "1984-02-11", "q50_m3s": 300, "threshold_m3s": 292, "probability": 0.6},
                "high_reading": high,
            });
            let news = News { gauges: vec![serde_json::from_value(gauge).unwrap()], ..News::new(kind) };
            phrases.formatter("en", "").headline(kind.into_str(), &news, false)
        };
        assert_eq!(headline(NewsKind::Opened, None), "Flood alert (danger): Fulda, on 1984-02-11");
        assert_eq!(
            headline(NewsKind::Rose, Some("warning")),
            "Flood alert raised to danger: Fulda, on 1984-02-11"
        );
        assert_eq!(headline(NewsKind::Opened, Some("danger")), "Flood alert (danger): Fulda, now");
        assert_eq!(
            headline(NewsKind::Reached, Some("warning")),
            "Flood now: Fulda has passed the level for warning"
        );
    }

    #[test]
    fn a_message_says_what_each_chance_is_the_chance_of() {
        let (phrases, _) = Phrases::load(Path::new("nowhere"));
        let gauge = serde_json::json!({
            "gauge_id": "f", "name": "Fulda", "lat": 51, "lon": 9, "confidence": "poor", "severity": "warning", "degraded": false,
            "peak": {"lead_days": 3, "valid_date": "1984-02-11", "q50_m3s": 200, "threshold_m3s": 235, "probability": 0.2,
                "probability_within": 0.45, "within_until": "1984-02-15"},
        });
        let news =
            News { gauges: vec![serde_json::from_value(gauge).unwrap()], ..News::new(NewsKind::Opened) };
        let formatter = phrases.formatter("en", "");
        assert!(
            formatter.headline("alert.opened", &news, false).ends_with("Fulda, most likely on 1984-02-11")
        );
        assert!(formatter.headline("watch.began", &news, false).ends_with("possible by 1984-02-15"));
        let text = formatter.text(&news);
        assert!(
            text.contains("on any day up to 1984-02-15 is 45 %") && text.contains("on 1984-02-11: 20 %"),
            "{text}"
        );
    }

    #[test]
    fn a_message_says_if_its_replay_had_observed_weather() {
        let (phrases, _) = Phrases::load(Path::new("nowhere"));
        for perfect_foresight in [true, false] {
            let text =
                phrases.formatter("en", "").text(&News { perfect_foresight, ..News::new(NewsKind::Opened) });
            assert_eq!(text.contains(wording::PERFECT_FORESIGHT), perfect_foresight);
        }
    }

    #[test]
    fn a_change_of_model_mentions_a_backtest_only_for_a_trigger() {
        let (phrases, _) = Phrases::load(Path::new("nowhere"));
        let mentions_backtest = |trigger: Option<&str>| {
            let news = News { trigger: trigger.map(String::from), ..News::new(NewsKind::ModelChanged) };
            phrases.formatter("en", "").headline("model.changed", &news, false).contains("backtest")
        };
        assert_eq!([Some("Early action"), None].map(mentions_backtest), [true, false]);
    }
}
