//! API keys, and the other secrets that the store makes.

use base64::Engine;
use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};
use sqlx::{query, query_as, query_scalar};

use crate::{Error, Result, Store};

fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Database(format!("there are no random numbers: {error}")))?;
    Ok(bytes)
}

/// A prefix followed by 128 random bits in hex, safe to use in any URL or header.
pub(crate) fn token(prefix: &str) -> Result<String> {
    Ok(format!("{prefix}_{:032x}", u128::from_le_bytes(random()?)))
}

/// A signing secret in the Standard Webhooks format.
pub(crate) fn webhook_secret() -> Result<String> {
    Ok(format!("whsec_{}", base64::engine::general_purpose::STANDARD.encode(random::<32>()?)))
}

/// A key is random and long, so a fast hash will do.
fn hash(key: &str) -> String {
    format!("{:x}", Sha256::digest(key))
}

impl Store {
    /// Returns the new key, or `None` if a key with this name already exists.
    pub async fn create_key(&self, name: &str, now: DateTime<Utc>) -> Result<Option<String>> {
        let (key, put) =
            (token("fck")?, query("INSERT INTO api_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"));
        let added = put.bind(name).bind(hash(&key)).bind(now.to_rfc3339()).execute(&self.writers).await?;
        Ok((added.rows_affected() > 0).then_some(key))
    }

    pub async fn revoke_key(&self, name: &str) -> Result<bool> {
        Ok(query("DELETE FROM api_keys WHERE name = $1")
            .bind(name)
            .execute(&self.writers)
            .await?
            .rows_affected()
            > 0)
    }

    /// Each key's name, creation time and number of subscriptions.
    pub async fn keys(&self) -> Result<Vec<(String, String, i64)>> {
        let sql = "SELECT name, created_at, (SELECT COUNT(*) FROM subscriptions WHERE owner = name) FROM api_keys ORDER BY name";
        Ok(query_as(sql).fetch_all(&self.pool).await?)
    }

    pub async fn key_name(&self, key: &str) -> Result<Option<String>> {
        Ok(query_scalar("SELECT name FROM api_keys WHERE hash = $1")
            .bind(hash(key))
            .fetch_optional(&self.pool)
            .await?)
    }
}
