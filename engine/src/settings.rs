//! `floodcast.toml`.

use std::{
    fmt::Display,
    fs, io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use alerts::desk::DeskSettings;
use croner::Cron;
use formats::flags::Flags;
use gauges::frequency::Distribution;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    ensure,
    import_options::{GridImportOptions, SeriesImportOptions},
};

pub const MEMBERS: RangeInclusive<u16> = 1..=10_000;
/// The file that `floodcast init` writes.
pub(crate) const TEMPLATE: &str = include_str!("settings.toml");

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Syntax(Box<toml::de::Error>),
    /// A syntax error that does not quote its line, which may hold a password.
    #[error("line {line}: {cause}")]
    DatabaseLine { line: usize, cause: Box<toml::de::Error> },
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
    #[error("weather: observed and simulated weather are not known when a forecast is issued")]
    ObservedWeather,
    #[error("inbox.folder: expected a folder of its own, like \"inbox\"")]
    InboxFolder,
    #[error("public_url: expected an address like \"https://floods.example.org\"")]
    PublicUrl,
    #[error("map.tile_url: expected an address with {{z}}, {{x}} and {{y}} in it")]
    TileUrl,
    #[error(transparent)]
    Cap(#[from] alerts::cap::SenderError),
}

/// A setting or an option whose value is too small or too large.
#[derive(Debug, thiserror::Error)]
#[error("{key} = {value}: expected a number from {least} to {most}")]
pub struct OutOfRange {
    key: &'static str,
    value: String,
    least: String,
    most: String,
}

pub(crate) fn within<T: PartialOrd + Display>(
    key: &'static str,
    value: T,
    allowed: RangeInclusive<T>,
) -> Result<T, OutOfRange> {
    if allowed.contains(&value) {
        return Ok(value);
    }
    let (least, most) = allowed.into_inner();
    Err(OutOfRange { key, value: value.to_string(), least: least.to_string(), most: most.to_string() })
}

/// A misspelt key is refused, because it would otherwise leave a default in force without anyone noticing.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "schedule")]
    pub schedule: Option<Cron>,
    pub database: Option<String>,
    pub keep_forecast_days: Option<u16>,
    pub deliver: bool,
    pub alert_probability: f64,
    pub watch_probability: f64,
    pub distribution: Distribution,
    pub members: u16,
    pub weather: Vec<String>,
    pub max_guessed_days: u8,
    pub desk: DeskSettings,
    pub basins: BasinSettings,
    pub inbox: InboxSettings,
    pub feeds: feeds::Options,
    pub public_url: String,
    pub api: ApiSettings,
    pub map: MapSettings,
    pub cap: alerts::cap::Sender,
    pub webhooks: notify::WebhookOptions,
    pub email: Option<notify::EmailOptions>,
}

/// A relative path starts at the project's folder.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BasinSettings {
    pub directions: Option<PathBuf>,
    pub atlas: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InboxSettings {
    pub folder: PathBuf,
    #[serde(deserialize_with = "flags")]
    pub series_options: SeriesImportOptions,
    #[serde(deserialize_with = "flags")]
    pub grid_options: GridImportOptions,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiSettings {
    pub public_reads: bool,
    /// For each key, on the paths that need a key.
    pub requests_per_minute: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapSettings {
    pub tile_url: String,
    pub tile_credit: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schedule: None,
            database: None,
            keep_forecast_days: None,
            deliver: true,
            alert_probability: alerts::DEFAULT_PROBABILITY,
            watch_probability: alerts::DEFAULT_WATCH_PROBABILITY,
            distribution: Distribution::default(),
            members: 50,
            weather: Vec::new(),
            max_guessed_days: 3,
            desk: DeskSettings::default(),
            basins: BasinSettings::default(),
            inbox: InboxSettings::default(),
            feeds: feeds::Options::default(),
            public_url: "http://127.0.0.1:8080".into(),
            api: ApiSettings::default(),
            map: MapSettings::default(),
            cap: alerts::cap::Sender::default(),
            webhooks: notify::WebhookOptions::default(),
            email: None,
        }
    }
}

impl Default for InboxSettings {
    fn default() -> Self {
        Self {
            folder: "inbox".into(),
            series_options: SeriesImportOptions::default(),
            grid_options: GridImportOptions::default(),
        }
    }
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self { public_reads: true, requests_per_minute: 60 }
    }
}

impl Settings {
    pub(crate) fn read(path: &Path) -> Result<Self, SettingsError> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => Self::parse(&text?),
        }
    }

    pub fn has_public_url(&self) -> bool {
        self.public_url != Self::default().public_url
    }

    fn parse(text: &str) -> Result<Self, SettingsError> {
        let settings: Self = toml::from_str(text).map_err(|mut error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            if text.lines().nth(line).is_some_and(|line| line.contains("postgres")) {
                error.set_input(None);
                return SettingsError::DatabaseLine { line: line + 1, cause: error.into() };
            }
            SettingsError::Syntax(error.into())
        })?;
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> Result<(), SettingsError> {
        within("alert_probability", self.alert_probability, 0.01..=0.99)?;
        within("watch_probability", self.watch_probability, 0.01..=0.99)?;
        within("keep_forecast_days", self.keep_forecast_days.unwrap_or(u16::MAX), 14..=u16::MAX)?;
        within("members", self.members, MEMBERS)?;
        within("max_guessed_days", self.max_guessed_days, 0..=7)?;
        within("desk.hold_minutes", self.desk.hold_minutes, 1..=720)?;
        within("desk.decision_days", self.desk.decision_days, 1..=7)?;
        within("feeds.history_years", self.feeds.history_years, 2..=80)?;
        within("feeds.timeout_seconds", self.feeds.timeout_seconds, 0.1..=3600.0)?;
        within("feeds.retry_seconds", self.feeds.retry_seconds, 0.0..=60.0)?;
        within("api.requests_per_minute", self.api.requests_per_minute, 1..=1_000_000)?;
        let is_hindsight = |name: &String| ["observed", "simulated"].contains(&name.as_str());
        ensure!(!self.weather.iter().any(is_hindsight), SettingsError::ObservedWeather);
        ensure!(self.inbox.folder.file_name().is_some(), SettingsError::InboxFolder);
        let is_plain = |rest: &str| {
            !rest.is_empty() && rest.chars().all(|c| c.is_ascii_graphic() && !"<>\"?#".contains(c))
        };
        let address = self.public_url.strip_prefix("https://").or(self.public_url.strip_prefix("http://"));
        ensure!(address.is_some_and(is_plain), SettingsError::PublicUrl);
        let has = |part| self.map.tile_url.contains(part);
        ensure!(
            self.map.tile_url.is_empty() || has("{z}") && has("{x}") && (has("{y}") || has("{-y}")),
            SettingsError::TileUrl
        );
        Ok(self.cap.check()?)
    }
}

/// Options that are written as they would be on the command line.
fn flags<'de, D: Deserializer<'de>, T: Flags>(deserializer: D) -> Result<T, D::Error> {
    T::from_flags(Vec::<String>::deserialize(deserializer)?.iter().map(String::as_str)).map_err(Error::custom)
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

    #[test]
    fn the_inbox_takes_the_flags_of_import() {
        let settings = Settings::parse("inbox.series_options = ['--source', 'radar', '--trace=-1']").unwrap();
        assert_eq!(
            (settings.inbox.series_options.source.as_str(), settings.inbox.series_options.read.trace),
            ("radar", Some(-1.0))
        );
        let error = Settings::parse("inbox.grid_options = ['--flow-unit', 'cfs']").unwrap_err().to_string();
        assert!(
            error.contains("grid_options") && error.contains("unexpected argument \"--flow-unit\""),
            "{error}"
        );
    }
}
