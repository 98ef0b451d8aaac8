//! What has been fitted to each gauge, and what has been imported since.

use gauges::{Calibration, Date};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Result, Store,
    encoding::{parse, parse_date},
    gauge_queries,
    import::REVISION,
};

/// Before every day of every record, and still a date that sorts as text.
pub(crate) const EVERYTHING: &str = "0001-01-01";

pub struct StoredCalibration {
    pub calibration: Calibration,
    /// Whatever else the fit depended on, as its maker wrote it down.
    pub settings: String,
    /// The earliest day that imports have added or changed since. A changed gauge changes all days.
    pub changed_from: Option<Date>,
}

impl StoredCalibration {
    pub fn has_changed_fitted_days(&self) -> bool {
        self.changed_from
            .zip(self.calibration.fitted_through())
            .is_some_and(|(changed, last)| changed <= last)
    }
}

pub(crate) async fn note_change(connection: &mut AnyConnection, gauge_id: &str, day: &str) -> Result<()> {
    let note = query(
        "UPDATE calibrations SET changed_from = $2 WHERE gauge_id = $1 AND (changed_from IS NULL OR changed_from > $2)",
    );
    note.bind(gauge_id).bind(day).execute(connection).await?;
    Ok(())
}

impl Store {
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

    pub async fn forget_calibration(&self, gauge_id: &str, model: &str) -> Result<()> {
        query("DELETE FROM calibrations WHERE gauge_id = $1 AND model = $2")
            .bind(gauge_id)
            .bind(model)
            .execute(&self.writers)
            .await?;
        Ok(())
    }

    /// `revision` is that of the store before the fitted records were read. If an import has landed
    /// since, the fits are stored as out of date.
    pub async fn put_calibrations(
        &self,
        model: &str,
        settings: &str,
        revision: i64,
        fits: &[(&str, &Calibration)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        let now: i64 = query_scalar(REVISION).fetch_one(&mut *transaction).await?;
        for &(gauge_id, calibration) in fits {
            if !gauge_queries::exists(&mut transaction, gauge_id).await? {
                continue;
            }
            let put = query(
                "INSERT INTO calibrations VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (gauge_id, model) DO UPDATE SET settings = $3, changed_from = $4, body = $5",
            );
            let put =
                put.bind(gauge_id).bind(model).bind(settings).bind((now != revision).then_some(EVERYTHING));
            put.bind(serde_json::to_string(calibration)?).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
