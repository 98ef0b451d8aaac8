//! From a gauge's flows, thresholds and last reading to what a run says of it.

use gauges::{Calibration, Date, FlowDistribution, ForecastDay, GaugeForecast, Reading, Record, valid_date};

use super::setup::Setup;

/// There is no `setup` if the model cannot run on the gauge. `flows` run from lead 0, and are empty
/// if there is no forecast.
pub fn judge(
    record: &Record,
    calibration: &Calibration,
    issue_date: Date,
    setup: Option<&Setup>,
    flows: &[FlowDistribution],
    alert_probability: f64,
) -> GaugeForecast {
    let (driver, weather) = (calibration.driver.as_ref(), setup.map(|setup| setup.weather.as_ref()));
    let used_reading = setup.and_then(|setup| setup.reading);
    let thresholds = calibration.thresholds(used_reading.is_some() || setup.is_none());
    let days: Vec<ForecastDay> =
        flows.iter().enumerate().skip(1).map(|(lead_days, &flow)| ForecastDay { lead_days, flow }).collect();

    let date = valid_date(issue_date, 0);
    let yesterday = record.discharge_m3s().get(date).map(|discharge_m3s| Reading { date, discharge_m3s });
    let above = |thresholds| alerts::high_reading(yesterday?, thresholds);
    let real_thresholds = calibration.thresholds(true).ok();
    // The model's levels may be far off the real river's, so this is no alert; nor is it `normal`.
    let doubt = thresholds.as_ref().ok().filter(|_| real_thresholds.is_none()).and_then(|model| above(model)).map(|high| {
        format!(
            "the reading of {} m³/s on {date} is above the model's {}-year flow, and the record is too short to tell how rare it is",
            high.reading.discharge_m3s, high.return_period_years
        )
    });
    let yesterday_m3s = yesterday.filter(|_| used_reading.is_some()).map(|reading| reading.discharge_m3s);

    let lack = driver.err().or(weather.and_then(Result::err)).or(thresholds.as_ref().err());
    let (driver, weather) = (driver.ok(), weather.and_then(Result::ok));
    let mut forecast = GaugeForecast {
        gauge_id: record.gauge.id.clone(),
        reason: lack.cloned().or(doubt),
        trend: flows
            .first()
            .and_then(|lead_0| alerts::trend(yesterday_m3s.unwrap_or(lead_0.quantile_m3s(0.5)), &days)),
        thresholds: thresholds.ok().cloned(),
        reading: used_reading,
        high_reading: real_thresholds.and_then(above),
        weather_source: driver.map(|driver| driver.weather_source.clone()),
        weather_gap_days: weather.map_or(0, |weather| weather.gap_days),
        climate_period: driver.map(|driver| driver.climate.period),
        outside_training: driver.is_some_and(|driver| driver.outside_training),
        members: weather.map_or(0, |weather| weather.members.len()),
        days,
        ..GaugeForecast::default()
    };
    forecast.severity = alerts::severity(&forecast, alert_probability);
    forecast
}
