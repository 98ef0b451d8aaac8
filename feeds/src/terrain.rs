//! Downloads the global terrain data: HydroSHEDS and BasinATLAS.

use std::time::Duration;

use reqwest::{StatusCode, Url};

use crate::{Error, Options, Result, Service, client::no_answer, options::address};

const HYDROSHEDS: &str = "https://data.hydrosheds.org/file/hydrosheds-v1-dir";
/// The regions that have tiles of 3 arc seconds, each with its west, south, east and north edge. They overlap.
const REGIONS: [(&str, [i32; 4]); 6] = [
    ("af", [-20, -40, 60, 40]),
    ("as", [50, 0, 180, 60]),
    ("au", [90, -60, 180, 30]),
    ("eu", [-30, 10, 70, 60]),
    ("na", [-170, 0, -50, 60]),
    ("sa", [-100, -60, -30, 20]),
];

/// A ZIP archive.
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

    /// The name of the archive, and of the raster in it, without an extension.
    pub fn name(self) -> String {
        match self {
            Self::FineTile { west, south, .. } => {
                let (ns, ew) = (if south < 0 { 's' } else { 'n' }, if west < 0 { 'w' } else { 'e' });
                format!("{ns}{:02}{ew}{:03}_dir", south.abs(), west.abs())
            }
            Self::CoarseDirections => "hyd_glo_dir_30s".into(),
            Self::BasinAtlas => "BasinATLAS_Data_v10".into(),
        }
    }

    /// The limit holds both for the archive and for what is in it.
    pub fn max_bytes(self) -> u64 {
        if self == Self::BasinAtlas { 20_000_000_000 } else { 1_000_000_000 }
    }

    fn source(self, Options { urls, .. }: &Options) -> (Service, Url) {
        let (name, base) = (format!("{}.zip", self.name()), urls.hydrosheds.as_ref());
        match self {
            Self::FineTile { region, .. } => {
                (Service::Hydrosheds, address(base, HYDROSHEDS, &[&format!("{region}_dir_3s"), &name], &[]))
            }
            Self::CoarseDirections => (Service::Hydrosheds, address(base, HYDROSHEDS, &[&name], &[])),
            Self::BasinAtlas => {
                let files = "https://ndownloader.figshare.com/files";
                (Service::BasinAtlas, address(urls.basin_atlas.as_ref(), files, &["20082137"], &[]))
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
        let cause = format!("answered {} for {}.zip", reply.status(), self.name());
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
