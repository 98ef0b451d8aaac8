//! Imports what describes a gauge: its place and basin, its rating table, and the area that it warns.

use std::{collections::HashSet, path::Path};

use formats::{Document, FormatOptions, ListedGauge, ReadOptions};
use gauges::{Date, Gauge, OfficialLevelError, Period, Variable, outline};
use learn::Progress;
use store::{Import, Store};
use terrain::AREA_TOLERANCE;

use super::{
    error::{ImportError, RatedLevelError},
    write::put_gauge,
};
use crate::{About, Project, Result, ensure};

const MAX_BASIN_DISTANCE_KM: f64 = 50.0;
/// A gauge on a large river can warn land far downstream.
const MAX_ALERT_AREA_DISTANCE_KM: f64 = 500.0;

pub struct RatingReport {
    /// The level in m and the flow in m³/s of the table's first row.
    pub lowest: [f64; 2],
    pub highest: [f64; 2],
    /// How many stored levels now give a flow.
    pub rated_levels: usize,
}

pub async fn read_gauges(
    project: &Project,
    file: &Path,
    format: &FormatOptions,
    progress: &Progress,
) -> Result<Import> {
    let (gauges, notes) = formats::read_gauges(file, format)?;
    for note in &notes {
        progress.note(note);
    }
    let store = project.store_or_new().await?;
    let mut import = store.begin_import().await?;
    let ids: HashSet<&String> = gauges.iter().map(|listed| &listed.id).collect();
    for listed in &gauges {
        progress.check()?;
        if let Some(downstream) = listed.downstream_id.clone().filter(|id| !id.is_empty())
            && (downstream == listed.id
                || !ids.contains(&downstream) && store.gauge(&downstream).await?.is_none())
        {
            return Err(ImportError::UnknownDownstream { id: listed.id.clone(), downstream }).in_file(file);
        }
        put_listed(&mut import, store, listed, progress).await.in_file(file)?;
    }
    Ok(import)
}

/// Adds a gauge, or updates it with what the list gives. Returns the gauge as it will be.
pub async fn put_listed(
    import: &mut Import,
    store: &Store,
    listed: &ListedGauge,
    progress: &Progress,
) -> Result<Gauge> {
    let (id, stored) = (&listed.id, store.gauge(&listed.id).await?);
    let gauge = listed.gauge(stored.as_ref()).map_err(ImportError::from)?;
    put_gauge(import, &gauge, progress).await?;
    let station = &gauge.station;
    match station.official_levels(Date::MAX) {
        Err(cause @ OfficialLevelError::NoRating) => {
            progress.warn(format_args!("the official levels of {id} cannot be used yet: {cause}"));
        }
        Err(cause) => return Err(ImportError::UnusableOfficialLevels { id: id.clone(), cause }.into()),
        Ok(_) => {}
    }
    let update = |stored: &mut gauges::Station| {
        stored.official.clone_from(&station.official);
        stored.weather_source.clone_from(&station.weather_source);
        stored.downstream_id.clone_from(&station.downstream_id);
    };
    import.change_station(id, update).await?;
    if let Some(basin) = &listed.outline {
        let distance_km = outline::distance_km(basin, [gauge.lon, gauge.lat]);
        ensure!(
            distance_km < MAX_BASIN_DISTANCE_KM,
            ImportError::FarFromBasin { id: id.clone(), distance_km }
        );
        import.put_outline(id, basin).await?;
        let polygon_km2 = outline::area_km2(basin);
        if !(1.0 / AREA_TOLERANCE..AREA_TOLERANCE).contains(&(polygon_km2 / gauge.area_km2)) {
            progress.warn(format_args!(
                "{id} has an area of {:.1} km², but its polygon covers {polygon_km2:.1} km²",
                gauge.area_km2
            ));
        }
        if stored.is_none() && listed.position.is_none() {
            progress.note(format_args!("note: {id} has no lat and lon, and is placed inside its polygon"));
        }
    }
    Ok(gauge)
}

pub async fn read_alert_areas(project: &Project, file: &Path, format: &FormatOptions) -> Result<Import> {
    let (listed, _) = formats::read_gauges(file, format)?;
    let mut import = project.store().await?.begin_import().await?;
    for ListedGauge { id, outline, .. } in &listed {
        let gauge = project.gauge(id).await?;
        let area = outline.as_ref().ok_or_else(|| ImportError::NoAlertArea(id.clone())).in_file(file)?;
        let distance_km = outline::distance_km(area, [gauge.lon, gauge.lat]);
        if distance_km >= MAX_ALERT_AREA_DISTANCE_KM {
            return Err(ImportError::FarFromAlertArea { id: id.clone(), distance_km }).in_file(file);
        }
        import.put_alert_area(id, area).await?;
    }
    Ok(import)
}

pub async fn read_rating(
    project: &Project,
    file: &Path,
    gauge_id: &str,
    from: Option<Date>,
    read: &ReadOptions,
    progress: &Progress,
) -> Result<(Import, RatingReport)> {
    let (store, gauge) = (project.store().await?, project.gauge(gauge_id).await?);
    let (rating, notes) = formats::read_rating(Document::open(file)?, &gauge, from, read)?;
    for note in &notes {
        progress.note(note);
    }
    let (lowest, highest) = (rating.lowest(), rating.highest());

    let mut import = store.begin_import().await?;
    let station = import
        .change_station(&gauge.id, |station| station.put_rating(rating))
        .await?
        .ok_or(store::Error::Removed)?;
    let level_m = store.record(&gauge, Period::ALL).await?.readings(Variable::Level);
    for (date, flow) in station.rated(&level_m) {
        let check =
            |flow| Variable::Discharge.check(flow, Some(gauge.area_km2)).map_err(RatedLevelError::Flow);
        let checked = flow.map_err(RatedLevelError::from).and_then(check);
        checked.map_err(|cause| ImportError::RatingMissesLevel { file: file.to_owned(), date, cause })?;
    }
    station
        .official_levels(Date::MAX)
        .map_err(|cause| ImportError::RatingMissesOfficialLevels { file: file.to_owned(), cause })?;
    if let Some(later) =
        station.ratings.last().and_then(|last| last.valid_from).filter(|&later| Some(later) > from)
    {
        progress.note(format_args!(
            "note: the later rating, which starts on {later}, still applies from that date"
        ));
    }
    Ok((import, RatingReport { lowest, highest, rated_levels: station.rated(&level_m).count() }))
}
