//! Draws the basin of a point from flow directions.

pub(crate) mod attributes;
mod sources;

use std::path::PathBuf;

use geo::MultiPolygon;
use learn::Progress;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use terrain::{Directions, Outlet, Snapped};
use utoipa::ToSchema;

use crate::{Error, ErrorKind, Project, Result, ensure, settings::within, terrain_cache::Cache};

/// A basin with a larger stated area is drawn on the coarse cells at once.
const MAX_FINE_KM2: f64 = 5000.0;
const HYDROSHEDS_CREDIT: &str = "HydroSHEDS version 1, © World Wildlife Fund (Lehner et al. 2008)";

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BasinError {
    #[error("more than one river is near this point. Choose one, and give its position and area:{}", list(.0))]
    AmbiguousRiver(Vec<Choice>),
    #[error(
        "no river near this point drains about {stated_km2} km². Check the position and the area, or choose one of these:{}",
        list(choices)
    )]
    NoRiverOfArea { stated_km2: f64, choices: Vec<Choice> },
    #[error(
        "the basin runs off the edge of the flow directions, so it may be far larger than the {} km² that they hold. \
         Use flow directions that cover all of it. If the basin is whole, give its position and area:{}",
        .0[0].area_km2,
        list(.0)
    )]
    BasinOffGrid(Vec<Choice>),
    #[error("a tile of HydroSHEDS does not cover the area that its name says")]
    MisplacedTile,
}

impl BasinError {
    pub fn choices(&self) -> &[Choice] {
        match self {
            Self::AmbiguousRiver(choices)
            | Self::NoRiverOfArea { choices, .. }
            | Self::BasinOffGrid(choices) => choices,
            Self::MisplacedTile => &[],
        }
    }
}

/// A place on a river, and the area that drains through it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    pub lat: f64,
    pub lon: f64,
    pub area_km2: f64,
    /// From the point that was asked for.
    pub distance_km: f64,
}

impl From<Outlet> for Choice {
    fn from(Outlet { position: [lon, lat], area_km2, distance_km, .. }: Outlet) -> Self {
        let round = |value: f64, decimals| (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals);
        Self {
            lat: round(lat, 6),
            lon: round(lon, 6),
            area_km2: round(area_km2, 3),
            distance_km: round(distance_km, 2),
        }
    }
}

/// One line for each choice.
pub fn list(choices: &[Choice]) -> String {
    let line = |Choice { lat, lon, area_km2, distance_km }: &Choice| {
        format!("\n  --lat {lat} --lon {lon} --area-km2 {area_km2}  ({distance_km} km away)")
    };
    choices.iter().map(line).collect()
}

#[derive(Clone, Debug, Default)]
pub struct BasinOptions {
    /// Longitude and latitude.
    pub position: [f64; 2],
    pub area_km2: Option<f64>,
    /// By default the file of the settings, or else HydroSHEDS.
    pub directions: Option<PathBuf>,
}

pub struct Delineation {
    pub outlet: Choice,
    pub outline: MultiPolygon,
    /// The other rivers that the point could stand for. A person must then choose.
    pub others: Vec<Choice>,
    /// Whether the outlet is the cell under the point.
    pub is_at_point: bool,
    /// The file's name, or the credit that the data set asks for.
    source: String,
}

impl Delineation {
    /// All the rivers to choose from, or none if there is only one.
    pub fn choices(&self) -> Vec<Choice> {
        if self.others.is_empty() { Vec::new() } else { [&[self.outlet], &self.others[..]].concat() }
    }

    pub fn if_unambiguous(self) -> Result<Self> {
        ensure!(self.others.is_empty(), BasinError::AmbiguousRiver(self.choices()));
        Ok(self)
    }

    /// As a GeoJSON Feature.
    pub fn feature(&self) -> Value {
        let Self { outlet: Choice { lat, lon, area_km2, distance_km }, others, source, .. } = self;
        let geometry = match &self.outline.0[..] {
            [polygon] => geojson::Geometry::new(polygon.into()),
            _ => geojson::Geometry::new((&self.outline).into()),
        };
        let properties = json!({
            "area_km2": area_km2, "lat": lat, "lon": lon, "distance_km": distance_km, "other_rivers": others, "source": source,
        });
        json!({"type": "Feature", "properties": properties, "geometry": geometry})
    }
}

/// It needs no store. A basin that may be incomplete, or does not have the stated area, is refused.
pub async fn delineate(
    project: &Project,
    options: &BasinOptions,
    progress: &Progress,
) -> Result<Delineation> {
    options.check()?;
    let of_settings = project.settings.basins.directions.as_ref().map(|path| project.folder.join(path));
    let options = BasinOptions { directions: options.directions.clone().or(of_settings), ..options.clone() };
    let cache = Cache::of(project, progress);
    tokio::task::spawn_blocking(move || options.on_best_directions(&cache))
        .await
        .map_err(std::io::Error::from)?
}

impl BasinOptions {
    pub(crate) fn check(&self) -> Result<()> {
        within("lon", self.position[0], -180.0..=180.0)?;
        within("lat", self.position[1], -90.0..=90.0)?;
        self.area_km2.map(|km2| within("area_km2", km2, gauges::POSSIBLE_AREA_KM2)).transpose()?;
        Ok(())
    }

    fn on_best_directions(&self, cache: &Cache) -> Result<Delineation> {
        let progress = &cache.progress;
        if let Some(path) = &self.directions {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return self.on(sources::of_file(path, self.position, progress)?, name, progress);
        }
        let mut small_rivers = Vec::new();
        if self.area_km2.is_none_or(|km2| km2 <= MAX_FINE_KM2)
            && let Some(fine) = sources::fine(cache, self.position)?
        {
            match self.on(fine, format!("{HYDROSHEDS_CREDIT}, 3 arc seconds"), progress) {
                Err(Error::Terrain(terrain::Error::BasinTooLarge { smaller, .. })) => small_rivers = smaller,
                // The fine tiles end at 60° N.
                Err(
                    Error::Basin(BasinError::BasinOffGrid(_)) | Error::Feed(feeds::Error::NotFound { .. }),
                ) => {}
                outcome => return outcome,
            }
        }
        let mut basin = self.on(
            sources::coarse(cache, self.position)?,
            format!("{HYDROSHEDS_CREDIT}, 30 arc seconds"),
            progress,
        )?;
        // The coarse cells can hide a small river that the point lies on.
        basin.is_at_point &= small_rivers.is_empty();
        basin.others.extend(small_rivers.into_iter().map(Choice::from));
        Ok(basin)
    }

    fn on(&self, mut directions: Directions, source: String, progress: &Progress) -> Result<Delineation> {
        let Snapped { best, others, is_at_point, has_stated_area } =
            directions.snap(self.position, self.area_km2)?;
        let basin = directions.basin(best.cell)?;
        let mut choices: Vec<Choice> = [best].into_iter().chain(others).map(Choice::from).collect();
        // The border of a global raster is too long to read, and is never a divide.
        if basin.reaches_edge && (directions.grid.is_global() || !directions.is_cut_along_divide()?) {
            ensure!(has_stated_area && self.area_km2.is_some(), BasinError::BasinOffGrid(choices));
            progress
                .warn("the basin reaches the edge of the flow directions, so a part of it may be missing");
        } else if basin.borders_no_data && self.directions.is_some() && self.area_km2.is_none() {
            progress.warn(
                "the basin borders on cells without flow directions; check that no river flows in from them",
            );
        }
        if let Some(stated_km2) = self.area_km2.filter(|_| !has_stated_area) {
            return Err(BasinError::NoRiverOfArea { stated_km2, choices }.into());
        }
        Ok(Delineation {
            outlet: choices.remove(0),
            outline: basin.outline,
            others: choices,
            is_at_point,
            source,
        })
    }
}

/// Draws the basins of gauges whose areas are known. A gauge can do without an outline, so a failure is a warning.
pub(crate) struct Outliner<'a> {
    project: &'a Project,
    directions: Option<PathBuf>,
    progress: &'a Progress,
    /// Set once a download has failed, so that the other gauges do not wait for the same failure.
    is_offline: bool,
}

impl<'a> Outliner<'a> {
    pub fn new(project: &'a Project, directions: Option<PathBuf>, progress: &'a Progress) -> Self {
        Self { project, directions, progress, is_offline: false }
    }

    pub async fn outline(&mut self, gauge: &gauges::Gauge) -> Result<Option<MultiPolygon>> {
        if self.is_offline {
            return Ok(None);
        }
        let (position, area_km2) = ([gauge.lon, gauge.lat], Some(gauge.area_km2));
        let options = BasinOptions { position, area_km2, directions: self.directions.clone() };
        match delineate(self.project, &options, self.progress).await.and_then(Delineation::if_unambiguous) {
            Ok(basin) => Ok(Some(basin.outline)),
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error @ Error::InvalidFile(_)) if self.directions.is_some() => Err(error),
            Err(error) => {
                self.is_offline = matches!(error, Error::Feed(_));
                let others = if self.is_offline { ", nor is that of any further gauge" } else { "" };
                self.progress.warn(format_args!("the basin of {} is not drawn{others}: {error}", gauge.id));
                Ok(None)
            }
        }
    }
}
