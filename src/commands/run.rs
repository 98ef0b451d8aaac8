//! `floodcast run` and `floodcast fetch`.

use anyhow::{Result, ensure};
use clap::Args;
use tracing::warn;

use super::{cycle_options::CycleOptions, deliveries::deliver, forecast, import::changes};
use crate::{
    operation::{
        fetch::{Fetcher, Report},
        inbox,
    },
    output::say,
    project::Project,
};

#[derive(Args)]
pub struct Fetch {
    /// Only this gauge
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
}

impl Fetch {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, _lock) = (project.store().await?, project.lock().await?);
        let is_wanted = |id: &str| self.gauge.as_ref().is_none_or(|wanted| wanted == id);
        ensure!(
            store.feeds().await?.keys().any(|id| is_wanted(id)),
            "there is nothing to fetch; give a gauge its feeds with `floodcast add`"
        );
        conclude(&Fetcher::new(project, store).await?.fetch(is_wanted).await?)
    }
}

/// Says what a fetch brought, and fails if any of it did.
pub fn conclude(report: &Report) -> Result<()> {
    report.warn();
    say!("Fetched: {}", changes(report.outcome).unwrap_or_else(|| "nothing new".into()));
    ensure!(
        !report.has_failed,
        "not everything could be fetched; the next `floodcast fetch` or `run` goes on from here"
    );
    Ok(())
}

/// The forecast is made whatever fails before it, and says itself what it had to do without.
pub async fn cycle(project: &Project) -> Result<()> {
    let (store, lock) = (project.store().await?, project.lock().await?);
    if let Err(error) = inbox::import(project).await {
        warn!("the inbox: {error:#}");
    }
    let fetch = async || conclude(&Fetcher::new(project, store).await?.fetch(|_| true).await?);
    if store.has_feeds().await?
        && let Err(error) = fetch().await
    {
        warn!("{error:#}");
    }
    let issued = forecast::issue(project, &CycleOptions::default(), project.clock.today()).await;
    drop(lock);
    // A run that could judge no gauge is news too.
    deliver(project).await.and(issued)
}
