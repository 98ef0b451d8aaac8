//! One gauge's forecast.

use axum::{Json, extract::State};
use chrono::NaiveDate;
use engine::selected_run::{GaugeStatus, NotFound, RunInfo};
use gauges::{
    AlertLevel, Basis, Bridged, Cause, Continuation, Correction, ForecastDay, GaugeForecast, HighReading,
    Period, Rating, Reading, ReviewFields, Severity, Thresholds, Trend, WatchFields, WaterLevels,
    screening::Suspect, skill::Confidence, valid_date,
};
use serde::Serialize;
use utoipa::ToSchema;
use wording::Reasons;

use crate::{
    Service,
    problem::{Problems, Reply},
    request::{Id, Params},
    run_query::RunQuery,
};

#[derive(Serialize, ToSchema)]
pub struct Forecast {
    gauge_id: String,
    severity: Severity,
    /// Why the severity is `unknown`, or why the river may be worse than its alert.
    reason: Option<String>,
    /// A stable identifier of `reason`. Match on this, because the wording of `reason` may change.
    reason_code: Option<&'static str>,
    #[serde(flatten)]
    watch: WatchFields,
    #[serde(flatten)]
    review: ReviewFields,
    trend: Option<Trend>,
    confidence: Confidence,
    /// True if the forecast used worse inputs than normal.
    degraded: bool,
    degraded_reasons: Vec<String>,
    /// The code of each of the `degraded_reasons`.
    degraded_codes: Vec<&'static str>,
    /// Set if the river was already above an alert level on the issue date or the day before.
    high_reading: Option<HighReading>,
    #[serde(flatten)]
    run: RunInfo,
    inputs: Inputs,
    /// The thresholds that the severity and the exceedance probabilities refer to.
    thresholds: Option<ThresholdSet>,
    /// One entry for each lead from 1 to 15, or fewer if the weather forecast is shorter. Empty if the gauge could
    /// not be forecast.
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
    /// The water level at this flow. Null if the gauge has no rating table.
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

/// The inputs of this gauge's forecast.
#[derive(Serialize, ToSchema)]
struct Inputs {
    /// The newest reading that the forecast used, or null if it used none.
    reading: Option<Reading>,
    /// The age in days of the gauge's newest reading, whether or not it was used. Yesterday's reading has age 1.
    /// Null if the gauge has had no reading for a year.
    reading_age_days: Option<i64>,
    /// Recent suspect values, which the forecast did not use.
    suspects: Vec<Suspect>,
    /// The factor by which the model's flows were multiplied, so that a forecast without readings can be compared
    /// with official levels.
    bias_factor: Option<f64>,
    /// The source of the past weather.
    weather_source: Option<String>,
    /// The recent days that `weather_source` lacked, and the data that filled them.
    bridged: Vec<Bridged>,
    /// The bias correction that matches the forecast weather to the climate of `weather_source`. Null until the two
    /// have enough days in common.
    correction: Option<Correction>,
    /// The source that carried on after the weather forecast ended, and its first lead. Null if none did.
    continuation: Option<Continuation>,
    /// The number of days in the last year with no weather data.
    weather_gap_days: usize,
    /// The period from which the climate indices were computed. In a replay, it may end after the issue date.
    climate_period: Option<Period>,
    /// The number of weather members used for this gauge. Climatology has fewer members if the weather record is
    /// short.
    members: usize,
    /// True if the basin's area or climate is outside the range of the model's training data.
    outside_training: bool,
    /// The sources of past rain that the river model read beside the main one.
    further_rain_sources: Vec<String>,
    /// The gauge has no temperature, so the usual one of its latitude was used. Snow may then be wrong.
    has_assumed_temperature: bool,
    /// The days of flow that the river model was adapted to. Null if it was not adapted.
    adapted_to: Option<Period>,
    /// The gauges from which the forecast was corrected. Empty if any of them lacks its newest reading.
    upstream: Vec<gauges::UpstreamGauge>,
}

/// The distribution of one day's mean flow.
#[derive(Serialize, ToSchema)]
struct Day {
    lead_days: usize,
    valid_date: NaiveDate,
    /// True for the first seven days, which decide the severity.
    in_alert_window: bool,
    mean_m3s: f32,
    q05_m3s: f32,
    q25_m3s: f32,
    q50_m3s: f32,
    q75_m3s: f32,
    q95_m3s: f32,
    /// The precipitation over the basin, as the mean of the weather members.
    precipitation_mm: Option<f32>,
    /// The forecast as water levels. Null if the gauge has no rating table.
    water_level: Option<WaterLevels>,
    /// Empty if the gauge has no thresholds.
    exceedance: Vec<Exceedance>,
}

/// The chances that the daily mean flow exceeds a threshold.
#[derive(Serialize, ToSchema)]
struct Exceedance {
    /// Null for an official level.
    return_period_years: Option<f64>,
    /// The severity of this threshold, or null if it is not an alert level.
    severity: Option<Severity>,
    /// The chance on this day.
    probability: f64,
    /// The chance on any day from lead 1 up to this day. Null in forecasts of version 0.1.
    probability_within: Option<f64>,
}

fn day(
    day @ &ForecastDay { lead_days, flow, .. }: &ForecastDay,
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
        probability_within: day.chance_within(level.discharge_m3s),
    };
    let (valid_date, exceedance) =
        (valid_date(issue_date, lead_days), forecast.levels.all().into_iter().map(chance).collect());
    Day {
        lead_days,
        valid_date,
        in_alert_window: day.is_in_alert_window(),
        mean_m3s: flow.mean_m3s,
        q05_m3s,
        q25_m3s,
        q50_m3s,
        q75_m3s,
        q95_m3s,
        precipitation_mm: forecast.inputs.future_weather.rain_mm.get(lead_days - 1).map(|[_, mean, _]| *mean),
        water_level: rating.map(|rating| rating.levels(&flow)),
        exceedance,
    }
}

/// Get a gauge's flow forecast, with the probability of exceeding each threshold.
#[utoipa::path(get, path = "/v1/gauges/{id}/forecast", tag = "Gauges", params(("id" = String, Path), RunQuery), responses((status = 200, description = "The forecast.", body = Forecast), Problems))]
pub async fn get_forecast(
    State(service): State<Service>,
    Id(id): Id,
    Params(query, _): Params<RunQuery>,
) -> Reply<Forecast> {
    let selected = service.select_run(query).await?;
    let GaugeStatus { gauge, forecast, confidence, .. } = service.gauge_status(&selected, &id).await?;
    let mut run = selected.run.ok_or_else(|| engine::Error::from(NotFound::NoRun))?;
    if let Some(weather_source) = &forecast.inputs.future_weather.source {
        (run.run.weather, run.run.members) = (weather_source.clone(), forecast.inputs.future_weather.members);
    }
    let issue_date = run.run.issue_date;
    let (rating, reading_age_days) =
        (gauge.station.rating_on(issue_date), forecast.inputs.reading_age_days(issue_date));
    Ok(Json(Forecast {
        days: forecast.days.iter().map(|each| day(each, issue_date, &forecast, rating)).collect(),
        gauge_id: id,
        severity: forecast.severity,
        reason: forecast.reason_text(),
        reason_code: forecast.reason.as_ref().map(Cause::code),
        watch: forecast.watch.into(),
        review: forecast.review_fields(),
        trend: forecast.trend,
        confidence,
        degraded: !forecast.degraded.is_empty(),
        degraded_reasons: forecast.degraded_texts(),
        degraded_codes: forecast.degraded.iter().map(Cause::code).collect(),
        high_reading: forecast.high_reading,
        run,
        inputs: Inputs {
            reading: forecast.inputs.reading,
            reading_age_days,
            suspects: forecast.inputs.suspects,
            bias_factor: forecast.levels.bias_factor,
            bridged: forecast.inputs.past_weather.bridged,
            correction: forecast.inputs.future_weather.correction,
            continuation: forecast.inputs.future_weather.continuation,
            weather_source: forecast.inputs.past_weather.source,
            weather_gap_days: forecast.inputs.past_weather.gap_days,
            climate_period: forecast.inputs.past_weather.climate_period,
            members: forecast.inputs.future_weather.members,
            outside_training: forecast.inputs.past_weather.outside_training,
            further_rain_sources: forecast.inputs.past_weather.further_rain_sources.clone(),
            has_assumed_temperature: forecast.inputs.past_weather.has_assumed_temperature,
            adapted_to: forecast.inputs.past_weather.adapted_to,
            upstream: forecast.inputs.upstream.clone(),
        },
        thresholds: ThresholdSet::official(&forecast.levels.official, rating)
            .or(forecast.levels.thresholds.map(ThresholdSet::Fitted)),
    }))
}
