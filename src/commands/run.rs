//! `floodcast run` and `floodcast fetch`.

use anyhow::Result;
use clap::Args;
use engine::{
    daily_run::{self, DailyReport},
    fetch::{FetchReport, ServiceCheck, check_services, fetch},
    inbox::InboxReport,
};
use wording::counted;

use super::{
    Context,
    deliveries::print_delivery,
    import_report::{changes, print_grid},
    run_report::print_run,
};
use crate::output::say;

#[derive(Args)]
pub struct Fetch {
    /// Only this gauge
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// Only send a small request to each service, and show what came back
    #[arg(long)]
    check: bool,
}

impl Fetch {
    pub async fn run(self, Context { project, progress, .. }: &Context) -> Result<()> {
        if self.check {
            let checks = check_services(project, self.gauge.as_deref(), progress).await?;
            for ServiceCheck { service, outcome } in &checks {
                match outcome {
                    Ok(reply) => say!("ok      {service}: {reply}"),
                    Err(error) => say!("FAILED  {service}: {error}"),
                }
            }
            return Ok(ServiceCheck::check_all_passed(&checks)?);
        }
        let report = fetch(project, self.gauge.as_deref(), progress).await?;
        print_fetch(&report);
        Ok(report.check_complete()?)
    }
}

pub async fn daily_run(Context { project, progress, .. }: &Context) -> Result<()> {
    let DailyReport { inbox, fetch, forecast, delivery } = daily_run::daily_run(project, progress).await?;
    print_inbox(&inbox);
    fetch.iter().for_each(print_fetch);
    let issued = async { print_run(project, &forecast?).await }.await;
    print_delivery(delivery?);
    issued
}

pub fn print_fetch(report: &FetchReport) {
    say!("Fetched: {}", changes(report.counts, "nothing new"));
}

fn print_inbox(InboxReport { imported_files, counts, refused, grids }: &InboxReport) {
    grids.iter().for_each(print_grid);
    if imported_files + refused.len() > 0 {
        say!(
            "Inbox: {} imported, {} refused; {}",
            counted(*imported_files, "file"),
            refused.len(),
            changes(*counts, "nothing new")
        );
    }
}
