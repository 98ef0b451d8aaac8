//! `floodcast import`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use engine::flood_maps::{AssetInput, CountryCode, FloodMapImportOptions, Population};
use engine::import::{
    BasinImportOptions, DatasetKind, EmulatorImportOptions, GridImportOptions, ImportInput, ImportOptions,
    SeriesImportOptions, import, source_name,
};
use formats::{FormatOptions, ReadOptions, flood_map::LengthUnit};
use gauges::{Date, Flood, parse_date, parse_name};

use super::{Context, flag_args::FlagArgs, import_report::print_import, options::DateArgs};

#[derive(Args)]
pub struct Import {
    #[command(subcommand)]
    input: Input,
    /// Show how the files are read and what would change, and store nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(Args)]
struct Dataset {
    /// The data set's folder
    #[arg(value_name = "DIR")]
    dataset: PathBuf,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct FloodArgs {
    /// The map shows the flood of this return period
    #[arg(long, value_name = "N")]
    return_period_years: Option<f64>,
    /// The map shows the flood of this flow at the gauge
    #[arg(long, value_name = "FLOW")]
    discharge_m3s: Option<f64>,
    /// The map shows the flood of this level at the gauge
    #[arg(long, value_name = "LEVEL", allow_negative_numbers = true)]
    level_m: Option<f64>,
}

impl From<FloodArgs> for Flood {
    fn from(FloodArgs { return_period_years, discharge_m3s, level_m }: FloodArgs) -> Self {
        let measured = discharge_m3s.map(Self::DischargeM3s).or(level_m.map(Self::LevelM));
        measured.unwrap_or(Self::ReturnPeriodYears(return_period_years.unwrap_or_default()))
    }
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct PopulationArgs {
    /// A raster of the people in each cell, in any projection. Keep the file: later flood maps need it too
    file: Option<PathBuf>,
    /// Download WorldPop's grid of this country, like JAM
    #[arg(long, value_name = "COUNTRY")]
    worldpop: Option<CountryCode>,
    /// Download the tiles of GHS-POP that the flood maps need
    #[arg(long)]
    ghs_pop: bool,
}

#[derive(Subcommand)]
enum Input {
    /// The CAMELS-US data set: gauges, flow, all forcings, attributes and basin outlines
    CamelsUs(Dataset),
    /// The CAMELS-CH data set: its rivers, with their observed flow and weather
    CamelsCh(Dataset),
    /// Caravan, as CSV or NetCDF: gauges, flow, ERA5-Land weather, HydroATLAS attributes and any MultiMet stores
    Caravan(Dataset),
    /// Caravan's HydroATLAS attributes, for gauges that the project already has
    Hydroatlas(Dataset),
    /// Caravan MultiMet's weather and archived forecasts, for gauges that the project already has
    Multimet(Dataset),
    /// Gridded weather as daily basin means: ERA5, ERA5-Land, IMERG or any CF archive, and GRIB2 forecasts
    Grid {
        /// Each file may hold any of the variables and time steps. Give all files of a day at once
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: FlagArgs<GridImportOptions>,
    },
    /// An emulator's forecast of each day, as an archive of forecasts that `train seeds` can learn from
    Emulator {
        /// The archive's name
        #[arg(long, value_parser = source_name)]
        name: String,
        #[command(flatten)]
        dates: DateArgs,
        /// An emulator's file [default: the project's own]
        #[arg(long, value_name = "FILE")]
        weather_model: Option<PathBuf>,
        /// The seed of the member that is stored. It has no effect on an emulator that gives a single forecast
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
    /// Gauges, from a table of id, name, lat, lon, `area_km2` and any official levels, or from a Shapefile, GeoPackage or GeoJSON
    Gauges {
        file: PathBuf,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
    /// Outlines from flow directions, and attributes from BasinATLAS, for the gauges that lack them
    Basins {
        /// A raster of ESRI or keypad (LDD) flow directions, in degrees [default: HydroSHEDS, which is downloaded]
        #[arg(long, value_name = "FILE")]
        directions: Option<PathBuf>,
        /// Your copy of BasinATLAS: its geodatabase, or a file of its level 12
        #[arg(long, value_name = "PATH")]
        atlas: Option<PathBuf>,
        /// Download BasinATLAS (2.7 GB). The project keeps it for later gauges
        #[arg(long, conflicts_with = "atlas")]
        download_atlas: bool,
    },
    /// Flow, water level or weather: CSV, xlsx, GRDC, USGS RDB, ZRXP, WaterML 2.0, Delft-FEWS PI or NetCDF of points
    Series {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: FlagArgs<SeriesImportOptions>,
    },
    /// Your own basin attributes for `train river`, from a table of `gauge_id` and a column of numbers for each
    Attributes {
        file: PathBuf,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
    /// Your own daily inputs for `train river`, such as snow or a reservoir's level, from a table of date, `gauge_id` and a column for each
    Inputs {
        file: PathBuf,
        /// The gauge that the values belong to [default: the gauges that the file names]
        #[arg(long, value_name = "ID")]
        gauge: Option<String>,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
    /// A rating table, which converts between water level and flow
    Rating {
        file: PathBuf,
        /// The gauge that the table belongs to
        #[arg(long, value_name = "ID")]
        gauge: String,
        /// The first day on which the table is valid. Earlier levels keep the earlier table [default: the start of the record]
        #[arg(long, value_name = "DATE", value_parser = parse_date)]
        from: Option<Date>,
        #[command(flatten)]
        read: FlagArgs<ReadOptions>,
    },
    /// A grid of water depths for one flood at a gauge, in any projection
    FloodMap {
        file: PathBuf,
        /// The gauge that the map belongs to
        #[arg(long, value_name = "ID")]
        gauge: String,
        #[command(flatten)]
        flood: FloodArgs,
        /// m or ft [default: the unit that the file states, or else m]
        #[arg(long, value_name = "UNIT", value_parser = parse_name::<LengthUnit>)]
        depth_unit: Option<LengthUnit>,
    },
    /// The population that is counted in the flood maps
    Population {
        #[command(flatten)]
        source: PopulationArgs,
        /// The year of WorldPop's grid
        #[arg(long, requires = "worldpop", default_value_t = 2025, value_parser = clap::value_parser!(i32).range(2015..=2030))]
        year: i32,
    },
    /// The districts by which flooded people are counted, from a Shapefile, GeoPackage or GeoJSON with their names
    Districts {
        file: PathBuf,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
    /// Clinics, camps and other sites to look for in the floods, from a table of name, kind, lat and lon, or a file of points
    Sites {
        file: PathBuf,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
    /// The area that each gauge's CAP messages warn, from a Shapefile, GeoPackage or GeoJSON with the gauges' ids
    AlertAreas {
        file: PathBuf,
        #[command(flatten)]
        format: FlagArgs<FormatOptions>,
    },
}

impl Import {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let options = ImportOptions { input: self.input.into(), dry_run: self.dry_run };
        print_import(&import(project, &options, progress).await?, self.dry_run);
        Ok(())
    }
}

impl From<Input> for ImportInput {
    fn from(input: Input) -> Self {
        let dataset = |kind, Dataset { dataset }| Self::Dataset { kind, folder: dataset };
        match input {
            Input::CamelsUs(folder) => dataset(DatasetKind::CamelsUs, folder),
            Input::CamelsCh(folder) => dataset(DatasetKind::CamelsCh, folder),
            Input::Caravan(folder) => dataset(DatasetKind::Caravan, folder),
            Input::Hydroatlas(folder) => dataset(DatasetKind::Hydroatlas, folder),
            Input::Multimet(folder) => dataset(DatasetKind::Multimet, folder),
            Input::Grid { files, options } => Self::Grid { files, options: options.0 },
            Input::Emulator { name, dates, weather_model, seed } => {
                Self::Emulator(EmulatorImportOptions { name, dates: dates.into(), weather_model, seed })
            }
            Input::Basins { directions, atlas, download_atlas } => {
                Self::Basins(BasinImportOptions { directions, atlas, download_atlas })
            }
            Input::FloodMap { file, gauge, flood, depth_unit } => Self::FloodMap(FloodMapImportOptions {
                file,
                gauge_id: gauge,
                flood: flood.into(),
                depth_unit,
            }),
            Input::Population { source: PopulationArgs { file, worldpop, .. }, year } => {
                let country = worldpop.map(|country| Population::WorldPop { country, year });
                Self::Assets(file.map_or(
                    AssetInput::Population(country.unwrap_or(Population::GhsPop)),
                    AssetInput::PopulationFile,
                ))
            }
            Input::Districts { file, format } => {
                Self::Assets(AssetInput::Districts { file, format: format.0 })
            }
            Input::Sites { file, format } => Self::Assets(AssetInput::Sites { file, format: format.0 }),
            Input::Attributes { file, format } => Self::OwnAttributes { file, format: format.0 },
            Input::Inputs { file, gauge, format } => Self::OwnSeries { file, gauge, format: format.0 },
            Input::Gauges { file, format } => Self::Gauges { file, format: format.0 },
            Input::Series { files, options } => Self::Series { files, options: options.0 },
            Input::Rating { file, gauge, from, read } => Self::Rating { file, gauge, from, read: read.0 },
            Input::AlertAreas { file, format } => Self::AlertAreas { file, format: format.0 },
        }
    }
}
