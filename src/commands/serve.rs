//! `floodcast serve`.

use std::{net::Ipv4Addr, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use engine::{
    deliveries::keep_delivering,
    schedule::{Work, keep_schedule},
};
use tokio::{
    net::TcpListener,
    process::Command,
    signal::unix::{SignalKind, signal},
};
use tracing::info;

use super::Context;
use crate::{
    logs::{FORMAT_VARIABLE, LogFormat},
    output::say,
};

/// A scheduled run that takes longer is stopped.
const MAX_DAILY_RUN: Duration = Duration::from_hours(6);

#[derive(Args)]
pub struct Serve {
    /// The address and the port. Port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
}

impl Serve {
    pub async fn run(self, context: &Context) -> Result<()> {
        context.project.store().await?;
        serve(self.bind().await?, context).await
    }

    pub async fn bind(&self) -> Result<TcpListener> {
        let listener = TcpListener::bind(&self.listen).await;
        listener.with_context(|| {
            format!("cannot listen on {}; choose another address with --listen", self.listen)
        })
    }
}

/// Serves until Ctrl-C or SIGTERM.
pub async fn serve(
    listener: TcpListener,
    context @ Context { project, progress, .. }: &Context,
) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut address = listener.local_addr()?;
    say!("Serving on http://{address} until Ctrl-C. Open it in a browser; /docs has the API.");
    let stop = async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let mut delivery = project.delivery_config(progress);
    if !project.settings.has_public_url() {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Arc::make_mut(&mut delivery).public_url = format!("http://{address}");
    }
    tokio::select! {
        served = api::serve(listener, project.clone(), delivery.clone(), stop) => Ok(served?),
        never = Box::pin(keep_schedule(project, async |work| spawn(context, work).await, progress)) => match never {},
        Err(error) = keep_delivering(project, delivery, progress), if project.settings.deliver => Err(error.into()),
    }
}

/// The run gets a process of its own, so that the server survives if it crashes or runs out of memory.
async fn spawn(context: &Context, work: Work) -> Result<()> {
    let name = if work == Work::DailyRun { "run" } else { "forecast" };
    let mut command = Command::new(std::env::args_os().next().unwrap_or_default());
    command.arg("-C").arg(&context.project.folder).arg(name).stdout(Stdio::piped()).kill_on_drop(true);
    command.env(FORMAT_VARIABLE, if context.log_format == LogFormat::Json { "json" } else { "text" });
    command.args(["--device", if learn::device().is_cuda() { "cuda" } else { "cpu" }]);
    let ended = tokio::time::timeout(MAX_DAILY_RUN, command.spawn()?.wait_with_output()).await??;
    for line in String::from_utf8_lossy(&ended.stdout).lines() {
        info!("{line}");
    }
    ensure!(ended.status.success(), "{}", ended.status);
    Ok(())
}
