//! Basins from flow directions, and flood maps with the people in them. This crate reads no files.

mod basin;
mod directions;
mod encoding;
mod exposure;
mod extent;
mod flood_library;
pub mod hydraulics;
mod nesting;
mod outline;
mod snap;
#[cfg(test)]
mod tests;
mod upstream_area;

pub use basin::Basin;
pub use directions::Directions;
pub use encoding::Encoding;
pub use exposure::{Exposure, FloodPlain, NEVER, Tally};
pub use extent::Extent;
pub use flood_library::FloodLibrary;
pub use nesting::Nesting;
pub use snap::{AREA_TOLERANCE, Outlet, Snapped};

pub type Result<T> = std::result::Result<T, Error>;
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Error {
    #[error(
        "the flow directions have no land at this point; check that latitude and longitude are not swapped"
    )]
    NoLand,
    #[error("the basin has more than the limit of {max_cells} cells; use flow directions with larger cells")]
    BasinTooLarge {
        max_cells: usize,
        /// The other rivers that the point could stand for.
        smaller: Vec<Outlet>,
    },
    #[error("the flow directions lead in a circle at this point")]
    CircularDirections,
    #[error(
        "the values near this point are neither ESRI flow directions (1, 2, 4 up to 128) nor keypad directions (1 to 9)"
    )]
    UnknownDirections,
    #[error("the elevation model has no data at the gauge, or on the water beside it")]
    NoGround,
    #[error("no river that passes the gauge was found in the elevation model; check the gauge's position")]
    NoRiver,
    #[error("the river's line does not pass the gauge")]
    LineMissesGauge,
    #[error(
        "the bed or the outflow level does not fit the banks, which are at {:.1} m upstream and {:.1} m downstream; check the unit and the datum",
        .0[0], .0[1]
    )]
    LevelsOffBanks([f32; 2]),
    #[error(transparent)]
    UnreadableDirections(SourceError),
}
