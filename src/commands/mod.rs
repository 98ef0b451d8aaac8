//! The command line, with one file for each command.

mod add;
mod backtest;
mod backup;
mod basin;
mod bulletin;
mod deliveries;
mod demo;
mod desk;
mod evaluate_river;
mod evaluate_weather;
mod export;
mod flag_args;
mod flood_maps;
mod forecast;
mod frequency;
mod help;
mod import;
mod import_report;
mod key;
mod options;
mod review;
mod run;
mod run_report;
mod serve;
mod simulate;
mod status;
mod subscription;
mod train;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use engine::{Progress, Project};

use crate::{
    logs::{FORMAT_VARIABLE, LogFormat},
    output::say,
};

const GLOBAL_HEADING: &str = "Options of every command";

/// River forecasts and return-period flood alerts.
///
/// Dates are written like 1984-02-08, and a range of dates includes both ends. Results go to standard output.
/// Progress and warnings go to standard error. `floodcast demo` shows the whole system on three real rivers.
#[derive(Parser)]
#[command(name = "floodcast", version)]
pub struct Cli {
    /// The project folder
    #[arg(short = 'C', global = true, help_heading = GLOBAL_HEADING, value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Where the neural networks run
    #[arg(long, global = true, help_heading = GLOBAL_HEADING, default_value = "cpu")]
    pub device: Device,
    /// How warnings and progress are written
    #[arg(long, global = true, help_heading = GLOBAL_HEADING, env = FORMAT_VARIABLE, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    Cpu,
    /// An NVIDIA GPU. This needs a build with the feature `cuda`
    Cuda,
}

/// What every command works with.
pub struct Context {
    pub project: Arc<Project>,
    pub progress: Progress,
    pub log_format: LogFormat,
}

#[derive(Subcommand)]
pub enum Command {
    /// Forecast a real flood on three built-in rivers, and serve the pages
    Demo(demo::Demo),
    /// Start a project: write a floodcast.toml with comments, and create the inbox folder
    Init,
    /// Add a gauge or an ungauged place, and fetch its history from public feeds
    Add(add::Add),
    /// Fetch new readings, recent weather and weather forecasts for the gauges that were added
    Fetch(run::Fetch),
    /// Make the daily run: import the inbox, fetch, forecast, update the alerts and send notifications
    Run,
    /// Show how fresh each gauge's data are, and what blocks or degrades its forecast
    Status(status::Status),
    /// Print what is new, rising, falling and ended since the day before, the worst first
    Bulletin(bulletin::Bulletin),
    /// Review alerts and suspect values as the duty forecaster
    #[command(subcommand)]
    Desk(desk::Desk),
    /// Leave out the days of a broken sensor, or list the days that are left out
    Exclude(review::Exclude),
    /// Accept suspect values as true, or list the suspect values
    Accept(review::Accept),
    /// Delete a gauge, with its series, forecasts and alerts
    Remove {
        id: String,
        /// Delete only its flood maps
        #[arg(long)]
        flood_maps: bool,
        /// Confirm the deletion. Without this, nothing is deleted
        #[arg(long)]
        yes: bool,
    },
    /// Put gauges and their series into the project
    Import(import::Import),
    /// List flood maps, download global ones, or compute them from an elevation model
    #[command(subcommand)]
    FloodMaps(flood_maps::FloodMaps),
    /// Train a model on the project's data
    #[command(subcommand)]
    Train(train::Train),
    /// Forecast every gauge for up to 15 days, and update the alerts
    Forecast(forecast::Forecast),
    /// Score a model against what really happened
    #[command(subcommand)]
    Evaluate(Evaluate),
    /// Test a trigger on the stored reforecasts: how often would it have fired, and how often was it right?
    Backtest(backtest::Backtest),
    /// Send alerts, the daily bulletin or the activations of a trigger to a webhook or an email address
    Subscribe(subscription::Subscribe),
    /// List, test, confirm or remove subscriptions
    #[command(subcommand)]
    Subscription(subscription::Subscriptions),
    /// List, send or retry notifications
    #[command(subcommand)]
    Deliveries(deliveries::Deliveries),
    /// Create, list or revoke the keys that the API needs for subscriptions, backtests and the desk
    #[command(subcommand)]
    Key(key::Key),
    /// Write forecasts as CSV, GeoJSON, NetCDF or Delft-FEWS PI, or write mixtures, flood maps, people, series or weather members
    #[command(subcommand)]
    Export(export::Export),
    /// Print the basin of a point on a river, as GeoJSON. This needs no project
    Basin(basin::Basin),
    /// Simulate a river's flow from a file of daily weather. This needs no project
    Simulate(simulate::Simulate),
    /// Estimate return levels from daily flows or annual peaks. This needs no project
    Frequency(frequency::Frequency),
    /// Serve the pages and the API, send notifications, and make the daily run on its schedule
    Serve(serve::Serve),
    /// Copy the store, the models and the settings to a new folder. Other commands can run meanwhile
    Backup(backup::Backup),
    /// Copy the folder's floodcast.db into PostgreSQL, to move a project there or to restore a backup
    Copy(backup::Copy),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Evaluate {
    /// Reforecast every day of a period, and score the flows by gauge and lead
    River(evaluate_river::EvaluateRiver),
    /// Score a weather ensemble by variable and lead, compare it with climatology and persistence, and plot it
    Weather(evaluate_weather::EvaluateWeather),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(context).await,
            Self::Init => init(&context.project).await,
            Self::Add(command) => command.run(context).await,
            Self::Fetch(command) => command.run(context).await,
            Self::Run => run::daily_run(context).await,
            Self::Status(command) => command.run(context).await,
            Self::Bulletin(command) => command.run(context).await,
            Self::Desk(command) => command.run(context).await,
            Self::Exclude(command) => command.run(context).await,
            Self::Accept(command) => command.run(context).await,
            Self::Remove { id, flood_maps: true, yes } => {
                ensure!(yes, "this would delete all flood maps of {id}; pass --yes to do so");
                Ok(engine::flood_maps::remove(&context.project, &id, &context.progress).await?)
            }
            Self::Remove { id, yes, .. } => {
                context.project.gauge(&id).await?;
                ensure!(
                    yes,
                    "this would delete {id} with all its series, forecasts and alerts; pass --yes to do so"
                );
                Ok(context.project.remove_gauge(&id).await?)
            }
            Self::Import(command) => command.run(context).await,
            Self::FloodMaps(command) => command.run(context).await,
            Self::Train(command) => command.run(context).await,
            Self::Forecast(command) => command.run(context).await,
            Self::Evaluate(Evaluate::River(command)) => command.run(context).await,
            Self::Evaluate(Evaluate::Weather(command)) => command.run(context).await,
            Self::Backtest(command) => command.run(context).await,
            Self::Subscribe(command) => command.run(context).await,
            Self::Subscription(command) => command.run(context).await,
            Self::Deliveries(command) => command.run(context).await,
            Self::Key(command) => command.run(&context.project).await,
            Self::Export(command) => command.run(context).await,
            Self::Basin(command) => command.run(context).await,
            Self::Simulate(command) => command.run(context),
            Self::Frequency(command) => command.run(context),
            Self::Serve(command) => command.run(context).await,
            Self::Backup(command) => command.run(context).await,
            Self::Copy(command) => command.run(context).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command_with_examples(), "floodcast", &mut script);
                say!("{}", String::from_utf8_lossy(&script).trim_end());
                Ok(())
            }
        }
    }
}

async fn init(project: &Project) -> Result<()> {
    say!(
        "Wrote {} and made the inbox. Next, add a river:\n  floodcast add usgs:01031500\n  floodcast add ID --lat LAT --lon LON\n  floodcast import gauges FILE",
        engine::init(project).await?.display()
    );
    Ok(())
}
