//! `floodcast add`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use feeds::{StationId, open_meteo};
use formats::{Listed, plain_text};
use gauges::{Feed, Gauge, POSSIBLE_AREA_KM2, outline};
use geo::MultiPolygon;
use tracing::warn;

use super::{import::put_listed, options::number_in, run::conclude, status};
use crate::{
    operation::fetch::{Fetcher, wanted_history, weather_points},
    output::{counted, say},
    project::Project,
};

/// The rain at the gauge is a poor guide to that of a larger basin than the first, and none beyond the second.
const WITHOUT_OUTLINE_KM2: [f64; 2] = [1000.0, 5000.0];
/// Gauges further apart than this, in degrees, are not the same.
const SAME_PLACE_DEGREES: f64 = 0.1;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Add {
    /// `usgs:01031500`, `ea:GUID` or `hubeau:K447001001`; a gauge of the project; or an id for a new place
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Every gauge of the project that has no feeds yet
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    place: Place,
    /// Only say what it would cost
    #[arg(long)]
    dry_run: bool,
}

/// Of one gauge. Each overrides what the service or the project says.
#[derive(Args, Default, PartialEq)]
struct Place {
    #[arg(long, requires = "lon", value_parser = number_in(-90.0, 90.0))]
    lat: Option<f64>,
    #[arg(long, requires = "lat", value_parser = number_in(-180.000_001, 180.0))]
    lon: Option<f64>,
    /// The basin's area [default: that of its polygon]
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    /// The basin's polygon, as Shapefile, GeoPackage or GeoJSON
    #[arg(long, value_name = "FILE")]
    basin: Option<PathBuf>,
    #[arg(long, value_parser = plain_text)]
    name: Option<String>,
    /// A station's id in the project [default: its code]
    #[arg(long, value_parser = plain_text)]
    id: Option<String>,
}

impl Add {
    pub async fn run(mut self, project: &Project) -> Result<()> {
        ensure!(
            self.ids.len() == 1 || self.place == Place::default(),
            "those options describe one gauge; give one ID"
        );
        let (store, _lock) = (project.store_or_new().await?, project.lock().await?);
        let (mut feeds, mut fetcher) = (store.feeds().await?, Fetcher::new(project, store).await?);
        if self.all {
            self.ids = store
                .gauges()
                .await?
                .into_iter()
                .map(|gauge| gauge.id)
                .filter(|id| !feeds.contains_key(id))
                .collect();
            ensure!(!self.ids.is_empty(), "the project has no gauge without feeds");
        }
        let mut added = Vec::new();
        for given in &self.ids {
            let described = self.describe(project, &mut fetcher, given).await;
            fetcher.save_ledger().await?;
            match described.with_context(|| format!("cannot add {given}")) {
                Err(error) if self.all => warn!("{error:#}"),
                described => added.push(described?),
            }
        }
        ensure!(!added.is_empty(), "no gauge could be added");
        say_cost(project, &added);
        if self.dry_run {
            return Ok(());
        }

        let mut import = store.begin_import().await?;
        for (listed, _, new) in &mut added {
            put_listed(&mut import, store, listed).await?;
            let Some(old) = feeds.remove(&listed.id) else { continue };
            new.station = new.station.take().or(old.station.clone());
            new.points = old.points;
        }
        import.finish("add", project.clock.now()).await?;
        for (listed, _, feed) in &added {
            store.put_feed(&listed.id, feed).await?;
        }
        let report = fetcher.fetch(|id| added.iter().any(|(listed, ..)| listed.id == id)).await?;
        let fetched = conclude(&report);
        status::print_gauges(project, &added.into_iter().map(|(_, gauge, _)| gauge).collect::<Vec<_>>())
            .await?;
        fetched
    }

    async fn describe(
        &self,
        project: &Project,
        fetcher: &mut Fetcher<'_>,
        given: &str,
    ) -> Result<(Listed, Gauge, Feed)> {
        let (store, Place { lat, lon, area_km2, basin, name, id }) = (project.store().await?, &self.place);
        let is_station = given.contains(':') && store.gauge(given).await?.is_none();
        let station: Option<StationId> =
            is_station.then(|| given.parse()).transpose().map_err(anyhow::Error::msg)?;
        let id = id.as_deref().or(station.as_ref().map(|station| station.code.as_str())).unwrap_or(given);
        let id = plain_text(id).ok().filter(|id| !id.is_empty()).context("that is no id")?;
        let held = store.gauge(&id).await?;
        let outline = basin.as_deref().map(|file| basin_of(file, &id)).transpose()?;
        let position = lon.zip(*lat).map(Into::into);
        let mut listed =
            Listed { id, name: name.clone(), position, area_km2: *area_km2, outline, ..Listed::default() };
        let known_outline = store.basin(&listed.id).await?;

        if let Some(station) = &station {
            let details = fetcher.client.details(station).await?;
            let is_near = |gauge: &Gauge, [lon, lat]: [f64; 2]| {
                (gauge.lon - lon).hypot(gauge.lat - lat) < SAME_PLACE_DEGREES
            };
            if self.place.id.is_none()
                && held
                    .as_ref()
                    .zip(details.position)
                    .is_some_and(|(held, position)| !is_near(held, position))
            {
                bail!(
                    "the project's gauge {} is somewhere else; give this one another id with --id",
                    listed.id
                );
            }
            if listed.outline.is_none() && known_outline.is_none() {
                let area_km2 = listed.area_km2.or(details.area_km2);
                listed.outline = served_basin(fetcher, station, area_km2).await;
            }
            if held.is_none() {
                let name = details.name.and_then(|name| plain_text(&name).ok());
                listed = listed.or(Listed {
                    name,
                    position: details.position,
                    area_km2: details.area_km2,
                    ..Listed::default()
                });
            }
        }
        let gauge = listed
            .gauge(held.as_ref())
            .map_err(|cause| anyhow::anyhow!("{cause}; give --lat, --lon and --area-km2, or --basin"))?;
        let (area, [doubtful, too_large]) = (gauge.area_km2, WITHOUT_OUTLINE_KM2);
        let basin = listed.outline.as_ref().or(known_outline.as_ref());
        ensure!(
            basin.is_some() || area <= too_large,
            "a basin of {area:.0} km² needs its polygon, since the rain falls far upstream; give it with --basin FILE"
        );
        if basin.is_none() && area > doubtful {
            warn!(
                "the weather of {} is taken at the gauge; --basin FILE would cover its {area:.0} km²",
                gauge.id
            );
        }
        let points = weather_points(&gauge, basin);
        Ok((
            listed,
            gauge,
            Feed { station: station.map(|station| station.to_string()), points, ..Feed::default() },
        ))
    }
}

/// The file's only polygon, or the one with this id.
fn basin_of(file: &std::path::Path, id: &str) -> Result<MultiPolygon> {
    let mut basins = formats::read_basins(file, &["gauge_id", "id", "station_id", "site_no", "code"])?;
    let count = basins.len();
    basins.retain(|(own, _)| count == 1 || own == id);
    let [(_, outline)] = &basins[..] else {
        bail!("{} has {}, and not just one with the id {id:?}", file.display(), counted(count, "polygon"));
    };
    Ok(outline.clone())
}

/// A service may have snapped the gauge to another stream, which its area shows.
async fn served_basin(
    fetcher: &mut Fetcher<'_>,
    station: &StationId,
    area_km2: Option<f64>,
) -> Option<MultiPolygon> {
    let basin = fetcher
        .client
        .basin(station)
        .await
        .inspect_err(|error| warn!("{station} has no basin: {error}"))
        .ok()??;
    let drawn_km2 = outline::area_km2(&basin);
    if area_km2.is_some_and(|area| !(0.5..=2.0).contains(&(drawn_km2 / area))) {
        warn!(
            "the basin that is served for {station} is left out: its {drawn_km2:.0} km² are not the gauge's area"
        );
        return None;
    }
    Some(basin)
}

fn say_cost(project: &Project, added: &[(Listed, Gauge, Feed)]) {
    let (options, mut points) = (&project.settings.feeds, 0);
    for (_, Gauge { id, name, lat, lon, area_km2, .. }, feed) in added {
        say!(
            "{id}: {name}, {lat:.4}° N {lon:.4}° E, {area_km2:.1} km², weather at {}",
            counted(feed.points.len(), "point")
        );
        points += feed.points.len();
    }
    say!(
        "Open-Meteo counts {:.0} calls for {} years of history, and then {:.0} a day. Its free tier allows 10,000 a day, for non-commercial use only.",
        open_meteo::history_calls(points, wanted_history(project).len_days()),
        options.history_years,
        open_meteo::daily_calls(points, options.ensemble)
    );
}
