//! One gauge's forecast.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use gauges::{
    AlertLevel, Basis, Bridged, Correction, ForecastDay, GaugeForecast, HighReading, Period, Rating, Reading,
    Severity, Thresholds, Trend, WaterLevels, screening::Suspect, skill::Confidence, valid_date,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Service,
    problem::{Problem, Problems, Reply},
    request::{Id, Params},
    standing::{NO_RUN, RunInfo, RunQuery, Shown},
};

#[derive(Serialize, ToSchema)]
pub struct Forecast {
    gauge_id: String,
    severity: Severity,
    /// Why the severity is `unknown`, or why the river may be worse than its alert.
    reason: Option<String>,
    trend: Option<Trend>,
    confidence: Confidence,
    /// The forecast had to fall back on worse inputs.
    degraded: bool,
    degraded_reasons: Vec<String>,
    /// Set if the river was already above an alert level on the issue date or the day before.
    high_reading: Option<HighReading>,
    #[serde(flatten)]
    run: RunInfo,
    inputs: Inputs,
    /// The set that the severity and the chances refer to.
    thresholds: Option<ThresholdSet>,
    /// From lead 1, as far as its weather reaches and up to 7. There are none if the gauge could not be forecast.
    days: Vec<Day>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ThresholdSet {
    Fitted(Thresholds),
    Official { basis: Basis, levels: Vec<OfficialLevel> },
}

#[derive(Serialize, ToSchema)]
pub struct OfficialLevel {
    #[serde(flatten)]
    level: AlertLevel,
    /// Where the gauge has a rating table.
    level_m: Option<f32>,
}

impl ThresholdSet {
    pub fn official(levels: &[AlertLevel], rating: Option<&Rating>) -> Option<Self> {
        let rated = |&level: &AlertLevel| OfficialLevel {
            level,
            level_m: rating.map(|rating| rating.level_m(level.discharge_m3s) as f32),
        };
        (!levels.is_empty())
            .then(|| Self::Official { basis: Basis::Official, levels: levels.iter().map(rated).collect() })
    }
}

/// What this gauge's forecast was made from.
#[derive(Serialize, ToSchema)]
struct Inputs {
    /// The newest reading that was used, if any was.
    reading: Option<Reading>,
    /// Of the gauge's newest reading, used or not: 1 for yesterday's. Null if it has had none for a year.
    reading_age_days: Option<i64>,
    /// The values of the last days that were left out.
    suspects: Vec<Suspect>,
    /// What the model's flows were multiplied by, to compare them with official levels without readings.
    bias_factor: Option<f64>,
    /// Where the past weather came from.
    weather_source: Option<String>,
    /// The last days that this source lacked, and what stood in.
    bridged: Vec<Bridged>,
    /// How the forecast weather was brought to that source's climate; null until they overlap enough.
    correction: Option<Correction>,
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
    /// The mean of the weather members, over the basin.
    precipitation_mm: Option<f32>,
    /// Where the gauge has a rating table.
    water_level: Option<WaterLevels>,
    /// Empty if the gauge has no thresholds.
    exceedance: Vec<Exceedance>,
}

/// The chance that this one day's mean flow is above a threshold.
#[derive(Serialize, ToSchema)]
struct Exceedance {
    /// Null for an official level.
    return_period_years: Option<f64>,
    /// What passing it means, if it is an alert level.
    severity: Option<Severity>,
    probability: f64,
}

fn day(
    &ForecastDay { lead_days, flow }: &ForecastDay,
    issue_date: NaiveDate,
    forecast: &GaugeForecast,
    rating: Option<&Rating>,
) -> Day {
    let [q05_m3s, q25_m3s, q50_m3s, q75_m3s, q95_m3s] =
        [0.05, 0.25, 0.5, 0.75, 0.95].map(|level| flow.quantile_m3s(level));
    let chance = |level: gauges::AlertLevel| Exceedance {
        return_period_years: level.return_period_years,
        severity: Some(level.severity).filter(|severity| severity.is_alert()),
        probability: flow.exceedance(level.discharge_m3s),
    };
    let (valid_date, exceedance) =
        (valid_date(issue_date, lead_days), forecast.levels().into_iter().map(chance).collect());
    Day {
        lead_days,
        valid_date,
        mean_m3s: flow.mean_m3s,
        q05_m3s,
        q25_m3s,
        q50_m3s,
        q75_m3s,
        q95_m3s,
        precipitation_mm: forecast.rain_mm.get(lead_days - 1).map(|[_, mean, _]| *mean),
        water_level: rating.map(|rating| rating.levels(&flow)),
        exceedance,
    }
}

/// Seven days of flow, with the chance of passing each threshold.
#[utoipa::path(get, path = "/v1/gauges/{id}/forecast", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The forecast.", body = Forecast), Problems))]
pub async fn get_forecast(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Forecast> {
    let standing = service.standing(query).await?;
    let Shown { gauge, forecast, confidence, .. } = service.shown(&standing, &id).await?;
    let mut run = standing.run.ok_or_else(|| Problem::not_found(NO_RUN))?;
    if let Some(own) = &forecast.weather {
        (run.run.weather, run.run.members) = (own.clone(), forecast.members);
    }
    let issue_date = run.run.issue_date;
    let (rating, reading_age_days) =
        (gauge.station.rating_on(issue_date), forecast.reading_age_days(issue_date));
    Ok(Json(Forecast {
        days: forecast.days.iter().map(|each| day(each, issue_date, &forecast, rating)).collect(),
        gauge_id: id,
        severity: forecast.severity,
        reason: forecast.reason_text(),
        trend: forecast.trend,
        confidence,
        degraded: !forecast.degraded.is_empty(),
        degraded_reasons: forecast.degraded_texts(),
        high_reading: forecast.high_reading,
        run,
        inputs: Inputs {
            reading: forecast.reading,
            reading_age_days,
            suspects: forecast.suspects,
            bias_factor: forecast.bias_factor,
            bridged: forecast.bridged,
            correction: forecast.correction,
            weather_source: forecast.weather_source,
            weather_gap_days: forecast.weather_gap_days,
            climate_period: forecast.climate_period,
            members: forecast.members,
            outside_training: forecast.outside_training,
        },
        thresholds: ThresholdSet::official(&forecast.official, rating)
            .or(forecast.thresholds.map(ThresholdSet::Fitted)),
    }))
}
