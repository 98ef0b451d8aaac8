//! What is counted in the floods: a project's population, districts and sites.

use std::{cmp::Reverse, collections::HashSet, path::PathBuf};

use formats::{
    FormatOptions,
    flood_map::{MapGrid, MapRaster},
};
use gauges::{
    Site,
    outline::{Rings, from_rings, to_rings},
};
use geo::{Area, BooleanOps, BoundingRect, Intersects, MultiPolygon, Rect, Scale};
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
const LISTED_SITES: usize = 10;

/// Each replaces the project's earlier one.
pub enum AssetInput {
    /// A raster of the people in each cell.
    PopulationFile(PathBuf),
    Population(Population),
    Districts {
        file: PathBuf,
        format: FormatOptions,
    },
    Sites {
        file: PathBuf,
        format: FormatOptions,
    },
}

/// What the floods of one reach can cover.
#[derive(Serialize, Deserialize)]
pub(super) struct Assets {
    pub exposure: Exposure,
    /// Those in the mapped area, each with the first step that floods it.
    pub sites: Vec<(Site, u16)>,
}

/// Reads only that part of stored [`Assets`].
#[derive(Deserialize)]
pub(super) struct Sites {
    pub sites: Vec<(Site, u16)>,
}

pub(super) struct Counter {
    pub population: Option<Population>,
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

    /// Makes the population the project's own.
    pub async fn put_population(&self, import: &mut Import) -> Result<()> {
        match &self.population {
            Some(population) => Ok(import.put_memo(POPULATION_MEMO, population).await?),
            None => Ok(()),
        }
    }

    /// Also returns the name of the population grid, if it covers the reach.
    pub async fn count(&self, gauge_id: &str, steps: &Steps) -> Result<(Option<String>, Assets)> {
        let population = self.population.clone();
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
        let exposure = population::spread(&files, grid, &plain, names)
            .about("the population grid cannot be used; give another with `floodcast import population`")?;
        let is_covered = exposure.is_some();
        if let Some(population) = population.as_ref().filter(|_| !is_covered) {
            self.cache.progress.warn(format_args!(
                "the people at {gauge_id} are not counted: {population} does not cover its flood maps; give another grid with `floodcast import population`"
            ));
        }

        let sites =
            || self.sites.iter().filter(|site| near.intersects(&geo::Coord { x: site.lon, y: site.lat }));
        let places = to_map.points(sites().map(|site| (site.lon, site.lat)))?;
        let sites =
            sites().zip(places).filter_map(|(site, place)| Some((site.clone(), cells[grid.cell_at(place)?])));
        Ok((
            population.filter(|_| is_covered).map(|own| own.to_string()),
            Assets { exposure: exposure.unwrap_or_default(), sites: sites.collect() },
        ))
    }
}

/// Counts all reaches again.
pub(crate) async fn read(project: &Project, input: &AssetInput, progress: &Progress) -> Result<Import> {
    let (store, mut counter) = (project.store().await?, Counter::load(project, progress).await?);
    match input {
        AssetInput::PopulationFile(path) => {
            MapRaster::open(path)?;
            let (path, bytes) = (path.canonicalize().in_file(path)?, path.metadata().in_file(path)?.len());
            counter.population = Some(Population::File { path, bytes });
        }
        AssetInput::Population(population) => counter.population = Some(population.clone()),
        AssetInput::Districts { file, format } => {
            counter.districts = formats::read_districts(file, format)?;
            // Where districts overlap, the later and so the smaller one counts.
            counter.districts.sort_by_cached_key(|(_, outline)| Reverse(outline.unsigned_area().to_bits()));
            let first = counter.districts.first().map_or("", |(name, _)| name);
            progress.note(format_args!(
                "read {}, of which the largest is {first:?}",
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
        AssetInput::Population(_) | AssetInput::PopulationFile(_) => {
            let people = |(own, id): &(Derived, String)| {
                Some((*own.reach.population.as_ref()?.people.last()?, id.clone()))
            };
            let counts: Vec<_> = all.iter().filter_map(people).collect();
            match counts.iter().max() {
                Some((most, id)) => progress.note(format_args!(
                    "people are counted at {}. The most live in the largest flood at {id}: {most}. Messages have the new numbers from the next forecast on",
                    counted(counts.len(), "gauge")
                )),
                None if all.is_empty() => {}
                None => return Err(FloodMapError::OutsideAllMaps.into()),
            }
        }
        AssetInput::Sites { .. } => {
            let mapped: HashSet<_> =
                all.iter().flat_map(|(own, _)| &own.assets.sites).map(|(site, _)| site.key()).collect();
            let outside: Vec<_> = counter.sites.iter().filter(|site| !mapped.contains(&site.key())).collect();
            progress.note(format_args!(
                "read {}, with {} in the gauges' mapped areas",
                counted(counter.sites.len(), "site"),
                counter.sites.len() - outside.len()
            ));
            if !outside.is_empty() {
                let names: Vec<_> = outside.iter().take(LISTED_SITES).map(|site| &site.name).collect();
                progress.warn(format_args!(
                    "no flood map covers {}, such as {names:?}. A site without a map is never listed as flooded, although it may be",
                    counted(outside.len(), "site")
                ));
            }
        }
        AssetInput::Districts { .. } => {}
    }

    let mut import = store.begin_import().await?;
    let districts: Vec<_> =
        counter.districts.iter().map(|(name, outline)| (name, to_rings(outline))).collect();
    import.put_memo(DISTRICTS_MEMO, &districts).await?;
    import.put_memo(SITES_MEMO, &counter.sites).await?;
    counter.put_population(&mut import).await?;
    for (derived, id) in all {
        derived.put(&id, &mut import).await?;
    }
    Ok(import)
}
