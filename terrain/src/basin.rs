//! The basin of one cell.

use gauges::Cell;
use geo::MultiPolygon;

use crate::{Directions, Error, Result, directions::Upstream, outline::outline};

pub struct Basin {
    pub area_km2: f64,
    pub outline: MultiPolygon,
    /// Part of the real basin may then lie outside the raster.
    pub reaches_edge: bool,
    /// That is the sea, or else land that the raster leaves out.
    pub borders_no_data: bool,
}

impl Directions<'_> {
    pub fn basin(&mut self, outlet: Cell) -> Result<Basin> {
        let mut is_circular = false;
        let Upstream { cells, area_km2, borders_no_data } = self.upstream(outlet, |cell| {
            is_circular |= cell == outlet;
            cell != outlet
        })?;
        if is_circular {
            return Err(Error::CircularDirections);
        }
        if area_km2.is_infinite() {
            return Err(Error::BasinTooLarge { max_cells: self.max_cells, smaller: Vec::new() });
        }
        let reaches_edge = cells.iter().any(|&cell| self.is_on_edge(cell));
        Ok(Basin { area_km2, outline: outline(&self.grid, &cells), reaches_edge, borders_no_data })
    }
}
