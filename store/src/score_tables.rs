//! The scores of all gauges as columns. They are derived from an evaluation once, and then read in a few rows.

use gauges::skill::{Measure, ScoreTable};
use sqlx::{AnyConnection, query, query_scalar};

use crate::{
    EvaluationId, Result, Store,
    encoding::{pack, unpack},
    scores::scored_gauges,
};

fn column_name((measure, lead_days): (Measure, usize)) -> String {
    format!("{} {lead_days}", measure.into_str())
}

async fn column(connection: &mut AnyConnection, id: EvaluationId, name: &str) -> Result<Option<Vec<u8>>> {
    let body = query_scalar("SELECT body FROM score_columns WHERE evaluation_id = $1 AND name = $2");
    Ok(body.bind(id.0).bind(name).fetch_optional(connection).await?)
}

/// Deletes the tables that have this gauge.
pub(crate) async fn forget_gauge(connection: &mut AnyConnection, gauge_id: &str) -> Result<()> {
    let delete = query(
        "DELETE FROM score_columns WHERE evaluation_id IN (SELECT evaluation_id FROM scores WHERE gauge_id = $1)",
    );
    delete.bind(gauge_id).execute(connection).await?;
    Ok(())
}

impl Store {
    /// The table with these measures at one lead. Returns `None` until [`Store::derive_score_table`] has made it.
    pub async fn score_table(
        &self,
        id: EvaluationId,
        measures: &[Measure],
        lead_days: usize,
    ) -> Result<Option<ScoreTable>> {
        let mut snapshot = self.begin_snapshot().await?;
        let Some(totals) = column(&mut snapshot, id, "totals").await? else { return Ok(None) };
        let mut read = async |name: &str| {
            Ok::<_, crate::Error>(column(&mut snapshot, id, name).await?.unwrap_or_default())
        };
        let mut table = ScoreTable {
            gauges: serde_json::from_slice(&read("gauges").await?)?,
            positions: unpack(&read("positions").await?).as_chunks().0.into(),
            totals: serde_json::from_slice(&totals)?,
            ..ScoreTable::default()
        };
        for &measure in measures {
            let key = ScoreTable::key(measure, lead_days);
            table.columns.insert(key, unpack(&read(&column_name(key)).await?));
        }
        Ok(Some(table))
    }

    /// Does nothing if the table exists. It holds the write lock, so no score changes meanwhile.
    pub async fn derive_score_table(&self, id: EvaluationId) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        if column(&mut transaction, id, "totals").await?.is_some() {
            return Ok(());
        }
        let (mut table, mut after) = (ScoreTable::default(), String::new());
        while let Some(gauges) = scored_gauges(&mut transaction, id, None, &mut after).await? {
            for gauge in gauges {
                table.push(gauge);
            }
        }
        let fixed = [
            ("gauges".into(), serde_json::to_vec(&table.gauges)?),
            ("positions".into(), pack(table.positions.into_iter().flatten())),
            ("totals".into(), serde_json::to_vec(&table.totals)?),
        ];
        let columns: Vec<_> =
            table.columns.into_iter().map(|(key, values)| (column_name(key), pack(values))).collect();
        for (name, body) in columns.into_iter().chain(fixed) {
            let put = query("INSERT INTO score_columns VALUES ($1, $2, $3)").bind(id.0).bind(name).bind(body);
            put.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
