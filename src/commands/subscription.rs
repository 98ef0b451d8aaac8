//! `floodcast subscription`.

use anyhow::{Context, Result};
use clap::Subcommand;
use store::StoredSubscription;

use super::{deliveries::deliver, subscribe::watched};
use crate::{
    output::{say, table},
    project::Project,
};

#[derive(Subcommand)]
pub enum Subscriptions {
    /// All of them, whoever made them
    List,
    /// Send a test message
    Test { id: String },
    /// Confirm an address with the link from its email, where its reader cannot reach the server
    Confirm { link: String },
    /// Delete one, with what waits to be delivered to it
    Remove { id: String },
}

impl Subscriptions {
    pub async fn run(self, project: &Project) -> Result<()> {
        let (store, now) = (project.store().await?, project.clock.now());
        match self {
            Self::List => {
                let row = |StoredSubscription { subscription, heard, .. }| {
                    let verdicts =
                        heard.verdicts().iter().map(|verdict| verdict.name()).collect::<Vec<_>>().join(", ");
                    let (watch, address) =
                        (watched(&subscription), subscription.channel.address().to_owned());
                    [
                        subscription.id,
                        subscription.owner.unwrap_or_else(|| "-".into()),
                        subscription.status.name().into(),
                        address,
                        watch,
                        verdicts,
                    ]
                };
                table(
                    ["id", "key", "status", "to", "watches", "trigger"],
                    store.subscriptions(None, None).await?.into_iter().map(row),
                );
                return Ok(());
            }
            Self::Remove { id } => {
                return Ok(store.delete_subscription(&project.subscription(&id).await?.id).await?);
            }
            Self::Test { id } => store.send_test(&project.subscription(&id).await?, now).await?,
            Self::Confirm { link } => {
                let token = link.split('/').find(|part| part.starts_with("eml_")).unwrap_or_default();
                let subscription =
                    store.confirm(token, now).await?.context("that is not the link of any subscription")?;
                say!("{} is {}", subscription.id, subscription.status.name());
            }
        }
        deliver(project).await
    }
}
