//! The `floodcast` program.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Result, bail};
use engine::Progress;
use floodcast::{CANDLE_THREAD_VARIABLES, Cli, output::PRINT_FAILURE, progress::Terminal, thread_count};
use tracing::error;

/// The system's allocator returns each large tensor to the kernel, and then pays to fault it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::from_arguments(std::env::args_os()).unwrap_or_else(|error| error.exit());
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
    cli.run(Progress::new(Arc::new(Terminal)), Box::pin(std::future::pending()))?;
    PRINT_FAILURE
        .get()
        .map_or(Ok(()), |error| bail!("the work is done, but its report could not be printed: {error}"))
}

#[allow(unsafe_code)]
fn start_threads() -> Result<()> {
    let threads = thread_count();
    for name in CANDLE_THREAD_VARIABLES {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var(name, "1") };
    }
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
}
