//! Counts, percentages and rounded numbers.

/// "1 gauge", "2 gauges".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A chance as a whole percentage. It is never 0 or 100, because a forecast cannot promise either.
pub fn percent(chance: f64) -> String {
    match (100.0 * chance).round() {
        ..1.0 => "<1".into(),
        100.0.. => ">99".into(),
        percent => percent.to_string(),
    }
}

/// Rounds a value to a number of significant digits.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Five significant digits, for values of any size. Empty if the value is not finite.
pub fn five_digits(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (4.0 - value.abs().log10().floor()).clamp(0.0, 12.0) };
    if value.is_finite() { format!("{value:.*}", decimals as usize) } else { String::new() }
}
