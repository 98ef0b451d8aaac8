//! A rectangular channel that is no wider than a cell, and shares each cell's water level with the floodplain (Neal et
//! al. 2012).

use super::{
    GRAVITY_M_S2, Ground, Hydraulics, MIN_DEPTH_M, River, ShallowWater, shallow_water::inverse_cube_root,
};

const DRY_M: f32 = 0.001;

struct Section {
    cell: usize,
    /// Of the cell in the floodplain's arrays.
    index: usize,
    bed_m: f32,
    level_m: f32,
    /// From the bed to the floodplain.
    depth_m: f32,
    /// The distance to the next section.
    length_m: f32,
    /// The water below the floodplain.
    stored_m3: f32,
    /// Towards the next section.
    flow_m3s: f32,
}

pub(super) struct Channel {
    sections: Vec<Section>,
    width_m: f32,
    /// For the friction of the banks.
    river_width_m: f32,
    roughness: f32,
    exit_slope: f32,
    exit_level_m: f32,
    /// The inflow is shared between this many sections, which span the real river's width.
    inflow_sections: usize,
    pub deepest_m: f32,
}

impl Channel {
    pub fn new(
        ground: &Ground,
        water: &ShallowWater,
        river: &River,
        bankfull_m3s: f32,
        hydraulics: Hydraulics,
    ) -> Self {
        let (width_m, cell_m, base_m) = (hydraulics.width_m(), ground.shorter_side_m(), river.banks_m[0]);
        // Manning's equation, solved by iteration.
        let wide_m =
            (bankfull_m3s * hydraulics.channel_roughness / (width_m * river.slope().sqrt())).powf(0.6);
        let depth_m = (0..10).fold(wide_m, |depth_m, _| wide_m * (1.0 + 2.0 * depth_m / width_m).powf(0.4));
        let section = |(number, &cell): (usize, &usize)| {
            let ground_m = ground.elevation_m[cell];
            let share = number as f32 / (river.cells.len() - 1) as f32;
            let surveyed_m = hydraulics.bed_m.map(|[first_m, last_m]| first_m + share * (last_m - first_m));
            let bed_m = surveyed_m.unwrap_or(river.banks_m[number] - depth_m).min(ground_m - MIN_DEPTH_M);
            let length_m = river.cells.get(number + 1).map_or(cell_m, |&next| ground.distance_m(cell, next));
            let (index, depth_m, bed_m) = (water.index(cell), ground_m - bed_m, bed_m - base_m);
            Section { cell, index, bed_m, level_m: bed_m, depth_m, length_m, stored_m3: 0.0, flow_m3s: 0.0 }
        };
        Self {
            sections: river.cells.iter().enumerate().map(section).collect(),
            width_m: width_m.min(cell_m),
            river_width_m: width_m,
            roughness: hydraulics.channel_roughness,
            exit_level_m: hydraulics.outflow_level_m.map_or(f32::MIN, |level_m| level_m - base_m),
            exit_slope: river.slope(),
            inflow_sections: ((width_m / cell_m).ceil() as usize).min(river.cells.len().div_ceil(4)),
            deepest_m: 0.0,
        }
    }

    pub fn stored_m3(&self) -> impl Iterator<Item = (usize, f32)> {
        self.sections.iter().map(|section| (section.cell, section.stored_m3))
    }

    /// Moves the water for one time step, and returns the volume that has left the last section.
    pub fn step(&mut self, water: &mut ShallowWater, inflow_m3s: f32, step_s: f32) -> f32 {
        let (width_m, area_m2) = (self.width_m, water.cell_area_m2());
        let (mut arrived_m3, mut deepest_m) = (0.0, 0.0_f32);
        for number in 0..self.sections.len() {
            // Like the floodplain, the channel starts from the levels before this step. Otherwise it is unstable.
            let Section { bed_m, level_m, length_m, flow_m3s, .. } = self.sections[number];
            let mut volume_m3 =
                |section: &Section| section.stored_m3 + *water.depth_m(section.index) * area_m2;
            // Beyond the last section, the surface keeps the reach's slope.
            let (next_bed_m, next_level_m, next_volume_m3) = match self.sections.get(number + 1) {
                Some(next) => (next.bed_m, next.level_m, volume_m3(next)),
                None => (bed_m, (level_m - self.exit_slope * length_m).max(self.exit_level_m), 0.0),
            };
            let depth_m = (level_m.max(next_level_m) - bed_m.max(next_bed_m)).max(DRY_M);
            let (flow_area_m2, slope) = (width_m * depth_m, (level_m - next_level_m) / length_m);
            let radius_m = depth_m / (1.0 + 2.0 * depth_m / self.river_width_m);
            let friction = GRAVITY_M_S2 * step_s * self.roughness.powi(2) * flow_m3s.abs() / flow_area_m2;
            let flow_m3s = (flow_m3s + GRAVITY_M_S2 * flow_area_m2 * step_s * slope)
                / (1.0 + friction * inverse_cube_root(radius_m).powi(4));

            if number < self.inflow_sections {
                arrived_m3 += inflow_m3s * step_s / self.inflow_sections as f32;
            }
            let section = &mut self.sections[number];
            let available_m3 = (volume_m3(section) + arrived_m3).max(0.0);
            arrived_m3 = (flow_m3s * step_s).clamp(-next_volume_m3, available_m3);
            section.flow_m3s = arrived_m3 / step_s;
            section.stored_m3 = (available_m3 - arrived_m3).min(width_m * length_m * section.depth_m);
            let above_m = (available_m3 - arrived_m3 - section.stored_m3) / area_m2;
            section.level_m = bed_m + section.stored_m3 / (width_m * length_m) + above_m;
            *water.depth_m(section.index) = above_m;
            deepest_m = deepest_m.max(depth_m);
        }
        self.deepest_m = deepest_m;
        arrived_m3
    }
}
