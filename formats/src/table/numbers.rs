//! Numbers with either decimal mark, and with or without thousands separators.

use super::DecimalMark;

const MISSING_WORDS: [&str; 12] =
    ["---", "#div/0!", "", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "missing"];

impl DecimalMark {
    /// The mark that the cells which can be read only one way agree on. With no such cell, a
    /// comma-separated file has points, unless it has commas inside its cells.
    pub(super) fn shown_by<'a>(cells: impl Iterator<Item = &'a str>, separator: u8) -> Option<Self> {
        let (mut points, mut commas, mut open_commas) = (false, false, false);
        for cell in cells.filter(|cell| cell.contains(['.', ','])) {
            match (Self::Point.read(cell), Self::Comma.read(cell)) {
                (Some(_), None) => points = true,
                (None, Some(_)) => commas = true,
                (Some(_), Some(_)) => open_commas |= cell.contains(','),
                (None, None) => {}
            }
        }
        match (points, commas) {
            (true, false) => Some(Self::Point),
            (false, true) => Some(Self::Comma),
            (false, false) if separator == b',' && !open_commas => Some(Self::Point),
            _ => None,
        }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(digits) => ("-", digits),
            None => ("", text),
        };
        let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(w, f)| (w, Some(f)));
        let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let is_grouped_well = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()));
        let plain =
            format!("{sign}{}{}{}", groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or(""));
        plain.parse().ok().filter(|number: &f64| number.is_finite() && (groups.len() == 1 || is_grouped_well))
    }
}

/// A number that is held as one, written so that its point cannot pass for a thousands separator.
pub fn unambiguous(number: f64) -> String {
    let text = number.to_string();
    if text.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) { text + "0" } else { text }
}

pub fn parse(text: &str, mark: Option<DecimalMark>) -> Result<Option<f64>, &'static str> {
    if MISSING_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(None);
    }
    match (DecimalMark::Point.read(text), DecimalMark::Comma.read(text), mark) {
        (None, None, _) => Err("is not a number"),
        (Some(a), Some(b), None) if a != b => {
            Err("could have a decimal mark or a thousands separator; pass --decimal point or --decimal comma")
        }
        (point, comma, Some(DecimalMark::Comma)) => Ok(comma.or(point)),
        (point, comma, _) => Ok(point.or(comma)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_a_truly_ambiguous_number_needs_the_mark() {
        for (text, number) in [
            ("1,5", 1.5),
            ("0,125", 0.125),
            ("1,234.5", 1234.5),
            ("1.234,5", 1234.5),
            ("−1 234", -1234.0),
            ("1,5E+03", 1500.0),
        ] {
            assert_eq!(parse(text, None), Ok(Some(number)), "{text}");
        }
        assert!(parse("1,234", None).unwrap_err().contains("--decimal"));
        assert_eq!(parse("1,234", Some(DecimalMark::Point)), Ok(Some(1234.0)));
        assert_eq!(parse("1,234", Some(DecimalMark::Comma)), Ok(Some(1.234)));
        assert!(
            ["inf", "1e999", "1 2", "12,34,56", "<0.1", "5 mm"].iter().all(|text| parse(text, None).is_err())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn printed_numbers_come_back(number in -1e7..1e7_f64) {
            prop_assert_eq!(parse(&number.to_string(), Some(DecimalMark::Point)), Ok(Some(number)));
            prop_assert_eq!(parse(&number.to_string().replace('.', ","), Some(DecimalMark::Comma)), Ok(Some(number)));
        }

        #[test]
        fn no_text_gives_a_number_that_is_not_finite(text in "[-+0-9.,eE ’−naif]{0,10}") {
            prop_assert!(parse(&text, None).ok().flatten().is_none_or(f64::is_finite));
        }
    }
}
