//! Brings a store's schema up to date.

use sqlx::{AnyConnection, Connection, migrate::MigrateError, query, query_as, query_scalar};

use crate::{Error, Result, track_records};

/// This migration empties the table `confidences`, and SQL alone cannot fill it again.
const EMPTIES_TRACK_RECORDS: i64 = 8;
/// From this migration on, a gauge's `search_text` also has a form without accents or spaces.
const FOLDS_SEARCH_TEXT: i64 = 13;

pub(crate) async fn run(connection: &mut AnyConnection) -> Result<()> {
    let migrations = sqlx::migrate!("../migrations");
    for version in [EMPTIES_TRACK_RECORDS, FOLDS_SEARCH_TEXT] {
        // With `run`, the future would not be `Send`.
        migrations.run_direct(Some(version), &mut *connection, false).await?;
        // The next migration runs only after this step, so a step that was interrupted is repeated.
        let later = query("SELECT 1 FROM _sqlx_migrations WHERE version > $1").bind(version);
        if later.fetch_optional(&mut *connection).await?.is_none() {
            let mut transaction = connection.begin().await?;
            if version == EMPTIES_TRACK_RECORDS {
                let scored =
                    query_scalar("SELECT DISTINCT gauge_id FROM scores").fetch_all(&mut *transaction).await?;
                track_records::update(&mut transaction, scored).await?;
            } else {
                fold_search_texts(&mut transaction).await?;
            }
            transaction.commit().await?;
        }
    }
    Ok(migrations.run_direct(None, connection, false).await?)
}

async fn fold_search_texts(connection: &mut AnyConnection) -> Result<()> {
    let names: Vec<(String, String)> =
        query_as("SELECT id, name FROM gauges").fetch_all(&mut *connection).await?;
    for (id, name) in names {
        let put = query("UPDATE gauges SET search_text = $2 WHERE id = $1").bind(&id);
        put.bind(gauges::search::text(&id, &name)).execute(&mut *connection).await?;
    }
    Ok(())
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
