//! A gauge's observed flow and weather.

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
    /// The first day. By default, the response is the one page of days that ends at `to`.
    from: Option<NaiveDate>,
    /// The last day. Defaults to the end of the record.
    to: Option<NaiveDate>,
    /// The source of the weather. Defaults to the gauge's source with the longest record.
    source: Option<String>,
    #[param(value_type = Option<usize>, minimum = 1, maximum = 10000, default = 1000)]
    limit: Option<Limit>,
}

#[derive(Serialize, ToSchema)]
pub struct RecordPage {
    gauge_id: String,
    weather_source: Option<String>,
    /// One entry for each day within the record, including days with no data.
    observations: Vec<Observation>,
    /// The URL of the next page, or null on the last page.
    next: Option<String>,
}

/// One day's observations. A missing value is null.
#[derive(Serialize, ToSchema)]
struct Observation {
    date: NaiveDate,
    /// The imported flow or, if there is none, the flow computed from the water level and the rating table.
    discharge_m3s: Option<f32>,
    level_m: Option<f32>,
    precipitation_mm: Option<f32>,
    temperature_c: Option<f32>,
    /// The suspected faults of the day's flow or precipitation. Forecasts and scores do not use suspect values.
    suspect: Vec<Fault>,
}

/// List a gauge's daily flow, precipitation and temperature, oldest first.
#[utoipa::path(get, path = "/v1/gauges/{id}/observations", tag = "Gauges", params(("id" = String, Path), ObservationQuery), responses((status = 200, description = "A page of days.", body = RecordPage), Problems))]
pub async fn get_observations(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, link): Params<ObservationQuery>,
) -> Reply<RecordPage> {
    let requested = period(query.from, query.to)?;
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
        return Err(Problem::not_found("no_source", format!("the gauge has no source {absent:?}")));
    }
    let weather = |variable| record.series(source?, variable);
    let (flow, rain, temperature) =
        (record.discharge_m3s(), weather(Variable::Precipitation), weather(Variable::Temperature));
    let level = record.readings(Variable::Level);
    let recorded = [Some(&flow), Some(&level), rain, temperature]
        .into_iter()
        .flatten()
        .filter_map(Series::period)
        .reduce(Period::hull);

    let limit = query.limit.unwrap_or_default();
    let last_page =
        |period: Period| Period { from: period.from.max(add_days(period.to, 1 - limit.0 as i64)), ..period };
    let page_period = recorded
        .and_then(|recorded| recorded.overlap(requested))
        .map(|period| if query.from.is_some() { period } else { last_page(period) });
    let (suspects, is_included) =
        (record.suspects(), |suspect: &&Suspect| suspect.is_flow() || suspect.source.as_deref() == source);
    let observation = |date| Observation {
        date,
        discharge_m3s: flow.get(date),
        level_m: level.get(date),
        precipitation_mm: rain.and_then(|series| series.get(date)),
        temperature_c: temperature.and_then(|series| series.get(date)),
        suspect: on_day(&suspects, date).iter().filter(is_included).map(|suspect| suspect.fault).collect(),
    };
    let mut observations =
        page_period.into_iter().flat_map(Period::days).take(limit.0 + 1).map(observation).collect();
    let next = limit
        .truncate_page(&mut observations)
        .map(|last| link.with("from", &add_days(last.date, 1).to_string()));
    Ok(Json(RecordPage { gauge_id: id, weather_source: source.map(String::from), observations, next }))
}
