//! From a gauge's flows, thresholds and last reading to what a run says of it.

use gauges::{
    AlertLevel, Calibration, Date, FlowDistribution, ForecastDay, GaugeForecast, Mark, Reading, Record,
    Series, Severity, Thresholds, Variable, days_between, valid_date,
};
use hydro::READING_MAX_AGE_DAYS;

use super::{prepare::Prepared, setup::Setup};

/// There is no `setup` if the model cannot run on the gauge. `flows` run from lead 0, and are empty
/// if there is no forecast.
pub fn judge(
    prepared: &Prepared,
    calibration: &Calibration,
    issue_date: Date,
    setup: Option<&Setup>,
    flows: &[FlowDistribution],
    alert_probability: f64,
) -> GaugeForecast {
    let Prepared { record, bridged, degraded, future, fallbacks } = prepared;
    let (driver, weather) = (calibration.driver.as_ref(), setup.map(|setup| setup.weather.as_ref()));
    let used_reading = setup.and_then(|setup| setup.reading);
    let thresholds = calibration.thresholds(used_reading.is_some() || setup.is_none());
    let days: Vec<ForecastDay> =
        flows.iter().enumerate().skip(1).map(|(lead_days, &flow)| ForecastDay { lead_days, flow }).collect();

    let mut degraded = if days.is_empty() { Vec::new() } else { degraded.clone() };
    let official = record.gauge.station.official_levels(issue_date).unwrap_or_else(|cause| {
        degraded.push(format!("its official levels cannot be used: {cause}"));
        Vec::new()
    });
    let real_levels = if official.is_empty() {
        calibration.thresholds(true).ok().map(Thresholds::alert_levels)
    } else {
        Some(official.clone())
    };
    let (date, observed_m3s) = (valid_date(issue_date, 0), record.discharge_m3s());
    let yesterday = observed_m3s.get(date).map(|discharge_m3s| Reading { date, discharge_m3s });
    let doubt = doubtful_reading(
        &observed_m3s,
        issue_date,
        real_levels.as_deref(),
        thresholds.as_ref().ok().copied(),
    );
    let unrated = unrated_flood(record, issue_date).filter(|_| official.is_empty());
    let yesterday_m3s = yesterday.filter(|_| used_reading.is_some()).map(|reading| reading.discharge_m3s);

    let lack = driver
        .err()
        .or(weather.and_then(Result::err))
        .or(thresholds.as_ref().err().filter(|_| official.is_empty()));
    let (driver, weather) = (driver.ok(), weather.and_then(Result::ok));
    let mut forecast = GaugeForecast {
        gauge_id: record.gauge.id.clone(),
        severity: Severity::Unknown,
        reason: lack.cloned().or(doubt).or(unrated),
        trend: flows
            .first()
            .and_then(|lead_0| alerts::trend(yesterday_m3s.unwrap_or(lead_0.quantile_m3s(0.5)), &days)),
        thresholds: thresholds.ok().cloned(),
        official,
        degraded,
        reading: used_reading,
        high_reading: real_levels.and_then(|levels| alerts::high_reading(yesterday?, &levels)),
        last_reading_on: observed_m3s
            .period()
            .map(|period| period.to)
            .filter(|&last| last >= hydro::hindcast_start(issue_date)),
        weather: weather.and(future.as_ref().ok()).map(|(name, _)| name.clone()),
        fallbacks: *fallbacks,
        correction: weather.and_then(|weather| weather.future.correction),
        weather_source: driver.map(|driver| driver.weather_source.clone()),
        bridged: bridged.clone(),
        weather_gap_days: weather.map_or(0, |weather| weather.gap_days),
        climate_period: driver.map(|driver| driver.climate.period),
        outside_training: driver.is_some_and(|driver| driver.outside_training),
        members: weather.map_or(0, |weather| weather.future.members.len()),
        rain_mm: weather.map_or_else(Vec::new, |weather| gauges::rain_spread_mm(&weather.future.members)),
        inputs_hash: 0,
        days,
    };
    forecast.severity = alerts::severity(&forecast, alert_probability);
    if forecast.severity == Severity::Normal && used_reading.is_none() {
        forecast.reason = hidden_by_bias(&forecast, calibration, alert_probability);
        forecast.severity = alerts::severity(&forecast, alert_probability);
    }
    forecast
}

fn last_recent(readings: &Series, issue_date: Date) -> Option<(Date, f32)> {
    readings.days().last().filter(|&(day, _)| days_between(day, issue_date) <= READING_MAX_AGE_DAYS as i64)
}

/// A high reading that raises no alert, and yet keeps the gauge from being `normal`.
fn doubtful_reading(
    observed_m3s: &Series,
    issue_date: Date,
    real_levels: Option<&[AlertLevel]>,
    model: Option<&Thresholds>,
) -> Option<String> {
    let (date, discharge_m3s) = last_recent(observed_m3s, issue_date)?;
    let reading = Reading { date, discharge_m3s };
    let Some(levels) = real_levels else {
        // The model's levels may be far off the real river's.
        let years = alerts::high_reading(reading, &model?.alert_levels())?.return_period_years?;
        return Some(format!(
            "the reading of {discharge_m3s} m³/s on {date} is above the model's {years}-year flow, and the record is too short to tell how rare it is"
        ));
    };
    let high = alerts::high_reading(reading, levels).filter(|_| date < valid_date(issue_date, 0))?;
    Some(format!(
        "its last reading, {discharge_m3s} m³/s on {date}, was above the level for {}, and none has come since",
        high.severity.name()
    ))
}

/// A level can be held against an official one even where no rating table makes flows of them.
fn unrated_flood(record: &Record, issue_date: Date) -> Option<String> {
    let (date, level_m) = last_recent(&record.readings(Variable::Level), issue_date)?;
    let is_passed =
        |(_, mark): &&(_, Mark)| matches!(*mark, Mark::LevelM(mark_m) if f64::from(level_m) > mark_m);
    let (severity, _) = record.gauge.station.official.iter().rfind(is_passed)?;
    Some(format!(
        "the level of {level_m} m on {date} is above the official one for {}, but there is no rating table",
        severity.name()
    ))
}

/// Official levels are the real river's. Without readings, a model that runs low could stay under them in a flood.
fn hidden_by_bias(
    forecast: &GaugeForecast,
    calibration: &Calibration,
    alert_probability: f64,
) -> Option<String> {
    let [real, model] =
        [true, false].map(|is_real| Some(calibration.thresholds(is_real).ok()?.levels[0].discharge_m3s));
    let (share, lowest) = (model? / real?, forecast.official.first()?.discharge_m3s);
    forecast.days.iter().any(|day| day.flow.exceedance(share * lowest) >= alert_probability).then(|| {
        format!(
            "it has no recent reading, and the model's floods are {:.0} % of the real ones; allowing for that, an official level may be passed",
            100.0 * share
        )
    })
}
