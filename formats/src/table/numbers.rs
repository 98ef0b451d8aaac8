//! Numbers with either decimal mark, and with or without thousands separators.

use gauges::names::key;
use rayon::prelude::*;

use super::{DecimalMark, Row, Rows};
use crate::dates::is_date;

/// Words for a missing value, normalised by [`key`]. Dashes and stars become the empty word.
const MISSING_WORDS: [&str; 28] = [
    "", "div0", "na", "nan", "null", "none", "missing", "nodata", "nd", "nr", "m", "gap", "ice", "eis",
    "lucke", "luecke", "fehlwert", "ausfall", "lacune", "lac", "manquant", "sd", "sindato", "sindatos",
    "semdados", "falha", "acum", "accum",
];
/// Words for no rain, or for too little to measure.
const TRACE_WORDS: [&str; 8] = ["nil", "t", "tr", "trace", "traces", "spur", "traza", "ip"];
/// The largest bound that still means a trace of rain, as in `<0.1`.
const MAX_TRACE: f64 = 0.5;

/// Why a text cannot be read as a number. The message continues a sentence that starts with the text.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum NumberError {
    #[error("is not a number")]
    Invalid,
    #[error(
        "could have a decimal mark or a thousands separator; if its comma is the decimal mark, pass --decimal comma, else --decimal point"
    )]
    AmbiguousComma,
    #[error(
        "could have a decimal mark or a thousands separator; if its point is the decimal mark, pass --decimal point, else --decimal comma"
    )]
    AmbiguousPoint,
}

impl DecimalMark {
    /// Infers the decimal mark from the cells that can be read in only one way. If there are none, a
    /// comma-separated file uses points, unless its cells contain commas.
    pub(super) fn infer(rows: &Rows, separator: u8) -> Option<Self> {
        let has_date_with_points =
            |row: Row| row.cells().any(|cell| cell.get(2..3) == Some(".") && is_date(cell));
        // Whether any cell contains `mark` and is `readable` as [with a decimal point, with a decimal comma].
        let shows = |mark: u8, readable: [bool; 2]| {
            let is_match = |cell: &str| {
                // Dates like 08.02.1984 are skipped by a quick test.
                cell.as_bytes().contains(&mark)
                    && !matches!(cell.as_bytes(), [_, _, b'.', _, _, b'.', ..])
                    && [Self::Point, Self::Comma].map(|decimal| decimal.read(cell).is_some()) == readable
            };
            rows.has(mark.into())
                && (0..rows.len()).into_par_iter().any(|index| rows.row(index).cells().any(is_match))
        };
        let (points, commas) = (shows(b'.', [true, false]), shows(b',', [false, true]));
        // 1,234,567 and 1.234.567 imply the decimal mark without containing it.
        let (points, commas) = if points || commas {
            (points, commas)
        } else {
            (shows(b',', [true, false]), shows(b'.', [false, true]))
        };
        let ambiguous_commas = !points && !commas && shows(b',', [true, true]);
        match (points, commas) {
            (true, false) => Some(Self::Point),
            (false, true) => Some(Self::Comma),
            (false, false) if separator == b',' && !ambiguous_commas => Some(Self::Point),
            // Countries that write dates with points do not group thousands with commas.
            (false, false) if ambiguous_commas && rows.first().is_some_and(has_date_with_points) => {
                Some(Self::Comma)
            }
            _ => None,
        }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let is_plain = |byte: u8| byte.is_ascii_digit() || byte == b'-' || char::from(byte) == decimal;
        if text.bytes().all(is_plain) {
            let plain = if self == Self::Point { text.parse() } else { text.replace(',', ".").parse() };
            return plain.ok().filter(|number: &f64| number.is_finite());
        }
        let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(digits) => ("-", digits),
            None => ("", text),
        };
        let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(w, f)| (w, Some(f)));
        let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
        let (first, mut others) = (groups.next()?, groups.clone());
        let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !others.all(|group| starts_well && group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit())) {
            return None;
        }
        let parts = [sign, first]
            .into_iter()
            .chain(groups)
            .chain(fraction.into_iter().flat_map(|digits| [".", digits]));
        parts.collect::<String>().parse().ok().filter(|number: &f64| number.is_finite())
    }
}

pub fn is_trace(text: &str) -> bool {
    let bound = text.strip_prefix('<').and_then(|bound| parse(bound.trim(), None).ok()?);
    bound.map_or_else(|| TRACE_WORDS.contains(&key(text).as_str()), |bound| bound <= MAX_TRACE)
}

/// Whether the text is a number with either decimal mark.
pub fn is_number(text: &str) -> bool {
    DecimalMark::Point.read(text).or_else(|| DecimalMark::Comma.read(text)).is_some()
}

/// Formats a number so that its decimal point cannot be mistaken for a thousands separator.
pub fn unambiguous(number: f64) -> String {
    let text = number.to_string();
    if text.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) { text + "0" } else { text }
}

pub fn parse(text: &str, mark: Option<DecimalMark>) -> Result<Option<f64>, NumberError> {
    if let Some(number) = mark.and_then(|mark| mark.read(text)) {
        return Ok(Some(number));
    }
    // Words in non-Latin scripts also have an empty key, but they do not mean a missing value.
    let is_missing = || {
        MISSING_WORDS.contains(&key(text).as_str())
            && !text.contains(|c: char| c.is_alphanumeric() && c > 'ÿ')
    };
    match (DecimalMark::Point.read(text), DecimalMark::Comma.read(text), mark) {
        (None, None, _) if is_missing() => Ok(None),
        (None, None, _) => Err(NumberError::Invalid),
        (Some(a), Some(b), None) if a != b => {
            Err(if text.contains(',') { NumberError::AmbiguousComma } else { NumberError::AmbiguousPoint })
        }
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
        assert_eq!(parse("1,234", None), Err(NumberError::AmbiguousComma));
        assert_eq!(parse("1,234", Some(DecimalMark::Point)), Ok(Some(1234.0)));
        assert_eq!(parse("1,234", Some(DecimalMark::Comma)), Ok(Some(1.234)));
        assert!(
            ["inf", "1e999", "1 2", "12,34,56", "<0.1", "5 mm"].iter().all(|text| parse(text, None).is_err())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn printed_numbers_round_trip(number in -1e7..1e7_f64) {
            prop_assert_eq!(parse(&number.to_string(), Some(DecimalMark::Point)), Ok(Some(number)));
            prop_assert_eq!(parse(&number.to_string().replace('.', ","), Some(DecimalMark::Comma)), Ok(Some(number)));
        }

        #[test]
        fn no_text_gives_a_number_that_is_not_finite(text in "[-+0-9.,eE ’−naif]{0,10}") {
            prop_assert!(parse(&text, None).ok().flatten().is_none_or(f64::is_finite));
        }
    }
}
