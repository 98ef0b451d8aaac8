//! Puts a gauge's flows together with its levels and with what they were made from. `alerts::assess` then judges that.

use gauges::{
    AlertLevel, Calibration, Cause, Date, ExcludedDays, FlowDistribution, ForecastDay, GaugeForecast,
    LEAD_DAYS, valid_date,
};

use super::{check::Gauging, prepare::Prepared, setup::Setup};

/// There is no `setup` if the model cannot run on the gauge. `flows` run from lead 0, and are empty
/// if there is no forecast.
pub fn assemble(
    prepared: &Prepared,
    gauging: &Gauging,
    calibration: &Calibration,
    issue_date: Date,
    setup: Option<&Setup>,
    flows: &[FlowDistribution],
) -> GaugeForecast {
    let Prepared { record, repairs, fallback, future, fallbacks } = prepared;
    let (driver, weather) = (calibration.driver.as_ref(), setup.map(|setup| setup.weather.as_ref()));
    let (reading, station) = (setup.and_then(|setup| setup.reading), &record.gauge.station);
    let is_real_frame = reading.is_some() || setup.is_none();

    // Official levels are the real river's, so flows that no reading has pulled to it are corrected.
    let official = station.official_levels(issue_date).unwrap_or_default();
    let bias_factor = official
        .first()
        .filter(|_| !is_real_frame)
        .and_then(|lowest| calibration.bias_factor(lowest.discharge_m3s));
    let flows: Vec<FlowDistribution> =
        flows.iter().map(|flow| flow.scaled(bias_factor.unwrap_or(1.0))).collect();
    let thresholds = calibration
        .thresholds(is_real_frame)
        .map(|set| bias_factor.map_or_else(|| set.clone(), |factor| set.scaled(factor)));
    let days: Vec<ForecastDay> =
        flows.iter().enumerate().skip(1).map(|(lead_days, &flow)| ForecastDay { lead_days, flow }).collect();

    let no_forecast = driver.err().or(weather.and_then(Result::err)).cloned().map(Cause::Described);
    let no_levels =
        thresholds.as_ref().err().filter(|_| official.is_empty()).cloned().map(Cause::NoThresholds);
    let short = (1..LEAD_DAYS).contains(&days.len()).then_some(Cause::ShortForecast { days: days.len() });
    let yesterday_m3s = gauging.flow_m3s.get(valid_date(issue_date, 0)).filter(|_| reading.is_some());
    let (driver, weather, thresholds) = (driver.ok(), weather.and_then(Result::ok), thresholds.ok());
    GaugeForecast {
        gauge_id: record.gauge.id.clone(),
        reason: no_forecast.or(no_levels),
        trend: flows
            .first()
            .and_then(|lead_0| alerts::trend(yesterday_m3s.unwrap_or(lead_0.quantile_m3s(0.5)), &days)),
        official: AlertLevel::merged(&official, thresholds.as_ref().filter(|_| !official.is_empty())),
        thresholds,
        degraded: fallback.iter().cloned().chain(short).chain(gauging.faults(issue_date, repairs)).collect(),
        suspects: repairs.suspects.clone(),
        excluded: ExcludedDays::of(station, issue_date),
        bias_factor,
        reading,
        last_reading_on: gauging
            .flow_m3s
            .period()
            .map(|period| period.to)
            .filter(|&last| last >= hydro::hindcast_start(issue_date)),
        weather: weather.and(future.as_ref().ok()).map(|(name, _)| name.clone()),
        fallbacks: *fallbacks,
        weather_age_days: weather.map_or(0, |weather| weather.future.age_days),
        correction: weather.and_then(|weather| weather.future.correction),
        weather_source: driver.map(|driver| driver.weather_source.clone()),
        bridged: repairs.bridged.clone(),
        weather_gap_days: weather.map_or(0, |weather| weather.gap_days),
        climate_period: driver.map(|driver| driver.climate.period),
        outside_training: driver.is_some_and(|driver| driver.outside_training),
        members: weather.map_or(0, |weather| weather.future.members.len()),
        rain_mm: weather.map_or_else(Vec::new, |weather| gauges::rain_spread_mm(&weather.future.members)),
        days,
        ..GaugeForecast::default()
    }
}
