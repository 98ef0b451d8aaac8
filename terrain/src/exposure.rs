//! The people in each flood of a reach.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

/// The step of a cell that no map floods.
pub const NEVER: u16 = u16::MAX;
/// People are kept by blocks of about this side, whatever the size of the population's cells.
const BLOCK_M: f64 = 100.0;
/// A population cell is split into at least this many parts along each side, and at most `MAX_PARTS`.
const MIN_PARTS: f64 = 4.0;
const MAX_PARTS: f64 = 2000.0;

/// Both lists have a value for each cell of a flood map, row by row.
pub struct FloodPlain<'a> {
    pub columns: usize,
    /// The first step that floods the cell.
    pub steps: &'a [u16],
    /// The number of the cell's district from 1, or else 0.
    pub districts: &'a [u16],
}

/// The people of one block who share a step and a district: that block, step, district and their number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Share(u64, u16, u16, f32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exposure {
    /// The names of the districts that the reach touches.
    districts: Vec<String>,
    /// Those of one block are together.
    shares: Vec<Share>,
}

/// Gathers an [`Exposure`] from the cells of population grids.
#[derive(Default)]
pub struct Tally {
    grid: u64,
    /// Along each side. It is a power of two, and may be below 1.
    blocks_per_cell: f64,
    people: HashMap<(u64, u16, u16), f64>,
}

impl Tally {
    /// Both the grid's number and the side of its cells must be the same for every reach.
    pub fn begin_grid(&mut self, number: u64, cell_m: f64) {
        (self.grid, self.blocks_per_cell) = (number, (cell_m / BLOCK_M).log2().round().exp2());
    }

    /// Spreads the people of a population cell evenly over it, so that none is lost or made. `corners` are the columns
    /// and rows on the map of its first corner and of the two beside that.
    pub fn add(
        &mut self,
        plain: &FloodPlain,
        [column, row]: [usize; 2],
        people: f64,
        corners: [(f64, f64); 3],
    ) {
        let ([(x, y), ends @ ..], blocks) = (corners, self.blocks_per_cell.max(1.0));
        let sides = ends.map(|end| (end.0 - x, end.1 - y));
        let [across, down] =
            sides.map(|(dx, dy)| blocks * ((2.0 * dx.hypot(dy)).clamp(MIN_PARTS, MAX_PARTS) / blocks).ceil());
        let (rows, share) = (plain.steps.len() / plain.columns, people / (across * down));
        let middles = |count: f64| (0..count as usize).map(move |part| (part as f64 + 0.5) / count);
        for (u, v) in middles(down).flat_map(|v| middles(across).map(move |u| (u, v))) {
            let place = (x + u * sides[0].0 + v * sides[1].0, y + u * sides[0].1 + v * sides[1].1);
            if (0.0..plain.columns as f64).contains(&place.0) && (0.0..rows as f64).contains(&place.1) {
                let index = place.1 as usize * plain.columns + place.0 as usize;
                if plain.steps[index] != NEVER {
                    let [east, south] = [column as f64 + u, row as f64 + v]
                        .map(|cells| (cells * self.blocks_per_cell) as u64);
                    let block = self.grid << 40 | south << 20 | east;
                    *self.people.entry((block, plain.steps[index], plain.districts[index])).or_default() +=
                        share;
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.people.is_empty()
    }

    pub fn finish(self, districts: Vec<String>) -> Exposure {
        let share = |((block, step, district), people)| Share(block, step, district, people as f32);
        let mut shares: Vec<Share> = self.people.into_iter().map(share).collect();
        shares.sort_unstable_by_key(|&Share(block, step, district, _)| (block, step, district));
        Exposure { districts, shares }
    }
}

impl Exposure {
    /// The people in the flood of each step, up to `last_step`.
    pub fn people_by_step(&self, last_step: usize) -> Vec<u64> {
        let (mut added, mut sum) = (vec![0.0; last_step + 1], 0.0);
        self.shares
            .iter()
            .for_each(|&Share(_, step, _, people)| added[usize::from(step)] += f64::from(people));
        let total = |people: f64| {
            sum += people;
            f64::round(sum) as u64
        };
        added.into_iter().map(total).collect()
    }

    /// The people in the floods of several reaches, each at its own step. `None` is outside all districts. Where reaches
    /// overlap, a block counts once, with the flood that has most of its people.
    pub fn people_by_district<'a>(
        floods: impl IntoIterator<Item = (&'a Self, u16)>,
    ) -> BTreeMap<Option<&'a str>, f64> {
        let flooded = |shares: &'a [Share], last: u16| shares.iter().filter(move |share| share.1 <= last);
        let mut worst: HashMap<u64, (f32, &Self, &[Share], u16)> = HashMap::new();
        for (reach, step) in floods {
            for shares in reach.shares.chunk_by(|a, b| a.0 == b.0) {
                let people: f32 = flooded(shares, step).map(|share| share.3).sum();
                if people > worst.get(&shares[0].0).map_or(0.0, |other| other.0) {
                    worst.insert(shares[0].0, (people, reach, shares, step));
                }
            }
        }
        let mut sums = BTreeMap::new();
        for (_, reach, shares, step) in worst.into_values() {
            for &Share(_, _, district, people) in flooded(shares, step) {
                let name = district.checked_sub(1).map(|index| reach.districts[usize::from(index)].as_str());
                *sums.entry(name).or_default() += f64::from(people);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn separate_floods_in_one_large_cell_add_up() {
        let [west, east] = [[0, NEVER], [NEVER, 0]].map(|steps| {
            let mut tally = Tally::default();
            tally.begin_grid(0, 1000.0);
            tally.add(
                &FloodPlain { columns: 2, steps: &steps, districts: &[0; 2] },
                [7, 9],
                1600.0,
                [(0.0, 0.0), (2.0, 0.0), (0.0, 1.0)],
            );
            tally.finish(Vec::new())
        });
        assert_eq!(Exposure::people_by_district([(&west, 0), (&east, 0)])[&None], 1600.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The map's western half floods at step 0, and its eastern half at step 1. Its northern half is a district.
        #[test]
        fn nobody_is_lost_or_counted_twice_on_any_turned_grid(side in 0.2..9.0_f64, angle in 0.0..6.3_f64) {
            let steps: Vec<u16> = (0..10_000).map(|cell| (cell % 100 >= 50).into()).collect();
            let districts: Vec<u16> = (0..10_000).map(|cell| (cell < 5000).into()).collect();
            let (plain, mut tally) = (FloodPlain { columns: 100, steps: &steps, districts: &districts }, Tally::default());
            tally.begin_grid(0, 60.0 * side);
            let (dx, dy) = (side * angle.cos(), side * angle.sin());
            let at = |u: f64, v: f64| (50.0 + u * dx - v * dy, 50.0 + u * dy + v * dx);
            for cell in 0..36_u8 {
                let (u, v) = (f64::from(cell % 6) - 3.0, f64::from(cell / 6) - 3.0);
                tally.add(&plain, [cell % 6, cell / 6].map(usize::from), 100.0, [at(u, v), at(u + 1.0, v), at(u, v + 1.0)]);
            }
            let exposure = tally.finish(vec!["North".into()]);
            prop_assert_eq!(exposure.people_by_step(2), [1800, 3600, 3600]);
            let both = Exposure::people_by_district([(&exposure, 0), (&exposure, 1), (&exposure, 1)]);
            prop_assert_eq!([None, Some("North")].map(|name| both[&name].round()), [1800.0; 2]);
        }
    }
}
