//! Named evaluations and their scores.

use gauges::skill::{Evaluation, Score};
use sqlx::{query, query_as};

use crate::{Result, Store, encoding::parse};

impl Store {
    /// Replaces any evaluation of the same name. The scores are by gauge id.
    pub async fn put_evaluation(&self, evaluation: &Evaluation, scores: &[(String, Score)]) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        query("DELETE FROM scores WHERE evaluation = $1")
            .bind(&evaluation.name)
            .execute(&mut *transaction)
            .await?;
        let put = query("INSERT INTO evaluations VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2");
        put.bind(&evaluation.name)
            .bind(serde_json::to_string(evaluation)?)
            .execute(&mut *transaction)
            .await?;
        for (gauge_id, score) in scores {
            let put =
                query("INSERT INTO scores VALUES ($1, $2, $3, $4)").bind(gauge_id).bind(&evaluation.name);
            put.bind(score.lead_days as i64)
                .bind(serde_json::to_string(score)?)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Each evaluation that scored the gauge, with its scores by lead.
    pub async fn scores(&self, gauge_id: &str) -> Result<Vec<(Evaluation, Vec<Score>)>> {
        let rows = query_as(
            "SELECT e.body, s.body FROM scores s JOIN evaluations e ON e.name = s.evaluation
             WHERE s.gauge_id = $1 ORDER BY s.evaluation, s.lead_days",
        );
        let rows: Vec<(String, String)> = rows.bind(gauge_id).fetch_all(&self.pool).await?;
        let evaluation = |rows: &[(String, String)]| {
            Ok((parse(&rows[0].0)?, rows.iter().map(|(_, score)| parse(score)).collect::<Result<_>>()?))
        };
        rows.chunk_by(|a, b| a.0 == b.0).map(evaluation).collect()
    }
}
