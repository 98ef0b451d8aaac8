//! Arguments that several commands share.

use std::{ops::RangeInclusive, path::PathBuf};

use clap::{Args, builder::RangedI64ValueParser};
use engine::subscriptions::NewSubscription;
use engine::{Dates, Fold, GaugeSelection, PipelineOptions, WeatherChoice, settings::MEMBERS};
use gauges::BoundingBox;
use gauges::{Date, parse_date};
use geo::MultiPolygon;

#[derive(Args)]
pub struct DateArgs {
    /// The first day [default: the first day of the data]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    /// The last day [default: the last day of the data]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    to: Option<Date>,
}

impl From<DateArgs> for Dates {
    fn from(DateArgs { from, to }: DateArgs) -> Self {
        Self { from, to }
    }
}

#[derive(Args)]
pub struct SelectionArgs {
    /// Use only the gauges in this file, which has an id on each line or is a table with an id column
    #[arg(long, value_name = "FILE")]
    gauges: Option<PathBuf>,
    /// Fold K of N, which is every Nth gauge. `train` leaves the fold out, and `evaluate` scores only the fold
    #[arg(long, value_name = "K/N")]
    holdout: Option<Fold>,
}

impl From<SelectionArgs> for GaugeSelection {
    fn from(SelectionArgs { gauges, holdout }: SelectionArgs) -> Self {
        Self { gauges, holdout }
    }
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct PipelineArgs {
    /// The weather of the days ahead: emulator, climatology (the same dates in earlier years), or the names of
    /// one or two imported forecasts. `evaluate` and a replay also take observed, the weather that really came.
    /// `evaluate` also takes simulated, which is that weather with the errors of a typical forecast [default: the best
    /// weather that each gauge has; in `evaluate`, emulator]
    #[arg(long, value_name = "SOURCE")]
    weather: Option<WeatherChoice>,
    /// The number of weather members [default: the project's setting, which is 50 unless changed; in `evaluate`, 16]
    #[arg(long, value_name = "N", value_parser = count_in(MEMBERS))]
    members: Option<u16>,
    /// The seed of the members' random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A river model's file, or builtin [default: the project's own model if it has one, or else builtin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The file of an emulator or a seeds model [default: the project's own]
    #[arg(long, value_name = "FILE")]
    weather_model: Option<PathBuf>,
    /// Use no gauge readings
    #[arg(long)]
    no_assimilation: bool,
    /// Use only the basin's area, the readings, and the precipitation and mean temperature of one source
    #[arg(long)]
    basic_inputs: bool,
    /// Do not adapt the river model to each gauge's flow record
    #[arg(long)]
    no_adaptation: bool,
    /// Do not correct a forecast from the gauges upstream
    #[arg(long)]
    no_upstream: bool,
    /// Read past weather only from these sources, the main one first
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    past_sources: Vec<String>,
    /// Fit all thresholds again, even those that are still valid
    #[arg(long)]
    refit: bool,
}

impl From<PipelineArgs> for PipelineOptions {
    fn from(arguments: PipelineArgs) -> Self {
        let PipelineArgs {
            weather,
            members,
            seed,
            model,
            weather_model,
            no_assimilation,
            basic_inputs,
            no_adaptation,
            no_upstream,
            past_sources,
            refit,
        } = arguments;
        Self {
            weather,
            members,
            seed,
            horizon_days: None,
            draws_members: false,
            model,
            weather_model,
            no_assimilation,
            basic_inputs,
            no_adaptation,
            no_upstream,
            past_sources,
            refit,
        }
    }
}

pub fn count_in(allowed: RangeInclusive<u16>) -> RangedI64ValueParser<u16> {
    RangedI64ValueParser::new().range(i64::from(*allowed.start())..=i64::from(*allowed.end()))
}

/// Parses a number above `floor` and up to `ceiling`.
pub fn number_in(floor: f64, ceiling: f64) -> impl Fn(&str) -> anyhow::Result<f64> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|&number| floor < number && number <= ceiling);
        number.ok_or_else(|| anyhow::anyhow!("expected a number above {floor} and up to {ceiling}"))
    }
}

#[derive(Args)]
pub struct RegionArgs {
    /// Only this gauge. This option can be repeated
    #[arg(long, value_name = "ID", group = "what")]
    gauge: Vec<String>,
    /// All gauges in this box, including those that are added later
    #[arg(long, value_name = "W,S,E,N", group = "what", allow_hyphen_values = true, value_parser = |text: &str| BoundingBox::try_from(text.to_owned()))]
    bbox: Option<BoundingBox>,
    /// All gauges inside the polygons of this Shapefile, GeoPackage or GeoJSON
    #[arg(long, value_name = "FILE", group = "what")]
    polygon: Option<PathBuf>,
}

impl TryFrom<RegionArgs> for NewSubscription {
    type Error = formats::Error;

    fn try_from(RegionArgs { gauge, bbox, polygon }: RegionArgs) -> Result<Self, Self::Error> {
        let basins = polygon.as_deref().map(|file| formats::read_basins(file, &[])).transpose()?;
        let polygons =
            basins.map(|all| all.into_iter().flat_map(|(_, basin)| basin).collect::<MultiPolygon>());
        Ok(Self {
            gauges: Some(gauge).filter(|ids| !ids.is_empty()),
            bbox: bbox.map(|bbox| [bbox.west, bbox.south, bbox.east, bbox.north]),
            polygon: polygons.as_ref().map(Into::into),
            ..Self::default()
        })
    }
}

#[derive(Args)]
pub struct Author {
    /// Your name, for the desk's log
    #[arg(long, value_name = "NAME", env = "USER", default_value = "operator", value_parser = formats::plain_text)]
    pub by: String,
}
