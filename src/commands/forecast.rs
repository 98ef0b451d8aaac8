//! `floodcast forecast`.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use clap::Args;
use engine::{
    deliveries::DeliveryReport,
    forecast::{self, ForecastOptions, ShardOutcome},
};
use gauges::{Date, Shard, parse_date};
use tracing::warn;

use super::{
    Context,
    deliveries::{deliver, deliver_all},
    options::PipelineArgs,
    run_report::print_run,
};
use crate::output::say;

#[derive(Args)]
pub struct Forecast {
    /// The issue date. A past date is replayed from the observations before it [default: today, in UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Notify subscribers of a replay too. The messages are marked as an exercise
    #[arg(long)]
    notify: bool,
    /// Forecast only part I of N of the gauges, counting from 0. The last part to finish issues the run
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// If the other shards are not done after this long, `serve` issues the run, and their gauges are unknown
    #[arg(long, value_name = "N", default_value_t = 60, requires = "shard")]
    deadline_minutes: u16,
    /// Forecast nothing. Issue every run that is still waiting for shards now
    #[arg(long, conflicts_with_all = ["shard", "date", "notify"])]
    gather: bool,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

impl Forecast {
    pub async fn run(self, context @ Context { project, progress, .. }: &Context) -> Result<()> {
        project.store().await?;
        if self.gather {
            return gather(context).await;
        }
        let date = self.date.unwrap_or(project.clock.today());
        let options = ForecastOptions { issue_date: Some(date), pipeline: self.pipeline.into() };
        let issued = match self.shard {
            None => forecast_and_print(context, &options).await,
            Some(shard) => {
                let deadline = TimeDelta::minutes(self.deadline_minutes.into());
                match forecast::forecast_shard(project, &options, shard, deadline, progress).await? {
                    ShardOutcome::Issued(issued) => print_run(project, &issued).await,
                    ShardOutcome::Waiting { awaited, has_other_batch } => {
                        if has_other_batch {
                            warn!(
                                "other shards of {date} used a different model, weather or number of \
                                 shards, so they cannot be combined with this one; run all shards with \
                                 the same options"
                            );
                        }
                        say!("Stored shard {shard} of {date}. The run waits for {awaited:?}");
                        return Ok(());
                    }
                }
            }
        };
        // A live run that failed may still have news: its gauges are now unknown.
        if date >= project.clock.today() {
            return deliver_all(context).await.and(issued);
        }
        if self.notify && issued.is_ok() {
            forecast::notify_of_replay(project, date).await?;
            if deliver(context).await? == DeliveryReport::NothingPending {
                say!(
                    "No notifications were sent: for every subscriber, nothing has changed since the \
                     earlier replays"
                );
            }
        }
        issued
    }
}

pub async fn forecast_and_print(
    Context { project, progress, .. }: &Context,
    options: &ForecastOptions,
) -> Result<()> {
    print_run(project, &forecast::forecast(project, options, progress).await?).await
}

async fn gather(context @ Context { project, progress, .. }: &Context) -> Result<()> {
    let all = forecast::issue_waiting_runs(project, DateTime::<Utc>::MAX_UTC, progress).await?;
    if all.is_empty() {
        say!("No run is waiting for shards");
    }
    let mut outcome = Ok(());
    for issued in &all {
        outcome = outcome.and(print_run(project, issued).await);
    }
    deliver_all(context).await.and(outcome)
}
