//! What a value must pass, from whatever file it comes.

use gauges::{Date, Gauge, Series, Variable};

use crate::{daily::Days, hints::Stamps, unit::Unit};

const MISSING_CODES: [f64; 11] =
    [-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99_999.0, -32_768.0];

/// Refuses a reading, in our unit, that cannot be at this gauge. One with no area may be any size.
pub fn check(variable: Variable, value: f64, gauge: &Gauge, date: Date) -> std::result::Result<f64, String> {
    let area_km2 = Some(gauge.area_km2).filter(|&area| area > 0.0);
    if let Some(rating) = gauge.station.rating_on(date).filter(|_| variable == Variable::Level) {
        let flow = rating.discharge_m3s(value).map_err(|cause| format!("cannot be: {cause}"))?;
        Variable::Discharge.check(flow, area_km2)?;
    }
    variable.check(value, area_km2)
}

pub fn is_missing_code(written: f64) -> bool {
    MISSING_CODES.contains(&written)
}

/// Checks the days that were put together from several readings, and says how that was done.
pub fn finished(
    days: Days,
    (variable, unit): (Variable, Unit),
    what: &str,
    gauge: &Gauge,
    warnings: &mut Vec<String>,
) -> std::result::Result<Series, String> {
    let Some(stamps) = days.stamps else { return Ok(days.series) };
    for (day, value) in days.series.days() {
        check(variable, value.into(), gauge, day)
            .map_err(|cause| format!("{what} comes to {value} on {day}, which {cause}"))?;
    }
    let combined = if unit.is_amount() { "added up" } else { "combined" };
    let at = if stamps == Stamps::End { "end" } else { "start" };
    let partial = days.partial.first().map_or(String::new(), |first| {
        format!("; days covered only in part are missing: {}, the first on {first}", days.partial.len())
    });
    warnings.push(format!(
        "{what} has several readings a day, {combined} with each time as the {at} of its step{partial}"
    ));
    Ok(days.series)
}
