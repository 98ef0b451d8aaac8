//! What is counted in the floods: a project's population, districts and sites.

use std::{collections::HashSet, path::PathBuf};

use formats::{
    FormatOptions,
    flood_map::{MapGrid, MapRaster},
};
use gauges::{
    MapSource, Site,
    outline::{Rings, from_rings, to_rings},
};
use geo::{BooleanOps, BoundingRect, Intersects, MultiPolygon, Rect, Scale};
use learn::Progress;
use serde::{Deserialize, Serialize};
use store::Import;
use terrain::{Exposure, FloodPlain};
use wording::counted;

use super::{
    FloodMapError,
    population::{self, Population},
    reach::{Derived, Steps},
};
use crate::{About, Project, Result, terrain_cache::Cache};

const POPULATION_MEMO: &str = "population";
const DISTRICTS_MEMO: &str = "districts";
const SITES_MEMO: &str = "sites";

/// Each replaces the project's earlier one.
pub enum AssetInput {
    Population(Population),
    Districts { file: PathBuf, format: FormatOptions },
    Sites { file: PathBuf, format: FormatOptions },
}

/// What the floods of one reach can cover.
#[derive(Serialize, Deserialize)]
pub(super) struct Assets {
    pub exposure: Exposure,
    /// Those in the mapped area, each with the first step that floods it.
    pub sites: Vec<(Site, u16)>,
}

pub(super) struct Counter {
    population: Option<Population>,
    districts: Vec<(String, MultiPolygon)>,
    sites: Vec<Site>,
    cache: Cache,
}

impl Counter {
    pub async fn load(project: &Project, progress: &Progress) -> Result<Self> {
        let store = project.store().await?;
        let districts: Vec<(String, Rings)> = store.memo(DISTRICTS_MEMO).await?.unwrap_or_default();
        Ok(Self {
            population: store.memo(POPULATION_MEMO).await?,
            districts: districts.into_iter().map(|(name, rings)| (name, from_rings(rings))).collect(),
            sites: store.memo(SITES_MEMO).await?.unwrap_or_default(),
            cache: Cache::of(project, progress),
        })
    }

    /// Also returns the name of the population grid, if it covers the reach. Maps from global data get GHS-POP by default.
    pub async fn count(
        &self,
        gauge_id: &str,
        source: MapSource,
        steps: &Steps,
    ) -> Result<(Option<String>, Assets)> {
        let is_global = [MapSource::Jrc, MapSource::SolvedOnCopernicus].contains(&source);
        let population = self.population.clone().or(is_global.then_some(Population::GhsPop));
        let files = match &population {
            Some(population) => population.files(&steps.grid, &self.cache).await?,
            None => Vec::new(),
        };
        let Steps { grid, cells } = steps;
        let [west, south, east, north] = grid.bounds_on(&MapGrid::degrees())?;
        // Far from the reach, its projection may fail.
        let (near, to_map) =
            (Rect::new((west, south), (east, north)).scale(1.2), MapGrid::degrees().to(grid)?);

        let (mut names, mut shapes) = (Vec::new(), Vec::new());
        for (name, outline) in &self.districts {
            if outline.bounding_rect().is_some_and(|bounds| bounds.intersects(&near)) {
                names.push(name.clone());
                shapes.push(to_map.polygons(&outline.intersection(&near.to_polygon()))?.into());
            }
        }
        let plain = FloodPlain { columns: grid.columns, steps: cells, districts: &grid.numbers_of(&shapes)? };
        let mut exposure = Exposure::new(names);
        let is_covered = population::spread(&files, grid, &plain, &mut exposure)
            .about("the population grid cannot be used; give another with `floodcast import population`")?;
        if let Some(population) = population.as_ref().filter(|_| !is_covered) {
            self.cache.progress.warn(format_args!(
                "the people at {gauge_id} are not counted: {population} does not cover its flood maps"
            ));
            exposure = Exposure::default();
        }

        let sites =
            || self.sites.iter().filter(|site| near.intersects(&geo::Coord { x: site.lon, y: site.lat }));
        let places = to_map.points(sites().map(|site| (site.lon, site.lat)))?;
        let sites =
            sites().zip(places).filter_map(|(site, place)| Some((site.clone(), cells[grid.cell_at(place)?])));
        Ok((
            population.filter(|_| is_covered).map(|own| own.to_string()),
            Assets { exposure, sites: sites.collect() },
        ))
    }
}

/// Counts all reaches again.
pub(crate) async fn read(project: &Project, input: &AssetInput, progress: &Progress) -> Result<Import> {
    let (store, mut counter) = (project.store().await?, Counter::load(project, progress).await?);
    match input {
        AssetInput::Population(Population::File(path)) => {
            MapRaster::open(path)?;
            counter.population = Some(Population::File(path.canonicalize().in_file(path)?));
        }
        AssetInput::Population(population) => counter.population = Some(population.clone()),
        AssetInput::Districts { file, format } => {
            counter.districts = formats::read_districts(file, format)?;
            let first = counter.districts.first().map_or("", |(name, _)| name);
            progress.note(format_args!(
                "read {}, of which the first is {first:?}",
                counted(counter.districts.len(), "district")
            ));
        }
        AssetInput::Sites { file, format } => counter.sites = formats::read_sites(file, format)?,
    }
    let (reaches, mut all) = (super::list(project).await?, Vec::new());
    let task = progress.task("counting", reaches.len());
    for (id, reach) in reaches {
        let steps = Steps::from_geotiff(store.snapshot().await?.flood_steps(&id).await?)?;
        all.push((Derived::of_steps(&id, reach, &steps, &counter).await?, id));
        task.advance(1)?;
    }
    match input {
        AssetInput::Population(population) => {
            let count = all.iter().filter(|(own, _)| own.reach.population.is_some()).count();
            if count == 0 && !all.is_empty() {
                return Err(FloodMapError::OutsideAllMaps).about(population);
            }
            progress.note(format_args!(
                "people are counted at {}; `floodcast flood-maps list` shows them",
                counted(count, "gauge")
            ));
        }
        AssetInput::Sites { .. } => {
            let mapped: HashSet<_> =
                all.iter().flat_map(|(own, _)| &own.assets.sites).map(|(site, _)| site.key()).collect();
            let count = counter.sites.iter().filter(|site| mapped.contains(&site.key())).count();
            progress.note(format_args!(
                "read {}, with {count} in the gauges' mapped areas",
                counted(counter.sites.len(), "site")
            ));
        }
        AssetInput::Districts { .. } => {}
    }

    let mut import = store.begin_import().await?;
    let districts: Vec<_> =
        counter.districts.iter().map(|(name, outline)| (name, to_rings(outline))).collect();
    import.put_memo(DISTRICTS_MEMO, &districts).await?;
    import.put_memo(SITES_MEMO, &counter.sites).await?;
    if let Some(population) = &counter.population {
        import.put_memo(POPULATION_MEMO, population).await?;
    }
    for (derived, id) in all {
        derived.put(&id, &mut import).await?;
    }
    Ok(import)
}
