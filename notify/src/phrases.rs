//! Putting news into words.

use std::{collections::BTreeMap, fs, path::Path};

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

/// By language. Each has every phrase, in English where it lacks its own.
#[derive(Clone)]
pub struct Phrases(BTreeMap<String, Language>);

fn blanks(phrase: &str) -> impl Iterator<Item = &str> {
    phrase.split('{').skip(1).map(|rest| rest.split_once('}').map_or("", |(name, _)| name))
}

impl Phrases {
    /// The built-in ones, with those of a folder laid over them. A wrong file is left out, and named in the warnings.
    pub fn load(folder: &Path) -> (Self, Vec<String>) {
        let (mut phrases, mut warnings) = (Self(BTreeMap::new()), Vec::new());
        for (language, text) in BUILT_IN {
            warnings.extend(phrases.add(language, text).err());
        }
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let Some(language) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml"))
            else {
                continue;
            };
            let added = fs::read_to_string(&path)
                .map_err(|error| error.to_string())
                .and_then(|text| phrases.add(language, &text));
            warnings.extend(added.err().map(|cause| format!("{} is not used: {cause}", path.display())));
        }
        (phrases, warnings)
    }

    fn add(&mut self, language: &str, text: &str) -> Result<(), String> {
        let parse = |text| toml::from_str::<Language>(text).map_err(|error| error.to_string());
        let (english, own) = (parse(BUILT_IN[0].1)?, parse(text)?);
        for (key, phrase) in &own {
            let model = english.get(key).ok_or_else(|| format!("there is no phrase {key:?}"))?;
            if let Some(name) = blanks(phrase).find(|name| blanks(model).all(|known| known != *name)) {
                return Err(format!("{key:?} has no {{{name}}}"));
            }
        }
        self.0.entry(language.to_owned()).or_insert(english).extend(own);
        Ok(())
    }

    pub fn languages(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// By default English.
    pub fn checked(&self, asked: Option<String>) -> Result<String, String> {
        let language =
            Some(asked.unwrap_or_else(|| "en".into())).filter(|language| self.0.contains_key(language));
        language.ok_or_else(|| {
            format!("language: expected one of {}", self.languages().collect::<Vec<_>>().join(", "))
        })
    }

    pub fn speaker<'a>(&'a self, language: &str, public_url: &'a str) -> Speaker<'a> {
        Speaker { phrases: self.0.get(language).unwrap_or(&self.0["en"]), public_url }
    }
}

#[derive(Clone, Copy)]
pub struct Speaker<'a> {
    phrases: &'a Language,
    public_url: &'a str,
}

/// To three figures or so, which is more than any forecast knows.
fn flow(m3s: f64) -> String {
    format!("{m3s:.*}", if m3s < 1.0 { 3 } else { usize::from(m3s < 100.0) })
}

impl Speaker<'_> {
    /// In one pass, so that braces in a gauge's name stay text.
    pub fn say(self, key: &str, values: &[(&str, &str)]) -> String {
        let mut parts = self.phrases.get(key).map_or(key, String::as_str).split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts.filter_map(|part| part.split_once('}')).fold(start, |said, (name, rest)| {
            said + values.iter().find(|value| value.0 == name).map_or("", |value| value.1) + rest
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

    /// `key` is a kind of news, or `alert` for one that goes on.
    pub fn headline(self, key: &str, news: &News, is_overtaken: bool) -> String {
        let first = news.gauges.first();
        let high = first.and_then(|gauge| gauge.high_reading);
        let severity = match high {
            Some(high) if news.kind == NewsKind::Reached => Some(high.severity),
            _ => first.map(|gauge| gauge.severity),
        };
        let is_now = high.is_some_and(|high| Some(high.severity) == severity)
            || !severity.is_some_and(Severity::is_alert) && news.trigger.is_none();
        let when = match news.gauges.iter().filter_map(|gauge| Some(gauge.peak?.valid_date)).min() {
            Some(date) if !is_now => self.say("on_day", &[("date", &date.to_string())]),
            _ => self.say("now", &[]),
        };
        let is_held = news.kind == NewsKind::Dark && first.is_some_and(|gauge| gauge.alert_id.is_some());
        let suspect = first.and_then(|gauge| gauge.suspect.as_ref());
        let (date, carried) =
            suspect.map(|own| (own.date.to_string(), flow(own.value.into()))).unwrap_or_default();
        let stage = news.stage.iter().filter(|&stage| Some(stage) != news.trigger.as_ref());
        let trigger = news.trigger.iter().chain(stage).cloned().collect::<Vec<_>>().join(", ");
        let headline = self.say(
            if is_held { "dark_in_alert" } else { key },
            &[
                ("gauge", first.map_or("", |gauge| &gauge.name)),
                ("severity", &self.say(severity.map_or("", Severity::name), &[])),
                ("trigger", &trigger),
                ("when", &when),
                ("date", &date),
                ("flow", &carried),
            ],
        );
        let marks =
            [("overtaken", is_overtaken), ("exercise", news.exercise)].into_iter().filter(|mark| mark.1);
        marks.fold(headline, |headline, (key, _)| self.say(key, &[("headline", &headline)]))
    }

    pub fn text(self, news: &News) -> String {
        let issued = news
            .issue_date
            .filter(|_| !news.gauges.is_empty())
            .map(|date| self.say("issued", &[("date", &date.to_string())]));
        let link = (news.kind != NewsKind::Confirm).then(|| self.say("link", &[("link", &self.link(news))]));
        news.gauges
            .iter()
            .flat_map(|gauge| self.of_gauge(gauge))
            .chain(issued)
            .chain(link)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn of_gauge(self, gauge: &GaugeNews) -> impl Iterator<Item = String> {
        let level = |years: Option<f64>, threshold_m3s: f64| {
            let key = if years.is_some() { "level_of_years" } else { "level_of_flow" };
            self.say(
                key,
                &[("years", &years.unwrap_or_default().to_string()), ("flow", &flow(threshold_m3s))],
            )
        };
        let [lat, lon] = [gauge.lat, gauge.lon].map(|degrees| format!("{degrees:.3}"));
        let reading = gauge.high_reading.map(|high| {
            let (date, carried) = (high.reading.date.to_string(), flow(high.reading.discharge_m3s.into()));
            self.say(
                "reading",
                &[
                    ("date", &date),
                    ("flow", &carried),
                    ("level", &level(high.return_period_years, high.threshold_m3s)),
                ],
            )
        });
        let chance = gauge.peak.map(|peak| {
            let percent = gauges::words::percent(peak.probability);
            let (date, level) =
                (peak.valid_date.to_string(), level(peak.return_period_years, peak.threshold_m3s));
            self.say(
                "chance",
                &[
                    ("date", &date),
                    ("level", &level),
                    ("percent", &percent),
                    ("flow", &flow(peak.q50_m3s.into())),
                ],
            )
        });
        [
            Some(self.say("place", &[("gauge", &gauge.name), ("lat", &lat), ("lon", &lon)])),
            reading,
            chance,
            gauge.reason.as_ref().map(|reason| self.say("reason", &[("reason", reason)])),
            gauge.degraded.then(|| self.say("degraded", &[])),
            gauge.peak.map(|_| self.say(gauge.confidence.name(), &[])),
        ]
        .into_iter()
        .flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_every_phrase_with_its_blanks() {
        let shape = |text| {
            let sorted =
                |phrase: &str| blanks(phrase).map(String::from).collect::<std::collections::BTreeSet<_>>();
            toml::from_str::<Language>(text)
                .unwrap()
                .into_iter()
                .map(|(key, phrase)| (key, sorted(&phrase)))
                .collect::<Vec<_>>()
        };
        assert!(BUILT_IN.iter().all(|(_, text)| shape(text) == shape(BUILT_IN[0].1)));
    }

    #[test]
    fn a_headline_says_now_or_the_day() {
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
            phrases.speaker("en", "").headline(kind.name(), &news, false)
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
    fn a_replaced_phrase_is_checked_and_names_stay_text() {
        let (mut phrases, _) = Phrases::load(Path::new("nowhere"));
        assert!(phrases.add("de", "place = '{river}'").unwrap_err().contains("{river}"));
        phrases.add("de", "place = '{gauge} bei {lat}'").unwrap();
        let speaker = phrases.speaker("de", "");
        assert_eq!(speaker.say("place", &[("gauge", "{lat}"), ("lat", "5")]), "{lat} bei 5");
        assert_eq!(speaker.say("event", &[]), "River flood");
    }
}
