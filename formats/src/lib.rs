//! Other people's files, in and out.

mod arrays;
mod basins;
pub mod datasets;
mod error;
pub mod export;
mod gauge_list;
pub mod grid;
mod other_model;
mod peaks;
pub mod plots;
mod quantity;
mod series;
mod table;

pub use error::{Error, Result};
pub use gauge_list::{read_gauge_ids, read_gauges};
pub use other_model::OtherModel;
pub use peaks::{FlowFile, read_flows};
pub use quantity::FlowUnit;
pub use series::{SeriesFile, SeriesOptions, read_series};
pub use table::{DateOrder, DecimalMark, Spelling, TextFile};
