//! `floodcast backtest`.

mod report;

use std::path::PathBuf;

use alerts::backtest::Event;
use anyhow::Result;
use clap::Args;
use engine::{
    Output,
    backtest::{BacktestRequest, backtest, write_years},
    subscriptions,
};
use formats::{Document, FormatOptions, read_events, read_json_or_toml};

use super::{Context, flag_args::FlagArgs};
use crate::output::say;

#[derive(Args)]
pub struct Backtest {
    /// The trigger, as TOML or JSON
    #[arg(required_unless_present = "subscription")]
    trigger: Option<PathBuf>,
    /// Test a subscription's trigger instead, with the flows that were fixed when it was made
    #[arg(long, value_name = "ID", conflicts_with = "trigger")]
    subscription: Option<String>,
    /// A table of known floods, with a date and optionally an end. It replaces the gauges' records as the truth
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Also try other thresholds and probabilities
    #[arg(long)]
    sweep: bool,
    /// Write the results of each year to this file
    #[arg(long, value_name = "FILE.csv")]
    years: Option<PathBuf>,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// The --name under which `evaluate river` stored the reforecasts [default: the reforecasts most like live runs]
    #[arg(long, value_name = "NAME")]
    evaluation: Option<String>,
    /// A flood may begin this many days after the trigger's window and still count as a hit [default: 2]
    #[arg(long, value_name = "DAYS")]
    tolerance_days: Option<usize>,
    #[command(flatten)]
    format: FlagArgs<FormatOptions>,
}

impl Backtest {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        let events = self
            .events
            .as_deref()
            .map(|path| read_events(Document::open(path)?, &self.format.0))
            .transpose()?;
        let events = events.map(|all| all.into_iter().map(|(date, end)| Event { date, end }).collect());
        let asked = match (&self.trigger, self.subscription.as_deref()) {
            (Some(path), _) => {
                BacktestRequest { trigger: read_json_or_toml(path)?, ..BacktestRequest::default() }
            }
            (None, id) => BacktestRequest::of_subscription(
                subscriptions::find(project, None, id.unwrap_or_default()).await?.subscription,
            )?,
        };
        let request = BacktestRequest {
            events,
            sweep: self.sweep,
            evaluation: self.evaluation,
            tolerance_days: self.tolerance_days,
            ..asked
        };
        let years = self.years.as_deref().map(Output::csv).transpose()?;
        let report = backtest(project, &request, progress).await?;
        if let Some(mut file) = years {
            write_years(&mut file, &report)?;
            file.finish()?;
        }
        if self.json {
            say!("{}", serde_json::to_string_pretty(&report)?);
        } else {
            report::print(&report);
        }
        Ok(())
    }
}
