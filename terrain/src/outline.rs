//! Draws a polygon around cells. It goes through the middles of their outer sides, so cells that touch only at a
//! corner stay joined, and no ring touches itself or another.

use gauges::{Cell, RasterGrid, Window, outline::normalised};
use geo::{LineString, MultiPolygon, Polygon};

/// North, east, south and west, in rows and columns.
const SIDES: [[i32; 2]; 4] = [[-1, 0], [0, 1], [1, 0], [0, -1]];
const INSIDE: u8 = 1;
/// A ring has passed the cell's north side.
const DRAWN: u8 = 2;

/// The cells must be connected by their sides or corners. The first ring is then the outer one.
pub(crate) fn outline(grid: &RasterGrid, cells: &[Cell]) -> MultiPolygon {
    let bounds =
        cells.iter().fold([i32::MAX, i32::MAX, i32::MIN, i32::MIN], |[north, west, south, east], cell| {
            [north.min(cell.row), west.min(cell.column), south.max(cell.row), east.max(cell.column)]
        });
    let [north, west, south, east] = bounds;
    // The margin gives every cell its neighbours.
    let window = Window {
        north_west: Cell { row: north - 1, column: west - 1 },
        rows: south - north + 3,
        columns: east - west + 3,
    };
    let mut flags = vec![0; window.cell_count()];
    for index in cells.iter().filter_map(|&cell| window.index(cell)) {
        flags[index] = INSIDE;
    }
    let position = |halves: [i32; 2]| grid.position(halves.map(|count| f64::from(count) / 2.0));
    // Seven decimals are a centimetre, and keep the GeoJSON short.
    let rounded = |halves| position(halves).map(|degrees| (degrees * 1e7).round() / 1e7);
    let mut rings: Vec<LineString> = rings(window, &mut flags)
        .into_iter()
        .map(|(_, ring)| ring.into_iter().map(rounded).collect())
        .collect();
    let exterior = rings.remove(0);
    normalised(&Polygon::new(exterior, rings).into())
}

/// All rings around the cells whose flag is 1, each with the index of a cell that it passes. An outer ring comes
/// before its holes. The window's outermost cells must be outside.
pub(crate) fn rings(window: Window, flags: &mut [u8]) -> Vec<(usize, Vec<[i32; 2]>)> {
    let (width, mut rings) = (window.columns as usize, Vec::new());
    for index in width..flags.len() {
        if flags[index] == INSIDE && flags[index - width] == 0 {
            let start = window.north_west.moved([index / width, index % width].map(|steps| steps as i32));
            rings.push((index, ring(window, flags, start)));
        }
    }
    rings
}

/// Follows the boundary from the north side of `start`, with the cells on its right. The corners are in half cells.
fn ring(window: Window, flags: &mut [u8], start: Cell) -> Vec<[i32; 2]> {
    let (mut corners, mut cell, mut side, mut last_heading) = (Vec::new(), start, 0, None);
    loop {
        if let Some(index) = window.index(cell).filter(|_| side == 0) {
            flags[index] |= DRAWN;
        }
        let is_inside = |cell| window.index(cell).is_some_and(|index| flags[index] != 0);
        let middle = |cell: Cell, side: usize| {
            [2 * cell.row + 1 + SIDES[side][0], 2 * cell.column + 1 + SIDES[side][1]]
        };
        let (from, ahead) = (middle(cell, side), cell.moved(SIDES[(side + 1) % 4]));
        (cell, side) = match ahead.moved(SIDES[side]) {
            diagonal if is_inside(diagonal) => (diagonal, (side + 3) % 4),
            _ if is_inside(ahead) => (ahead, side),
            _ => (cell, (side + 1) % 4),
        };
        let to = middle(cell, side);
        let heading = Some([to[0] - from[0], to[1] - from[1]]);
        if std::mem::replace(&mut last_heading, heading) != heading {
            corners.push(from);
        }
        if (cell, side) == (start, 0) {
            return corners;
        }
    }
}
