//! Dates and times in their usual spellings.

use std::ops::RangeInclusive;

use chrono::Weekday;
use gauges::Date;

use super::{DateOrder, key};

pub const YEARS: RangeInclusive<u32> = 1700..=2200;
const NO_DATE: &str = "is not a date from 1700 to 2200, like 1984-02-08 or 1984-02-08 06:00";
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

/// A day and a time as they are written. With no time, it is the start of the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub date: Date,
    /// Up to a whole day, for 24:00.
    pub second: i64,
    /// How far the clock is ahead of UTC, where that is written.
    pub zone_seconds: i64,
}

impl Stamp {
    pub fn start_of(date: Date) -> Self {
        Self { date, second: 0, zone_seconds: 0 }
    }
}

impl DateOrder {
    /// The order in which alone this date can be read.
    pub(super) fn shown_by(text: &str, first_year: Option<u32>) -> Option<Self> {
        match [Self::DayFirst, Self::MonthFirst].map(|order| parse(text, Some(order), first_year)) {
            [Ok(_), Err(_)] => Some(Self::DayFirst),
            [Err(_), Ok(_)] => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

pub fn parse(text: &str, order: Option<DateOrder>, first_year: Option<u32>) -> Result<Stamp, &'static str> {
    let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
    let (day, time) = match text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T'])) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None if is_digits && [10, 12, 14].contains(&text.len()) => text.split_at(8),
        None => (text, ""),
    };
    let (second, zone_seconds) = time_of_day(time).ok_or(NO_DATE)?;
    Ok(Stamp { date: date(day, order, first_year)?, second, zone_seconds })
}

/// Like `6:30`, `0630`, `6:30:00 PM` or `06:30:00.000+01:00`. Gives the second and the zone.
pub fn time_of_day(text: &str) -> Option<(i64, i64)> {
    let seconds = |clock: &str| {
        let parts: Vec<&str> = match clock.len() {
            3.. if clock.bytes().all(|byte| byte.is_ascii_digit()) => {
                let (hours, rest) = clock.split_at(2 - clock.len() % 2);
                vec![hours, &rest[..2], &rest[2..]]
            }
            _ => clock.split(':').collect(),
        };
        let part = |index: usize| match parts.get(index) {
            Some(part) if !part.is_empty() => {
                part.parse::<f64>().ok().filter(|part| (0.0..60.0).contains(part))
            }
            _ => Some(0.0),
        };
        Some((3600.0 * part(0)? + 60.0 * part(1)? + part(2)?).round() as i64)
            .filter(|&second| second <= 86_400)
    };
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.".contains(c)).unwrap_or(text.len()));
    let (second, half) = (seconds(clock)?, key(rest));
    let second = match half.get(..2) {
        Some("am") => second % 43_200,
        Some("pm") => second % 43_200 + 43_200,
        _ => second,
    };
    let zone = rest.split_once(['+', '-']).map_or(Some(0), |(_, zone)| seconds(zone.trim()))?;
    (!clock.is_empty() || rest.is_empty()).then_some((second, if rest.contains('-') { -zone } else { zone }))
}

fn month_named(word: &str) -> Option<u32> {
    let word = Some(word).filter(|word| word.starts_with(char::is_alphabetic)).map(key)?;
    (1..)
        .zip(MONTHS)
        .find(|(_, starts)| starts.iter().any(|start| word.starts_with(start)))
        .map(|(month, _)| month)
}

fn date(text: &str, order: Option<DateOrder>, first_year: Option<u32>) -> Result<Date, &'static str> {
    let is_part = |part: &&str| !part.is_empty() && *part != "de" && part.parse::<Weekday>().is_err();
    let parts: Vec<&str> = match text.len() {
        8 if text.bytes().all(|b| b.is_ascii_digit()) => vec![&text[..4], &text[4..6], &text[6..]],
        _ => text.split(['-', '/', '.', ' ', ',', '\u{a0}', '年', '月', '日']).filter(is_part).collect(),
    };
    let &[first, second, third] = parts.as_slice() else {
        let is_serial = text.parse().is_ok_and(|days: f64| (1e4..1e5).contains(&days));
        return Err(if is_serial {
            "looks like a spreadsheet's count of days; format the column as dates, and save it again"
        } else {
            NO_DATE
        });
    };
    let is_year_first = first.len() == 4 && month_named(first).is_none();
    let written = if is_year_first { first } else { third };
    let year = match (written.parse::<u32>(), written.len(), first_year) {
        (Ok(year), 4, _) if YEARS.contains(&year) => year,
        (Ok(year), 2, Some(from)) => from + (year + 100 - from % 100) % 100,
        (Ok(_), 2, None) => {
            return Err("has a year of two digits; pass --first-year with the earliest year that it can be");
        }
        _ => return Err(NO_DATE),
    };
    let date = |month: &str, day: &str| {
        let day = day.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', 'e']).parse().ok()?;
        Date::from_ymd_opt(year as i32, month.parse().ok().or_else(|| month_named(month))?, day)
    };
    match order {
        _ if is_year_first => date(second, third),
        _ if month_named(first).is_some() => date(first, second),
        _ if month_named(second).is_some() => date(second, first),
        Some(DateOrder::DayFirst) => date(second, first),
        Some(DateOrder::MonthFirst) => date(first, second),
        None => match (date(first, second), date(second, first)) {
            (Some(a), Some(b)) if a != b => {
                return Err(
                    "could have the day or the month first; pass --date-order dmy or --date-order mdy",
                );
            }
            (a, b) => a.or(b),
        },
    }
    .ok_or(NO_DATE)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn doubtful_dates_are_refused() {
        assert!(parse("01/02/1984", None, None).unwrap_err().contains("--date-order"));
        assert!(parse("18.02.84", None, None).unwrap_err().contains("--first-year"));
        assert_eq!(DateOrder::shown_by("01/13/1984", None), Some(DateOrder::MonthFirst));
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
            ("1984-02-18T06:30:00.000-0330", 23_400, -12_600),
        ] {
            let stamp = Stamp { date: "1984-02-18".parse().unwrap(), second, zone_seconds };
            assert_eq!(parse(text, None, Some(1950)), Ok(stamp), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_usual_spelling_comes_back(days in 0..80_000_i64) {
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
