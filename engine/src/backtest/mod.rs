//! Replays a trigger over stored reforecasts.

mod years;

use std::{cell::RefCell, collections::BTreeSet};

use alerts::{
    Coverage, Subscription,
    backtest::{Backtest, Event, FLOODS_APART_DAYS, Floods, Replay},
    trigger::{Rule, Stage, Trigger, TriggerGauge},
};
use gauges::{
    ALERT_WINDOW_DAYS, Period, Reforecast, add_days,
    skill::{Evaluation, OBSERVED_WEATHER, OTHER_MODELS_WEATHER},
};
use learn::Progress;
use serde::Deserialize;
use store::{EvaluationId, Store};
use utoipa::ToSchema;

pub use self::years::{YEAR_HEADER, write_years, year_rows};
use crate::{
    ErrorKind, PipelineOptions, Project, Result, WeatherChoice, ensure,
    evaluate_river::score,
    pipeline::Scope,
    scores::live_setup,
    triggers::{self, PinError},
};

const MAX_EVENTS: usize = 1000;
const MAX_TOLERANCE_DAYS: usize = 30;
const DEFAULT_TOLERANCE_DAYS: usize = 2;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BacktestError {
    #[error("that subscription has no trigger")]
    NoTrigger,
    #[error("a backtest takes up to {MAX_EVENTS} events and {MAX_TOLERANCE_DAYS} days of tolerance")]
    BacktestTooLarge,
    /// It holds the name that was asked for, if any.
    #[error(
        "no stored reforecasts{} have all of the trigger's gauges and leads; run `floodcast evaluate river`, with \
         --leads if the trigger looks further than 7 days, and with --name to choose them by name",
        .0.as_ref().map_or(String::new(), |name| format!(" named {name:?}"))
    )]
    NoReforecasts(Option<String>),
    #[error(
        "these reforecasts were stored by version 0.1, and lack the chances that probability_within needs; run \
         `floodcast evaluate river` again"
    )]
    OldReforecasts,
    #[error(
        "the reforecasts were not made with the project's current model; run `floodcast evaluate river` \
         again"
    )]
    OtherModel,
}

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BacktestRequest {
    /// A subscription's rule. It is used instead of pinning the trigger to today's flows.
    #[serde(skip)]
    pub pinned: Option<Rule>,
    pub trigger: Trigger,
    /// Dated floods, which are used as the truth instead of the gauges' records.
    pub events: Option<Vec<Event>>,
    /// Also try other thresholds and probabilities.
    #[serde(default)]
    pub sweep: bool,
    /// The name of the reforecasts; by default those most like live runs.
    pub evaluation: Option<String>,
    /// A flood may begin this many days after the trigger's window and still be a hit; by default 2.
    pub tolerance_days: Option<usize>,
}

impl BacktestRequest {
    pub fn of_subscription(subscription: Subscription) -> Result<Self> {
        let Coverage::Trigger(rule) = subscription.coverage else {
            return Err(BacktestError::NoTrigger.into());
        };
        let gauges = rule.stages[0].flows.iter().map(|flow| flow.gauge_id.clone()).collect();
        Ok(Self { trigger: Trigger { gauges, ..Trigger::default() }, pinned: Some(rule), ..Self::default() })
    }
}

/// An evaluation that has reforecasts of all of a trigger's gauges and leads.
struct Candidate {
    /// `None` if all stages use other models.
    id: Option<EvaluationId>,
    evaluation: Evaluation,
    is_in_training: bool,
    /// The trigger needs the highest flows, and the reforecasts have none.
    is_too_old: bool,
}

/// Like [`backtest_stored`], but first makes and stores reforecasts with perfect foresight if there are none.
pub async fn backtest(project: &Project, request: &BacktestRequest, progress: &Progress) -> Result<Backtest> {
    let report = backtest_stored(project, request).await?;
    let evaluation = &report.outcome.evaluation;
    if report.perfect_foresight.is_some()
        || evaluation.has_perfect_foresight()
        || evaluation.is_of_other_model()
    {
        return Ok(report);
    }
    let last_lead =
        report.trigger.stages.iter().map(|stage| stage.max_lead_days).fold(ALERT_WINDOW_DAYS, usize::max);
    match store_perfect_foresight(project, &request.trigger.gauges, evaluation, last_lead, progress).await {
        Ok(()) => backtest_stored(project, request).await,
        Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
        Err(error) => {
            progress.warn(format_args!("there is no result with perfect foresight: {error}"));
            Ok(report)
        }
    }
}

/// Uses the stored reforecasts alone. It runs no model and writes nothing.
pub async fn backtest_stored(project: &Project, request: &BacktestRequest) -> Result<Backtest> {
    let (store, BacktestRequest { pinned, trigger, events, evaluation: name, .. }) =
        (project.store().await?, request);
    ensure!(
        request.tolerance_days() <= MAX_TOLERANCE_DAYS && events.as_ref().map_or(0, Vec::len) <= MAX_EVENTS,
        BacktestError::BacktestTooLarge
    );
    let live = live_setup(project).await?;
    let model_in_use = &live.model;
    let rule = match pinned {
        Some(rule) => rule.clone(),
        None => triggers::pin(store, trigger, model_in_use.as_deref()).await?,
    };
    if rule.stages.iter().all(|stage| stage.model.is_some()) {
        let gauges =
            triggers::gauges_of(store, trigger, model_in_use.as_deref().unwrap_or_default(), None).await?;
        let [issued, simulated] = other_models_candidates(project, &rule, &gauges);
        // A few months of forecasts say less than decades of simulation.
        let issued = issued.filter(|own| simulated.is_none() || own.evaluation.period.len_days() >= 365);
        let chosen = issued.as_ref().or(simulated.as_ref()).ok_or(BacktestError::NoReforecasts(None))?;
        let mut backtest =
            replay(store, request, rule, &gauges, chosen, issued.as_ref().and(simulated.as_ref())).await?;
        backtest.add_notes(false, true);
        return Ok(backtest);
    }
    let candidates = candidates(store, &rule).await?;
    let named = candidates
        .iter()
        .filter(|candidate| name.as_ref().is_none_or(|name| *name == candidate.evaluation.name));
    let chosen =
        named.max_by_key(|candidate| (!candidate.is_too_old, live.similarity(&candidate.evaluation, 0)));
    let chosen = chosen.ok_or_else(|| BacktestError::NoReforecasts(name.clone()))?;
    ensure!(!chosen.is_too_old, BacktestError::OldReforecasts);
    let perfect = candidates
        .iter()
        .rfind(|other| !other.is_too_old && is_perfect_foresight_of(&other.evaluation, &chosen.evaluation));

    let gauges =
        triggers::gauges_of(store, trigger, &chosen.evaluation.model, Some(chosen.evaluation.period)).await?;
    let mut rule = pinned.clone().map_or_else(|| trigger.rule(&gauges), Ok).map_err(PinError::from)?;
    for (gauge, calibration) in
        gauges.iter().filter_map(|each| Some((&each.gauge, each.calibration.as_ref()?)))
    {
        rule.rescale(&gauge.id, calibration);
    }
    for gauge in &gauges {
        rule.follow_people(gauge);
    }
    let mut backtest = replay(store, request, rule, &gauges, chosen, perfect).await?;
    let Evaluation { model, weather_model, .. } = &chosen.evaluation;
    let is_in_use = Some(model) == model_in_use.as_ref() && !live.has_replaced(weather_model.as_deref());
    backtest.add_notes(chosen.is_in_training, is_in_use);
    Ok(backtest)
}

impl BacktestRequest {
    fn tolerance_days(&self) -> usize {
        self.tolerance_days.unwrap_or(DEFAULT_TOLERANCE_DAYS)
    }
}

fn is_perfect_foresight_of(other: &Evaluation, real: &Evaluation) -> bool {
    other.has_perfect_foresight()
        && !real.has_perfect_foresight()
        && (&other.model, other.assimilation) == (&real.model, real.assimilation)
        && other.period.hull(real.period) == other.period
}

/// The periods of the other models' stored forecasts and of their simulations, as if they were evaluations.
fn other_models_candidates(
    project: &Project,
    rule: &Rule,
    gauges: &[TriggerGauge],
) -> [Option<Candidate>; 2] {
    let names = rule.other_models();
    let all =
        || gauges.iter().flat_map(|gauge| names.iter().filter_map(|&name| gauge.other_models.get(name)));
    let issued = all().flat_map(|flows| flows.forecasts.keys()).map(|&from| Period { from, to: from });
    let simulated = all().filter_map(|flows| flows.simulated_m3s.period());
    let model = names.iter().copied().collect::<Vec<_>>().join(", ");
    [(issued.reduce(Period::hull), OTHER_MODELS_WEATHER), (simulated.reduce(Period::hull), OBSERVED_WEATHER)]
        .map(|(period, weather)| {
            let evaluation = Evaluation {
                name: model.clone(),
                period: period?,
                weather: weather.into(),
                members: 1,
                assimilation: false,
                model: model.clone(),
                weather_model: None,
                evaluated_at: project.clock.now(),
            };
            Some(Candidate { id: None, evaluation, is_in_training: false, is_too_old: false })
        })
}

async fn candidates(store: &Store, rule: &Rule) -> Result<Vec<Candidate>> {
    let own_stages = || rule.stages.iter().filter(|stage| stage.model.is_none());
    // `not_falling` compares the last lead with the lead before it.
    let leads = || {
        own_stages().flat_map(|stage| {
            stage.min_lead_days - usize::from(stage.not_falling && stage.min_lead_days == stage.max_lead_days)
                ..=stage.max_lead_days
        })
    };
    let needs_highest = own_stages().any(|stage| stage.probability_within.is_some());
    let mut shared: Option<Vec<Candidate>> = None;
    for flow in &rule.stages[0].flows {
        let mut of_gauge = Vec::new();
        for (id, evaluation, scores) in store.scores(&flow.gauge_id).await? {
            // `None` if an earlier gauge lacks this evaluation.
            let was_in_training = shared.as_ref().map_or(Some(false), |all| {
                Some(all.iter().find(|candidate| candidate.id == Some(id))?.is_in_training)
            });
            let has_leads = !evaluation.is_of_other_model()
                && leads().all(|lead| scores.iter().any(|score| score.lead_days == lead));
            if let Some(was_in_training) = was_in_training.filter(|_| has_leads) {
                of_gauge.push(Candidate {
                    id: Some(id),
                    evaluation,
                    is_in_training: was_in_training || scores.iter().any(|score| score.in_training),
                    is_too_old: needs_highest && !store.has_highest_flows(id, &flow.gauge_id).await?,
                });
            }
        }
        shared = Some(of_gauge);
    }
    Ok(shared.unwrap_or_default())
}

impl Candidate {
    /// Those of floodcast, or of another model.
    async fn reforecasts(
        &self,
        store: &Store,
        at: &TriggerGauge,
        model: Option<&str>,
    ) -> Result<Vec<Reforecast>> {
        Ok(match (model.and_then(|name| at.other_models.get(name)), self.id.filter(|_| model.is_none())) {
            (Some(flows), _) if self.evaluation.has_perfect_foresight() => {
                flows.perfect_reforecasts(self.evaluation.period)
            }
            (Some(flows), _) => flows.reforecasts(),
            (None, Some(id)) => store.reforecasts(id, &at.gauge.id).await?,
            (None, None) => Vec::new(),
        })
    }
}

async fn replay(
    store: &Store,
    request: &BacktestRequest,
    rule: Rule,
    gauges: &[TriggerGauge],
    chosen: &Candidate,
    perfect: Option<&Candidate>,
) -> Result<Backtest> {
    let (valid_dates, tolerance_days) = (chosen.evaluation.period, request.tolerance_days());
    // An evaluation covers valid dates, so its last issue dates lack their later leads.
    let last_lead = rule.stages.iter().map(|stage| stage.max_lead_days).max().unwrap_or(1);
    let issue_dates = Period { to: add_days(valid_dates.to, 1 - last_lead as i64), ..valid_dates };
    let [mut real, mut with_foresight] = [(); 2].map(|()| Replay::new(rule.clone(), issue_dates));
    let mut sweep = if request.sweep { Replay::swept(&rule, gauges, issue_dates) } else { Vec::new() };
    let mut records = Vec::new();
    for (index, at) in gauges.iter().enumerate() {
        for model in rule.stages.iter().map(|stage| stage.model.as_deref()).collect::<BTreeSet<_>>() {
            let reforecasts = chosen.reforecasts(store, at, model).await?;
            sweep.iter_mut().chain([&mut real]).for_each(|replay| replay.add(index, model, &reforecasts));
            if let Some(perfect) = perfect {
                with_foresight.add(index, model, &perfect.reforecasts(store, at, model).await?);
            }
        }
        records.push(store.discharge_m3s(&at.gauge).await?);
    }
    let description = triggers::describe(store, &rule).await?;
    let watched = Period {
        from: add_days(issue_dates.from, -(FLOODS_APART_DAYS as i64)),
        to: add_days(valid_dates.to, tolerance_days as i64),
    };
    // The rows of a sweep that differ only in their chance have the same floods.
    let known: RefCell<Vec<(Stage, Option<Floods>)>> = RefCell::default();
    let floods_of = |stage: &Stage| {
        let (key, mut known) =
            (Stage { probability: None, probability_within: None, ..stage.clone() }, known.borrow_mut());
        if let Some((_, floods)) = known.iter().find(|(own, _)| *own == key) {
            return floods.clone();
        }
        let floods = match &request.events {
            Some(events) => Some(Floods::of_events(events)),
            None => Floods::of_records(stage, &records, watched),
        };
        known.push((key, floods.clone()));
        floods
    };
    let source = if request.events.is_some() { "events" } else { "record" };
    Ok(Backtest {
        description,
        truth: rule.stages.iter().any(|stage| floods_of(stage).is_some()).then_some(source),
        outcome: real.outcome(chosen.evaluation.clone(), floods_of, tolerance_days),
        perfect_foresight: perfect
            .map(|perfect| with_foresight.outcome(perfect.evaluation.clone(), floods_of, tolerance_days)),
        sweep: sweep.iter().filter_map(|replay| replay.sweep_row(floods_of, tolerance_days)).collect(),
        notes: Vec::new(),
        trigger: rule,
    })
}

/// Stores reforecasts of these gauges like those of an evaluation, but with the weather that really came.
async fn store_perfect_foresight(
    project: &Project,
    gauge_ids: &[String],
    like: &Evaluation,
    last_lead: usize,
    progress: &Progress,
) -> Result<()> {
    let options = PipelineOptions {
        weather: Some(WeatherChoice::Observed),
        no_assimilation: !like.assimilation,
        horizon_days: Some(last_lead),
        ..PipelineOptions::default()
    };
    let pipeline = options.with_one_source(project, 1, progress).await?;
    ensure!(pipeline.model.hash == like.model, BacktestError::OtherModel);
    let mut gauges = Vec::new();
    for id in gauge_ids {
        gauges.push(project.gauge(id).await?);
    }
    let evaluation = Evaluation {
        name: format!("{} with observed weather, at {}", like.name, gauge_ids.join(", ")),
        weather: pipeline.best_source().name(),
        members: 1,
        weather_model: None,
        evaluated_at: project.clock.now(),
        ..like.clone()
    };
    let scope = Scope { gauges: &gauges, period: like.period, leads: &(1..=last_lead).collect::<Vec<_>>() };
    let id = pipeline.store.begin_evaluation(&evaluation.name).await?;
    let scored = score(&pipeline, &scope, id, &[], |_| Ok(())).await?;
    Ok(pipeline.store.finish_evaluation(id, &evaluation, &scored.scores).await?)
}
