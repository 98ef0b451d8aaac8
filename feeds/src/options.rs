//! The `[feeds]` table of the settings.

use gauges::named;
use reqwest::Url;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub ensemble: EnsembleModel,
    pub history_years: u8,
    pub timeout_seconds: f64,
    /// The first wait after a failure. Each further one is twice as long.
    pub retry_seconds: f64,
    pub(crate) urls: Urls,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ensemble: EnsembleModel::Gefs,
            history_years: 30,
            timeout_seconds: 120.0,
            retry_seconds: 2.0,
            urls: Urls::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EnsembleModel {
    Gefs,
    Ifs,
}
named!(EnsembleModel { Gefs => "open-meteo-gefs", Ifs => "open-meteo-ifs" });

/// Each is the service's own unless it is set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Urls {
    pub usgs: Option<Base>,
    pub nldi: Option<Base>,
    pub ea: Option<Base>,
    pub hubeau: Option<Base>,
    pub open_meteo_archive: Option<Base>,
    pub open_meteo_forecast: Option<Base>,
    pub open_meteo_ensemble: Option<Base>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Base(Url);

impl TryFrom<String> for Base {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.map(Self).ok_or("expected an address that starts with http:// or https://")
    }
}

/// Each part of the path and the query is escaped, so an id stays text.
pub fn address(set: Option<&Base>, default: &str, path: &[&str], query: &[(&str, &str)]) -> Url {
    let mut url = set
        .map_or_else(|| Url::parse(default).expect("the default addresses are valid"), |base| base.0.clone());
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}
