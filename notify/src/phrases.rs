//! Formats news as text in the subscriber's language.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use alerts::{
    cap::escaped,
    news::{GaugeNews, News, NewsKind},
};
use gauges::Severity;

const BUILT_IN: [(&str, &str); 3] = [
    ("en", include_str!("../phrases/en.toml")),
    ("fr", include_str!("../phrases/fr.toml")),
    ("es", include_str!("../phrases/es.toml")),
];

type Language = BTreeMap<String, String>;

/// The phrase templates of each language. A phrase that a language lacks falls back to English.
#[derive(Clone)]
pub struct Phrases(BTreeMap<String, Language>);

#[derive(Debug, thiserror::Error)]
pub enum PhraseError {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("there is no phrase {0:?}")]
    UnknownPhrase(String),
    #[error("{key:?} has no {{{name}}}")]
    UnknownPlaceholder { key: String, name: String },
}

/// The error for an unsupported language. It lists the available languages.
#[derive(Debug, thiserror::Error)]
#[error("language: expected one of {}", .0.join(", "))]
pub struct UnknownLanguage(Vec<String>);

fn placeholders(phrase: &str) -> impl Iterator<Item = &str> {
    phrase.split('{').skip(1).map(|rest| rest.split_once('}').map_or("", |(name, _)| name))
}

impl Phrases {
    /// Loads the built-in phrases, and overrides them with the files in `folder`. An invalid file is skipped and
    /// reported in the warnings.
    pub fn load(folder: &Path) -> (Self, Vec<(PathBuf, PhraseError)>) {
        let (mut phrases, mut warnings) = (Self(BTreeMap::new()), Vec::new());
        for (language, text) in BUILT_IN {
            warnings.extend(phrases.add(language, text).err().map(|error| (language.into(), error)));
        }
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let Some(language) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml"))
            else {
                continue;
            };
            let added = fs::read_to_string(&path)
                .map_err(PhraseError::from)
                .and_then(|text| phrases.add(language, &text));
            warnings.extend(added.err().map(|error| (path.clone(), error)));
        }
        (phrases, warnings)
    }

    fn add(&mut self, language: &str, text: &str) -> Result<(), PhraseError> {
        let parse = toml::from_str::<Language>;
        let (english, overrides) = (parse(BUILT_IN[0].1)?, parse(text)?);
        for (key, phrase) in &overrides {
            let english_phrase = english.get(key).ok_or_else(|| PhraseError::UnknownPhrase(key.clone()))?;
            if let Some(name) =
                placeholders(phrase).find(|name| placeholders(english_phrase).all(|known| known != *name))
            {
                return Err(PhraseError::UnknownPlaceholder { key: key.clone(), name: name.to_owned() });
            }
        }
        self.0.entry(language.to_owned()).or_insert(english).extend(overrides);
        Ok(())
    }

    pub fn languages(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Returns the requested language, by default English. Fails if there are no phrases for it.
    pub fn language(&self, requested: Option<&str>) -> Result<String, UnknownLanguage> {
        let language = Some(requested.unwrap_or("en")).filter(|&language| self.0.contains_key(language));
        language.map(String::from).ok_or_else(|| UnknownLanguage(self.0.keys().cloned().collect()))
    }

    pub fn formatter<'a>(&'a self, language: &str, public_url: &'a str) -> MessageFormatter<'a> {
        MessageFormatter { phrases: self.0.get(language).unwrap_or(&self.0["en"]), public_url }
    }
}

#[derive(Clone, Copy)]
pub struct MessageFormatter<'a> {
    phrases: &'a Language,
    public_url: &'a str,
}

/// Formats a flow to about three significant digits, which is more than the accuracy of any forecast.
fn format_flow(m3s: f64) -> String {
    format!("{m3s:.*}", if m3s < 1.0 { 3 } else { usize::from(m3s < 100.0) })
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
            NewsKind::ModelChanged if news.trigger.is_none() => "model_changed_for_alerts",
            _ => key,
        };
        let suspect = first.and_then(|gauge| gauge.suspect.as_ref());
        let (date, flow_text) = suspect
            .map(|suspect| (suspect.date.to_string(), format_flow(suspect.value.into())))
            .unwrap_or_default();
        let stage = news.stage.iter().filter(|&stage| Some(stage) != news.trigger.as_ref());
        let trigger = news.trigger.iter().chain(stage).cloned().collect::<Vec<_>>().join(", ");
        let headline = self.phrase(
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
        );
        let marks =
            [("overtaken", is_overtaken), ("exercise", news.exercise)].into_iter().filter(|mark| mark.1);
        marks.fold(headline, |headline, (key, _)| self.phrase(key, &[("headline", &headline)]))
    }

    pub fn text(self, news: &News) -> String {
        let issued = news
            .issue_date
            .filter(|_| !news.gauges.is_empty())
            .map(|date| self.phrase("issued", &[("date", &date.to_string())]));
        let link =
            (news.kind != NewsKind::Confirm).then(|| self.phrase("link", &[("link", &self.link(news))]));
        news.gauges
            .iter()
            .flat_map(|gauge| self.gauge_lines(gauge))
            .chain(issued)
            .chain(news.perfect_foresight.then(|| self.phrase("perfect_foresight", &[])))
            .chain(link)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn gauge_lines(self, gauge: &GaugeNews) -> impl Iterator<Item = String> {
        let level = |years: Option<f64>, threshold_m3s: f64| {
            let key = if years.is_some() { "level_of_years" } else { "level_of_flow" };
            self.phrase(
                key,
                &[("years", &years.unwrap_or_default().to_string()), ("flow", &format_flow(threshold_m3s))],
            )
        };
        let [lat, lon] = [gauge.lat, gauge.lon].map(|degrees| format!("{degrees:.3}"));
        let reading = gauge.high_reading.map(|high| {
            let (date, flow_text) =
                (high.reading.date.to_string(), format_flow(high.reading.discharge_m3s.into()));
            self.phrase(
                "reading",
                &[
                    ("date", &date),
                    ("flow", &flow_text),
                    ("level", &level(high.return_period_years, high.threshold_m3s)),
                ],
            )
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
            reading,
            chance_within,
            chance,
            gauge.reason.as_ref().map(|reason| self.phrase("reason", &[("reason", reason)])),
            gauge.degraded.then(|| self.phrase("degraded", &[])),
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
    use super::*;

    #[test]
    fn every_language_has_the_same_phrases_and_placeholders() {
        let shape = |text| {
            let sorted = |phrase: &str| {
                placeholders(phrase).map(String::from).collect::<std::collections::BTreeSet<_>>()
            };
            toml::from_str::<Language>(text)
                .unwrap()
                .into_iter()
                .map(|(key, phrase)| (key, sorted(&phrase)))
                .collect::<Vec<_>>()
        };
        assert!(!shape(BUILT_IN[0].1).is_empty());
        assert!(BUILT_IN.iter().all(|(_, text)| shape(text) == shape(BUILT_IN[0].1)));
    }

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

    #[test]
    fn custom_phrases_are_validated_and_values_are_not_expanded() {
        let (mut phrases, _) = Phrases::load(Path::new("nowhere"));
        assert!(phrases.add("de", "place = '{river}'").unwrap_err().to_string().contains("{river}"));
        phrases.add("de", "place = '{gauge} bei {lat}'").unwrap();
        let formatter = phrases.formatter("de", "");
        assert_eq!(formatter.phrase("place", &[("gauge", "{lat}"), ("lat", "5")]), "{lat} bei 5");
        assert_eq!(formatter.phrase("event", &[]), "River flood");
    }
}
