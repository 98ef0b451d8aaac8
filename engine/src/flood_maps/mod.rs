//! Each gauge's library of flood maps, the maps that are drawn from it, and the people in them.
//!
//! Maps come from `import`, `jrc` or `solve`. Each change derives the gauge's `reach` again, and counts its `assets`.
//! An `outlook` then places a forecast among the maps, for `export` and `people`.

mod assets;
mod export;
mod import;
mod jrc;
mod library;
mod outlook;
mod people;
mod population;
mod reach;
mod solve;

pub use feeds::CountryCode;
use formats::flood_map::MAX_MAP_CELLS;
use gauges::{Cause, Flood, NoThresholds, RatingError, Reach};
use learn::Progress;
use store::Task;
use wording::Describe;

pub use self::{
    assets::AssetInput,
    export::{MapFormat, MapNotes, export_flood_map, notes},
    import::FloodMapImportOptions,
    jrc::fetch,
    outlook::MapChoice,
    people::{DistrictPeople, FloodedSite, GaugePeople, PeopleOptions, PeopleReport, people},
    population::Population,
    solve::{SolveOptions, solve},
};
pub(crate) use self::{
    assets::read as read_assets, export::possible_area, import::read, jrc::fetch_missing,
    outlook::add_people, people::people_at_alerts,
};
use crate::{Project, Result, settings::within};

const MAX_MAPS: usize = 12;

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
        "much of the water in the map of {wide} lies outside the map of {narrow}; cut both to the same reach"
    )]
    DifferentReaches { wide: Flood, narrow: Flood },
    #[error("it has no flood map; add one with `floodcast flood-maps` or `floodcast import flood-map`")]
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
    #[error(
        "the flow of {larger} is below that of {smaller}, but its map has more water; remove the maps, and import those that agree"
    )]
    FlowsOutOfOrder { smaller: Flood, larger: Flood },
    #[error("it has better flood maps; to replace them, first run `floodcast remove ID --flood-maps --yes`")]
    HasBetterMaps,
    #[error("JRC maps only rivers whose basin has at least {} km²", jrc::MIN_AREA_KM2)]
    BasinTooSmall,
    #[error("JRC's maps have no river at the gauge")]
    NoMappedRiver,
    #[error(
        "the reach has more than the limit of {} cells; give a larger --cell-m or a smaller --reach-km",
        solve::MAX_CELLS
    )]
    TooManyCells,
    #[error(
        "most of its people live at about {0:.0} per km²; it must hold the people in each cell, and not a density"
    )]
    ImpossiblePopulation(f64),
    #[error("the population grid covers no gauge's flood maps; check its area and its projection")]
    OutsideAllMaps,
    #[error("this population grid has changed or is gone; run `floodcast import population` again")]
    PopulationChanged,
    #[error("the name must end in .tif for depths, or in .geojson for outlines")]
    UnknownMapFormat,
}

impl FloodMapError {
    /// Whether there is just no map to give.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::NoFloodMap | Self::BelowSmallestMap(_) | Self::UnknownFlood(_))
    }
}

fn check(flood: Flood) -> Result<()> {
    match flood {
        Flood::ReturnPeriodYears(years) => within("return_period_years", years, 1.01..=10_000.0),
        Flood::DischargeM3s(flow) => within("discharge_m3s", flow, 0.001..=500_000.0),
        Flood::LevelM(level) => within("level_m", level, -500.0..=6000.0),
    }?;
    Ok(())
}

/// How far a gauge's flow is taken to hold, upstream and downstream. A larger river keeps its flow for longer.
fn reach_km(area_km2: f64) -> f64 {
    (0.25 * area_km2.sqrt()).clamp(1.5, 25.0)
}

/// The gauges that have flood maps, by id.
pub async fn list(project: &Project) -> Result<Vec<(String, Reach)>> {
    let (mut snapshot, mut all) = (project.store().await?.snapshot().await?, Vec::new());
    for id in snapshot.mapped_gauges().await? {
        all.extend(snapshot.reach(&id).await?.map(|reach| (id, reach)));
    }
    Ok(all)
}

/// Deletes all flood maps of a gauge.
pub async fn remove(project: &Project, gauge_id: &str, progress: &Progress) -> Result<()> {
    let (gauge, _lock) = (project.gauge(gauge_id).await?, project.lock(Task::FloodMaps, progress).await?);
    let mut import = project.store().await?.begin_import().await?;
    import.remove_flood_maps(&gauge.id).await?;
    Ok(import.finish("remove flood maps", project.clock.now()).await.map(drop)?)
}
