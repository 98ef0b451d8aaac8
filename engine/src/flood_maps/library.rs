//! Puts a gauge's maps in order and on one grid.

use std::mem::discriminant;

use formats::flood_map::{DepthMap, MAX_MAP_CELLS, MapGrid};
use gauges::Flood;
use rayon::prelude::*;
use terrain::FloodLibrary;

use super::FloodMapError;
use crate::{Result, ensure};

/// A larger flood's map must have at least this share of the wet cells of a smaller flood's.
const MIN_WET_SHARE: f64 = 0.95;
/// A map may be cut to its own water, so this share of the next larger flood may lie outside it.
const MAX_OUTSIDE_SHARE: f64 = 0.2;

/// A gauge's maps on the cells of the largest flood's map.
pub(super) struct Library {
    pub grid: MapGrid,
    /// The smallest first.
    pub floods: Vec<Flood>,
    pub maps: FloodLibrary,
}

pub(super) fn decode(stored: Vec<(Flood, Vec<u8>)>) -> Result<Vec<(Flood, DepthMap)>> {
    stored.into_par_iter().map(|(flood, geotiff)| Ok((flood, DepthMap::from_geotiff(geotiff)?))).collect()
}

/// The smallest flood first. Floods of different kinds are ordered by their water, which needs no flow record.
pub(super) fn sort(maps: &mut [(Flood, DepthMap)]) -> Result<()> {
    let is_one_kind = maps.iter().all(|(flood, _)| discriminant(flood) == discriminant(&maps[0].0));
    let size = |(flood, map): &(Flood, DepthMap)| -> Result<f64> {
        let (Flood::ReturnPeriodYears(size) | Flood::DischargeM3s(size) | Flood::LevelM(size)) = *flood;
        if is_one_kind {
            return Ok(size);
        }
        let [width_m, height_m] = map.grid.cell_m(map.grid.centre_of(0))?;
        Ok(width_m * height_m * map.wet_depths_m().map(f64::from).sum::<f64>())
    };
    let sizes: Vec<(Flood, f64)> = maps.iter().map(|own| Ok((own.0, size(own)?))).collect::<Result<_>>()?;
    let of = |flood: Flood| sizes.iter().find(|own| own.0 == flood).map_or(0.0, |own| own.1);
    maps.sort_by(|a, b| of(a.0).total_cmp(&of(b.0)));
    for (index, (larger, _)) in maps.iter().enumerate() {
        let is_above = |other: &Flood| discriminant(other) == discriminant(larger) && other > larger;
        if let Some(&(above, _)) = maps[..index].iter().find(|own| is_above(&own.0)) {
            return Err(FloodMapError::ContradictingMaps { smaller: *larger, larger: above }.into());
        }
    }
    Ok(())
}

/// Both maps are on one grid, and are NaN outside their own rasters. Without this check, the land that a map leaves out
/// would be shown as dry.
fn check_pair((smaller, smaller_m): (Flood, &[f32]), (larger, larger_m): (Flood, &[f32])) -> Result<()> {
    let [smaller_wet, larger_wet] =
        [smaller_m, larger_m].map(|all| all.iter().filter(|&&depth_m| depth_m > 0.0).count() as f64);
    ensure!(larger_wet >= MIN_WET_SHARE * smaller_wet, FloodMapError::ContradictingMaps { smaller, larger });
    let outside = |water_m: &[f32], raster_m: &[f32]| {
        water_m.iter().zip(raster_m).filter(|&(&depth_m, other_m)| depth_m > 0.0 && other_m.is_nan()).count()
            as f64
    };
    ensure!(
        outside(larger_m, smaller_m) <= MAX_OUTSIDE_SHARE * larger_wet,
        FloodMapError::DifferentReaches { wide: larger, narrow: smaller }
    );
    ensure!(
        outside(smaller_m, larger_m) <= (1.0 - MIN_WET_SHARE) * smaller_wet,
        FloodMapError::DifferentReaches { wide: smaller, narrow: larger }
    );
    Ok(())
}

impl Library {
    /// The maps must be in order.
    pub fn new(maps: Vec<(Flood, DepthMap)>) -> Result<Self> {
        let (floods, maps): (Vec<_>, Vec<_>) = maps.into_iter().unzip();
        let (largest, others) = maps.split_last().ok_or(FloodMapError::NoFloodMap)?;
        let grid = others.iter().try_fold(largest.grid.clone(), |grid, map| grid.covering(&map.grid))?;
        ensure!(grid.cell_count() <= MAX_MAP_CELLS, FloodMapError::MapsTooLarge);
        let depths: Vec<Vec<f32>> =
            maps.into_par_iter().map(|map| map.depths_m_on(&grid)).collect::<formats::Result<_>>()?;
        for (&[smaller, larger], [smaller_m, larger_m]) in floods.array_windows().zip(depths.array_windows())
        {
            check_pair((smaller, smaller_m), (larger, larger_m))?;
        }
        Ok(Self { maps: FloodLibrary::new(grid.columns, depths), grid, floods })
    }
}
