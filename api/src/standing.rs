//! Which run a reply speaks from, and what that run still says today.

use chrono::NaiveDate;
use gauges::{
    BoundingBox, GaugeForecast, Run, RunKind,
    skill::{Confidence, Evaluation, Score},
};
use serde::{Deserialize, Serialize};
use store::StoredRun;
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
                Ok(Standing { run: run.map(info), alert_kind })
            }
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
        Ok(standing.confidence(&self.store.scores(&forecast.gauge_id).await?, forecast))
    }

    pub async fn count_unknown(
        &self,
        standing: &Standing,
        bbox: BoundingBox,
        gauge_id: Option<&str>,
    ) -> Result<usize, Problem> {
        Ok(self.store.count_unknown(standing.current_run_id(), bbox, gauge_id).await?)
    }
}

impl Standing {
    pub fn run_id(&self) -> Option<i64> {
        self.run.as_ref().map(|info| info.run_id)
    }

    pub fn model(&self) -> Option<&str> {
        self.run.as_ref().map(|info| info.run.model.as_str())
    }

    pub fn is_in_use(&self, evaluation: &Evaluation) -> bool {
        Some(evaluation.model.as_str()) == self.model()
    }

    pub fn confidence(
        &self,
        evaluations: &[(Evaluation, Vec<Score>)],
        forecast: &GaugeForecast,
    ) -> Confidence {
        Confidence::under(self.model(), evaluations, forecast.outside_training)
    }

    pub fn is_stale(&self) -> bool {
        self.run.as_ref().is_some_and(|info| info.stale)
    }

    /// That of the run whose severities still hold.
    pub fn current_run_id(&self) -> Option<i64> {
        self.run_id().filter(|_| !self.is_stale())
    }

    pub fn as_of_today(&self, gauge_id: &str, stored: Option<GaugeForecast>) -> GaugeForecast {
        match (&self.run, stored) {
            (None, _) => GaugeForecast::unknown(gauge_id, NO_RUN),
            (Some(info), None) if info.stale => GaugeForecast::absent(gauge_id).gone_stale(&info.run),
            (Some(_), None) => GaugeForecast::absent(gauge_id),
            (Some(info), Some(forecast)) if info.stale => forecast.gone_stale(&info.run),
            (Some(_), Some(forecast)) => forecast,
        }
    }
}
