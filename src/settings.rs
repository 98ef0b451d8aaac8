//! `floodcast.toml`.

use std::{
    fmt::Display,
    fs,
    io::ErrorKind,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use croner::Cron;
use gauges::frequency::Distribution;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    commands::import::{GridOptions, SeriesOptions},
    operation::inbox::parsed,
};

pub const MEMBERS: RangeInclusive<i64> = 1..=10_000;
/// What `floodcast init` writes.
pub const TEMPLATE: &str = include_str!("settings.toml");

/// A misspelt key is refused, since it would otherwise leave a default quietly in force.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "schedule")]
    pub schedule: Option<Cron>,
    pub database: Option<String>,
    pub keep_forecast_days: Option<u16>,
    pub deliver: bool,
    pub alert_probability: f64,
    pub distribution: Distribution,
    pub members: u16,
    pub weather: Vec<String>,
    pub max_guessed_days: u8,
    pub inbox: Inbox,
    pub feeds: feeds::Options,
    pub public_url: String,
    pub api: api::Access,
    pub map: api::MapOptions,
    pub cap: alerts::cap::Sender,
    pub webhooks: notify::WebhookOptions,
    pub email: Option<notify::EmailOptions>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inbox {
    pub folder: PathBuf,
    pub series_options: Vec<String>,
    pub grid_options: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schedule: None,
            database: None,
            keep_forecast_days: None,
            deliver: true,
            alert_probability: alerts::DEFAULT_PROBABILITY,
            distribution: Distribution::default(),
            members: 50,
            weather: Vec::new(),
            max_guessed_days: 3,
            inbox: Inbox::default(),
            feeds: feeds::Options::default(),
            public_url: "http://127.0.0.1:8080".into(),
            api: api::Access::default(),
            map: api::MapOptions::default(),
            cap: alerts::cap::Sender::default(),
            webhooks: notify::WebhookOptions::default(),
            email: None,
        }
    }
}

impl Default for Inbox {
    fn default() -> Self {
        Self { folder: "inbox".into(), series_options: Vec::new(), grid_options: Vec::new() }
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            text => text.map_err(anyhow::Error::new).and_then(|text| Self::parse(&text)),
        }
        .with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let settings: Self = toml::from_str(text).map_err(|mut error| {
            // It would quote the line, with any password in it.
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            if text.lines().nth(line).is_some_and(|line| line.contains("postgres")) {
                error.set_input(None);
                return anyhow!("line {}: {error}", line + 1);
            }
            error.into()
        })?;
        let Self { alert_probability, members, max_guessed_days, weather, inbox, feeds, .. } = &settings;
        within("alert_probability", alert_probability, &(0.01..=0.99))?;
        within("keep_forecast_days", &settings.keep_forecast_days.unwrap_or(u16::MAX), &(14..=u16::MAX))?;
        within("members", &i64::from(*members), &MEMBERS)?;
        within("max_guessed_days", max_guessed_days, &(0..=7))?;
        within("feeds.history_years", &feeds.history_years, &(2..=80))?;
        within("feeds.timeout_seconds", &feeds.timeout_seconds, &(0.1..=3600.0))?;
        within("feeds.retry_seconds", &feeds.retry_seconds, &(0.0..=60.0))?;
        ensure!(
            weather.iter().all(|name| name != "observed"),
            "weather: observed weather is not known when a forecast is issued"
        );
        ensure!(
            inbox.folder.file_name().is_some(),
            "inbox.folder: expected a folder of its own, like \"inbox\""
        );
        parsed::<SeriesOptions>(&inbox.series_options).context("inbox.series_options")?;
        parsed::<GridOptions>(&inbox.grid_options).context("inbox.grid_options")?;
        within("api.requests_per_minute", &settings.api.requests_per_minute, &(1..=1_000_000))?;
        let is_plain = |rest: &str| {
            !rest.is_empty() && rest.chars().all(|c| c.is_ascii_graphic() && !"<>\"?#".contains(c))
        };
        let address =
            settings.public_url.strip_prefix("https://").or(settings.public_url.strip_prefix("http://"));
        ensure!(
            address.is_some_and(is_plain),
            "public_url: expected an address like \"https://floods.example.org\""
        );
        settings.map.check().map_err(anyhow::Error::msg)?;
        settings.cap.check().map_err(anyhow::Error::msg)?;
        Ok(settings)
    }
}

fn within<T: PartialOrd + Display>(key: &str, value: &T, allowed: &RangeInclusive<T>) -> Result<()> {
    ensure!(
        allowed.contains(value),
        "{key} = {value}: expected a number from {} to {}",
        allowed.start(),
        allowed.end()
    );
    Ok(())
}

fn schedule<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Cron>, D::Error> {
    let refusal = |cause| {
        Error::custom(format!("expected minute, hour, day, month and weekday, like \"30 9 * * *\" ({cause})"))
    };
    let schedule: Cron = String::deserialize(deserializer)?.parse().map_err(refusal)?;
    schedule.find_next_occurrence(&chrono::DateTime::UNIX_EPOCH, false).map_err(refusal)?;
    Ok(Some(schedule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_shows_the_true_defaults() {
        let keys = TEMPLATE.lines().filter(|line| !line.starts_with("# ") && !line.starts_with("schedule"));
        let text: Vec<&str> = keys.map(|line| line.trim_start_matches('#')).collect();
        assert!(Settings::parse(&text.join("\n")).is_ok());
        let without_urls: Vec<&str> = text.into_iter().filter(|line| !line.contains("https")).collect();
        assert_eq!(
            format!("{:?}", Settings::parse(&without_urls.join("\n")).unwrap()),
            format!("{:?}", Settings::default())
        );
    }
}
