//! Words and numbers as people write them, and as the terminal, the pages and the messages all put them.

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

/// Rounded to so many significant digits.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A heading or unit with case, accents, spaces and punctuation taken out: `Q (m³/s)` is `qm3s`.
pub fn key(heading: &str) -> String {
    let plain = |letter| match letter {
        // In a file of little but numbers, ³ and ² look the same as these signs of Central Europe's code page.
        '³' | 'ł' => '3',
        '²' | '˛' => '2',
        '¹' => '1',
        'é' | 'è' | 'ê' => 'e',
        'á' | 'ã' | 'ä' | 'å' => 'a',
        'ó' | 'ö' | 'ø' => 'o',
        'û' | 'ü' => 'u',
        'í' => 'i',
        'ç' => 'c',
        'ñ' => 'n',
        other => other,
    };
    heading.to_lowercase().replace('ß', "ss").chars().map(plain).filter(char::is_ascii_alphanumeric).collect()
}
