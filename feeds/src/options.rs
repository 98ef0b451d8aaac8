//! The `[feeds]` table of the settings.

use std::collections::BTreeSet;

use reqwest::Url;
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// At least one.
    #[serde(rename = "ensemble", deserialize_with = "ensembles")]
    pub ensembles: Vec<EnsembleModel>,
    pub ensemble_route: EnsembleRoute,
    pub rain: BTreeSet<RainProduct>,
    pub glofas: bool,
    pub archived_forecasts: bool,
    pub flood_maps: bool,
    pub history_years: u8,
    pub timeout_seconds: f64,
    /// The wait before the first retry. It doubles with each further retry.
    pub retry_seconds: f64,
    pub(crate) urls: Urls,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ensembles: EnsembleModel::ALL.into(),
            ensemble_route: EnsembleRoute::Auto,
            rain: [RainProduct::Cpc].into(),
            glofas: true,
            archived_forecasts: true,
            flood_maps: true,
            history_years: 30,
            timeout_seconds: 120.0,
            retry_seconds: 2.0,
            urls: Urls::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum EnsembleModel {
    Ifs,
    Aifs,
    Gefs,
}

impl EnsembleModel {
    const ALL: [Self; 3] = [Self::Ifs, Self::Aifs, Self::Gefs];

    pub fn members(self) -> u32 {
        if self == Self::Gefs { 31 } else { 51 }
    }

    /// The name under which a project stores the members from Open-Meteo.
    pub fn open_meteo_source(self) -> &'static str {
        ["open-meteo-ifs", "open-meteo-aifs", "open-meteo-gefs"][self as usize]
    }

    /// The name for the members from the centre's own grids.
    pub fn open_data_source(self) -> &'static str {
        ["open-data-ifs", "open-data-aifs", "open-data-gefs"][self as usize]
    }
}

/// Reads names like `ifs,gefs`.
fn ensembles<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<EnsembleModel>, D::Error> {
    let names = String::deserialize(deserializer)?;
    let named = names.split(',').map(|name| gauges::parse_name(name.trim()).map_err(D::Error::custom));
    let named: Vec<EnsembleModel> = named.collect::<Result<_, _>>()?;
    Ok(EnsembleModel::ALL.into_iter().filter(|model| named.contains(model)).collect())
}

/// Where the ensembles are fetched from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EnsembleRoute {
    /// From Open-Meteo while its quota is enough, and otherwise as grids.
    Auto,
    OpenMeteo,
    Grids,
}

/// A further source of past rain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RainProduct {
    Cpc,
    Chirps,
}

impl RainProduct {
    pub const ALL: [Self; 2] = [Self::Cpc, Self::Chirps];

    /// The name under which a project stores it.
    pub fn source(self) -> &'static str {
        ["noaa-cpc", "chc-chirps"][self as usize]
    }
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
    pub open_meteo_previous_runs: Option<BaseUrl>,
    pub open_meteo_flood: Option<BaseUrl>,
    pub ecmwf: Option<BaseUrl>,
    pub gefs: Option<BaseUrl>,
    pub cpc: Option<BaseUrl>,
    pub chirps: Option<BaseUrl>,
    pub hydrosheds: Option<BaseUrl>,
    pub basin_atlas: Option<BaseUrl>,
    pub jrc_flood_maps: Option<BaseUrl>,
    pub copernicus_dem: Option<BaseUrl>,
    pub ghs_pop: Option<BaseUrl>,
    pub worldpop: Option<BaseUrl>,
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
