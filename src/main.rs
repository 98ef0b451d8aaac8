//! The `floodcast` program. Each command parses its arguments, calls the engine, and prints the report.

mod commands;
mod logs;
mod output;
mod progress;

use std::{process::ExitCode, sync::Arc};

use anyhow::{Result, bail};
use clap::FromArgMatches;
use engine::{Progress, Project};
use tracing::error;

use crate::commands::{Cli, Context, Device};

/// The system's allocator returns each large tensor to the kernel, and then pays to fault it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli =
        Cli::from_arg_matches(&commands::help::command().get_matches()).unwrap_or_else(|error| error.exit());
    cli.log_format.start();
    match run(cli) {
        Err(error) => {
            error!("{error:#}");
            ExitCode::FAILURE
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}

fn run(cli: Cli) -> Result<()> {
    start_threads()?;
    if cli.device == Device::Cuda {
        learn::use_cuda()?;
    }
    let context = Context {
        project: Arc::new(Project::open(cli.folder)?),
        progress: Progress::new(Arc::new(progress::Terminal)),
        log_format: cli.log_format,
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let outcome = Box::pin(cli.command.run(&context)).await;
        context.project.close().await;
        outcome
    })?;
    output::PRINT_FAILURE
        .get()
        .map_or(Ok(()), |error| bail!("the work is done, but its report could not be printed: {error}"))
}

/// Spreading whole batches over the cores is much faster than splitting each small matrix product. Only the
/// environment can tell candle not to split them.
#[allow(unsafe_code)]
fn start_threads() -> Result<()> {
    let wanted = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let threads = wanted.filter(|&count| count > 0).unwrap_or(std::thread::available_parallelism()?.get());
    for name in ["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"] {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var(name, "1") };
    }
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
}
