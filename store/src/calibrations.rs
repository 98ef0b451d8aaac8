//! What has been fitted to each gauge, and what has been imported since.

use gauges::Calibration;
use sqlx::{query, query_as};

use crate::{Result, Store, encoding::parse};

pub struct StoredCalibration {
    pub calibration: Calibration,
    /// Whatever else the fit depended on, as its maker wrote it down.
    pub settings: String,
    pub changes: Changes,
}

/// What imports have changed since a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Changes {
    /// The gauge itself, such as its area.
    pub gauge: bool,
    /// The earliest year in which a value was added or changed.
    pub first_year: Option<i32>,
}

impl Store {
    pub async fn calibration(&self, gauge_id: &str, model: &str) -> Result<Option<StoredCalibration>> {
        let row = query_as(
            "SELECT c.body, c.settings, g.revision - c.revision,
                 (SELECT MIN(b.year) FROM series_blocks b WHERE b.gauge_id = g.id AND b.revision > c.revision)
             FROM calibrations c JOIN gauges g ON g.id = c.gauge_id WHERE c.gauge_id = $1 AND c.model = $2",
        );
        let stored = |(body, settings, newer, year): (String, String, i64, Option<i64>)| {
            let changes = Changes { gauge: newer > 0, first_year: year.map(|year| year as i32) };
            Ok(StoredCalibration { calibration: parse(&body)?, settings, changes })
        };
        row.bind(gauge_id).bind(model).fetch_optional(&self.pool).await?.map(stored).transpose()
    }

    /// `revision` is that of the store before the fitted records were read.
    pub async fn put_calibrations(
        &self,
        model: &str,
        settings: &str,
        revision: i64,
        fits: &[(&str, &Calibration)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for &(gauge_id, calibration) in fits {
            let put = query(
                "INSERT INTO calibrations VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (gauge_id, model) DO UPDATE SET settings = $3, revision = $4, body = $5",
            );
            let put = put.bind(gauge_id).bind(model).bind(settings).bind(revision);
            put.bind(serde_json::to_string(calibration)?).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
