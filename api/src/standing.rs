//! Which run a reply speaks from, and what that run still says today.

use chrono::NaiveDate;
use gauges::{
    BoundingBox, Cause, Gauge, GaugeForecast, Run, RunKind,
    skill::{Confidence, Evaluation},
};
use serde::{Deserialize, Serialize};
use store::{Draft, FoundGauge, StoredRun, View};
use utoipa::{IntoParams, ToSchema};

use crate::{Service, problem::Problem};

pub const NO_RUN: &str = "no forecast has been issued yet";

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    /// The issue date; by default the latest.
    pub issued: Option<NaiveDate>,
    /// By default `live`, or `replay` if there is no such live run.
    pub kind: Option<RunKind>,
}

impl RunQuery {
    pub const LATEST: Self = Self { issued: None, kind: None };
}

#[derive(Clone, Serialize, ToSchema)]
pub struct RunInfo {
    pub run_id: i64,
    #[serde(flatten)]
    pub run: Run,
    /// The latest live run is more than a day old. Its alerts stay open, and every gauge is `unknown`.
    pub stale: bool,
}

pub struct Standing {
    /// `None` before the first forecast.
    pub run: Option<RunInfo>,
    /// The run's kind, if it is the latest, to which the open alerts belong.
    pub alert_kind: Option<RunKind>,
    /// Today, if the run is stale.
    pub stale_on: Option<NaiveDate>,
}

impl Service {
    pub async fn standing(&self, RunQuery { issued, kind }: RunQuery) -> Result<Standing, Problem> {
        let info = |StoredRun { id, run }| RunInfo {
            run_id: id,
            stale: issued.is_none() && run.is_stale_on(self.clock.today()),
            run,
        };
        match (self.store.run(kind, issued).await?, issued) {
            (None, Some(date)) => Err(Problem::not_found(format!("no forecast was issued on {date}"))),
            (run, _) => {
                let alert_kind = run.as_ref().filter(|_| issued.is_none()).map(|stored| stored.run.kind);
                let run = run.map(info);
                let stale_on = run.as_ref().is_some_and(|info| info.stale).then(|| self.clock.today());
                Ok(Standing { run, alert_kind, stale_on })
            }
        }
    }

    pub async fn shown(&self, standing: &Standing, gauge_id: &str) -> Result<Shown, Problem> {
        let found = self.store.find_gauge(standing.view(None), gauge_id).await?;
        Ok(standing.shown(found.ok_or_else(|| Problem::no_gauge(gauge_id))?))
    }
}

/// A gauge as the run has it today.
pub struct Shown {
    pub gauge: Gauge,
    pub forecast: GaugeForecast,
    pub confidence: Confidence,
    pub open_alert_id: Option<String>,
}

impl Standing {
    pub fn model(&self) -> Option<&str> {
        self.run.as_ref().map(|info| info.run.model.as_str())
    }

    pub fn is_stale(&self) -> bool {
        self.stale_on.is_some()
    }

    pub fn view(&self, bbox: Option<BoundingBox>) -> View<'_> {
        View {
            bbox: bbox.unwrap_or(BoundingBox::WORLD),
            run_id: self.run.as_ref().map(|info| info.run_id),
            is_stale: self.is_stale(),
            model: self.model().unwrap_or_default(),
            alerts: self.alert_kind,
        }
    }

    pub fn shown(&self, FoundGauge { gauge, forecast, track_record, open_alert_id }: FoundGauge) -> Shown {
        let forecast = match &self.run {
            Some(info) => alerts::as_shown(forecast, &gauge.id, &info.run, self.stale_on),
            None => GaugeForecast::unknown(&gauge.id, Cause::NoRun),
        };
        let issue_date = self.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
        Shown { gauge, confidence: track_record.confidence(&forecast, issue_date), forecast, open_alert_id }
    }

    /// Higher for an evaluation of the model in use, and then for one more like live operation.
    pub fn relevance(&self, evaluation: &Evaluation) -> impl Ord + use<> {
        let is_in_use = Some(evaluation.model.as_str()) == self.model();
        (is_in_use, !evaluation.is_of_other_model(), evaluation.likeness_to_live())
    }

    /// The evaluation of this name, or else the most relevant.
    pub fn choose<'a, T>(
        &self,
        all: &'a [(Draft, Evaluation, T)],
        name: Option<&str>,
    ) -> Result<Option<&'a (Draft, Evaluation, T)>, Problem> {
        let named = all.iter().filter(|(_, evaluation, _)| name.is_none_or(|name| name == evaluation.name));
        match (named.max_by_key(|(_, evaluation, _)| self.relevance(evaluation)), name) {
            (None, Some(name)) => Err(Problem::not_found(format!("there are no scores named {name:?} here"))),
            (chosen, _) => Ok(chosen),
        }
    }
}

/// Of those that were scored: the one asked for, else the first that is a forecast.
pub fn choose_lead(leads: &[usize], asked: Option<usize>) -> Result<usize, Problem> {
    let lead = asked.or(leads.iter().copied().find(|&lead| lead > 0)).unwrap_or(0);
    leads
        .contains(&lead)
        .then_some(lead)
        .ok_or_else(|| Problem::not_found(format!("lead {lead} was not scored")))
}
