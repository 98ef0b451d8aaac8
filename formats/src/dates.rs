//! Parses dates and times in their common formats.

use std::ops::RangeInclusive;

use chrono::Weekday;
use gauges::{Date, names::key, steps::Stamp};

use crate::DateOrder;

pub const YEARS: RangeInclusive<u32> = 1700..=2200;
/// How the months' names start in English, French, German, Spanish, Portuguese and Dutch.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene"],
    &["feb", "fev"],
    &["mar", "mrz", "mrt", "maa"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mei"],
    &["jun", "juin"],
    &["jul", "juil"],
    &["aug", "aou", "ago"],
    &["sep", "set"],
    &["oct", "okt", "out"],
    &["nov"],
    &["dec", "dez", "dic"],
];

/// Why a text is not a date. The message continues a sentence that starts with the text.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("is not a date from 1700 to 2200, like 1984-02-08 or 1984-02-08 06:00")]
    Invalid,
    #[error("looks like a spreadsheet's count of days; format the column as dates, and save it again")]
    SerialNumber,
    #[error("has a year of two digits; pass --first-year with the earliest year that it can be")]
    TwoDigitYear,
    #[error("could have the day or the month first; pass --date-order dmy or --date-order mdy")]
    AmbiguousOrder,
}

impl DateOrder {
    /// The order of day and month, if this date is valid in only one order.
    pub(crate) fn infer(text: &str, first_year: Option<u32>) -> Option<Self> {
        if text.get(..4).is_some_and(is_digits) {
            return None;
        }
        match [Self::DayFirst, Self::MonthFirst].map(|order| parse(text, Some(order), first_year)) {
            [Ok(_), Err(_)] => Some(Self::DayFirst),
            [Err(_), Ok(_)] => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the text is a date, with either the day or the month first.
pub fn is_date(text: &str) -> bool {
    [DateOrder::DayFirst, DateOrder::MonthFirst]
        .iter()
        .any(|&order| parse(text, Some(order), Some(1950)).is_ok())
}

pub fn parse(text: &str, order: Option<DateOrder>, first_year: Option<u32>) -> Result<Stamp, DateError> {
    let colon = text.bytes().position(|byte| byte == b':');
    let (day, time) = match colon
        .and_then(|colon| text[..colon].rfind([' ', 'T']).or(Some(colon).filter(|&colon| colon == 8)))
    {
        Some(end) => (&text[..end], &text[end + 1..]),
        None if [10, 12, 14].contains(&text.len()) && is_digits(text) => text.split_at(8),
        None if text.get(..8).is_some_and(is_digits) => {
            text.split_once(['/', 'T', ' ', '_']).unwrap_or((text, ""))
        }
        None => (text, ""),
    };
    let (second, zone_seconds) =
        if time.is_empty() { (0, 0) } else { time_of_day(time).ok_or(DateError::Invalid)? };
    Ok(Stamp { date: date(day, order, first_year)?, second, zone_seconds })
}

/// Formats a time with its zone, in a form that [`parse`] reads.
pub fn format(Stamp { date, second, zone_seconds }: Stamp) -> String {
    let clock = |seconds: i32| format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
    format!(
        "{date}T{}{}{}",
        clock(second),
        if zone_seconds < 0 { '-' } else { '+' },
        clock(zone_seconds.abs())
    )
}

/// Parses `6:30`, `0630`, `6:30:00 PM` or `06:30:00.000+01:00` into the time and the zone offset, in seconds.
pub fn time_of_day(text: &str) -> Option<(i32, i32)> {
    let seconds = |clock: &str| {
        let mut parts = clock.split(':');
        let [hours, minutes, seconds] = if clock.len() > 2 && is_digits(clock) {
            let (hours, rest) = clock.split_at(2 - clock.len() % 2);
            [hours, &rest[..2], &rest[2..]]
        } else {
            std::array::from_fn(|_| parts.next().unwrap_or_default())
        };
        let part = |text: &str| match text.parse::<u8>() {
            _ if text.is_empty() => Some(0.0),
            whole => {
                whole.map(f64::from).or_else(|_| text.parse()).ok().filter(|part| (0.0..60.0).contains(part))
            }
        };
        Some((3600.0 * part(hours)? + 60.0 * part(minutes)? + part(seconds)? + 0.5) as i32)
            .filter(|&second| second <= 86_400)
    };
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.".contains(c)).unwrap_or(text.len()));
    if matches!(rest, "" | "Z") {
        return Some((seconds(clock)?, 0));
    }
    let (second, half) = (seconds(clock)?, key(rest));
    let second = match half.get(..2) {
        Some("am") => second % 43_200,
        Some("pm") => second % 43_200 + 43_200,
        _ => second,
    };
    let zone = rest.split_once(['+', '-']).map_or(Some(0), |(_, zone)| seconds(zone.trim()))?;
    (!clock.is_empty()).then_some((second, if rest.contains('-') { -zone } else { zone }))
}

pub fn month_named(word: &str) -> Option<u32> {
    let word = Some(word).filter(|word| word.starts_with(char::is_alphabetic)).map(key)?;
    (1..)
        .zip(MONTHS)
        .find(|(_, starts)| starts.iter().any(|start| word.starts_with(start)))
        .map(|(month, _)| month)
}

fn date(text: &str, order: Option<DateOrder>, first_year: Option<u32>) -> Result<Date, DateError> {
    let is_word =
        |part: &str| part == "de" || part.len() > 2 && !is_digits(part) && part.parse::<Weekday>().is_ok();
    let mut parts = text
        .split(['-', '/', '.', ' ', ',', '\u{a0}', '年', '月', '日'])
        .filter(|part| !part.is_empty() && !is_word(part));
    let parts = match text.as_bytes() {
        [_, _, _, _, _, _, _, _] if is_digits(text) => [text.get(..4), text.get(4..6), text.get(6..), None],
        [_, _, _, _, b'-', _, _, b'-', _, _] => [text.get(..4), text.get(5..7), text.get(8..), None],
        _ => std::array::from_fn(|_| parts.next()),
    };
    let [Some(first), Some(second), Some(third), None] = parts else {
        let is_serial = text.parse().is_ok_and(|days: f64| (1e4..1e5).contains(&days));
        return Err(if is_serial { DateError::SerialNumber } else { DateError::Invalid });
    };
    let is_year_first = first.len() == 4 && month_named(first).is_none();
    let written = if is_year_first { first } else { third };
    let year = match (written.parse::<u32>(), written.len(), first_year) {
        (Ok(year), 4, _) if YEARS.contains(&year) => year,
        (Ok(year), 2, Some(from)) => from + (year + 100 - from % 100) % 100,
        (Ok(_), 2, None) => return Err(DateError::TwoDigitYear),
        _ => return Err(DateError::Invalid),
    };
    let date = |month: &str, day: &str| {
        let day = day
            .parse()
            .or_else(|_| day.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', 'e']).parse())
            .ok()?;
        Date::from_ymd_opt(year as i32, month.parse().ok().or_else(|| month_named(month))?, day)
    };
    match order {
        _ if is_year_first => date(second, third),
        _ if month_named(first).is_some() => date(first, second),
        _ if month_named(second).is_some() => date(second, first),
        Some(DateOrder::DayFirst) => date(second, first),
        Some(DateOrder::MonthFirst) => date(first, second),
        None => match (date(first, second), date(second, first)) {
            (Some(a), Some(b)) if a != b => return Err(DateError::AmbiguousOrder),
            (a, b) => a.or(b),
        },
    }
    .ok_or(DateError::Invalid)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn ambiguous_and_invalid_dates_are_refused() {
        assert_eq!(parse("01/02/1984", None, None), Err(DateError::AmbiguousOrder));
        assert_eq!(parse("18.02.84", None, None), Err(DateError::TwoDigitYear));
        assert_eq!(DateOrder::infer("01/13/1984", None), Some(DateOrder::MonthFirst));
        for text in ["1983-02-29", "30720", "0984-02-08", "1984-02", "1984-02-08 25:00", ""] {
            assert!(parse(text, None, None).is_err(), "{text}");
        }
    }

    #[test]
    fn times_and_other_languages_are_read() {
        for (text, second, zone_seconds) in [
            ("18 févr. 1984 6:30 PM", 66_600, 0),
            ("Sat, 18-Feb-84 12:00 am", 0, 0),
            ("18 de febrero de 1984 24:00", 86_400, 0),
            ("198402180630", 23_400, 0),
            ("19840218/0630", 23_400, 0),
            ("1984-02-18T06:30:00.000-0330", 23_400, -12_600),
        ] {
            let stamp = Stamp { date: "1984-02-18".parse().unwrap(), second, zone_seconds };
            assert_eq!(parse(text, None, Some(1950)), Ok(stamp), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_common_format_round_trips(days in 0..80_000_i64) {
            let date = gauges::add_days(gauges::new_year(1850), days);
            for (format, order) in [
                ("%F", None), ("%Y%m%d", None), ("%Y/%-m/%-d", None), ("%FT00:00:00+01:00", None), ("%F 9:00", None),
                ("%d-%b-%Y", None), ("%A, %B %-d, %Y", None), ("%d.%m.%Y", Some(DateOrder::DayFirst)),
                ("%-m/%-d/%Y 12:00 AM", Some(DateOrder::MonthFirst)),
            ] {
                let read = parse(&date.format(format).to_string(), order, None);
                prop_assert_eq!(read.map(|stamp| stamp.date), Ok(date), "{}", format);
            }
        }

        #[test]
        fn no_text_panics(text in "\\PC{0,12}|[0-9:T +.é-]{0,7}") {
            prop_assert!(parse(&text, None, None).is_err());
        }
    }
}
