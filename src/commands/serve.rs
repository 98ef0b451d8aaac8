//! `floodcast serve`.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result};
use clap::Args;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::{operation::schedule, output::say, project::Project, settings::Settings};

#[derive(Args)]
pub struct Serve {
    /// The address and port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
}

impl Serve {
    pub async fn run(self, project: &Project) -> Result<()> {
        project.store().await?;
        serve(self.bind().await?, project).await
    }

    pub async fn bind(&self) -> Result<TcpListener> {
        let listener = TcpListener::bind(&self.listen).await;
        listener.with_context(|| {
            format!("cannot listen on {}; choose another address with --listen", self.listen)
        })
    }
}

/// Until Ctrl-C or SIGTERM.
pub async fn serve(listener: TcpListener, project: &Project) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    say!(
        "Serving on http://{} until Ctrl-C. Open it in a browser; /docs has the API.",
        listener.local_addr()?
    );
    let stop = async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let (has_public_url, mut post) =
        (project.settings.public_url != Settings::default().public_url, project.post());
    if !has_public_url {
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Arc::make_mut(&mut post).public_url = format!("http://{address}");
    }
    let setup = api::Setup {
        access: project.settings.api.clone(),
        cap: project.settings.cap.clone(),
        post: post.clone(),
        has_public_url,
        map: project.settings.map.clone(),
    };
    tokio::select! {
        () = api::serve(listener, project.store().await?.clone(), project.clock, setup, stop) => Ok(()),
        kept = schedule::keep_time(project) => kept,
        delivered = super::deliveries::keep_delivering(project, post), if project.settings.deliver => delivered,
    }
}
