//! Numbers as the terminal, the pages and the messages all put them.

/// "1 gauge", "2 gauges".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Never 0 or 100, which a forecast cannot promise.
pub fn percent(chance: f64) -> String {
    match (100.0 * chance).round() {
        ..1.0 => "<1".into(),
        100.0.. => ">99".into(),
        percent => percent.to_string(),
    }
}
