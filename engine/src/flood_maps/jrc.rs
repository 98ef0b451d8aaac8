//! Fetches JRC's global flood hazard maps for a gauge's reach.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use feeds::TerrainFile;
use formats::flood_map::{DepthMap, MapGrid, MapRaster};
use gauges::{Flood, Gauge, MapSource, Reach};
use geo::{Intersects, MultiPolygon, Rect};
use learn::Progress;
use terrain::Extent;

use super::{FloodMapError, reach::replace_maps, reach_km};
use crate::{About, Error, ErrorKind, Project, Result, ensure, terrain_cache::Cache};

pub(super) const MIN_AREA_KM2: f64 = 500.0;
const YEARS: [u16; 7] = [10, 20, 50, 75, 100, 200, 500];
/// The gauge's river must be within this many cells, which is about a kilometre.
const SNAP_CELLS: usize = 11;
/// A bridge or a gorge can leave this many dry cells in a river.
const GAP_CELLS: usize = 2;
/// The service is taken to be down after this many failures in a row.
const MAX_FAILURES: usize = 3;
/// The positions at which the maps have no river.
const UNMAPPED_MEMO: &str = "without_jrc_maps";

/// Each tile's name and bounds.
async fn tiles(cache: &Cache) -> Result<Vec<(String, MultiPolygon)>> {
    let path = cache.fetch(TerrainFile::JrcTiles).await?.join(TerrainFile::JrcTiles.file_name());
    let (ids, names) = (formats::read_basins(&path, &["id"])?, formats::read_basins(&path, &["name"])?);
    Ok(ids
        .into_iter()
        .zip(names)
        .map(|((id, bounds), (name, _))| (format!("ID{id}_{name}"), bounds))
        .collect())
}

/// Only the water that is connected to the gauge's river is kept. A tile that cannot be read is an error, never dry land.
fn download(
    project: &Project,
    gauge: &Gauge,
    tiles: &[(String, MultiPolygon)],
    progress: &Progress,
) -> Result<Vec<(Flood, DepthMap)>> {
    let (options, position) = (&project.settings.feeds, [gauge.lon, gauge.lat]);
    let open = |tile: &str, years| {
        MapRaster::open_url(&feeds::jrc_map_url(options, tile, years), options.timeout_seconds)
    };
    let own = tiles.iter().find(|(_, bounds)| bounds.intersects(&geo::Point::from(position)));
    let lattice = open(&own.ok_or(FloodMapError::NoMappedRiver)?.0, YEARS[0])?.grid;
    let [left, top, right, bottom] = lattice.bounds_around(position, reach_km(gauge.area_km2))?;
    // The tiles do not go on across the antimeridian.
    let [west, east] =
        [-180.0, 180.0].map(|lon| lattice.place_of([lon, gauge.lat]).map(|place| place.0.round()));
    let grid = lattice.window([left.max(west?), top, right.min(east?), bottom], [1.0; 2]);
    let [west, south, east, north] = grid.bounds_on(&MapGrid::degrees())?;
    let needed =
        || tiles.iter().filter(|(_, bounds)| bounds.intersects(&Rect::new((west, south), (east, north))));

    let (task, mut maps) = (progress.task("fetching flood maps", YEARS.len()), Vec::new());
    for years in YEARS {
        let mut depths_m = vec![0.0; grid.cell_count()];
        needed().try_for_each(|(tile, _)| open(tile, years)?.read_onto(&grid, &mut depths_m))?;
        maps.push((Flood::ReturnPeriodYears(years.into()), DepthMap { grid: grid.clone(), depths_m }));
        task.advance(1)?;
    }
    let is_wet =
        (0..grid.cell_count()).map(|cell| maps.iter().any(|(_, map)| map.depths_m[cell] > 0.0)).collect();
    let at_gauge = grid.cell_at(grid.place_of(position)?).ok_or(FloodMapError::NoMappedRiver)?;
    let river = Extent { columns: grid.columns, is_wet }.connected_to(at_gauge, SNAP_CELLS, GAP_CELLS);
    for (_, map) in &mut maps {
        map.depths_m
            .iter_mut()
            .zip(&river.is_wet)
            .filter(|(_, is_wet)| !**is_wet)
            .for_each(|(depth_m, _)| *depth_m = 0.0);
    }
    ensure!(maps[0].1.wet_depths_m().next().is_some(), FloodMapError::NoMappedRiver);
    Ok(maps)
}

/// `None` if the gauge has better maps.
async fn fetch_one(project: &Project, gauge: &Gauge, progress: &Progress) -> Result<Option<Reach>> {
    ensure!(gauge.area_km2 >= MIN_AREA_KM2, FloodMapError::BasinTooSmall);
    let maps = download(project, gauge, &tiles(&Cache::of(project, progress)).await?, progress)?;
    replace_maps(project, &gauge.id, (MapSource::Jrc, maps), |source| source == MapSource::Jrc, progress)
        .await
}

/// Fetches the maps of one gauge, or of all that have none. Returns each gauge's id and its new reach. Of several gauges,
/// one that JRC does not map gets a warning.
pub async fn fetch(
    project: &Project,
    gauge_id: Option<&str>,
    progress: &Progress,
) -> Result<Vec<(String, Reach)>> {
    let (store, mut all) = (project.store().await?, Vec::new());
    for gauge in project.gauges(gauge_id).await? {
        if let Some(Reach { source, .. }) = store.reach(&gauge.id).await? {
            if gauge_id.is_none() {
                continue;
            }
            if source != MapSource::Jrc {
                return Err(FloodMapError::HasBetterMaps).about(&gauge.id);
            }
        }
        match fetch_one(project, &gauge, progress).await {
            Err(Error::FloodMap(cause)) if gauge_id.is_none() => {
                progress.warn(format_args!("{} has no flood map: {cause}", gauge.id));
            }
            reach => all.extend(reach.about(&gauge.id)?.map(|reach| (gauge.id, reach))),
        }
    }
    Ok(all)
}

/// Gives maps to those of these gauges that have feeds and no maps. A forecast can do without them, so a failure is a
/// warning, and the next daily run tries again.
pub(crate) async fn fetch_missing(
    project: &Project,
    is_wanted: impl Fn(&str) -> bool,
    budget: Duration,
    progress: &Progress,
) -> Result<()> {
    let (store, started) = (project.store().await?, Instant::now());
    let (mapped, mut unmapped): (_, BTreeSet<String>) = (
        store.snapshot().await?.mapped_gauges().await?,
        store.memo(UNMAPPED_MEMO).await?.unwrap_or_default(),
    );
    let mut ids: Vec<String> = store.feeds().await?.into_keys().collect();
    ids.retain(|id| project.settings.feeds.flood_maps && is_wanted(id) && !mapped.contains(id));
    let mut failures = 0;
    for id in ids {
        let gauge = project.gauge(&id).await?;
        let position = format!("{} {}", gauge.lon, gauge.lat);
        if failures == MAX_FAILURES || started.elapsed() >= budget {
            break;
        } else if gauge.area_km2 < MIN_AREA_KM2 || unmapped.contains(&position) {
            continue;
        }
        match fetch_one(project, &gauge, progress).await {
            Ok(_) => failures = 0,
            Err(Error::FloodMap(cause)) => {
                progress.warn(format_args!("{id} has no flood map: {cause}"));
                unmapped.insert(position);
                store.put_memo(UNMAPPED_MEMO, &unmapped).await?;
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                progress.warn(format_args!("the flood maps of {id} could not be fetched: {error}"));
                failures += 1;
            }
        }
    }
    Ok(())
}
