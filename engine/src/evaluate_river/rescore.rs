//! Repeats the evaluations of an earlier built-in model with the present one, a part at a time.

use std::{
    cmp::Reverse,
    path::Path,
    time::{Duration, Instant},
};

use gauges::{
    ALERT_WINDOW_DAYS, Gauge, Shard,
    skill::{Evaluation, LiveSetup},
};
use learn::Progress;
use store::{EvaluationId, Store, Task};

use super::score;
use crate::{ErrorKind, PipelineOptions, Project, Result, models::BUILT_IN_NAME, pipeline::Scope};

/// The hashes of the built-in models of earlier versions.
const EARLIER_MODELS: &[&str] = &[
    "079b361a6170cef4",
    #[cfg(test)]
    super::tests::EARLIER_MODEL,
];
/// The hash of a model that reads only the basic inputs ends with this.
const BASIC_SUFFIX: &str = "-basic";
/// The size of one part, in gauges times days.
const PART_GAUGE_DAYS: usize = if cfg!(test) { 20 } else { 100 * 365 };
/// An evaluation whose weather is gone would otherwise fail every morning for ever.
const MAX_FAILURES: u32 = 3;

/// An evaluation by an earlier built-in model.
struct Outdated {
    id: EvaluationId,
    evaluation: Evaluation,
    leads: Vec<usize>,
    /// A name that has the old model's hash gets the new one. Any other name stays, so that evaluation is replaced.
    new_name: String,
}

/// Works on one part, and on further parts while there is time left in the `budget`. The next call goes on from there.
/// An evaluation that fails gives a warning.
pub async fn rescore(project: &Project, budget: Duration, progress: &Progress) -> Result<()> {
    let (store, deadline) = (project.store().await?, Instant::now() + budget);
    if outdated(project, store).await?.is_empty() {
        return Ok(());
    }
    let Some(_lock) = store.try_lock(Task::Rescore).await? else { return Ok(()) };
    // Another process may have finished some before this one got the lock.
    for old in outdated(project, store).await? {
        match old.repeat(project, deadline, progress).await {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                let failures = old.failures(store).await? + 1;
                store.put_memo(&old.failures_memo(), &failures).await?;
                let next = if failures < MAX_FAILURES {
                    "The next daily run tries again"
                } else {
                    "Run `floodcast evaluate river` to get new scores"
                };
                progress.warn(format_args!(
                    "the evaluation {:?} could not be repeated with the new built-in model: {error}. {next}",
                    old.evaluation.name
                ));
            }
        }
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(())
}

/// The evaluations that are still to be repeated. The one most like live runs comes first, because it decides the
/// confidence that users see.
async fn outdated(project: &Project, store: &Store) -> Result<Vec<Outdated>> {
    let all = store.evaluations().await?;
    let earlier = all.iter().filter(|(_, evaluation, leads)| {
        EARLIER_MODELS.contains(&evaluation.model.trim_end_matches(BASIC_SUFFIX)) && !leads.is_empty()
    });
    if earlier.clone().next().is_none() {
        return Ok(Vec::new());
    }
    let in_use = project.river_model(None)?.hash;
    if in_use != project.river_model(Some(Path::new(BUILT_IN_NAME)))?.hash {
        return Ok(Vec::new());
    }
    let mut outdated = Vec::new();
    for (id, evaluation, leads) in earlier.cloned() {
        let old_hash = evaluation.model.trim_end_matches(BASIC_SUFFIX);
        let new_name = evaluation.name.replace(old_hash, &in_use);
        let is_done = old_hash == in_use || all.iter().any(|other| other.0 != id && other.1.name == new_name);
        let old = Outdated { id, evaluation, leads, new_name };
        if !is_done && old.failures(store).await? < MAX_FAILURES {
            outdated.push(old);
        }
    }
    outdated.sort_by_key(|old| Reverse(LiveSetup::default().similarity(&old.evaluation, 0)));
    Ok(outdated)
}

impl Outdated {
    fn failures_memo(&self) -> String {
        format!("failures to repeat {}", self.new_name)
    }

    async fn failures(&self, store: &Store) -> Result<u32> {
        Ok(store.memo(&self.failures_memo()).await?.unwrap_or(0))
    }

    fn options(&self) -> PipelineOptions {
        let old = &self.evaluation;
        PipelineOptions {
            weather: Some(old.weather.as_str().into()),
            members: Some(old.members as u16),
            horizon_days: self.leads.last().map(|&last| last.max(ALERT_WINDOW_DAYS)),
            no_assimilation: !old.assimilation,
            basic_inputs: old.model.ends_with(BASIC_SUFFIX),
            ..PipelineOptions::default()
        }
    }

    async fn gauges(&self, project: &Project) -> Result<Vec<Gauge>> {
        let (store, mut gauges, mut after) = (project.store().await?, Vec::new(), String::new());
        while let Some(scored) = store.scored_gauges(self.id, Some(self.leads[0]), &mut after).await? {
            for gauge in scored {
                gauges.push(project.gauge(&gauge.id).await?);
            }
        }
        Ok(gauges)
    }

    /// The parts are shards, so the store knows which are done, and shows the evaluation after the last.
    async fn repeat(&self, project: &Project, deadline: Instant, progress: &Progress) -> Result<()> {
        let pipeline = self.options().with_one_source(project, super::DEFAULT_MEMBERS, progress).await?;
        let evaluation = Evaluation {
            name: self.new_name.clone(),
            members: pipeline.best_source().members,
            model: pipeline.model.hash.clone(),
            weather_model: pipeline.best_source().model().map(|(hash, _)| hash.clone()),
            evaluated_at: project.clock.now(),
            ..self.evaluation.clone()
        };
        let (store, all, name) = (pipeline.store, self.gauges(project).await?, &evaluation.name);
        let count = (all.len() * evaluation.period.len_days()).div_ceil(PART_GAUGE_DAYS).min(all.len());
        let options = format!("{} {} again", pipeline.fingerprint(), project.settings.alert_probability);
        let done = store.finished_shards(name, &options, count).await?;
        for index in (0..count).filter(|index| !done.contains(index)) {
            progress.note(format_args!(
                "repeating the evaluation {:?} with the new built-in model: part {} of {count}",
                self.evaluation.name,
                index + 1
            ));
            let shard = Shard { index, count };
            let gauges: Vec<Gauge> = all.iter().filter(|gauge| shard.has(&gauge.id)).cloned().collect();
            let id = store.begin_evaluation_shard(name, &options, shard, &gauges).await?;
            let scope = Scope { gauges: &gauges, period: evaluation.period, leads: &self.leads };
            let scored = score(&pipeline, &scope, id, &[], |_| Ok(())).await?;
            store.finish_evaluation_shard(id, &evaluation, &scored.scores, shard).await?;
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }
}
