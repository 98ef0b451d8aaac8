//! The local-inertial form of the shallow-water equations (Bates et al. 2010), on a grid with closed edges.
#![expect(clippy::inline_always, reason = "only inlined code is compiled for the wider instruction sets")]

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{GRAVITY_M_S2, Ground};

/// The scheme is stable up to 0.7.
const COURANT: f32 = 0.6;
/// The time step allows for at least this depth, so that shallow water can still move fast.
const MIN_DEEPEST_M: f32 = 2.0;
const DRY_M: f32 = 0.001;
const WALL_M: f32 = 20_000.0;
/// The time step and the wet cells are found again after this many steps. Water crosses at most one cell in a step.
const STEPS_PER_SURVEY: usize = 8;
/// The cells of one vector instruction.
const LANES: usize = 16;
/// Fewer cells than this are not worth a second thread.
const CELLS_PER_THREAD: usize = 8192;

/// Its arrays have the grid row by row, with a wall around it. Each row has `stride` cells.
pub struct ShallowWater {
    columns: usize,
    stride: usize,
    cell_m: [f32; 2],
    /// Above the lowest cell, which keeps the precision.
    ground_m: Vec<f32>,
    /// Gravity times the square of Manning's n.
    friction: Vec<f32>,
    depths_m: Vec<f32>,
    /// Through each cell's east and south side, for each metre of that side.
    flows_m2s: [Vec<f32>; 2],
    next_flows_m2s: [Vec<f32>; 2],
    /// By row: the columns that water can reach before the next survey. They never shrink.
    active: Vec<Range<usize>>,
    /// What the caller's last step returned.
    channel_depth_m: f32,
}

/// Accurate to 0.01 %, and without a library call.
#[inline(always)]
pub(super) fn inverse_cube_root(x: f32) -> f32 {
    // A third of the bits is a third of the logarithm.
    let guess = f32::from_bits(0x54A2_1D2A - (x.to_bits() >> 16) * 0x5555);
    let refined = |root: f32| root * (4.0 / 3.0 - (1.0 / 3.0) * x * root * root * root);
    refined(refined(guess))
}

type Lanes = [f32; LANES];

#[inline(always)]
fn lanes(all: &[f32], start: usize) -> Lanes {
    *all[start..].first_chunk().expect("the wall is a row wide")
}

/// The flows of one row in the next time step.
struct RowFlows<'a> {
    water: &'a ShallowWater,
    row: usize,
    out: [&'a mut [f32]; 2],
    step_s: f32,
}

impl WithSimd for RowFlows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { water, row, mut out, step_s } = self;
        for column in water.active[row].clone().step_by(LANES) {
            let cell = row * water.stride + column;
            if water.is_dry_beside(cell) {
                for out in &mut out {
                    out[column..column + LANES].fill(0.0);
                }
                continue;
            }
            for (axis, out) in out.iter_mut().enumerate() {
                out[column..column + LANES].copy_from_slice(&water.next_flows(cell, axis, step_s));
            }
        }
    }
}

/// The depths of one row in the next time step.
struct RowDepths<'a> {
    flows_m2s: &'a [Vec<f32>; 2],
    stride: usize,
    /// Of the first of `depths_m`.
    first_cell: usize,
    depths_m: &'a mut [f32],
    /// The time step over a cell's width and height.
    steps_s_m: [f32; 2],
}

impl WithSimd for RowDepths<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { flows_m2s: [east, south], stride, first_cell, depths_m, steps_s_m } = self;
        for (depths_m, cell) in
            depths_m.as_chunks_mut::<LANES>().0.iter_mut().zip((first_cell..).step_by(LANES))
        {
            let (west, east) = (lanes(east, cell - 1), lanes(east, cell));
            let (north, south) = (lanes(south, cell - stride), lanes(south, cell));
            let mut next_m = *depths_m;
            for i in 0..LANES {
                let rise_m = steps_s_m[0] * (west[i] - east[i]) + steps_s_m[1] * (north[i] - south[i]);
                next_m[i] = larger(next_m[i] + rise_m, 0.0);
            }
            *depths_m = next_m;
        }
    }
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl ShallowWater {
    /// `roughness` is Manning's n of each cell. Water may be added only to the `sources`.
    pub fn new(ground: &Ground, roughness: &[f32], sources: &[usize]) -> Self {
        let (stride, rows) = ((ground.columns + 2).next_multiple_of(LANES), ground.rows() + 2);
        let zeros = || vec![0.0; stride * rows];
        let mut water = Self {
            columns: ground.columns,
            stride,
            cell_m: ground.cell_m,
            ground_m: vec![WALL_M; stride * rows],
            friction: zeros(),
            depths_m: zeros(),
            flows_m2s: [zeros(), zeros()],
            next_flows_m2s: [zeros(), zeros()],
            active: vec![0..0; rows],
            channel_depth_m: 0.0,
        };
        let lowest_m = ground.elevation_m.iter().copied().fold(f32::INFINITY, f32::min);
        for cell in (0..roughness.len()).filter(|&cell| ground.has(cell)) {
            let index = water.index(cell);
            water.ground_m[index] = ground.elevation_m[cell] - lowest_m;
            water.friction[index] = GRAVITY_M_S2 * roughness[cell].powi(2);
        }
        for &cell in sources {
            let index = water.index(cell);
            water.activate(index / stride, [index % stride; 2]);
        }
        water
    }

    /// Where a cell of the ground is in the arrays.
    pub fn index(&self, cell: usize) -> usize {
        (cell / self.columns + 1) * self.stride + cell % self.columns + 1
    }

    pub fn depth_m(&mut self, index: usize) -> &mut f32 {
        &mut self.depths_m[index]
    }

    pub fn cell_area_m2(&self) -> f32 {
        self.cell_m[0] * self.cell_m[1]
    }

    /// Of the ground's cells.
    pub fn depths_m(&self) -> Vec<f32> {
        let rows = self.depths_m.chunks(self.stride).skip(1).take(self.active.len() - 2);
        rows.flat_map(|row| &row[1..=self.columns]).copied().collect()
    }

    /// After each time step, `exchange` gets the step in seconds, and may add or remove water. It returns the greatest
    /// depth in any channel of its own, which shortens the step.
    pub fn run(&mut self, seconds: f64, mut exchange: impl FnMut(&mut Self, f32) -> f32 + Send) {
        // Inside the thread pool, a step does not have to wake a thread.
        rayon::scope(|_| {
            let mut left_s = seconds;
            while left_s > 0.0 {
                let deepest_m = (self.survey() + self.channel_depth_m / 2.0).max(MIN_DEEPEST_M);
                let stable_s =
                    COURANT * self.cell_m[0].min(self.cell_m[1]) / (GRAVITY_M_S2 * deepest_m).sqrt();
                // Equal steps fill the time that is left, because a sudden short step starts waves.
                let surveys = (left_s / f64::from(stable_s) / STEPS_PER_SURVEY as f64).ceil();
                let step_s = (left_s / surveys) as f32 / STEPS_PER_SURVEY as f32;
                let cells: usize = self.active.iter().map(Range::len).sum();
                let rows_per_thread = self.active.len() * CELLS_PER_THREAD / cells.max(1);
                for _ in 0..STEPS_PER_SURVEY {
                    self.step(step_s, rows_per_thread.max(1));
                    self.channel_depth_m = exchange(self, step_s);
                }
                left_s -= left_s / surveys;
            }
        });
    }

    /// Adds the cells that water in these columns of a row can reach before the next survey.
    fn activate(&mut self, row: usize, [first, last]: [usize; 2]) {
        let (reach, rows) = (STEPS_PER_SURVEY + 1, self.active.len());
        let start = first.saturating_sub(reach) / LANES * LANES;
        let end = (last + reach + 1).next_multiple_of(LANES).min(self.stride);
        for span in &mut self.active[row.saturating_sub(reach).max(1)..(row + reach + 1).min(rows - 1)] {
            *span = if span.end == 0 { start..end } else { span.start.min(start)..span.end.max(end) };
        }
    }

    /// Widens the active columns, and returns the greatest depth.
    fn survey(&mut self) -> f32 {
        let mut deepest = 0;
        for row in 0..self.active.len() {
            let Range { start, end } = self.active[row];
            let depths_m = &self.depths_m[row * self.stride..][start..end];
            // RowDepths are not negative, so their bits sort as they do.
            deepest = depths_m.iter().map(|depth_m| depth_m.to_bits().cast_signed()).fold(deepest, i32::max);
            let is_wet = |depth_m: &f32| *depth_m > DRY_M;
            if let Some((first, last)) =
                depths_m.iter().position(is_wet).zip(depths_m.iter().rposition(is_wet))
            {
                self.activate(row, [start + first, start + last]);
            }
        }
        f32::from_bits(deepest.cast_unsigned())
    }

    fn step(&mut self, step_s: f32, rows_per_thread: usize) {
        let (arch, stride, [mut east, mut south]) =
            (Arch::new(), self.stride, std::mem::take(&mut self.next_flows_m2s));
        let rows = east.par_chunks_mut(stride).zip(south.par_chunks_mut(stride)).enumerate();
        rows.with_min_len(rows_per_thread)
            .for_each(|(row, out)| arch.dispatch(RowFlows { water: self, row, out: out.into(), step_s }));
        self.next_flows_m2s = std::mem::replace(&mut self.flows_m2s, [east, south]);

        let (flows_m2s, steps_s_m) = (&self.flows_m2s, self.cell_m.map(|side_m| step_s / side_m));
        let rows = self.depths_m.par_chunks_mut(stride).zip(&self.active).enumerate();
        rows.with_min_len(rows_per_thread).for_each(|(row, (depths_m, active))| {
            let (first_cell, depths_m) = (row * stride + active.start, &mut depths_m[active.clone()]);
            arch.dispatch(RowDepths { flows_m2s, stride, first_cell, depths_m, steps_s_m });
        });
    }

    /// Whether no water can cross the east or the south side of these cells.
    #[inline(always)]
    fn is_dry_beside(&self, cell: usize) -> bool {
        let [own, east, south] = [0, 1, self.stride].map(|offset| lanes(&self.depths_m, cell + offset));
        let mut is_wet = false;
        for i in 0..LANES {
            is_wet |= larger(own[i], larger(east[i], south[i])) > DRY_M;
        }
        !is_wet
    }

    /// Axis 0 is to the east, and axis 1 to the south.
    #[inline(always)]
    fn next_flows(&self, cell: usize, axis: usize, step_s: f32) -> Lanes {
        let (ahead, aside) = if axis == 0 { (1, self.stride) } else { (self.stride, 1) };
        let pair = |all, cell| (lanes(all, cell), lanes(all, cell + ahead));
        let ((ground_m, next_ground_m), (depth_m, next_depth_m)) =
            (pair(&self.ground_m, cell), pair(&self.depths_m, cell));
        let (crossing, crossed) =
            (pair(&self.flows_m2s[1 - axis], cell), pair(&self.flows_m2s[1 - axis], cell - aside));
        let (flow_m2s, friction) = (lanes(&self.flows_m2s[axis], cell), lanes(&self.friction, cell));
        // A cell gives at most a quarter of its water through each side, so no depth falls below zero.
        let (gravity, max_speed_m_s) =
            (GRAVITY_M_S2 * step_s / self.cell_m[axis], 0.25 * self.cell_m[axis] / step_s);
        let mut next_m2s = [0.0; LANES];
        for i in 0..LANES {
            let (level_m, next_level_m) = (ground_m[i] + depth_m[i], next_ground_m[i] + next_depth_m[i]);
            let over_m = larger(level_m, next_level_m) - larger(ground_m[i], next_ground_m[i]);
            let across_m2s = 0.25 * (crossing.0[i] + crossing.1[i] + crossed.0[i] + crossed.1[i]);
            let magnitude_m2s = (flow_m2s[i] * flow_m2s[i] + across_m2s * across_m2s).sqrt();
            let root = inverse_cube_root(larger(over_m, DRY_M));
            let drag =
                step_s * friction[i] * magnitude_m2s * (root * root * root) * (root * root * root) * root;
            let free_m2s = (flow_m2s[i] + gravity * over_m * (level_m - next_level_m)) / (1.0 + drag);
            let limited_m2s =
                -larger(-larger(free_m2s, -max_speed_m_s * next_depth_m[i]), -max_speed_m_s * depth_m[i]);
            next_m2s[i] = if over_m > DRY_M { limited_m2s } else { 0.0 };
        }
        next_m2s
    }
}
