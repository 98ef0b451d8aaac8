//! Computes a gauge's flood maps from an elevation model.

use std::path::{Path, PathBuf};

use feeds::TerrainFile;
use formats::flood_map::{DepthMap, LengthUnit, MapGrid, MapRaster};
use gauges::{Flood, Gauge, MapSource, Reach};
use geo::{BooleanOps, Rect, Scale};
use learn::Progress;
use terrain::hydraulics::{Flooding, Ground, Hydraulics, River};

use super::{FloodMapError, MAX_MAPS, check, reach::replace_maps, reach_km};
use crate::{About, Project, Result, ensure, settings::within, terrain_cache::Cache, triggers::model_in_use};

pub(super) const MAX_CELLS: usize = 4_000_000;
const YEARS: [f64; 7] = [2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0];
/// The work grows with the area over the cube of the cell's side. This keeps a gauge to about a minute.
const SIDE_CUBED_PER_AREA_M: f64 = 4e-5;
/// Other values stand for no data.
const POSSIBLE_ELEVATION_M: std::ops::Range<f32> = -450.0..8900.0;

#[derive(Clone, Debug)]
pub struct SolveOptions {
    pub gauge_id: String,
    /// By default Copernicus GLO-30.
    pub elevation: Option<PathBuf>,
    pub elevation_unit: Option<LengthUnit>,
    /// A file of lines that the river follows.
    pub river: Option<PathBuf>,
    /// By default the flows of the gauge's return periods.
    pub flows_m3s: Vec<f64>,
    pub reach_km: Option<f64>,
    pub cell_m: Option<f64>,
    /// By default the 2-year flow.
    pub bankfull_m3s: Option<f64>,
    pub channel_width_m: Option<f32>,
    /// At the upstream and the downstream end.
    pub bed_m: Option<[f32; 2]>,
    pub outflow_level_m: Option<f32>,
    pub channel_roughness: f32,
    pub floodplain_roughness: f32,
}

/// Replaces the gauge's maps, unless they were imported.
pub async fn solve(project: &Project, options: &SolveOptions, progress: &Progress) -> Result<Reach> {
    let (store, gauge) = (project.store().await?, project.gauge(&options.gauge_id).await?);
    let work = async {
        let may_replace = |source| source != MapSource::Imported;
        ensure!(
            store.reach(&gauge.id).await?.is_none_or(|reach| may_replace(reach.source)),
            FloodMapError::HasBetterMaps
        );
        let (floods, hydraulics) = options.flows(project, progress).await?;
        let (source, (grid, ground)) = match &options.elevation {
            Some(path) => (MapSource::Solved, options.own_ground(&gauge, path)?),
            None => (
                MapSource::SolvedOnCopernicus,
                options.copernicus_ground(&gauge, &Cache::of(project, progress)).await?,
            ),
        };
        let mut flooding =
            Flooding::new(&ground, &options.river(&gauge, &grid, &ground, progress)?, hydraulics);
        let (task, mut maps) = (progress.task("solving", 100 * floods.len()), Vec::new());
        for (flood, flow_m3s) in floods {
            let report = |share: f64| task.update(100 * maps.len() + (100.0 * share).min(99.0) as usize, "");
            if !flooding.settle(flow_m3s as f32, report)? {
                progress.warn(format_args!(
                    "the flood plain is still filling after five days of {flood}; its map shows that day"
                ));
            }
            maps.push((flood, DepthMap { grid: grid.clone(), depths_m: flooding.depths_m() }));
        }
        Ok::<_, crate::Error>(
            replace_maps(project, &gauge.id, (source, maps), may_replace, progress)
                .await?
                .ok_or(FloodMapError::HasBetterMaps)?,
        )
    };
    work.await.about(&gauge.id)
}

impl SolveOptions {
    /// Each flood with its flow, the smallest first.
    async fn flows(&self, project: &Project, progress: &Progress) -> Result<(Vec<(Flood, f64)>, Hydraulics)> {
        let store = project.store().await?;
        let stored =
            store.calibration(&self.gauge_id, &model_in_use(store).await?.unwrap_or_default()).await?;
        let flow_m3s = |years| {
            let fitted = &stored.as_ref().ok_or(FloodMapError::NotCalibrated)?.calibration;
            let real = fitted.return_level_m3s(years, true);
            real.or_else(|_| fitted.return_level_m3s(years, false)).map_err(FloodMapError::NoReturnLevels)
        };
        let mut floods: Vec<_> =
            self.flows_m3s.iter().map(|&flow| (Flood::DischargeM3s(flow), flow)).collect();
        if floods.is_empty() {
            for years in YEARS {
                floods.push((Flood::ReturnPeriodYears(years), flow_m3s(years)?));
            }
            if stored.as_ref().is_some_and(|own| own.calibration.thresholds_if_any(true).is_none()) {
                progress.warn("the gauge has no flow record, so the maps rest on the model's flows, which may be far off");
            }
        }
        floods.iter().try_for_each(|&(_, flow)| check(Flood::DischargeM3s(flow)))?;
        floods.sort_by(|a, b| a.1.total_cmp(&b.1));
        floods.dedup();
        ensure!(floods.len() <= MAX_MAPS, FloodMapError::TooManyMaps);
        let bankfull_m3s = match self.bankfull_m3s {
            Some(flow) => within("bankfull_m3s", flow, 0.01..=500_000.0)?,
            // A surveyed channel holds what it holds.
            None if self.bed_m.is_some() && self.channel_width_m.is_some() => {
                flow_m3s(2.0).unwrap_or(floods[0].1)
            }
            None => flow_m3s(2.0).about("--bankfull-m3s is not given")?,
        };
        let hydraulics = Hydraulics {
            bankfull_m3s: bankfull_m3s as f32,
            channel_width_m: self
                .channel_width_m
                .map(|width| within("channel_width_m", width, 1.0..=10_000.0))
                .transpose()?,
            channel_roughness: within("channel_roughness", self.channel_roughness, 0.01..=0.3)?,
            floodplain_roughness: within("floodplain_roughness", self.floodplain_roughness, 0.02..=0.3)?,
            bed_m: self.bed_m,
            outflow_level_m: self.outflow_level_m,
        };
        Ok((floods, hydraulics))
    }

    /// The reach on a raster's own lattice, with cells joined up to the wanted size.
    fn grid(&self, gauge: &Gauge, lattice: &MapGrid, clip: impl Fn([f64; 4]) -> [f64; 4]) -> Result<MapGrid> {
        let position = [gauge.lon, gauge.lat];
        let place = lattice.place_of(position).ok().filter(|&place| lattice.cell_at(place).is_some());
        let cell_m = lattice.cell_m(place.ok_or(terrain::Error::NoGround)?)?;
        let radius_km =
            within("reach_km", self.reach_km.unwrap_or(reach_km(gauge.area_km2).min(15.0)), 0.2..=100.0)?;
        let bounds @ [left, top, right, bottom] = clip(lattice.bounds_around(position, radius_km)?);
        let area_m2 = (right - left) * cell_m[0] * (bottom - top) * cell_m[1];
        let side_m = within(
            "cell_m",
            self.cell_m.unwrap_or((SIDE_CUBED_PER_AREA_M * area_m2).cbrt().max(1.0)),
            1.0..=1000.0,
        )?;
        let grid = lattice.window(bounds, cell_m.map(|own_m| (side_m / own_m).round().max(1.0)));
        ensure!(grid.cell_count() <= MAX_CELLS, FloodMapError::TooManyCells);
        ensure!(grid.rows.min(grid.columns) > 2, terrain::Error::NoRiver);
        Ok(grid)
    }

    fn own_ground(&self, gauge: &Gauge, path: &Path) -> Result<(MapGrid, Ground)> {
        let raster = MapRaster::open(path)?;
        let factor = raster.metres_per_unit(self.elevation_unit, "--elevation-unit")?;
        let grid = self.grid(gauge, &raster.grid, |bounds| raster.grid.clip(bounds))?;
        ground(grid, &[raster], |value| factor * value)
    }

    async fn copernicus_ground(&self, gauge: &Gauge, cache: &Cache) -> Result<(MapGrid, Ground)> {
        let fetch = async |west: f64, south: f64| {
            cache.fetch_tile(TerrainFile::Elevation { west: west as i32, south: south as i32 }).await
        };
        let own = fetch(gauge.lon.floor(), gauge.lat.floor()).await?.ok_or(terrain::Error::NoGround)?;
        let grid = self.grid(gauge, &MapRaster::open(&own)?.grid, |bounds| bounds)?;
        let ([west, south, east, north], mut paths) =
            (grid.bounds_on(&MapGrid::degrees())?.map(|degrees| degrees.floor() as i32), Vec::new());
        for (west, south) in (west..=east).flat_map(|west| (south..=north).map(move |south| (west, south))) {
            paths.extend(fetch(west.into(), south.into()).await?);
        }
        let tiles: Vec<_> = paths.iter().map(|path| MapRaster::open(path)).collect::<formats::Result<_>>()?;
        // The sea is at exactly zero.
        ground(grid, &tiles, |value| if value == 0.0 { f32::NAN } else { value })
    }

    fn river(&self, gauge: &Gauge, grid: &MapGrid, ground: &Ground, progress: &Progress) -> Result<River> {
        let mut line = Vec::new();
        if let Some(path) = &self.river {
            let ([west, south, east, north], to_map) =
                (grid.bounds_on(&MapGrid::degrees())?, MapGrid::degrees().to(grid)?);
            let near = Rect::new((west, south), (east, north))
                .scale(1.2)
                .to_polygon()
                .clip(&formats::read_lines(path)?, false);
            let lines: geo::MultiLineString =
                near.iter().map(|own| to_map.line(own)).collect::<formats::Result<_>>()?;
            line.extend(
                grid.numbers_of(&[lines.into()])?
                    .into_iter()
                    .enumerate()
                    .filter(|own| own.1 > 0)
                    .map(|own| own.0),
            );
            ensure!(!line.is_empty(), terrain::Error::LineMissesGauge);
        }
        let at_gauge =
            grid.cell_at(grid.place_of([gauge.lon, gauge.lat])?).ok_or(terrain::Error::NoGround)?;
        let river = River::find(ground, at_gauge, &line)?;
        river.check_levels(self.bed_m, self.outflow_level_m)?;
        let ends = grid
            .to(&MapGrid::degrees())?
            .points([river.inflow(), river.outflow()].map(|cell| grid.centre_of(cell)))?;
        let [from, to] = [0, 1].map(|end| format!("{:.4}° N {:.4}° E", ends[end].1, ends[end].0));
        progress.note(format_args!(
            "the river runs {:.1} km from {from} to {to}, and falls {:.1} m; the cells are {:.0} m wide. If that is another river, give its line with --river",
            river.length_m / 1000.0,
            river.fall_m(),
            ground.shorter_side_m()
        ));
        Ok(river)
    }
}

fn ground(grid: MapGrid, rasters: &[MapRaster], to_m: impl Fn(f32) -> f32) -> Result<(MapGrid, Ground)> {
    let mut values = vec![f32::NAN; grid.cell_count()];
    rasters.iter().try_for_each(|raster| raster.read_onto(&grid, &mut values))?;
    let possible =
        |value| Some(to_m(value)).filter(|own_m| POSSIBLE_ELEVATION_M.contains(own_m)).unwrap_or(f32::NAN);
    let cell_m =
        grid.cell_m((grid.columns as f64 / 2.0, grid.rows as f64 / 2.0))?.map(|side_m| side_m as f32);
    let ground =
        Ground { columns: grid.columns, cell_m, elevation_m: values.into_iter().map(possible).collect() };
    Ok((grid, ground.without_gaps()))
}
