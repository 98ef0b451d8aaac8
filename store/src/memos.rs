//! A key-value table of small JSON values (memos) that persist between commands.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{AnyConnection, query, query_scalar};

use crate::{Import, Result, Store, encoding::parse};

impl Store {
    pub async fn memo<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let body = query_scalar::<_, String>("SELECT body FROM memos WHERE name = $1").bind(name);
        body.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    pub async fn put_memo(&self, name: &str, value: &impl Serialize) -> Result<()> {
        put_memo(&mut *self.writers.acquire().await?, name, value).await
    }
}

impl Import {
    /// A memo counts as a change, so the import is committed even if nothing else changed.
    pub async fn put_memo(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.has_other_change = true;
        put_memo(&mut self.transaction, name, value).await
    }
}

pub(crate) async fn put_memo(
    connection: &mut AnyConnection,
    name: &str,
    value: &impl Serialize,
) -> Result<()> {
    let put = query("INSERT INTO memos VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2");
    put.bind(name).bind(serde_json::to_string(value)?).execute(connection).await?;
    Ok(())
}
