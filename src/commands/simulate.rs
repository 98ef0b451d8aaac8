//! `floodcast simulate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::simulate::{SimulateOptions, simulate};
use formats::ReadOptions;
use gauges::POSSIBLE_AREA_KM2;

use super::{Context, flag_args::FlagArgs, options::number_in};
use crate::output::csv_or_stdout;

#[derive(Args)]
pub struct Simulate {
    /// A year or more of precipitation and temperature, in any format of `import series`
    file: PathBuf,
    /// The basin's area
    #[arg(long, value_name = "AREA", value_parser = number_in(*POSSIBLE_AREA_KM2.start(), *POSSIBLE_AREA_KM2.end()))]
    area_km2: f64,
    /// The gauge to read, if the file has several
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// A river model's file, or builtin [default: the project's own model if it has one, or else builtin]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    read: FlagArgs<ReadOptions>,
}

impl Simulate {
    pub fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let Self { file, area_km2, gauge, model, out, read } = self;
        let simulation = simulate(
            project,
            &SimulateOptions { file, area_km2, gauge_id: gauge, model, read: read.0 },
            progress,
        )?;
        let mut output = csv_or_stdout(out.as_deref())?;
        simulation.write_csv(&mut output)?;
        Ok(output.finish()?)
    }
}
