//! Reads and writes the file formats of other programs and agencies.

mod arrays;
mod basin_atlas;
mod basins;
pub mod datasets;
mod dates;
mod era5;
mod error;
mod events;
pub mod export;
mod fews;
pub mod flags;
pub mod flood_map;
mod gauge_list;
mod gdal_files;
pub mod grid;
mod json_or_toml;
mod named_shapes;
mod options;
mod other_model;
mod own_inputs;
mod peaks;
pub mod plots;
mod quantity;
mod raster;
mod rating;
mod series;
mod table;
mod zip_archive;

pub use basin_atlas::BasinAtlas;
pub use basins::{read_basins, read_lines};
pub use error::{Error, Result};
pub use events::read_events;
pub use gauge_list::{
    ListedGauge, ListedGaugeError, TextError, grdc_gauge, plain_text, read_gauge_ids, read_gauges,
};
pub use json_or_toml::{SyntaxError, parse_json_or_toml, read_json_or_toml};
pub use named_shapes::{read_districts, read_sites};
pub use options::{DateOrder, DecimalMark, FormatOptions, ReadOptions, StepOptions};
pub use other_model::OtherModel;
pub use own_inputs::{read_own_attributes, read_own_series};
pub use peaks::{Flows, read_flows};
pub use raster::Raster;
pub use rating::read_rating;
pub use series::{GaugeChoice, Origin, SeriesFile, SeriesOptions, UnfinishedDays, read_series};
pub use table::Document;
use table::TextFile;
pub use zip_archive::unzip;
