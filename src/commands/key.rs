//! `floodcast key`.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use tracing::info;

use crate::{
    output::{counted, say, table},
    project::Project,
};

#[derive(Subcommand)]
pub enum Key {
    /// Make a key and print it, this once
    Create {
        #[arg(value_parser = formats::plain_text)]
        name: String,
    },
    /// The names of the keys in force
    List,
    /// End a key. Its subscriptions go on, and pass to a new key of the same name
    Revoke {
        name: String,
        /// Delete its subscriptions too
        #[arg(long)]
        with_subscriptions: bool,
    },
}

impl Key {
    pub async fn run(self, project: &Project) -> Result<()> {
        let store = project.store().await?;
        match self {
            Self::Create { name } => {
                ensure!(!name.is_empty(), "a key needs a name");
                let key = store
                    .create_key(&name, project.clock.now())
                    .await?
                    .with_context(|| format!("{name} has a key already; revoke that first"))?;
                info!(
                    "This key is not stored, and cannot be shown again. Send it as `Authorization: Bearer KEY`."
                );
                say!("{key}");
            }
            Self::List => table(
                ["name", "made", "subscriptions"],
                store.keys().await?.into_iter().map(|(name, made, count)| [name, made, count.to_string()]),
            ),
            Self::Revoke { name, with_subscriptions } => {
                let owned = store.subscriptions(Some(&name), None).await?;
                ensure!(
                    store.revoke_key(&name).await? || with_subscriptions && !owned.is_empty(),
                    "there is no key named {name:?}"
                );
                for stored in owned.iter().filter(|_| with_subscriptions) {
                    store.delete_subscription(&stored.subscription.id).await?;
                }
                say!(
                    "The key is revoked, with {} {}",
                    counted(owned.len(), "subscription"),
                    if with_subscriptions { "deleted" } else { "left in force" }
                );
            }
        }
        Ok(())
    }
}
