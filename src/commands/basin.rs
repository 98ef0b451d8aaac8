//! `floodcast basin`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::basins::{BasinOptions, Choice, delineate, list};
use gauges::POSSIBLE_AREA_KM2;
use tracing::{info, warn};

use super::{Context, options::number_in};
use crate::output::say;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Basin {
    /// The latitude of a point on the river
    #[arg(long, value_parser = number_in(-90.0, 90.0))]
    lat: f64,
    /// Its longitude
    #[arg(long, value_parser = number_in(-180.000_001, 180.0))]
    lon: f64,
    /// The basin's area, if you know it. It decides between the rivers near the point
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    /// A raster of ESRI or keypad (LDD) flow directions, in degrees [default: HydroSHEDS, which is downloaded]
    #[arg(long, value_name = "FILE")]
    directions: Option<PathBuf>,
}

impl Basin {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let Self { lat, lon, area_km2, directions } = self;
        let basin =
            delineate(project, &BasinOptions { position: [lon, lat], area_km2, directions }, progress)
                .await?;
        // A point that lies exactly on one of the rivers has chosen that river.
        let basin = if basin.is_at_point { basin } else { basin.if_unambiguous()? };
        let Choice { lat, lon, area_km2, distance_km } = basin.outlet;
        info!(
            "the basin has {area_km2:.1} km², and ends at {lat}° N {lon}° E, {distance_km} km from the point"
        );
        if !basin.others.is_empty() {
            warn!(
                "other rivers are near this point. If you meant one of them, choose it:{}",
                list(&basin.others)
            );
        }
        say!("{}", basin.feature());
        Ok(())
    }
}
