//! Reads the scores of finished evaluations.

use std::collections::BTreeMap;

use gauges::{
    ALERT_WINDOW_DAYS,
    skill::{Evaluation, Score, Scorecard},
};
use sqlx::{AnyConnection, query_as, query_scalar};

use crate::{Result, Store, encoding::parse, memos::put_memo};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EvaluationId(pub i64);

/// A gauge's id, name, longitude and latitude, with its score.
pub type PlacedScore = (String, String, [f64; 2], Score);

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

    /// Every gauge's score at one lead, sorted by gauge id. Each has the gauge's warnings, whatever the lead.
    pub async fn scores_at(&self, evaluation_id: EvaluationId, lead_days: usize) -> Result<Vec<PlacedScore>> {
        let rows = query_as(
            "SELECT g.id, g.name, g.lon, g.lat, s.body, COALESCE(week.body, s.body)
             FROM scores s JOIN gauges g ON g.id = s.gauge_id
             LEFT JOIN scores week ON week.evaluation_id = $1 AND week.gauge_id = g.id AND week.lead_days = $3
             WHERE s.evaluation_id = $1 AND s.lead_days = $2 ORDER BY s.gauge_id",
        );
        let rows = rows.bind(evaluation_id.0).bind(lead_days as i64).bind(ALERT_WINDOW_DAYS as i64);
        let placed = |(id, name, lon, lat, body, week): (String, String, f64, f64, String, String)| {
            let score = Score { warnings: parse::<Score>(&week)?.warnings, ..parse(&body)? };
            Ok((id, name, [lon, lat], score))
        };
        rows.fetch_all(&self.pool).await?.into_iter().map(placed).collect()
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
