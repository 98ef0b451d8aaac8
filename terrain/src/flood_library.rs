//! A gauge's flood maps, and the floods that lie between them.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use gauges::STEPS_PER_MAP;

use crate::{NEVER, encoding::STEPS};

/// Maps on one grid. Depths are row by row, and zero is dry. A flood's position is 0 at the smallest map and 1 at the
/// next, and between maps it rises with the flow.
pub struct FloodLibrary {
    columns: usize,
    /// No cell is shallower than in the map before.
    maps: Vec<Vec<f32>>,
}

/// How the water rises from one map to the next. Both lists have a value for each cell.
struct Rise {
    /// Of the water's surface.
    height_m: Vec<f32>,
    /// The share of the rise at which the river reaches the cell. It is 1 if it does not do so earlier.
    wet_from: Vec<f32>,
}

impl FloodLibrary {
    /// Takes the depths in m, the smallest flood first. A NaN counts as dry. There must be at least one map.
    pub fn new(columns: usize, mut maps: Vec<Vec<f32>>) -> Self {
        maps[0].iter_mut().for_each(|depth_m| *depth_m = depth_m.max(0.0));
        for index in 1..maps.len() {
            let (smaller, larger) = maps.split_at_mut(index);
            for (depth_m, &before_m) in larger[0].iter_mut().zip(&smaller[index - 1]) {
                *depth_m = depth_m.max(before_m);
            }
        }
        Self { columns, maps }
    }

    /// The position must lie within the maps.
    pub fn depths_m(&self, position: f64) -> Vec<f32> {
        let (lower_m, share) = (&self.maps[position as usize], position.fract() as f32);
        if share == 0.0 {
            return lower_m.clone();
        }
        let upper_m = &self.maps[position as usize + 1];
        let Rise { height_m, wet_from } = self.rise(lower_m, upper_m);
        let depth_m = |cell: usize| {
            if wet_from[cell] < share {
                (upper_m[cell] - (1.0 - share) * height_m[cell]).max(lower_m[cell])
            } else {
                lower_m[cell]
            }
        };
        (0..upper_m.len()).map(depth_m).collect()
    }

    /// For each cell, the first step that floods it, or else [`NEVER`].
    pub fn flooding_steps(&self) -> Vec<u16> {
        let mut steps: Vec<u16> =
            self.maps[0].iter().map(|&depth_m| if depth_m > 0.0 { 0 } else { NEVER }).collect();
        for (index, [lower_m, upper_m]) in self.maps.array_windows().enumerate() {
            for (cell, wet_from) in self.rise(lower_m, upper_m).wet_from.into_iter().enumerate() {
                if upper_m[cell] > 0.0 {
                    let own = ((wet_from * STEPS_PER_MAP as f32) as usize + 1).min(STEPS_PER_MAP);
                    steps[cell] = steps[cell].min((index * STEPS_PER_MAP + own) as u16);
                }
            }
        }
        steps
    }

    fn neighbours(&self, cell: usize) -> impl Iterator<Item = usize> {
        let (row, column, count) = (cell / self.columns, cell % self.columns, self.maps[0].len());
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
        let library = FloodLibrary::new(7, vec![flooded_to(1.0), flooded_to(5.0)]);
        for surface_m in [1.0, 2.0, 3.0, 4.0, 5.0] {
            assert_eq!(library.depths_m(f64::from(surface_m - 1.0) / 4.0), flooded_to(surface_m));
        }
        assert_eq!(library.flooding_steps(), [0, 5, 13, 21, 21, 21, NEVER]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_larger_flood_is_never_shallower_even_if_the_maps_disagree(
            maps in prop::collection::vec(prop::collection::vec(-4.0..3.0_f32, 48), 3),
            step in 0..64_u16,
        ) {
            let library = FloodLibrary::new(8, maps);
            let [lower_m, upper_m] = [step, step + 1].map(|step| library.depths_m(f64::from(step) / 32.0));
            for ((lower_m, upper_m), flooding) in lower_m.into_iter().zip(upper_m).zip(library.flooding_steps()) {
                prop_assert!(lower_m <= upper_m && (lower_m > 0.0) == (flooding <= step));
            }
        }
    }
}
