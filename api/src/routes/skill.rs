//! How well a gauge's forecasts did.

use std::cmp::Reverse;

use axum::{Json, extract::State};
use gauges::skill::{Confidence, Evaluation, Score};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Service,
    problem::{Problems, Reply},
    request::{Id, Params},
    standing::RunQuery,
};

#[derive(Serialize, ToSchema)]
pub struct Skill {
    gauge_id: String,
    /// In the forecasts of the river model in use.
    confidence: Confidence,
    /// The hash of that model's file.
    model: Option<String>,
    /// Those of that model first, and of them the one most like live operation. Empty until
    /// `floodcast evaluate river` has run.
    evaluations: Vec<Scored>,
}

#[derive(Serialize, ToSchema)]
struct Scored {
    #[serde(flatten)]
    evaluation: Evaluation,
    leads: Vec<Score>,
}

/// NSE, KGE and CRPS by lead, with how the scored forecasts were made.
#[utoipa::path(get, path = "/v1/gauges/{id}/skill", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The scores.", body = Skill), Problems))]
pub async fn get_skill(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Skill> {
    let standing = service.standing(query).await?;
    let (confidence, mut scores) =
        (service.shown(&standing, &id).await?.confidence, service.store.scores(&id).await?);
    scores.sort_by_key(|(_, evaluation, _)| Reverse(standing.relevance(evaluation)));
    let evaluations = scores.into_iter().map(|(_, evaluation, leads)| Scored { evaluation, leads }).collect();
    Ok(Json(Skill { gauge_id: id, confidence, model: standing.model().map(String::from), evaluations }))
}
