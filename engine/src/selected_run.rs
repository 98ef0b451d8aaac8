//! Selects the run that a request is answered from, and marks it stale if it is more than a day old.

use alerts::{Alert, GaugeResult};
use chrono::NaiveDate;
use gauges::{
    BoundingBox, Cause, Gauge, GaugeForecast, Run, RunKind,
    skill::{Confidence, Evaluation},
};
use serde::Serialize;
use store::{EvaluationId, FoundGauge, StoredRun, View};
use utoipa::ToSchema;

use crate::{Project, Result};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum NotFound {
    #[error("no forecast has been issued yet")]
    NoRun,
    #[error("no forecast was issued on {0}")]
    NoRunOnDate(NaiveDate),
    #[error("there is no gauge {0:?}")]
    NoGauge(String),
    #[error("there are no scores named {0:?} here")]
    NoEvaluation(String),
    #[error("lead {0} was not scored")]
    LeadNotScored(usize),
    #[error("{} no subscription {id:?}", if *of_key { "this key has" } else { "there is" })]
    NoSubscription { id: String, of_key: bool },
    #[error("this link does not belong to any subscription")]
    UnknownLink,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct RunInfo {
    pub run_id: i64,
    #[serde(flatten)]
    pub run: Run,
    /// The latest live run is more than a day old. Its alerts stay open, and every gauge is `unknown`.
    pub stale: bool,
}

pub struct SelectedRun {
    /// `None` before the first forecast.
    pub run: Option<RunInfo>,
    /// The run's kind, if it is the latest run. The open alerts of that kind belong to it.
    pub alert_kind: Option<RunKind>,
    /// Today, if the run is stale.
    pub stale_on: Option<NaiveDate>,
}

/// A gauge with what the selected run says about it today.
pub struct GaugeStatus {
    pub gauge: Gauge,
    pub forecast: GaugeForecast,
    pub confidence: Confidence,
    pub open_alert_id: Option<String>,
}

impl SelectedRun {
    /// By default the latest run, and a live run rather than a replay. A run that is asked for by date is never stale.
    pub async fn select(
        project: &Project,
        kind: Option<RunKind>,
        issue_date: Option<NaiveDate>,
    ) -> Result<Self> {
        let (stored, today) = (project.store().await?.run(kind, issue_date).await?, project.clock.today());
        if let (None, Some(date)) = (&stored, issue_date) {
            return Err(NotFound::NoRunOnDate(date).into());
        }
        let latest = stored.as_ref().filter(|_| issue_date.is_none()).map(|stored| &stored.run);
        let (alert_kind, stale) =
            (latest.map(|run| run.kind), latest.is_some_and(|run| run.is_stale_on(today)));
        let run = stored.map(|StoredRun { id, run }| RunInfo { run_id: id, run, stale });
        Ok(Self { run, alert_kind, stale_on: stale.then_some(today) })
    }

    pub fn model(&self) -> Option<&str> {
        self.run.as_ref().map(|info| info.run.model.as_str())
    }

    pub fn is_stale(&self) -> bool {
        self.stale_on.is_some()
    }

    /// For the store's queries of gauges and alerts.
    pub fn view(&self, bbox: Option<BoundingBox>) -> View<'_> {
        View {
            bbox: bbox.unwrap_or(BoundingBox::WORLD),
            run_id: self.run.as_ref().map(|info| info.run_id),
            is_stale: self.is_stale(),
            model: self.model().unwrap_or_default(),
            alerts: self.alert_kind,
        }
    }

    pub async fn gauge(&self, project: &Project, id: &str) -> Result<GaugeStatus> {
        let found = project.store().await?.find_gauge(self.view(None), id).await?;
        Ok(self.status(found.ok_or_else(|| NotFound::NoGauge(id.to_owned()))?))
    }

    pub fn status(
        &self,
        FoundGauge { gauge, forecast, track_record, open_alert_id }: FoundGauge,
    ) -> GaugeStatus {
        let forecast = match &self.run {
            Some(info) => alerts::forecast_to_show(forecast, &gauge.id, &info.run, self.stale_on),
            None => GaugeForecast::unknown(&gauge.id, Cause::NoRun),
        };
        let issue_date = self.run.as_ref().map(|info| info.run.issue_date).unwrap_or_default();
        GaugeStatus {
            gauge,
            confidence: track_record.confidence(&forecast, issue_date),
            forecast,
            open_alert_id,
        }
    }

    /// The evaluation with this name, or else the one that is most like live operation.
    pub fn evaluation<'a, T>(
        &self,
        all: &'a [(EvaluationId, Evaluation, T)],
        name: Option<&str>,
    ) -> Result<Option<&'a (EvaluationId, Evaluation, T)>> {
        let named = all.iter().filter(|(_, evaluation, _)| name.is_none_or(|name| name == evaluation.name));
        match (named.max_by_key(|(_, evaluation, _)| evaluation.similarity_to_live(self.model())), name) {
            (None, Some(name)) => Err(NotFound::NoEvaluation(name.to_owned()).into()),
            (chosen, _) => Ok(chosen),
        }
    }
}

/// The scored lead that was asked for, or else the first from 1 on.
pub fn scored_lead(leads: &[usize], asked: Option<usize>) -> Result<usize> {
    let lead = asked.or(leads.iter().copied().find(|&lead| lead > 0)).unwrap_or(0);
    Ok(leads.contains(&lead).then_some(lead).ok_or(NotFound::LeadNotScored(lead))?)
}

/// What each run said about an alert's gauge while the alert lasted.
pub async fn alert_history(project: &Project, alert: &Alert) -> Result<Vec<(Run, GaugeResult)>> {
    let forecasts = project
        .store()
        .await?
        .forecasts_since(&alert.gauge_id, alert.kind, alert.first_run(), alert.ended_on)
        .await?;
    let judged = |(StoredRun { id, run }, forecast): (StoredRun, GaugeForecast)| {
        let judgement = GaugeResult::of(id, run.issue_date, &forecast);
        (run, judgement)
    };
    Ok(forecasts.into_iter().map(judged).collect())
}
