//! The commands of floodcast. Each parses its arguments, calls the engine, and prints the report. The program and the
//! Python package both run them.

mod commands;
mod logs;
pub mod output;
pub mod progress;

use std::{ffi::OsString, pin::Pin, sync::Arc};

use anyhow::Result;
use clap::FromArgMatches;
use engine::{Progress, Project};

pub use crate::commands::Cli;
use crate::commands::{Context, Device};

impl Cli {
    /// The first argument is the program's name.
    pub fn from_arguments(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        Self::from_arg_matches(&Self::command_with_examples().try_get_matches_from(arguments)?)
    }

    /// Blocks until the command ends, or until `stop` does. If this were generic, each caller would compile all commands again.
    pub fn run(self, progress: Progress, stop: Pin<Box<dyn Future<Output = ()>>>) -> Result<()> {
        if self.device == Device::Cuda {
            learn::use_cuda()?;
        }
        let context =
            Context { project: Arc::new(Project::open(self.folder)?), progress, log_format: self.log_format };
        tokio::runtime::Runtime::new()?.block_on(async {
            let outcome = tokio::select! {
                outcome = Box::pin(self.command.run(&context)) => outcome,
                () = stop => Err(engine::Cancelled.into()),
            };
            context.project.close().await;
            outcome
        })
    }
}

/// Spreading whole batches over the cores is much faster than splitting each small matrix product. Only the
/// environment can tell candle not to split them: these variables must be 1 while a command runs.
pub const CANDLE_THREAD_VARIABLES: [&str; 2] = ["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"];

/// The number of threads that the user asks for, or else one for each core.
pub fn thread_count() -> usize {
    let wanted = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    wanted.filter(|&count| count > 0).unwrap_or(std::thread::available_parallelism().map_or(1, usize::from))
}
