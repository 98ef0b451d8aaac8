//! The `[feeds]` table of the settings.

use reqwest::Url;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub ensemble: EnsembleModel,
    pub history_years: u8,
    pub timeout_seconds: f64,
    /// The wait before the first retry. It doubles with each further retry.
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

#[derive(Clone, Copy, Debug, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(const_into_str)]
pub enum EnsembleModel {
    #[strum(serialize = "open-meteo-gefs")]
    Gefs,
    #[strum(serialize = "open-meteo-ifs")]
    Ifs,
}

/// Overrides for the base URLs of the services.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Urls {
    pub usgs: Option<BaseUrl>,
    pub nldi: Option<BaseUrl>,
    pub ea: Option<BaseUrl>,
    pub hubeau: Option<BaseUrl>,
    pub open_meteo_archive: Option<BaseUrl>,
    pub open_meteo_forecast: Option<BaseUrl>,
    pub open_meteo_ensemble: Option<BaseUrl>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(Url);

#[derive(Debug, thiserror::Error)]
#[error("expected an address that starts with http:// or https://")]
pub struct BaseUrlError;

impl TryFrom<String> for BaseUrl {
    type Error = BaseUrlError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.map(Self).ok_or(BaseUrlError)
    }
}

/// Builds a URL. Each path segment and query value is escaped, so an id cannot change the URL's structure.
pub fn address(base_url: Option<&BaseUrl>, default: &str, path: &[&str], query: &[(&str, &str)]) -> Url {
    let mut url = base_url
        .map_or_else(|| Url::parse(default).expect("the default addresses are valid"), |base| base.0.clone());
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}
