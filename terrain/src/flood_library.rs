//! A gauge's flood maps, and the floods that lie between them.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use crate::encoding::STEPS;

/// Maps on one grid. A flood's size is any measure that rises with the flow. Depths are row by row, and zero is dry.
pub struct FloodLibrary {
    columns: usize,
    /// By rising size. No cell is shallower than in the map before.
    maps: Vec<(f64, Vec<f32>)>,
}

/// How the water rises from one map to the next. Both lists have a value for each cell.
struct Rise {
    /// Of the water's surface.
    height_m: Vec<f32>,
    /// The share of the rise at which the river reaches the cell. It is 1 if it does not do so earlier.
    wet_from: Vec<f32>,
}

impl FloodLibrary {
    /// Each map has its size and its depths in m, of which a NaN counts as dry. There must be at least one.
    pub fn new(columns: usize, mut maps: Vec<(f64, Vec<f32>)>) -> Self {
        maps.sort_by(|a, b| a.0.total_cmp(&b.0));
        maps[0].1.iter_mut().for_each(|depth_m| *depth_m = depth_m.max(0.0));
        for index in 1..maps.len() {
            let (smaller, larger) = maps.split_at_mut(index);
            for (depth_m, &before_m) in larger[0].1.iter_mut().zip(&smaller[index - 1].1) {
                *depth_m = depth_m.max(before_m);
            }
        }
        Self { columns, maps }
    }

    /// The sizes of the smallest and the largest map.
    pub fn range(&self) -> [f64; 2] {
        [self.maps[0].0, self.maps[self.maps.len() - 1].0]
    }

    /// `None` below the smallest map, which does not mean dry land. Above the largest map, this gives that map.
    pub fn depths_m(&self, size: f64) -> Option<Vec<f32>> {
        let below = self.maps.partition_point(|map| map.0 <= size).checked_sub(1)?;
        let (lower_size, lower_m) = &self.maps[below];
        let Some((upper_size, upper_m)) = self.maps.get(below + 1).filter(|_| size > *lower_size) else {
            return Some(lower_m.clone());
        };
        let share = ((size - lower_size) / (upper_size - lower_size)) as f32;
        let Rise { height_m, wet_from } = self.rise(lower_m, upper_m);
        let depth_m = |cell: usize| {
            if wet_from[cell] < share {
                (upper_m[cell] - (1.0 - share) * height_m[cell]).max(lower_m[cell])
            } else {
                lower_m[cell]
            }
        };
        Some((0..upper_m.len()).map(depth_m).collect())
    }

    /// For each cell, the smallest size that is known to flood it. It is infinite if no map does.
    pub fn flooding_sizes(&self) -> Vec<f64> {
        let (smallest, first_m) = &self.maps[0];
        let mut sizes: Vec<f64> =
            first_m.iter().map(|&depth_m| if depth_m > 0.0 { *smallest } else { f64::INFINITY }).collect();
        for [(lower_size, lower_m), (upper_size, upper_m)] in self.maps.array_windows() {
            for (cell, wet_from) in self.rise(lower_m, upper_m).wet_from.into_iter().enumerate() {
                if upper_m[cell] > 0.0 {
                    sizes[cell] =
                        sizes[cell].min(lower_size + f64::from(wet_from) * (upper_size - lower_size));
                }
            }
        }
        sizes
    }

    fn neighbours(&self, cell: usize) -> impl Iterator<Item = usize> {
        let (row, column, count) = (cell / self.columns, cell % self.columns, self.maps[0].1.len());
        STEPS.into_iter().filter_map(move |[rows, columns]| {
            let column =
                column.checked_add_signed(columns as isize).filter(|&column| column < self.columns)?;
            Some(row.checked_add_signed(rows as isize)? * self.columns + column).filter(|&next| next < count)
        })
    }

    /// Where both maps are wet, their difference is the rise of the surface. So no elevation model is needed.
    fn rise(&self, lower_m: &[f32], upper_m: &[f32]) -> Rise {
        let is_new = |cell: &usize| lower_m[*cell] == 0.0 && upper_m[*cell] > 0.0;
        let shore: Vec<usize> = (0..lower_m.len())
            .filter(|&cell| lower_m[cell] > 0.0 && self.neighbours(cell).any(|next| is_new(&next)))
            .collect();

        // The newly flooded land takes the rise of the nearest shore.
        let known = |(&lower, &upper): (&f32, &f32)| if lower > 0.0 { upper - lower } else { f32::NAN };
        let mut height_m: Vec<f32> = lower_m.iter().zip(upper_m).map(known).collect();
        let mut nearest = VecDeque::from(shore.clone());
        while let Some(cell) = nearest.pop_front() {
            for next in self.neighbours(cell).filter(is_new) {
                if height_m[next].is_nan() {
                    height_m[next] = height_m[cell];
                    nearest.push_back(next);
                }
            }
        }

        // A cell floods when the surface is above it and above the lowest way to it. Bits sort as their shares do.
        let mut wet_from: Vec<f32> =
            lower_m.iter().map(|&depth_m| if depth_m > 0.0 { 0.0 } else { 1.0 }).collect();
        let mut earliest: BinaryHeap<_> = shore.into_iter().map(|cell| Reverse((0_u32, cell))).collect();
        while let Some(Reverse((_, cell))) = earliest.pop() {
            for next in self.neighbours(cell).filter(is_new) {
                let share = (1.0 - upper_m[next] / height_m[next]).max(wet_from[cell]);
                if share < wet_from[next] {
                    wet_from[next] = share;
                    earliest.push(Reverse((share.to_bits(), next)));
                }
            }
        }
        Rise { height_m, wet_from }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// A channel, a bank, a dyke, the low land behind it, and a hill.
    const GROUND_M: [f32; 7] = [0.0, 1.5, 2.5, 3.5, 1.0, 2.0, 9.0];

    fn flooded_to(surface_m: f32) -> Vec<f32> {
        let mut depths_m: Vec<f32> = GROUND_M
            .iter()
            .map(|ground_m| surface_m - ground_m)
            .take_while(|&depth_m| depth_m > 0.0)
            .collect();
        depths_m.resize(GROUND_M.len(), 0.0);
        depths_m
    }

    #[test]
    fn a_level_surface_is_found_exactly_and_the_land_behind_a_dyke_stays_dry_until_it_is_overtopped() {
        let library = FloodLibrary::new(7, vec![(5.0, flooded_to(5.0)), (1.0, flooded_to(1.0))]);
        for surface_m in [1.0, 2.0, 3.0, 4.0, 5.0] {
            assert_eq!(library.depths_m(surface_m.into()), Some(flooded_to(surface_m)));
        }
        assert_eq!([0.9, 8.0].map(|size| library.depths_m(size)), [None, Some(flooded_to(5.0))]);
        assert_eq!(library.flooding_sizes(), [1.0, 1.5, 2.5, 3.5, 3.5, 3.5, f64::INFINITY]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_larger_flood_is_never_shallower_even_if_the_maps_disagree(
            maps in prop::collection::vec(prop::collection::vec(-4.0..3.0_f32, 48), 3),
            smaller in 0.0..2.2_f64,
            more in 0.0..1.0_f64,
        ) {
            let maps = (0_u8..).zip(maps).map(|(size, depths)| (f64::from(size), depths.iter().map(|depth| depth.max(0.0)).collect()));
            let library = FloodLibrary::new(8, maps.collect());
            let [lower_m, upper_m] = [smaller, smaller + more].map(|size| library.depths_m(size).unwrap());
            for ((lower_m, upper_m), flooding) in lower_m.into_iter().zip(upper_m).zip(library.flooding_sizes()) {
                prop_assert!(lower_m <= upper_m && (lower_m > 0.0) == (flooding <= smaller));
            }
        }
    }
}
