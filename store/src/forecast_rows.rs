//! The stored form of a gauge's forecast: a flat JSON body, and its days as packed numbers.

use gauges::{
    AlertLevel, Bridged, Cause, Correction, Date, ExcludedDays, ForecastDay, ForecastInputs, ForecastLevels,
    FutureWeather, GaugeForecast, HighReading, PastWeather, Period, Reading, Severity, Thresholds, Trend,
    screening::Suspect,
};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    encoding::{flow_from, flow_values, pack, parse, unpack},
};

/// Databases written by earlier releases contain these field names, so none may change.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Body {
    gauge_id: String,
    severity: Severity,
    reason: Option<Cause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdraws_alert: bool,
    trend: Option<Trend>,
    thresholds: Option<Thresholds>,
    official: Vec<AlertLevel>,
    degraded: Vec<Cause>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suspects: Vec<Suspect>,
    #[serde(skip_serializing_if = "ExcludedDays::is_none")]
    excluded: ExcludedDays,
    #[serde(skip_serializing_if = "Option::is_none")]
    bias_factor: Option<f64>,
    reading: Option<Reading>,
    high_reading: Option<HighReading>,
    last_reading_on: Option<Date>,
    weather: Option<String>,
    fallbacks: usize,
    weather_age_days: usize,
    correction: Option<Correction>,
    weather_source: Option<String>,
    bridged: Vec<Bridged>,
    weather_gap_days: usize,
    climate_period: Option<Period>,
    outside_training: bool,
    members: usize,
    rain_mm: Vec<[f32; 3]>,
    inputs_hash: u64,
}

/// Returns the JSON body, and the packed mean and quantiles of each lead. The packed length gives the number of
/// leads.
pub(crate) fn encode(forecast: &GaugeForecast) -> Result<(String, Vec<u8>)> {
    let GaugeForecast {
        gauge_id,
        severity,
        reason,
        degraded,
        high_reading,
        withdraws_alert,
        trend,
        days,
        levels,
        inputs,
    } = forecast.clone();
    let ForecastLevels { thresholds, official, bias_factor } = levels;
    let ForecastInputs { reading, last_reading_on, suspects, excluded, past_weather, future_weather, hash } =
        inputs;
    let PastWeather { source: weather_source, bridged, gap_days, climate_period, outside_training } =
        past_weather;
    let FutureWeather { source: weather, fallbacks, age_days, correction, members, rain_mm } = future_weather;
    let body = Body {
        gauge_id,
        severity,
        reason,
        withdraws_alert,
        trend,
        thresholds,
        official,
        degraded,
        suspects,
        excluded,
        bias_factor,
        reading,
        high_reading,
        last_reading_on,
        weather,
        fallbacks,
        weather_age_days: age_days,
        correction,
        weather_source,
        bridged,
        weather_gap_days: gap_days,
        climate_period,
        outside_training,
        members,
        rain_mm,
        inputs_hash: hash,
    };
    Ok((serde_json::to_string(&body)?, pack(days.iter().flat_map(|day| flow_values(&day.flow)))))
}

pub(crate) fn decode(body: &str, days: &[u8]) -> Result<GaugeForecast> {
    let body: Body = parse(body)?;
    let day = |(flow, lead_days)| ForecastDay { lead_days, flow: flow_from(flow) };
    Ok(GaugeForecast {
        gauge_id: body.gauge_id,
        severity: body.severity,
        reason: body.reason,
        degraded: body.degraded,
        high_reading: body.high_reading,
        withdraws_alert: body.withdraws_alert,
        trend: body.trend,
        days: unpack(days).as_chunks().0.iter().zip(1..).map(day).collect(),
        levels: ForecastLevels {
            thresholds: body.thresholds,
            official: body.official,
            bias_factor: body.bias_factor,
        },
        inputs: ForecastInputs {
            reading: body.reading,
            last_reading_on: body.last_reading_on,
            suspects: body.suspects,
            excluded: body.excluded,
            past_weather: PastWeather {
                source: body.weather_source,
                bridged: body.bridged,
                gap_days: body.weather_gap_days,
                climate_period: body.climate_period,
                outside_training: body.outside_training,
            },
            future_weather: FutureWeather {
                source: body.weather,
                fallbacks: body.fallbacks,
                age_days: body.weather_age_days,
                correction: body.correction,
                members: body.members,
                rain_mm: body.rain_mm,
            },
            hash: body.inputs_hash,
        },
    })
}
