//! Writes forecasts, series and scores to files.

mod fews;
mod forecast;
mod netcdf;
mod rows;
mod scores;
mod statistics;

pub use self::{
    forecast::{ForecastExport, ForecastFormat},
    rows::{Csv, FlowRow, optional, text, write_levels, write_series},
    scores::ScoreWriter,
};
