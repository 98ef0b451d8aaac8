//! Reading what finished evaluations found.

use std::collections::{BTreeMap, BTreeSet};

use gauges::skill::{Evaluation, Score, Scorecard, TrackRecord};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{Draft, Result, Store, encoding::parse, memos::put_memo};

/// A gauge's id, name, longitude and latitude, with its score.
pub type PlacedScore = (String, String, [f64; 2], Score);

const SCORECARD: &str = "weather scorecard";

impl Store {
    /// For a store whose evaluations are older than its table of confidences.
    pub(crate) async fn derive_missing_confidences(&self) -> Result<()> {
        let ids = query_scalar("SELECT DISTINCT gauge_id FROM scores");
        let is_missing = "SELECT 1 FROM evaluations WHERE body IS NOT NULL AND EXISTS (SELECT 1 FROM scores WHERE evaluation_id = id) AND NOT EXISTS (SELECT 1 FROM confidences)";
        if query(is_missing).fetch_optional(&self.pool).await?.is_some() {
            let mut transaction = self.begin_write().await?;
            let ids = ids.fetch_all(&mut *transaction).await?;
            derive_confidences(&mut transaction, ids).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Each evaluation that scored the gauge, with its scores by lead.
    pub async fn scores(&self, gauge_id: &str) -> Result<Vec<(Draft, Evaluation, Vec<Score>)>> {
        scored(&mut *self.pool.acquire().await?, gauge_id).await
    }

    /// Those that are finished, each with its leads.
    pub async fn evaluations(&self) -> Result<Vec<(Draft, Evaluation, Vec<usize>)>> {
        let rows = query_as("SELECT id, body FROM evaluations WHERE body IS NOT NULL ORDER BY id");
        let (rows, mut all): (Vec<(i64, String)>, _) = (rows.fetch_all(&self.pool).await?, Vec::new());
        for (id, body) in rows {
            let leads = query_scalar(
                "SELECT lead_days FROM scores WHERE evaluation_id = $1
                 AND gauge_id = (SELECT gauge_id FROM scores WHERE evaluation_id = $1 LIMIT 1) ORDER BY lead_days",
            );
            let leads: Vec<i64> = leads.bind(id).fetch_all(&self.pool).await?;
            all.push((Draft(id), parse(&body)?, leads.into_iter().map(|lead| lead as usize).collect()));
        }
        Ok(all)
    }

    /// In order of gauge id.
    pub async fn scores_at(&self, draft: Draft, lead_days: usize) -> Result<Vec<PlacedScore>> {
        let rows = query_as(
            "SELECT g.id, g.name, g.lon, g.lat, s.body FROM scores s JOIN gauges g ON g.id = s.gauge_id
             WHERE s.evaluation_id = $1 AND s.lead_days = $2 ORDER BY s.gauge_id",
        );
        let rows: Vec<(String, String, f64, f64, String)> =
            rows.bind(draft.0).bind(lead_days as i64).fetch_all(&self.pool).await?;
        rows.into_iter().map(|(id, name, lon, lat, body)| Ok((id, name, [lon, lat], parse(&body)?))).collect()
    }

    /// Those of the latest `evaluate weather` of each forecast, by its name.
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

pub(crate) async fn derive_confidences(connection: &mut AnyConnection, gauge_ids: Vec<String>) -> Result<()> {
    for id in BTreeSet::from_iter(gauge_ids) {
        let all =
            scored(connection, &id).await?.into_iter().map(|(_, evaluation, scores)| (evaluation, scores));
        let all: Vec<_> = all.collect();
        query("DELETE FROM confidences WHERE gauge_id = $1").bind(&id).execute(&mut *connection).await?;
        for model in all.iter().map(|(evaluation, _)| &evaluation.model).collect::<BTreeSet<_>>() {
            let put = query("INSERT INTO confidences VALUES ($1, $2, $3)").bind(&id).bind(model);
            put.bind(serde_json::to_string(&TrackRecord::of(model, &all))?).execute(&mut *connection).await?;
        }
    }
    Ok(())
}

pub(crate) async fn track_record(
    connection: &mut AnyConnection,
    gauge_id: &str,
    model: &str,
) -> Result<TrackRecord> {
    let body = query_scalar("SELECT track_record FROM confidences WHERE gauge_id = $1 AND model = $2");
    let body: Option<String> = body.bind(gauge_id).bind(model).fetch_optional(connection).await?;
    Ok(body.as_deref().map(parse).transpose()?.unwrap_or_default())
}

pub(crate) async fn scored(
    connection: &mut AnyConnection,
    gauge_id: &str,
) -> Result<Vec<(Draft, Evaluation, Vec<Score>)>> {
    let rows = query_as(
        "SELECT e.id, e.body, s.body FROM scores s JOIN evaluations e ON e.id = s.evaluation_id
         WHERE s.gauge_id = $1 AND e.body IS NOT NULL ORDER BY s.evaluation_id, s.lead_days",
    );
    let rows: Vec<(i64, String, String)> = rows.bind(gauge_id).fetch_all(connection).await?;
    let evaluation = |rows: &[(i64, String, String)]| {
        Ok((
            Draft(rows[0].0),
            parse(&rows[0].1)?,
            rows.iter().map(|(.., score)| parse(score)).collect::<Result<_>>()?,
        ))
    };
    rows.chunk_by(|a, b| a.0 == b.0).map(evaluation).collect()
}
