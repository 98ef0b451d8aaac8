//! Reforecasts every day of a period, scores the flows by gauge and lead, and stores both as an evaluation.

mod other_models;
mod rescore;
mod score;
mod shards;
mod summary;
mod sweep;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use formats::{
    OtherModel,
    export::{Csv, ScoreWriter},
};
use gauges::{
    ALERT_WINDOW_DAYS, Gauge, MAX_HORIZON_DAYS, Period, Shard, Variable,
    skill::{Evaluation, Score, WarningSummary},
};
use learn::Progress;
use store::EvaluationId;
use wording::{Advice, counted};

pub(crate) use self::{
    other_models::OtherModels,
    rescore::rescore,
    score::{score, score_reforecasts},
};
pub use self::{
    score::Scored,
    summary::{ComparisonSummary, LeadSummary},
    sweep::Sweep,
};
use crate::{
    Dates, GaugeSelection, Output, PipelineOptions, Project, Result, WeatherChoice, ensure,
    pipeline::{Gaps, Pipeline, Scope},
    settings::within,
};

/// Enough for steady scores, in a third of the time that a live run's 50 would take.
pub(crate) const DEFAULT_MEMBERS: u16 = 16;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EvaluateRiverError {
    #[error("two --compare options have the same name; give each a different name")]
    RepeatedModelName,
    #[error("no day of {period} can be forecast. {}", first_gap(gaps).unwrap_or_default())]
    NoDayForecast { period: Period, gaps: Gaps },
}

#[derive(Clone, Debug, Default)]
pub struct EvaluateRiverOptions {
    pub dates: Dates,
    /// By default all leads from 0 to the end of the alert window.
    pub leads: Vec<usize>,
    pub pipeline: PipelineOptions,
    pub selection: GaugeSelection,
    /// The name and the file of each other model to score on the same days, beside the project's stored ones.
    pub compare: Vec<(String, PathBuf)>,
    /// The evaluation replaces any earlier one of this name. By default the name describes the options.
    pub name: Option<String>,
    pub shard: Option<Shard>,
    /// A CSV file for each gauge's scores by lead.
    pub scores_file: Option<PathBuf>,
    /// A CSV file for every forecast, beside what was observed.
    pub series_file: Option<PathBuf>,
}

pub struct RiverEvaluation {
    pub evaluation: Evaluation,
    /// The period, the weather, the model and the gauges, in words.
    pub description: String,
    pub leads: Vec<usize>,
    pub scored: Scored,
    /// The names of the other models that were scored.
    pub other_models: Vec<String>,
    /// For a shard: how many shards the evaluation still waits for.
    pub awaited_shards: Option<usize>,
}

/// Returns `None` for a shard of an evaluation that is already finished, if nothing has been imported since.
pub async fn evaluate_river(
    project: &Project,
    options: &EvaluateRiverOptions,
    progress: &Progress,
) -> Result<Option<RiverEvaluation>> {
    let leads = options.checked_leads()?;
    // Lead 0 is simulated from observed weather, so it needs no weather model.
    let weather = if leads == [0] { Some(WeatherChoice::Observed) } else { options.pipeline.weather.clone() };
    let pipeline =
        PipelineOptions { weather, horizon_days: leads.last().copied(), ..options.pipeline.clone() }
            .with_one_source(project, DEFAULT_MEMBERS, progress)
            .await?;
    let (store, source) = (pipeline.store, pipeline.best_source());
    let period = options.dates.within_data(store, Variable::Precipitation).await?;
    let mut gauges = options.selection.for_scoring(store).await?;
    gauges.retain(|gauge| options.shard.is_none_or(|shard| shard.has(&gauge.id)));
    let scope = Scope { gauges: &gauges, period, leads: &leads };
    let mut others = OtherModels::read(&options.compare, &scope, progress)?;
    if options.shard.is_none() {
        others = others.with_stored(store, &scope).await?;
    }
    let scores_file = options.scores_file.as_deref().map(Output::csv).transpose()?;

    let readings = match (pipeline.assimilation, options.pipeline.no_upstream) {
        (false, _) => "without readings",
        (true, false) => "with readings",
        (true, true) => "with readings but no upstream gauges",
    };
    let description = format!(
        "{period}, {} weather, {readings}, model {}{}",
        source.name(),
        pipeline.model.hash,
        options.selection.description()
    );
    let evaluation = Evaluation {
        name: options.name.clone().unwrap_or_else(|| description.clone()),
        period,
        weather: source.name(),
        members: source.members,
        assimilation: pipeline.assimilation,
        model: pipeline.model.hash.clone(),
        weather_model: source.model().map(|(hash, _)| hash.clone()),
        evaluated_at: project.clock.now(),
    };
    let (scored, awaited_shards) = if let Some(shard) = options.shard {
        let fingerprint = format!(
            "{} {} {period} {leads:?}{}",
            pipeline.fingerprint(),
            project.settings.alert_probability,
            options.selection.description()
        );
        let Some(attempt) = shards::begin(store, &evaluation, fingerprint, shard, &gauges).await? else {
            return Ok(None);
        };
        let scored = options.score(&pipeline, &scope, attempt.id(), &others.flows).await?;
        let awaited = attempt.finish(store, &evaluation, &scored.scores, shard, progress).await?;
        (scored, Some(awaited))
    } else {
        let id = store.begin_evaluation(&evaluation.name).await?;
        let scored = options.score(&pipeline, &scope, id, &others.flows).await;
        match &scored {
            Ok(scored) => store.finish_evaluation(id, &evaluation, &scored.scores).await?,
            Err(_) => store.discard_evaluation(id).await?,
        }
        (scored?, None)
    };
    let names: Vec<&str> = others.names.iter().map(String::as_str).collect();
    if let Some(file) = scores_file {
        write_scores(file, &evaluation, &gauges, &scored, &names)?;
    }
    warn_of_training_years(&pipeline, period, &scored.scores);
    for (index, name) in names.into_iter().enumerate() {
        let other = evaluation.of_other_model(name);
        store
            .finish_evaluation(
                store.begin_evaluation(&other.name).await?,
                &other,
                &scored.of_other_model(index),
            )
            .await?;
    }
    crate::scores::derive_tables(store).await?;
    Ok(Some(RiverEvaluation {
        evaluation,
        description,
        leads,
        scored,
        other_models: others.names,
        awaited_shards,
    }))
}

impl EvaluateRiverOptions {
    /// In rising order, each once.
    fn checked_leads(&self) -> Result<Vec<usize>> {
        if self.leads.is_empty() {
            return Ok((0..=ALERT_WINDOW_DAYS).collect());
        }
        let all = 0..=MAX_HORIZON_DAYS;
        for &lead in &self.leads {
            within("leads", lead, all.clone())?;
        }
        Ok(all.filter(|lead| self.leads.contains(lead)).collect())
    }

    async fn score(
        &self,
        pipeline: &Pipeline<'_>,
        scope: &Scope<'_>,
        id: EvaluationId,
        others: &[OtherModel],
    ) -> Result<Scored> {
        let progress = pipeline.progress;
        let mut file = self.series_file.as_deref().map(Output::csv).transpose()?;
        let (mut series, mut rows) = (file.as_mut().map(Csv::reforecasts).transpose()?, 0);
        let scored = score(pipeline, scope, id, others, |row| {
            rows += 1;
            Ok(series.as_mut().map_or(Ok(()), |csv| csv.reforecast_row(row))?)
        });
        let scored = scored.await?;
        series.map(Csv::finish).transpose()?;

        ensure!(
            rows > 0 || self.shard.is_some(),
            EvaluateRiverError::NoDayForecast { period: scope.period, gaps: scored.gaps }
        );
        if let Some(gap) = first_gap(&scored.gaps) {
            progress.warn(format_args!(
                "{} had no forecast on some or all days. {gap}",
                counted(scored.gaps.len(), "gauge")
            ));
        }
        if !scope.gauges.is_empty() && scored.scores.iter().all(|(_, score)| score.n_days == 0) {
            progress
                .warn("the reforecasts cannot be scored, because none of their days has an observed flow");
        }
        file.map(Output::finish).transpose()?;
        Ok(scored)
    }
}

fn write_scores(
    mut file: Output,
    evaluation: &Evaluation,
    gauges: &[Gauge],
    scored: &Scored,
    others: &[&str],
) -> Result<()> {
    let names: HashMap<&String, &String> = gauges.iter().map(|gauge| (&gauge.id, &gauge.name)).collect();
    let warnings: HashMap<&String, WarningSummary> = scored
        .scores
        .iter()
        .filter_map(|(id, score)| Some((id, WarningSummary::of(&score.warnings)?)))
        .collect();
    let mut writer = ScoreWriter::new(&mut file, evaluation, others);
    for (index, (id, score)) in scored.scores.iter().enumerate() {
        let comparisons = scored.comparisons.get(index).map_or(&[][..], Vec::as_slice);
        writer.row([id, names[id]], score, warnings.get(id), comparisons)?;
    }
    writer.finish()?;
    file.finish()
}

fn first_gap(gaps: &Gaps) -> Option<String> {
    gaps.first_key_value().map(|(id, missing)| format!("{id}: {}", missing.describe_with_advice()))
}

fn warn_of_training_years(pipeline: &Pipeline, period: Period, scores: &[(String, Score)]) {
    let in_training: BTreeSet<&String> =
        scores.iter().filter(|(_, score)| score.in_training).map(|(id, _)| id).collect();
    if in_training.is_empty() {
        return;
    }
    let knows_gauge = scores.iter().any(|(_, score)| score.in_training && score.gauge_in_training);
    let river =
        pipeline.model.card.all_data().filter(|_| knows_gauge).map(|data| ("the river model", &data.periods));
    let weather = pipeline.best_source().model().map(|(_, domain)| ("the weather model", &domain.periods));
    for (model, periods) in river.chain(weather) {
        for shared in periods.iter().filter_map(|trained| trained.overlap(period)) {
            pipeline.progress.warn(format_args!(
                "{model} was trained on {shared}, so the scores of {} are too optimistic; choose other \
                 years with --from and --to",
                counted(in_training.len(), "gauge")
            ));
        }
    }
}
