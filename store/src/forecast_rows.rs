//! The stored form of a gauge's forecast: a flat JSON body, and its days as packed numbers.

use gauges::{
    AlertLevel, Bridged, Cause, Continuation, Correction, Date, ExcludedDays, FloodedPeople, ForecastInputs,
    ForecastLevels, FutureWeather, GaugeForecast, HighReading, PastWeather, Period, Reading, Review,
    Severity, Thresholds, Trend, UpstreamGauge, Watch, screening::Suspect,
};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    encoding::{day_from, day_values, day_width, pack, parse, unpack},
};

/// Databases written by earlier releases contain these field names, so none may change.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "the stored form is flat")]
struct Body {
    gauge_id: String,
    severity: Severity,
    reason: Option<Cause>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdraws_alert: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    watch: Option<Watch>,
    trend: Option<Trend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    people: Option<FloodedPeople>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    continuation: Option<Continuation>,
    weather_source: Option<String>,
    bridged: Vec<Bridged>,
    weather_gap_days: usize,
    climate_period: Option<Period>,
    outside_training: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    further_rain_sources: Vec<String>,
    further_rain_days: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_assumed_temperature: bool,
    adapted_to: Option<Period>,
    members: usize,
    rain_mm: Vec<[f32; 3]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    upstream: Vec<UpstreamGauge>,
    inputs_hash: u64,
    has_highest: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reviews: Vec<Review>,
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
        watch,
        trend,
        people,
        days,
        levels,
        inputs,
        reviews,
    } = forecast.clone();
    let ForecastLevels { thresholds, official, bias_factor } = levels;
    let ForecastInputs {
        reading,
        last_reading_on,
        suspects,
        excluded,
        past_weather,
        future_weather,
        upstream,
        hash,
    } = inputs;
    let PastWeather {
        source: weather_source,
        bridged,
        gap_days,
        climate_period,
        outside_training,
        further_rain_sources,
        further_rain_days,
        has_assumed_temperature,
        adapted_to,
    } = past_weather;
    let FutureWeather { source: weather, fallbacks, age_days, correction, continuation, members, rain_mm } =
        future_weather;
    let has_highest = days.iter().any(|day| day.highest.is_some());
    let body = Body {
        gauge_id,
        severity,
        reason,
        withdraws_alert,
        watch,
        trend,
        people,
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
        continuation,
        weather_source,
        bridged,
        weather_gap_days: gap_days,
        climate_period,
        outside_training,
        further_rain_sources,
        further_rain_days,
        has_assumed_temperature,
        adapted_to,
        members,
        rain_mm,
        upstream,
        inputs_hash: hash,
        has_highest,
        reviews,
    };
    Ok((serde_json::to_string(&body)?, pack(days.iter().flat_map(|day| day_values(day, has_highest)))))
}

pub(crate) fn decode(body: &str, days: &[u8]) -> Result<GaugeForecast> {
    let body: Body = parse(body)?;
    let day = |(values, lead_days)| day_from(lead_days, values);
    Ok(GaugeForecast {
        gauge_id: body.gauge_id,
        severity: body.severity,
        reason: body.reason,
        degraded: body.degraded,
        high_reading: body.high_reading,
        withdraws_alert: body.withdraws_alert,
        watch: body.watch,
        trend: body.trend,
        people: body.people,
        reviews: body.reviews,
        days: unpack(days).chunks_exact(day_width(body.has_highest)).zip(1..).map(day).collect(),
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
                further_rain_sources: body.further_rain_sources,
                further_rain_days: body.further_rain_days,
                has_assumed_temperature: body.has_assumed_temperature,
                adapted_to: body.adapted_to,
            },
            future_weather: FutureWeather {
                source: body.weather,
                fallbacks: body.fallbacks,
                age_days: body.weather_age_days,
                correction: body.correction,
                continuation: body.continuation,
                members: body.members,
                rain_mm: body.rain_mm,
            },
            upstream: body.upstream,
            hash: body.inputs_hash,
        },
    })
}
