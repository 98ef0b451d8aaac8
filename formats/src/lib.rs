//! Other people's files, in and out.

mod arrays;
mod basins;
pub mod datasets;
mod error;
mod events;
pub mod export;
mod fews;
mod gauge_list;
pub mod grid;
mod hints;
mod other_model;
mod peaks;
pub mod plots;
mod quantity;
mod rating;
mod series;
mod table;

pub use basins::read_basins;
pub use error::{Error, Result};
pub use events::read_events;
pub use gauge_list::{Listed, grdc_gauge, plain_text, read_gauge_ids, read_gauges};
pub use hints::Hints;
pub use other_model::OtherModel;
pub use peaks::{Flows, read_flows};
pub use rating::read_rating;
pub use series::{Origin, SeriesFile, SeriesOptions, Unfinished, Whose, read_series};
use table::{DecimalMark, TextFile};
pub use table::{Document, Spelling};

/// In any usual encoding.
pub fn read_text(path: &std::path::Path) -> Result<String> {
    Ok(TextFile::open(path)?.text)
}

/// JSON if it starts as JSON does.
pub fn parse_json_or_toml<T: serde::de::DeserializeOwned>(text: &str) -> std::result::Result<T, String> {
    if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|error| error.to_string())
    } else {
        toml::from_str(text).map_err(|error| error.to_string())
    }
}
