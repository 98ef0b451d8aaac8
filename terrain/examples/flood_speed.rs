//! Pours a steady flow onto one cell of an elevation model with closed edges. It prints the seconds that this takes,
//! and writes the depths over the elevations. `benchmarks/flood_speed.py` runs this.
//!
//! Usage: `flood_speed FILE COLUMNS CELL_M CELL FLOW_M3S SECONDS`. The file holds 32-bit numbers, row by row.

use std::{error::Error, fs, time::Instant};

use floodcast_terrain::hydraulics::{Ground, ShallowWater};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let elevation_m =
        fs::read(&arguments[1])?.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect();
    let ground = Ground { columns: arguments[2].parse()?, cell_m: [arguments[3].parse()?; 2], elevation_m };
    let (source, flow_m3s, started): (usize, f32, _) =
        (arguments[4].parse()?, arguments[5].parse()?, Instant::now());
    let mut water = ShallowWater::new(&ground, &vec![0.06; ground.elevation_m.len()], &[source]);
    water.run(arguments[6].parse()?, |water, step_s| {
        *water.depth_m(water.index(source)) += flow_m3s * step_s / water.cell_area_m2();
        0.0
    });
    println!("{}", started.elapsed().as_secs_f64());
    Ok(fs::write(&arguments[1], water.depths_m().into_iter().flat_map(f32::to_ne_bytes).collect::<Vec<_>>())?)
}
