//! Prints the best times, in seconds, for the upstream areas of a whole raster and for the basin of one point. The
//! raster is already in memory. `benchmarks/basins.py` runs this.
//!
//! Usage: `basin_speed FILE LON LAT`

use std::time::Instant;

use anyhow::{Context, Result};
use formats::Raster;
use gauges::Window;
use terrain::{Directions, Encoding};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let raster = Raster::open(arguments[1].as_ref())?;
    let (grid, codes) = (raster.grid, raster.codes(raster.grid.window())?);
    let encoding = Encoding::of(&codes)?;
    let outlet = grid
        .cell_at([arguments[2].parse()?, arguments[3].parse()?])
        .context("the point is outside the raster")?;
    let read = |window: Window| {
        let starts =
            (0..window.rows).filter_map(|row| grid.window().index(window.north_west.moved([row, 0])));
        Ok(starts.map(|start| &codes[start..][..window.columns as usize]).collect::<Vec<_>>().concat())
    };
    for is_whole in [true, false] {
        let (mut best_seconds, mut area_km2) = (f64::INFINITY, 0.0);
        for _ in 0..5 {
            let (started, mut directions) =
                (Instant::now(), Directions::new(grid, encoding, usize::MAX, read));
            area_km2 = if is_whole {
                directions.upstream_areas_km2(grid.window())?[grid.window().index(outlet).unwrap_or_default()]
            } else {
                directions.basin(outlet)?.area_km2
            };
            best_seconds = best_seconds.min(started.elapsed().as_secs_f64());
        }
        println!("{best_seconds} {area_km2}");
    }
    Ok(())
}
