//! A summary of each gauge's scores, kept in the table `confidences` so that lists of gauges need not read the scores.

use std::collections::BTreeSet;

use gauges::skill::TrackRecord;
use sqlx::{AnyConnection, query};

use crate::{Result, scores::gauge_scores};

pub(crate) async fn update(connection: &mut AnyConnection, gauge_ids: Vec<String>) -> Result<()> {
    for id in BTreeSet::from_iter(gauge_ids) {
        let all = gauge_scores(connection, &id)
            .await?
            .into_iter()
            .map(|(_, evaluation, scores)| (evaluation, scores));
        let all: Vec<_> = all.collect();
        query("DELETE FROM confidences WHERE gauge_id = $1").bind(&id).execute(&mut *connection).await?;
        for model in all.iter().map(|(evaluation, _)| &evaluation.model).collect::<BTreeSet<_>>() {
            let put = query("INSERT INTO confidences VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                .bind(&id)
                .bind(model);
            put.bind(serde_json::to_string(&TrackRecord::of(model, &all))?).execute(&mut *connection).await?;
        }
    }
    Ok(())
}
