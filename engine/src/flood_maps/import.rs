//! Imports one of a user's own flood maps.

use std::path::PathBuf;

use formats::flood_map::{DepthMap, LengthUnit, MapGrid};
use gauges::{Date, Flood, Gauge, MapSource, outline};
use geo::Rect;
use learn::Progress;
use store::Import;

use super::{FloodMapError, MAX_MAPS, assets::Counter, check, library, outlook::rated_m3s, reach::Derived};
use crate::{About, Project, Result, ensure};

const MAX_DISTANCE_KM: f64 = 200.0;

pub struct FloodMapImportOptions {
    pub file: PathBuf,
    pub gauge_id: String,
    pub flood: Flood,
    /// By default the unit that the file states, or else metres.
    pub depth_unit: Option<LengthUnit>,
}

/// It replaces any maps that floodcast has made or fetched for the gauge.
pub(crate) async fn read(
    project: &Project,
    options: &FloodMapImportOptions,
    progress: &Progress,
) -> Result<Import> {
    let FloodMapImportOptions { file, gauge_id, flood, depth_unit } = options;
    check(*flood)?;
    let (store, gauge) = (project.store().await?, project.gauge(gauge_id).await?);
    let map = DepthMap::read(file, *depth_unit)?;
    check_place(&map, &gauge).in_file(file)?;
    if let Flood::LevelM(level_m) = *flood {
        rated_m3s(&gauge, level_m, Date::MAX)?;
    }
    let (count, deepest_m) = (map.wet_depths_m().count(), map.wet_depths_m().fold(0.0, f32::max));
    let replaces_all = store.reach(gauge_id).await?.is_some_and(|reach| reach.source != MapSource::Imported);
    let mut stored = store.snapshot().await?.flood_maps(gauge_id).await?;
    stored.retain(|(other, _)| other != flood && !replaces_all);
    ensure!(stored.len() < MAX_MAPS, FloodMapError::TooManyMaps);
    let (geotiff, mut maps) = (map.to_geotiff()?, library::decode(stored)?);
    maps.push((*flood, map));
    library::sort(&mut maps)?;
    let derived =
        Derived::of_maps(gauge_id, MapSource::Imported, maps, &Counter::load(project, progress).await?)
            .await?;

    progress.note(format_args!("the map of {flood} has water in {count} cells, up to {deepest_m:.1} m deep"));
    let mut import = store.begin_import().await?;
    if replaces_all {
        progress.warn("it replaces all the maps that floodcast had made or fetched for this gauge");
        import.remove_flood_maps(gauge_id).await?;
    }
    import.put_flood_map(gauge_id, *flood, geotiff).await?;
    derived.put(gauge_id, &mut import).await?;
    Ok(import)
}

fn check_place(map: &DepthMap, gauge: &Gauge) -> Result<()> {
    let [west, south, east, north] = map.grid.bounds_on(&MapGrid::degrees())?;
    let area = outline::normalised(&Rect::new((west, south), (east, north)).to_polygon().into());
    let distance_km = outline::distance_km(&area, [gauge.lon, gauge.lat]);
    ensure!(distance_km < MAX_DISTANCE_KM, FloodMapError::FarFromMap(distance_km));
    Ok(())
}
