//! `floodcast backtest`.

mod foresight;
mod report;

use std::path::{Path, PathBuf};

use alerts::trigger::Trigger;
use anyhow::{Context, Result};
use clap::Args;
use formats::{Document, Spelling};
use store::BacktestRequest;
use tracing::warn;

use self::foresight::store_perfect_foresight;
use crate::{
    output::{Output, say},
    project::Project,
};

#[derive(Args)]
pub struct Backtest {
    /// The trigger, as TOML or JSON
    #[arg(required_unless_present = "subscription")]
    trigger: Option<PathBuf>,
    /// A subscription's trigger instead, with the flows that it was pinned to
    #[arg(long, value_name = "ID", conflicts_with = "trigger")]
    subscription: Option<String>,
    /// A table of floods with a date and optionally an end, as the truth in place of the gauges' records
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Also try other thresholds and probabilities
    #[arg(long)]
    sweep: bool,
    /// Write the year-by-year table
    #[arg(long, value_name = "FILE.csv")]
    years: Option<PathBuf>,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// The name that `evaluate river` stored the reforecasts under [default: those most like live runs]
    #[arg(long, value_name = "NAME")]
    evaluation: Option<String>,
    /// A flood may begin so many days after the trigger's window and still be a hit [default: 2]
    #[arg(long, value_name = "DAYS")]
    tolerance_days: Option<usize>,
    #[command(flatten)]
    spelling: Spelling,
}

pub fn read_trigger(path: &Path) -> Result<Trigger> {
    formats::parse_json_or_toml(&formats::read_text(path)?)
        .map_err(anyhow::Error::msg)
        .with_context(|| path.display().to_string())
}

impl Backtest {
    pub async fn run(self, project: &Project) -> Result<()> {
        let event = |(date, end)| alerts::backtest::Event { date, end };
        let events = self
            .events
            .as_deref()
            .map(|path| formats::read_events(Document::open(path)?, &self.spelling))
            .transpose()?;
        let asked = match (&self.trigger, self.subscription.as_deref()) {
            (Some(path), _) => BacktestRequest { trigger: read_trigger(path)?, ..BacktestRequest::default() },
            (None, id) => {
                BacktestRequest::of_subscription(project.subscription(id.unwrap_or_default()).await?)?
            }
        };
        let request = BacktestRequest {
            events: events.map(|all| all.into_iter().map(event).collect()),
            sweep: self.sweep,
            evaluation: self.evaluation,
            tolerance_days: self.tolerance_days,
            ..asked
        };
        let (store, years) = (project.store().await?, self.years.as_deref().map(Output::csv).transpose()?);
        let mut report = store.backtest(&request).await?;
        if report.perfect_foresight.is_none() && report.outcome.weather != "observed" {
            match store_perfect_foresight(project, &request.trigger.gauges, &report.outcome.evaluation).await
            {
                Ok(()) => report = store.backtest(&request).await?,
                Err(error) => warn!("there is no result with perfect foresight: {error:#}"),
            }
        }
        if let Some(mut file) = years {
            report::write_years(file.writer(), &report)?;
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
