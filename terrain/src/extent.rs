//! The wet cells of a map, and their outline.

use gauges::{Cell, Window};
use geo::{LineString, MultiPolygon, Polygon};

use crate::outline::rings;

pub struct Extent {
    pub columns: usize,
    /// Row by row.
    pub is_wet: Vec<bool>,
}

/// The cells of a grid that are up to `reach` rows and columns from a cell, including that cell.
pub(crate) fn neighbours(
    cell: usize,
    reach: usize,
    [rows, columns]: [usize; 2],
) -> impl Iterator<Item = usize> {
    let span = move |at: usize, count: usize| at.saturating_sub(reach)..(at + reach + 1).min(count);
    span(cell / columns, rows)
        .flat_map(move |row| span(cell % columns, columns).map(move |column| row * columns + column))
}

impl Extent {
    fn shape(&self) -> [usize; 2] {
        [self.is_wet.len() / self.columns, self.columns]
    }

    /// The water that is connected to any within `reach` cells of a cell. It may cross `gap` dry cells, such as a bridge.
    pub fn connected_to(mut self, cell: usize, reach: usize, gap: usize) -> Self {
        let (shape, mut is_wet) = (self.shape(), vec![false; self.is_wet.len()]);
        let mut waiting = vec![(cell, reach)];
        while let Some((cell, reach)) = waiting.pop() {
            for near in neighbours(cell, reach, shape) {
                if std::mem::take(&mut self.is_wet[near]) {
                    is_wet[near] = true;
                    waiting.push((near, gap + 1));
                }
            }
        }
        Self { is_wet, ..self }
    }

    /// In columns and rows from the grid's corner.
    pub fn outline(&self) -> MultiPolygon {
        let [rows, columns] = self.shape();
        let window = Window {
            north_west: Cell { row: -1, column: -1 },
            rows: rows as i32 + 2,
            columns: columns as i32 + 2,
        };
        let (width, mut flags) = (columns + 2, vec![0; window.cell_count()]);
        for (flags, is_wet) in flags.chunks_mut(width).skip(1).zip(self.is_wet.chunks(columns)) {
            flags[1..].iter_mut().zip(is_wet).for_each(|(flag, &is_wet)| *flag = is_wet.into());
        }
        // By cell: the number of its polygon, from 1.
        let (mut numbers, mut polygons) = (vec![0_u32; flags.len()], Vec::<Polygon>::new());
        for (start, corners) in rings(window, &mut flags) {
            let ring: LineString = corners
                .into_iter()
                .map(|[rows, columns]| [columns, rows].map(|halves| f64::from(halves) / 2.0))
                .collect();
            if let Some(number) = numbers[start].checked_sub(1) {
                polygons[number as usize].interiors_push(ring);
                continue;
            }
            polygons.push(Polygon::new(ring, Vec::new()));
            let mut waiting = vec![start];
            while let Some(cell) = waiting.pop() {
                for first in [cell - width - 1, cell - 1, cell + width - 1] {
                    for near in first..first + 3 {
                        if flags[near] != 0 && numbers[near] == 0 {
                            numbers[near] = polygons.len() as u32;
                            waiting.push(near);
                        }
                    }
                }
            }
        }
        MultiPolygon(polygons)
    }

    /// A simpler outline around all the water, with a margin. It is drawn on about `blocks` blocks along the longer side.
    pub fn rough_outline(&self, blocks: usize) -> MultiPolygon {
        let side = self.shape().into_iter().fold(1, usize::max).div_ceil(blocks);
        let [rows, columns] = self.shape().map(|count| count.div_ceil(side) + 2);
        let mut has_water = vec![false; rows * columns];
        for (row, is_wet) in self.is_wet.chunks(self.columns).enumerate() {
            for (column, is_wet) in is_wet.chunks(side).enumerate() {
                has_water[(row / side + 1) * columns + column + 1] |= is_wet.contains(&true);
            }
        }
        let is_near = |block| neighbours(block, 1, [rows, columns]).any(|near| has_water[near]);
        let outline = Self { columns, is_wet: (0..rows * columns).map(is_near).collect() }.outline();
        geo::MapCoords::map_coords(&outline, |block| (block - (1.0, 1.0).into()) * side as f64)
    }
}

#[cfg(test)]
mod tests {
    use geo::{Contains, Coord, Validation};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn water_is_connected_across_a_narrow_gap_only() {
        let cells = |text: &str| text.chars().map(|cell| cell == '#').collect::<Vec<_>>();
        let extent = Extent { columns: 12, is_wet: cells("..##.#..##..") };
        assert_eq!(extent.connected_to(0, 2, 1).is_wet, cells("..##.#......"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_outline_is_valid_and_holds_exactly_the_wet_cells(is_wet in prop::collection::vec(prop::bool::weighted(0.45), 150)) {
            let extent = Extent { columns: 15, is_wet };
            let (outline, rough) = (extent.outline(), extent.rough_outline(4));
            prop_assert!(outline.is_valid());
            for (cell, &is_wet) in extent.is_wet.iter().enumerate() {
                let centre = Coord { x: (cell % 15) as f64 + 0.5, y: (cell / 15) as f64 + 0.5 };
                prop_assert!(outline.contains(&centre) == is_wet && (!is_wet || rough.contains(&centre)));
            }
        }
    }
}
