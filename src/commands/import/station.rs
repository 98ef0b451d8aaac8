//! `floodcast import gauges` and `floodcast import rating`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use formats::{Document, Hints, Listed, Spelling};
use gauges::{Date, Gauge, Period, Variable, outline, parse_date};
use store::{Import, Store};
use tracing::{info, warn};

use super::put_gauge;
use crate::{output::say, project::Project};

/// An area and a polygon that differ by more than this factor are worth a look.
const AREA_TOLERANCE: f64 = 1.25;
const MAX_DISTANCE_KM: f64 = 50.0;
/// A gauge on a large river can warn land far downstream.
const MAX_ALERT_AREA_KM: f64 = 500.0;

pub async fn import_gauges(project: &Project, file: &Path, spelling: &Spelling) -> Result<Import> {
    let (listed, notes) = formats::read_gauges(file, spelling)?;
    for note in &notes {
        info!("{note}");
    }
    let store = project.store_or_new().await?;
    let mut import = store.begin_import().await?;
    for listed in &listed {
        put_listed(&mut import, store, listed).await.with_context(|| file.display().to_string())?;
    }
    Ok(import)
}

pub async fn put_listed(import: &mut Import, store: &Store, listed: &Listed) -> Result<Gauge> {
    let (id, held) = (&listed.id, store.gauge(&listed.id).await?);
    let gauge = listed.gauge(held.as_ref()).map_err(anyhow::Error::msg)?;
    put_gauge(import, &gauge).await?;
    let station = &gauge.station;
    match station.official_levels(Date::MAX) {
        Err(cause)
            if station.ratings.is_empty()
                && station.official.iter().any(|(_, mark)| matches!(mark, gauges::Mark::LevelM(_))) =>
        {
            warn!("the official levels of {id} cannot be used yet: {cause}");
        }
        Err(cause) => bail!("the official levels of {id} cannot be used: {cause}"),
        Ok(_) => {}
    }
    import
        .change_station(id, |stored| {
            stored.official.clone_from(&station.official);
            stored.weather_source.clone_from(&station.weather_source);
        })
        .await?;
    if let Some(basin) = &listed.outline {
        let away_km = outline::distance_km(basin, [gauge.lon, gauge.lat]);
        anyhow::ensure!(
            away_km < MAX_DISTANCE_KM,
            "{id} lies {away_km:.0} km from its polygon; are lat and lon swapped?"
        );
        import.put_outline(id, basin).await?;
        let drawn_km2 = outline::area_km2(basin);
        if !(1.0 / AREA_TOLERANCE..AREA_TOLERANCE).contains(&(drawn_km2 / gauge.area_km2)) {
            warn!("{id} has an area of {:.1} km², but its polygon covers {drawn_km2:.1} km²", gauge.area_km2);
        }
        if held.is_none() && listed.position.is_none() {
            info!("note: {id} has no lat and lon, and is placed inside its polygon");
        }
    }
    Ok(gauge)
}

pub async fn import_alert_areas(project: &Project, file: &Path, spelling: &Spelling) -> Result<Import> {
    let (listed, _) = formats::read_gauges(file, spelling)?;
    let mut import = project.store().await?.begin_import().await?;
    for Listed { id, outline, .. } in &listed {
        let (gauge, file) = (project.gauge(id).await?, file.display());
        let area = outline.as_ref().with_context(|| format!("{file}: {id} has no polygon"))?;
        let away_km = outline::distance_km(area, [gauge.lon, gauge.lat]);
        anyhow::ensure!(
            away_km < MAX_ALERT_AREA_KM,
            "{file}: the area of {id} lies {away_km:.0} km from it; are lat and lon swapped?"
        );
        import.put_alert_area(id, area).await?;
    }
    Ok(import)
}

#[derive(Args)]
pub struct ImportRating {
    pub file: PathBuf,
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// The first day that it holds; earlier levels keep the table before [default: from the start]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    #[command(flatten)]
    hints: Hints,
}

impl ImportRating {
    pub async fn run(&self, project: &Project) -> Result<Import> {
        let (store, gauge, file) =
            (project.store().await?, project.gauge(&self.gauge).await?, self.file.display());
        let (rating, notes) =
            formats::read_rating(Document::open(&self.file)?, &gauge, self.from, &self.hints)?;
        for note in &notes {
            info!("{note}");
        }
        let [[low_m, low_m3s], [high_m, high_m3s]] =
            [rating.lowest(), rating.highest()].map(|row| row.map(|value| value as f32));

        let mut import = store.begin_import().await?;
        let station = import
            .change_station(&gauge.id, |station| station.put_rating(rating))
            .await?
            .context("the gauge is gone")?;
        let level_m = store.record(&gauge, Period::ALL).await?.readings(Variable::Level);
        for (day, flow) in station.rated(&level_m) {
            flow.and_then(|flow| Variable::Discharge.check(flow, Some(gauge.area_km2)).map_err(|cause| format!("its flow {cause}")))
                .map_err(|cause| anyhow!("{file} does not fit the level of {day}: {cause}. If that level is wrong, run `floodcast exclude` first"))?;
        }
        station
            .official_levels(Date::MAX)
            .map_err(|cause| anyhow!("{file} does not fit the official levels: {cause}"))?;
        if let Some(later) =
            station.ratings.last().and_then(|last| last.valid_from).filter(|&later| Some(later) > self.from)
        {
            info!("note: the table that holds from {later} stays in force");
        }
        say!(
            "The table runs from {low_m} m ({low_m3s} m³/s) to {high_m} m ({high_m3s} m³/s). Stored levels that now give a flow: {}",
            station.rated(&level_m).count()
        );
        Ok(import)
    }
}
