//! `floodcast flood-maps`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use engine::flood_maps::{self, SolveOptions};
use formats::flood_map::LengthUnit;
use gauges::{Reach, STEPS_PER_MAP, parse_name};

use super::Context;
use crate::output::{say, table};

#[derive(Subcommand)]
pub enum FloodMaps {
    /// List each gauge's maps, with the people in them
    List,
    /// Download JRC's global flood hazard maps for the reach of each gauge that has no maps
    Fetch {
        /// Only this gauge. Its maps from JRC are fetched again
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
    },
    /// Compute a gauge's maps from an elevation model
    Solve(Box<Solve>),
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Solve {
    /// The gauge
    #[arg(long, value_name = "ID")]
    gauge: String,
    /// An elevation model in any projection [default: Copernicus GLO-30, which is downloaded]
    #[arg(long, value_name = "FILE")]
    elevation: Option<PathBuf>,
    /// m or ft [default: the unit that the file states, or else m]
    #[arg(long, value_name = "UNIT", requires = "elevation", value_parser = parse_name::<LengthUnit>)]
    elevation_unit: Option<LengthUnit>,
    /// The river's line, as a Shapefile, GeoPackage or GeoJSON [default: the lowest valley through the gauge]
    #[arg(long, value_name = "FILE")]
    river: Option<PathBuf>,
    /// A flow to map. This option can be repeated [default: the floods of 2 to 200 years]
    #[arg(long, value_name = "FLOW")]
    discharge_m3s: Vec<f64>,
    /// How far the maps reach from the gauge [default: 1.5 to 15, by the basin's area]
    #[arg(long, value_name = "DISTANCE")]
    reach_km: Option<f64>,
    /// The side of a cell. Halving it takes eight times as long [default: by the size of the reach]
    #[arg(long, value_name = "SIDE")]
    cell_m: Option<f64>,
    /// The flow that just fills the channel [default: the 2-year flood]
    #[arg(long, value_name = "FLOW")]
    bankfull_m3s: Option<f64>,
    /// The channel's width [default: from the bankfull flow]
    #[arg(long, value_name = "WIDTH")]
    channel_width_m: Option<f32>,
    /// The height of the bed where the river enters and where it leaves [default: from the bankfull flow]
    #[arg(long, num_args = 2, action = clap::ArgAction::Set, value_names = ["UPSTREAM", "DOWNSTREAM"])]
    bed_m: Option<Vec<f32>>,
    /// The lowest water level where the river leaves, as at a weir or the sea
    #[arg(long, value_name = "LEVEL")]
    outflow_level_m: Option<f32>,
    /// Manning's n of the channel
    #[arg(long, value_name = "N", default_value_t = 0.035)]
    channel_roughness: f32,
    /// Manning's n of the flood plain
    #[arg(long, value_name = "N", default_value_t = 0.06)]
    floodplain_roughness: f32,
}

impl From<Solve> for SolveOptions {
    fn from(args: Solve) -> Self {
        Self {
            gauge_id: args.gauge,
            elevation: args.elevation,
            elevation_unit: args.elevation_unit,
            river: args.river,
            flows_m3s: args.discharge_m3s,
            reach_km: args.reach_km,
            cell_m: args.cell_m,
            bankfull_m3s: args.bankfull_m3s,
            channel_width_m: args.channel_width_m,
            bed_m: args.bed_m.and_then(|ends| ends.try_into().ok()),
            outflow_level_m: args.outflow_level_m,
            channel_roughness: args.channel_roughness,
            floodplain_roughness: args.floodplain_roughness,
        }
    }
}

impl FloodMaps {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let (reaches, if_none) = match self {
            Self::List => (flood_maps::list(project).await?, "No gauge has flood maps."),
            Self::Fetch { gauge } => (
                flood_maps::fetch(project, gauge.as_deref(), progress).await?,
                "No gauge got new flood maps.",
            ),
            Self::Solve(args) => {
                let options = SolveOptions::from(*args);
                (vec![(options.gauge_id.clone(), flood_maps::solve(project, &options, progress).await?)], "")
            }
        };
        if reaches.is_empty() {
            say!("{if_none}");
            return Ok(());
        }
        let rows = reaches.iter().flat_map(|(id, Reach { source, floods, population })| {
            floods.iter().enumerate().map(move |(index, flood)| {
                let people = population
                    .as_ref()
                    .map_or("not counted".into(), |own| own.people[index * STEPS_PER_MAP].to_string());
                [id.clone(), source.into_str().into(), flood.to_string(), people]
            })
        });
        table(["gauge", "source", "flood", "people"], rows);
        Ok(())
    }
}
