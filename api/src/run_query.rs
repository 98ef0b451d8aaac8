//! The query parameters that choose a run.

use chrono::NaiveDate;
use engine::selected_run::{GaugeStatus, SelectedRun};
use gauges::RunKind;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{Service, problem::Problem};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    /// The issue date of the run. Defaults to the latest.
    pub issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    pub kind: Option<RunKind>,
}

impl RunQuery {
    pub const LATEST: Self = Self { issued: None, kind: None };
}

impl Service {
    pub async fn select_run(&self, RunQuery { issued, kind }: RunQuery) -> Result<SelectedRun, Problem> {
        Ok(SelectedRun::select(&self.project, kind, issued).await?)
    }

    pub async fn gauge_status(&self, selected: &SelectedRun, gauge_id: &str) -> Result<GaugeStatus, Problem> {
        Ok(selected.gauge(&self.project, gauge_id).await?)
    }
}
