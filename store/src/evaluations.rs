//! Named evaluations, with their reforecasts and scores.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Datelike;
use gauges::{
    ForecastDay, Reforecast, add_days, new_year,
    skill::{Confidence, Evaluation, Score, Scorecard},
};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use crate::{
    Error, Result, Store,
    encoding::{FLOW_WIDTH, flow_from, flow_values, pack, parse, unpack},
};

/// An evaluation that is being made. It is written in many short transactions, so that a live run
/// need not wait for it, and nobody sees it before [`Store::finish_evaluation`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draft(pub i64);

/// A gauge's id, name, longitude and latitude, with its score.
pub type PlacedScore = (String, String, [f64; 2], Score);

const SCORECARD: &str = "weather scorecard";

impl Store {
    /// Clears away an earlier draft of this name, which was interrupted.
    pub async fn begin_evaluation(&self, name: &str) -> Result<Draft> {
        let mut transaction = self.begin_write().await?;
        let id = query_scalar("SELECT COALESCE(MAX(id), 0) + 1 FROM evaluations")
            .fetch_one(&mut *transaction)
            .await?;
        query("DELETE FROM evaluations WHERE name = $1 AND body IS NULL")
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        query("INSERT INTO evaluations VALUES ($1, $2, NULL)")
            .bind(id)
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(Draft(id))
    }

    /// By gauge id. All of a gauge's reforecasts that are issued in one year come in one call.
    pub async fn put_reforecasts(&self, draft: Draft, gauges: &[(String, Vec<Reforecast>)]) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        for (gauge_id, reforecasts) in gauges {
            let mut years: BTreeMap<i32, Vec<f32>> = BTreeMap::new();
            for Reforecast { issue_date, uses_readings, day } in reforecasts {
                let key = [issue_date.ordinal0() as f32, day.lead_days as f32, f32::from(*uses_readings)];
                years
                    .entry(issue_date.year())
                    .or_default()
                    .extend(key.into_iter().chain(flow_values(&day.flow)));
            }
            for (year, values) in years {
                let put =
                    query("INSERT INTO reforecasts VALUES ($1, $2, $3, $4)").bind(draft.0).bind(gauge_id);
                put.bind(i64::from(year)).bind(pack(values)).execute(&mut *transaction).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    /// In the order in which they were put, year by year.
    pub async fn reforecasts(&self, draft: Draft, gauge_id: &str) -> Result<Vec<Reforecast>> {
        let years = query_as(
            "SELECT year, days FROM reforecasts WHERE evaluation_id = $1 AND gauge_id = $2 ORDER BY year",
        );
        let years: Vec<(i64, Vec<u8>)> = years.bind(draft.0).bind(gauge_id).fetch_all(&self.pool).await?;
        let mut reforecasts = Vec::new();
        for (year, bytes) in years {
            let reforecast =
                |&[day, lead_days, uses_readings, ref flow @ ..]: &[f32; 3 + FLOW_WIDTH]| Reforecast {
                    issue_date: add_days(new_year(year as i32), day as i64),
                    uses_readings: uses_readings > 0.0,
                    day: ForecastDay { lead_days: lead_days as usize, flow: flow_from(flow) },
                };
            reforecasts.extend(unpack(&bytes).as_chunks().0.iter().map(reforecast));
        }
        Ok(reforecasts)
    }

    /// Takes the place of any evaluation of the same name. The scores are by gauge id.
    pub async fn finish_evaluation(
        &self,
        draft: Draft,
        evaluation: &Evaluation,
        scores: &[(String, Score)],
    ) -> Result<()> {
        let mut transaction = self.begin_write().await?;
        let scored_before = query_scalar(
            "SELECT DISTINCT gauge_id FROM scores WHERE evaluation_id IN (SELECT id FROM evaluations WHERE name = $1)",
        );
        let mut gauge_ids: Vec<String> =
            scored_before.bind(&evaluation.name).fetch_all(&mut *transaction).await?;
        let replaced =
            query("DELETE FROM evaluations WHERE name = $1 AND body IS NOT NULL").bind(&evaluation.name);
        replaced.execute(&mut *transaction).await?;
        let finish = query("UPDATE evaluations SET body = $2 WHERE id = $1").bind(draft.0);
        finish.bind(serde_json::to_string(evaluation)?).execute(&mut *transaction).await?;
        for (gauge_id, score) in scores {
            let put = query("INSERT INTO scores VALUES ($1, $2, $3, $4)").bind(draft.0).bind(gauge_id);
            put.bind(score.lead_days as i64)
                .bind(serde_json::to_string(score)?)
                .execute(&mut *transaction)
                .await?;
        }
        gauge_ids.extend(scores.iter().map(|(id, _)| id.clone()));
        derive_confidences(&mut transaction, gauge_ids).await?;
        Ok(transaction.commit().await?)
    }

    /// For a store whose evaluations are older than its table of confidences.
    pub(crate) async fn derive_missing_confidences(&self) -> Result<()> {
        let ids = query_scalar("SELECT DISTINCT gauge_id FROM scores");
        let is_missing =
            "SELECT 1 FROM evaluations WHERE body IS NOT NULL AND NOT EXISTS (SELECT 1 FROM confidences)";
        if query(is_missing).fetch_optional(&self.pool).await?.is_some() {
            let mut transaction = self.begin_write().await?;
            let ids = ids.fetch_all(&mut *transaction).await?;
            derive_confidences(&mut transaction, ids).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    pub async fn discard_evaluation(&self, draft: Draft) -> Result<()> {
        query("DELETE FROM evaluations WHERE id = $1").bind(draft.0).execute(&self.pool).await?;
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
        let mut all = self.scorecards().await?;
        all.insert(name.to_owned(), scorecard);
        self.put_memo(SCORECARD, &all).await
    }
}

async fn derive_confidences(connection: &mut AnyConnection, gauge_ids: Vec<String>) -> Result<()> {
    for id in BTreeSet::from_iter(gauge_ids) {
        let all =
            scored(connection, &id).await?.into_iter().map(|(_, evaluation, scores)| (evaluation, scores));
        let all: Vec<_> = all.collect();
        query("DELETE FROM confidences WHERE gauge_id = $1").bind(&id).execute(&mut *connection).await?;
        for model in all.iter().map(|(evaluation, _)| &evaluation.model).collect::<BTreeSet<_>>() {
            let put = query("INSERT INTO confidences VALUES ($1, $2, $3)").bind(&id).bind(model);
            put.bind(Confidence::under(model, &all).name()).execute(&mut *connection).await?;
        }
    }
    Ok(())
}

pub(crate) async fn confidence(
    connection: &mut AnyConnection,
    gauge_id: &str,
    model: &str,
) -> Result<Confidence> {
    let name = query_scalar("SELECT confidence FROM confidences WHERE gauge_id = $1 AND model = $2");
    let name: Option<String> = name.bind(gauge_id).bind(model).fetch_optional(connection).await?;
    name.map_or(Ok(Confidence::Unverified), |name| name.parse()).map_err(Error::Damaged)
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
