//! A gauge's forecast scores.

use axum::{Json, extract::State};
use engine::scores;
use gauges::skill::{Confidence, Evaluation, Score, WarningCounts, WarningSummary, useful_days};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Service,
    problem::{Problems, Reply},
    request::{Id, Params},
    run_query::RunQuery,
};

#[derive(Serialize, ToSchema)]
pub struct Skill {
    gauge_id: String,
    /// Floods warned of in time, by the first of `evaluations` that scored them. Null if none did.
    floods_warned: Option<Headline>,
    /// The confidence in the current river model's forecasts at this gauge.
    confidence: Confidence,
    /// The hash of the current river model's file.
    model: Option<String>,
    /// The evaluations that scored this gauge. Those of the current river model come first, starting with the one
    /// most like live operation. Empty until `floodcast evaluate river` has run.
    evaluations: Vec<Scored>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SkillHeadline)]
struct Headline {
    /// The name of the evaluation.
    evaluation: String,
    /// Its weather. `observed` and `simulated` are not real forecasts.
    weather: String,
    #[serde(flatten)]
    summary: WarningSummary,
}

#[derive(Serialize, ToSchema)]
struct Scored {
    #[serde(flatten)]
    evaluation: Evaluation,
    /// Null if it was not scored. That needs lead 7, and a record that gives a 2-year flow.
    floods_warned: Option<WarningSummary>,
    /// The number of leads from 1 on with an NSE of at least 0.5 and a lower error than both baselines. Null if lead 1
    /// was not scored.
    useful_days: Option<usize>,
    /// True if the weather came from an emulator or seeds model that the project no longer has.
    weather_model_replaced: bool,
    leads: Vec<Score>,
}

/// Get a gauge's floods warned of in time, its NSE, KGE and CRPS by lead, and how the scored forecasts were made.
#[utoipa::path(get, path = "/v1/gauges/{id}/skill", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The scores.", body = Skill), Problems))]
pub async fn get_skill(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Skill> {
    let selected = service.select_run(query).await?;
    let (confidence, live) =
        (service.gauge_status(&selected, &id).await?.confidence, scores::live_setup(&service.project).await?);
    let mut scores = scores::of_gauge(&service.store, &live, &id).await?;
    scores.sort_by_key(|(_, evaluation, _)| Some(evaluation.model.as_str()) != selected.model());
    let scored = |(_, evaluation, leads): (_, Evaluation, Vec<Score>)| Scored {
        weather_model_replaced: live.has_replaced(evaluation.weather_model.as_deref()),
        evaluation,
        floods_warned: WarningSummary::of(WarningCounts::of(&leads)),
        useful_days: useful_days(&leads),
        leads,
    };
    let evaluations: Vec<Scored> = scores.into_iter().map(scored).collect();
    let floods_warned = evaluations.iter().find_map(|Scored { evaluation, floods_warned, .. }| {
        Some(Headline {
            evaluation: evaluation.name.clone(),
            weather: evaluation.weather.clone(),
            summary: (*floods_warned)?,
        })
    });
    Ok(Json(Skill {
        gauge_id: id,
        floods_warned,
        confidence,
        model: selected.model().map(String::from),
        evaluations,
    }))
}
