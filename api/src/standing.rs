//! Which run a reply speaks from, and what that run still says today.

use chrono::NaiveDate;
use gauges::{BoundingBox, GaugeForecast, Run, RunKind, Severity, days_between, skill::Confidence};
use serde::{Deserialize, Serialize};
use store::StoredRun;
use utoipa::{IntoParams, ToSchema};

use crate::{Service, problem::Problem};

/// Yesterday's run stands until today's is made; an older one means that a day was missed.
const MAX_AGE_DAYS: i64 = 1;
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

#[derive(Clone, Serialize, ToSchema)]
pub struct RunInfo {
    pub run_id: i64,
    #[serde(flatten)]
    pub run: Run,
    /// The latest live run is more than a day old. Its alerts stand, but its `normal` is now `unknown`.
    pub stale: bool,
}

/// `None` before the first forecast.
pub struct Standing(pub Option<RunInfo>);

impl Service {
    pub async fn standing(&self, RunQuery { issued, kind }: RunQuery) -> Result<Standing, Problem> {
        let info = |StoredRun { id, run }| {
            let is_old = days_between(run.issue_date, self.clock.today()) > MAX_AGE_DAYS;
            RunInfo { run_id: id, stale: issued.is_none() && run.kind == RunKind::Live && is_old, run }
        };
        match (self.store.run(kind, issued).await?, issued) {
            (None, Some(date)) => Err(Problem::not_found(format!("no forecast was issued on {date}"))),
            (run, _) => Ok(Standing(run.map(info))),
        }
    }

    pub async fn forecast(&self, standing: &Standing, gauge_id: &str) -> Result<GaugeForecast, Problem> {
        let stored = match standing.run_id() {
            Some(run_id) => self.store.forecast(run_id, gauge_id).await?,
            None => None,
        };
        Ok(standing.as_of_today(gauge_id, stored))
    }

    pub async fn confidence(
        &self,
        standing: &Standing,
        forecast: &GaugeForecast,
    ) -> Result<Confidence, Problem> {
        let evaluations = self.store.scores(&forecast.gauge_id).await?;
        let in_use =
            evaluations.iter().filter(|(evaluation, _)| Some(evaluation.model.as_str()) == standing.model());
        let scores =
            in_use.flat_map(|(evaluation, scores)| scores.iter().map(move |&score| (evaluation, score)));
        Ok(Confidence::of(scores, forecast.outside_training))
    }

    pub async fn count_unknown(
        &self,
        standing: &Standing,
        bbox: BoundingBox,
        gauge_id: Option<&str>,
    ) -> Result<usize, Problem> {
        Ok(self.store.count_gauges_below(standing.lowest_known(), standing.run_id(), bbox, gauge_id).await?)
    }
}

impl Standing {
    pub fn run_id(&self) -> Option<i64> {
        self.0.as_ref().map(|info| info.run_id)
    }

    pub fn model(&self) -> Option<&str> {
        self.0.as_ref().map(|info| info.run.model.as_str())
    }

    /// A stored severity below this one is shown as `unknown`.
    pub fn lowest_known(&self) -> Severity {
        if self.0.as_ref().is_some_and(|info| info.stale) { Severity::Warning } else { Severity::Normal }
    }

    pub fn as_of_today(&self, gauge_id: &str, stored: Option<GaugeForecast>) -> GaugeForecast {
        match (&self.0, stored) {
            (None, _) => GaugeForecast::unknown(gauge_id, NO_RUN),
            (Some(_), None) => GaugeForecast::absent(gauge_id),
            (Some(info), Some(forecast)) if info.stale && forecast.severity == Severity::Normal => {
                let reason =
                    format!("the latest forecast is out of date: it was issued on {}", info.run.issue_date);
                GaugeForecast { severity: Severity::Unknown, reason: Some(reason), trend: None, ..forecast }
            }
            (Some(_), Some(forecast)) => forecast,
        }
    }
}
