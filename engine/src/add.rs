//! Adds gauges or ungauged places, and fetches their history from public feeds.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    time::Duration,
};

use feeds::{StationId, open_meteo::GLOFAS};
use formats::{ListedGauge, plain_text};
use gauges::{Date, DayStart, Feed, Gauge, is_fetched_forecast, outline};
use geo::MultiPolygon;
use learn::Progress;
use store::Lock;
use wording::counted;

use crate::{
    About, ErrorKind, Project, Result,
    basins::{self, BasinOptions, Delineation, Outliner, attributes},
    ensure,
    fetch::{FetchCost, FetchError, FetchReport, Fetcher, weather_points},
    flood_maps,
    import::put_listed,
    track_record,
};

/// Above this area, the rain at the gauge is a poor guide to the rain on the basin.
const WARN_WITHOUT_OUTLINE_KM2: f64 = 1000.0;
const MAX_WITHOUT_OUTLINE_KM2: f64 = 5000.0;
/// Two gauges that are further apart than this are not the same gauge.
const SAME_PLACE_DEGREES: f64 = 0.1;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AddError {
    #[error(
        "the options that describe a gauge, such as --lat and --basin, apply to one gauge only; give only \
         one ID"
    )]
    PlaceOfSeveralGauges,
    #[error("there is nothing to add: the project has no gauge that still needs feeds")]
    AllHaveFeeds,
    #[error("no gauge could be added")]
    NoneAdded,
    #[error("the gauge id must be plain text, and must not be empty")]
    InvalidId,
    #[error(
        "the project already has a gauge {0} at a different position; give the new gauge another id with \
         --id"
    )]
    IdInUse(String),
    #[error("{0}; give --lat and --lon, or --basin")]
    IncompletePlace(formats::ListedGaugeError),
    #[error(
        "a basin of {0:.0} km² needs its polygon, since the rain falls far upstream; give it with --basin FILE"
    )]
    NeedsOutline(f64),
    #[error("{} has {}; it must have only one polygon, or exactly one with the id {id:?}", file.display(), counted(*polygons, "polygon"))]
    AmbiguousOutline { file: PathBuf, polygons: usize, id: String },
}

#[derive(Clone, Debug, Default)]
pub struct AddOptions {
    /// Stations like `usgs:01031500`, gauges of the project, or ids for new places.
    pub ids: Vec<String>,
    /// Every gauge of the project that has no feeds yet, instead of `ids`.
    pub all: bool,
    pub place: Place,
}

/// Describes a single gauge. Each value overrides what the service or the project says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// Longitude and latitude.
    pub position: Option<[f64; 2]>,
    pub area_km2: Option<f64>,
    pub basin: Option<PathBuf>,
    /// A basin that has been drawn already. It is used if there is no `basin` file.
    pub outline: Option<MultiPolygon>,
    pub name: Option<String>,
    pub id: Option<String>,
    pub day_start: Option<DayStart>,
}

pub struct PlannedGauge {
    pub gauge: Gauge,
    pub feed: Feed,
    listed: ListedGauge,
}

/// What adding would do and cost. Other fetches wait while it exists.
pub struct AddPlan<'a> {
    pub gauges: Vec<PlannedGauge>,
    pub cost: FetchCost,
    fetcher: Fetcher<'a>,
    _lock: Lock,
}

/// Looks the stations up, and stores no gauge yet.
pub async fn plan<'a>(
    project: &'a Project,
    options: &AddOptions,
    progress: &'a Progress,
) -> Result<AddPlan<'a>> {
    ensure!(options.ids.len() == 1 || options.place == Place::default(), AddError::PlaceOfSeveralGauges);
    let (store, lock) = (project.store_or_new().await?, project.lock(store::Task::Cycle, progress).await?);
    let (mut ids, fetcher, feeds) =
        (options.ids.clone(), Fetcher::new(project, progress).await?, store.feeds().await?);
    if options.all {
        ids = store
            .gauges()
            .await?
            .into_iter()
            .map(|gauge| gauge.id)
            .filter(|id| !feeds.contains_key(id))
            .collect();
        ensure!(!ids.is_empty(), AddError::AllHaveFeeds);
    }
    let (mut gauges, mut outliner) = (Vec::new(), Outliner::new(project, None, progress));
    for given in &ids {
        let planned =
            plan_gauge(project, &fetcher, &mut outliner, &feeds, given, &options.place, progress).await;
        fetcher.save_quota().await?;
        match planned.about(format_args!("cannot add {given}")) {
            Err(error) if options.all && error.kind() != ErrorKind::Cancelled => progress.warn(error),
            planned => gauges.push(planned?),
        }
    }
    ensure!(!gauges.is_empty(), AddError::NoneAdded);
    let cost = FetchCost::of(project, &gauges.iter().map(|planned| &planned.feed));
    Ok(AddPlan { gauges, cost, fetcher, _lock: lock })
}

/// Stores the planned gauges with their feeds, fetches their data and flood maps, and scores them on archived weather forecasts.
pub async fn add(project: &Project, mut plan: AddPlan<'_>, progress: &Progress) -> Result<FetchReport> {
    let store = project.store().await?;
    if let Some(atlas) = attributes::open_atlas(project, None, progress)? {
        for PlannedGauge { gauge, listed, .. } in &mut plan.gauges {
            let stored = store.basin(&gauge.id).await?.filter(|_| !attributes::has_attributes(gauge));
            if let Some(basin) = listed.outline.as_ref().or(stored.as_ref()) {
                attributes::describe(gauge, basin, &atlas, progress)?;
            }
        }
    }
    let (mut stored_feeds, mut import) = (store.feeds().await?, store.begin_import().await?);
    for PlannedGauge { gauge, listed, feed } in &mut plan.gauges {
        let listed_gauge = put_listed(&mut import, store, listed, progress).await?;
        import.put_gauge(&Gauge { attributes: gauge.attributes.clone(), ..listed_gauge }).await?;
        if let Some(stored) = stored_feeds.remove(&listed.id) {
            keep_progress(feed, stored, project.clock.today());
        }
    }
    import.finish("add", project.clock.now()).await?;
    let feeds: Vec<_> =
        plan.gauges.iter().map(|planned| (planned.gauge.id.as_str(), &planned.feed)).collect();
    store.put_feeds(&feeds).await?;
    let ids: HashSet<&str> = feeds.iter().map(|&(id, _)| id).collect();
    let report = plan.fetcher.fetch_everything(|id| ids.contains(id)).await?;
    flood_maps::fetch_missing(project, |id| ids.contains(id), Duration::MAX, progress).await?;
    track_record::update(project, |id| ids.contains(id), None, progress).await?;
    Ok(report)
}

async fn plan_gauge(
    project: &Project,
    fetcher: &Fetcher<'_>,
    outliner: &mut Outliner<'_>,
    feeds: &BTreeMap<String, Feed>,
    given: &str,
    place: &Place,
    progress: &Progress,
) -> Result<PlannedGauge> {
    progress.check()?;
    let store = project.store().await?;
    let is_station = given.contains(':') && store.gauge(given).await?.is_none();
    let station: Option<StationId> =
        is_station.then(|| given.parse()).transpose().map_err(FetchError::from)?;
    let id = place.id.as_deref().or(station.as_ref().map(|station| station.code.as_str())).unwrap_or(given);
    let id = plain_text(id).ok().filter(|id| !id.is_empty()).ok_or(AddError::InvalidId)?;
    let (stored, stored_outline) = (store.gauge(&id).await?, store.basin(&id).await?);
    let outline =
        place.basin.as_deref().map(|file| outline_in_file(file, &id)).transpose()?.or(place.outline.clone());
    let (name, position, area_km2) = (place.name.clone(), place.position, place.area_km2);
    let mut listed = ListedGauge { id, name, position, area_km2, outline, ..ListedGauge::default() };

    let stored_feed = feeds.get(&listed.id);
    let mut station = station.or_else(|| stored_feed?.station.as_ref()?.parse().ok());
    let mut day_start = place.day_start.or(stored_feed.and_then(|feed| feed.day_start));
    if let Some(station) = &mut station {
        let details = fetcher.client.details(station).await?;
        station.code = details.code.unwrap_or(station.code.clone());
        day_start = day_start.or(details.day_start);
        let is_elsewhere = |(gauge, [lon, lat]): (&Gauge, [f64; 2])| {
            (gauge.lon - lon).hypot(gauge.lat - lat) >= SAME_PLACE_DEGREES
        };
        ensure!(
            !is_station
                || place.id.is_some()
                || !stored.as_ref().zip(details.position).is_some_and(is_elsewhere),
            AddError::IdInUse(listed.id)
        );
        if listed.outline.is_none() && stored_outline.is_none() {
            listed.outline =
                outline_from_service(fetcher, station, area_km2.or(details.area_km2), progress).await;
        }
        if stored.is_none() {
            let name = details.name.and_then(|name| plain_text(&name).ok());
            listed = listed.or(ListedGauge {
                name,
                position: details.position,
                area_km2: details.area_km2,
                ..ListedGauge::default()
            });
        }
    }
    if listed.outline.is_none() && stored_outline.is_none() {
        match (listed.gauge(stored.as_ref()), listed.position) {
            (Ok(gauge), _) => listed.outline = outliner.outline(&gauge).await?,
            (Err(_), Some(position)) => {
                let options = BasinOptions { position, ..BasinOptions::default() };
                let basin = basins::delineate(project, &options, progress)
                    .await
                    .and_then(Delineation::if_unambiguous);
                let basin = basin.about(
                    "its basin could not be drawn, so check --lat and --lon, or give --area-km2 or --basin",
                )?;
                (listed.area_km2, listed.outline) = (Some(basin.outlet.area_km2), Some(basin.outline));
            }
            (Err(_), None) => {}
        }
    }
    let gauge = listed.gauge(stored.as_ref()).map_err(AddError::IncompletePlace)?;
    let (area_km2, basin) = (gauge.area_km2, listed.outline.as_ref().or(stored_outline.as_ref()));
    ensure!(basin.is_some() || area_km2 <= MAX_WITHOUT_OUTLINE_KM2, AddError::NeedsOutline(area_km2));
    if basin.is_none() && area_km2 > WARN_WITHOUT_OUTLINE_KM2 {
        progress.warn(format_args!(
            "the weather of {} is fetched only at the gauge's position; give --basin FILE to cover the \
             whole basin of {area_km2:.0} km²",
            gauge.id
        ));
    }
    let feed = Feed {
        station: station.map(|station| station.to_string()),
        points: weather_points(&gauge, basin),
        day_start: day_start.or(Some(DayStart::solar(gauge.lon))),
        ..Feed::default()
    };
    Ok(PlannedGauge { gauge, feed, listed })
}

/// Lets a gauge that is added again keep what has been fetched for it.
fn keep_progress(feed: &mut Feed, mut stored: Feed, today: Date) {
    if stored.day_start() != feed.day_start() {
        stored.other_day_until = Some(today);
        stored.fetched.retain(|source, _| !is_fetched_forecast(source));
    }
    if stored.glofas_cell.is_none() {
        stored.fetched.remove(GLOFAS);
    }
    // The fetch erases the stored weather if these differ from the basin's points.
    (feed.points, feed.fetched) = (stored.points, stored.fetched);
    (feed.glofas_cell, feed.other_day_until) = (stored.glofas_cell, stored.other_day_until);
}

/// The file's only polygon, or the polygon with this id.
fn outline_in_file(file: &Path, id: &str) -> Result<MultiPolygon> {
    let mut basins = formats::read_basins(file, &["gauge_id", "id", "station_id", "site_no", "code"])?;
    let polygons = basins.len();
    basins.retain(|(basin_id, _)| polygons == 1 || basin_id == id);
    match &basins[..] {
        [(_, outline)] => Ok(outline.clone()),
        _ => Err(AddError::AmbiguousOutline { file: file.to_owned(), polygons, id: id.to_owned() }.into()),
    }
}

/// The service may have snapped the gauge to another stream. A basin whose area is far off is therefore left out.
async fn outline_from_service(
    fetcher: &Fetcher<'_>,
    station: &StationId,
    area_km2: Option<f64>,
    progress: &Progress,
) -> Option<MultiPolygon> {
    let basin = fetcher.client.basin(station).await;
    let basin = basin
        .inspect_err(|error| {
            progress.warn(format_args!("the basin outline of {station} could not be fetched: {error}"));
        })
        .ok()??;
    let polygon_km2 = outline::area_km2(&basin);
    if area_km2.is_some_and(|area| !(0.5..=2.0).contains(&(polygon_km2 / area))) {
        progress.warn(format_args!(
            "the basin outline fetched for {station} is not used, because its area of {polygon_km2:.0} \
             km² does not match the gauge's area"
        ));
        return None;
    }
    Some(basin)
}
