//! Each gauge's library of flood maps, and the maps that are drawn from it.

mod export;

use std::{fmt, mem::discriminant, path::PathBuf};

use formats::flood_map::{DepthMap, DepthUnit, MAX_MAP_CELLS, MapGrid};
use gauges::{Cause, Date, Gauge, NoThresholds, RatingError, outline};
use geo::Rect;
use learn::Progress;
use serde::{Deserialize, Serialize};
use store::{Import, Store};
use terrain::FloodLibrary;
use wording::Describe;

pub use self::export::{MapChoice, export_flood_map};
use crate::{About, Project, Result, ensure, settings::within};

const MAX_MAPS: usize = 12;
/// A larger flood's map must have at least this share of the wet cells of a smaller flood's.
const MIN_WET_SHARE: f64 = 0.95;
/// A map may be cut to its own water, so this share of the next larger flood may lie outside it.
const MAX_OUTSIDE_SHARE: f64 = 0.2;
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
    #[error(
        "the map of {larger} has less water than that of {smaller}; check which flood each shows, and that both cover the same reach"
    )]
    ContradictingMaps { smaller: Flood, larger: Flood },
    #[error(
        "much of the water in the map of {larger} lies outside the map of {smaller}; cut both to the same reach"
    )]
    DifferentReaches { smaller: Flood, larger: Flood },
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
    #[error("a map of a water level needs a rating table")]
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
    if let Flood::LevelM(level_m) = *flood {
        rated_m3s(&gauge, level_m, Date::MAX)?;
    }
    let mut all = stored_maps(store, &gauge).await?;
    all.retain(|(other, _)| other != flood);
    ensure!(all.len() < MAX_MAPS, FloodMapError::TooManyMaps);
    let (count, deepest_m) = (map.wet_depths_m().count(), map.wet_depths_m().fold(0.0, f32::max));
    let geotiff = map.to_geotiff()?;
    // Maps of another kind can be compared only once the gauge has its thresholds, so an export checks them.
    all.retain(|(other, _)| discriminant(other) == discriminant(flood));
    all.push((*flood, map));
    Library::new(
        all,
        |(Flood::ReturnPeriodYears(size) | Flood::DischargeM3s(size) | Flood::LevelM(size))| Ok(size),
    )?;

    progress.note(format_args!("the map of {flood} has water in {count} cells, up to {deepest_m:.1} m deep"));
    let mut import = store.begin_import().await?;
    import.put_flood_map(&gauge.id, flood, geotiff).await?;
    Ok(import)
}

/// Deletes all flood maps of a gauge.
pub async fn remove(project: &Project, gauge_id: &str) -> Result<()> {
    Ok(project.store().await?.remove_flood_maps(&project.gauge(gauge_id).await?.id).await?)
}

fn rated_m3s(gauge: &Gauge, level_m: f64, date: Date) -> Result<f64, FloodMapError> {
    let rating = gauge.station.rating_on(date).ok_or(FloodMapError::UnratedMap)?;
    rating.discharge_m3s(level_m).map_err(FloodMapError::MapOutsideRating)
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

/// Both maps are on one grid, and are NaN outside their own rasters. Without this check, the land that a map leaves out
/// would be shown as dry.
fn check_pair((smaller, smaller_m): (Flood, &[f32]), (larger, larger_m): (Flood, &[f32])) -> Result<()> {
    let [smaller_wet, larger_wet] =
        [smaller_m, larger_m].map(|all| all.iter().filter(|&&depth_m| depth_m > 0.0).count() as f64);
    ensure!(larger_wet >= MIN_WET_SHARE * smaller_wet, FloodMapError::ContradictingMaps { smaller, larger });
    let outside =
        smaller_m.iter().zip(larger_m).filter(|&(smaller_m, &larger_m)| smaller_m.is_nan() && larger_m > 0.0);
    ensure!(
        outside.count() as f64 <= MAX_OUTSIDE_SHARE * larger_wet,
        FloodMapError::DifferentReaches { smaller, larger }
    );
    Ok(())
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
        let grid = DepthMap::common_grid(first, others)?;
        ensure!(grid.cell_count() <= MAX_MAP_CELLS, FloodMapError::MapsTooLarge);
        let depths: Vec<Vec<f32>> =
            maps.into_iter().map(|map| map.depths_m_on(&grid)).collect::<formats::Result<_>>()?;
        for ([(_, larger), (_, smaller)], [larger_m, smaller_m]) in
            floods.array_windows().zip(depths.array_windows())
        {
            check_pair((*smaller, smaller_m), (*larger, larger_m))?;
        }
        let library =
            FloodLibrary::new(grid.columns, floods.iter().map(|&(size, _)| size).zip(depths).collect());
        Ok(Self { grid, floods: library, smallest: floods[floods.len() - 1].1, largest: floods[0].1 })
    }
}
