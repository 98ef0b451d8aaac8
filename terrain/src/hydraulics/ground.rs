//! An elevation model in metres.

use crate::extent::neighbours;

/// A cell is an index into the elevations.
#[derive(Clone)]
pub struct Ground {
    pub columns: usize,
    /// The width and the height of a cell.
    pub cell_m: [f32; 2],
    /// Row by row. A NaN is the sea, or land that the model leaves out.
    pub elevation_m: Vec<f32>,
}

impl Ground {
    /// Fills each gap that is not open to the border from its lowest side. Water would otherwise drain away through it.
    pub fn without_gaps(mut self) -> Self {
        let (shape, count) = ([self.rows(), self.columns], self.elevation_m.len());
        let (mut is_open, mut waiting) =
            (vec![false; count], (0..count).filter(|&cell| self.is_on_border(cell)).collect::<Vec<_>>());
        while let Some(cell) = waiting.pop() {
            if !self.has(cell) && !std::mem::replace(&mut is_open[cell], true) {
                waiting.extend(neighbours(cell, 1, shape));
            }
        }
        let mut gaps: Vec<usize> = (0..count).filter(|&cell| !self.has(cell) && !is_open[cell]).collect();
        while !gaps.is_empty() {
            let lowest_m =
                |&cell: &usize| self.around(cell).map(|near| self.elevation_m[near]).fold(f32::NAN, f32::min);
            let filled_m: Vec<f32> = gaps.iter().map(lowest_m).collect();
            gaps.iter().zip(filled_m).for_each(|(&cell, own_m)| self.elevation_m[cell] = own_m);
            gaps.retain(|&cell| !self.has(cell));
        }
        self
    }

    pub(super) fn is_on_border(&self, cell: usize) -> bool {
        neighbours(cell, 1, [self.rows(), self.columns]).count() < 9
    }

    pub(super) fn rows(&self) -> usize {
        self.elevation_m.len() / self.columns
    }

    pub fn shorter_side_m(&self) -> f32 {
        self.cell_m[0].min(self.cell_m[1])
    }

    pub(super) fn distance_m(&self, a: usize, b: usize) -> f32 {
        let across_m = (a % self.columns).abs_diff(b % self.columns) as f32 * self.cell_m[0];
        across_m.hypot((a / self.columns).abs_diff(b / self.columns) as f32 * self.cell_m[1])
    }

    pub(super) fn has(&self, cell: usize) -> bool {
        !self.elevation_m[cell].is_nan()
    }

    /// The cells with an elevation that are up to this far from a cell.
    pub(super) fn within(&self, cell: usize, radius_m: f32) -> impl Iterator<Item = usize> {
        let reach = (radius_m / self.shorter_side_m()) as usize;
        let square = neighbours(cell, reach, [self.rows(), self.columns]);
        square.filter(move |&near| self.has(near) && self.distance_m(cell, near) <= radius_m)
    }

    /// The cell itself and its eight neighbours, if they have an elevation.
    pub(super) fn around(&self, cell: usize) -> impl Iterator<Item = usize> {
        neighbours(cell, 1, [self.rows(), self.columns]).filter(|&near| self.has(near))
    }

    pub(super) fn is_edge(&self, cell: usize) -> bool {
        self.has(cell) && self.around(cell).count() < 9
    }
}
