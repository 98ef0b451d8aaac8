//! Puts a gauge's flows together with its flood levels and a description of its inputs.

use alerts::Readings;
use gauges::{
    ALERT_WINDOW_DAYS, AlertLevel, Calibration, Cause, Date, Driver, ExcludedDays, ForecastDay,
    ForecastInputs, ForecastLevels, FutureWeather, GaugeForecast, MissingInput, PastWeather, Period, Record,
    Station, valid_date,
};

use super::{
    check::{CheckedRecord, TrustedReadings},
    gauge_members::GaugeMembers,
    river::RiverInput,
};

/// One gauge, ready for the river model.
pub struct GaugeInputs {
    /// It has no daily value from the issue date on.
    pub checked: CheckedRecord,
    pub future: Result<GaugeMembers, MissingInput>,
    /// The name of the source of the members.
    pub source: String,
    /// How many better sources had no members for the gauge.
    pub fallbacks: usize,
    /// Set if the gauge should have had better weather.
    pub fallback: Option<Cause>,
}

pub struct RiverOutput {
    pub input: RiverInput,
    /// From lead 0. Empty if there is no forecast.
    pub flows: Vec<ForecastDay>,
    pub inputs_hash: u64,
}

/// A forecast that has no severity yet, with what the gauge's own readings show.
pub struct Unassessed {
    pub forecast: GaugeForecast,
    pub readings: Readings,
    /// The model's median for the day before the issue date.
    pub lead_0_m3s: Option<f32>,
}

/// There is no `output` if the river model cannot run on the gauge at all.
pub fn assemble(
    inputs: &GaugeInputs,
    calibration: &Calibration,
    issue_date: Date,
    output: Option<&RiverOutput>,
) -> Unassessed {
    let CheckedRecord { record, repairs, .. } = &inputs.checked;
    let (trusted, station) = (TrustedReadings::new(record, calibration), &record.gauge.station);
    let part_day = record.part_day(&calibration.norms, issue_date, &repairs.suspects);
    let reading = output.and_then(|output| output.input.reading);
    let (levels, no_levels) = levels(calibration, station, issue_date, reading.is_some() || output.is_none());

    let flows = output.iter().flat_map(|output| &output.flows);
    let mut days: Vec<ForecastDay> = flows.map(|day| day.scaled(levels.bias_factor.unwrap_or(1.0))).collect();
    let lead_0_m3s = (!days.is_empty()).then(|| days.remove(0).flow.quantile_m3s(0.5));
    let yesterday_m3s = trusted.flow_m3s.get(valid_date(issue_date, 0)).filter(|_| reading.is_some());
    let trend = lead_0_m3s.and_then(|flow_m3s| alerts::trend(yesterday_m3s.unwrap_or(flow_m3s), &days));

    let (driver, weather) = (calibration.driver.as_ref(), output.map(|output| output.input.weather.as_ref()));
    let no_forecast = driver.err().or(weather.and_then(Result::err)).cloned().map(Cause::MissingInput);
    let short =
        (1..ALERT_WINDOW_DAYS).contains(&days.len()).then_some(Cause::ShortForecast { days: days.len() });
    let (driver, weather) = (driver.ok(), weather.and_then(Result::ok));
    let future = weather.map(|weather| &weather.future);
    let further_rain = driver.map_or_else(Vec::new, |driver| recent_further_rain(record, driver, issue_date));
    let last_reading_on = trusted.flow_m3s.period().map(|period| period.to);
    let forecast = GaugeForecast {
        gauge_id: record.gauge.id.clone(),
        reason: no_forecast.or(no_levels),
        degraded: inputs
            .fallback
            .iter()
            .cloned()
            .chain(short)
            .chain(trusted.faults(issue_date, repairs))
            .collect(),
        trend,
        days,
        levels,
        inputs: ForecastInputs {
            reading,
            last_reading_on: last_reading_on.filter(|&last| last >= hydro::hindcast_start(issue_date)),
            suspects: repairs.suspects.iter().chain(&part_day.suspect).cloned().collect(),
            excluded: ExcludedDays::of(station, issue_date),
            past_weather: PastWeather {
                source: driver.map(|driver| driver.weather_source.clone()),
                bridged: repairs.bridged.clone(),
                gap_days: weather.map_or(0, |weather| weather.gap_days),
                climate_period: driver.map(|driver| driver.climate.period),
                outside_training: driver.is_some_and(|driver| driver.outside_training),
                further_rain_days: further_rain.iter().map(|(_, days)| days).sum(),
                further_rain_sources: further_rain.into_iter().map(|(name, _)| name).collect(),
                has_assumed_temperature: record.has_assumed_temperature,
                adapted_to: driver.and_then(|driver| Some(driver.adaptation.as_ref()?.period)),
            },
            future_weather: FutureWeather {
                source: future.map(|_| inputs.source.clone()),
                fallbacks: inputs.fallbacks,
                age_days: future.map_or(0, |future| future.age_days),
                correction: future.and_then(|future| future.correction),
                continuation: future.and_then(|future| future.continuation.clone()),
                members: future.map_or(0, |future| future.members.len()),
                rain_mm: future.map_or_else(Vec::new, |future| gauges::rain_spread_mm(&future.members)),
            },
            upstream: Vec::new(),
            hash: output.map_or(0, |output| output.inputs_hash),
        },
        ..GaugeForecast::default()
    };
    Unassessed { forecast, readings: trusted.on(issue_date, repairs, &part_day), lead_0_m3s }
}

/// Each further source of rain that has usable days in the last week, with their number.
fn recent_further_rain(record: &Record, driver: &Driver, issue_date: Date) -> Vec<(String, usize)> {
    let read = Period { from: hydro::hindcast_start(issue_date), to: valid_date(issue_date, 0) };
    let each = driver.rain_sources.iter().skip(1).map(|source| {
        let rain_mm = record.further_rain_mm(&source.name, &driver.weather_source, read);
        (source.name.clone(), rain_mm.iter().rev().take(7).filter(|mm| !mm.is_nan()).count())
    });
    each.filter(|(_, days)| *days > 0).collect()
}

/// The levels that the flows are compared with, and the reason if there are none. `is_real_river` is false if the
/// flows are the model's own, which no reading has pulled towards the real river.
fn levels(
    calibration: &Calibration,
    station: &Station,
    issue_date: Date,
    is_real_river: bool,
) -> (ForecastLevels, Option<Cause>) {
    let official = calibration.official_levels(station, issue_date).unwrap_or_default();
    // Official levels describe the real river, so the model's own flows must be corrected to it.
    let bias_factor = official
        .first()
        .filter(|_| !is_real_river)
        .and_then(|lowest| calibration.bias_factor(lowest.discharge_m3s));
    let thresholds = calibration
        .thresholds(is_real_river)
        .map(|set| bias_factor.map_or_else(|| set.clone(), |factor| set.scaled(factor)));
    let reason = thresholds.as_ref().err().filter(|_| official.is_empty()).cloned().map(Cause::NoThresholds);
    let thresholds = thresholds.ok();
    let official = AlertLevel::merged(&official, thresholds.as_ref().filter(|_| !official.is_empty()));
    (ForecastLevels { thresholds, official, bias_factor }, reason)
}
