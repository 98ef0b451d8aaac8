//! One gauge's forecast.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use gauges::{
    ForecastDay, HighReading, Level, Period, Reading, Severity, Thresholds, Trend, skill::Confidence,
    valid_date,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Params},
    standing::{NO_RUN, RunInfo, RunQuery},
};

#[derive(Serialize, ToSchema)]
pub struct Forecast {
    gauge_id: String,
    severity: Severity,
    /// Why the severity is `unknown`, or why an alert has no forecast behind it.
    reason: Option<String>,
    trend: Option<Trend>,
    confidence: Confidence,
    /// Set if the river was already above an alert level on the day before the issue date.
    high_reading: Option<HighReading>,
    #[serde(flatten)]
    run: RunInfo,
    inputs: Inputs,
    /// The set that the severity and the chances refer to.
    thresholds: Option<Thresholds>,
    /// Leads 1 to 7, or none if the gauge could not be forecast.
    days: Vec<Day>,
}

/// What this gauge's forecast was made from.
#[derive(Serialize, ToSchema)]
struct Inputs {
    /// The newest reading that was used, if any was.
    reading: Option<Reading>,
    /// Where the past weather came from.
    weather_source: Option<String>,
    /// Days of the last year without weather.
    weather_gap_days: usize,
    /// The days behind the climate indices. In a replay they may run past the issue date.
    climate_period: Option<Period>,
    /// The weather members that this gauge had; a short history gives climatology fewer.
    members: usize,
    /// The basin's area or climate lies outside what the model learned from.
    outside_training: bool,
}

/// The distribution of one day's mean flow.
#[derive(Serialize, ToSchema)]
struct Day {
    lead_days: usize,
    valid_date: NaiveDate,
    mean_m3s: f32,
    q05_m3s: f32,
    q25_m3s: f32,
    q50_m3s: f32,
    q75_m3s: f32,
    q95_m3s: f32,
    /// Empty if the gauge has no thresholds.
    exceedance: Vec<Exceedance>,
}

/// The chance that this one day's mean flow is above a threshold.
#[derive(Serialize, ToSchema)]
struct Exceedance {
    return_period_years: f64,
    probability: f64,
}

fn day(&ForecastDay { lead_days, flow }: &ForecastDay, issue_date: NaiveDate, levels: &[Level]) -> Day {
    let [q05_m3s, q25_m3s, q50_m3s, q75_m3s, q95_m3s] =
        [0.05, 0.25, 0.5, 0.75, 0.95].map(|level| flow.quantile_m3s(level));
    let chance = |level: &Level| Exceedance {
        return_period_years: level.return_period_years,
        probability: flow.exceedance(level.discharge_m3s),
    };
    let (valid_date, exceedance) = (valid_date(issue_date, lead_days), levels.iter().map(chance).collect());
    Day {
        lead_days,
        valid_date,
        mean_m3s: flow.mean_m3s,
        q05_m3s,
        q25_m3s,
        q50_m3s,
        q75_m3s,
        q95_m3s,
        exceedance,
    }
}

/// Seven days of flow, with the chance of passing each threshold.
#[utoipa::path(get, path = "/v1/gauges/{id}/forecast", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The forecast.", body = Forecast), Problems))]
pub async fn get_forecast(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Forecast> {
    service.gauge(&id).await?;
    let standing = service.standing(query).await?;
    let forecast = service.forecast(&standing, &id).await?;
    let confidence = service.confidence(&standing, &forecast).await?;
    let run = standing.run.ok_or_else(|| Problem::not_found(NO_RUN))?;
    let levels = forecast.thresholds.as_ref().map_or(&[][..], |thresholds| &thresholds.levels);
    Ok(Json(Forecast {
        days: forecast.days.iter().map(|each| day(each, run.run.issue_date, levels)).collect(),
        gauge_id: id,
        severity: forecast.severity,
        reason: forecast.reason,
        trend: forecast.trend,
        confidence,
        high_reading: forecast.high_reading,
        run,
        inputs: Inputs {
            reading: forecast.reading,
            weather_source: forecast.weather_source,
            weather_gap_days: forecast.weather_gap_days,
            climate_period: forecast.climate_period,
            members: forecast.members,
            outside_training: forecast.outside_training,
        },
        thresholds: forecast.thresholds,
    }))
}
