//! Reads the scores of finished evaluations.

use std::collections::BTreeMap;

use gauges::{
    ALERT_WINDOW_DAYS,
    skill::{Evaluation, Score, Scorecard, ScoredGauge},
};
use sqlx::{AnyConnection, query_as, query_scalar};

use crate::{Result, Store, encoding::parse, memos::put_memo};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EvaluationId(pub i64);

const GAUGES_PER_READ: i64 = 500;
const SCORECARD: &str = "weather scorecard";

impl Store {
    /// Each evaluation that scored the gauge, with its scores by lead.
    pub async fn scores(&self, gauge_id: &str) -> Result<Vec<(EvaluationId, Evaluation, Vec<Score>)>> {
        gauge_scores(&mut *self.pool.acquire().await?, gauge_id).await
    }

    /// The finished evaluations, each with its scored leads.
    pub async fn evaluations(&self) -> Result<Vec<(EvaluationId, Evaluation, Vec<usize>)>> {
        let rows = query_as("SELECT id, body FROM evaluations WHERE body IS NOT NULL ORDER BY id");
        let (rows, mut all): (Vec<(i64, String)>, _) = (rows.fetch_all(&self.pool).await?, Vec::new());
        for (id, body) in rows {
            let leads = query_scalar(
                "SELECT lead_days FROM scores WHERE evaluation_id = $1
                 AND gauge_id = (SELECT gauge_id FROM scores WHERE evaluation_id = $1 LIMIT 1) ORDER BY lead_days",
            );
            let leads: Vec<i64> = leads.bind(id).fetch_all(&self.pool).await?;
            all.push((
                EvaluationId(id),
                parse(&body)?,
                leads.into_iter().map(|lead| lead as usize).collect(),
            ));
        }
        Ok(all)
    }

    /// The newest finished evaluation that has reforecasts.
    pub async fn latest_evaluation(&self) -> Result<Option<Evaluation>> {
        let latest = query_scalar::<_, String>(
            "SELECT body FROM evaluations WHERE body IS NOT NULL
             AND EXISTS (SELECT 1 FROM reforecasts WHERE evaluation_id = id) ORDER BY id DESC LIMIT 1",
        );
        latest.fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    /// The number of gauges that an evaluation scored at this lead.
    pub async fn count_scores(&self, evaluation_id: EvaluationId, lead_days: usize) -> Result<usize> {
        let count =
            query_scalar::<_, i64>("SELECT COUNT(*) FROM scores WHERE evaluation_id = $1 AND lead_days = $2");
        Ok(count.bind(evaluation_id.0).bind(lead_days as i64).fetch_one(&self.pool).await? as usize)
    }

    /// Reads an evaluation's gauges a part at a time, in order of id. Start with an empty `after`, and call this until
    /// it returns `None`. With a lead, each gauge has only that score, and the one that holds its warnings.
    pub async fn scored_gauges(
        &self,
        evaluation_id: EvaluationId,
        lead_days: Option<usize>,
        after: &mut String,
    ) -> Result<Option<Vec<ScoredGauge>>> {
        scored_gauges(&mut *self.pool.acquire().await?, evaluation_id, lead_days, after).await
    }

    /// The latest `evaluate weather` scorecard of each weather forecast, keyed by the forecast's name.
    pub async fn scorecards(&self) -> Result<BTreeMap<String, Scorecard>> {
        Ok(self.memo(SCORECARD).await?.unwrap_or_default())
    }

    pub async fn put_scorecard(&self, name: &str, scorecard: Scorecard) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        let mut all = self.scorecards().await?;
        all.insert(name.to_owned(), scorecard);
        put_memo(&mut transaction, SCORECARD, &all).await?;
        Ok(transaction.commit().await?)
    }
}

pub(crate) async fn scored_gauges(
    connection: &mut AnyConnection,
    evaluation_id: EvaluationId,
    lead_days: Option<usize>,
    after: &mut String,
) -> Result<Option<Vec<ScoredGauge>>> {
    let gauges = query_as("SELECT id, name, lon, lat FROM gauges WHERE id > $1 ORDER BY id LIMIT $2");
    let gauges: Vec<(String, String, f64, f64)> =
        gauges.bind(after.as_str()).bind(GAUGES_PER_READ).fetch_all(&mut *connection).await?;
    let Some((last, ..)) = gauges.last() else { return Ok(None) };
    // The `+ 0` makes the database search by gauge, and not through all of the evaluation's scores.
    let rows = query_as(
        "SELECT gauge_id, body FROM scores WHERE gauge_id > $1 AND gauge_id <= $2 AND evaluation_id + 0 = $3
         AND ($4 IS NULL OR lead_days IN ($4, $5)) ORDER BY gauge_id, evaluation_id, lead_days",
    );
    let rows = rows.bind(std::mem::replace(after, last.clone())).bind(last).bind(evaluation_id.0);
    let rows: Vec<(String, String)> = rows
        .bind(lead_days.map(|lead| lead as i64))
        .bind(ALERT_WINDOW_DAYS as i64)
        .fetch_all(connection)
        .await?;
    let (mut rows, mut scored) = (rows.into_iter().peekable(), Vec::new());
    for (id, name, lon, lat) in gauges {
        let own = std::iter::from_fn(|| rows.next_if(|row| row.0 == id));
        let scores: Vec<Score> = own.map(|(_, body)| parse(&body)).collect::<Result<_>>()?;
        scored.extend((!scores.is_empty()).then_some(ScoredGauge { id, name, position: [lon, lat], scores }));
    }
    Ok(Some(scored))
}

pub(crate) async fn gauge_scores(
    connection: &mut AnyConnection,
    gauge_id: &str,
) -> Result<Vec<(EvaluationId, Evaluation, Vec<Score>)>> {
    let rows = query_as(
        "SELECT e.id, e.body, s.body FROM scores s JOIN evaluations e ON e.id = s.evaluation_id
         WHERE s.gauge_id = $1 AND e.body IS NOT NULL ORDER BY s.evaluation_id, s.lead_days",
    );
    let rows: Vec<(i64, String, String)> = rows.bind(gauge_id).fetch_all(connection).await?;
    let evaluation = |rows: &[(i64, String, String)]| {
        Ok((
            EvaluationId(rows[0].0),
            parse(&rows[0].1)?,
            rows.iter().map(|(.., score)| parse(score)).collect::<Result<_>>()?,
        ))
    };
    rows.chunk_by(|a, b| a.0 == b.0).map(evaluation).collect()
}
