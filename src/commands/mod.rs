//! The command line, one file to a command.

mod add;
mod backtest;
mod backup;
mod copy;
mod cycle_options;
mod deliveries;
mod demo;
mod evaluate_river;
mod evaluate_weather;
mod export;
mod forecast;
mod frequency;
pub mod help;
pub mod import;
mod init;
mod key;
mod options;
mod review;
mod run;
mod selection;
mod serve;
mod simulate;
mod status;
mod subscribe;
mod subscription;
mod train;
mod weather_sources;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};

use crate::{
    logs::{FORMAT_VARIABLE, LogFormat},
    output::say,
    project::Project,
};

/// Seven-day river forecasts and return-period flood alerts.
///
/// Dates are ISO, and ranges include both ends. Results go to standard output, progress and warnings
/// to standard error. `floodcast demo` shows the whole chain on three real rivers.
#[derive(Parser)]
#[command(name = "floodcast", version)]
pub struct Cli {
    /// The project folder
    #[arg(
        short = 'C',
        global = true,
        help_heading = "Of every command",
        value_name = "DIR",
        default_value = "."
    )]
    pub folder: PathBuf,
    /// Where the networks run
    #[arg(long, global = true, help_heading = "Of every command", default_value = "cpu")]
    pub device: Device,
    /// How warnings and progress are written
    #[arg(long, global = true, help_heading = "Of every command", env = FORMAT_VARIABLE, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    Cpu,
    /// An NVIDIA GPU, in a build with the feature `cuda`
    Cuda,
}

#[derive(Subcommand)]
pub enum Command {
    /// Forecast a real flood on three embedded rivers, and serve the alert
    Demo(demo::Demo),
    /// Start a project: write a commented floodcast.toml, and make the inbox
    Init,
    /// Add a gauge or an ungauged place, with its history from public feeds
    Add(add::Add),
    /// Bring the added gauges' readings, recent weather and weather forecasts up to date
    Fetch(run::Fetch),
    /// One whole cycle: import the inbox, fetch, forecast, update the alerts and deliver
    Run,
    /// How fresh each gauge's data are, and what stands between it and a forecast
    Status(status::Status),
    /// Mask a broken sensor's days, or list those that are masked
    Exclude(review::Exclude),
    /// Take suspect values as true, or list those that are suspect
    Accept(review::Accept),
    /// Delete a gauge, with its series, forecasts and alerts
    Remove {
        id: String,
        /// Without this, nothing is deleted
        #[arg(long)]
        yes: bool,
    },
    /// Put gauges and their series into the project
    Import(import::Import),
    /// Train a model on the project's data
    #[command(subcommand)]
    Train(train::Train),
    /// Forecast every gauge for seven days, and update the alerts
    Forecast(forecast::Forecast),
    /// Score a model against what happened
    #[command(subcommand)]
    Evaluate(Evaluate),
    /// Replay a trigger over the stored reforecasts: how often would it have fired, and rightly?
    Backtest(backtest::Backtest),
    /// Have alerts or a trigger's activations sent to a webhook or an email address
    Subscribe(subscribe::Subscribe),
    /// List, test, confirm or remove subscriptions
    #[command(subcommand)]
    Subscription(subscription::Subscriptions),
    /// List, send or retry notifications
    #[command(subcommand)]
    Deliveries(deliveries::Deliveries),
    /// Keys for the API's subscriptions and backtests
    #[command(subcommand)]
    Key(key::Key),
    /// Write forecasts as CSV, GeoJSON, NetCDF or Delft-FEWS PI; series or weather members as CSV
    #[command(subcommand)]
    Export(export::Export),
    /// Daily weather in, flow out; needs no project
    Simulate(simulate::Simulate),
    /// Return levels of a daily flow series or a list of annual peaks; needs no project
    Frequency(frequency::Frequency),
    /// Serve the pages and the API, deliver notifications, and run the cycle on its schedule
    Serve(serve::Serve),
    /// Copy the store as it is at one moment, with the models and settings. It can run beside anything
    Backup(backup::Backup),
    /// Copy the folder's floodcast.db into PostgreSQL, to move a project there or to restore a backup
    Copy(copy::Copy),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Evaluate {
    /// Reforecast every day of a period, and score the flows by gauge and lead
    River(evaluate_river::EvaluateRiver),
    /// Score a weather ensemble by variable and lead, beside climatology and persistence, and plot it
    Weather(evaluate_weather::EvaluateWeather),
}

impl Command {
    pub async fn run(self, project: &Project) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(project).await,
            Self::Init => init::run(project).await,
            Self::Add(command) => command.run(project).await,
            Self::Fetch(command) => command.run(project).await,
            Self::Run => run::cycle(project).await,
            Self::Status(command) => command.run(project).await,
            Self::Exclude(command) => command.run(project).await,
            Self::Accept(command) => command.run(project).await,
            Self::Remove { id, yes } => {
                project.gauge(&id).await?;
                anyhow::ensure!(
                    yes,
                    "this would delete {id} with all its series, forecasts and alerts; pass --yes to do so"
                );
                Ok(project.store().await?.remove_gauge(&id).await?)
            }
            Self::Import(command) => command.run(project).await,
            Self::Train(command) => command.run(project).await,
            Self::Forecast(command) => command.run(project).await,
            Self::Evaluate(Evaluate::River(command)) => command.run(project).await,
            Self::Evaluate(Evaluate::Weather(command)) => command.run(project).await,
            Self::Backtest(command) => command.run(project).await,
            Self::Subscribe(command) => command.run(project).await,
            Self::Subscription(command) => command.run(project).await,
            Self::Deliveries(command) => command.run(project).await,
            Self::Key(command) => command.run(project).await,
            Self::Export(command) => command.run(project).await,
            Self::Simulate(command) => command.run(project),
            Self::Frequency(command) => command.run(),
            Self::Backup(command) => command.run(project).await,
            Self::Copy(command) => command.run(project).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut help::command(), "floodcast", &mut script);
                say!("{}", String::from_utf8_lossy(&script).trim_end());
                Ok(())
            }
            Self::Serve(command) => command.run(project).await,
        }
    }
}
