//! Downloads the global terrain data: flow directions, basin attributes, elevation, flood maps and population.

use std::{fmt, str::FromStr, time::Duration};

use reqwest::{StatusCode, Url};
use serde::{Deserialize, Serialize};

use crate::{Error, Options, Result, Service, client::no_answer, options::address};

const HYDROSHEDS: &str = "https://data.hydrosheds.org/file/hydrosheds-v1-dir";
const JRC_MAPS: &str = "https://jeodpp.jrc.ec.europa.eu/ftp/jrc-opendata/CEMS-GLOFAS/flood_hazard";
const GHS_POP: &str = "https://jeodpp.jrc.ec.europa.eu/ftp/jrc-opendata/GHSL/GHS_POP_GLOBE_R2023A/GHS_POP_E2025_GLOBE_R2023A_4326_3ss/V1-0/tiles";
const WORLDPOP: &str = "https://data.worldpop.org/GIS/Population/Global_2015_2030/R2025A";
/// The regions that have tiles of 3 arc seconds, each with its west, south, east and north edge. They overlap.
const REGIONS: [(&str, [i32; 4]); 6] = [
    ("af", [-20, -40, 60, 40]),
    ("as", [50, 0, 180, 60]),
    ("au", [90, -60, 180, 30]),
    ("eu", [-30, 10, 70, 60]),
    ("na", [-170, 0, -50, 60]),
    ("sa", [-100, -60, -30, 20]),
];

/// Three capital letters, as in ISO 3166.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountryCode([char; 3]);

impl FromStr for CountryCode {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let letters: Option<[char; 3]> = text.to_uppercase().chars().collect::<Vec<_>>().try_into().ok();
        let letters = letters.filter(|letters| letters.iter().all(char::is_ascii_uppercase));
        letters.map(Self).ok_or("expected a country's code of three letters, like JAM")
    }
}

impl fmt::Display for CountryCode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_iter(self.0))
    }
}

/// The address of one of JRC's flood maps. `tile` is like `ID211_N10_E100`.
pub fn jrc_map_url(Options { urls, .. }: &Options, tile: &str, years: u16) -> String {
    let path = [&format!("RP{years}")[..], &format!("{tile}_RP{years}_depth.tif")];
    address(urls.jrc_flood_maps.as_ref(), JRC_MAPS, &path, &[]).into()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TerrainFile {
    /// Flow directions of 3 arc seconds, for 10° by 10°.
    FineTile {
        region: &'static str,
        west: i32,
        south: i32,
    },
    /// Flow directions of 30 arc seconds, for the globe.
    CoarseDirections,
    BasinAtlas,
    /// The bounds and names of the tiles of JRC's flood maps.
    JrcTiles,
    /// Copernicus GLO-30, for 1° by 1°.
    Elevation {
        west: i32,
        south: i32,
    },
    /// GHS-POP of 2025, for 10° by 10°. Both count from 1.
    GhsPop {
        row: i32,
        column: i32,
    },
    WorldPop {
        country: CountryCode,
        year: i32,
    },
}

/// A file that is being received.
pub struct Download {
    service: Service,
    reply: reqwest::Response,
    received_bytes: u64,
    max_bytes: u64,
}

impl TerrainFile {
    /// The regions that may have the tile with this south-west corner.
    pub fn regions(west: i32, south: i32) -> impl Iterator<Item = &'static str> {
        let has_it = move |(_, edges): &(_, [i32; 4])| {
            (edges[0]..edges[2]).contains(&west) && (edges[1]..edges[3]).contains(&south)
        };
        REGIONS.into_iter().filter(has_it).map(|(name, _)| name)
    }

    /// The name of the file, and of the raster in an archive, without an extension.
    pub fn name(self) -> String {
        match self {
            Self::FineTile { west, south, .. } => {
                let (ns, ew) = (if south < 0 { 's' } else { 'n' }, if west < 0 { 'w' } else { 'e' });
                format!("{ns}{:02}{ew}{:03}_dir", south.abs(), west.abs())
            }
            Self::CoarseDirections => "hyd_glo_dir_30s".into(),
            Self::BasinAtlas => "BasinATLAS_Data_v10".into(),
            Self::JrcTiles => "tile_extents".into(),
            Self::Elevation { west, south } => {
                let (ns, ew) = (if south < 0 { 'S' } else { 'N' }, if west < 0 { 'W' } else { 'E' });
                format!("Copernicus_DSM_COG_10_{ns}{:02}_00_{ew}{:03}_00_DEM", south.abs(), west.abs())
            }
            Self::GhsPop { row, column } => {
                format!("GHS_POP_E2025_GLOBE_R2023A_4326_3ss_V1_0_R{row}_C{column}")
            }
            Self::WorldPop { country, year } => {
                format!("{}_pop_{year}_CN_100m_R2025A_v1", country.to_string().to_lowercase())
            }
        }
    }

    pub fn file_name(self) -> String {
        let extension = match self {
            Self::JrcTiles => "geojson",
            Self::Elevation { .. } | Self::WorldPop { .. } => "tif",
            _ => "zip",
        };
        format!("{}.{extension}", self.name())
    }

    /// The limit holds both for the archive and for what is in it.
    pub fn max_bytes(self) -> u64 {
        match self {
            Self::BasinAtlas | Self::WorldPop { .. } => 20_000_000_000,
            _ => 1_000_000_000,
        }
    }

    fn source(self, Options { urls, .. }: &Options) -> (Service, Url) {
        let (name, base) = (self.file_name(), urls.hydrosheds.as_ref());
        match self {
            Self::FineTile { region, .. } => {
                (Service::Hydrosheds, address(base, HYDROSHEDS, &[&format!("{region}_dir_3s"), &name], &[]))
            }
            Self::CoarseDirections => (Service::Hydrosheds, address(base, HYDROSHEDS, &[&name], &[])),
            Self::BasinAtlas => {
                let files = "https://ndownloader.figshare.com/files";
                (Service::BasinAtlas, address(urls.basin_atlas.as_ref(), files, &["20082137"], &[]))
            }
            Self::JrcTiles => (Service::Jrc, address(urls.jrc_flood_maps.as_ref(), JRC_MAPS, &[&name], &[])),
            Self::Elevation { .. } => {
                let bucket = "https://copernicus-dem-30m.s3.amazonaws.com";
                (
                    Service::CopernicusDem,
                    address(urls.copernicus_dem.as_ref(), bucket, &[&self.name(), &name], &[]),
                )
            }
            Self::GhsPop { .. } => (Service::Jrc, address(urls.ghs_pop.as_ref(), GHS_POP, &[&name], &[])),
            Self::WorldPop { country, year } => {
                let path = [&year.to_string()[..], &country.to_string(), "v1", "100m", "constrained", &name];
                (Service::WorldPop, address(urls.worldpop.as_ref(), WORLDPOP, &path, &[]))
            }
        }
    }

    /// These requests carry no key, so they may be redirected to another host. Only a pause can time out.
    pub async fn download(self, options: &Options) -> Result<Download> {
        let ((service, url), timeout) =
            (self.source(options), Duration::from_secs_f64(options.timeout_seconds));
        let http = crate::client::builder(timeout).read_timeout(timeout).build().map_err(Error::Setup)?;
        let reply =
            http.get(url).send().await.map_err(|error| Error::Failed { service, cause: no_answer(error) })?;
        let cause = format!("answered {} for {}", reply.status(), self.file_name());
        match reply.status() {
            StatusCode::OK => Ok(Download { service, reply, received_bytes: 0, max_bytes: self.max_bytes() }),
            StatusCode::NOT_FOUND => Err(Error::NotFound { service, cause }),
            _ => Err(Error::Failed { service, cause }),
        }
    }
}

impl Download {
    /// The bytes that are still to come, if the server has said so.
    pub fn announced_bytes(&self) -> Option<u64> {
        self.reply.content_length()
    }

    /// The next part, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>> {
        let service = self.service;
        let part =
            self.reply.chunk().await.map_err(|error| Error::Failed { service, cause: no_answer(error) })?;
        self.received_bytes += part.as_ref().map_or(0, |part| part.len() as u64);
        if self.received_bytes + self.announced_bytes().unwrap_or(0) > self.max_bytes {
            let cause = format!("sent a file larger than the limit of {} MB", self.max_bytes / 1_000_000);
            return Err(Error::Failed { service, cause });
        }
        Ok(part)
    }
}
