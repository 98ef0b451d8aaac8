//! API keys, and the other secrets that the store makes.

use base64::Engine;
use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};
use sqlx::{query, query_as};

use crate::{Error, Result, Store};

/// What a key may do. Each role may do all that the roles before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Role {
    /// Backtests and subscriptions.
    Subscriber,
    /// The forecaster's desk.
    Forecaster,
    /// Adding rivers.
    Operator,
}

pub struct KeyInfo {
    pub name: String,
    pub role: Role,
    /// In RFC 3339.
    pub created_at: String,
    pub subscriptions: usize,
}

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
    pub async fn create_key(&self, name: &str, role: Role, now: DateTime<Utc>) -> Result<Option<String>> {
        let (key, put) =
            (token("fck")?, query("INSERT INTO api_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"));
        let put = put.bind(name).bind(hash(&key)).bind(now.to_rfc3339()).bind(role.into_str());
        let added = put.execute(&self.writers).await?;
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

    pub async fn keys(&self) -> Result<Vec<KeyInfo>> {
        let rows = query_as(
            "SELECT name, role, created_at, (SELECT COUNT(*) FROM subscriptions WHERE owner = name) FROM api_keys ORDER BY name",
        );
        let info = |(name, role, created_at, count): (String, String, String, i64)| {
            Ok(KeyInfo {
                name,
                role: role.parse().map_err(Error::damaged)?,
                created_at,
                subscriptions: count as usize,
            })
        };
        rows.fetch_all(&self.pool).await?.into_iter().map(info).collect()
    }

    /// The name and the role of a valid key.
    pub async fn key_holder(&self, key: &str) -> Result<Option<(String, Role)>> {
        let row = query_as("SELECT name, role FROM api_keys WHERE hash = $1").bind(hash(key));
        let row: Option<(String, String)> = row.fetch_optional(&self.pool).await?;
        row.map(|(name, role)| Ok((name, role.parse().map_err(Error::damaged)?))).transpose()
    }
}
