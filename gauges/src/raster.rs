//! The cells of a raster in longitude and latitude.

/// Rows count from the north, and columns from the west. A cell may lie outside its raster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub row: i32,
    pub column: i32,
}

/// A rectangle of cells. Its values are kept row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub north_west: Cell,
    pub rows: i32,
    pub columns: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RasterGrid {
    pub west: f64,
    pub north: f64,
    pub cell_width_deg: f64,
    pub cell_height_deg: f64,
    pub rows: i32,
    pub columns: i32,
}

impl Cell {
    #[inline]
    pub fn moved(self, [rows, columns]: [i32; 2]) -> Self {
        Self { row: self.row + rows, column: self.column + columns }
    }
}

impl Window {
    pub fn around(centre: Cell, [rows, columns]: [i32; 2]) -> Self {
        Self { north_west: centre.moved([-rows, -columns]), rows: 2 * rows + 1, columns: 2 * columns + 1 }
    }

    pub fn cell_count(self) -> usize {
        self.rows as usize * self.columns as usize
    }

    #[inline]
    pub fn index(self, cell: Cell) -> Option<usize> {
        let (row, column) = (cell.row - self.north_west.row, cell.column - self.north_west.column);
        ((0..self.rows).contains(&row) && (0..self.columns).contains(&column))
            .then(|| row as usize * self.columns as usize + column as usize)
    }

    #[inline]
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.rows)
            .flat_map(move |row| (0..self.columns).map(move |column| self.north_west.moved([row, column])))
    }

    /// The cells of its outermost rows and columns. The corners come twice.
    pub fn border(self) -> impl Iterator<Item = Cell> {
        let across = (0..self.columns).flat_map(move |column| [[0, column], [self.rows - 1, column]]);
        let down = (0..self.rows).flat_map(move |row| [[row, 0], [row, self.columns - 1]]);
        across.chain(down).map(move |step| self.north_west.moved(step))
    }
}

impl RasterGrid {
    pub fn window(&self) -> Window {
        Window { north_west: Cell { row: 0, column: 0 }, rows: self.rows, columns: self.columns }
    }

    /// Whether its last column is next to its first.
    pub fn is_global(&self) -> bool {
        (f64::from(self.columns) - 360.0 / self.cell_width_deg).abs() < 0.5
    }

    /// The cell that has this longitude and latitude. The raster's longitudes may run past 180°.
    pub fn cell_at(&self, [lon, lat]: [f64; 2]) -> Option<Cell> {
        let row = ((self.north - lat) / self.cell_height_deg).floor() as i32;
        let column = ((lon - self.west).rem_euclid(360.0) / self.cell_width_deg) as i32;
        Some(Cell { row, column }).filter(|&cell| self.window().index(cell).is_some())
    }

    /// The longitude and latitude of a point that is so many rows and columns from the north-west corner.
    pub fn position(&self, [rows, columns]: [f64; 2]) -> [f64; 2] {
        [self.west + columns * self.cell_width_deg, self.north - rows * self.cell_height_deg]
    }

    /// With a longitude from -180° to 180°.
    pub fn centre(&self, cell: Cell) -> [f64; 2] {
        let [lon, lat] = self.position([cell.row, cell.column].map(|index| f64::from(index) + 0.5));
        [(lon + 180.0).rem_euclid(360.0) - 180.0, lat]
    }

    /// On the WGS 84 ellipsoid.
    pub fn cell_area_km2(&self, row: i32) -> f64 {
        const POLAR_RADIUS_KM: f64 = 6_356.752_314;
        const ECCENTRICITY: f64 = 0.081_819_190_8;
        let from_equator = |row: i32| {
            let sine = self.position([row.into(), 0.0])[1].to_radians().sin();
            sine / (1.0 - (ECCENTRICITY * sine).powi(2)) + (ECCENTRICITY * sine).atanh() / ECCENTRICITY
        };
        POLAR_RADIUS_KM.powi(2) / 2.0
            * self.cell_width_deg.to_radians()
            * (from_equator(row) - from_equator(row + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cells_add_up_to_the_published_area_of_the_earth() {
        let grid = RasterGrid {
            west: 0.0,
            north: 90.0,
            cell_width_deg: 2.0,
            cell_height_deg: 1.0,
            rows: 180,
            columns: 180,
        };
        let area_km2: f64 = (0..180).map(|row| 180.0 * grid.cell_area_km2(row)).sum();
        assert!((area_km2 - 510_065_622.0).abs() < 2.0, "{area_km2}");
        assert_eq!(grid.cell_at([-0.5, 89.5]).map(|cell| grid.centre(cell)), Some([-1.0, 89.5]));
    }
}
