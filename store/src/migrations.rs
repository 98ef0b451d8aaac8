//! Brings a store's schema up to date.

use sqlx::{AnyConnection, Connection, migrate::MigrateError, query, query_scalar};

use crate::{Error, Result, track_records};

/// This migration empties the table `confidences`, and SQL alone cannot fill it again.
const EMPTIES_TRACK_RECORDS: i64 = 8;

pub(crate) async fn run(connection: &mut AnyConnection) -> Result<()> {
    let migrations = sqlx::migrate!("../migrations");
    // With `run`, the future would not be `Send`.
    migrations.run_direct(Some(EMPTIES_TRACK_RECORDS), &mut *connection, false).await?;
    // The next migration runs only after this step, so a step that was interrupted is repeated.
    let later = query("SELECT 1 FROM _sqlx_migrations WHERE version > $1").bind(EMPTIES_TRACK_RECORDS);
    if later.fetch_optional(&mut *connection).await?.is_none() {
        let mut transaction = connection.begin().await?;
        let scored =
            query_scalar("SELECT DISTINCT gauge_id FROM scores").fetch_all(&mut *transaction).await?;
        track_records::update(&mut transaction, scored).await?;
        transaction.commit().await?;
    }
    Ok(migrations.run_direct(None, connection, false).await?)
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::NewerSchema(version),
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Database(other.to_string()),
        }
    }
}
