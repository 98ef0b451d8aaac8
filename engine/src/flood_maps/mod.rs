//! Each gauge's library of flood maps, and the maps that are drawn from it.

mod export;

use std::{fmt, path::PathBuf};

use formats::flood_map::{DepthMap, DepthUnit, MAX_MAP_CELLS, MapGrid};
use gauges::{Cause, Gauge, NoThresholds, RatingError, outline};
use geo::Rect;
use learn::Progress;
use serde::{Deserialize, Serialize};
use store::{Import, Store};
use terrain::FloodLibrary;
use wording::Describe;

pub use self::export::{MapChoice, export_flood_map};
use crate::{About, Project, Result, ensure, settings::within};

const MAX_MAPS: usize = 12;
const MAX_DISTANCE_KM: f64 = 200.0;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FloodMapError {
    #[error("the map lies {0:.0} km from the gauge; check the gauge and the map's projection")]
    FarFromMap(f64),
    #[error("a gauge can have up to {MAX_MAPS} flood maps")]
    TooManyMaps,
    #[error(
        "together, the gauge's maps cover more than the limit of {MAX_MAP_CELLS} cells; cut them to the same reach"
    )]
    MapsTooLarge,
    #[error("it has no flood map; add one with `floodcast import flood-map`")]
    NoFloodMap,
    #[error(
        "it has no map for so small a flood, since its smallest is that of {0}. This does not mean that no land is flooded"
    )]
    BelowSmallestMap(Flood),
    #[error("its forecast says nothing of floods: {0}")]
    UnknownFlood(String),
    #[error(
        "its maps need the flows of its return periods, which the first forecast fits; run `floodcast forecast`"
    )]
    NotCalibrated,
    #[error("its maps need the flows of its return periods, but {}", Cause::NoThresholds(.0.clone()).describe())]
    NoReturnLevels(NoThresholds),
    #[error("it has a map of a water level, which needs a rating table")]
    UnratedMap,
    #[error("a map's water level cannot be converted to a flow: {0}")]
    MapOutsideRating(RatingError),
    #[error(
        "it has a map of a real flow or level, but no flow record that relates the model's flows to the real ones"
    )]
    UncorrectedFlow,
}

/// The flood that a map shows, as it is measured at the gauge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flood {
    ReturnPeriodYears(f64),
    DischargeM3s(f64),
    LevelM(f64),
}

impl fmt::Display for Flood {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ReturnPeriodYears(years) => write!(f, "the {years}-year flood"),
            Self::DischargeM3s(flow) => write!(f, "a flow of {flow} m³/s"),
            Self::LevelM(level) => write!(f, "a level of {level} m"),
        }
    }
}

impl Flood {
    fn check(self) -> Result<()> {
        match self {
            Self::ReturnPeriodYears(years) => within("return_period_years", years, 1.01..=10_000.0),
            Self::DischargeM3s(flow) => within("discharge_m3s", flow, 0.001..=500_000.0),
            Self::LevelM(level) => within("level_m", level, -500.0..=6000.0),
        }?;
        Ok(())
    }
}

pub struct FloodMapImportOptions {
    pub file: PathBuf,
    pub gauge_id: String,
    pub flood: Flood,
    /// By default the unit that the file states, or else metres.
    pub depth_unit: Option<DepthUnit>,
}

pub(crate) async fn read(
    project: &Project,
    options: &FloodMapImportOptions,
    progress: &Progress,
) -> Result<Import> {
    let FloodMapImportOptions { file, gauge_id, flood, depth_unit } = options;
    flood.check()?;
    let (store, gauge) = (project.store().await?, project.gauge(gauge_id).await?);
    let map = DepthMap::read(file, *depth_unit)?;
    check_place(&map, &gauge).in_file(file)?;
    let mut others = stored_maps(store, &gauge).await?;
    others.retain(|(other, _)| other != flood);
    ensure!(others.len() < MAX_MAPS, FloodMapError::TooManyMaps);
    common_grid(&map, &others.into_iter().map(|(_, other)| other).collect::<Vec<_>>())?;

    let (count, deepest_m) = (map.wet_depths_m().count(), map.wet_depths_m().fold(0.0, f32::max));
    progress.note(format_args!("the map of {flood} has water in {count} cells, up to {deepest_m:.1} m deep"));
    let (geotiff, mut import) = (map.to_geotiff()?, store.begin_import().await?);
    import.put_flood_map(&gauge.id, flood, geotiff).await?;
    Ok(import)
}

fn check_place(map: &DepthMap, gauge: &Gauge) -> Result<()> {
    let [west, south, east, north] = map.bounds_deg()?;
    let area = outline::normalised(&Rect::new((west, south), (east, north)).to_polygon().into());
    let distance_km = outline::distance_km(&area, [gauge.lon, gauge.lat]);
    ensure!(distance_km < MAX_DISTANCE_KM, FloodMapError::FarFromMap(distance_km));
    Ok(())
}

async fn stored_maps(store: &Store, gauge: &Gauge) -> Result<Vec<(Flood, DepthMap)>> {
    let all = store.flood_maps(&gauge.id).await?.into_iter();
    all.map(|(flood, geotiff)| Ok((flood, DepthMap::from_geotiff(&geotiff)?))).collect()
}

fn common_grid(first: &DepthMap, others: &[DepthMap]) -> Result<MapGrid> {
    let grid = DepthMap::common_grid(first, others)?;
    ensure!(grid.cell_count() <= MAX_MAP_CELLS, FloodMapError::MapsTooLarge);
    Ok(grid)
}

/// A gauge's maps on the cells of the largest flood's map.
struct Library {
    grid: MapGrid,
    floods: FloodLibrary,
    smallest: Flood,
    largest: Flood,
}

impl Library {
    /// `size` puts the floods on one scale.
    fn new(maps: Vec<(Flood, DepthMap)>, size: impl Fn(Flood) -> Result<f64>) -> Result<Self> {
        let sized = maps.into_iter().map(|(flood, map)| Ok(((size(flood)?, flood), map)));
        let mut sized: Vec<((f64, Flood), DepthMap)> = sized.collect::<Result<_>>()?;
        sized.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0));
        let (floods, maps): (Vec<_>, Vec<_>) = sized.into_iter().unzip();
        let (first, others) = maps.split_first().ok_or(FloodMapError::NoFloodMap)?;
        let grid = common_grid(first, others)?;
        let depths = floods.iter().zip(maps).map(|(&(size, _), map)| Ok((size, map.depths_m_on(&grid)?)));
        let library = FloodLibrary::new(grid.columns, depths.collect::<Result<_>>()?);
        Ok(Self { grid, floods: library, smallest: floods[floods.len() - 1].1, largest: floods[0].1 })
    }
}
