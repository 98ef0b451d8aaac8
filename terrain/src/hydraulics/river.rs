//! Finds the course of a gauge's river in an elevation model.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet},
};

use super::Ground;
use crate::{Error, Result};

/// A gauge's position may be this far from its river.
const SNAP_M: f32 = 250.0;
/// The banks are averaged over this distance, upstream and downstream.
const SMOOTHING_M: f32 = 500.0;
/// The search takes the cells of a given line to be this much lower.
const LINE_DEPTH_M: f32 = 1000.0;
const MAX_DEPTH_M: f32 = 30.0;
const MIN_SLOPE: f32 = 5e-5;

/// Its lists have a value for each of its cells, from upstream to downstream.
pub struct River {
    pub cells: Vec<usize>,
    pub length_m: f32,
    /// The height of the banks. It never rises.
    pub(super) banks_m: Vec<f32>,
}

/// Visits the cells from `start`, always the lowest one that has been reached (Metz et al. 2011). The paths therefore
/// follow valleys, and cross each obstacle at its lowest point. `is_goal` gets each cell and the cell before it.
/// Returns the path from the goal back to the start.
fn lowest_path(
    ground: &Ground,
    start: usize,
    mut is_goal: impl FnMut(usize, usize) -> bool,
) -> Option<Vec<usize>> {
    let mut before = vec![usize::MAX; ground.elevation_m.len()];
    before[start] = start;
    // On level water, the cells that were reached first come first.
    let (mut queue, mut reached) = (BinaryHeap::from([Reverse((0, 0_u32, start))]), 0);
    while let Some(Reverse((_, _, cell))) = queue.pop() {
        if is_goal(cell, before[cell]) {
            return Some(
                std::iter::successors(Some(cell), |&own| (own != start).then(|| before[own])).collect(),
            );
        }
        for next in ground.around(cell) {
            if before[next] == usize::MAX {
                (before[next], reached) = (cell, reached + 1);
                queue.push(Reverse(((1000.0 * ground.elevation_m[next]) as i32, reached, next)));
            }
        }
    }
    None
}

fn mean(all: &[f32]) -> f32 {
    (all.iter().copied().map(f64::from).sum::<f64>() / all.len() as f64) as f32
}

fn smooth_banks_m(ground: &Ground, cells: &[usize]) -> Vec<f32> {
    // The river's own cells may hold its bed, so the bank is the lowest cell beside them.
    let course: HashSet<usize> = cells.iter().copied().collect();
    let bank_m = |&cell: &usize| {
        let shares_side = |near: usize| [1, ground.columns].contains(&near.abs_diff(cell));
        let beside = ground.around(cell).filter(|&near| shares_side(near) && !course.contains(&near));
        beside.map(|near| ground.elevation_m[near]).reduce(f32::min).unwrap_or(ground.elevation_m[cell])
    };
    // The window narrows at the ends, so that it does not flatten a slope.
    let smoothed = |all: Vec<f32>, average: fn(&[f32]) -> f32| -> Vec<f32> {
        let around = |index: usize| {
            let reach =
                ((SMOOTHING_M / ground.shorter_side_m()) as usize).min(index).min(all.len() - 1 - index);
            average(&all[index - reach..=index + reach])
        };
        (0..all.len()).map(around).collect()
    };
    // The median removes trees and bridges.
    let median = |all: &[f32]| *all.to_vec().select_nth_unstable_by(all.len() / 2, f32::total_cmp).1;
    smoothed(smoothed(cells.iter().map(bank_m).collect(), median), mean)
}

impl River {
    /// The river leaves the model where water from the gauge would. It enters by the valley that rises least, since a
    /// larger river has a gentler slope. It keeps to the cells of `line` as far as they go.
    pub fn find(ground: &Ground, gauge: usize, line: &[usize]) -> Result<Self> {
        let mut guide = ground.clone();
        for &cell in line {
            guide.elevation_m[cell] -= LINE_DEPTH_M;
        }
        let snap_m = SNAP_M.max(2.0 * ground.shorter_side_m());
        let by_height = |a: &usize, b: &usize| guide.elevation_m[*a].total_cmp(&guide.elevation_m[*b]);
        let gauge = ground.within(gauge, snap_m).min_by(by_height).ok_or(Error::NoGround)?;
        if !line.is_empty() && !line.contains(&gauge) {
            return Err(Error::LineMissesGauge);
        }
        let end = lowest_path(&guide, gauge, |cell, _| ground.is_edge(cell)).ok_or(Error::NoRiver)?[0];
        // The model then has no data on the river's own water.
        if !ground.is_on_border(end) && ground.distance_m(gauge, end) <= snap_m {
            return Err(Error::NoGround);
        }
        let mut passes_gauge = vec![false; ground.elevation_m.len()];
        let is_other_end = |cell, before: usize| {
            passes_gauge[cell] = passes_gauge[before] || ground.distance_m(cell, gauge) <= snap_m;
            let is_far = ground.distance_m(cell, end) > ground.distance_m(gauge, end) + snap_m;
            passes_gauge[cell] && is_far && ground.is_edge(cell)
        };
        let mut cells = lowest_path(&guide, end, is_other_end).ok_or(Error::NoRiver)?;
        // Behind a dam or a bridge, the lowest way out is upstream.
        let (banks_m, half) = (smooth_banks_m(ground, &cells), cells.len() / 2);
        if mean(&banks_m[..half]) < mean(&banks_m[half..]) {
            cells.reverse();
        }
        Ok(Self::along(ground, cells))
    }

    pub(super) fn along(ground: &Ground, cells: Vec<usize>) -> Self {
        let length_m = cells.array_windows().map(|&[from, to]| ground.distance_m(from, to)).sum();
        let mut banks_m = smooth_banks_m(ground, &cells);
        banks_m.sort_by(|a, b| b.total_cmp(a));
        Self { cells, length_m, banks_m }
    }

    /// Refuses surveyed levels that are in another unit or datum than the elevation model.
    pub fn check_levels(&self, bed_m: Option<[f32; 2]>, outflow_level_m: Option<f32>) -> Result<()> {
        let banks_m = [self.banks_m[0], self.banks_m[self.cells.len() - 1]];
        let is_bed =
            |bed_m: [f32; 2]| (0..2).all(|end| (-1.0..MAX_DEPTH_M).contains(&(banks_m[end] - bed_m[end])));
        let is_level = |level_m: f32| (level_m - banks_m[1]).abs() < MAX_DEPTH_M;
        if bed_m.is_none_or(is_bed) && outflow_level_m.is_none_or(is_level) {
            Ok(())
        } else {
            Err(Error::LevelsOffBanks(banks_m))
        }
    }

    pub fn inflow(&self) -> usize {
        self.cells[0]
    }

    pub fn outflow(&self) -> usize {
        self.cells[self.cells.len() - 1]
    }

    pub fn fall_m(&self) -> f32 {
        self.banks_m[0] - self.banks_m[self.cells.len() - 1]
    }

    pub(super) fn slope(&self) -> f32 {
        (self.fall_m() / self.length_m).max(MIN_SLOPE)
    }
}
