//! The keys of the API.

use store::{KeyInfo, Role};

use crate::{Project, Result, ensure};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum KeyError {
    #[error("a key needs a name")]
    NoKeyName,
    #[error("a key named {0} already exists; revoke it first, or choose another name")]
    KeyExists(String),
    #[error("there is no key named {0:?}")]
    NoKey(String),
}

/// Returns the key itself. Only its hash is stored, so it cannot be shown again.
pub async fn create(project: &Project, name: &str, role: Role) -> Result<String> {
    let store = project.store().await?;
    ensure!(!name.is_empty(), KeyError::NoKeyName);
    Ok(store
        .create_key(name, role, project.clock.now())
        .await?
        .ok_or_else(|| KeyError::KeyExists(name.to_owned()))?)
}

pub async fn list(project: &Project) -> Result<Vec<KeyInfo>> {
    Ok(project.store().await?.keys().await?)
}

/// Returns how many subscriptions the key had. Unless they are deleted, they pass to a new key of the same name.
pub async fn revoke(project: &Project, name: &str, delete_subscriptions: bool) -> Result<usize> {
    let store = project.store().await?;
    let owned = store.subscriptions(Some(name), None).await?;
    ensure!(
        store.revoke_key(name).await? || delete_subscriptions && !owned.is_empty(),
        KeyError::NoKey(name.to_owned())
    );
    for stored in owned.iter().filter(|_| delete_subscriptions) {
        store.delete_subscription(&stored.subscription.id).await?;
    }
    Ok(owned.len())
}
