//! Converts values to and from their stored form.

use gauges::{DayWeather, FlowDistribution, ForecastDay, Member, QUANTILE_LEVELS, days_from};
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn pack(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

pub fn unpack(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect()
}

pub fn weather_from(values: &[f32]) -> Member {
    let day = |&[precipitation_mm, temperature_c]: &[f32; 2]| DayWeather { precipitation_mm, temperature_c };
    values.as_chunks().0.iter().map(day).collect()
}

/// The values of exactly `lead_days` days. A shorter forecast is padded with NaN.
pub fn weather_values(days: &[DayWeather], lead_days: usize) -> impl Iterator<Item = f32> + use<> {
    days_from(days, 0, lead_days).into_iter().flat_map(|day| [day.precipitation_mm, day.temperature_c])
}

const FLOW_WIDTH: usize = 1 + QUANTILE_LEVELS.len();

/// The number of values of a forecast day.
pub fn day_width(has_highest: bool) -> usize {
    FLOW_WIDTH * (1 + usize::from(has_highest))
}

/// The mean and the quantiles of the day's flow. With `has_highest`, those of its highest flow follow, or NaN.
pub fn day_values(day: &ForecastDay, has_highest: bool) -> impl Iterator<Item = f32> {
    let flows = [day.flow, day.highest.unwrap_or(FlowDistribution::certain(f32::NAN))];
    let values = flows.into_iter().flat_map(|flow| [flow.mean_m3s].into_iter().chain(flow.quantiles_m3s));
    values.take(day_width(has_highest))
}

pub fn day_from(lead_days: usize, values: &[f32]) -> ForecastDay {
    let flow =
        |&[mean_m3s, quantiles_m3s @ ..]: &[f32; FLOW_WIDTH]| FlowDistribution { mean_m3s, quantiles_m3s };
    let flows = values.as_chunks().0;
    let highest = flows.get(1).map(flow).filter(|flow| !flow.mean_m3s.is_nan());
    ForecastDay { lead_days, flow: flow(&flows[0]), highest }
}

pub fn parse_date(text: &str) -> Result<gauges::Date> {
    text.parse().map_err(|_| Error::Damaged(format!("the date {text}")))
}

pub fn parse<T: DeserializeOwned>(body: &str) -> Result<T> {
    Ok(serde_json::from_str(body)?)
}
