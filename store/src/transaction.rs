//! A write of several steps that is stored whole or not at all.

use sqlx::{Any, AnyConnection};

use crate::{Result, Store};

/// Other writers wait while it is open. Dropping it before [`Transaction::commit`] leaves the store as it was.
pub struct Transaction(sqlx::Transaction<'static, Any>);

impl Store {
    pub async fn begin(&self) -> Result<Transaction> {
        Ok(Transaction(self.begin_write().await?))
    }

    /// For several reads that must agree. It blocks no writer.
    pub async fn snapshot(&self) -> Result<Transaction> {
        Ok(Transaction(self.begin_snapshot().await?))
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }

    pub(crate) fn connection(&mut self) -> &mut AnyConnection {
        &mut self.0
    }
}
