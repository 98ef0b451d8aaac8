//! Files out.

mod fews;
mod issued;
mod netcdf;
mod rows;
mod scores;

pub use self::{
    issued::Issued,
    rows::{Csv, FlowRow, optional, text, write_levels, write_series},
    scores::write_scores,
};
