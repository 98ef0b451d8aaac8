//! Checks on single values, shared by all file formats.

use gauges::{Date, Gauge, RatingError, ValueError, Variable, steps::Step};

const MISSING_CODES: [f64; 7] = [-99.0, -99.9, -99.99, -9998.0, -6999.0, -32_767.0, -32_768.0];
/// Values of this size or more are always NetCDF or GRIB fill values.
const LEAST_FILL_VALUE: f64 = 1e19;
/// Values that are often missing-value codes, but can also be real.
const POSSIBLE_CODES: [f64; 14] = [
    99.999, 999.999, 9999.999, 888.8, 7777.0, 8888.0, 99.99, 999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99,
    99_999.0,
];

/// Why a reading is impossible. The message continues a sentence that starts with the value.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("cannot be: {0}")]
    Rating(RatingError),
    #[error(transparent)]
    Value(#[from] ValueError),
}

/// Refuses a reading, in floodcast's unit, that is impossible at this gauge. The runoff limit is skipped if
/// the gauge has no area.
pub fn check(variable: Variable, value: f64, gauge: &Gauge, date: Date) -> Result<f64, CheckError> {
    let area_km2 = Some(gauge.area_km2).filter(|&area| area > 0.0);
    if let Some(rating) = gauge.station.rating_on(date).filter(|_| variable == Variable::Level) {
        let flow = rating.discharge_m3s(value).map_err(CheckError::Rating)?;
        Variable::Discharge.check(flow, area_km2)?;
    }
    Ok(variable.check(value, area_km2)?)
}

/// Whether a value is a fill value, a listed code, or a negative run of 7s, 8s or 9s such as -777 or -999.9.
pub fn is_missing_code(written: f64) -> bool {
    let is_row_of = |digit| (-written).to_string().bytes().all(|byte| byte == digit || byte == b'.');
    written.abs() >= LEAST_FILL_VALUE
        || written <= -99.0
            && (MISSING_CODES.contains(&written)
                || written <= -777.0 && b"789".iter().copied().any(is_row_of))
}

/// Finds the index of a value that is probably a missing-value code. This is a common code that is the
/// largest value and either repeats or is far above the rest, or a level like -7.77 far below all others.
pub fn suspected_code(written: &[Step], variable: Variable) -> Option<usize> {
    let values = || written.iter().map(|step| step.value);
    let is_high_code = |&largest: &f64| {
        POSSIBLE_CODES.contains(&largest)
            && match values().filter(|&value| value < largest).reduce(f64::max) {
                Some(next) => largest > 2.0 * next || values().filter(|&value| value == largest).count() > 1,
                None => largest >= 9999.0,
            }
    };
    let is_low_code = |&least: &f64| {
        let digits = least.to_string().replace(['-', '.'], "").into_bytes();
        least < -5.0
            && digits.len() > 2
            && digits.iter().all(|digit| *digit == digits[0])
            && values().filter(|&value| value > least).reduce(f64::min).is_some_and(|next| next > least / 4.0)
    };
    let low = || values().reduce(f64::min).filter(|least| variable == Variable::Level && is_low_code(least));
    let code = values().reduce(f64::max).filter(is_high_code).or_else(low)?;
    values().position(|value| value == code)
}
