//! What a gauge recorded.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use gauges::{
    Period, Series, Variable, add_days,
    screening::{Fault, Suspect, on_day},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Limit, Params, period},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ObservationQuery {
    /// The first day; by default one page before `to`.
    from: Option<NaiveDate>,
    /// The last day; by default that of the record.
    to: Option<NaiveDate>,
    /// The source of the weather; by default the gauge's longest.
    source: Option<String>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
}

#[derive(Serialize, ToSchema)]
pub struct RecordPage {
    gauge_id: String,
    weather_source: Option<String>,
    /// One for each day within the record, gaps included.
    observations: Vec<Observation>,
    /// The address of the next page, if there is one.
    next: Option<String>,
}

/// A missing value is null.
#[derive(Serialize, ToSchema)]
struct Observation {
    date: NaiveDate,
    /// As given, or else from the level and the rating table.
    discharge_m3s: Option<f32>,
    level_m: Option<f32>,
    precipitation_mm: Option<f32>,
    temperature_c: Option<f32>,
    /// The faults that the day's flow or rain is suspected of. Forecasts and scores leave such values out.
    suspect: Vec<Fault>,
}

/// Daily flow, precipitation and temperature, oldest first.
#[utoipa::path(get, path = "/v1/gauges/{id}/observations", tag = "Gauges", params(("id" = String, Path), ObservationQuery), responses((status = 200, description = "A page of days.", body = RecordPage), Problems))]
pub async fn get_observations(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, link): Params<ObservationQuery>,
) -> Reply<RecordPage> {
    let asked = period(query.from, query.to)?;
    let record = service.store.record(&service.gauge(&id).await?, Period::ALL).await?;
    let with_rain = || {
        record
            .sources
            .keys()
            .map(String::as_str)
            .find(|name| record.series(name, Variable::Precipitation).is_some())
    };
    let source = query.source.as_deref().or(record.weather_sources().first().copied()).or_else(with_rain);
    if let Some(absent) = source.filter(|&source| !record.sources.contains_key(source)) {
        return Err(Problem::not_found(format!("the gauge has no source {absent:?}")));
    }
    let weather = |variable| record.series(source?, variable);
    let (flow, rain, heat) =
        (record.discharge_m3s(), weather(Variable::Precipitation), weather(Variable::Temperature));
    let level = record.readings(Variable::Level);
    let held = [Some(&flow), Some(&level), rain, heat]
        .into_iter()
        .flatten()
        .filter_map(Series::period)
        .reduce(Period::hull);

    let limit = query.limit.unwrap_or_default();
    let last_page =
        |period: Period| Period { from: period.from.max(add_days(period.to, 1 - limit.0 as i64)), ..period };
    let shown = held
        .and_then(|held| held.overlap(asked))
        .map(|period| if query.from.is_some() { period } else { last_page(period) });
    let (suspects, is_shown) =
        (record.suspects(), |own: &&Suspect| own.is_flow() || own.source.as_deref() == source);
    let observation = |date| Observation {
        date,
        discharge_m3s: flow.get(date),
        level_m: level.get(date),
        precipitation_mm: rain.and_then(|series| series.get(date)),
        temperature_c: heat.and_then(|series| series.get(date)),
        suspect: on_day(&suspects, date).iter().filter(is_shown).map(|own| own.fault).collect(),
    };
    let mut observations =
        shown.into_iter().flat_map(Period::days).take(limit.0 + 1).map(observation).collect();
    let next =
        limit.cut(&mut observations).map(|last| link.with("from", &add_days(last.date, 1).to_string()));
    Ok(Json(RecordPage { gauge_id: id, weather_source: source.map(String::from), observations, next }))
}
