//! The daily bulletin.

use alerts::{Coverage, bulletin::Bulletin};
use axum::{Json, extract::State};
use chrono::NaiveDate;
use engine::{
    bulletin::{LISTED, bulletin},
    selected_run::RunInfo,
};
use gauges::{BoundingBox, RunKind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problems, Reply},
    request::{Limit, Params},
    run_query::RunQuery,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BulletinQuery {
    /// `west,south,east,north` in degrees, like `5.8,47.2,15.1,55.1`.
    #[param(value_type = Option<String>)]
    bbox: Option<BoundingBox>,
    /// The issue date of the run. Defaults to the latest.
    issued: Option<NaiveDate>,
    /// The kind of run. Defaults to `live`, or to `replay` if no live run matches.
    kind: Option<RunKind>,
    /// The number of gauges that each section lists.
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 100)]
    limit: Option<Limit>,
}

#[derive(Serialize, ToSchema)]
pub struct BulletinReply {
    #[serde(flatten)]
    bulletin: Bulletin,
    run: Option<RunInfo>,
}

/// Get what is new, rising, falling and ended since the day before, the worst first.
#[utoipa::path(get, path = "/v1/bulletin", tag = "Alerts", params(BulletinQuery), responses((status = 200, description = "The bulletin.", body = BulletinReply), Problems))]
pub async fn get_bulletin(
    State(service): State<Service>,
    Params(query, _): Params<BulletinQuery>,
) -> Reply<BulletinReply> {
    let selected = service.select_run(RunQuery { issued: query.issued, kind: query.kind }).await?;
    let (region, limit) = (query.bbox.map(Coverage::from), query.limit.map_or(LISTED, |limit| limit.0));
    let bulletin = bulletin(&service.project, &selected, region.as_ref(), limit).await?;
    Ok(Json(BulletinReply { bulletin, run: selected.run }))
}
