//! The phrases of each language, from the program and from the project's templates.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::MessageFormatter;

const BUILT_IN: [(&str, &str); 5] = [
    ("en", include_str!("../phrases/en.toml")),
    ("fr", include_str!("../phrases/fr.toml")),
    ("es", include_str!("../phrases/es.toml")),
    ("de", include_str!("../phrases/de.toml")),
    ("it", include_str!("../phrases/it.toml")),
];

pub(crate) type Language = BTreeMap<String, String>;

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
    fn custom_phrases_are_validated_and_values_are_not_expanded() {
        let (mut phrases, _) = Phrases::load(Path::new("nowhere"));
        assert!(phrases.add("sv", "place = '{river}'").unwrap_err().to_string().contains("{river}"));
        phrases.add("sv", "place = '{gauge} vid {lat}'").unwrap();
        let formatter = phrases.formatter("sv", "");
        assert_eq!(formatter.phrase("place", &[("gauge", "{lat}"), ("lat", "5")]), "{lat} vid 5");
        assert_eq!(formatter.phrase("event", &[]), "River flood");
    }
}
