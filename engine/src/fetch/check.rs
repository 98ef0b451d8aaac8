//! Proves the feeds with a small request to each service. It stores no data.

use std::collections::BTreeMap;

use chrono::Datelike;
use feeds::{Client, EnsembleModel, EnsembleRoute, RainProduct, StationId, open_meteo};
use formats::grid::GribMessage;
use gauges::{Date, Feed, POSSIBLE_AREA_KM2, Period, Series, add_days, known_days, steps::day_of};
use learn::Progress;
use wording::counted;

use super::{FetchError, Fetcher, Part, plan::uses_grids, request::station_of};
use crate::{Project, Result, ensure};

/// A project without feeds is checked with these stations, and with the weather of the first.
const EXAMPLE_STATIONS: [&str; 3] =
    ["usgs:01031500", "ea:3c5cba29-2321-4289-a1fd-c355e135f4cb", "hubeau:J421191001"];
const EXAMPLE_POINT: [f64; 2] = [-69.315, 45.175];
const CHECKED_DAYS: usize = 13;

pub struct ServiceCheck {
    pub service: String,
    /// What came back, in words.
    pub outcome: Result<String>,
}

impl ServiceCheck {
    pub fn check_all_passed(all: &[Self]) -> Result<()> {
        ensure!(all.iter().all(|check| check.outcome.is_ok()), FetchError::CheckFailed);
        Ok(())
    }
}

/// Checks the services that the settings name, and the agencies that the project's gauges use.
pub async fn check_services(
    project: &Project,
    gauge_id: Option<&str>,
    progress: &Progress,
) -> Result<Vec<ServiceCheck>> {
    let (options, mut feeds) = (&project.settings.feeds, project.store().await?.feeds().await?);
    feeds.retain(|id, _| gauge_id.is_none_or(|wanted| wanted == id));
    ensure!(gauge_id.is_none() || !feeds.is_empty(), FetchError::NothingToFetch);
    let example = |station: &str| Feed {
        station: Some(station.into()),
        points: vec![EXAMPLE_POINT],
        ..Feed::default()
    };
    let feeds: Vec<Feed> =
        if feeds.is_empty() { EXAMPLE_STATIONS.map(example).into() } else { feeds.into_values().collect() };
    let stations = feeds.iter().rev().filter_map(|feed| station_of(feed).ok());
    let by_agency: BTreeMap<&str, StationId> = stations.map(|station| (station.agency(), station)).collect();

    let fetcher = Fetcher::new(project, progress).await?;
    let feed = Feed { points: feeds[0].points.iter().copied().take(1).collect(), ..feeds[0].clone() };
    let checker = Checker { client: &fetcher.client, feed, today: project.clock.today() };
    let mut all = Vec::new();
    let mut add = |service: String, outcome| {
        all.push(ServiceCheck { service, outcome });
        progress.check()
    };
    for station in by_agency.values() {
        add(format!("{station}, daily means"), checker.readings(station).await)?;
        add(format!("{station}, real time"), checker.real_time(station).await)?;
    }
    if let Some(station) = by_agency.get("usgs") {
        add(format!("{station}, basin"), checker.basin(station).await)?;
    }
    add("Open-Meteo, ERA5".into(), checker.history().await)?;
    add("Open-Meteo, forecast".into(), checker.forecast().await)?;
    for &model in &options.ensembles {
        let name = Part::Ensemble(model).name();
        if options.ensemble_route != EnsembleRoute::Grids {
            add(format!("Open-Meteo, {name}"), checker.ensemble(model).await)?;
        }
        if uses_grids(options, feeds.iter()) {
            add(format!("grids of the {name}"), checker.ensemble_grids(model).await)?;
        }
    }
    if options.archived_forecasts {
        add("Open-Meteo, archived forecasts".into(), checker.previous_runs().await)?;
    }
    if options.glofas {
        add("Open-Meteo, GloFAS".into(), checker.glofas().await)?;
    }
    for &product in &options.rain {
        add(Part::Rain(product).name().into(), checker.rain(product).await)?;
    }
    fetcher.save_quota().await?;
    Ok(all)
}

struct Checker<'a> {
    client: &'a Client,
    feed: Feed,
    today: Date,
}

fn last_rain(rain_mm: &Series) -> Result<String> {
    let (date, mm) = rain_mm.days().last().ok_or(FetchError::EmptyWeatherReply)?;
    Ok(format!("{} to {date}, which has {mm:.1} mm", counted(rain_mm.count(), "day")))
}

impl Checker<'_> {
    async fn readings(&self, station: &StationId) -> Result<String> {
        let days = Period::before(self.today, 60);
        let flows = self.client.readings(station, days, *POSSIBLE_AREA_KM2.end()).await?.discharge_m3s;
        let (date, flow) = flows
            .days()
            .last()
            .ok_or(FetchError::NoDailyFlow { station: station.clone(), from: days.from })?;
        Ok(format!("{flow:.2} m³/s on {date}"))
    }

    async fn real_time(&self, station: &StationId) -> Result<String> {
        let (days, utc) = (Period::before(self.today, 0), gauges::DayStart::default());
        let flows = self.client.real_time(station, days, utc, *POSSIBLE_AREA_KM2.end()).await?;
        Ok(flows
            .readings
            .last()
            .map_or("it answers, but has no reading of the last 24 hours".into(), |last| {
                format!("{:.2} m³/s at {} UTC", last.value, last.time.format("%F %R"))
            }))
    }

    async fn basin(&self, station: &StationId) -> Result<String> {
        let area_km2 = self.client.basin(station).await?.as_ref().map_or(0.0, gauges::outline::area_km2);
        Ok(format!("a polygon of {area_km2:.0} km²"))
    }

    async fn history(&self) -> Result<String> {
        last_rain(&self.client.history(&self.feed, Period::before(self.today, CHECKED_DAYS), false).await?[0])
    }

    async fn forecast(&self) -> Result<String> {
        last_rain(&self.client.recent_and_forecast(&self.feed, self.today, 1).await?[0])
    }

    async fn ensemble(&self, model: EnsembleModel) -> Result<String> {
        let members = self.client.ensemble(&self.feed, self.today, model).await?;
        let (_, [rain_mm, _]) = members.first().ok_or(FetchError::EmptyWeatherReply)?;
        Ok(format!("{}; the first has {}", counted(members.len(), "member"), last_rain(rain_mm)?))
    }

    async fn ensemble_grids(&self, model: EnsembleModel) -> Result<String> {
        let run = self.client.newest_run(model, self.today).await?;
        let fields = self.client.field_addresses(run, 24).await?;
        let bytes = self.client.download_fields(run, &fields[..1]).await?.remove(0);
        let message = GribMessage::new(fields[0].file_name(), bytes)?;
        let grid = message.grid()?;
        message.values(&grid).map(drop)?;
        Ok(format!(
            "the run of {} is complete; a field of {} has {} cells",
            run.start.format("%F %H UTC"),
            day_of(message.span[1]),
            grid.grid().cells()
        ))
    }

    async fn previous_runs(&self) -> Result<String> {
        let forecasts =
            self.client.previous_runs(&self.feed, Period::before(self.today, CHECKED_DAYS)).await?;
        let whole = forecasts.iter().rfind(|(_, week)| known_days(week) == week.len());
        Ok(format!("the last whole week was issued on {}", whole.ok_or(FetchError::EmptyWeatherReply)?.0))
    }

    async fn glofas(&self) -> Result<String> {
        let cell =
            self.feed.glofas_cell.unwrap_or_else(|| open_meteo::glofas_cells(self.feed.points[0], 0)[0]);
        let members = self
            .client
            .glofas_forecast(cell, self.today, 0)
            .await?
            .forecasts
            .remove(&self.today)
            .unwrap_or_default();
        Ok(format!("{}; the first has {:.2} m³/s today", counted(members.len(), "member"), members[0][0]))
    }

    async fn rain(&self, product: RainProduct) -> Result<String> {
        let date = add_days(self.today, -(CHECKED_DAYS as i64));
        if product == RainProduct::Cpc {
            self.client.check_cpc_year(date.year()).await?;
            return Ok(format!("the NetCDF file of {} is there", date.year()));
        }
        self.client.chirps_day(date).await?.ok_or(FetchError::NoRainGrid(date))?;
        Ok(format!("the GeoTIFF of {date} is there"))
    }
}
