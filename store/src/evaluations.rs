//! Named evaluations, with their reforecasts and scores.

use std::collections::BTreeMap;

use chrono::Datelike;
use gauges::{
    Gauge, Reforecast, Shard, add_days, new_year,
    skill::{Evaluation, Score},
};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    EvaluationId, Refusal, Result, Store,
    encoding::{day_from, day_values, day_width, pack, unpack},
    gauge_queries, track_records,
};

const SCORES_PER_TRANSACTION: usize = 8192;
const DEGRADED_FLAG: u8 = 16;

/// Encodes the third stored value of a day: the reading's age in days (0 if none), plus 16 if the forecast was
/// degraded.
fn inputs_code(reforecast: &Reforecast) -> f32 {
    (reforecast.reading_age_days.unwrap_or(0) + DEGRADED_FLAG * u8::from(reforecast.is_degraded)).into()
}

impl Store {
    /// An evaluation is written in many short transactions, so that a live run need not wait for it. Readers do not
    /// see it before [`Store::finish_evaluation`]. This deletes any unfinished evaluation of the same name.
    pub async fn begin_evaluation(&self, name: &str) -> Result<EvaluationId> {
        let mut transaction = self.begin_write().await?;
        let evaluation_id = insert_unfinished(&mut transaction, name).await?;
        transaction.commit().await?;
        Ok(evaluation_id)
    }

    /// Finds or creates the unfinished evaluation that all shards with this name and `options` share. Deletes any
    /// results of an earlier attempt at these gauges.
    pub async fn begin_evaluation_shard(
        &self,
        name: &str,
        options: &str,
        shard: Shard,
        gauges: &[Gauge],
    ) -> Result<EvaluationId> {
        let (mut transaction, name) =
            (self.begin_write().await?, unfinished_name(name, options, shard.count));
        let existing =
            query_scalar("SELECT id FROM evaluations WHERE name = $1 AND body IS NULL").bind(&name);
        let evaluation_id = match existing.fetch_optional(&mut *transaction).await? {
            Some(id) => EvaluationId(id),
            None => insert_unfinished(&mut transaction, &name).await?,
        };
        let delete = query("DELETE FROM evaluation_shards WHERE evaluation_id = $1 AND shard = $2")
            .bind(evaluation_id.0);
        delete.bind(shard.index as i64).execute(&mut *transaction).await?;
        for gauge in gauges {
            for sql in [
                "DELETE FROM reforecasts WHERE evaluation_id = $1 AND gauge_id = $2",
                "DELETE FROM scores WHERE evaluation_id = $1 AND gauge_id = $2",
            ] {
                query(sql).bind(evaluation_id.0).bind(&gauge.id).execute(&mut *transaction).await?;
            }
        }
        transaction.commit().await?;
        Ok(evaluation_id)
    }

    /// The indices of the finished shards of the unfinished evaluation with this name and `options`.
    pub async fn finished_shards(&self, name: &str, options: &str, count: usize) -> Result<Vec<usize>> {
        let shards = query_scalar(
            "SELECT shard FROM evaluation_shards JOIN evaluations ON id = evaluation_id WHERE name = $1",
        );
        let shards: Vec<i64> =
            shards.bind(unfinished_name(name, options, count)).fetch_all(&self.pool).await?;
        Ok(shards.into_iter().map(|index| index as usize).collect())
    }

    /// `gauges` pairs each gauge id with its reforecasts. All of a gauge's reforecasts that are issued in one year
    /// must be passed in one call.
    pub async fn put_reforecasts(
        &self,
        evaluation_id: EvaluationId,
        gauges: &[(String, Vec<Reforecast>)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for (gauge_id, reforecasts) in gauges {
            if !gauge_queries::exists(&mut transaction, gauge_id).await? {
                continue;
            }
            let has_highest = reforecasts.iter().any(|each| each.day.highest.is_some());
            let mut years: BTreeMap<i32, Vec<f32>> = BTreeMap::new();
            for each @ Reforecast { issue_date, day, .. } in reforecasts {
                let key = [issue_date.ordinal0() as f32, day.lead_days as f32, inputs_code(each)];
                years
                    .entry(issue_date.year())
                    .or_default()
                    .extend(key.into_iter().chain(day_values(day, has_highest)));
            }
            for (year, values) in years {
                let put = query("INSERT INTO reforecasts VALUES ($1, $2, $3, $4, $5)")
                    .bind(evaluation_id.0)
                    .bind(gauge_id);
                put.bind(i64::from(year))
                    .bind(pack(values))
                    .bind(i64::from(has_highest))
                    .execute(&mut *transaction)
                    .await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    /// Whether the gauge's reforecasts have the highest flow up to each lead. Those of version 0.1 do not.
    pub async fn has_highest_flows(&self, evaluation_id: EvaluationId, gauge_id: &str) -> Result<bool> {
        let block = query(
            "SELECT 1 FROM reforecasts WHERE evaluation_id = $1 AND gauge_id = $2 AND has_highest = 1 LIMIT 1",
        );
        Ok(block.bind(evaluation_id.0).bind(gauge_id).fetch_optional(&self.pool).await?.is_some())
    }

    /// The gauge's reforecasts, sorted by year and then in the order in which they were stored.
    pub async fn reforecasts(&self, evaluation_id: EvaluationId, gauge_id: &str) -> Result<Vec<Reforecast>> {
        let years = query_as(
            "SELECT year, days, has_highest FROM reforecasts WHERE evaluation_id = $1 AND gauge_id = $2 ORDER BY year",
        );
        let years: Vec<(i64, Vec<u8>, i64)> =
            years.bind(evaluation_id.0).bind(gauge_id).fetch_all(&self.pool).await?;
        let mut reforecasts = Vec::new();
        for (year, bytes, has_highest) in years {
            // The day of the year, the lead and the code of the inputs come before the flows.
            let reforecast = |values: &[f32]| Reforecast {
                issue_date: add_days(new_year(year as i32), values[0] as i64),
                reading_age_days: Some(values[2] as u8 % DEGRADED_FLAG).filter(|&days| days > 0),
                is_degraded: values[2] as u8 >= DEGRADED_FLAG,
                day: day_from(values[1] as usize, &values[3..]),
            };
            reforecasts.extend(unpack(&bytes).chunks_exact(3 + day_width(has_highest == 1)).map(reforecast));
        }
        Ok(reforecasts)
    }

    /// Stores the scores, each paired with its gauge id, and replaces any evaluation of the same name.
    pub async fn finish_evaluation(
        &self,
        evaluation_id: EvaluationId,
        evaluation: &Evaluation,
        scores: &[(String, Score)],
    ) -> Result<()> {
        self.finish_evaluation_shard(evaluation_id, evaluation, scores, Shard { index: 0, count: 1 })
            .await
            .map(drop)
    }

    /// Returns the number of unfinished shards. The last shard finishes the evaluation.
    pub async fn finish_evaluation_shard(
        &self,
        evaluation_id: EvaluationId,
        evaluation: &Evaluation,
        scores: &[(String, Score)],
        shard: Shard,
    ) -> Result<usize> {
        for scores in scores.chunks(SCORES_PER_TRANSACTION) {
            let mut transaction = self.begin_write().await?;
            put_scores(&mut transaction, evaluation_id, scores).await?;
            transaction.commit().await?;
        }
        let mut transaction = self.begin_write().await?;
        let put = query("INSERT INTO evaluation_shards VALUES ($1, $2)")
            .bind(evaluation_id.0)
            .bind(shard.index as i64);
        put.execute(&mut *transaction).await?;
        let done = query_scalar::<_, i64>("SELECT COUNT(*) FROM evaluation_shards WHERE evaluation_id = $1")
            .bind(evaluation_id.0);
        let remaining = shard.count - done.fetch_one(&mut *transaction).await? as usize;
        if remaining == 0 {
            publish(&mut transaction, evaluation_id, evaluation).await?;
        }
        transaction.commit().await?;
        Ok(remaining)
    }

    /// Moves an unfinished evaluation into the finished one of the same name, which keeps its other gauges. If there is
    /// none, this finishes the evaluation.
    pub async fn merge_evaluation(
        &self,
        part: EvaluationId,
        evaluation: &Evaluation,
        scores: &[(String, Score)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        let finished = query_scalar("SELECT id FROM evaluations WHERE name = $1 AND body IS NOT NULL");
        let whole: i64 =
            finished.bind(&evaluation.name).fetch_optional(&mut *transaction).await?.unwrap_or(part.0);
        put_scores(&mut transaction, part, scores).await?;
        if whole != part.0 {
            for sql in [
                "DELETE FROM reforecasts WHERE evaluation_id = $1 AND gauge_id IN (SELECT gauge_id FROM scores WHERE evaluation_id = $2)",
                "DELETE FROM scores WHERE evaluation_id = $1 AND gauge_id IN (SELECT gauge_id FROM scores WHERE evaluation_id = $2)",
                "UPDATE reforecasts SET evaluation_id = $1 WHERE evaluation_id = $2",
                "UPDATE scores SET evaluation_id = $1 WHERE evaluation_id = $2",
                "DELETE FROM evaluations WHERE id = $2 AND id <> $1",
            ] {
                query(sql).bind(whole).bind(part.0).execute(&mut *transaction).await?;
            }
        }
        query("DELETE FROM score_columns WHERE evaluation_id = $1")
            .bind(whole)
            .execute(&mut *transaction)
            .await?;
        let finish = query("UPDATE evaluations SET body = $2 WHERE id = $1").bind(whole);
        finish.bind(serde_json::to_string(evaluation)?).execute(&mut *transaction).await?;
        track_records::update(&mut transaction, scores.iter().map(|(id, _)| id.clone()).collect()).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn discard_evaluation(&self, evaluation_id: EvaluationId) -> Result<()> {
        query("DELETE FROM evaluations WHERE id = $1").bind(evaluation_id.0).execute(&self.writers).await?;
        Ok(())
    }
}

async fn put_scores(
    connection: &mut AnyConnection,
    evaluation_id: EvaluationId,
    scores: &[(String, Score)],
) -> Result<()> {
    for (gauge_id, score) in scores {
        let put = query("INSERT INTO scores SELECT $1, id, $3, $4 FROM gauges WHERE id = $2");
        let put = put.bind(evaluation_id.0).bind(gauge_id).bind(score.lead_days as i64);
        put.bind(serde_json::to_string(score)?).execute(&mut *connection).await?;
    }
    Ok(())
}

fn unfinished_name(name: &str, options: &str, shards: usize) -> String {
    format!("{name}\n{options} in {shards}")
}

async fn insert_unfinished(connection: &mut AnyConnection, name: &str) -> Result<EvaluationId> {
    let id =
        query_scalar("SELECT COALESCE(MAX(id), 0) + 1 FROM evaluations").fetch_one(&mut *connection).await?;
    query("DELETE FROM evaluations WHERE name = $1 AND body IS NULL")
        .bind(name)
        .execute(&mut *connection)
        .await?;
    query("INSERT INTO evaluations VALUES ($1, $2, NULL)").bind(id).bind(name).execute(connection).await?;
    Ok(EvaluationId(id))
}

async fn publish(
    connection: &mut AnyConnection,
    evaluation_id: EvaluationId,
    evaluation: &Evaluation,
) -> Result<()> {
    let has_days = query("SELECT 1 FROM reforecasts WHERE evaluation_id = $1 LIMIT 1").bind(evaluation_id.0);
    if !evaluation.is_of_other_model() && has_days.fetch_optional(&mut *connection).await?.is_none() {
        return Err(Refusal::NoReforecasts(evaluation.period).into());
    }
    let affected_gauges = query_scalar(
        "SELECT DISTINCT gauge_id FROM scores WHERE evaluation_id IN (SELECT id FROM evaluations WHERE name = $1 OR id = $2)",
    );
    let affected_gauges =
        affected_gauges.bind(&evaluation.name).bind(evaluation_id.0).fetch_all(&mut *connection).await?;
    // Delete the finished evaluation of this name, and any older sharded attempts that never finished.
    let replaced = query(
        "DELETE FROM evaluations WHERE name = $1 AND body IS NOT NULL OR body IS NULL AND id < $2 AND SUBSTR(name, 1, LENGTH($3)) = $3",
    );
    replaced
        .bind(&evaluation.name)
        .bind(evaluation_id.0)
        .bind(format!("{}\n", evaluation.name))
        .execute(&mut *connection)
        .await?;
    let finish = query("UPDATE evaluations SET name = $2, body = $3 WHERE id = $1")
        .bind(evaluation_id.0)
        .bind(&evaluation.name);
    finish.bind(serde_json::to_string(evaluation)?).execute(&mut *connection).await?;
    track_records::update(connection, affected_gauges).await
}
