//! An evaluation that several machines make. The last shard to finish completes it.

use gauges::{
    Gauge, Shard,
    skill::{Evaluation, Score},
};
use learn::Progress;
use serde::{Deserialize, Serialize};
use store::{EvaluationId, Store};

use crate::Result;

/// The latest attempt at a sharded evaluation, as a memo in the store.
#[derive(Serialize, Deserialize)]
struct Round {
    options: String,
    shards: usize,
    #[serde(rename = "draft")]
    evaluation_id: i64,
    /// The store's revision when the first shard began.
    revision: i64,
}

/// One shard's part in a round.
pub struct ShardAttempt {
    round: Round,
    /// The store's revision when this shard began.
    revision: i64,
}

/// Returns `None` if the evaluation is finished and the data have not changed. A shard that is repeated after the
/// last one would otherwise start a new round, and wait for shards that never come.
pub async fn begin(
    store: &Store,
    evaluation: &Evaluation,
    fingerprint: String,
    shard: Shard,
    gauges: &[Gauge],
) -> Result<Option<ShardAttempt>> {
    let (memo, revision) = (format!("round of {}", evaluation.name), store.revision().await?);
    let last: Option<Round> = store.memo(&memo).await?;
    let last = last.filter(|last| last.options == fingerprint && last.shards == shard.count);
    let finished =
        store.evaluations().await?.into_iter().find(|(_, finished, _)| finished.name == evaluation.name);
    if last
        .as_ref()
        .zip(finished)
        .is_some_and(|(last, (id, ..))| last.evaluation_id == id.0 && last.revision == revision)
    {
        return Ok(None);
    }
    let id = store.begin_evaluation_shard(&evaluation.name, &fingerprint, shard, gauges).await?;
    let new = Round { options: fingerprint, shards: shard.count, evaluation_id: id.0, revision };
    let round = last.filter(|last| last.evaluation_id == id.0).unwrap_or(new);
    store.put_memo(&memo, &round).await?;
    Ok(Some(ShardAttempt { round, revision }))
}

impl ShardAttempt {
    pub fn id(&self) -> EvaluationId {
        EvaluationId(self.round.evaluation_id)
    }

    /// Returns how many shards are still to come.
    pub async fn finish(
        self,
        store: &Store,
        evaluation: &Evaluation,
        scores: &[(String, Score)],
        shard: Shard,
        progress: &Progress,
    ) -> Result<usize> {
        let awaited = store.finish_evaluation_shard(self.id(), evaluation, scores, shard).await?;
        if awaited == 0 && self.round.revision != self.revision {
            progress.warn(
                "data were imported after the first shard of this evaluation began; if the import changed \
                 days that were scored, run all shards again",
            );
        }
        Ok(awaited)
    }
}
