//! Derives all that is stored beside a gauge's maps.

use formats::flood_map::{Band, DepthMap, Layout, MapGrid, read_geotiff, write_geotiff};
use gauges::{Flood, MapSource, Reach, ReachPopulation, STEPS_PER_MAP};
use learn::Progress;
use store::{Import, Task};
use terrain::{Extent, NEVER};

use super::{
    assets::{Assets, Counter},
    library::Library,
    population::Population,
};
use crate::{Project, Result};

/// The first step that floods each cell of a reach.
pub(super) struct Steps {
    pub grid: MapGrid,
    pub cells: Vec<u16>,
}

impl Steps {
    /// The file counts from 1, because its zero is no data.
    fn to_geotiff(&self) -> Result<Vec<u8>> {
        let values = self.cells.iter().map(|&step| f32::from(step.wrapping_add(1))).collect();
        Ok(write_geotiff(
            &self.grid,
            "",
            vec![Band { description: "Step".into(), unit: "1", values }],
            Layout::Plain,
        )?)
    }

    pub fn from_geotiff(bytes: Vec<u8>) -> Result<Self> {
        let (grid, values) = read_geotiff(bytes)?;
        Ok(Self {
            grid,
            cells: values.into_iter().map(|value| (value as u16).checked_sub(1).unwrap_or(NEVER)).collect(),
        })
    }

    pub fn extent(&self, step: u16) -> Extent {
        Extent { columns: self.grid.columns, is_wet: self.cells.iter().map(|&own| own <= step).collect() }
    }
}

/// A reach that is ready to be stored.
pub(super) struct Derived {
    pub reach: Reach,
    pub assets: Assets,
    steps: Vec<u8>,
}

impl Derived {
    /// The maps must be in order.
    pub async fn of_maps(
        gauge_id: &str,
        source: MapSource,
        maps: Vec<(Flood, DepthMap)>,
        counter: &Counter,
    ) -> Result<Self> {
        let Library { grid, floods, maps } = Library::new(maps)?;
        let steps = Steps { grid, cells: maps.flooding_steps() };
        drop(maps);
        Self::of_steps(gauge_id, Reach { source, floods, population: None }, &steps, counter).await
    }

    pub async fn of_steps(gauge_id: &str, reach: Reach, steps: &Steps, counter: &Counter) -> Result<Self> {
        let (source, assets) = counter.count(gauge_id, steps).await?;
        let people = assets.exposure.people_by_step((reach.floods.len() - 1) * STEPS_PER_MAP);
        let population = source.map(|source| ReachPopulation { source, people });
        Ok(Self { reach: Reach { population, ..reach }, assets, steps: steps.to_geotiff()? })
    }

    pub async fn put(self, gauge_id: &str, import: &mut Import) -> Result<()> {
        Ok(import.put_reach(gauge_id, &self.reach, &self.assets, self.steps).await?)
    }
}

/// Replaces the maps that floodcast has made or fetched for a gauge. Returns `None` if the gauge has maps that
/// `may_replace` refuses.
pub(super) async fn replace_maps(
    project: &Project,
    gauge_id: &str,
    (source, maps): (MapSource, Vec<(Flood, DepthMap)>),
    may_replace: impl Fn(MapSource) -> bool,
    progress: &Progress,
) -> Result<Option<Reach>> {
    let (store, _lock) = (project.store().await?, project.lock(Task::FloodMaps, progress).await?);
    if store.reach(gauge_id).await?.is_some_and(|reach| !may_replace(reach.source)) {
        return Ok(None);
    }
    let files: Vec<_> =
        maps.iter().map(|(flood, map)| Ok((*flood, map.to_geotiff()?))).collect::<Result<_>>()?;
    let mut counter = Counter::load(project, progress).await?;
    // A project that downloads its maps gets a global population too.
    counter.population = counter.population.or((source != MapSource::Solved).then_some(Population::GhsPop));
    let derived = Derived::of_maps(gauge_id, source, maps, &counter).await?;
    let (reach, mut import) = (derived.reach.clone(), store.begin_import().await?);
    counter.put_population(&mut import).await?;
    import.remove_flood_maps(gauge_id).await?;
    for (flood, geotiff) in files {
        import.put_flood_map(gauge_id, flood, geotiff).await?;
    }
    derived.put(gauge_id, &mut import).await?;
    import.finish("flood maps", project.clock.now()).await?;
    Ok(Some(reach))
}
