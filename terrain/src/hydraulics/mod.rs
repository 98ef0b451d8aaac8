//! The flood of a steady flow through a reach, from an elevation model.

mod channel;
mod ground;
mod river;
mod shallow_water;
#[cfg(test)]
mod tests;

use self::channel::Channel;
pub use self::{ground::Ground, river::River, shallow_water::ShallowWater};

const GRAVITY_M_S2: f32 = 9.81;
/// The flow is steady once the outflow is this close to the inflow.
const STEADY_SHARE: f64 = 0.01;
/// A wide, flat plain may never fill. Few floods stay at their peak for longer than this.
const MAX_DAYS: f64 = 5.0;
const CHECK_EVERY_S: f64 = 900.0;
/// The flow rises over this time, because a sudden rise would send a wave down the valley.
const RISE_S: f64 = 3600.0;
/// Shallower water is not shown.
const MIN_DEPTH_M: f32 = 0.05;
/// Lacey's regime width is this factor times the square root of the bankfull flow.
const WIDTH_FACTOR: f32 = 4.75;
/// An elevation model that resolves a river shows its surface on an ordinary day, at about this share of the bankfull flow.
const ORDINARY_SHARE: f32 = 0.15;
/// A cell that is this close to the height of a wide river's surface belongs to the river.
const SURFACE_TOLERANCE_M: f32 = 1.0;

#[derive(Clone, Copy, Debug)]
pub struct Hydraulics {
    pub bankfull_m3s: f32,
    /// By default from the bankfull flow.
    pub channel_width_m: Option<f32>,
    /// Manning's n.
    pub channel_roughness: f32,
    pub floodplain_roughness: f32,
    /// The surveyed bed at the inflow and at the outflow. By default, the channel is just deep enough for the bankfull flow.
    pub bed_m: Option<[f32; 2]>,
    /// No water leaves below this level, as at a weir, a lake or the sea.
    pub outflow_level_m: Option<f32>,
}

impl Hydraulics {
    pub fn width_m(&self) -> f32 {
        self.channel_width_m.unwrap_or(WIDTH_FACTOR * self.bankfull_m3s.sqrt())
    }
}

/// The water in a reach. Each flood starts from the one before it, so the flows should rise.
pub struct Flooding {
    water: ShallowWater,
    boundaries: Boundaries,
    /// The flow beneath the surface of a wide river, which the channel of one cell has no room for.
    bypass_m3s: f32,
    inflow_m3s: f32,
}

/// Everything that adds water to the floodplain or takes it away.
struct Boundaries {
    channel: Channel,
    exits: Vec<Exit>,
    entered_m3: f64,
    left_m3: f64,
}

/// A cell on the edge, through which water leaves at the slope of the reach.
struct Exit {
    index: usize,
    /// At a depth of 1 m.
    flow_m3s: f32,
    /// The water that the outflow level holds back.
    held_m: f32,
}

impl Boundaries {
    fn apply(&mut self, water: &mut ShallowWater, inflow_m3s: f32, step_s: f32) -> f32 {
        let (mut left_m3, area_m2) = (self.channel.step(water, inflow_m3s, step_s), water.cell_area_m2());
        for &Exit { index, flow_m3s, held_m } in &self.exits {
            let depth_m = water.depth_m(index);
            if *depth_m > held_m {
                let fall_m = (flow_m3s * depth_m.powf(5.0 / 3.0) * step_s / area_m2).min(*depth_m - held_m);
                *depth_m -= fall_m;
                left_m3 += fall_m * area_m2;
            }
        }
        self.entered_m3 += f64::from(inflow_m3s * step_s);
        self.left_m3 += f64::from(left_m3);
        self.channel.deepest_m
    }
}

impl Flooding {
    pub fn new(ground: &Ground, river: &River, hydraulics: Hydraulics) -> Self {
        let Hydraulics { bankfull_m3s, channel_roughness, floodplain_roughness, outflow_level_m, .. } =
            hydraulics;
        // Trees and bridges over the channel would part it from its floodplain.
        let mut cleared = ground.clone();
        for (&cell, &bank_m) in river.cells.iter().zip(&river.banks_m) {
            cleared.elevation_m[cell] = ground.elevation_m[cell].min(bank_m);
        }
        let ground = &cleared;
        let (width_m, cell_m) = (hydraulics.width_m(), ground.shorter_side_m());
        // The wider the river is against the cells, the more of its channel the elevation model already has.
        let hidden_m3s = bankfull_m3s * (cell_m / width_m).clamp(ORDINARY_SHARE, 1.0);
        let mut roughness = vec![floodplain_roughness; ground.elevation_m.len()];
        for (&cell, &bank_m) in river.cells.iter().zip(&river.banks_m).filter(|_| width_m > cell_m) {
            for near in ground.within(cell, width_m) {
                if ground.elevation_m[near] < bank_m + SURFACE_TOLERANCE_M {
                    roughness[near] = channel_roughness;
                }
            }
        }
        // The edge is closed around the inflow, or else the water would leave there at once.
        let is_downstream = |&cell: &usize| {
            ground.distance_m(cell, river.outflow()) < ground.distance_m(cell, river.inflow())
        };
        let exits = (0..roughness.len()).filter(|&cell| ground.is_edge(cell)).filter(is_downstream);
        let water = ShallowWater::new(ground, &roughness, &river.cells);
        let exits = exits.map(|cell| Exit {
            index: water.index(cell),
            flow_m3s: cell_m * river.slope().sqrt() / roughness[cell],
            held_m: outflow_level_m.map_or(0.0, |level_m| level_m - ground.elevation_m[cell]).max(0.0),
        });
        let boundaries = Boundaries {
            channel: Channel::new(ground, &water, river, hidden_m3s, hydraulics),
            exits: exits.collect(),
            entered_m3: 0.0,
            left_m3: 0.0,
        };
        Self {
            water,
            boundaries,
            bypass_m3s: hidden_m3s * (1.0 - cell_m / width_m).max(0.0),
            inflow_m3s: 0.0,
        }
    }

    /// Lets the flow run until it is steady. `report` gets the outflow's share of the inflow, and can stop the work.
    /// Returns whether the flow became steady.
    pub fn settle<E>(
        &mut self,
        flow_m3s: f32,
        mut report: impl FnMut(f64) -> Result<(), E>,
    ) -> Result<bool, E> {
        let (before_m3s, mut elapsed_s, mut steady_checks) = (self.inflow_m3s, 0.0, 0);
        // A flow that fits beneath the river's surface still wets the channel.
        self.inflow_m3s = (flow_m3s - self.bypass_m3s).max(0.01 * flow_m3s);
        let Self { water, boundaries, inflow_m3s, .. } = self;
        // A wave can pass the test once by chance.
        while steady_checks < 3 && elapsed_s < MAX_DAYS * 86_400.0 {
            let left_m3 = boundaries.left_m3;
            water.run(CHECK_EVERY_S, |water, step_s| {
                elapsed_s += f64::from(step_s);
                let share = (elapsed_s / RISE_S).min(1.0) as f32;
                boundaries.apply(water, before_m3s + share * (*inflow_m3s - before_m3s), step_s)
            });
            let share = (boundaries.left_m3 - left_m3) / CHECK_EVERY_S / f64::from(*inflow_m3s);
            steady_checks = if (share - 1.0).abs() < STEADY_SHARE { steady_checks + 1 } else { 0 };
            report(share)?;
        }
        Ok(steady_checks == 3)
    }

    /// Row by row. A cell of the channel has the mean depth over its area, and is never dry.
    pub fn depths_m(&self) -> Vec<f32> {
        let mut depths_m = self.water.depths_m();
        depths_m.iter_mut().filter(|depth_m| **depth_m < MIN_DEPTH_M).for_each(|depth_m| *depth_m = 0.0);
        for (cell, stored_m3) in self.boundaries.channel.stored_m3() {
            depths_m[cell] = (depths_m[cell] + stored_m3 / self.water.cell_area_m2()).max(MIN_DEPTH_M);
        }
        depths_m
    }
}
