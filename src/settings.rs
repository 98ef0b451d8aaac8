//! `floodcast.toml`.

use std::{fs, io::ErrorKind, ops::RangeInclusive, path::Path};

use anyhow::{Context, Result};
use gauges::frequency::Distribution;
use serde::{Deserialize, Deserializer, de::Error};

pub const MEMBERS: RangeInclusive<i64> = 1..=10_000;
const ALERT_PROBABILITIES: RangeInclusive<f64> = 0.01..=0.99;

/// A misspelt key is refused, since it would otherwise leave a default quietly in force.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "alert_probability")]
    pub alert_probability: f64,
    pub distribution: Distribution,
    #[serde(deserialize_with = "members")]
    pub members: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            alert_probability: alerts::DEFAULT_PROBABILITY,
            distribution: Distribution::default(),
            members: 50,
        }
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            text => text.map_err(anyhow::Error::new).and_then(|text| Ok(toml::from_str(&text)?)),
        }
        .with_context(|| path.display().to_string())
    }
}

fn within<'de, T, D>(allowed: &RangeInclusive<T>, deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + PartialOrd + std::fmt::Display,
    D: Deserializer<'de>,
{
    let value = Some(T::deserialize(deserializer)?).filter(|value| allowed.contains(value));
    value.ok_or_else(|| {
        Error::custom(format!("expected a number from {} to {}", allowed.start(), allowed.end()))
    })
}

fn alert_probability<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    within(&ALERT_PROBABILITIES, deserializer)
}

fn members<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    Ok(within(&MEMBERS, deserializer)? as u16)
}
