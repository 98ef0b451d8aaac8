//! How long does the default emulator take for 50 members of 7 days, on ever more points? The
//! points are scattered over the United States, and their six variables are random.
//!
//!     RAYON_NUM_THREADS=1 CANDLE_NUM_THREADS=1 cargo run --release --example weather_speed
//!
//! As in the program itself, those settings keep each small product whole while batches use all cores.

use std::time::Instant;

use anyhow::Result;
use gauges::{Footprint, Period, Variable};
use learn::{Budget, Progress, Schedule, normal};
use weather::{
    Archive, BackboneKind, DailyFile, Design, Emulator, EnsembleRequest, Layout, Objective, Plan, Site,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REPEATS: usize = 5;

fn archive(points: usize, year: Period) -> Result<Archive> {
    let mut rng = learn::seeded("benchmark", &[]);
    let site = |number: usize| Site {
        gauge_id: number.to_string(),
        lon: -97.0 + 12.0 * f64::from(normal(&mut rng)),
        lat: 39.0 + 5.0 * f64::from(normal(&mut rng)),
    };
    let layout = Layout::Points((0..points).map(site).collect());
    let fields: Vec<_> =
        Variable::ALL.into_iter().filter(|variable| variable.is_weather()).map(Into::into).collect();
    let mut days = DailyFile::new(&std::env::temp_dir(), year.from, points * fields.len())?;
    days.append(
        &(0..year.len_days() * points * fields.len()).map(|_| normal(&mut rng).abs()).collect::<Vec<_>>(),
    )?;
    Ok(Archive { source: "random".into(), layout, fields, days })
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(std::thread::available_parallelism()?.get())
        .build_global()?;
    let year = Period::year(2000);
    let plan = Plan {
        periods: vec![year],
        schedule: Schedule {
            budget: Budget::Steps(1),
            seed: 0,
            checkpoints: None,
            progress: &Progress::default(),
        },
        may_end_early: false,
    };
    let design = Design {
        backbone: BackboneKind::default(),
        objective: Objective::default(),
        width: None,
        max_step_days: 1,
        rollout_steps: 1,
        loss_weights: Vec::new(),
        heavy_rain_weight: 0.0,
    };
    for points in [531, 1_000, 10_000] {
        let archive = archive(points, year)?;
        let emulator = Emulator::from_bytes(&weather::train(&archive, &plan, &design)?)?;
        let footprints: Vec<Footprint> = (0..points).map(|point| vec![(point, 1.0)]).collect();
        let timed = |_| {
            let started = Instant::now();
            emulator.members(
                &archive,
                &EnsembleRequest { issue_date: year.to, members: 0..50, seed: 0 },
                gauges::ALERT_WINDOW_DAYS,
                &footprints,
            )?;
            Ok(started.elapsed())
        };
        let mut times = (0..REPEATS).map(timed).collect::<Result<Vec<_>>>()?;
        times.sort();
        let seconds = times[REPEATS / 2].as_secs_f64();
        println!("{points} points: {seconds:.2} s, {:.2} ms a point", 1e3 * seconds / points as f64);
    }
    Ok(())
}
