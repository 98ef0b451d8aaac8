//! `floodcast add`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::add::{self, AddOptions, AddPlan, Place};
use formats::plain_text;
use gauges::{Gauge, POSSIBLE_AREA_KM2};
use wording::counted;

use super::{Context, options::number_in, run::print_fetch, status::print_readiness};
use crate::output::say;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Add {
    /// A station like `usgs:01031500`, `ea:GUID` or `hubeau:K447001001`, a gauge of the project, or an id for a new place
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Add every gauge of the project that has no feeds yet
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// The gauge's latitude. This and the options below override what the service or the project says
    #[arg(long, requires = "lon", value_parser = number_in(-90.0, 90.0))]
    lat: Option<f64>,
    /// The gauge's longitude
    #[arg(long, requires = "lat", value_parser = number_in(-180.000_001, 180.0))]
    lon: Option<f64>,
    /// The basin's area [default: the area of its polygon]
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    /// The basin's polygon, as Shapefile, GeoPackage or GeoJSON
    #[arg(long, value_name = "FILE")]
    basin: Option<PathBuf>,
    /// The gauge's name
    #[arg(long, value_parser = plain_text)]
    name: Option<String>,
    /// The id that a station gets in the project [default: the station's code]
    #[arg(long, value_parser = plain_text)]
    id: Option<String>,
    /// Show how many requests it would cost, and add nothing
    #[arg(long)]
    dry_run: bool,
}

impl Add {
    pub async fn run(self, context @ Context { project, progress, .. }: &Context) -> Result<()> {
        let Self { ids, all, lat, lon, area_km2, basin, name, id, dry_run } = self;
        let place = Place { position: lon.zip(lat).map(Into::into), area_km2, basin, name, id };
        let plan = add::plan(project, &AddOptions { ids, all, place }, progress).await?;
        print_plan(&plan, project.settings.feeds.history_years);
        if dry_run {
            return Ok(());
        }
        let gauges: Vec<Gauge> = plan.gauges.iter().map(|planned| planned.gauge.clone()).collect();
        let report = add::add(project, plan, progress).await?;
        print_fetch(&report);
        print_readiness(context, &gauges).await?;
        Ok(report.check_complete()?)
    }
}

fn print_plan(plan: &AddPlan, history_years: impl std::fmt::Display) {
    for planned in &plan.gauges {
        let (Gauge { id, name, lat, lon, area_km2, .. }, points) =
            (&planned.gauge, planned.feed.points.len());
        say!(
            "{id}: {name}, {lat:.4}° N {lon:.4}° E, {area_km2:.1} km², weather at {}",
            counted(points, "point")
        );
    }
    say!(
        "Open-Meteo counts {:.0} calls for {history_years} years of history, and then {:.0} a day. Its free tier allows 10,000 a day, for non-commercial use only.",
        plan.history_calls,
        plan.daily_calls
    );
}
