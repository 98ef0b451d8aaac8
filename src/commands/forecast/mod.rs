//! `floodcast forecast`.

mod summary;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use clap::Args;
use gauges::{Date, Shard, parse_date};
use store::{DeliveryState, Gathered, Issued};
use tracing::warn;

use super::{cycle_options::CycleOptions, deliveries::deliver};
use crate::{cycle::check_not_empty, output::say, project::Project};

#[derive(Args)]
pub struct Forecast {
    /// The issue date. A past one is replayed from the observations before it [default: today, UTC]
    #[arg(long, value_parser = parse_date)]
    date: Option<Date>,
    /// Tell subscribers of a replay too, marked as an exercise
    #[arg(long)]
    notify: bool,
    /// Forecast only this part of the gauges, counting from 0. The last part to finish issues the run
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// If the others are not done this long after a shard, `serve` issues the run with their gauges unknown
    #[arg(long, value_name = "N", default_value_t = 60, requires = "shard")]
    deadline_minutes: u16,
    /// Forecast nothing, but issue now every run that still waits for shards
    #[arg(long, conflicts_with_all = ["shard", "date", "notify"])]
    gather: bool,
    #[command(flatten)]
    options: CycleOptions,
}

impl Forecast {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, date) = (project.store().await?, self.date.unwrap_or(project.clock.today()));
        if self.gather {
            let all = store.issue_overdue(DateTime::<Utc>::MAX_UTC, project.clock.now()).await?;
            if all.is_empty() {
                say!("No run is waiting for shards");
            }
            let mut outcome = Ok(());
            for issued in &all {
                outcome = outcome.and(conclude(project, issued).await);
            }
            return deliver(project).await.and(outcome);
        }
        let issued = match self.shard {
            None => issue(project, &self.options, date).await,
            Some(shard) => {
                let (cycle, patience) = (
                    self.options.run_cycle(project, date).await?,
                    TimeDelta::minutes(self.deadline_minutes.into()),
                );
                match cycle.forecast_shard(date, project.clock, shard, patience).await? {
                    Gathered::Issued(issued) => conclude(project, &issued).await,
                    Gathered::Waiting { awaited, has_rival } => {
                        if has_rival {
                            warn!(
                                "other shards of {date} have another model, weather or number of shards, and cannot join this one"
                            );
                        }
                        say!("Stored shard {shard} of {date}. The run waits for {awaited:?}");
                        return Ok(());
                    }
                }
            }
        };
        if date < project.clock.today() {
            if !self.notify || issued.is_err() {
                return issued;
            }
            store.tell_of_replay(date, project.clock.now()).await?;
            if store.count_notifications(DeliveryState::Pending).await? == 0 {
                say!("It is no news to any subscriber, given the replays that they have been told of");
            }
        }
        deliver(project).await.and(issued)
    }
}

pub async fn issue(project: &Project, options: &CycleOptions, date: Date) -> Result<()> {
    conclude(project, &options.run_cycle(project, date).await?.forecast(date, project.clock).await?).await
}

async fn conclude(project: &Project, issued: &Issued) -> Result<()> {
    summary::print(project, issued).await?;
    project.apply_retention(&issued.run).await?;
    check_not_empty(issued.run.issue_date, &issued.forecasts)
}
