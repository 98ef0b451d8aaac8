//! `floodcast key`.

use anyhow::Result;
use clap::Subcommand;
use engine::{Project, keys};
use store::Role;
use tracing::info;
use wording::counted;

use crate::output::{say, table};

#[derive(Subcommand)]
pub enum Key {
    /// Create a key and print it. It cannot be shown again
    Create {
        #[arg(value_parser = formats::plain_text)]
        name: String,
        /// subscriber, for backtests and subscriptions; forecaster, who may also use the desk; or operator, who may also add rivers
        #[arg(long, default_value = "subscriber", value_parser = gauges::parse_name::<Role>)]
        role: Role,
    },
    /// List the names of the valid keys
    List,
    /// Revoke a key. Its subscriptions stay active, and a new key of the same name owns them
    Revoke {
        name: String,
        /// Delete the key's subscriptions too
        #[arg(long)]
        with_subscriptions: bool,
    },
}

impl Key {
    pub async fn run(self, project: &Project) -> Result<()> {
        match self {
            Self::Create { name, role } => {
                let key = keys::create(project, &name, role).await?;
                info!(
                    "This key is not stored, and cannot be shown again. Send it as `Authorization: Bearer KEY`."
                );
                say!("{key}");
            }
            Self::List => {
                let rows = keys::list(project).await?.into_iter();
                table(
                    ["name", "made", "subscriptions", "role"],
                    rows.map(|key| {
                        [key.name, key.created_at, key.subscriptions.to_string(), key.role.into_str().into()]
                    }),
                );
            }
            Self::Revoke { name, with_subscriptions } => {
                let subscriptions =
                    counted(keys::revoke(project, &name, with_subscriptions).await?, "subscription");
                say!(
                    "The key is revoked, with {subscriptions} {}",
                    if with_subscriptions { "deleted" } else { "left in force" }
                );
            }
        }
        Ok(())
    }
}
