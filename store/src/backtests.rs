//! Replaying a trigger over stored reforecasts.

use alerts::{
    Subscription, Watch,
    backtest::{Backtest, Event, FLOODS_APART_DAYS, Floods, Replay},
    trigger::{Frame, Rule, Trigger},
};
use gauges::{Period, add_days, skill::Evaluation};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{Draft, Error, Result, Store, scores};

const MAX_EVENTS: usize = 1000;
const MAX_TOLERANCE_DAYS: usize = 30;
const OBSERVED: &str = "observed";

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BacktestRequest {
    /// A subscription's, in place of the trigger's with the flows of today.
    #[serde(skip)]
    pub pinned: Option<Rule>,
    pub trigger: Trigger,
    /// Dated floods, as the truth in place of the gauges' records.
    pub events: Option<Vec<Event>>,
    /// Also try other thresholds and probabilities.
    #[serde(default)]
    pub sweep: bool,
    /// The name of the reforecasts; by default those most like live runs.
    pub evaluation: Option<String>,
    /// A flood may begin so many days after the trigger's window and still be a hit; by default 2.
    pub tolerance_days: Option<usize>,
}

impl BacktestRequest {
    pub fn of_subscription(subscription: Subscription) -> Result<Self> {
        let Watch::Trigger(rule) = subscription.watch else {
            return Err(Error::Refused("that subscription has no trigger".into()));
        };
        let gauges = rule.stages[0].flows.iter().map(|flow| flow.gauge_id.clone()).collect();
        Ok(Self { trigger: Trigger { gauges, ..Trigger::default() }, pinned: Some(rule), ..Self::default() })
    }
}

/// Reforecasts that have all that a trigger needs.
struct Candidate {
    draft: Draft,
    evaluation: Evaluation,
    is_in_training: bool,
}

/// Unlike the skill pages, it takes a real forecast of any model before perfect foresight, and the longest period.
fn most_like_live<'a>(
    candidates: &'a [Candidate],
    name: Option<&str>,
    in_use: Option<&String>,
) -> Result<&'a Candidate> {
    let rank = |candidate: &&Candidate| {
        let Evaluation { weather, model, assimilation, period, evaluated_at, .. } = &candidate.evaluation;
        (
            weather != OBSERVED,
            Some(model) == in_use,
            *assimilation,
            weather != "climatology",
            period.len_days(),
            *evaluated_at,
        )
    };
    let chosen = candidates
        .iter()
        .filter(|each| name.is_none_or(|name| name == each.evaluation.name))
        .max_by_key(rank);
    chosen.ok_or_else(|| {
            let named = name.map_or(String::new(), |name| format!(" named {name:?}"));
            Error::Refused(format!("no stored reforecasts{named} have all of the trigger's gauges and leads; run `floodcast evaluate river`"))
        })
}

impl Store {
    async fn candidates(&self, rule: &Rule) -> Result<Vec<Candidate>> {
        let (mut connection, mut candidates) = (self.pool.acquire().await?, None::<Vec<Candidate>>);
        for flow in &rule.stages[0].flows {
            let mut own = Vec::new();
            for (draft, evaluation, scores) in scores::scored(&mut connection, &flow.gauge_id).await? {
                let mut leads = rule.stages.iter().flat_map(|stage| {
                    stage.min_lead_days
                        - usize::from(stage.not_falling && stage.min_lead_days == stage.max_lead_days)
                        ..=stage.max_lead_days
                });
                let earlier = candidates.as_ref().map_or(Some(false), |all| {
                    Some(all.iter().find(|each| each.draft == draft)?.is_in_training)
                });
                if let Some(was_in_training) = earlier.filter(|_| {
                    !evaluation.is_of_other_model()
                        && leads.all(|lead| scores.iter().any(|score| score.lead_days == lead))
                }) {
                    own.push(Candidate {
                        draft,
                        evaluation,
                        is_in_training: was_in_training || scores.iter().any(|score| score.in_training),
                    });
                }
            }
            candidates = Some(own);
        }
        Ok(candidates.unwrap_or_default())
    }

    pub async fn backtest(&self, request: &BacktestRequest) -> Result<Backtest> {
        let BacktestRequest { pinned, trigger, events, sweep, evaluation: name, tolerance_days } = request;
        let tolerance_days = tolerance_days.unwrap_or(2);
        if tolerance_days > MAX_TOLERANCE_DAYS
            || events.as_ref().is_some_and(|events| events.len() > MAX_EVENTS)
        {
            return Err(Error::Refused(format!(
                "a backtest takes up to {MAX_EVENTS} events and {MAX_TOLERANCE_DAYS} days of tolerance"
            )));
        }
        let in_use = self.model_in_use().await?;
        let candidates = match pinned {
            Some(rule) => self.candidates(rule).await?,
            None => self.candidates(&self.pin_under(trigger, in_use.as_deref()).await?).await?,
        };
        let Candidate { draft, evaluation, is_in_training } =
            most_like_live(&candidates, name.as_deref(), in_use.as_ref())?;
        let is_its_bound = |other: &&Candidate| {
            let Evaluation { weather, model, assimilation, period, .. } = &other.evaluation;
            (weather.as_str(), model, assimilation) == (OBSERVED, &evaluation.model, &evaluation.assimilation)
                && period.hull(evaluation.period) == *period
        };
        let bound = candidates.iter().rfind(is_its_bound).filter(|_| evaluation.weather != OBSERVED);

        let frames = self.frames(trigger, &evaluation.model).await?;
        let rule = pinned.clone().map_or_else(|| trigger.rule(&frames), Ok).map_err(Error::Refused)?;
        // Reforecasts are stored by the days that they are valid on.
        let longest = rule.stages.iter().map(|stage| stage.max_lead_days).max().unwrap_or(1);
        let period = Period { to: add_days(evaluation.period.to, 1 - longest as i64), ..evaluation.period };
        let (mut replay, mut perfect) =
            (Replay::new(rule.clone(), period), Replay::new(rule.clone(), period));
        let (mut swept, mut records) =
            (if *sweep { Replay::swept(&rule, &frames, period) } else { Vec::new() }, Vec::new());
        for (index, Frame { gauge, .. }) in frames.iter().enumerate() {
            let reforecasts = self.reforecasts(*draft, &gauge.id).await?;
            swept.iter_mut().chain([&mut replay]).for_each(|replay| replay.add(index, &reforecasts));
            if let Some(bound) = bound {
                perfect.add(index, &self.reforecasts(bound.draft, &gauge.id).await?);
            }
            records.push(self.discharge_m3s(gauge).await?);
        }
        let watched = Period {
            from: add_days(period.from, -(FLOODS_APART_DAYS as i64)),
            to: add_days(evaluation.period.to, tolerance_days as i64),
        };
        let floods_of = |stage| {
            events.as_deref().map_or_else(
                || Floods::of_records(stage, &records, watched),
                |events| Some(Floods::of_events(events)),
            )
        };
        let floods: Vec<Option<Floods>> = rule.stages.iter().map(floods_of).collect();

        let mut backtest = Backtest {
            truth: floods.iter().any(Option::is_some).then_some(if events.is_some() {
                "events"
            } else {
                "record"
            }),
            outcome: replay.outcome(evaluation.clone(), &floods, tolerance_days),
            perfect_foresight: bound
                .map(|bound| perfect.outcome(bound.evaluation.clone(), &floods, tolerance_days)),
            sweep: swept.iter().filter_map(|replay| replay.sweep_row(&floods, tolerance_days)).collect(),
            notes: Vec::new(),
            trigger: rule,
        };
        backtest.add_notes(*is_in_training, Some(&evaluation.model) == in_use.as_ref());
        Ok(backtest)
    }
}
