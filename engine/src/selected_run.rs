//! Selects the run that a request is answered from, and marks it stale if it is more than a day old.

use std::{collections::BTreeMap, ops::Range};

use alerts::{Alert, news::GaugeSnapshot};
use chrono::NaiveDate;
use gauges::{BoundingBox, Cause, Gauge, GaugeForecast, Run, RunKind, Severity, skill::Confidence};
use serde::Serialize;
use store::{FoundGauge, Ranked, StoredRun, Transaction, View};
use utoipa::ToSchema;

use crate::{Project, Result};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum NotFound {
    #[error("this key has no such job")]
    NoJob,
    #[error("no forecast has been issued yet")]
    NoRun,
    #[error("no forecast was issued on {0}")]
    NoRunOnDate(NaiveDate),
    #[error("there is no gauge {0:?}")]
    NoGauge(String),
    #[error("there are no scores named {0:?} here")]
    NoEvaluation(String),
    #[error("nothing has been scored yet")]
    #[strum(serialize = "no_evaluation")]
    NothingScored,
    #[error("lead {0} was not scored")]
    LeadNotScored(usize),
    #[error("{} no subscription {id:?}", if *of_key { "this key has" } else { "there is" })]
    NoSubscription { id: String, of_key: bool },
    #[error("this alert has no such message; an alert that waits for review has none yet")]
    NoMessage,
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
    /// Today, if the run is stale.
    pub stale_on: Option<NaiveDate>,
}

/// A gauge with what the selected run says about it today.
pub struct GaugeStatus {
    pub gauge: Gauge,
    pub forecast: GaugeForecast,
    pub confidence: Confidence,
    /// The id and the severity of the alert that is open on the run's date.
    pub open_alert: Option<(String, Severity)>,
}

impl GaugeStatus {
    /// The severity of an alert that stays open although the gauge is `unknown`.
    pub fn unconfirmed_alert(&self) -> Option<Severity> {
        self.open_alert.as_ref().map(|alert| alert.1).filter(|_| self.forecast.severity == Severity::Unknown)
    }

    pub fn into_snapshot(self, alert: Option<Alert>) -> GaugeSnapshot {
        let Self { gauge, forecast, confidence, .. } = self;
        GaugeSnapshot { gauge, forecast, alert, confidence, other_models: BTreeMap::new() }
    }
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
        Ok(Self::of(stored, issue_date.is_none().then_some(today)))
    }

    /// The run is checked for its age if `today` is given.
    pub(crate) fn of(stored: Option<StoredRun>, today: Option<NaiveDate>) -> Self {
        let stale_on =
            today.filter(|&today| stored.as_ref().is_some_and(|stored| stored.run.is_stale_on(today)));
        let run = stored.map(|StoredRun { id, run }| RunInfo { run_id: id, run, stale: stale_on.is_some() });
        Self { run, stale_on }
    }

    pub fn kind(&self) -> Option<RunKind> {
        self.run.as_ref().map(|info| info.run.kind)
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
            alerts: self.kind(),
        }
    }

    pub async fn gauge(&self, project: &Project, id: &str) -> Result<GaugeStatus> {
        let found = project.store().await?.find_gauge(self.view(None), id).await?;
        Ok(self.status(found.ok_or_else(|| NotFound::NoGauge(id.to_owned()))?))
    }

    /// In the order of `ids`. A gauge that does not exist is left out.
    pub async fn gauges(&self, snapshot: &mut Transaction, ids: &[&str]) -> Result<Vec<GaugeStatus>> {
        Ok(snapshot
            .gauges_by_id(self.view(None), ids)
            .await?
            .into_iter()
            .map(|found| self.status(found))
            .collect())
    }

    /// The gauges at these places of a list.
    pub async fn ranked(
        &self,
        snapshot: &mut Transaction,
        list: Ranked,
        places: Range<usize>,
    ) -> Result<Vec<GaugeStatus>> {
        let ranked = snapshot.ranked(self.view(None), list, places.end).await?;
        let ids: Vec<&str> = ranked.iter().skip(places.start).map(|gauge| gauge.id.as_str()).collect();
        self.gauges(snapshot, &ids).await
    }

    pub fn status(&self, FoundGauge { gauge, forecast, track_record, alert }: FoundGauge) -> GaugeStatus {
        let Some(RunInfo { run, .. }) = &self.run else {
            let forecast = GaugeForecast::unknown(&gauge.id, Cause::NoRun);
            return GaugeStatus { gauge, forecast, confidence: Confidence::Unverified, open_alert: None };
        };
        let forecast = alerts::forecast_to_show(forecast, &gauge.id, run, self.stale_on);
        // An alert that ended and then reopened spans days on which the gauge was `normal`.
        let open_alert = alert.filter(|_| forecast.severity != Severity::Normal);
        GaugeStatus { gauge, confidence: track_record.confidence(&forecast, run), forecast, open_alert }
    }
}
