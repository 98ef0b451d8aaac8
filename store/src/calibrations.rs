//! Each gauge's calibration, and the earliest day that imports have changed since it was fitted.

use gauges::{Calibration, Date};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Result, Store, Transaction,
    encoding::{parse, parse_date},
    gauge_queries,
};

/// Marks all days as changed: this date is before every record, and sorts correctly as text.
pub(crate) const ALL_DAYS: &str = "0001-01-01";

pub(crate) const REVISION: &str = "SELECT COALESCE(MAX(revision), 0) FROM imports";

pub struct StoredCalibration {
    pub calibration: Calibration,
    /// The other settings that the fit depended on, in a format that the caller chooses.
    pub settings: String,
    /// The earliest day that imports have added or changed since the fit. A change to the gauge itself counts as a
    /// change to all days.
    pub changed_from: Option<Date>,
}

impl StoredCalibration {
    pub fn has_changed_fitted_days(&self) -> bool {
        self.changed_from
            .zip(self.calibration.fitted_through())
            .is_some_and(|(changed, last)| changed <= last)
    }
}

pub(crate) async fn mark_changed_from(
    connection: &mut AnyConnection,
    gauge_id: &str,
    day: &str,
) -> Result<()> {
    let update = query(
        "UPDATE calibrations SET changed_from = $2 WHERE gauge_id = $1 AND (changed_from IS NULL OR changed_from > $2)",
    );
    update.bind(gauge_id).bind(day).execute(connection).await?;
    Ok(())
}

impl Transaction {
    pub async fn calibration(&mut self, gauge_id: &str, model: &str) -> Result<Option<Calibration>> {
        let body = query_scalar("SELECT body FROM calibrations WHERE gauge_id = $1 AND model = $2");
        let body: Option<String> = body.bind(gauge_id).bind(model).fetch_optional(self.connection()).await?;
        body.as_deref().map(parse).transpose()
    }
}

impl Store {
    /// The number of the last import that changed something.
    pub async fn revision(&self) -> Result<i64> {
        Ok(query_scalar(REVISION).fetch_one(&self.pool).await?)
    }

    pub async fn calibration(&self, gauge_id: &str, model: &str) -> Result<Option<StoredCalibration>> {
        let row = query_as(
            "SELECT body, settings, changed_from FROM calibrations WHERE gauge_id = $1 AND model = $2",
        );
        let stored = |(body, settings, day): (String, String, Option<String>)| {
            let changed_from = day.as_deref().map(parse_date).transpose()?;
            Ok(StoredCalibration { calibration: parse(&body)?, settings, changed_from })
        };
        row.bind(gauge_id).bind(model).fetch_optional(&self.pool).await?.map(stored).transpose()
    }

    pub async fn delete_calibration(&self, gauge_id: &str, model: &str) -> Result<()> {
        query("DELETE FROM calibrations WHERE gauge_id = $1 AND model = $2")
            .bind(gauge_id)
            .bind(model)
            .execute(&self.writers)
            .await?;
        Ok(())
    }

    /// `revision` is the store's revision from before the fitted records were read. If an import has been committed
    /// since then, the fits are marked as out of date.
    pub async fn put_calibrations(
        &self,
        model: &str,
        settings: &str,
        revision: i64,
        fits: &[(&str, &Calibration)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        let current_revision: i64 = query_scalar(REVISION).fetch_one(&mut *transaction).await?;
        for &(gauge_id, calibration) in fits {
            if !gauge_queries::exists(&mut transaction, gauge_id).await? {
                continue;
            }
            let put = query(
                "INSERT INTO calibrations VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (gauge_id, model) DO UPDATE SET settings = $3, changed_from = $4, body = $5",
            );
            let put = put
                .bind(gauge_id)
                .bind(model)
                .bind(settings)
                .bind((current_revision != revision).then_some(ALL_DAYS));
            put.bind(serde_json::to_string(calibration)?).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
