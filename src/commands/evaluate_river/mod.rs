//! `floodcast evaluate river`.

mod summary;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, builder::RangedU64ValueParser};
use formats::{
    Document, OtherModel,
    export::{Csv, write_scores},
};
use gauges::{
    LEAD_DAYS, Shard, Variable,
    skill::{Baseline, Evaluation, Score},
};
use serde::{Deserialize, Serialize};
use store::Draft;
use tracing::warn;

use super::{
    cycle_options::CycleOptions, options::Dates, selection::Selection, weather_sources::WeatherSource,
};
use crate::{
    cycle::{Cycle, Scope, Scored},
    output::{Output, counted, say},
    project::Project,
};

/// Enough for steady scores, at a third of the time of a live run's 50.
const MEMBERS: u16 = 16;

#[derive(Args)]
pub struct EvaluateRiver {
    #[command(flatten)]
    dates: Dates,
    /// Lead 1 is the issue date; lead 0 is the day before, simulated from observed weather [default: 0 to 7]
    #[arg(long, value_name = "DAYS", value_delimiter = ',', value_parser = RangedU64ValueParser::<usize>::new().range(0..=LEAD_DAYS as u64))]
    leads: Vec<usize>,
    #[command(flatten)]
    options: CycleOptions,
    #[command(flatten)]
    selection: Selection,
    /// Score another model's CSV on the same days; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    compare: Vec<(String, PathBuf)>,
    /// The scores and reforecasts are stored under this name, in place of any that had it [default: from the options]
    #[arg(long)]
    name: Option<String>,
    /// Score only this part of the gauges, counting from 0. The last part to finish stores the evaluation
    #[arg(long, value_name = "I/N", conflicts_with = "compare")]
    shard: Option<Shard>,
    /// Write each gauge's scores by lead
    #[arg(long, value_name = "FILE.csv")]
    scores: Option<PathBuf>,
    /// Write every forecast beside what was observed
    #[arg(long, value_name = "FILE.csv")]
    series: Option<PathBuf>,
}

/// The latest attempt at a sharded evaluation.
#[derive(Serialize, Deserialize)]
struct Round {
    options: String,
    shards: usize,
    draft: i64,
    /// That of the store when its first shard began.
    revision: i64,
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let is_plain =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let parts = text.split_once('=').filter(|(name, _)| is_plain(name));
    parts
        .map(|(name, file)| (name.into(), file.into()))
        .ok_or("expected a plain name and a file, like hbv=hbv.csv")
}

impl EvaluateRiver {
    pub async fn run(mut self, project: &Project) -> Result<()> {
        let leads: Vec<usize> =
            (0..=LEAD_DAYS).filter(|lead| self.leads.is_empty() || self.leads.contains(lead)).collect();
        if leads == [0] {
            self.options.weather = Some(WeatherSource::Observed);
        }
        let names: Vec<&str> = self.compare.iter().map(|(name, _)| name.as_str()).collect();
        ensure!(
            names.iter().enumerate().all(|(i, name)| !names[..i].contains(name)),
            "--compare has a name twice"
        );
        let cycle = self.options.cycle(project, MEMBERS).await?;
        let Cycle { store, outlook, model, assimilation, .. } = &cycle;
        let period = self.dates.within_data(store, Variable::Precipitation).await?;
        let mut gauges = self.selection.for_scoring(store).await?;
        gauges.retain(|gauge| self.shard.is_none_or(|shard| shard.has(&gauge.id)));
        let scope = Scope { gauges: &gauges, period, leads: &leads };
        let scores_file = self.scores.as_deref().map(Output::csv).transpose()?;

        let readings = if *assimilation { "with readings" } else { "without readings" };
        let description = format!(
            "{period}, {} weather, {readings}, model {}{}",
            outlook.name(),
            model.hash,
            self.selection.description()
        );
        let evaluation = Evaluation {
            name: self.name.clone().unwrap_or_else(|| description.clone()),
            period,
            weather: outlook.name(),
            members: outlook.members,
            assimilation: *assimilation,
            model: model.hash.clone(),
            evaluated_at: project.clock.now(),
        };
        let Some(scored) = self.score_and_store(&cycle, &scope, &evaluation).await? else {
            say!("All shards of this evaluation are done, and nothing has been imported since");
            return Ok(());
        };
        if let Some(mut file) = scores_file {
            write_scores(file.writer(), &evaluation, &scored.scores, &names, &scored.comparisons)?;
            file.finish()?;
        }
        if gauges.is_empty() {
            say!("This shard has no gauges");
            return Ok(());
        }
        summary::warn_of_training_years(&cycle, period, &scored.scores);
        say!("Scores for {description}");
        summary::print_scores(&scored, &leads);

        for (index, name) in names.into_iter().enumerate() {
            let comparisons: Vec<_> = scored.comparisons.iter().map(|others| &others[index]).collect();
            let scores: Vec<_> = scored
                .scores
                .iter()
                .zip(&comparisons)
                .map(|((id, _), both)| {
                    let ours = Some(Baseline { nse: both.ours.nse, crps_m3s: both.ours.crps_m3s });
                    (id.clone(), Score { ours, ..both.theirs.clone() })
                })
                .collect();
            let other = evaluation.of_other_model(name);
            store.finish_evaluation(store.begin_evaluation(&other.name).await?, &other, &scores).await?;
            summary::print_comparison(name, &comparisons, &leads);
        }
        Ok(())
    }

    /// `None` for a shard that comes again after the last. It would wait, and then join a later round.
    async fn score_and_store(
        &self,
        cycle: &Cycle<'_>,
        scope: &Scope<'_>,
        evaluation: &Evaluation,
    ) -> Result<Option<Scored>> {
        let store = cycle.store;
        let Some(shard) = self.shard else {
            let draft = store.begin_evaluation(&evaluation.name).await?;
            let scored = self.score(cycle, scope, draft).await;
            match &scored {
                Ok(scored) => store.finish_evaluation(draft, evaluation, &scored.scores).await?,
                Err(_) => store.discard_evaluation(draft).await?,
            }
            return scored.map(Some);
        };
        let options =
            format!("{} {} {:?}{}", cycle.options(), scope.period, scope.leads, self.selection.description());
        let (memo, revision) = (format!("round of {}", evaluation.name), store.revision().await?);
        let last: Option<Round> = store.memo(&memo).await?;
        let last = last.filter(|last| last.options == options && last.shards == shard.count);
        let held = store.evaluations().await?.into_iter().find(|(_, held, _)| held.name == evaluation.name);
        if last
            .as_ref()
            .zip(held)
            .is_some_and(|(last, (held, ..))| last.draft == held.0 && last.revision == revision)
        {
            return Ok(None);
        }
        let draft = store.begin_evaluation_shard(&evaluation.name, &options, shard, scope.gauges).await?;
        let new = Round { options, shards: shard.count, draft: draft.0, revision };
        let round = last.filter(|last| last.draft == draft.0).unwrap_or(new);
        store.put_memo(&memo, &round).await?;
        let scored = self.score(cycle, scope, draft).await?;
        match store.finish_evaluation_shard(draft, evaluation, &scored.scores, shard).await? {
            0 => {
                if round.revision != revision {
                    warn!(
                        "data were imported after its first shard began; if they correct scored days, run all shards again"
                    );
                }
                say!("Shard {shard} completes the evaluation. What follows is of its own gauges.");
            }
            awaited => {
                say!("Stored shard {shard}. The evaluation waits for {}.", counted(awaited, "more shard"));
            }
        }
        Ok(Some(scored))
    }

    async fn score(&self, cycle: &Cycle<'_>, scope: &Scope<'_>, draft: Draft) -> Result<Scored> {
        let others =
            self.compare.iter().map(|(_, path)| OtherModel::read(Document::open(path)?, scope.gauges));
        let others: Vec<OtherModel> = others.collect::<Result<_, _>>()?;
        for warning in others.iter().filter_map(|other| other.warning.as_ref()) {
            warn!("{warning}");
        }
        let mut file = self.series.as_deref().map(Output::csv).transpose()?;
        let mut series = file.as_mut().map(|file| Csv::reforecasts(file.writer())).transpose()?;
        let mut rows = 0;
        let scored = cycle.evaluate(scope, draft, &others, |row| {
            rows += 1;
            Ok(series.as_mut().map_or(Ok(()), |csv| csv.reforecast_row(row))?)
        });
        let scored = scored.await?;
        series.map(Csv::finish).transpose()?;

        let gap = scored.gaps.first_key_value().map(|(id, reason)| format!("{id}: {reason}"));
        if rows == 0 && self.shard.is_none() {
            bail!("no day of {} can be forecast. {}", scope.period, gap.unwrap_or_default());
        }
        if let Some(gap) = gap {
            warn!("{} had no forecast on some or all days. {gap}", counted(scored.gaps.len(), "gauge"));
        }
        if !scope.gauges.is_empty() && scored.scores.iter().all(|(_, score)| score.n_days == 0) {
            warn!("no reforecast has an observed flow to be scored against");
        }
        file.map(Output::finish).transpose()?;
        Ok(scored)
    }
}
